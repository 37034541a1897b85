"""Where samplers differ: gain maps, error spectra, and the crops worth enlarging."""

import numpy as np
from scipy import ndimage

from tracer.analysis.metrics import UncertainMap, grey

Crop = tuple[int, int, int, int]
SMOOTHING = 1.5
"""In pixels. One pixel's variance is far too noisy to divide by, so neighbours are averaged first."""
BLUR_RADIUS = 6
STANDARD_ERRORS = 2.5
SPECTRUM_SIDE = 64


def _smoothed(values: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(values.astype(float), SMOOTHING, radius=BLUR_RADIUS)


def gain_map(baseline: UncertainMap, other: UncertainMap) -> np.ndarray:
    """How many times less variance than the baseline. 1 where chance, such as a firefly, could explain it."""
    before, after = _smoothed(baseline.values), _smoothed(other.values)
    # The square of a Gaussian filter is a narrower one, scaled.
    variances = baseline.variances + other.variances
    chance = ndimage.gaussian_filter(variances, SMOOTHING / np.sqrt(2), radius=BLUR_RADIUS)
    chance /= 4 * np.pi * SMOOTHING**2
    is_real = np.square(before - after) > STANDARD_ERRORS**2 * chance
    return np.where(is_real, (before + 1e-20) / (after + 1e-20), 1).astype(np.float32)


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
    power = np.square(abs(np.fft.fft2(tiles, axes=(2, 4)))).mean(axis=(0, 1, 3))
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
