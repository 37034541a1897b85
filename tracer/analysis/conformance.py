"""Checks that a sampler's raw points are fit to render with.

Every test compares a mean over independent replicates with its known value, so none assumes that pixels or
points are independent. A sound sampler fails any one check about once in 100,000 runs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from tracer.analysis.integrands import integrands
from tracer.analysis.pointsets import PIXELS_PER_REPLICATE, point_sets
from tracer.samplers import Sampler
from tracer.samplers.base import DIMENSIONS_PER_SLOT
from tracer.samplers.custom import OutOfRange

REPLICATES = 64
FALSE_ALARM = 1e-5
FAR_SLOT = 5000
HISTOGRAM_BINS = 8
SHARED_ORDER = 2.5
"""How many times noisier than independent points a product across slots may be."""


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def _verdict(name: str, claim: str, excess: np.ndarray, labels: list[str], slack: float = 1e-5) -> Check:
    """`excess` has a row for each replicate and a column for each quantity whose mean should be zero."""
    error = excess.std(axis=0, ddof=1) / np.sqrt(len(excess))
    scores = (abs(excess.mean(axis=0)) - slack) / np.maximum(error, 1e-12)
    worst = int(scores.argmax())
    if scores[worst] < stdtrit(len(excess) - 1, 1 - FALSE_ALARM / 2 / len(labels)):
        return Check(name, True, claim)
    return Check(
        name,
        False,
        f"{labels[worst]} is off by {excess[:, worst].mean():+.3g} (standard error {error[worst]:.2g})",
    )


def _uniformity(points: np.ndarray, names: list[str]) -> Check:
    columns, labels = [], []
    for part, chosen in ("the share of points", points), ("the share of first points", points[:, :, :1]):
        bins = (chosen * HISTOGRAM_BINS).astype(int)
        columns += [(bins == n).mean(axis=(1, 2)) - 1 / HISTOGRAM_BINS for n in range(HISTOGRAM_BINS)]
        labels += [
            f"{part} in [{n}/{HISTOGRAM_BINS}, {n + 1}/{HISTOGRAM_BINS}) of {name}"
            for n in range(HISTOGRAM_BINS)
            for name in names
        ]
    return _verdict(
        "uniformity",
        "every point is uniform in every dimension",
        np.hstack(columns),
        labels,
        2e-3 / points.shape[2],
    )


def _bias(points: np.ndarray, slots: list[int]) -> Check:
    errors, labels = [], []
    for integrand in integrands(DIMENSIONS_PER_SLOT).values():
        for start in range(0, points.shape[-1], integrand.dimensions):
            errors.append(
                integrand.function(points[..., start : start + integrand.dimensions]).mean(axis=(1, 2))
                - integrand.value
            )
            labels.append(f"the {integrand.name} integral in slot {slots[start // DIMENSIONS_PER_SLOT]}")
    return _verdict("bias", "known integrals come out right", np.array(errors).T, labels)


def _replicate_independence(points: np.ndarray, names: list[str]) -> Check:
    centred = points - 0.5
    same_point = (centred[::2] * centred[1::2]).mean(axis=(1, 2))
    errors = np.sign(np.exp(points).mean(axis=2) - (np.e - 1))
    same_error = (errors[::2] - errors[1::2]) ** 2 == 0
    labels = [f"the covariance of two replicates in {name}" for name in names]
    check = _verdict("replicates", "replicates are independent", same_point, labels)
    if check.passed and same_error.all():
        return Check(
            check.name, False, "every replicate makes the same error; only the order of the points changes"
        )
    return check


def _slot_independence(points: np.ndarray, names: list[str]) -> Check:
    slot = np.arange(len(names)) // DIMENSIONS_PER_SLOT
    first, second = np.nonzero(slot[:, None] < slot)
    centred = points - 0.5
    products = (centred.swapaxes(2, 3) @ centred)[..., first, second] * (12 / points.shape[2])
    labels = [f"the correlation of {names[a]} with {names[b]}" for a, b in zip(first, second, strict=True)]
    check = _verdict("slots", "slots are independent", products.mean(axis=1), labels)
    # Slots that share an order of points can be uncorrelated on average, yet never converge.
    spread = np.square(products).mean(axis=(0, 1)) * points.shape[2]
    if check.passed and spread.max() > SHARED_ORDER:
        return Check(
            check.name,
            False,
            f"{labels[spread.argmax()]} varies {spread.max():.1f} times too much; shuffle each slot",
        )
    return check


def run_checks(sampler: Sampler, count: int, seed: int = 0) -> list[Check]:
    """Range, uniformity, bias, and independence of replicates and of slots, at one count."""
    slots, sets = [0, 1, 2, FAR_SLOT], REPLICATES * PIXELS_PER_REPLICATE
    try:
        with sampler.running():
            sampler.check_count(count)
        near = point_sets(sampler, count, 3 * DIMENSIONS_PER_SLOT, sets, seed)
        far = point_sets(sampler, count, DIMENSIONS_PER_SLOT, sets, seed, FAR_SLOT)
    except OutOfRange as error:
        return [Check("range", False, str(error))]
    points = (
        np.concatenate([near, far], axis=-1)
        .astype(float)
        .reshape(REPLICATES, PIXELS_PER_REPLICATE, count, -1)
    )
    if (outside := points[~((points >= 0) & (points < 1))]).size:
        return [Check("range", False, f"a coordinate is {outside[0]}, outside [0, 1)")]
    names = [f"dimension {n} of slot {slot}" for slot in slots for n in range(DIMENSIONS_PER_SLOT)]
    return [
        Check("range", True, "every coordinate lies in [0, 1)"),
        _uniformity(points, names),
        _bias(points, slots),
        _replicate_independence(points, names),
        _slot_independence(points, names),
    ]
