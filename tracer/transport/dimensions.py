"""Which dimensions of a sampler drive which decision at which vertex.

`places` is the table. `tracer info SCENE --dimensions` prints it, and the kernels below read a packed copy,
so nothing else knows the order. Each decision has a fixed place, as in pbrt's `RaySamples`, so a branch never
shifts later ones.
"""

import itertools
from collections.abc import Iterator
from functools import cache

from tracer.lanes import Bundle, Float, Int, Record, Table, UInt, Vec2, kernel, lane, maximum, select, to_uint
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Randomisation, Sample, draw
from tracer.samplers.layouts import FILM, LENS, PAIRED, ROULETTE, VERTEX_KINDS, Decision, listed_decisions
from tracer.scene import Scene

ROULETTE_DEPTH = 3
"""The first vertex at which a path may be ended at random."""
PERIOD, DIMENSIONS_PER_VERTEX = 2, 4
"""The packed table lists the first vertices. Its last two rows then repeat, further along."""
HELD, UNUSED = -1, -2
"""In place of a dimension: the pair that the path has brought along, or none."""


def _paired(has_lens: bool) -> Iterator[tuple[Decision, int]]:
    """A sampler stratifies the two pairs of a slot together.

    So a slot holds the same decision at two successive vertices, since those multiply in the estimate.
    """
    first_light = Decision("light", 1)
    camera = (FILM, LENS, ROULETTE, first_light) if has_lens else (FILM, first_light, ROULETTE, None)
    vertices = (
        (Decision("bounce", v), Decision("bounce", v + 1), Decision("light", v + 1), Decision("light", v + 2))
        for v in itertools.count(1, PERIOD)
    )
    pairs = itertools.chain(camera, itertools.chain.from_iterable(vertices))
    return ((decision, 2 * pair) for pair, decision in enumerate(pairs) if decision)


def _as_met(has_lens: bool) -> Iterator[Decision]:
    yield from (FILM, LENS) if has_lens else (FILM,)
    for vertex in itertools.count(1):
        yield from (Decision(kind, vertex) for kind in VERTEX_KINDS)
        if vertex == ROULETTE_DEPTH:
            yield ROULETTE


def places(layout: str, has_lens: bool) -> Iterator[tuple[Decision, int]]:
    """Each decision and its first dimension, in their order and without end.

    Those that a layout lists come first, needed or not. The others follow as a path meets them.
    """
    if layout == PAIRED:
        yield from _paired(has_lens)
        return
    listed, dimension = listed_decisions(layout), 0
    for decision in itertools.chain(listed, (other for other in _as_met(has_lens) if other not in listed)):
        yield decision, dimension
        dimension += decision.size


def is_met(decision: Decision, has_lens: bool, max_depth: int) -> bool:
    """By a path of up to `max_depth` segments, or of any length if that is negative."""
    vertex = ROULETTE_DEPTH if decision == ROULETTE else decision.vertex
    return (max_depth < 0 or vertex < max_depth) and (has_lens or decision != LENS)


def places_in_use(layout: str, has_lens: bool, max_depth: int) -> dict[Decision, int]:
    enough = len(listed_decisions(layout)) + 2 * max_depth + 8
    table = itertools.islice(places(layout, has_lens), enough)
    return {decision: start for decision, start in table if is_met(decision, has_lens, max_depth)}


class CameraPlaces(Record):
    film: Int
    lens: Int
    roulette: Int
    held: Int
    """A pair of the next vertex that shares a slot with these. The path carries it, which saves a draw."""


class VertexPlaces(Record):
    light: Int
    bounce: Int
    held: Int


class PackedDimensions(Bundle):
    camera: CameraPlaces
    vertices: Table[VertexPlaces]


@cache
def pack_dimensions(layout: str, has_lens: bool, plays_roulette: bool) -> PackedDimensions:
    irregular = max((ROULETTE_DEPTH, *(decision.vertex for decision in listed_decisions(layout))))
    vertices = irregular + 1 + PERIOD
    starts = places_in_use(layout, has_lens, vertices + 2)

    def wanted_at(vertex: int) -> list[int]:
        return [starts[Decision(kind, vertex)] for kind in VERTEX_KINDS]

    def worth_holding(drawn: list[int], vertex: int) -> int:
        slots = {(start + 1) // DIMENSIONS_PER_SLOT for start in drawn if start >= 0}
        whole = (start for start in wanted_at(vertex + 1) if (start + 1) % DIMENSIONS_PER_SLOT)
        return next((start for start in whole if start // DIMENSIONS_PER_SLOT in slots), UNUSED)

    film, lens = starts[FILM], starts.get(LENS, UNUSED)
    roulette = starts[ROULETTE] if plays_roulette else UNUSED
    held = worth_holding([film, lens, roulette], 0)
    camera, rows = CameraPlaces(film, lens, roulette, held), []
    for vertex in range(1, vertices + 1):
        light, bounce = (HELD if start == held else start for start in wanted_at(vertex))
        held = worth_holding([light, bounce], vertex)
        rows.append(VertexPlaces(light, bounce, held))
    return PackedDimensions(camera, Table.of(VertexPlaces, rows))


class Sampling(Bundle):
    """Where the paths of one replicate get their numbers."""

    sampler: Randomisation
    table: PackedDimensions


def sampling_for(scene: Scene, layout: str, sampler: Randomisation) -> Sampling:
    has_lens = scene.camera.aperture_radius > 0
    return Sampling(sampler, pack_dimensions(layout, has_lens, is_met(ROULETTE, has_lens, scene.max_depth)))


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
    """The latest draw, which the next number may share."""

    slot: Int
    sample: Sample


NOTHING_DRAWN = Drawn(-1, Sample(Vec2(0, 0), Vec2(0, 0)))


@kernel
def _number(sampler: Randomisation, point: SamplePoint, dimension: Int, drawn: Drawn) -> tuple[Float, Drawn]:
    slot = dimension // DIMENSIONS_PER_SLOT
    if dimension >= 0 and slot != lane(drawn.slot, 0):
        drawn = Drawn(slot, draw(sampler, point.pixel, point.index, to_uint(slot)))
    pair = select(dimension & 2 == 0, drawn.sample.first, drawn.sample.second)
    return select(dimension & 1 == 0, pair.x, pair.y), drawn


@kernel
def _pair(sampler: Randomisation, point: SamplePoint, start: Int, drawn: Drawn) -> tuple[Vec2, Drawn]:
    if start < 0:
        return point.held, drawn
    x, drawn = _number(sampler, point, start, drawn)
    y, drawn = _number(sampler, point, start + 1, drawn)
    return Vec2(x, y), drawn


@kernel
def camera_numbers(sampling: Sampling, point: SamplePoint) -> CameraNumbers:
    sampler, table = sampling.sampler, sampling.table.camera
    film, drawn = _pair(sampler, point, table.film, NOTHING_DRAWN)
    lens, drawn = _pair(sampler, point, table.lens, drawn)
    held, drawn = _pair(sampler, point, table.held, drawn)
    roulette, drawn = _number(sampler, point, table.roulette, drawn)
    return CameraNumbers(film, lens, roulette, held)


@kernel
def _further(start: Int, vertices: Int) -> Int:
    return select(start >= 0, start + DIMENSIONS_PER_VERTEX * vertices, start)


@kernel
def vertex_numbers(sampling: Sampling, point: SamplePoint, vertex: Int) -> VertexNumbers:
    """`vertex` is the same in all lanes."""
    sampler, rows = sampling.sampler, sampling.table.vertices
    skipped = maximum(vertex - len(rows) + PERIOD - 1, 0) // PERIOD * PERIOD
    row = rows[vertex - skipped - 1]
    light, drawn = _pair(sampler, point, _further(row.light, skipped), NOTHING_DRAWN)
    bounce, drawn = _pair(sampler, point, _further(row.bounce, skipped), drawn)
    held, drawn = _pair(sampler, point, _further(row.held, skipped), drawn)
    return VertexNumbers(light, bounce, held)
