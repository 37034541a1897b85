"""Tracing paths a wave at a time (Laine, Karras and Aila 2013), with waves small enough for the cache.

All paths of a wave take each step together. Between steps the living ones are packed and sorted by kind of
material, so lanes stay full and alike. A path keeps its number, and the film adds paths up in that order.
"""

from tracer.lanes import (
    MAX_LANES,
    Bundle,
    Color,
    Int,
    Mask,
    Queue,
    Record,
    Table,
    batch_at,
    kernel,
    lane_count,
    lane_index,
    minimum,
    push,
    replace,
    routine,
    scatter,
    select,
    store_batch,
    to_int,
)
from tracer.samplers.base import Replicate, Sample
from tracer.transport.geometry.rays import NOTHING, Hit, Ray
from tracer.transport.geometry.tracing import Tracing, new_tracing, prefetch_surface, trace
from tracer.transport.geometry.traversal import MAX_RAYS
from tracer.transport.geometry.triangles import BLOCKED
from tracer.transport.jobs import Deposit, Job, add_to_pixel, pixel_and_index
from tracer.transport.packing import PackedScene
from tracer.transport.path import (
    Path,
    advance,
    escape,
    is_lamp,
    is_lit,
    look_past,
    numbers_for,
    sees_sky,
    start_path,
)

WAVE = MAX_RAYS
QUEUE_STRIDE = WAVE + MAX_LANES
"""Room for one kind of material's paths, and for the batch that `push` may write past them."""


class Arrival(Record):
    ray: Ray
    hit: Hit
    path: Path


class Wave(Bundle):
    """One thread's scratch space."""

    rays: Queue[Ray]
    paths: Queue[Path]
    arrivals: Queue[Arrival]
    escapes: Queue[Arrival]
    numbers: Queue[Sample]
    queue_ends: Table[Int]
    shadow_rays: Queue[Ray]
    pending: Queue[Deposit]
    radiance: Table[Deposit]
    tracing: Tracing


def new_wave(scene: PackedScene) -> Wave:
    return Wave(
        rays=Queue.zeros(Ray, WAVE),
        paths=Queue.zeros(Path, WAVE),
        arrivals=Queue.zeros(Arrival, QUEUE_STRIDE * scene.queue_count),
        escapes=Queue.zeros(Arrival, WAVE),
        numbers=Queue.zeros(Sample, WAVE),
        queue_ends=Table.zeros(Int, scene.queue_count),
        shadow_rays=Queue.zeros(Ray, WAVE),
        pending=Queue.zeros(Deposit, WAVE),
        radiance=Table.zeros(Deposit, WAVE),
        tracing=new_tracing(scene.geometry),
    )


@kernel
def _deposit(wave: Wave, number: Int, light: Color, active: Mask) -> None:
    if any(active):
        total = wave.radiance[number]
        scatter(wave.radiance, number, replace(total, light=total.light + light), active)


@routine
def _start(scene: PackedScene, sampler: Replicate, wave: Wave, job: Job, first: int, count: Int) -> None:
    for start in range(0, count, lane_count()):
        number = start + lane_index()
        pixel, index = pixel_and_index(job, first + number)
        ray, path = start_path(scene, sampler, number, pixel, index)
        store_batch(wave.rays, start, ray)
        store_batch(wave.paths, start, path)
    for number in range(count):
        wave.radiance[number] = Deposit(Color(0, 0, 0), 0)


@routine
def _look_past_emitters(scene: PackedScene, wave: Wave, count: Int) -> bool:
    """Move the rays that have hit a light to just behind it. Returns whether there were any."""
    moved = False
    for start in range(0, count, lane_count()):
        ray, hit = batch_at(wave.rays, start), batch_at(wave.tracing.hits, start)
        hidden = (start + lane_index() < count) & is_lamp(scene, hit)
        if any(hidden):
            store_batch(wave.rays, start, select(hidden, look_past(scene, ray, hit, hidden), ray))
            moved = True
    return moved


@routine
def _sort(scene: PackedScene, wave: Wave, count: Int, depth: int) -> None:
    """Finish the paths that hit nothing, and queue the others by their kind of material."""
    for queue in range(scene.queue_count):
        wave.queue_ends[queue] = queue * QUEUE_STRIDE
    escaped = 0
    for start in range(0, count, lane_count()):
        arrival = Arrival(
            batch_at(wave.rays, start), batch_at(wave.tracing.hits, start), batch_at(wave.paths, start)
        )
        active, missed = start + lane_index() < count, arrival.hit.primitive == NOTHING
        if sees_sky(scene, depth):
            escaped = push(wave.escapes, escaped, arrival, active & missed)
        route = scene.routes[arrival.hit.primitive]
        # At the last depth only lights matter.
        waiting = active & ~missed & ((depth < scene.max_depth) | ((route & 1) != 0))
        for queue in range(scene.queue_count):
            alike = waiting & (route >> 1 == queue)
            if any(alike):
                wave.queue_ends[queue] = push(wave.arrivals, wave.queue_ends[queue], arrival, alike)
    for start in range(0, escaped, lane_count()):
        arrival = batch_at(wave.escapes, start)
        _deposit(
            wave,
            arrival.path.number,
            escape(scene, arrival.ray, arrival.path),
            start + lane_index() < escaped,
        )


@routine
def _shade(scene: PackedScene, sampler: Replicate, wave: Wave, depth: int) -> tuple[Int, Int]:
    """Returns how many paths go on, and how many shadow rays they cast."""
    alive, shadows = to_int(0), to_int(0)
    for queue in range(scene.queue_count):
        first, end = queue * QUEUE_STRIDE, wave.queue_ends[queue]
        # Hashing is one long chain of dependent steps. In a loop of its own, several chains overlap.
        for start in range(first, end if depth < scene.max_depth else first, lane_count()):
            prefetch_surface(scene.geometry, batch_at(wave.arrivals, start).hit)
            store_batch(
                wave.numbers, start - first, numbers_for(sampler, batch_at(wave.arrivals, start).path, depth)
            )
        for start in range(first, end, lane_count()):
            arrival, active = batch_at(wave.arrivals, start), start + lane_index() < end
            step = advance(
                scene,
                arrival.ray,
                arrival.hit,
                arrival.path,
                batch_at(wave.numbers, start - first),
                depth,
                active,
            )
            _deposit(wave, arrival.path.number, step.emission, active & is_lit(step.emission))
            lit = active & is_lit(step.direct)
            push(wave.shadow_rays, shadows, step.shadow_ray, lit)
            shadows = push(wave.pending, shadows, Deposit(step.direct, arrival.path.number), lit)
            push(wave.rays, alive, step.ray, step.alive)
            alive = push(wave.paths, alive, step.path, step.alive)
    return alive, shadows


@routine
def _cast_shadows(scene: PackedScene, wave: Wave, count: Int) -> None:
    trace(scene.geometry, wave.tracing, wave.shadow_rays, count, True)
    for start in range(0, count, lane_count()):
        pending = batch_at(wave.pending, start)
        arrives = (start + lane_index() < count) & (batch_at(wave.tracing.hits, start).distance != BLOCKED)
        _deposit(wave, pending.number, pending.light, arrives)


@routine
def _develop(wave: Wave, job: Job, first: int, count: Int) -> None:
    """Add the wave's paths to their pixels."""
    number = 0
    while number < count:
        place = int((first + number) // job.samples)
        end = int(minimum((place + 1) * job.samples - first, count))
        add_to_pixel(job, place, wave.radiance, number, end)
        number = end


@kernel
def trace_paths(scene: PackedScene, sampler: Replicate, wave: Wave, job: Job) -> None:
    total = len(job.pixels) * int(job.samples)
    for first in range(0, total, WAVE):
        count = minimum(to_int(total - first), WAVE)
        _start(scene, sampler, wave, job, first, count)
        alive, depth = count, 1
        while alive > 0 and depth <= scene.max_depth:
            trace(scene.geometry, wave.tracing, wave.rays, alive, False)
            if depth == 1 and scene.hide_emitters and _look_past_emitters(scene, wave, alive):
                continue
            _sort(scene, wave, alive, depth)
            alive, shadows = _shade(scene, sampler, wave, depth)
            _cast_shadows(scene, wave, shadows)
            depth += 1
        _develop(wave, job, first, count)
