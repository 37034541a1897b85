"""Confidence intervals by the jackknife over replicates (Tukey 1958).

Replicates are the only units known to be independent: some samplers correlate pixels. A *jackknifed*
statistic is an array of its value from all replicates, then its value without each in turn. Arithmetic on
such arrays gives ratios, slopes and means their intervals, correlations included.

A study's reference is a second sample, with replicates of its own. Where a statistic depends on it, the array
ends with its value without each of those, and `shared` says how many they are.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

NAN = math.nan
LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. NaN stands for whatever cannot be measured."""

    value: float = NAN
    low: float = NAN
    high: float = NAN
    reliable: bool = True
    """False if the interval may be too narrow, as when a few pixels dominate the value."""

    @property
    def half_width(self) -> float:
        """As a fraction of the value."""
        return (self.high - self.low) / 2 / abs(self.value) if self.value else NAN

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high

    def unless(self, doubtful: bool) -> "Estimate":
        """The same, marked if there is cause to."""
        return replace(self, reliable=self.reliable and not doubtful)


def jackknifed_mean(values: np.ndarray, shared: int = 0) -> np.ndarray:
    if len(values) == 1:
        return values.astype(float)
    others = (values.sum() - values) / (len(values) - 1)
    return np.concatenate([[values.mean()], others, np.full(shared, values.mean())])


def jackknifed_variance(squares: np.ndarray, shared: int = 0) -> np.ndarray:
    """From each replicate's squared distance from the mean of all. Leaving one out moves that mean too."""
    count = len(squares)
    others = np.maximum(squares.sum() - squares * (count / (count - 1)), 0) / (count - 2)
    return np.concatenate([[whole := squares.sum() / (count - 1)], others, np.full(shared, whole)])


def _samples(jackknifed: np.ndarray, shared: int) -> list[np.ndarray]:
    return [part for part in np.split(jackknifed[1:], [len(jackknifed) - 1 - shared]) if len(part)]


def without_bias(jackknifed: np.ndarray, shared: int) -> np.ndarray:
    """A positive statistic, less the part of its bias that falls as 1 / replicates (Quenouille 1956)."""
    if not jackknifed[0] > 0:
        return jackknifed
    bias = sum((len(part) - 1) * (part.mean() - jackknifed[0]) for part in _samples(jackknifed, shared))
    return jackknifed * math.exp(-bias / jackknifed[0])


def standard_error(
    jackknifed: np.ndarray, shared: int = 0, extra_variance: float = 0.0
) -> tuple[float, float]:
    """And its degrees of freedom (Welch 1947). `extra_variance` is that of a known, further error."""
    parts = [(len(part) - 1, (len(part) - 1) * float(part.var())) for part in _samples(jackknifed, shared)]
    variance = sum(part for _, part in parts) + extra_variance
    doubt = sum((part / variance) ** 2 / freedom for freedom, part in parts) if variance else 0.0
    return math.sqrt(variance), 1 / max(doubt, 1e-6)


def estimate(
    jackknifed: np.ndarray,
    extra_variance: float = 0.0,
    reliable: bool = True,
    shared: int = 0,
    level: float = LEVEL,
) -> Estimate:
    value = float(jackknifed[0])
    if not np.isfinite(jackknifed).all() or len(jackknifed) - shared < 3:
        return Estimate(value if math.isfinite(value) else NAN)
    error, freedom = standard_error(jackknifed, shared, extra_variance)
    margin = float(stdtrit(freedom, (1 + level) / 2)) * error
    return Estimate(value, value - margin, value + margin, reliable)


def standard_deviation(values: np.ndarray) -> Estimate:
    """Its interval is by the delta method, so it widens with a heavy tail."""
    squares = np.square(values - values.mean(), dtype=float)
    deviation = math.sqrt(squares.sum() / (len(squares) - 1))
    error = squares.std(ddof=1) / math.sqrt(len(squares)) / (2 * deviation or 1)
    margin = float(ndtri((1 + LEVEL) / 2) * error)
    return Estimate(deviation, deviation - margin, deviation + margin)


def positive_estimate(
    jackknifed: np.ndarray,
    reliable: bool = True,
    shared: int = 0,
    extra_variance: float = 0.0,
    level: float = LEVEL,
) -> Estimate:
    """On the log scale, where variances and their ratios are far less skewed."""
    if not (jackknifed > 0).all():
        return estimate(jackknifed, extra_variance, reliable, shared, level)
    logs = estimate(np.log(jackknifed), extra_variance / jackknifed[0] ** 2, shared=shared, level=level)
    with np.errstate(over="ignore"):
        value, low, high = np.exp([logs.value, logs.low, logs.high]).tolist()
    return Estimate(value, low, high, reliable)


def ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """NaN where the divisor is zero."""
    return top / np.where(bottom > 0, bottom, NAN)


def slope(counts: list[int], jackknifed: list[np.ndarray]) -> np.ndarray:
    """The least-squares slope on log-log axes."""
    values = np.array(np.broadcast_arrays(*jackknifed))
    if len(set(counts)) < 2 or not (values[:, 0] > 0).all():
        return np.full(values.shape[1], NAN)
    centred = np.log(counts) - np.log(counts).mean()
    return centred @ np.log(np.where(values > 0, values, NAN)) / (centred @ centred)
