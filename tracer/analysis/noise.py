"""The plain variance: what a render's own replicates say, with no cap and no pool."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tracer.analysis.intervals import NAN, Estimate, positive_estimate
from tracer.analysis.metrics import Reference, grey, is_well_founded

FIREFLY_ALARM = 1e-4
FAINTEST_FIREFLY = 0.01
"""In relative squared error."""
HEAVY_SHARE = 0.05


class Tail(NamedTuple):
    """Whether rare samples above the cap hold much of a scene's variance, and of its relative variance.

    Where some have been seen, brighter ones are likely to have been missed, and no plain interval holds.
    """

    in_variance: bool = False
    in_relative: bool = False


def _squares(replicates: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return sum((np.square(image - mean) for image in replicates), np.zeros_like(mean))


def tail_of(replicates: np.ndarray, capped: np.ndarray, weights: np.ndarray) -> Tail:
    """From the render with the most samples. A lamp's rim is above the cap too, but in every replicate."""
    hits = np.sum([(image != held).any(axis=-1) for image, held in zip(replicates, capped, strict=True)], 0)
    variance, below = (_squares(layer, layer.mean(axis=0, dtype=float)) for layer in (replicates, capped))
    rare = (variance - below) * (2 * hits <= len(replicates))[..., None]
    return Tail(*(bool((rare * w).sum() > HEAVY_SHARE * (variance * w).sum()) for w in (1, weights)))


LIGHT_TAIL = Tail()


@dataclass(frozen=True)
class Noise:
    mean: np.ndarray
    fireflies: np.ndarray
    """The pixels whose variance comes almost wholly from one bright replicate."""
    first_fireflies: np.ndarray
    """Those where it is the first, which is the one that pictures show."""
    variance_map: np.ndarray | None = None
    variance: Estimate = Estimate()
    rel_variance: Estimate = Estimate()
    jackknifed: np.ndarray = field(default_factory=lambda: np.array([NAN]))
    """The relative variance."""


def _noise_of_weights(variance: np.ndarray, reference: Reference) -> float:
    """The variance that the reference's own noise gives to a relative variance, to first order."""
    slope = 2 * abs(reference.image) * np.square(reference.weights)
    return (
        float(np.square(grey(variance * slope * np.sqrt(reference.noise))).sum()) / (variance.size / 3) ** 2
    )


def measure_noise(replicates: np.ndarray, reference: Reference, spp: int, tail: Tail = LIGHT_TAIL) -> Noise:
    """Goes through the replicates one at a time, since they may be on disk and many.

    The sum of the squared distances of R replicates from their mean, over R - 1, is the variance. Leaving
    out one at distance d moves the mean too, and so takes d² R / (R - 1) from that sum.
    """
    count, weights = len(replicates), reference.weights
    mean = replicates.mean(axis=0, dtype=float)
    fireflies = np.zeros(mean.shape[:2], bool)
    if count < 3:
        return Noise(mean.astype(np.float32), fireflies, fireflies)
    squares = _squares(replicates, mean)
    plain, relative = grey(squares), grey(squares * weights)
    rows = [(plain.mean() / (count - 1), relative.mean() / (count - 1))]
    outlier = stdtrit(count - 2, 1 - FIREFLY_ALARM / count) ** 2 / (count - 2)  # Grubbs's test.
    for number, image in enumerate(replicates):
        distance = image - mean
        share = np.square(distance) * (count / (count - 1))
        own = grey(share * weights)
        plain_rest, relative_rest = np.maximum(plain - grey(share), 0), np.maximum(relative - own, 0)
        rows.append((plain_rest.mean() / (count - 2), relative_rest.mean() / (count - 2)))
        fireflies |= (own > outlier * relative_rest) & (grey(distance) > 0) & (own > FAINTEST_FIREFLY)
        if number == 0:
            first_fireflies = fireflies.copy()

    variances, rel_variances = np.transpose(rows)
    variance_map = squares / (count - 1)
    seen = np.maximum(variance_map, reference.implied_variance(spp))
    return Noise(
        mean.astype(np.float32),
        fireflies,
        first_fireflies,
        variance_map.astype(np.float32),
        positive_estimate(variances, is_well_founded(grey(seen)) and not tail.in_variance),
        positive_estimate(
            rel_variances,
            is_well_founded(grey(seen * weights)) and not tail.in_relative,
            extra_variance=_noise_of_weights(variance_map, reference),
        ),
        rel_variances,
    )
