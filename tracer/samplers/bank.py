"""Sampling from stored point sets: each pixel picks a set, shuffles it, and perhaps moves it."""

from dataclasses import replace

import numpy as np

from tracer.lanes import (
    Bundle,
    Int,
    Plugin,
    Record,
    Table,
    UInt,
    Vec2,
    kernel,
    minimum,
    multiply_high,
    to_uint,
)
from tracer.samplers.base import Request, Sample
from tracer.samplers.digits import digit_count, owen_scrambled
from tracer.samplers.hashing import derive, mix, to_unit
from tracer.samplers.padding import (
    ENDLESS,
    MOVEMENTS,
    Member,
    Padding,
    in_order,
    moved,
    padding_for,
    set_by_set,
)

BANK_NUMBERS, FEWEST_SETS, MOST_SETS = 1 << 20, 64, 1024
TYPED_ERROR = 1e-5
"""How far a point that was written with a few decimals may lie from the edge of its cell."""


class Fixed(Record):
    """Two coordinates as 32-bit fractions, so that they wrap around the torus by themselves."""

    x: UInt
    y: UInt


class Pairs(Bundle):
    """Points, stored so that two neighbouring coordinates come in one fetch."""

    rows: Table[Fixed]
    dimensions: Int
    shift: Int
    """1 where rows start on even axes only. With an odd number of dimensions one starts on every axis."""


def pairs_of(values: np.ndarray) -> Pairs:
    dimensions, flat = values.shape[-1], values.ravel()
    if dimensions % 2:
        flat = np.stack([flat, np.roll(flat, -1)], axis=-1).ravel()
    rows = Table.zeros(Fixed, len(flat) // 2)
    rows.array.view(np.uint32)[:] = flat
    return Pairs(rows, dimensions, 1 - dimensions % 2)


@kernel
def pair_at(pairs: Pairs, point: UInt, axis: Int) -> Fixed:
    return pairs.rows[(point * pairs.dimensions + axis) >> pairs.shift]


class Bank(Bundle):
    points: Pairs
    movement: Int
    padding: Padding
    sets: UInt
    count: UInt
    key: UInt


def bank_size(numbers: int, most: int = MOST_SETS) -> int:
    """For sets of so many numbers. Pixels that share a set err together, which shows if the sets are few."""
    return min(max(BANK_NUMBERS // numbers, FEWEST_SETS), most)


def to_fixed(points: np.ndarray) -> np.ndarray:
    return np.minimum(points.astype(float) * 2.0**32, 2.0**32 - 1).astype(np.uint32)


def cells_of(fixed: np.ndarray, cells: int) -> np.ndarray:
    """Along each axis. Points that all lie on edges, as a raw net's do, may have been rounded down."""
    scaled = fixed * (cells / 2.0**32)
    on_edges = (abs(scaled - np.rint(scaled)) < min(TYPED_ERROR * cells, 0.25)).all()
    return np.minimum(np.rint(scaled) if on_edges else scaled, cells - 1).astype(np.int64)


def scrambled_sets(cells: np.ndarray, base: int, digits: int, rng: np.random.Generator) -> np.ndarray:
    """A bank of Owen scramblings in an odd base, which would be slow to make for every pixel.

    `cells` has the shape (sets, points, dimensions), and holds the first `digits` digits of each coordinate.
    """
    copies = -(-bank_size(cells[0].size) // len(cells))
    seeds = rng.integers(1 << 32, size=(copies, len(cells), 1, cells.shape[2]))
    return to_fixed(owen_scrambled(cells, base, digits, seeds)).reshape(-1, *cells.shape[1:])


def bank_plugin(
    sets: np.ndarray,
    count: int,
    movement: str,
    rng: np.random.Generator,
    progressive: bool = False,
    base: int = 2,
) -> Plugin[Request, Sample]:
    """`sets` holds 32-bit fractions in the shape (sets, points, dimensions)."""
    _, size, dimensions = sets.shape
    padding = padding_for(dimensions, min(count, size), progressive, ENDLESS, size, base)
    if movement == "owen" and base > 2:
        digits = digit_count(size - 1, base)
        cells = cells_of(sets, base**digits)[:, : padding.length]
        sets, movement = scrambled_sets(cells, base, digits, rng), "none"
    if movement == "none":
        padding = replace(padding, sets=len(sets))
    points = pairs_of(sets[:, : padding.length])
    return Plugin(
        bank_sample, Bank(points, MOVEMENTS[movement], padding, len(sets), count, rng.integers(1 << 32))
    )


@kernel
def _choose(bank: Bank, request: Request, number: Int, seed: UInt) -> Member:
    index, size = request.index, bank.padding.length
    # A path never meets the same set twice unmoved, or its dimensions would not be independent.
    chosen = multiply_high(mix(request.pixel ^ bank.key), bank.sets) + to_uint(number) % bank.sets
    chosen = minimum(chosen, chosen - bank.sets)
    if bank.count > size:
        seed, index = derive(seed, index // size), index % size
    return Member(chosen * size + in_order(bank.padding, index, number, seed), seed)


@kernel
def stored_pair(bank: Bank, member: Member, axis: Int, stream: Int) -> Vec2:
    pair = pair_at(bank.points, member.index, axis)
    return Vec2(
        to_unit(moved(bank.movement, pair.x, derive(member.seed, stream))),
        to_unit(moved(bank.movement, pair.y, derive(member.seed, stream + 1))),
    )


@kernel
def bank_sample(bank: Bank, request: Request) -> Sample:
    return set_by_set(_choose, stored_pair, bank, request)
