"""Which dimensions of a sampler drive which decision at which vertex.

`decisions_by_pair` is the table. `tracer info SCENE --dimensions` prints it, and the kernels below read a
packed copy, so nothing else knows the order. Each decision has a fixed place, as in pbrt's `RaySamples`, so a
branch never shifts later ones.
"""

import itertools
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tracer.lanes import (
    Bundle,
    Float,
    Int,
    Record,
    Table,
    UInt,
    Vec2,
    kernel,
    lane,
    maximum,
    select,
    to_uint,
)
from tracer.samplers.base import Randomisation, Sample, draw

PAIRS_PER_SLOT = 2
ROULETTE_DEPTH = 3
"""The first vertex at which a path may be ended at random."""
PERIOD, LISTED_VERTICES = 2, 3
"""The packed table lists the first vertices. Its last two rows then repeat, further along."""
HELD, UNUSED = -1, -2
"""In place of a pair's number: the pair that the path has brought along, or none."""


class Decision(NamedTuple):
    kind: str
    vertex: int = 0
    """Counted from 1; 0 is the camera."""

    @property
    def name(self) -> str:
        return f"{self.kind}{self.vertex or ''}"

    @property
    def size(self) -> int:
        """How many numbers of its pair it takes."""
        return 1 if self == ROULETTE else 2


FILM, LENS, ROULETTE = Decision("film"), Decision("lens"), Decision("roulette")


def decisions_by_pair(has_lens: bool) -> Iterator[Decision | None]:
    """The decision that each pair of dimensions drives, without end.

    A sampler stratifies the two pairs of a slot together. So a slot holds the same decision at two successive
    vertices, since those multiply in the estimate.
    """
    first_light = Decision("light", 1)
    yield from (FILM, LENS, ROULETTE, first_light) if has_lens else (FILM, first_light, ROULETTE, None)
    for vertex in itertools.count(1, PERIOD):
        yield from (Decision("bounce", vertex), Decision("bounce", vertex + 1))
        yield from (Decision("light", vertex + 1), Decision("light", vertex + 2))


def pairs_in_use(has_lens: bool, max_depth: int) -> dict[Decision, int]:
    """The pair of each decision that a path of up to `max_depth` segments can meet."""
    pairs = itertools.islice(decisions_by_pair(has_lens), 2 * max_depth + 2 * PAIRS_PER_SLOT)
    return {
        decision: pair
        for pair, decision in enumerate(pairs)
        if decision and (ROULETTE_DEPTH if decision == ROULETTE else decision.vertex) < max_depth
    }


class CameraPairs(Record):
    film: Int
    lens: Int
    roulette: Int
    held: Int
    """A pair of the next vertex that shares a slot with these. The path carries it, which saves a draw."""


class VertexPairs(Record):
    light: Int
    bounce: Int
    held: Int


class PackedDimensions(Bundle):
    camera: CameraPairs
    vertices: Table[VertexPairs]


@cache
def pack_dimensions(has_lens: bool, plays_roulette: bool) -> PackedDimensions:
    pairs = pairs_in_use(has_lens, LISTED_VERTICES + 2)

    def wanted_at(vertex: int) -> list[int]:
        return [pairs[Decision(kind, vertex)] for kind in ("light", "bounce")]

    def worth_holding(drawn: list[int], vertex: int) -> int:
        slots = {pair // PAIRS_PER_SLOT for pair in drawn}
        return next((pair for pair in wanted_at(vertex + 1) if pair // PAIRS_PER_SLOT in slots), UNUSED)

    film, lens, roulette = pairs[FILM], pairs.get(LENS, UNUSED), pairs[ROULETTE]
    held = worth_holding([film, lens, roulette], 0)
    camera, rows = CameraPairs(film, lens, roulette if plays_roulette else UNUSED, held), []
    for vertex in range(1, LISTED_VERTICES + 1):
        light, bounce = (HELD if pair == held else pair for pair in wanted_at(vertex))
        held = worth_holding([light, bounce], vertex)
        rows.append(VertexPairs(light, bounce, held))
    return PackedDimensions(camera, Table.of(VertexPairs, rows))


class SamplePoint(Record):
    """Which of the sampler's points drives a path."""

    pixel: UInt
    index: UInt
    held: Vec2 = Vec2(0, 0)


class CameraNumbers(Record):
    film: Vec2
    lens: Vec2
    roulette: Float
    held: Vec2


class VertexNumbers(Record):
    light: Vec2
    bounce: Vec2
    held: Vec2


class Drawn(Record):
    """The latest draw, which the next pair may share."""

    slot: Int
    sample: Sample


NOTHING_DRAWN = Drawn(-1, Sample(Vec2(0, 0), Vec2(0, 0)))


@kernel
def _take(sampler: Randomisation, point: SamplePoint, pair: Int, drawn: Drawn) -> tuple[Vec2, Drawn]:
    slot = pair // PAIRS_PER_SLOT
    if pair >= 0 and slot != lane(drawn.slot, 0):
        drawn = Drawn(slot, draw(sampler, point.pixel, point.index, to_uint(slot)))
    fresh = select(pair % PAIRS_PER_SLOT == 0, drawn.sample.first, drawn.sample.second)
    return select(pair == HELD, point.held, fresh), drawn


@kernel
def camera_numbers(table: PackedDimensions, sampler: Randomisation, point: SamplePoint) -> CameraNumbers:
    film, drawn = _take(sampler, point, table.camera.film, NOTHING_DRAWN)
    lens, drawn = _take(sampler, point, table.camera.lens, drawn)
    held, drawn = _take(sampler, point, table.camera.held, drawn)
    roulette, drawn = _take(sampler, point, table.camera.roulette, drawn)
    return CameraNumbers(film, lens, roulette.x, held)


@kernel
def _further(pair: Int, vertices: Int) -> Int:
    """Each vertex takes two pairs."""
    return select(pair >= 0, pair + 2 * vertices, pair)


@kernel
def vertex_numbers(
    table: PackedDimensions, sampler: Randomisation, point: SamplePoint, vertex: Int
) -> VertexNumbers:
    """`vertex` is the same in all lanes."""
    skipped = maximum(vertex - len(table.vertices) + PERIOD - 1, 0) // PERIOD * PERIOD
    pairs = table.vertices[vertex - skipped - 1]
    light, drawn = _take(sampler, point, _further(pairs.light, skipped), NOTHING_DRAWN)
    bounce, drawn = _take(sampler, point, _further(pairs.bounce, skipped), drawn)
    held, drawn = _take(sampler, point, _further(pairs.held, skipped), drawn)
    return VertexNumbers(light, bounce, held)
