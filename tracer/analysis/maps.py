"""Where samplers differ: gain maps, error spectra, and the crops worth enlarging."""

from collections.abc import Iterator

import numpy as np
from scipy import fft, ndimage
from scipy.special import ndtr, stdtr

from tracer.analysis.errors import ErrorMap
from tracer.analysis.filters import filtered
from tracer.analysis.intervals import Estimate
from tracer.analysis.metrics import grey
from tracer.analysis.pooling import Pooled, local_weight

Crop = tuple[int, int, int, int]
SMOOTHING = 1.5
"""In pixels. One pixel's variance is far too noisy to divide by, so neighbours are averaged first."""
SCALES = (SMOOTHING, 4.0)
FALSE_DISCOVERIES = 0.02
"""At each scale."""
SMALLEST_GAIN = 0.01
EQUAL_COST = Estimate(1.0, 1.0, 1.0)
SPECTRUM_SIDE = 64


def _smoothed(values: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(values.astype(float), SMOOTHING)


def _blurred(values: np.ndarray, width: float, power: int = 1) -> np.ndarray:
    """By a Gaussian, or by its square for the variance of that. Nothing lies beyond the edges."""
    kernel = np.exp(-0.5 * np.square(np.arange(-4 * width, 4 * width + 1) / width)) ** power
    return filtered(values, kernel)


def _discoveries(chances: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg 1995. Where there is nothing to find, there is seldom any."""
    ordered = np.sort(chances, axis=None)
    passing = ordered[ordered <= FALSE_DISCOVERIES * np.arange(1, ordered.size + 1) / ordered.size]
    return chances <= passing.max(initial=-1)


def _standard_scores(baseline: Pooled, other: Pooled, cost: Estimate) -> Iterator[np.ndarray]:
    """How surely the baseline has more variance about each pixel, at each of the `SCALES`.

    Both are estimated in the same way, and the difference joins its own error. If the samplers are alike, the
    terms are then symmetric, and such a sum has no heavier tail than a normal one (Efron 1969).
    """
    both_pooled = baseline.independent_map is not None and other.independent_map is not None
    weight = local_weight(baseline.scatter, other.scatter) if both_pooled else 0.0
    theirs = cost.value * other.map_with(weight)
    difference = baseline.map_with(weight) - theirs
    noise = baseline.scatter.noise_with(weight) + cost.value**2 * other.scatter.noise_with(weight)
    noise += np.square(difference) / baseline.scatter.replicates
    for width in SCALES:
        timing = np.square(_blurred(theirs, width) * cost.half_width / 2)
        yield _blurred(difference, width) / np.sqrt(_blurred(noise, width, 2) + timing + 1e-300)


def gain_map(baseline: Pooled, other: Pooled, cost: Estimate = EQUAL_COST) -> np.ndarray:
    """How many times less variance than the baseline, and 1 where chance could explain that.

    `cost` is the other's time over the baseline's, where that counts.
    """

    def smooth(pooled: Pooled, width: float) -> np.ndarray:
        steady = _blurred(pooled.map, width)
        return np.where(steady > 0, steady, _blurred(pooled.scatter.own, width)) + 1e-20

    fine, coarse = (np.log(smooth(baseline, width) / (cost.value * smooth(other, width))) for width in SCALES)
    fine_sign, coarse_sign = (
        np.sign(scores) * _discoveries(2 * ndtr(-abs(scores)))
        for scores in _standard_scores(baseline, other, cost)
    )
    # A wide neighbourhood fills the gaps, but claims no more than the near one shows.
    sign = np.where(fine_sign, fine_sign, coarse_sign)
    size = np.where(fine_sign, fine * sign, np.minimum(fine * sign, coarse * sign))
    has_noise = ndimage.maximum_filter((baseline.map != 0) | (other.map != 0), 3)
    return np.exp(np.where(has_noise & (size > SMALLEST_GAIN), size * sign, 0)).astype(np.float32)


def error_gain_map(baseline: ErrorMap, other: ErrorMap, cost: float = 1.0) -> np.ndarray:
    """The same for a measure of error. Its pixels err together, so only the replicates can test it."""
    ours = cost * other.nearby
    error = np.sqrt(baseline.nearby_noise + cost**2 * other.nearby_noise + 1e-300)
    chances = 2 * stdtr(len(baseline.totals) - 1, -abs(baseline.nearby - ours) / error)
    is_real = _discoveries(chances) & (baseline.nearby > 0) & (ours > 0)
    return np.divide(baseline.nearby, ours, out=np.ones_like(ours), where=is_real).astype(np.float32)


def error_spectrum(replicates: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The power of the error by frequency, zero in the middle, scaled so that white noise is 1 everywhere.

    The error is first divided by its local size, or the rim of a lamp would be all that the spectrum saw.
    Tiles and replicates are averaged (Bartlett's method).
    """
    errors = np.array([grey(image - centre) for image in replicates[:16]], float)
    errors /= np.sqrt(_smoothed(np.square(errors).mean(axis=0))) + 1e-20
    count, height, width = errors.shape
    side = min(SPECTRUM_SIDE, height, width)
    tiles = errors[:, : height - height % side, : width - width % side].reshape(
        count, height // side, side, -1, side
    )
    power = np.square(abs(fft.fft2(tiles.astype(np.float32), axes=(2, 4)))).mean(axis=(0, 1, 3), dtype=float)
    return np.fft.fftshift(power / power.mean()) if power.any() else np.ones_like(power)


def telling_crops(relative_errors: list[np.ndarray], wanted: int = 2) -> list[Crop]:
    """Squares that do not overlap, where the noisiest and the quietest of these maps are furthest apart."""
    height, width = relative_errors[0].shape
    side = min(max(min(height, width) // 8, 12), height, width)
    # Square roots and a cap keep one firefly or lamp from deciding.
    levels = np.sqrt([_smoothed(np.minimum(m, np.percentile(relative_errors, 99))) for m in relative_errors])
    gap = ndimage.uniform_filter(np.ptp(levels, axis=0) if len(levels) > 1 else levels[0], side)
    scores = gap[side // 2 :, side // 2 :][: height - side + 1, : width - side + 1].copy()
    crops: list[Crop] = []
    while len(crops) < wanted and (scores.max() > 0.05 * gap.max() or not crops):
        y, x = (int(n) for n in np.unravel_index(scores.argmax(), scores.shape))
        crops.append((x, y, side, side))
        scores[max(y - 2 * side, 0) : y + 2 * side, max(x - 2 * side, 0) : x + 2 * side] = -np.inf
    return crops
