"""Adding up outcomes: samples into pixels, and replicates into a mean and a variance."""

from dataclasses import dataclass, field

import numpy as np

from tracer.engine.units import Outcome, Unit


@dataclass
class Film:
    """Flat arrays with a row for each pixel. Outcomes must arrive in the order in which units were cut."""

    first: np.ndarray
    """The first replicate."""
    deviations: np.ndarray
    squares: np.ndarray
    """Sums of the other replicates' differences from the first. Unlike raw sums, these do not cancel."""
    partial: np.ndarray
    """The sums so far of the pixels whose samples span several units."""
    kept: np.ndarray | None = None
    """Every replicate, for those who ask."""
    non_finite: int = 0
    work: list[float] = field(default_factory=list)
    """The seconds that the workers spent on each replicate."""

    @staticmethod
    def blank(pixels: int, kept: np.ndarray | None = None) -> "Film":
        return Film(
            np.zeros((pixels, 3), np.float32), np.zeros((pixels, 3)), np.zeros((pixels, 3)), np.zeros(0), kept
        )

    def add(self, unit: Unit, outcome: Outcome) -> None:
        self.non_finite += outcome.non_finite
        self.work[unit.source.number :] = [sum(self.work[unit.source.number :]) + outcome.seconds]
        self.partial = outcome.sums if unit.samples.start == 0 else self.partial + outcome.sums
        if not unit.is_last_block:
            return
        estimate = np.multiply(
            self.partial, 1 / unit.source.count, out=np.empty(self.partial.shape, np.float32)
        )
        if self.kept is not None:
            self.kept[unit.source.number, unit.where] = estimate
        if unit.source.number == 0:
            self.first[unit.where] = estimate
        else:
            deviation = np.subtract(estimate, self.first[unit.where], dtype=float)
            self.deviations[unit.where] += deviation
            self.squares[unit.where] += np.square(deviation, out=deviation)

    def mean_and_variance(self, replicates: int) -> tuple[np.ndarray, np.ndarray]:
        """The variance is that of one replicate, estimated without bias."""
        mean, variance = np.empty_like(self.first), np.empty_like(self.first)
        for start in range(0, len(mean), 1 << 14):
            rows = slice(start, start + (1 << 14))
            shift = self.deviations[rows] / replicates
            mean[rows] = self.first[rows] + shift
            variance[rows] = np.maximum(self.squares[rows] - shift * self.deviations[rows], 0) / (
                replicates - 1
            )
        return mean, variance
