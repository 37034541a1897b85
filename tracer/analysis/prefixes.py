"""A progressive sampler's figures at every count, from the running means of one render.

There are no images for these counts. The samples are reduced as they come, to a few sums for each count and
replicate, from which the estimators of a separate render follow.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracer.analysis.contest import Rank
from tracer.analysis.entries import Entry
from tracer.analysis.intervals import (
    NAN,
    Estimate,
    estimate,
    jackknifed_mean,
    jackknifed_variance,
    positive_estimate,
    ratio,
)
from tracer.analysis.metrics import Reference, relative_weights

SWEPT_COLUMNS = ("rel_variance", "mse", "rel_mse")
"""Those of the metrics that need no image."""


class PrefixSums(NamedTuple):
    """Each has the shape (counts, replicates), and is a mean over pixels and channels."""

    distance: np.ndarray
    rel_distance: np.ndarray
    """Squared, from the mean of the replicates."""
    error: np.ndarray
    rel_error: np.ndarray
    capped_distance: np.ndarray
    capped_spread: np.ndarray
    """These two are relative too."""


@dataclass(frozen=True)
class Yardstick:
    """What the sums are taken against."""

    reference: Reference
    capped_reference: np.ndarray
    cap: float

    def sums(self, samples: np.ndarray, pixels: slice) -> np.ndarray:
        """These pixels' share of `PrefixSums`. `samples` has the shape (replicates, pixels, count, 3)."""
        truth, capped_truth = (
            image.reshape(-1, 3)[pixels].ravel() for image in (self.reference.image, self.capped_reference)
        )
        weights = np.array([np.ones(len(truth)), relative_weights(truth)], np.float32).T
        capped_weights = relative_weights(capped_truth).astype(np.float32)
        # With the count first, each running sum is one pass over long rows.
        samples = samples.transpose(2, 0, 1, 3).reshape(samples.shape[2], len(samples), -1)
        shares = 1 / np.arange(1, len(samples) + 1, dtype=np.float32)[:, None]

        def running_means(values: np.ndarray) -> np.ndarray:
            """In place."""
            for before, now in itertools.pairwise(values):
                now += before
            values *= shares[..., None]
            return values

        def distances(means: np.ndarray) -> np.ndarray:
            return np.square(means - means.mean(axis=1, keepdims=True))

        # Taken from the reference, the values are small, and single precision loses nothing.
        held = np.clip(samples, -self.cap, self.cap) - capped_truth
        mean_squares = np.cumsum(np.square(held) @ capped_weights, axis=0, dtype=float) * shares
        errors, capped = running_means(samples - truth), running_means(held)
        sums = [
            *np.moveaxis(distances(errors) @ weights, -1, 0),
            *np.moveaxis(np.square(errors) @ weights, -1, 0),
            distances(capped) @ capped_weights,
            mean_squares - np.square(capped) @ capped_weights,
        ]
        return np.array(sums, float) / self.reference.image.size


@dataclass
class Prefix:
    """One sampler at a count between those that have images."""

    above: Entry
    """Its entry at the nearest count that has."""
    spp: int
    statistics: dict[str, Estimate]
    scores: dict[str, np.ndarray]
    """Jackknifed, under the names of the statistics."""
    rank: Rank = Rank()

    @property
    def sampler(self) -> str:
        return self.above.sampler


def _headline(
    sums: PrefixSums, count: int, own: list[Entry], one_sample: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """As in `pooling`, and then scaled from the reference's weights to the pool's."""
    pooled, shared = [entry.evidence.pooled for entry in own if entry.evidence.pooled], own[0].evidence.shared
    (fixed, headline), variance = one_sample, jackknifed_variance(sums.capped_distance[count - 1], shared)
    if all(one.independent_map is not None for one in pooled):
        if pooled[0].is_independent:
            return headline / count
        weight = np.interp(
            np.log(count), np.log([e.spp for e in own]), [one.control_weight for one in pooled]
        )
        own_sample = jackknifed_mean(sums.capped_spread[count - 1], shared) + variance
        if ((steadier := variance - weight * (own_sample - fixed) / count) > 0).all():
            variance = steadier
    return variance * np.nan_to_num(ratio(headline, fixed), nan=1)


def prefixes_of(
    sums: PrefixSums,
    counts: list[int],
    own: list[Entry],
    reference: Reference,
    one_sample: tuple[np.ndarray, np.ndarray],
) -> list[Prefix]:
    """`own` is the sampler's entries, by count. A figure is marked if it is in the entry on either side."""
    noise, rel_noise = reference.noise.mean(), (reference.noise * reference.weights).mean()
    found, shared = [], own[0].evidence.shared
    for count in counts:
        place = int(np.searchsorted([entry.spp for entry in own], count))
        neighbours, row = own[max(place - 1, 0) : place + 1], count - 1
        scores = dict.fromkeys(("rel_variance", "variance", "rel_variance_untrimmed"), np.array([NAN]))
        if own[0].run.randomised:
            scores = {
                "rel_variance": _headline(sums, count, own, one_sample),
                "variance": jackknifed_variance(sums.distance[row], shared),
                "rel_variance_untrimmed": jackknifed_variance(sums.rel_distance[row], shared),
            }
        statistics = {name: positive_estimate(values, shared=shared) for name, values in scores.items()}
        for name, errors in ("mse", sums.error[row] - noise), ("rel_mse", sums.rel_error[row] - rel_noise):
            scores[name] = jackknifed_mean(errors, shared)
            statistics[name] = estimate(scores[name], shared=shared)
        for name, value in statistics.items():
            statistics[name] = value.unless(not all(entry.statistics[name].reliable for entry in neighbours))
        found.append(
            Prefix(neighbours[-1], count, dict.fromkeys(own[0].statistics, Estimate()) | statistics, scores)
        )
    return found
