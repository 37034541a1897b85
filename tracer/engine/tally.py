"""Adding up outcomes: samples into pixels, and replicates into a mean and a variance."""

from dataclasses import dataclass, field

import numpy as np

from tracer.engine.units import Outcome, Unit
from tracer.transport.jobs import IMAGE, Layers, means_of


@dataclass
class Tally:
    """Some replicates of a render so far, with a row for each pixel.

    Outcomes must arrive in the order in which units were cut. Between replicates the whole state is what a
    result file holds, so a finished render can go on exactly.
    """

    mean: np.ndarray
    variance: np.ndarray
    """Of one replicate, estimated without bias."""
    first: Layers = field(default_factory=dict)
    """The first replicate: each layer's mean over the samples of a pixel."""
    partial: Layers = field(default_factory=dict)
    """The float64 sums so far of the pixels whose samples span several units."""
    counts: np.ndarray | None = None
    """The samples that each pixel of an adaptive first replicate took, pilot included."""
    start: int = 0
    """The number of the first replicate."""
    replicate: int = 0
    units: int = 0
    pixels: int = 0
    """How far it has got: this many units and whole pixels of that replicate."""
    non_finite: int = 0
    seconds: float = 0.0

    @staticmethod
    def blank(pixels: int, start: int = 0) -> "Tally":
        mean, variance = (np.zeros((pixels, 3), np.float32) for _ in range(2))
        return Tally(mean, variance, start=start, replicate=start)

    @property
    def finished(self) -> int:
        """How many replicates."""
        return self.replicate - self.start + (self.pixels == len(self.mean))

    def add(self, unit: Unit, outcome: Outcome) -> None:
        if unit.source.number != self.replicate:
            self.replicate, self.units, self.pixels = unit.source.number, 0, 0
        self.units += 1
        self.non_finite += outcome.non_finite
        if unit.samples.start == 0:
            self.partial = outcome.sums
        else:
            self.partial = {name: self.partial[name] + sums for name, sums in outcome.sums.items()}
        if unit.is_last_block:
            self._finish_pixels(unit)

    def _finish_pixels(self, unit: Unit) -> None:
        self.pixels += len(unit.pixels)
        means = means_of(self.partial, unit.source.count)
        if self.replicate > self.start:
            self._add_replicate(unit.where, means[IMAGE].astype(np.float32))
            return
        self.first = self.first or {name: np.zeros(self.mean.shape, np.float32) for name in means}
        for name, layer in means.items():
            self.first[name][unit.where] = layer
        self.mean[unit.where] = self.first[IMAGE][unit.where]

    def _add_replicate(self, where: slice | np.ndarray, image: np.ndarray) -> None:
        """Welford 1962. It works with differences, so it neither cancels nor drifts."""
        earlier = np.float32(self.replicate - self.start)
        step = (image - self.mean[where]) / (earlier + 1)
        self.mean[where] += step
        with np.errstate(over="ignore", invalid="ignore"):
            self.variance[where] += np.square(step) * (earlier + 1) - self.variance[where] / earlier
