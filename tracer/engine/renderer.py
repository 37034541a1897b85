"""Rendering replicates of one scene."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Self

import numpy as np

from tracer.engine import adaptive
from tracer.engine.film import Film
from tracer.engine.settings import Hardware, Sampling
from tracer.engine.units import Pass, Unit, cut
from tracer.engine.workers import Threads, Workers
from tracer.lanes import Stopwatch
from tracer.samplers.base import Sampler, randomise
from tracer.scene import Scene
from tracer.transport.packing import PackedScene, pack_scene

Progress = Callable[[int], None]
"""Told how many more paths are done."""
Guard = Callable[[], AbstractContextManager[Any]]
"""Surrounds each change to a film."""
MAIN, PILOT, REFERENCE = range(3)
"""Families of random streams that never meet, whatever the seed."""


class Renderer:
    """Packs its scene once, on first use, and then renders it any number of times."""

    def __init__(
        self,
        scene: Scene,
        hardware: Hardware,
        progress: Progress | None = None,
        pack: Callable[[Scene, int], PackedScene] = pack_scene,
    ) -> None:
        self.scene, self._hardware, self._pack = scene, hardware, pack
        self._progress = progress or (lambda paths: None)
        _, _, self.width, self.height = scene.film.window
        self.pixels = range(self.width * self.height)
        self._workers: Workers | None = None

    def _hire(self) -> Workers:
        hardware = self._hardware
        pack = partial(self._pack, self.scene)
        window = self.scene.film.window
        if hardware.device == "cuda":
            from tracer.engine.gpu import Gpu

            return Gpu(pack, window)
        if hardware.scheduler is not None:
            from tracer.engine.cluster import Cluster

            return Cluster(pack, window, hardware.scheduler)
        return Threads(pack, window, hardware.threads)

    def start(self) -> Workers:
        self._workers = self._workers or self._hire()
        return self._workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        if self._workers is not None:
            self._workers.close()
            self._workers = None

    def _develop(self, film: Film, units: Iterable[Unit], guard: Guard = nullcontext) -> None:
        workers = self.start()
        watch, before = Stopwatch(), film.seconds
        for unit, outcome in workers.outcomes(units):
            with guard():
                film.add(unit, outcome)
                film.seconds = before + watch.seconds
            self._progress(unit.paths)

    def _allocation(self, sampler: Sampler, sampling: Sampling, replicate: int) -> np.ndarray:
        renders, samples = adaptive.pilot_plan(sampling.spp)
        pilots = np.empty((renders, len(self.pixels), 3), np.float32)
        draws = (randomise(sampler, samples, sampling.seed, PILOT, replicate, n) for n in range(renders))
        units = (unit for n, draw in enumerate(draws) for unit in cut(Pass(n, draw, samples, self.pixels)))
        self._develop(Film.blank(len(self.pixels), pilots), units)
        return adaptive.allocate(
            adaptive.relative_deviation(pilots.reshape(renders, self.height, self.width, 3)), sampling.spp
        )

    def _units(
        self, sampler: Sampler, sampling: Sampling, family: int, number: int, film: Film
    ) -> Iterator[Unit]:
        spp, seed = sampling.spp, sampling.seed
        if not sampling.adaptive:
            yield from cut(Pass(number, randomise(sampler, spp, seed, family, number), spp, self.pixels))
            return
        counts = self._allocation(sampler, sampling, number)
        if number == 0:
            film.counts = counts + int(np.prod(adaptive.pilot_plan(spp)))
        for count in np.unique(counts).tolist():
            yield from cut(
                Pass(
                    number,
                    randomise(sampler, count, seed, family, number, count),
                    count,
                    np.flatnonzero(counts == count),
                )
            )

    def render(
        self,
        sampler: Sampler,
        sampling: Sampling,
        film: Film | None = None,
        family: int = MAIN,
        guard: Guard = nullcontext,
    ) -> Film:
        """Go on from wherever `film` has got to."""
        film = film or Film.blank(len(self.pixels))
        numbers = range(film.replicate, sampling.replicates)
        units = (unit for number in numbers for unit in self._units(sampler, sampling, family, number, film))
        if film.replicate or film.units:
            done = sum(unit.paths for unit in itertools.islice(units, film.units))
            self._progress(done + film.replicate * len(self.pixels) * sampling.spp)
        self._develop(film, units, guard)
        return film
