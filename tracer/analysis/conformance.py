"""Checks that a sampler's raw points are fit to render with.

Every test compares a mean over independent replicates with its known value, so none assumes that pixels or
points are independent. A sound sampler fails any one check about once in 100,000 runs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tracer.analysis.integrands import integrands
from tracer.analysis.pointsets import SPACED_PIXELS
from tracer.samplers import Sampler
from tracer.samplers.base import DIMENSIONS_PER_SLOT, randomise, raw_points
from tracer.samplers.custom import Imported, OutOfRange

REPLICATES = 64
FALSE_ALARM = 1e-5
FAR_SLOT = 5000
FEWEST_DIMENSIONS, MOST_DIMENSIONS, FOLDED_DIMENSIONS = 12, 256, 64
HISTOGRAM_BINS = 8
SHARED_ORDER = 2.5
"""How many times noisier than independent points a product across sets may be."""


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


class Family(NamedTuple):
    """Quantities of one kind, whose means should be zero."""

    excess: np.ndarray
    """A row for each replicate, and a column for each quantity."""
    label: Callable[[int], str]
    slack: float = 1e-5


class Summary(NamedTuple):
    """Of one replicate's points, as means over its pixels. The last axis is the dimension."""

    shares: np.ndarray
    first_shares: np.ndarray
    """Of all points and of the first ones, in each bin of the histogram."""
    integrals: list[np.ndarray]
    products: np.ndarray
    squared_products: np.ndarray
    """Of each two dimensions, scaled so that independent points give squares of 1."""
    folded_products: np.ndarray
    """Of each of the first dimensions, folded in the middle, with each other one: as it is, and folded."""
    ranges: np.ndarray
    error_signs: np.ndarray


def _summary(points: np.ndarray) -> Summary:
    """`points` has the shape (pixels, count, dimensions)."""
    bins, centred = (points * HISTOGRAM_BINS).astype(np.int8), points - 0.5
    shares, first_shares = (
        np.array([(chosen == n).mean(axis=(0, 1)) for n in range(HISTOGRAM_BINS)])
        for chosen in (bins, bins[:, :1])
    )
    integrals = [
        integrand.function(points.reshape(*points.shape[:2], -1, integrand.dimensions)).mean(axis=(0, 1))
        - integrand.value
        for integrand in integrands(DIMENSIONS_PER_SLOT).values()
    ]
    products = centred.swapaxes(1, 2) @ centred * (12 / np.sqrt(points.shape[1]))
    flat = centred.reshape(-1, points.shape[2])[:, :FOLDED_DIMENSIONS]
    folded = 2 * abs(flat) - 0.5
    return Summary(
        shares,
        first_shares,
        integrals,
        products.mean(axis=0),
        np.square(products).mean(axis=0),
        np.array([folded.T @ other * (1 - np.eye(flat.shape[1])) for other in (flat, folded)])
        * (12 / len(flat)),
        np.ptp(points, axis=1).max(axis=0),
        np.exp(points).mean(axis=1) > np.e - 1,
    )


def _verdict(name: str, claim: str, families: list[Family]) -> Check:
    quantities = sum(family.excess.shape[1] for family in families)
    for excess, label, slack in families:
        # Where pixels move together, a rare event can stay away from one quantity in every replicate.
        deviation = excess.std(axis=0, ddof=1)
        error = np.maximum(deviation, np.median(deviation)) / np.sqrt(len(excess))
        scores = (abs(excess.mean(axis=0)) - slack) / np.maximum(error, 1e-12)
        if scores[worst := int(scores.argmax())] > stdtrit(len(excess) - 1, 1 - FALSE_ALARM / 2 / quantities):
            found = f"is off by {excess[:, worst].mean():+.3g} (standard error {error[worst]:.2g})"
            return Check(name, False, f"{label(worst)} {found}")
    return Check(name, True, claim)


def _uniformity(summaries: list[Summary], dimensions: list[int], count: int) -> Check:
    def family(part: str, shares: list[np.ndarray]) -> Family:
        def label(column: int) -> str:
            n, place = divmod(column, len(dimensions))
            return (
                f"the share of {part} in [{n}/{HISTOGRAM_BINS}, {n + 1}/{HISTOGRAM_BINS}) "
                + f"of dimension {dimensions[place]}"
            )

        return Family(np.reshape(shares, (len(shares), -1)) - 1 / HISTOGRAM_BINS, label, 2e-3 / count)

    families = [
        family("points", [summary.shares for summary in summaries]),
        family("first points", [summary.first_shares for summary in summaries]),
    ]
    return _verdict("uniformity", "every point is uniform in every dimension", families)


def _spread(summaries: list[Summary], dimensions: list[int], count: int) -> Check:
    """Randomising makes a constant coordinate uniform, and so hides it from the other checks."""
    constant = np.flatnonzero(np.max([summary.ranges for summary in summaries], axis=0) < 1e-6)
    if count > 1 and constant.size:
        others = f" and in {constant.size - 1} more" * (constant.size > 1)
        return Check(
            "spread", False, f"a pixel's points are all equal in dimension {dimensions[constant[0]]}{others}"
        )
    return Check("spread", True, "a pixel's points differ in every dimension")


def _bias(summaries: list[Summary], dimensions: list[int]) -> Check:
    def family(name: str, step: int, errors: tuple[np.ndarray, ...]) -> Family:
        return Family(
            np.array(errors), lambda n: f"the {name} integral from dimension {dimensions[n * step]} on"
        )

    by_integrand = zip(*(summary.integrals for summary in summaries), strict=True)
    known = zip(integrands(DIMENSIONS_PER_SLOT).values(), by_integrand, strict=True)
    return _verdict(
        "bias", "known integrals come out right", [family(i.name, i.dimensions, e) for i, e in known]
    )


def _replicate_independence(
    summaries: list[Summary], covariances: list[np.ndarray], dimensions: list[int]
) -> Check:
    family = Family(
        np.array(covariances), lambda n: f"the covariance of two replicates in dimension {dimensions[n]}"
    )
    check = _verdict("replicates", "replicates are independent", [family])
    signs = np.array([summary.error_signs for summary in summaries])
    if check.passed and (signs[::2] == signs[1::2]).all():
        return Check(
            check.name, False, "every replicate makes the same error; only the order of the points changes"
        )
    return check


def _independence(summaries: list[Summary], dimensions: list[int], sampler: Sampler, count: int) -> Check:
    first, second = np.triu_indices(len(dimensions), 1)

    def label(pair: int) -> str:
        return f"the correlation of dimensions {dimensions[first[pair]]} and {dimensions[second[pair]]}"

    def folded_label(place: int) -> str:
        _, one, other = np.unravel_index(place, summaries[0].folded_products.shape)
        return f"the correlation of dimension {dimensions[one]}, folded, with dimension {dimensions[other]}"

    folded = Family(np.array([summary.folded_products.ravel() for summary in summaries]), folded_label)
    correlations = np.array([summary.products[first, second] for summary in summaries]) / np.sqrt(count)
    check = _verdict(
        "slots", "dimensions are uncorrelated, within slots and across", [Family(correlations, label), folded]
    )
    if not check.passed or isinstance(sampler, Imported):
        return check
    # Sets that share an order of points can be uncorrelated on average, yet never converge. A few noisy pairs
    # prove nothing, since any sequence for a whole path has some.
    numbers, axes = np.divmod(dimensions, max(sampler.joint_dimensions, DIMENSIONS_PER_SLOT))
    squares = np.array([summary.squared_products[first, second] for summary in summaries])
    noise = squares.mean(axis=0) - 2 * squares.std(axis=0) / np.sqrt(len(squares))
    for axis in np.unique(axes):
        alike = (axes[first] == axis) & (axes[second] == axis) & (numbers[first] != numbers[second])
        if alike.sum() > 2 and (usual := np.median(noise[alike])) > SHARED_ORDER:
            pair = int(np.flatnonzero(alike)[0])
            return Check(
                check.name, False, f"{label(pair)} varies {usual:.1f} times too much; shuffle each slot"
            )
    return check


def _replicates(sampler: Sampler, count: int, near: int, seed: int) -> Iterator[np.ndarray]:
    with sampler.running():
        sampler.check_count(count)
    for number in range(REPLICATES):
        replicate = randomise(sampler, count, seed, 0, number)
        far = raw_points(replicate, count, DIMENSIONS_PER_SLOT, SPACED_PIXELS, FAR_SLOT)
        points = np.concatenate([raw_points(replicate, count, near, SPACED_PIXELS), far], axis=-1).astype(
            float
        )
        if (outside := points[~((points >= 0) & (points < 1))]).size:
            raise OutOfRange(f"a coordinate is {outside[0]}, outside [0, 1)")
        yield points


def run_checks(sampler: Sampler, count: int, seed: int = 0) -> list[Check]:
    """At one count: on the dimensions that it drives together, those that follow, and some far along."""
    slots = -(-sampler.joint_dimensions // DIMENSIONS_PER_SLOT) + 1
    near = min(max(slots * DIMENSIONS_PER_SLOT, FEWEST_DIMENSIONS), MOST_DIMENSIONS)
    dimensions = [*range(near), *range(far := FAR_SLOT * DIMENSIONS_PER_SLOT, far + DIMENSIONS_PER_SLOT)]
    summaries, covariances = list[Summary](), []
    try:
        replicates = _replicates(sampler, count, near, seed)
        for one, other in zip(replicates, replicates, strict=True):
            summaries += _summary(one), _summary(other)
            covariances.append(((one - 0.5) * (other - 0.5)).mean(axis=(0, 1)))
    except OutOfRange as error:
        return [Check("range", False, str(error))]
    return [
        Check(
            "range", True, f"every coordinate lies in [0, 1), in the first {near} dimensions and far along"
        ),
        _uniformity(summaries, dimensions, count),
        _spread(summaries, dimensions, count),
        _bias(summaries, dimensions),
        _replicate_independence(summaries, covariances, dimensions),
        _independence(summaries, dimensions, sampler, count),
    ]
