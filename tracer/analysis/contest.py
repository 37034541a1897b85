"""Who is better than whom, and how surely."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracer.analysis.intervals import LEVEL, Estimate, positive_estimate, ratio

ROUNDING = 1e-5
"""Scores this close are equal in truth, as all are at one sample per pixel."""
FIXED_MARGIN = 1.1
"""Two samplers that are not randomised have no interval. This allows for the reference's noise."""


class Rank(NamedTuple):
    place: int | None = None
    tied: bool = False


@dataclass(frozen=True)
class Contest:
    scores: dict[str, np.ndarray]
    """Jackknifed, and the lower the better. The baseline's comes first."""
    shared: int
    doubtful: Collection[str] = ()
    """Those whose scores rest on a few pixels."""
    barred: Collection[str] = ()
    """Those that are biased, and so cannot win."""

    @property
    def baseline(self) -> str:
        return next(iter(self.scores))

    def _is_equal(self, name: str, other: str) -> bool:
        return bool(np.allclose(self.scores[name], self.scores[other], rtol=ROUNDING, atol=0))

    def gain(self, name: str, over: str | None = None, level: float = LEVEL) -> Estimate:
        """Over the baseline, unless another is named."""
        over = over or self.baseline
        if self._is_equal(name, over) and self.scores[name][0] > 0:
            return Estimate(1.0, 1.0, 1.0)
        reliable = name not in self.doubtful and over not in self.doubtful
        return positive_estimate(
            ratio(self.scores[over], self.scores[name]), reliable, self.shared, level=level
        )

    def beats(self, name: str, other: str, level: float = LEVEL) -> bool:
        if len(self.scores[name]) == len(self.scores[other]) == 1:
            return bool(self.scores[other][0] > FIXED_MARGIN * self.scores[name][0])
        return (
            bool(self.scores[name][0] == 0 < self.scores[other][0]) or self.gain(name, other, level).low > 1
        )

    @cached_property
    def order(self) -> list[str]:
        """Of those that can be ranked, the best first."""
        ranked = (
            name for name, score in self.scores.items() if np.isfinite(score[0]) and name not in self.barred
        )
        return sorted(ranked, key=lambda name: self.scores[name][0])

    @cached_property
    def groups(self) -> list[list[str]]:
        """The order, cut only where all above surely beat all below."""
        groups: list[list[str]] = []
        for place, name in enumerate(self.order):
            if all(self.beats(above, below) for above in self.order[:place] for below in self.order[place:]):
                groups.append([])
            groups[-1].append(name)
        return groups

    def rank(self, name: str) -> Rank:
        for group in self.groups:
            if name in group:
                return Rank(self.order.index(group[0]) + 1, len(group) > 1)
        return Rank()
