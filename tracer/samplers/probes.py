"""Numbers that probe a pixel's integrand: given ones, mixtures of two random sets, and grids."""

import numpy as np

from tracer.lanes import (
    BELOW_ONE,
    Bundle,
    Float,
    Int,
    Mask,
    Plugin,
    Table,
    UInt,
    Vec2,
    bits_of,
    kernel,
    lane,
    minimum,
    replace,
    select,
    to_int,
    to_uint,
)
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Count, Randomisation, Request, Sample
from tracer.samplers.hashing import below_one, derive, mix, quotient
from tracer.samplers.independent import independent_sample
from tracer.samplers.nets import Net, net_sample
from tracer.samplers.padding import OWEN, padding_for
from tracer.samplers.sobol import sobol_columns

FIRST_SET, SECOND_SET, FIRST_MIXTURE = range(3)
"""The variants of a row of mixtures. Mixture g is the first set with group g taken from the second."""


def _keyed(plugin: Plugin[Request, Sample], rng: np.random.Generator) -> Randomisation:
    return Randomisation(plugin, *rng.integers(1 << 32, size=2))


class Given(Bundle):
    rows: Table[Sample]
    """The slots of one point, then those of the next."""
    slots: Int
    dimensions: Int
    goes_on: Mask
    nothing: Count


@kernel
def _hash_of_point(given: Given, index: UInt) -> UInt:
    seed = index * 0
    for slot in range(given.slots):
        u = given.rows[index * given.slots + slot]
        seed = mix(mix(seed + bits_of(u.first.x)) + bits_of(u.first.y))
        seed = mix(mix(seed + bits_of(u.second.x)) + bits_of(u.second.y))
    return seed


@kernel
def given_sample(given: Given, request: Request) -> Sample:
    slot = to_int(lane(request.slot, 0))
    u, known = given.rows[request.index * given.slots + slot], given.dimensions - slot * DIMENSIONS_PER_SLOT
    if known < DIMENSIONS_PER_SLOT and given.goes_on:
        seed = derive(_hash_of_point(given, request.index), to_uint(slot))
        rest = independent_sample(given.nothing, replace(request, index=seed * 0, seed=seed))
        first = Vec2(select(known > 0, u.first.x, rest.first.x), select(known > 1, u.first.y, rest.first.y))
        u = Sample(first, Vec2(select(known > 2, u.second.x, rest.second.x), rest.second.y))
    return Sample(below_one(u.first), below_one(u.second))


def given_points(points: np.ndarray, goes_on: bool) -> Randomisation:
    """Sample i takes row i. If paths go on past its end, they take a hash of the whole row."""
    count, dimensions = points.shape
    slots = -(-dimensions // DIMENSIONS_PER_SLOT)
    rows = Table.zeros(Sample, count * slots)
    rows.array.view(np.float32).reshape(count, -1)[:, :dimensions] = points
    return Randomisation(Plugin(given_sample, Given(rows, slots, dimensions, goes_on, Count(0))), 0, 0)


class Mixtures(Bundle):
    groups: Table[Int]
    """Of each dimension. The last stands for all later ones."""
    variants: Int
    nothing: Count


@kernel
def _mixed(mixtures: Mixtures, variant: Int, dimension: Int, first: Float, second: Float) -> Float:
    is_swapped = (variant == SECOND_SET) | (variant == FIRST_MIXTURE + mixtures.groups[dimension])
    return select(is_swapped, second, first)


@kernel
def mixture_sample(mixtures: Mixtures, request: Request) -> Sample:
    row = quotient(to_int(request.index), mixtures.variants, True)
    variant = to_int(request.index) - row * mixtures.variants
    start = to_int(lane(request.slot, 0)) * DIMENSIONS_PER_SLOT
    a = independent_sample(mixtures.nothing, replace(request, index=to_uint(2 * row)))
    b = independent_sample(mixtures.nothing, replace(request, index=to_uint(2 * row + 1)))
    return Sample(
        Vec2(
            _mixed(mixtures, variant, start, a.first.x, b.first.x),
            _mixed(mixtures, variant, start + 1, a.first.y, b.first.y),
        ),
        Vec2(
            _mixed(mixtures, variant, start + 2, a.second.x, b.second.x),
            _mixed(mixtures, variant, start + 3, a.second.y, b.second.y),
        ),
    )


def mixtures_of(groups: list[int], rng: np.random.Generator) -> Randomisation:
    """Samples come in rows, with one of each variant."""
    table = Table[Int](np.array(groups, np.int32))
    return _keyed(Plugin(mixture_sample, Mixtures(table, FIRST_MIXTURE + max(groups) + 1, Count(0))), rng)


class DecisionGrid(Bundle):
    others: Net
    across: Int
    up: Int
    """The dimensions along its sides. `up` is negative for a single number."""
    side: Int
    first_cell: Int


@kernel
def _in_cell(grid: DecisionGrid, corner: Vec2, dimension: Int, u: Float) -> Float:
    start = select(dimension == grid.across, corner.x, corner.y)
    is_on_grid = (dimension == grid.across) | (dimension == grid.up)
    return select(is_on_grid, minimum((start + u) / grid.side, BELOW_ONE), u)


@kernel
def grid_sample(grid: DecisionGrid, request: Request) -> Sample:
    cell = (request.index >> grid.others.padding.digits) + grid.first_cell
    index = request.index & (grid.others.padding.length - 1)
    u = net_sample(grid.others, replace(request, index=index, seed=derive(request.seed, cell)))
    row = quotient(to_int(cell), grid.side, True)
    corner = Vec2(to_int(cell) - row * grid.side, row)
    start = to_int(lane(request.slot, 0)) * DIMENSIONS_PER_SLOT
    return Sample(
        Vec2(_in_cell(grid, corner, start, u.first.x), _in_cell(grid, corner, start + 1, u.first.y)),
        Vec2(_in_cell(grid, corner, start + 2, u.second.x), _in_cell(grid, corner, start + 3, u.second.y)),
    )


def grid_over(
    dimensions: range, side: int, first_cell: int, count: int, rng: np.random.Generator
) -> Randomisation:
    """`count` samples, a power of two, for each cell of a grid over one or two dimensions.

    The rows count upwards. Over one dimension, each row is a further trial of the same cells.
    """
    across, up = (*dimensions, -1)[:2]
    padding = padding_for(DIMENSIONS_PER_SLOT, count, progressive=True)
    others = Net(sobol_columns(DIMENSIONS_PER_SLOT), padding, OWEN)
    return _keyed(Plugin(grid_sample, DecisionGrid(others, across, up, side, first_cell)), rng)
