"""The renders behind `explain`: mixtures for the shares, and grids and replicates for pixels' portraits."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tracer.analysis.diagnosis import Portraits
from tracer.analysis.findings import SceneFindings
from tracer.analysis.metrics import grey
from tracer.analysis.shares import ShareMaps, Shares, Terms, terms_of, variants_for
from tracer.engine.integrand import Pixel, places_of, points_in_pixels
from tracer.engine.progress import Meter
from tracer.engine.renderer import Renderer
from tracer.engine.request import MAIN, PROBES
from tracer.engine.units import SAMPLE_BLOCK, pieces
from tracer.samplers import Sampler
from tracer.samplers.base import Randomisation
from tracer.samplers.layouts import DEEPER, LENS, ROULETTE, SEQUENTIAL, Decision
from tracer.samplers.probes import grid_over, mixtures_of
from tracer.study.naming import small_sampler
from tracer.study.sweeping import BLOCK_PATHS, CACHED_PATHS
from tracer.transport.dimensions import Sampling, sampling_for

NAMED_VERTICES = 3
"""Later vertices and the roulette form one group."""
PICTURED, NEGLIGIBLE, UNUSED = 4, 0.03, 0.001
"""So many decisions get a picture, and one more with a lens."""
BATCHES, FEWEST_ROWS, ROWS_IN_ALL = 16, 6, 1 << 20
"""A small image gets more rows of mixtures for each pixel."""
GRID_PIXELS, MOST_ESTIMATES = 520, 320_000


@dataclass(frozen=True)
class Detail:
    side: int
    samples: int
    """Of a picture, and of each of its cells."""
    replicates: int


FINE, COARSE = Detail(64, 128, 100), Detail(28, 16, 64)


def grid_of(width: int, height: int) -> list[Pixel]:
    """At least `GRID_PIXELS`, evenly spread, or else all."""
    rows = min(math.ceil(math.sqrt(GRID_PIXELS * height / width)), height)
    columns = min(math.ceil(GRID_PIXELS / rows), width)
    rows = min(math.ceil(GRID_PIXELS / columns), height)
    return [
        ((2 * column + 1) * width // (2 * columns), (2 * row + 1) * height // (2 * rows))
        for row in range(rows)
        for column in range(columns)
    ]


class Prober:
    """It measures as the study does: with its cap, and relative to its pixels."""

    def __init__(
        self, renderer: Renderer, study: SceneFindings, seed: int, meter: Meter, threads: int
    ) -> None:
        self._renderer, self._scene, self._study = renderer, renderer.scene, study
        self._seed, self._meter, self._threads = seed, meter, threads
        self._rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(PROBES,)))
        self._named = [d for d in places_of(self._scene, vertices=NAMED_VERTICES) if d != ROULETTE]
        has_deeper = len(places_of(self._scene)) > len(self._named)
        self.names = [decision.name for decision in self._named] + [DEEPER] * has_deeper

    def _sampling(self, probe: Randomisation) -> Sampling:
        return sampling_for(self._scene, SEQUENTIAL, probe)

    def _positions(self, pixels: list[Pixel]) -> np.ndarray:
        return np.array([y * self._renderer.width + x for x, y in pixels])

    @cached_property
    def _yardsticks(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the weights of each pixel."""
        pooled, cap = self._study.entries[0].evidence.pooled, self._study.cap
        assert pooled is not None, "A baseline is randomised."
        return np.clip(self._study.reference.image, -cap, cap).reshape(-1, 3), pooled.weights.reshape(-1, 3)

    def _terms(self, positions: np.ndarray) -> Iterator[np.ndarray]:
        """For a few pixels at a time."""
        variants = variants_for(len(self.names))
        rows = min(max(ROWS_IN_ALL // (BATCHES * len(positions)), FEWEST_ROWS), SAMPLE_BLOCK // variants)
        groups = [number for number, decision in enumerate(self._named) for _ in range(decision.size)]
        samplings = [
            self._sampling(mixtures_of([*groups, len(self.names) - 1], self._rng)) for _ in range(BATCHES)
        ]
        paths, cap = BATCHES * rows * variants, self._study.cap
        self._meter.total += paths * len(positions)

        def reduced(samples: np.ndarray, block: np.ndarray, piece: range) -> np.ndarray:
            values = np.clip(samples[:, piece.start : piece.stop], -cap, cap).reshape(
                BATCHES, -1, rows, variants, 3
            )
            return terms_of(values, *(yardstick[block[piece]] for yardstick in self._yardsticks))

        with ThreadPoolExecutor(self._threads) as pool:
            for span in pieces(range(len(positions)), BLOCK_PATHS // paths):
                block = positions[span]
                samples = self._renderer.samples_of(samplings, rows * variants, block)
                yield from pool.map(
                    partial(reduced, samples, block), pieces(range(len(block)), CACHED_PATHS // paths)
                )
                self._meter.add(paths * len(block))

    def of_the_image(self) -> tuple[Shares, ShareMaps]:
        pixels, maps, batches = len(self._renderer.pixels), [], np.zeros(())
        for terms in self._terms(np.arange(pixels)):
            maps.append(terms.mean(axis=2).astype(np.float32))
            batches = batches + terms.sum(axis=3) / pixels
        shape = 2, -1, self._renderer.height, self._renderer.width
        return Shares(self.names, Terms(*batches)), ShareMaps(
            self.names, Terms(*np.concatenate(maps, -1).reshape(shape))
        )

    def _shares_of(self, positions: np.ndarray) -> list[Shares]:
        terms = np.concatenate(list(self._terms(positions)), axis=-1)
        return [Shares(self.names, Terms(*own)) for own in np.moveaxis(terms, -1, 0)]

    def _picture(
        self, decision: Decision, positions: np.ndarray, detail: Detail
    ) -> tuple[np.ndarray, np.ndarray]:
        """With the pixels' values. Only the picture is capped, or one firefly would pass for a feature."""
        start, cells = places_of(self._scene)[decision], detail.side**2
        dimensions = range(start, start + decision.size)
        step = min(SAMPLE_BLOCK // detail.samples, cells)
        grids = [
            self._sampling(grid_over(dimensions, detail.side, first, detail.samples, self._rng))
            for first in range(0, cells, step)
        ]
        parts, values, cap = [], [], self._study.cap
        weights = np.full(detail.samples, 1 / detail.samples, np.float32)
        for span in pieces(range(len(positions)), BLOCK_PATHS // (cells * detail.samples)):
            samples = self._renderer.samples_of(grids, step * detail.samples, positions[span])
            samples = samples.reshape(len(grids), len(span), step, detail.samples, 3)
            values.append((weights @ samples).mean(axis=(0, 2)))
            means = weights @ np.clip(samples, -cap, cap, out=samples)
            parts.append(means.swapaxes(0, 1).reshape(len(span), detail.side, detail.side, 3))
            self._meter.add(samples.size // 3)
        pictures = np.concatenate(parts)
        if decision.size == 1:
            pictures[:] = pictures.mean(axis=1, keepdims=True)
        return pictures, np.concatenate(values)

    def _leading(self, shares: list[Shares]) -> list[Decision]:
        """In the order of a path: those that matter most alone in these pixels, and then the earliest
        that matter at all."""

        def weight(decision: Decision) -> tuple[float, bool]:
            own = np.nan_to_num([one.alone(decision.name).value for one in shares]).clip(0, 1)
            matters = any(one.total(decision.name).value > UNUSED for one in shares)
            return max(float(np.sqrt(np.square(own).mean())), NEGLIGIBLE), matters

        chosen = sorted(self._named, key=weight, reverse=True)[: PICTURED + (LENS in self._named)]
        return [decision for decision in self._named if decision in chosen]

    def portraits(
        self, pixels: list[Pixel], samplers: dict[tuple[str, int], Sampler], detail: Detail
    ) -> Portraits:
        """`samplers` has each under its name and a count."""
        positions = self._positions(pixels)
        shown = self._leading(shares := self._shares_of(positions))
        self._meter.total += len(shown) * len(pixels) * detail.side**2 * detail.samples
        pictures, values = zip(
            *(self._picture(decision, positions, detail) for decision in shown), strict=True
        )
        ends = np.cumsum([decision.size for decision in shown])
        columns = [(end - decision.size, end - 1) for decision, end in zip(shown, ends, strict=True)]
        points, estimates = {}, {}
        replicates = min(detail.replicates, MOST_ESTIMATES // (len(pixels) * max(len(samplers), 1)))
        for (name, count), sampler in samplers.items():
            drawn = points_in_pixels(self._scene, sampler, count, (self._seed, 0), pixels, shown)
            points[name, count] = drawn[..., np.array(columns)]
            # The first replicate is the one that is drawn. The others need not wait for a whole bank.
            kinds = [sampler, *[small_sampler(sampler)] * (replicates - 1) * sampler.randomised]
            samplings = (
                self._renderer.sampling(kind, count, self._seed, MAIN, n) for n, kind in enumerate(kinds)
            )
            estimates[name, count] = grey(self._renderer.estimates_of(samplings, count, positions)).T
        return Portraits(
            pixels, shares, shown, np.stack(pictures, axis=1), np.mean(values, axis=0), points, estimates
        )
