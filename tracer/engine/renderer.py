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
from tracer.samplers.base import Sampler, randomise
from tracer.scene import Scene
from tracer.timing import Stopwatch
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

    def _develop(self, film: Film, batches: Iterable[Iterable[Unit]], guard: Guard = nullcontext) -> None:
        """The workers finish each batch before the next is asked for."""
        workers = self.start()
        watch, before = Stopwatch(), film.seconds
        for unit, outcome in itertools.chain.from_iterable(map(workers.outcomes, batches)):
            with guard():
                film.add(unit, outcome)
                film.seconds = before + watch.seconds
            self._progress(unit.paths)

    def _allocation(self, sampler: Sampler, sampling: Sampling, replicate: int) -> np.ndarray:
        renders, samples = adaptive.pilot_plan(sampling.spp)
        pilots = np.empty((renders, len(self.pixels), 3), np.float32)
        draws = [randomise(sampler, samples, sampling.seed, PILOT, replicate, n) for n in range(renders)]
        units = (unit for n, draw in enumerate(draws) for unit in cut(Pass(n, draw, samples, self.pixels)))
        self._develop(Film.blank(len(self.pixels), pilots), [units])
        deviation = adaptive.relative_deviation(pilots.reshape(renders, self.height, self.width, 3))
        return adaptive.allocate(deviation, sampling.spp)

    def _passes(self, sampler: Sampler, sampling: Sampling, family: int, film: Film) -> Iterator[Pass]:
        spp, seed = sampling.spp, sampling.seed
        for number in range(film.replicate, sampling.replicates):
            if not sampling.adaptive:
                yield Pass(number, randomise(sampler, spp, seed, family, number), spp, self.pixels)
                continue
            counts = self._allocation(sampler, sampling, number)
            if number == 0:
                film.counts = counts + int(np.prod(adaptive.pilot_plan(spp)))
            for count in np.unique(counts).tolist():
                draw = randomise(sampler, count, seed, family, number, count)
                yield Pass(number, draw, count, np.flatnonzero(counts == count))

    def _left_to_do(self, passes: Iterable[Pass], units_done: int) -> Iterator[Iterator[Unit]]:
        for units in map(cut, passes):
            done = list(itertools.islice(units, units_done))
            units_done -= len(done)
            if done:
                self._progress(sum(unit.paths for unit in done))
            yield units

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
        if film.replicate:
            self._progress(film.replicate * len(self.pixels) * sampling.spp)
        batches = self._left_to_do(self._passes(sampler, sampling, family, film), film.units)
        # Workers that ran on while the clock stood still would flatter the sampler.
        self._develop(
            film, batches if sampler.prepares_untimed else [itertools.chain.from_iterable(batches)], guard
        )
        return film
