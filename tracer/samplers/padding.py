"""Filling a path with sets of points that have any number of dimensions.

With D dimensions in a set, dimension d of the path is axis d % D of set number d // D. Each set is randomised
by itself, and takes its points in an order of its own (Owen 1998; Kollig and Keller 2002).
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from tracer.lanes import (
    Bundle,
    Int,
    Mask,
    Record,
    UInt,
    Vec2,
    kernel,
    lane,
    to_int,
    to_uint,
)
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, seed_of_slot
from tracer.samplers.digits import digit_count, shuffle_in_base, shuffle_in_base_2
from tracer.samplers.hashing import below_one, derive, owen_scramble, permute, random_pair

ENDLESS = (1 << 31) - 1
MAX_DIMENSIONS = 21201
"""As far as Joe and Kuo's table goes."""
Dimensions = Annotated[int, Field(ge=2, le=MAX_DIMENSIONS)]
DIMENSIONS_HELP = "how many are driven together"
Movement = Literal["none", "shift", "xor", "owen"]
NONE, SHIFT, XOR, OWEN = range(4)
MOVEMENTS = {"none": NONE, "shift": SHIFT, "xor": XOR, "owen": OWEN}


class Padding(Bundle):
    dimensions: Int
    sets: Int
    """After so many, a path goes on with independent numbers."""
    length: UInt
    """The points in a set."""
    is_progressive: Mask
    base: Int
    digits: Int
    """Of the largest index, in that base."""


def padding_for(
    dimensions: int, count: int, progressive: bool, sets: int = ENDLESS, length: int = ENDLESS, base: int = 2
) -> Padding:
    """`length` is that of a sequence."""
    length = min(length, base ** digit_count(count - 1, base)) if progressive else count
    return Padding(dimensions, sets, length, progressive, base, digit_count(length - 1, base))


class Member(Record):
    """One point of a set."""

    index: UInt
    seed: UInt
    """The same for all of its axes."""


@kernel
def moved(movement: Int, x: UInt, seed: UInt) -> UInt:
    """`x` is a 32-bit fraction."""
    if movement == SHIFT:
        return x + seed
    if movement == XOR:
        return x ^ seed
    return owen_scramble(x, seed) if movement == OWEN else x


@kernel
def in_order(padding: Padding, index: UInt, number: Int, seed: UInt) -> UInt:
    """Which point of set `number` a sample takes. A sequence's first set keeps its own order."""
    if not padding.is_progressive:
        return permute(index, padding.length, seed)
    if number == 0:
        return index
    if padding.base == 2:
        return shuffle_in_base_2(index, padding.length, seed)
    return to_uint(shuffle_in_base(to_int(index), to_int(padding.length), padding.base, padding.digits, seed))


@kernel
def member_in_order(data: Any, request: Request, number: Int, seed: UInt) -> Member:
    return Member(in_order(data.padding, request.index, number, seed), seed)


@kernel
def _seed_of_set(request: Request, start: Int) -> UInt:
    """From the slot and the pair in which it starts."""
    slot, seed = to_uint(start // DIMENSIONS_PER_SLOT), request.seed
    if slot != lane(request.slot, 0):
        seed = seed_of_slot(request.pixel_seed, request.replicate_seed, slot)
    return derive(seed, start % DIMENSIONS_PER_SLOT // 2)


@kernel
def _pair(pair_of: Any, data: Any, request: Request, member: Any, seed: UInt, number: Int, axis: Int) -> Vec2:
    stream = number * data.padding.dimensions % DIMENSIONS_PER_SLOT + axis
    if number < data.padding.sets:
        return below_one(pair_of(data, member, axis, stream + 1))
    # Pairs may start on any axis, and no two may share their numbers.
    return random_pair(derive(seed, (stream % 2 << 16) + stream // 2 + 5), request.index)


@kernel
def set_by_set(choose: Any, pair_of: Any, data: Any, request: Request) -> Sample:
    """Fill a slot. `data` has a `padding`.

    `choose(data, request, number of the set, seed)` picks a member of a set. `pair_of(data, member, axis,
    stream)` gives its coordinates on that axis and the next, with `stream` and the next to tell their seeds
    apart. Past the last axis it may give anything.
    """
    size, start = data.padding.dimensions, to_int(lane(request.slot, 0)) * DIMENSIONS_PER_SLOT
    number = start // size
    axis, seed = start - number * size, _seed_of_set(request, number * size)
    member = choose(data, request, number, seed)
    first = _pair(pair_of, data, request, member, seed, number, axis)
    if axis + DIMENSIONS_PER_SLOT <= size:
        return Sample(first, _pair(pair_of, data, request, member, seed, number, axis + 2))
    # The set ends within the slot, and the next one fills the rest.
    next_seed = _seed_of_set(request, (number + 1) * size)
    following = choose(data, request, number + 1, next_seed)
    second = _pair(pair_of, data, request, following, next_seed, number + 1, to_int(0))
    if size - axis == 2:
        return Sample(first, second)
    if size - axis == 1:
        last = _pair(pair_of, data, request, following, next_seed, number + 1, to_int(2))
        return Sample(Vec2(first.x, second.x), Vec2(second.y, last.x))
    return Sample(first, Vec2(_pair(pair_of, data, request, member, seed, number, axis + 2).x, second.x))
