"""How much of the variance each group of dimensions makes. docs/explain.md derives it.

f is taken on independent points A and B, and on A with one group's dimensions from B (Saltelli et al. 2010).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracer.analysis.intervals import Estimate, estimate, jackknifed_mean, ratio
from tracer.samplers.probes import FIRST_MIXTURE, FIRST_SET, SECOND_SET

ROUGH = 0.25
"""Shares are marked if the variance itself is known no better than this."""
NO_RESIDUE = 1e-4
MAP_SMOOTHING, FARTHEST_REACH = 1.5, 64.0
MOST_GROUPS, TELLING_SHARE = 3, 0.4


class Terms(NamedTuple):
    """Variances. The first axis of each is the whole and then each group."""

    alone: np.ndarray
    total: np.ndarray


def terms_of(values: np.ndarray, centre: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`Terms` as one array, which ends in the axes (batches, pixels).

    `values` has the shape (batches, pixels, rows, variants, channels), and the others (pixels, channels). Any
    centre gives the same expectation, and the pixel's mean the least noise. The whole is estimated in the
    same way as each part, so that parts which add up in truth do so exactly.
    """
    steps = values[..., SECOND_SET:, :] - values[..., FIRST_SET, None, :]
    weights = (weights / (weights.shape[-1] * values.shape[2])).astype(values.dtype)
    second = (values[..., SECOND_SET, :] - centre[:, None].astype(values.dtype)) * weights[:, None]
    alone = np.einsum("bprvc,bprc->vbp", steps, second, optimize=True)
    total = np.einsum("bpvc,pc->vbp", np.square(steps).sum(axis=2), weights) / 2  # Jansen 1999.
    return np.array([alone, total], float)


def variants_for(groups: int) -> int:
    return FIRST_MIXTURE + groups


def _reach(residue: Estimate) -> Estimate:
    """The gain if only that share of the variance were left."""
    value, low, high = (
        1 / part if part > NO_RESIDUE else np.inf for part in (residue.value, residue.high, residue.low)
    )
    return Estimate(value, low, high, residue.reliable) if np.isfinite(residue.value) else Estimate()


@dataclass(frozen=True)
class Shares:
    names: list[str]
    batches: Terms
    """Means over the pixels, for each independent batch."""

    @cached_property
    def variance(self) -> Estimate:
        """Of one sample."""
        return estimate(jackknifed_mean(self.batches.total[0]))

    def _share(self, part: np.ndarray, whole: np.ndarray) -> Estimate:
        reliable = not self.variance.half_width > ROUGH
        return estimate(ratio(jackknifed_mean(part), jackknifed_mean(whole)), reliable=reliable)

    def alone(self, name: str) -> Estimate:
        return self._share(self.batches.alone[1 + self.names.index(name)], self.batches.alone[0])

    def total(self, name: str) -> Estimate:
        return self._share(self.batches.total[1 + self.names.index(name)], self.batches.total[0])

    def left_without(self, *names: str) -> Estimate:
        """The share that stratifying each of these by itself cannot remove."""
        alone = self.batches.alone
        return self._share(alone[0] - sum(alone[1 + self.names.index(name)] for name in names), alone[0])

    def reach(self, *names: str) -> Estimate:
        """The gain to which that tends (Stein 1987). Infinite where nothing is left."""
        return _reach(self.left_without(*names))


@dataclass(frozen=True)
class ShareMaps:
    names: list[str]
    pixels: Terms
    """Each ends in the axes (height, width)."""

    @cached_property
    def has_noise(self) -> np.ndarray:
        return np.asarray(self.pixels.total.any(axis=0))

    @cached_property
    def _smoothed(self) -> Terms:
        """Each pixel is first scaled by its neighbourhood's variance, or an edge would spill over it."""
        largest = self.pixels.total.max(axis=0).astype(float)
        scale = largest + ndimage.median_filter(largest, 5) + 1e-30
        return Terms(
            *(ndimage.gaussian_filter(part / scale, MAP_SMOOTHING, axes=(1, 2)) for part in self.pixels)
        )

    def _shares(self, terms: np.ndarray) -> np.ndarray:
        """NaN where there is no noise."""
        return np.where(self.has_noise, np.clip(terms[1:] / np.maximum(terms[0], 1e-30), 0, 1), np.nan)

    @cached_property
    def alone(self) -> np.ndarray:
        return self._shares(self._smoothed.alone)

    @cached_property
    def total(self) -> np.ndarray:
        return self._shares(self._smoothed.total)

    @cached_property
    def dominant(self) -> np.ndarray:
        """The group with the largest total share in that very pixel, or -1."""
        return np.where(self.has_noise, self.pixels.total[1:].argmax(axis=0), -1)

    @cached_property
    def reach(self) -> np.ndarray:
        whole, *parts = self._smoothed.alone
        left = np.clip(1 - sum(parts) / np.maximum(whole, 1e-30), 1 / FARTHEST_REACH, 1)
        return np.where(self.has_noise, 1 / left, np.nan)

    def _interests(self) -> Iterator[np.ndarray]:
        """Shares in each pixel: of each group from the largest down, and then of what none makes alone."""
        own = np.clip(self.pixels.alone[1:] / np.maximum(self.pixels.total[0], 1e-30, dtype=float), 0, 1)
        for group in np.argsort(-self.pixels.alone[1:].sum(axis=(1, 2)), kind="stable")[:MOST_GROUPS]:
            # The neighbours must bear a pixel out, or the luckiest would be chosen.
            near = np.nan_to_num(self.alone[group])
            yield (np.minimum(own[group], 2 * near) + near) / 2
        yield 1 / np.nan_to_num(self.reach, nan=np.inf)

    def telling_pixels(self) -> list[tuple[int, int]]:
        """Noisy pixels that differ most in where their noise comes from."""
        variance, (height, width) = self.pixels.total[0], self.has_noise.shape
        noisiness = np.searchsorted(np.sort(variance, axis=None), variance, "right") / variance.size
        is_free = np.zeros_like(self.has_noise)
        # A ring at the very edge would be cut off.
        is_free[height // 16 : height - height // 16, width // 16 : width - width // 16] = True
        found, gap = list[tuple[int, int]](), max(min(height, width) // 8, 1)
        for share in self._interests():
            if (scores := share * np.square(noisiness) * (is_free & (share > TELLING_SHARE))).any():
                y, x = map(int, np.unravel_index(scores.argmax(), scores.shape))
                found.append((x, y))
                is_free[max(y - gap, 0) : y + gap + 1, max(x - gap, 0) : x + gap + 1] = False
        y, x = map(int, np.unravel_index(variance.argmax(), variance.shape))
        return found or [(x, y)]
