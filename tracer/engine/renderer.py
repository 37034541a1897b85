"""Rendering replicates of one scene."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from tracer.engine import adaptive
from tracer.engine.film import Film
from tracer.engine.settings import Hardware, Sampling
from tracer.engine.units import Pass, cut
from tracer.engine.workers import Threads, Workers
from tracer.lanes import compile_seconds
from tracer.samplers.base import Sampler, randomise
from tracer.scene import Scene
from tracer.transport.packing import pack_scene

Progress = Callable[[int], None]
"""Told how many more paths have been traced."""
MAIN, PILOT, REFERENCE = range(3)
"""Families of random streams that never meet, whatever the seed."""


class Stopwatch:
    """Wall time, less the time spent on compiling."""

    def __init__(self) -> None:
        self._start = time.perf_counter() - compile_seconds()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - compile_seconds() - self._start


@dataclasses.dataclass
class Tally:
    """A render so far."""

    film: Film
    counts: np.ndarray | None = None
    """The samples that each pixel of an adaptive first replicate took, pilot included."""
    seconds: float = 0.0
    """Wall time."""

    @property
    def replicate_seconds(self) -> list[float]:
        """Replicates overlap on the workers, so the wall time is shared out by the work that each took."""
        return [self.seconds * work / sum(self.film.work) for work in self.film.work]


class Renderer:
    """Packs its scene once, on first use, and then renders it any number of times."""

    def __init__(self, scene: Scene, hardware: Hardware, progress: Progress | None = None) -> None:
        self.scene, self._hardware, self._progress = scene, hardware, progress or (lambda paths: None)
        _, _, self.width, self.height = scene.film.window
        self.pixels = range(self.width * self.height)

    @cached_property
    def workers(self) -> Workers:
        return Threads(pack_scene(self.scene), self.scene.film.window, self._hardware.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        if "workers" in vars(self):
            self.workers.close()
            del self.workers

    def _develop(self, film: Film, passes: Iterator[Pass]) -> None:
        for unit, outcome in self.workers.outcomes(unit for source in passes for unit in cut(source)):
            film.add(unit, outcome)
            self._progress(unit.paths)

    def _allocation(self, sampler: Sampler, sampling: Sampling, replicate: int) -> np.ndarray:
        renders, samples = adaptive.pilot_plan(sampling.spp)
        pilots = np.empty((renders, len(self.pixels), 3), np.float32)
        passes = (
            Pass(n, randomise(sampler, samples, sampling.seed, PILOT, replicate, n), samples, self.pixels)
            for n in range(renders)
        )
        self._develop(Film.blank(len(self.pixels), pilots), passes)
        return adaptive.allocate(
            adaptive.relative_deviation(pilots.reshape(renders, self.height, self.width, 3)), sampling.spp
        )

    def _passes(
        self, sampler: Sampler, sampling: Sampling, family: int, number: int, tally: Tally
    ) -> Iterator[Pass]:
        if not sampling.adaptive:
            yield Pass(
                number,
                randomise(sampler, sampling.spp, sampling.seed, family, number),
                sampling.spp,
                self.pixels,
            )
            return
        counts = self._allocation(sampler, sampling, number)
        if number == 0:
            tally.counts = counts + int(np.prod(adaptive.pilot_plan(sampling.spp)))
        for count in np.unique(counts).tolist():
            yield Pass(
                number,
                randomise(sampler, count, sampling.seed, family, number, count),
                count,
                np.flatnonzero(counts == count),
            )

    def render(
        self, sampler: Sampler, sampling: Sampling, kept: np.ndarray | None = None, family: int = MAIN
    ) -> Tally:
        """`kept`, if given, receives every replicate."""
        sampler.check_count(sampling.spp)
        self.workers  # noqa: B018 - packs the scene before the clock starts.
        tally, watch = Tally(Film.blank(len(self.pixels), kept)), Stopwatch()
        passes = (
            source
            for number in range(sampling.replicates)
            for source in self._passes(sampler, sampling, family, number, tally)
        )
        self._develop(tally.film, passes)
        tally.seconds = watch.seconds
        return tally
