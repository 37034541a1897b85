"""Points that depend on the pixel: a tile of sets or a mask of shifts, repeated across the image.

All pixels share every random choice, so that what relates them survives.
"""

from typing import NamedTuple

import numpy as np

from tracer.lanes import Bundle, Int, Plugin, Record, UInt, Vec2, floor, kernel, to_int, to_uint
from tracer.samplers.bank import Pairs, cells_of, pair_at, pairs_of, stored_pair, to_fixed
from tracer.samplers.base import Request, Sample
from tracer.samplers.digits import digit_count, owen_scrambled
from tracer.samplers.hashing import derive, mix, quotient, to_unit
from tracer.samplers.padding import ENDLESS, MOVEMENTS, Member, Padding, in_order, padding_for, set_by_set


class Pattern(NamedTuple):
    """What one call of a user's function makes, in 32-bit fractions."""

    sets: np.ndarray
    """In the shape (height, width, points, dimensions)."""
    shifts: np.ndarray | None
    """In the shape (height, width, dimensions)."""

    @property
    def depends_on_pixel(self) -> bool:
        return self.shifts is not None or self.sets.shape[:2] != (1, 1)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [part.shape for part in self if part is not None]

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(part.nbytes for part in self if part is not None)

    def as_bytes(self) -> bytes:
        return b"".join(part.tobytes() for part in self if part is not None)


class Extent(Record):
    height: Int
    width: Int


class Tiles(Bundle):
    points: Pairs
    movement: Int
    padding: Padding
    patterns: Int
    tile: Extent
    shifts: Pairs
    mask: Extent


class ShiftedMember(Record):
    member: Member
    row: UInt
    """Of its shifts."""


def tiles_plugin(
    patterns: list[Pattern], count: int, movement: str, rng: np.random.Generator, progressive: bool, base: int
) -> Plugin[Request, Sample]:
    sets = np.array([pattern.sets for pattern in patterns])
    if movement == "owen" and base > 2:
        digits, seeds = (
            digit_count(count - 1, base),
            rng.integers(1 << 32, size=(len(sets), 1, 1, 1, sets.shape[-1])),
        )
        sets, movement = to_fixed(owen_scrambled(cells_of(sets, base**digits), base, digits, seeds)), "none"
    dimensions, usable = sets.shape[-1], len(patterns) if movement == "none" else ENDLESS
    unshifted = np.zeros((1, 1, dimensions), np.uint32)
    shifts = np.array([unshifted if pattern.shifts is None else pattern.shifts for pattern in patterns])
    padding = padding_for(dimensions, count, progressive, usable, count, base)
    tile, mask = Extent(*sets.shape[1:3]), Extent(*shifts.shape[1:3])
    return Plugin(
        tiles_sample,
        Tiles(pairs_of(sets), MOVEMENTS[movement], padding, len(patterns), tile, pairs_of(shifts), mask),
    )


@kernel
def _wrapped(place: UInt, size: Int) -> Int:
    return to_int(place) - quotient(to_int(place), size, True) * size


@kernel
def _cell(extent: Extent, pattern: Int, pixel: UInt, slide: UInt) -> UInt:
    """Each set slides its pattern elsewhere."""
    row = _wrapped((pixel >> 16) + (slide >> 16), extent.height)
    column = _wrapped((pixel & 0xFFFF) + (slide & 0xFFFF), extent.width)
    return to_uint((pattern * extent.height + row) * extent.width + column)


@kernel
def _choose(tiles: Tiles, request: Request, number: Int, own_seed: UInt) -> ShiftedMember:
    seed, pattern = derive(request.replicate_seed, number), number % tiles.patterns
    first = _cell(tiles.tile, pattern, request.pixel, mix(seed)) * tiles.padding.length
    member = Member(first + in_order(tiles.padding, request.index, number, seed), seed)
    return ShiftedMember(member, _cell(tiles.mask, pattern, request.pixel, mix(seed)))


@kernel
def _pair(tiles: Tiles, chosen: ShiftedMember, axis: Int, stream: Int) -> Vec2:
    shift = pair_at(tiles.shifts, chosen.row, axis)
    pair = stored_pair(tiles, chosen.member, axis, stream) + Vec2(to_unit(shift.x), to_unit(shift.y))
    return Vec2(pair.x - floor(pair.x), pair.y - floor(pair.y))


@kernel
def tiles_sample(tiles: Tiles, request: Request) -> Sample:
    return set_by_set(_choose, _pair, tiles, request)
