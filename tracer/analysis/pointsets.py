"""Measures of how evenly points fill the unit square."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # Its parts load on first use, and the slow ones are seldom needed.

from tracer.analysis.nets import prime_of, t_value
from tracer.samplers import Sampler
from tracer.samplers.base import randomise, raw_points
from tracer.samplers.poisson import densest_spacing

PIXELS_PER_REPLICATE = 16
SPACED_PIXELS = 67 * np.arange(PIXELS_PER_REPLICATE)
"""They lie in different tiles of zsobol, and in different cells of any usual mask."""


def point_sets(
    sampler: Sampler, count: int, dimensions: int, sets: int, seed: int, first_slot: int = 0
) -> np.ndarray:
    """The points of `sets` pixels, from many replicates, in the shape (sets, count, dimensions)."""
    pixels = SPACED_PIXELS[:sets]
    replicates = (randomise(sampler, count, seed, 0, number) for number in range(-(-sets // len(pixels))))
    return np.concatenate(
        [raw_points(replicate, count, dimensions, pixels, first_slot) for replicate in replicates]
    )[:sets]


def minimum_distance(points: np.ndarray) -> float:
    """On the torus."""
    return (
        float(scipy.spatial.KDTree(points, boxsize=1).query(points, 2)[0][:, 1].min())
        if len(points) > 1
        else math.nan
    )


def star_discrepancy(points: np.ndarray) -> float:
    """Exact in 2-D: the worst box has its corner on the points' coordinates (Niederreiter 1972)."""
    xs, ys = (np.unique(np.append(axis, 1.0)) for axis in points.T.astype(float))
    columns, rows = np.searchsorted(xs, points[:, 0]), np.searchsorted(ys, points[:, 1])
    inside, worst = np.zeros(len(ys) + 1), 0.0
    for column, x in enumerate(xs):
        worst = max(worst, (x * ys - inside[:-1]).max())  # Boxes without their edges.
        for row in rows[columns == column]:
            inside[row + 1 :] += 1 / len(points)
        worst = max(worst, (inside[1:] - x * ys).max())
    return float(worst)


def l2_discrepancy(points: np.ndarray) -> float:
    """The L2 star discrepancy (Warnock 1972)."""
    return float(scipy.stats.qmc.discrepancy(points.astype(float), method="L2-star"))


def power_spectrum(sets: np.ndarray) -> np.ndarray:
    """The mean periodogram at whole frequencies up to 3√N, zero in the middle. Independent points give 1."""
    count = sets.shape[1]
    frequencies = np.arange(-(reach := math.ceil(3 * math.sqrt(count))), reach + 1, dtype=np.float32)
    power = np.zeros((len(frequencies),) * 2)
    for points in sets:
        angles = points.T[:, :, None] * frequencies * np.float32(2 * np.pi)
        along_x, along_y = np.cos(angles) + 1j * np.sin(angles)
        power += np.square(abs(along_y.T @ along_x))
    power[reach, reach] = 0  # The mean, which every set shares.
    return power / (len(sets) * count)


def radial_mean(power: np.ndarray) -> np.ndarray:
    """Over rings of radius 1, 2, ..."""
    reach = len(power) // 2
    ring = np.rint(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])).astype(int).ravel()
    return (np.bincount(ring, power.ravel()) / np.bincount(ring))[1 : reach + 1]


@dataclass(frozen=True)
class PointReport:
    """`points` is one pixel's. The rest is about the first projection, averaged over many pixels."""

    sampler: str
    points: np.ndarray
    spectrum: np.ndarray
    radial: np.ndarray
    minimum_distance: float
    """As a fraction of the spacing of the densest packing."""
    star_discrepancy: float
    l2_discrepancy: float
    base: int | None
    """The prime of which the count is a power. Without one there are no t-values."""
    t_value: int | None
    joint_t_value: int | None
    """Of the first projection, and of all the dimensions that were asked for."""


def examine(
    label: str,
    sampler: Sampler,
    count: int,
    dimensions: int,
    projection: tuple[int, int],
    seed: int,
    joint: int,
) -> PointReport:
    """The joint t-value is of the first `joint` dimensions."""
    pixels = min(max(2**16 // count, 2), 256) if sampler.randomised else 1
    planar = point_sets(sampler, count, max(projection) + 1, pixels, seed)[..., projection]
    sets = point_sets(sampler, count, max(dimensions, joint), 1, seed)
    some, spectrum = planar[: min(max(4096 // count, 1), 16)], power_spectrum(planar)
    distance, star, l2 = (
        float(np.mean(list(map(f, some)))) for f in (minimum_distance, star_discrepancy, l2_discrepancy)
    )
    return PointReport(
        label,
        sets[0, :, :dimensions],
        spectrum,
        radial_mean(spectrum),
        distance / densest_spacing(count),
        star,
        l2,
        base := prime_of(count),
        t_value(planar[0], base) if base else None,
        t_value(sets[0, :, :joint], base) if base else None,
    )
