"""Work units. Their edges depend on the settings alone, so the result never depends on who runs them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tracer.transport.dimensions import Sampling
from tracer.transport.jobs import Layers, Wanted

IMAGE_ONLY = Wanted()
SAMPLE_BLOCK = 1 << 14
MIN_PATHS, MAX_PATHS = 1 << 14, 1 << 17
"""Enough to outweigh Python's share, and few enough to stop promptly and to balance threads."""


@dataclass(frozen=True)
class Pass:
    """`count` samples from one randomisation of a sampler, for some pixels of a window."""

    number: int
    """Of the replicate that it belongs to."""
    sampling: Sampling
    count: int
    pixels: range | np.ndarray
    """Positions in the window, counted row by row."""
    wanted: Wanted = IMAGE_ONLY


@dataclass(frozen=True)
class Unit:
    source: Pass
    pixels: range | np.ndarray
    samples: range

    @property
    def paths(self) -> int:
        return len(self.pixels) * len(self.samples)

    @property
    def is_last_block(self) -> bool:
        return self.samples.stop == self.source.count

    @property
    def where(self) -> slice | np.ndarray:
        """The pixels as a NumPy index."""
        return slice(self.pixels.start, self.pixels.stop) if isinstance(self.pixels, range) else self.pixels


@dataclass(frozen=True)
class Outcome:
    sums: Layers
    """In float64, for each pixel of the unit."""
    non_finite: int
    seconds: float


def pieces(pixels: range, size: int) -> list[range]:
    return [pixels[start : start + max(size, 1)] for start in range(0, len(pixels), max(size, 1))]


def cut(source: Pass) -> Iterator[Unit]:
    paths = min(max(len(source.pixels) * source.count // 32, MIN_PATHS), MAX_PATHS)
    step = max(paths // min(source.count, SAMPLE_BLOCK), 1)
    for start in range(0, len(source.pixels), step):
        for first in range(0, source.count, SAMPLE_BLOCK):
            samples = range(first, min(first + SAMPLE_BLOCK, source.count))
            yield Unit(source, source.pixels[start : start + step], samples)
