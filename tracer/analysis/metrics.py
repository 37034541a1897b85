"""Noise and error of images. docs/variance.md defines each measure."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from tracer.analysis.intervals import NAN, Estimate, estimate, jackknifed_mean
from tracer.engine.adaptive import DARK

TRIMMED_SHARE = 0.001
DEFINITION = (
    "Relative variance: the mean of variance / (reference² + 0.01), without the worst 0.1% of pixels."
)
FEW_PIXELS = 30
BIAS_BLOCKS = 4
BIAS_ALARM = 0.001
ROUNDING_SLACK = 1e-5
FIREFLY_ALARM = 1e-4
FLIP_REPLICATES = 3


@dataclass(frozen=True)
class Reference:
    image: np.ndarray
    noise: np.ndarray
    """The variance of `image`, or zeros where that is unknown."""
    label: str = ""

    @property
    def weights(self) -> np.ndarray:
        return 1 / (np.square(self.image, dtype=float) + DARK)


def grey(image: np.ndarray) -> np.ndarray:
    return (image[..., 0] + image[..., 1] + image[..., 2]) / 3


def trimmed(values: np.ndarray) -> np.ndarray:
    """All but the worst pixels, in no order."""
    kept = values.size - int(values.size * TRIMMED_SHARE)
    return np.partition(values.ravel(), kept - 1)[:kept]


def relative_variance(variance: np.ndarray, reference: np.ndarray) -> float:
    return float(trimmed(grey(variance / (np.square(reference, dtype=float) + DARK))).mean())


def is_spread_out(values: np.ndarray) -> bool:
    """Whether enough pixels share in a sum for its interval to hold (Kish's effective sample size)."""
    return bool(values.sum() ** 2 >= FEW_PIXELS * np.square(values).sum())


def flip(image: np.ndarray, reference: np.ndarray) -> tuple[float, np.ndarray]:
    """LDR-FLIP (Andersson et al. 2020) of two 8-bit sRGB pictures: its mean, and its map."""
    import flip_evaluator

    pair = (np.ascontiguousarray(picture / np.float32(255)) for picture in (reference, image))
    errors, mean, _ = flip_evaluator.evaluate(*pair, "LDR", applyMagma=False)
    return float(mean), errors.reshape(image.shape[:2])


class UncertainMap(NamedTuple):
    values: np.ndarray
    variances: np.ndarray
    """Of the values, as estimates."""


@dataclass(frozen=True)
class Noise:
    """What a stack of replicates says about itself. The statistics are jackknifed."""

    mean: np.ndarray
    variance_map: np.ndarray | None
    fireflies: np.ndarray
    """The pixels whose variance comes almost wholly from one bright replicate."""
    variance: np.ndarray
    rel_variance: np.ndarray
    rel_variance_untrimmed: np.ndarray
    reliable: tuple[bool, bool, bool] = (True, True, True)
    relative: UncertainMap | None = None
    """Relative variance, in grey."""


def measure_noise(replicates: np.ndarray, reference: Reference) -> Noise:
    """Goes through the replicates one at a time, since they may be on disk and many."""
    count, weights = len(replicates), reference.weights
    mean = replicates.mean(axis=0, dtype=float)
    if count < 3:
        unknown = np.array([NAN])
        return Noise(mean.astype(np.float32), None, np.zeros(mean.shape[:2], bool), unknown, unknown, unknown)
    squares = sum((np.square(image - mean) for image in replicates), np.zeros_like(mean))
    plain, relative = grey(squares), grey(squares * weights)
    maps = plain / (count - 1), trimmed(relative) / (count - 1), relative / (count - 1)
    rows, fireflies = [[part.mean() for part in maps]], np.zeros(plain.shape, bool)
    scatter = np.zeros_like(relative)
    outlier = stdtrit(count - 2, 1 - FIREFLY_ALARM / count) ** 2 / (count - 2)  # Grubbs's test.
    for image in replicates:
        deviation = image - mean
        share = np.square(deviation) * (count / (count - 1))
        own = grey(share * weights)
        others = np.maximum(relative - own, 0)
        rows.append(
            [
                np.mean(part) / (count - 2)
                for part in (np.maximum(plain - grey(share), 0), trimmed(others), others)
            ]
        )
        scatter += np.square(own / count - relative / (count * (count - 1)))
        fireflies |= (own > outlier * others) & (grey(deviation) > 0) & (own > 0.01)
    statistics = np.array(rows).T
    reliable = (is_spread_out(maps[0]), is_spread_out(maps[1]), is_spread_out(maps[2]))
    variance_map = (squares / (count - 1)).astype(np.float32)
    return Noise(
        mean.astype(np.float32),
        variance_map,
        fireflies,
        statistics[0],
        statistics[1],
        statistics[2],
        reliable,
        UncertainMap(maps[2], scatter * (count / (count - 1))),
    )


def squared_error(replicates: np.ndarray, reference: Reference, relative: bool) -> Estimate:
    """The mean squared error of one replicate, less the part that is the reference's own noise."""
    weights = reference.weights if relative else np.ones(1)
    noise = grey(reference.noise * weights)
    pooled = np.zeros(reference.image.shape[:2])
    errors = []
    for image in replicates:
        squared = grey(np.square(image - reference.image, dtype=float) * weights)
        errors.append(squared.mean() - noise.mean())
        pooled += squared
    shared_variance = 2 * float(np.square(noise).sum()) / noise.size**2
    found = estimate(jackknifed_mean(np.array(errors)), shared_variance, is_spread_out(pooled))
    return replace(found, low=min(0.0, found.value)) if found.low < 0 else found


def _block_sums(image: np.ndarray) -> np.ndarray:
    """The whole image first, then a grid of blocks."""
    sums = grey(image).astype(float)
    for axis, size in enumerate(sums.shape):
        sums = np.add.reduceat(sums, np.unique(np.arange(BIAS_BLOCKS) * size // BIAS_BLOCKS), axis)
    return np.append(sums.sum(), sums)


def bias(replicates: np.ndarray, reference: Reference) -> tuple[Estimate, float]:
    """The error of the image's mean, as a fraction of it, and the p-value of "there is no bias anywhere".

    The test is Student's on the whole image and on each block, with Bonferroni's correction.
    """
    truth, count = _block_sums(reference.image), len(replicates)
    # The channels of a pixel are taken to vary together, which errs on the side of caution.
    noise = _block_sums(np.square(grey(np.sqrt(reference.noise)))[..., None].repeat(3, axis=2))
    differences = np.array([_block_sums(image) for image in replicates]) - truth
    scale = abs(truth[0]) or 1.0
    overall = estimate(jackknifed_mean(differences[:, 0] / scale), noise[0] / scale**2)
    if count < 3:
        return overall, NAN
    excess = np.maximum(abs(differences.mean(axis=0)) - ROUNDING_SLACK * abs(truth), 0)
    t = excess / np.sqrt(differences.var(axis=0, ddof=1) / count + noise + 1e-60)
    return overall, min(2 * len(t) * float(stdtr(count - 1, -t.max())), 1.0)
