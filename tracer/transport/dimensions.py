"""Which dimensions of a sampler drive which decision at which vertex.

`places` is the table. `tracer info SCENE --dimensions` prints it, and the kernels below read a packed copy,
so nothing else knows the order. Each decision has a fixed place, as in pbrt's `RaySamples`, so a branch never
shifts later ones.
"""

import itertools
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from tracer.lanes import Bundle, Float, Int, Record, Table, UInt, Vec2, kernel, lane, maximum, select, to_uint
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Randomisation, Sample, draw
from tracer.samplers.layouts import (
    FILM,
    LENS,
    PAIRED,
    ROULETTE,
    TIME,
    VERTEX_KINDS,
    Decision,
    listed_decisions,
)
from tracer.scene import Scene
from tracer.transport.switches import MEDIA, MOTION

ROULETTE_DEPTH = 3
"""The first vertex at which a path may be ended at random."""
PERIOD = 4
"""The packed table lists the first vertices. So many of its last rows then repeat, whole slots further on."""
HELD, UNUSED = -1, -2
"""In place of a dimension: the pair that the path has brought along, or none."""


class Effects(NamedTuple):
    """What adds decisions to the paths of a scene."""

    lens: bool = False
    motion: bool = False
    media: bool = False

    @staticmethod
    def of(scene: Scene) -> "Effects":
        return Effects(scene.camera.aperture_radius > 0, scene.has_motion, scene.has_media)

    def need(self, decision: Decision) -> bool:
        return {"lens": self.lens, "time": self.motion, "distance": self.media}.get(decision.kind, True)


def _slots(effects: Effects) -> Iterator[list[Decision]]:
    """A sampler stratifies the dimensions of a slot together.

    So a slot holds decisions that multiply in the estimate: the same one at two successive vertices, or a
    light with the point in a medium that it shines on.
    """
    light, bounce, distance = (partial(Decision, kind) for kind in ("light", "bounce", "distance"))
    lens = [LENS] * effects.lens
    if effects.media:
        yield from ([FILM, *lens], [TIME, ROULETTE]) if effects.lens else ([FILM, TIME, ROULETTE],)
        yield [light(1), distance(1)]
    elif effects.motion:
        yield from ([FILM, TIME, ROULETTE], [*lens, light(1)])
    else:
        yield from ([FILM, LENS], [ROULETTE, light(1)]) if effects.lens else ([FILM, light(1)], [ROULETTE])
    for v in itertools.count(1, 2):
        yield [bounce(v), bounce(v + 1)]
        if effects.media:
            yield from ([light(v + 1), distance(v + 1)], [light(v + 2), distance(v + 2)])
        else:
            yield [light(v + 1), light(v + 2)]


def _paired(effects: Effects) -> Iterator[tuple[Decision, int]]:
    for number, slot in enumerate(_slots(effects)):
        dimension = number * DIMENSIONS_PER_SLOT
        for decision in filter(effects.need, slot):
            dimension += dimension % decision.size
            yield decision, dimension
            dimension += decision.size


def _as_met() -> Iterator[Decision]:
    yield from (FILM, LENS, TIME)
    for vertex in itertools.count(1):
        yield from (Decision(kind, vertex) for kind in VERTEX_KINDS)
        if vertex == ROULETTE_DEPTH:
            yield ROULETTE


def places(layout: str, effects: Effects) -> Iterator[tuple[Decision, int]]:
    """Each decision and its first dimension, in their order and without end.

    Those that a layout lists come first, needed or not. The others follow as a path meets them.
    """
    if layout == PAIRED:
        yield from _paired(effects)
        return
    listed, dimension = listed_decisions(layout), 0
    others = (other for other in _as_met() if effects.need(other) and other not in listed)
    for decision in itertools.chain(listed, others):
        yield decision, dimension
        dimension += decision.size


def is_met(decision: Decision, effects: Effects, max_depth: int) -> bool:
    """By a path of up to `max_depth` segments, or of any length if that is negative."""
    vertex = ROULETTE_DEPTH if decision == ROULETTE else decision.vertex
    return (max_depth < 0 or vertex < max_depth) and effects.need(decision)


def places_in_use(layout: str, effects: Effects, max_depth: int) -> dict[Decision, int]:
    enough = len(listed_decisions(layout)) + len(VERTEX_KINDS) * max_depth + 8
    table = itertools.islice(places(layout, effects), enough)
    return {decision: start for decision, start in table if is_met(decision, effects, max_depth)}


class CameraPlaces(Record):
    film: Int
    lens: Int
    time: Int
    roulette: Int
    distance: Int
    """Of the segment that starts here."""
    held: Int
    """A pair of the next vertex that shares a slot with these. The path carries it, which saves a draw."""


class VertexPlaces(Record):
    light: Int
    bounce: Int
    distance: Int
    held: Int


class PackedDimensions(Bundle):
    camera: CameraPlaces
    vertices: Table[VertexPlaces]
    per_vertex: Int
    """How many dimensions a vertex adds, on average."""


@cache
def pack_dimensions(layout: str, effects: Effects, plays_roulette: bool) -> PackedDimensions:
    irregular = max((ROULETTE_DEPTH, *(decision.vertex for decision in listed_decisions(layout))))
    vertices = irregular + 1 + PERIOD
    starts = places_in_use(layout, effects, vertices + 2)

    def wanted_at(vertex: int) -> list[int]:
        return [starts[Decision(kind, vertex)] for kind in ("light", "bounce")]

    def worth_holding(drawn: list[int], vertex: int) -> int:
        slots = {(start + 1) // DIMENSIONS_PER_SLOT for start in drawn if start >= 0}
        whole = (start for start in wanted_at(vertex + 1) if (start + 1) % DIMENSIONS_PER_SLOT)
        return next((start for start in whole if start // DIMENSIONS_PER_SLOT in slots), UNUSED)

    film, lens, time, distance = (starts.get(d, UNUSED) for d in (FILM, LENS, TIME, Decision("distance", 1)))
    roulette = starts[ROULETTE] if plays_roulette else UNUSED
    held = worth_holding([film, lens, roulette, distance], 0)
    camera, rows = CameraPlaces(film, lens, time, roulette, distance, held), []
    for vertex in range(1, vertices + 1):
        light, bounce = (HELD if start == held else start for start in wanted_at(vertex))
        distance = starts.get(Decision("distance", vertex + 1), UNUSED)
        held = worth_holding([light, bounce, distance], vertex)
        rows.append(VertexPlaces(light, bounce, distance, held))
    per_vertex = (wanted_at(vertices)[1] - wanted_at(vertices - PERIOD)[1]) // PERIOD
    return PackedDimensions(camera, Table.of(VertexPlaces, rows), per_vertex)


class Sampling(Bundle):
    """Where the paths of one replicate get their numbers."""

    sampler: Randomisation
    table: PackedDimensions


def sampling_for(scene: Scene, layout: str, sampler: Randomisation) -> Sampling:
    effects = Effects.of(scene)
    return Sampling(sampler, pack_dimensions(layout, effects, is_met(ROULETTE, effects, scene.max_depth)))


class SamplePoint(Record):
    """Which of the sampler's points drives a path."""

    pixel: UInt
    index: UInt
    held: Vec2 = Vec2(0, 0)


class CameraNumbers(Record):
    film: Vec2
    lens: Vec2
    time: Float
    roulette: Float
    distance: Float
    held: Vec2


class VertexNumbers(Record):
    light: Vec2
    bounce: Vec2
    held: Vec2
    distance: Float = MEDIA.field(0.0)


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
    time = distance = 0.0
    if MOTION:
        time, drawn = _number(sampler, point, table.time, drawn)
    held, drawn = _pair(sampler, point, table.held, drawn)
    if MEDIA:
        distance, drawn = _number(sampler, point, table.distance, drawn)
    roulette, drawn = _number(sampler, point, table.roulette, drawn)
    return CameraNumbers(film, lens, time, roulette, distance, held)


@kernel
def _further(start: Int, dimensions: Int) -> Int:
    return select(start >= 0, start + dimensions, start)


@kernel
def vertex_numbers(sampling: Sampling, point: SamplePoint, vertex: Int) -> VertexNumbers:
    """`vertex` is the same in all lanes."""
    sampler, rows = sampling.sampler, sampling.table.vertices
    skipped = maximum(vertex - len(rows) + PERIOD - 1, 0) // PERIOD * PERIOD
    row, shift = rows[vertex - skipped - 1], skipped * sampling.table.per_vertex
    light, drawn = _pair(sampler, point, _further(row.light, shift), NOTHING_DRAWN)
    bounce, drawn = _pair(sampler, point, _further(row.bounce, shift), drawn)
    held, drawn = _pair(sampler, point, _further(row.held, shift), drawn)
    distance = 0.0
    if MEDIA:
        distance, drawn = _number(sampler, point, _further(row.distance, shift), drawn)
    return VertexNumbers(light, bounce, held, distance)
