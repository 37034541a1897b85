"""Tracing paths a wave at a time (Laine, Karras and Aila 2013), with waves small enough for the cache.

All paths of a wave take each step together. Between steps the living ones are packed and sorted by kind of
material, so lanes stay full and alike. A path keeps its number, and pixels add paths up in that order.
"""

from tracer.lanes import (
    MAX_LANES,
    Bundle,
    Color,
    Float,
    Int,
    Mask,
    Queue,
    Record,
    Table,
    Vec3,
    batch_at,
    kernel,
    lane_count,
    lane_index,
    lowest,
    minimum,
    push,
    replace,
    routine,
    select,
    store_batch,
    store_rows,
    to_int,
)
from tracer.transport import estimator
from tracer.transport.crossing import meet, shadow_crossing
from tracer.transport.dimensions import Sampling, VertexNumbers, vertex_numbers
from tracer.transport.estimator import is_lit
from tracer.transport.geometry.rays import NOTHING, Hit, Ray
from tracer.transport.geometry.tracing import Tracing, new_tracing, prefetch_surface, trace
from tracer.transport.geometry.traversal import MAX_RAYS
from tracer.transport.jobs import Deposit, Job, add_to_pixel, keep_samples, pixel_and_index
from tracer.transport.packing import UNLIMITED, PackedScene, queue_of
from tracer.transport.paths import Path, Shadow
from tracer.transport.switches import GAPS, MEDIA, MOTION

WAVE = MAX_RAYS
QUEUE_STRIDE = WAVE + MAX_LANES
"""Room for one kind of material's paths, and for the batch that `push` may write past them."""


class Arrival(Record):
    origin: Vec3
    direction: Vec3
    """Of the ray. Its other fields are spent, and each word costs time to move."""
    hit: Hit
    path: Path
    time: Float = MOTION.field(0.0)


@kernel
def _ray_to(arrival: Arrival) -> Ray:
    return Ray(arrival.origin, arrival.direction, time=arrival.time)


class Wave(Bundle):
    """One thread's scratch space."""

    rays: Queue[Ray]
    paths: Queue[Path]
    arrivals: Queue[Arrival]
    escapes: Queue[Arrival]
    numbers: Queue[VertexNumbers]
    queue_ends: Table[Int]
    shadow_rays: Queue[Ray]
    shadows: Queue[Shadow]
    radiance: Table[Deposit]
    tracing: Tracing


def new_wave(scene: PackedScene) -> Wave:
    return Wave(
        rays=Queue.zeros(Ray, WAVE),
        paths=Queue.zeros(Path, WAVE),
        arrivals=Queue.zeros(Arrival, QUEUE_STRIDE * scene.queue_count),
        escapes=Queue.zeros(Arrival, WAVE),
        numbers=Queue.zeros(VertexNumbers, WAVE),
        queue_ends=Table.zeros(Int, scene.queue_count),
        shadow_rays=Queue.zeros(Ray, WAVE),
        shadows=Queue.zeros(Shadow, WAVE),
        radiance=Table.zeros(Deposit, WAVE),
        tracing=new_tracing(scene.geometry),
    )


@kernel
def _deposit(wave: Wave, number: Int, light: Color, active: Mask) -> None:
    if any(active):
        total = wave.radiance[number]
        store_rows(wave.radiance, number, replace(total, light=total.light + light), active)


@routine
def _start(scene: PackedScene, sampling: Sampling, wave: Wave, job: Job, first: int, count: Int) -> None:
    for start in range(0, count, lane_count()):
        number = start + lane_index()
        pixel, index = pixel_and_index(job, first + number)
        ray, path = estimator.start(scene, sampling, number, pixel, index)
        store_batch(wave.rays, start, ray)
        store_batch(wave.paths, start, path)
    for number in range(count):
        wave.radiance[number] = Deposit(Color(0, 0, 0), 0)


@routine
def _travel(scene: PackedScene, wave: Wave, count: Int) -> None:
    for start in range(0, count, lane_count()):
        hit, path = estimator.travel(scene, batch_at(wave.tracing.hits, start), batch_at(wave.paths, start))
        store_batch(wave.tracing.hits, start, hit)
        store_batch(wave.paths, start, path)


@routine
def _pass_through(scene: PackedScene, wave: Wave, start: int, passing: Mask, onward: Int) -> Int:
    """Queue some of a batch to be traced again. They overwrite only entries that have been sorted."""
    ray = estimator.rest_of(scene, batch_at(wave.rays, start), batch_at(wave.tracing.hits, start), passing)
    push(wave.rays, onward, ray, passing)
    return push(wave.paths, onward, batch_at(wave.paths, start), passing)


@routine
def _sort(scene: PackedScene, wave: Wave, count: Int) -> Int:
    """Finish the paths that hit nothing, and queue the others by their kind of material.

    Returns how many pass through what they hit, and so go on already.
    """
    for queue in range(scene.queue_count):
        wave.queue_ends[queue] = queue * QUEUE_STRIDE
    escaped, onward = 0, to_int(0)
    for start in range(0, count, lane_count()):
        ray, hit = batch_at(wave.rays, start), batch_at(wave.tracing.hits, start)
        arrival = Arrival(ray.origin, ray.direction, hit, batch_at(wave.paths, start), ray.time)
        active = (start + lane_index() < count) & estimator.matters(scene, arrival.hit, arrival.path)
        missed, own_queue = arrival.hit.primitive == NOTHING, queue_of(scene, arrival.hit)
        passing = active & estimator.passes_through(scene, arrival.hit, arrival.path)
        if scene.lighting.has_sky:
            escaped = push(wave.escapes, escaped, arrival, active & missed)
        for queue in range(scene.queue_count):
            alike = active & ~missed & ~passing & (own_queue == queue)
            if any(alike):
                wave.queue_ends[queue] = push(wave.arrivals, wave.queue_ends[queue], arrival, alike)
        if any(passing):
            onward = _pass_through(scene, wave, start, passing, onward)
    for start in range(0, escaped, lane_count()):
        arrival, active = batch_at(wave.escapes, start), start + lane_index() < escaped
        _deposit(wave, arrival.path.number, estimator.miss(scene, _ray_to(arrival), arrival.path), active)
    return onward


@kernel
def _next_depth(wave: Wave, first: int, end: Int, after: Int) -> Int:
    """The least depth of these arrivals that is greater than `after`."""
    least = to_int(UNLIMITED)
    for start in range(first, end, lane_count()):
        depth = batch_at(wave.arrivals, start).path.depth
        least = minimum(least, select((start + lane_index() < end) & (depth > after), depth, UNLIMITED))
    return lowest(least)


@kernel
def _draw_numbers(scene: PackedScene, sampling: Sampling, wave: Wave, first: int, end: Int) -> None:
    """A sampler answers for one vertex at a time. The paths of a wave are nearly always at the same one.

    Hashing is one long chain of dependent steps. In a loop of its own, several chains overlap.
    """
    shallowest = vertex = _next_depth(wave, first, end, 0)
    while vertex < scene.max_depth:
        for start in range(first, end, lane_count()):
            arrival = batch_at(wave.arrivals, start)
            prefetch_surface(scene.geometry, arrival.hit)
            u = vertex_numbers(sampling, arrival.path.point, vertex)
            if vertex > shallowest:
                u = select(arrival.path.depth == vertex, u, batch_at(wave.numbers, start - first))
            store_batch(wave.numbers, start - first, u)
        vertex = _next_depth(wave, first, end, vertex)


@routine
def _meet_gaps(scene: PackedScene, wave: Wave, first: int, end: Int, alive: Int) -> Int:
    """Send on those arrivals that cross. Returns how many paths go on, with those `alive` already."""
    for start in range(first, end, lane_count()):
        arrival, active = batch_at(wave.arrivals, start), start + lane_index() < end
        path, u = arrival.path, batch_at(wave.numbers, start - first)
        meeting = meet(scene, _ray_to(arrival), arrival.hit, path, u, active)
        store_batch(wave.arrivals, start, replace(arrival, origin=meeting.ray.origin, hit=meeting.hit))
        store_batch(wave.numbers, start - first, meeting.u)
        push(wave.rays, alive, meeting.onward_ray, meeting.crosses)
        alive = push(wave.paths, alive, meeting.onward_path, meeting.crosses)
    return alive


@routine
def _shade(scene: PackedScene, sampling: Sampling, wave: Wave, alive: Int) -> tuple[Int, Int]:
    """Returns how many paths go on, with those `alive` already, and how many shadow rays they cast."""
    shadows = to_int(0)
    for queue in range(scene.queue_count):
        first, end = queue * QUEUE_STRIDE, wave.queue_ends[queue]
        _draw_numbers(scene, sampling, wave, first, end)
        if GAPS:
            alive = _meet_gaps(scene, wave, first, end, alive)
        for start in range(first, end, lane_count()):
            arrival, active = batch_at(wave.arrivals, start), start + lane_index() < end
            u = batch_at(wave.numbers, start - first)
            step = estimator.advance(scene, _ray_to(arrival), arrival.hit, arrival.path, u, active)
            _deposit(wave, arrival.path.number, step.emission, active & is_lit(step.emission))
            lit = active & is_lit(step.shadow.light)
            push(wave.shadow_rays, shadows, step.shadow_ray, lit)
            shadows = push(wave.shadows, shadows, step.shadow, lit)
            push(wave.rays, alive, step.ray, step.alive)
            alive = push(wave.paths, alive, step.path, step.alive)
    return alive, shadows


@routine
def _cast_shadows(scene: PackedScene, wave: Wave, count: Int) -> None:
    """Through gaps they go from surface to surface, and overwrite only entries that have been dealt with."""
    while count > 0:
        trace(scene.geometry, wave.tracing, wave.shadow_rays, count, not GAPS)
        onward = to_int(0)
        for start in range(0, count, lane_count()):
            ray, hit = batch_at(wave.shadow_rays, start), batch_at(wave.tracing.hits, start)
            shadow, active = batch_at(wave.shadows, start), start + lane_index() < count
            light = estimator.unshadowed(scene, ray, hit, shadow)
            _deposit(wave, shadow.number, light, active & is_lit(light))
            if GAPS:
                ray, shadow = shadow_crossing(scene, ray, hit, shadow, active)
                push(wave.shadow_rays, onward, ray, is_lit(shadow.light))
                onward = push(wave.shadows, onward, shadow, is_lit(shadow.light))
        count = onward


@routine
def _develop(wave: Wave, job: Job, first: int, count: Int) -> None:
    """Add the wave's paths to their pixels."""
    keep_samples(job, first, wave.radiance, 0, int(count))
    number = 0
    while number < count:
        place = int((first + number) // job.samples)
        end = int(minimum((place + 1) * job.samples - first, count))
        add_to_pixel(job, place, wave.radiance, number, end)
        number = end


@kernel
def trace_paths(scene: PackedScene, sampling: Sampling, wave: Wave, job: Job) -> None:
    total = len(job.pixels) * int(job.samples)
    for first in range(0, total, WAVE):
        count = minimum(to_int(total - first), WAVE)
        _start(scene, sampling, wave, job, first, count)
        alive = count
        while alive > 0:
            trace(scene.geometry, wave.tracing, wave.rays, alive, False)
            if MEDIA:
                _travel(scene, wave, alive)
            alive = _sort(scene, wave, alive)
            alive, shadows = _shade(scene, sampling, wave, alive)
            _cast_shadows(scene, wave, shadows)
        _develop(wave, job, first, count)
