"""Rendering replicates of one scene."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np

from tracer.basics.errors import TracerError
from tracer.basics.timing import Stopwatch
from tracer.engine import adaptive
from tracer.engine.progress import Meter
from tracer.engine.request import PILOT, Hardware, RenderRequest
from tracer.engine.tally import Tally
from tracer.engine.units import Outcome, Pass, Unit, cut
from tracer.engine.workers import Threads, Workers
from tracer.samplers.base import Sampler, randomise
from tracer.scene import Scene
from tracer.transport.dimensions import Sampling, sampling_for
from tracer.transport.jobs import EACH, IMAGE, Wanted
from tracer.transport.packing import PackedScene, pack_scene

Guard = Callable[[RenderRequest, Tally], AbstractContextManager[Any]]
"""Surrounds each change to a tally."""


def unguarded(request: RenderRequest, tally: Tally) -> AbstractContextManager[None]:
    return nullcontext()


class Turn(NamedTuple):
    """One replicate of a request: the first of the tally."""

    request: RenderRequest
    tally: Tally


class Renderer:
    """Packs its scene once, on first use, and then renders any number of requests for it."""

    def __init__(
        self,
        scene: Scene,
        hardware: Hardware,
        meter: Meter | None = None,
        pack: Callable[[Scene, int], PackedScene] = pack_scene,
    ) -> None:
        self.scene, self._hardware, self._meter = scene, hardware, meter or Meter()
        self._pack = cache(partial(pack, scene))
        _, _, self.width, self.height = scene.film.window
        self.pixels = range(self.width * self.height)
        self._workers: Workers | None = None

    def _hire(self) -> Workers:
        hardware = self._hardware
        pack = self._pack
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

    def _gathered(self, passes: Iterable[Pass], layer: str) -> np.ndarray:
        outcomes = self.start().outcomes(itertools.chain.from_iterable(map(cut, passes)))
        return np.concatenate([outcome.sums[layer] for _, outcome in outcomes])

    def each_sample(self, sources: Iterable[tuple[Sampling, int]], pixels: range | np.ndarray) -> np.ndarray:
        """A row for each, pixel by pixel. A source is a sampling and a count of at most `SAMPLE_BLOCK`."""
        return self._gathered(
            (Pass(0, *source, pixels, Wanted(each_sample=True)) for source in sources), EACH
        )

    def samples_of(self, samplings: Sequence[Sampling], count: int, pixels: range | np.ndarray) -> np.ndarray:
        """The same in the shape (samplings, pixels, count, 3)."""
        samples = self.each_sample(((sampling, count) for sampling in samplings), pixels)
        return samples.reshape(len(samplings), len(pixels), count, 3)

    def estimates_of(self, samplings: Iterable[Sampling], count: int, pixels: np.ndarray) -> np.ndarray:
        """The means of a few pixels, in the shape (samplings, pixels, 3)."""
        sums = self._gathered((Pass(0, sampling, count, pixels) for sampling in samplings), IMAGE)
        return sums.reshape(-1, len(pixels), 3) / count

    def sampling(self, sampler: Sampler, count: int, seed: int, *stream: int) -> Sampling:
        """`stream` names the replicate."""
        return sampling_for(self.scene, sampler.layout_in_use, randomise(sampler, count, seed, *stream))

    def _allocation(self, request: RenderRequest, replicate: int) -> np.ndarray:
        """The samples for each pixel of an adaptive replicate, from a pilot of its own."""
        renders, samples = adaptive.pilot_plan(request.spp)
        tallies = [Tally.blank(len(self.pixels), number) for number in range(renders)]
        samplers = [
            self.sampling(request.sampler, samples, request.seed, PILOT, replicate, n) for n in range(renders)
        ]
        passes = (Pass(number, sampler, samples, self.pixels) for number, sampler in enumerate(samplers))
        for unit, outcome in self.start().outcomes(itertools.chain.from_iterable(map(cut, passes))):
            tallies[unit.source.number].add(unit, outcome)
            self._meter.add(unit.paths)
        pilots = np.array([tally.first[IMAGE] for tally in tallies]).reshape(
            renders, self.height, self.width, 3
        )
        return adaptive.allocate(adaptive.relative_deviation(pilots), request.spp)

    def _passes(self, request: RenderRequest, tally: Tally, number: int) -> Iterator[Pass]:
        """Those of one replicate."""
        sampler, spp, stream = request.sampler, request.spp, (request.seed, request.stream, number)
        if not request.adaptive:
            yield Pass(number, self.sampling(sampler, spp, *stream), spp, self.pixels, Wanted(request.cap))
            return
        counts = self._allocation(request, number)
        if number == tally.start:
            tally.counts = counts + math.prod(adaptive.pilot_plan(spp))
        for count in np.unique(counts).tolist():
            yield Pass(
                number,
                self.sampling(sampler, count, *stream, count),
                count,
                np.flatnonzero(counts == count),
                Wanted(request.cap),
            )

    def _left_to_do(self, passes: Iterable[Pass], units_done: int) -> Iterator[Iterator[Unit]]:
        for units in map(cut, passes):
            done = list(itertools.islice(units, units_done))
            units_done -= len(done)
            if done:
                self._meter.add(sum(unit.paths for unit in done))
            yield units

    def render(self, request: RenderRequest, tally: Tally | None = None, guard: Guard = unguarded) -> Tally:
        """Go on from wherever `tally` has got to. Its `seconds` are wall time."""
        workers, tally = self.start(), tally or Tally.blank(len(self.pixels))
        if tally.replicate:
            self._meter.add(tally.replicate * request.paths_per_replicate)
        numbers = range(tally.replicate, request.replicates)
        passes = itertools.chain.from_iterable(self._passes(request, tally, number) for number in numbers)
        batches: Iterable[Iterable[Unit]] = self._left_to_do(passes, tally.units)
        # The workers finish each batch before the next is prepared. If they ran on while the clock stood
        # still, that would flatter the sampler.
        if not request.sampler.prepares_untimed:
            batches = [itertools.chain.from_iterable(batches)]
        watch, before = Stopwatch(), tally.seconds
        for unit, outcome in itertools.chain.from_iterable(map(workers.outcomes, batches)):
            with guard(request, tally):
                tally.add(unit, outcome)
                tally.seconds = before + watch.seconds
            self._meter.add(unit.paths)
        return tally

    def _units_of(self, turn: Turn) -> Iterator[Unit]:
        watch = Stopwatch()
        passes = list(self._passes(turn.request, turn.tally, turn.tally.start))
        if not turn.tally.units:
            turn.tally.seconds += watch.seconds
        return itertools.chain.from_iterable(self._left_to_do(passes, turn.tally.units))

    def _outcomes_of(self, turns: Iterable[Turn]) -> Iterator[tuple[Turn, Unit, Outcome]]:
        owners: deque[Turn] = deque()

        def units() -> Iterator[Unit]:
            for turn in turns:
                for unit in self._units_of(turn):
                    owners.append(turn)
                    yield unit

        return ((owners.popleft(), unit, outcome) for unit, outcome in self.start().outcomes(units()))

    def warm_up(self, request: RenderRequest) -> None:
        """Do what a sampler does only once for a count, so that its first replicate does not pay for that."""
        if not request.sampler.prepares_untimed:
            for count in adaptive.usual_counts(request.spp) if request.adaptive else [request.spp]:
                with suppress(TracerError):  # An adaptive render may never need a count that is refused.
                    randomise(request.sampler, count, request.seed, PILOT)

    def take_turns(self, turns: Iterable[Turn], guard: Guard = unguarded) -> Iterator[Turn]:
        """Render single replicates of several requests, and yield each as it is finished.

        The workers run on from one turn into the next. So a tally's `seconds` are the time that it took to
        prepare, and its share of the workers' time.
        """
        workers = self.start()

        def batch_of(turn: Turn) -> object:
            """A pilot or a user's Python would slow the turn before, so such a turn waits for the workers."""
            return object() if turn.request.adaptive or turn.request.sampler.prepares_untimed else None

        for _, batch in itertools.groupby(turns, batch_of):
            for turn, unit, outcome in self._outcomes_of(batch):
                with guard(*turn):
                    turn.tally.add(unit, outcome)
                    turn.tally.seconds += outcome.seconds / workers.count
                if turn.tally.finished:
                    yield turn
                self._meter.add(unit.paths)
