"""Running work units on a GPU. It needs millions of paths at once, so a launch takes many units."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from tracer.basics.timing import Stopwatch
from tracer.engine.units import Outcome, Unit
from tracer.engine.workers import Packer, Window, Workers, new_job, outcome_of, positions_of
from tracer.lanes.cuda import DeviceStruct, connect, launch_threads
from tracer.lanes.target import CUDA
from tracer.transport.megakernel import add_up_paths, follow_paths, new_workspace

THREADS = 1 << 17
LAUNCH_PATHS = 1 << 23


def _launches(units: Iterable[Unit]) -> Iterator[list[Unit]]:
    """Runs of units that take the same samples."""
    group, paths = list[Unit](), 0
    for unit in units:
        if group and (unit.samples != group[0].samples or paths + unit.paths > LAUNCH_PATHS):
            yield group
            group, paths = [], 0
        group.append(unit)
        paths += unit.paths
    if group:
        yield group


class Gpu(Workers):
    count = 1

    def __init__(self, pack: Packer, window: Window) -> None:
        connect()
        scene, self._window = pack(CUDA.node_width), window
        self._scene, self._switches = DeviceStruct(scene), scene.switches
        self._work = DeviceStruct(new_workspace(scene, LAUNCH_PATHS, THREADS))

    def _trace(self, sampling: DeviceStruct, group: list[Unit]) -> Iterator[tuple[Unit, Outcome]]:
        watch = Stopwatch()
        positions = np.concatenate([positions_of(unit.pixels) for unit in group])
        job = new_job(self._window, positions, group[0].samples, group[0].source.wanted)
        on_device = DeviceStruct(job)
        launch_threads(
            follow_paths, THREADS, self._scene, sampling, self._work, on_device, switches=self._switches
        )
        launch_threads(add_up_paths, len(job.pixels), self._work, on_device)
        for table in filter(len, (job.sums, job.non_finite, job.capped, job.squares, job.each)):
            on_device.memory.fetch(table)
        start, seconds_each = 0, watch.seconds / len(job.pixels)
        for unit in group:
            rows = slice(start, start := start + len(unit.pixels))
            yield unit, outcome_of(job, seconds_each * len(unit.pixels), rows)

    def outcomes(self, units: Iterable[Unit]) -> Iterator[tuple[Unit, Outcome]]:
        for on_host, alike in itertools.groupby(units, lambda unit: unit.source.sampling):
            sampling = DeviceStruct(on_host)
            for group in _launches(alike):
                yield from self._trace(sampling, group)

    def close(self) -> None:
        del self._scene, self._work
