"""Tracing paths as a GPU likes it: each thread follows one path at a time, from the camera to its end."""

from tracer.lanes import UP, ZERO, Bundle, Color, Table, Thread, kernel, select
from tracer.transport import estimator
from tracer.transport.crossing import meet, shadow_crossing
from tracer.transport.dimensions import SamplePoint, Sampling, vertex_numbers
from tracer.transport.estimator import is_lit
from tracer.transport.geometry.descent import Stacks, new_stacks, trace_alone
from tracer.transport.geometry.rays import NOTHING, Ray
from tracer.transport.jobs import Deposit, Job, add_to_pixel, keep_samples, pixel_and_index
from tracer.transport.packing import PackedScene
from tracer.transport.paths import Path, Shadow
from tracer.transport.switches import GAPS, MEDIA

NO_RAY, NO_PATH = Ray(ZERO, UP), Path(0, SamplePoint(0, 0), ZERO, 0.0)


class Workspace(Bundle):
    radiance: Table[Deposit]
    stacks: Stacks


def new_workspace(scene: PackedScene, paths: int, threads: int) -> Workspace:
    return Workspace(Table.zeros(Deposit, paths), new_stacks(scene.geometry, threads))


@kernel
def _cast_shadow(scene: PackedScene, work: Workspace, thread: Thread, ray: Ray, shadow: Shadow) -> Color:
    while is_lit(shadow.light):
        hit = trace_alone(scene.geometry, work.stacks, thread.number, ray, not GAPS)
        if not GAPS or hit.primitive == NOTHING:
            return estimator.unshadowed(scene, ray, hit, shadow)
        ray, shadow = shadow_crossing(scene, ray, hit, shadow, True)
    return ZERO


@kernel
def follow_paths(scene: PackedScene, sampling: Sampling, work: Workspace, job: Job, thread: Thread) -> None:
    """One loop serves all of a thread's paths, so it never waits for its neighbours' paths to end."""
    number, light, alive = thread.number, ZERO, False
    ray, path = NO_RAY, NO_PATH
    while number < len(job.pixels) * job.samples:
        if not alive:
            pixel, index = pixel_and_index(job, number)
            ray, path = estimator.start(scene, sampling, number, pixel, index)
            light = ZERO
        hit = trace_alone(scene.geometry, work.stacks, thread.number, ray, False)
        if MEDIA:
            hit, path = estimator.travel(scene, hit, path)
        matters, alive = estimator.matters(scene, hit, path), False
        if matters and estimator.passes_through(scene, hit, path):
            ray, alive = estimator.rest_of(scene, ray, hit, True), True
        elif matters and hit.primitive == NOTHING:
            light += estimator.miss(scene, ray, path)
        elif matters:
            u = vertex_numbers(sampling, path.point, path.depth)
            crosses, onward_ray, onward_path = False, ray, path
            if GAPS:
                meeting = meet(scene, ray, hit, path, u, True)
                ray, hit, u = meeting.ray, meeting.hit, meeting.u
                crosses, onward_ray, onward_path = (
                    bool(meeting.crosses),
                    meeting.onward_ray,
                    meeting.onward_path,
                )
            step = estimator.advance(scene, ray, hit, path, u, True)
            light += step.emission
            light += _cast_shadow(scene, work, thread, step.shadow_ray, step.shadow)
            ray, path = select(crosses, onward_ray, step.ray), select(crosses, onward_path, step.path)
            alive = crosses or bool(step.alive)
        if not alive:
            work.radiance[number] = Deposit(light, number)
            number += thread.count


@kernel
def add_up_paths(work: Workspace, job: Job, thread: Thread) -> None:
    """One thread for each pixel."""
    start = int(thread.number * job.samples)
    keep_samples(job, 0, work.radiance, start, start + int(job.samples))
    add_to_pixel(job, int(thread.number), work.radiance, start, start + int(job.samples))
