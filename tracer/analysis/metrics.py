"""Noise and error of images. docs/variance.md defines each measure."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracer.analysis.intervals import Estimate, estimate, jackknifed_mean
from tracer.basics.bands import bands_of
from tracer.engine.adaptive import DARK

TRIMMED_SHARE = 0.001
DEFINITION = (
    "Relative variance: the mean of variance / (pixel² + 0.01), measured with each sample capped, "
    "so that fireflies cannot move it. Uncapped: the same for the samples as they are."
)
FEW_PIXELS, FEW_IN_THE_TAIL = 30, 5
FLIP_REPLICATES = 3


@dataclass(frozen=True)
class Reference:
    image: np.ndarray
    noise: np.ndarray
    """The variance of `image`, or zeros where that is unknown."""
    label: str = ""
    samples: int = 0
    """For each pixel, if its noise is known."""

    @staticmethod
    def of(replicates: np.ndarray, spp: int) -> "Reference":
        count = len(replicates)
        mean, noise = (
            replicates.mean(axis=0, dtype=float),
            replicates.var(axis=0, ddof=1, dtype=float) / count,
        )
        return Reference(mean.astype(np.float32), noise, f"{spp * count:,} spp", spp * count)

    @staticmethod
    def exact(image: np.ndarray, label: str = "") -> "Reference":
        return Reference(image, np.zeros(image.shape, image.dtype), label)

    @cached_property
    def weights(self) -> np.ndarray:
        return relative_weights(self.image)

    def implied_variance(self, spp: int) -> np.ndarray:
        """What its own noise would be with so few samples. It has seen rare events that they may miss."""
        return self.noise * (self.samples / spp)


def relative_weights(image: np.ndarray) -> np.ndarray:
    return 1 / (np.square(image, dtype=float) + DARK)


def grey(image: np.ndarray) -> np.ndarray:
    return (image[..., 0] + image[..., 1] + image[..., 2]) / 3


def trimmed(values: np.ndarray) -> np.ndarray:
    """All but the worst pixels, in no order."""
    kept = values.size - int(values.size * TRIMMED_SHARE)
    return np.partition(values.ravel(), kept - 1)[:kept]


def relative_variance(variance: np.ndarray, reference: np.ndarray) -> float:
    """For images from any renderer, whose samples are not to be had: the worst pixels are left out."""
    bands = [grey(variance[band] * relative_weights(reference[band])) for band in bands_of(variance)]
    return float(trimmed(np.concatenate(bands)).mean())


def _effective_size(values: np.ndarray) -> float:
    """How many equal terms would make up their sum as evenly (Kish 1965)."""
    shares = values / values.sum() if values.any() else np.zeros(1)
    return float(1 / np.square(shares).sum()) if shares.any() else math.inf


def is_well_founded(variances: np.ndarray) -> bool:
    """Whether an interval holds for the sum of this map.

    Enough pixels must share in the sum. Its error goes with their squares, and no one or two may decide that.
    """
    values = np.abs(variances, dtype=float)
    return _effective_size(values) >= FEW_PIXELS and _effective_size(np.square(values)) >= FEW_IN_THE_TAIL


def squared_error(replicates: np.ndarray, reference: Reference, relative: bool, spp: int = 1) -> Estimate:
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
    seen = np.maximum(pooled / len(replicates), grey(reference.implied_variance(spp) * weights))
    found = estimate(jackknifed_mean(np.array(errors)), shared_variance, is_well_founded(seen))
    return replace(found, low=min(0.0, found.value)) if found.low < 0 else found
