"""Tracing paths as a GPU likes it: each thread follows one path at a time, from the camera to its end."""

from tracer.lanes import UP, ZERO, Bundle, Table, Thread, Vec2, kernel, select
from tracer.samplers.base import Replicate
from tracer.transport.geometry.descent import Stacks, new_stacks, trace_alone
from tracer.transport.geometry.rays import NOTHING, Ray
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

NO_RAY, NO_PATH = Ray(ZERO, UP), Path(0, 0, 0, ZERO, 0.0, Vec2(0, 0), 0.0)


class Workspace(Bundle):
    radiance: Table[Deposit]
    stacks: Stacks


def new_workspace(scene: PackedScene, paths: int, threads: int) -> Workspace:
    return Workspace(Table.zeros(Deposit, paths), new_stacks(scene.geometry, threads))


@kernel
def follow_paths(scene: PackedScene, sampler: Replicate, work: Workspace, job: Job, thread: Thread) -> None:
    """One loop serves all of a thread's paths, so it never waits for its neighbours' paths to end."""
    number, depth, light = thread.number, 0, ZERO
    ray, path = NO_RAY, NO_PATH
    while number < len(job.pixels) * job.samples:
        if depth == 0:
            pixel, index = pixel_and_index(job, number)
            ray, path = start_path(scene, sampler, number, pixel, index)
            depth, light = 1, ZERO
        hit = trace_alone(scene.geometry, work.stacks, thread.number, ray, False)
        alive = False
        if depth == 1 and scene.hide_emitters and is_lamp(scene, hit):
            ray = look_past(scene, ray, hit, True)
            continue
        if depth <= scene.max_depth and hit.primitive != NOTHING:
            step = advance(scene, ray, hit, path, numbers_for(sampler, path, depth), depth, True)
            light += step.emission
            if is_lit(step.direct):
                shadow = trace_alone(scene.geometry, work.stacks, thread.number, step.shadow_ray, True)
                light += select(shadow.distance != BLOCKED, step.direct, 0.0)
            ray, path, alive = step.ray, step.path, bool(step.alive)
        elif depth <= scene.max_depth and sees_sky(scene, depth):
            light += escape(scene, ray, path)
        depth += 1
        if not alive:
            work.radiance[number] = Deposit(light, number)
            number, depth = number + thread.count, 0


@kernel
def add_up_paths(work: Workspace, job: Job, thread: Thread) -> None:
    """One thread for each pixel."""
    start = int(thread.number * job.samples)
    add_to_pixel(job, int(thread.number), work.radiance, start, start + int(job.samples))
