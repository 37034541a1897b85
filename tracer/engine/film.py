"""Adding up outcomes: samples into pixels, and replicates into a mean and a variance."""

from dataclasses import dataclass, field

import numpy as np

from tracer.engine.units import Outcome, Unit


@dataclass
class Film:
    """A render so far, with a row for each pixel. Outcomes must arrive in the order in which units were cut.

    Between replicates its whole state is what a result file holds, so a finished render can go on exactly.
    """

    first: np.ndarray
    """The first replicate."""
    mean: np.ndarray
    variance: np.ndarray
    """Of one replicate, estimated without bias."""
    partial: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The float64 sums so far of the pixels whose samples span several units."""
    counts: np.ndarray | None = None
    """The samples that each pixel of an adaptive first replicate took, pilot included."""
    kept: np.ndarray | None = None
    """Every replicate, for those who ask."""
    replicate: int = 0
    units: int = 0
    """How far it has got: this many units of that replicate."""
    non_finite: int = 0
    seconds: float = 0.0
    """Wall time."""
    work: list[float] = field(default_factory=list)
    """The seconds that the workers spent on each replicate."""

    @staticmethod
    def blank(pixels: int, kept: np.ndarray | None = None) -> "Film":
        first, mean, variance = (np.zeros((pixels, 3), np.float32) for _ in range(3))
        return Film(first, mean, variance, kept=kept)

    def add(self, unit: Unit, outcome: Outcome) -> None:
        number, where = unit.source.number, unit.where
        self.replicate, self.units = number, 1 + self.units * (number == self.replicate)
        self.non_finite += outcome.non_finite
        self.work[number:] = [sum(self.work[number:]) + outcome.seconds]
        self.partial = outcome.sums if unit.samples.start == 0 else self.partial + outcome.sums
        if not unit.is_last_block:
            return
        estimate = np.multiply(
            self.partial, 1 / unit.source.count, out=np.empty(self.partial.shape, np.float32)
        )
        if self.kept is not None:
            self.kept[number, where] = estimate
        if number == 0:
            self.first[where] = self.mean[where] = estimate
            return
        # Welford 1962. It works with differences, so it neither cancels nor drifts.
        step = (estimate - self.mean[where]) / np.float32(number + 1)
        self.mean[where] += step
        with np.errstate(over="ignore", invalid="ignore"):
            fading = self.variance[where] / np.float32(number)
            self.variance[where] += np.square(step) * np.float32(number + 1) - fading
