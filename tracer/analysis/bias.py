"""Whether a sampler's images have the right mean. docs/variance.md gives the test."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage
from scipy.special import ndtr, stdtr

from tracer.analysis.intervals import NAN, Estimate, estimate, jackknifed_mean
from tracer.analysis.metrics import Reference, grey, is_well_founded

BIAS_ALARM = 0.001
BLOCKS = 4
ROUNDING_SLACK = 1e-5
DIM = 0.1
"""Pixels darker than this count by their absolute error."""
NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], bool)


def _in_grey(variance: np.ndarray) -> np.ndarray:
    """The channels of a pixel are taken to vary together, which errs on the side of caution."""
    return np.square(grey(np.sqrt(variance)))


def mean_error(replicates: np.ndarray, reference: Reference) -> Estimate:
    """The error of the image's mean, as a fraction of it."""
    truth = grey(reference.image).astype(float)
    scale = abs(truth.sum()) or 1.0
    errors = (np.array([grey(image).sum(dtype=float) for image in replicates]) - truth.sum()) / scale
    noise = _in_grey(reference.noise).sum() / scale**2
    # A pixel whose replicates all missed a small lamp shows no variance, but it does show its error.
    by_pixel = np.square((grey(replicates.mean(axis=0, dtype=float)) - truth) / scale)
    return estimate(jackknifed_mean(errors), noise, is_well_founded(by_pixel))


def _block_sums(values: np.ndarray) -> np.ndarray:
    """The whole image first, then a grid of blocks."""
    for axis, size in enumerate(values.shape):
        values = np.add.reduceat(values, np.unique(np.arange(BLOCKS) * size // BLOCKS), axis)
    return np.append(values.sum(), values)


def chance_of_no_bias(replicates: Iterable[np.ndarray], reference: Reference) -> float:
    """The p-value of "these replicates have the reference's mean everywhere"."""
    truth = grey(reference.image).astype(float)
    # A pixel's weight comes from its neighbours, so that it does not depend on the noise that it weighs.
    weights = 1 / (ndimage.maximum_filter(abs(truth), footprint=NEIGHBOURS, mode="constant") + DIM)
    rows, sums = [], np.zeros(truth.shape)
    for image in replicates:
        error = (grey(image) - truth) * weights
        rows.append(_block_sums(error))
        sums += error
    if (count := len(rows)) < 3:
        return NAN
    excess = np.maximum(abs(np.mean(rows, axis=0)) - ROUNDING_SLACK * _block_sums(abs(truth) * weights), 0)
    noise = _block_sums(_in_grey(reference.noise) * np.square(weights))

    # Student's test holds if pixels err together, but not if the replicates have all missed a rare event.
    across_replicates = np.var(rows, axis=0, ddof=1) / count + noise
    # A test across pixels holds the other way round (Efron 1969). Bias is found only where both find it.
    across_pixels = _block_sums(np.square(sums / count))
    chances = 2 * np.maximum(
        stdtr(count - 1, -excess / np.sqrt(across_replicates + 1e-60)),
        ndtr(-excess / np.sqrt(across_pixels + 1e-60)),
    )
    # Bonferroni's correction, with half of the allowance for the whole image.
    return min(2 * float(chances[0]), 2 * float(chances[1:].min()) * (len(chances) - 1), 1.0)
