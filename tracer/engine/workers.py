"""Running work units on threads, and handing back their outcomes in order."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from tracer.engine.units import Outcome, Unit
from tracer.lanes import Bundle, Color, Int, Memory, Struct, Table, current_target, launch, precompile
from tracer.transport.dimensions import Sampling
from tracer.transport.jobs import Job, Sum, Wanted
from tracer.transport.packing import PackedScene
from tracer.transport.wavefront import WAVE, new_wave, trace_paths

NO_SUMS, NO_SAMPLES = Table.zeros(Sum, 0), Table.zeros(Color, 0)
Window = tuple[int, int, int, int]
Packer = Callable[[int], PackedScene]
"""Packs the scene with nodes of the given width."""


def positions_of(pixels: range | np.ndarray) -> np.ndarray:
    return np.arange(pixels.start, pixels.stop, dtype=np.uint32) if isinstance(pixels, range) else pixels


def new_job(window: Window, positions: np.ndarray, samples: range, wanted: Wanted) -> Job:
    left, top, width, _ = window
    rows = positions // width
    pixels = Table[Any](((rows + top) << 16 | positions - rows * width + left).astype(np.uint32, copy=False))
    sums, non_finite = Table.zeros(Sum, len(pixels)), Table.zeros(Int, len(pixels))
    capped, squares = (Table.zeros(Sum, len(pixels)) if wanted.cap else NO_SUMS for _ in range(2))
    each = Table.zeros(Color, len(pixels) * len(samples)) if wanted.each_sample else NO_SAMPLES
    return Job(
        pixels, samples.start, len(samples), sums, non_finite, wanted.cap or 0.0, capped, squares, each
    )


def outcome_of(job: Job, seconds: float, rows: slice = slice(None)) -> Outcome:
    return Outcome(job.layers(rows), int(job.non_finite.array[rows].sum()), seconds)


class UnitTracer:
    """A packed scene, ready to trace units from any number of threads."""

    def __init__(self, scene: PackedScene, window: Window) -> None:
        # The scene may have been packed on a machine with wider or narrower vectors.
        self._target = replace(current_target(), node_width=scene.geometry.node_width)
        self._packed, self._window = scene, window
        self._scene, self._local = self._struct(scene), threading.local()
        self._switched = self._target.with_switches(scene.switches)
        precompile(trace_paths, self._switched)

    def _struct(self, bundle: Bundle) -> Struct:
        return Struct(bundle, Memory(self._target))

    def _launch(self, sampling: Sampling, job: Job) -> None:
        local = self._local
        if local.sampling is not sampling:
            local.sampling, local.sampling_struct = sampling, self._struct(sampling)
        launch(trace_paths, self._scene, local.sampling_struct, local.wave, job, target=self._switched)

    def trace(
        self, sampling: Sampling, pixels: range | np.ndarray, samples: range, wanted: Wanted
    ) -> Outcome:
        if not hasattr(self._local, "wave"):
            self._local.wave, self._local.sampling = self._struct(new_wave(self._packed)), None
            # A study's units are timed, and none should pay for a thread's first use of its memory.
            if wanted.cap:
                self._launch(sampling, new_job(self._window, self._scattered_pixels(), samples[:1], Wanted()))
        started = time.perf_counter()
        job = new_job(self._window, positions_of(pixels), samples, wanted)
        self._launch(sampling, job)
        return outcome_of(job, time.perf_counter() - started)

    def _scattered_pixels(self) -> np.ndarray:
        _, _, width, height = self._window
        return np.linspace(0, width * height - 1, WAVE, dtype=np.uint32)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(Protocol):
    count: int
    """Of threads, in all."""

    def outcomes(self, units: Iterable[Unit]) -> Iterator[tuple[Unit, Outcome]]:
        """In the order given. Only a few units are under way at once, so memory stays bounded."""

    def close(self) -> None: ...


class Threads(Workers):
    def __init__(self, pack: Packer, window: Window, count: int | None) -> None:
        self.count = count or available_cores()
        self._tracer = UnitTracer(pack(current_target().node_width), window)
        self._pool = ThreadPoolExecutor(self.count)

    def outcomes(self, units: Iterable[Unit]) -> Iterator[tuple[Unit, Outcome]]:
        under_way: deque[tuple[Unit, Future[Outcome]]] = deque()
        for unit in units:
            future = self._pool.submit(
                self._tracer.trace, unit.source.sampling, unit.pixels, unit.samples, unit.source.wanted
            )
            under_way.append((unit, future))
            if len(under_way) > 6 * self.count:
                oldest, future = under_way.popleft()
                yield oldest, future.result()
        for unit, future in under_way:
            yield unit, future.result()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
