"""Confidence intervals by the jackknife over replicates (Tukey 1958).

Replicates are the only units known to be independent: some samplers correlate pixels. A *jackknifed*
statistic is an array of its value from all replicates, then its value without each in turn. Arithmetic on
such arrays gives ratios, slopes and means their intervals, correlations included.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

NAN = math.nan


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. NaN stands for whatever cannot be measured."""

    value: float = NAN
    low: float = NAN
    high: float = NAN
    reliable: bool = True
    """False if a few pixels dominate the value; the interval may then be too narrow."""

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high


def jackknifed_mean(values: np.ndarray) -> np.ndarray:
    others = (values.sum() - values) / (len(values) - 1) if len(values) > 1 else []
    return np.append(values.mean(), others)


def estimate(jackknifed: np.ndarray, extra_variance: float = 0.0, reliable: bool = True) -> Estimate:
    """`extra_variance` is that of any error that all replicates share, such as a reference's."""
    value, others = float(jackknifed[0]), jackknifed[1:]
    if not np.isfinite(jackknifed).all() or len(others) < 2:
        return Estimate(value if math.isfinite(value) else NAN)
    own = (len(others) - 1) * float(others.var())
    margin = math.sqrt(stdtrit(len(others) - 1, 0.975) ** 2 * own + 1.96**2 * extra_variance)
    return Estimate(value, value - margin, value + margin, reliable)


def positive_estimate(jackknifed: np.ndarray, reliable: bool = True) -> Estimate:
    """On the log scale, where variances and their ratios are far less skewed."""
    if not (jackknifed > 0).all():
        return estimate(jackknifed, reliable=reliable)
    logs = estimate(np.log(jackknifed))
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


def ranks(jackknifed: list[np.ndarray]) -> list[tuple[int | None, bool]]:
    """For each value: one more than the number that are surely lower, and whether it ties with any other."""

    def tie(a: np.ndarray, b: np.ndarray) -> bool:
        return bool(a[0] == b[0]) or positive_estimate(ratio(a, b)).covers(1)

    found: list[tuple[int | None, bool]] = []
    for n, own in enumerate(jackknifed):
        others = [(other[0] < own[0], tie(own, other)) for m, other in enumerate(jackknifed) if m != n]
        rank = 1 + sum(bool(lower) and not tied for lower, tied in others)
        found.append((rank, any(tied for _, tied in others)) if np.isfinite(own[0]) else (None, False))
    return found
