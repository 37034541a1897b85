"""Integrals with known values, and the error of samplers on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tracer.analysis.intervals import Estimate, estimate, jackknifed_mean, positive_estimate, slope
from tracer.analysis.metrics import grey
from tracer.analysis.pointsets import PIXELS_PER_REPLICATE, point_sets
from tracer.basics.errors import TracerError
from tracer.engine.integrand import PixelIntegrand, columns_of
from tracer.samplers import Sampler, get_sampler
from tracer.samplers.base import randomise, raw_points
from tracer.samplers.independent import Independent

VALUE_POINTS, VALUE_SETS = 1 << 18, 16


@dataclass(frozen=True)
class Integrand:
    name: str
    description: str
    dimensions: int
    function: Callable[[np.ndarray], np.ndarray]
    """Of points along the last axis."""
    value: float
    columns: Callable[[Sampler], list[int]] | None = None
    """Which of a sampler's dimensions it takes, if not the first."""

    def columns_for(self, sampler: Sampler) -> list[int]:
        return self.columns(sampler) if self.columns else list(range(self.dimensions))


def of_a_pixel(pixel: PixelIntegrand) -> Integrand:
    """In grey. Its value is measured, with 16 times the points of the largest count that is allowed."""

    def function(points: np.ndarray) -> np.ndarray:
        return grey(pixel(points))

    size, sobol = len(pixel.dimensions), get_sampler("sobol")
    value = np.mean(
        [function(point_sets(sobol, VALUE_POINTS, size, 1, seed)).mean() for seed in range(VALUE_SETS)]
    )
    return Integrand(
        pixel.scene.name,
        "pixel {},{}".format(*pixel.pixel),
        size,
        function,
        float(value),
        lambda sampler: columns_of(pixel.scene, sampler, pixel.decisions),
    )


def integrands(dimensions: int = 4) -> dict[str, Integrand]:
    """`dimensions` is for the smooth product. The step is slanted, so that no grid lines up with it."""
    known = (
        Integrand(
            "disk",
            "1 inside a circle",
            2,
            lambda p: (np.square(p - 0.5).sum(axis=-1) < 0.4**2).astype(float),
            math.pi * 0.4**2,
        ),
        Integrand(
            "step",
            "1 below a slanted line",
            2,
            lambda p: (p[..., 1] < 0.2 + p[..., 0] / math.sqrt(3)).astype(float),
            0.2 + 0.5 / math.sqrt(3),
        ),
        Integrand(
            "gaussian",
            "smooth, in 2 dimensions",
            2,
            lambda p: np.exp(-np.square(p).sum(axis=-1)),
            math.pi / 4 * math.erf(1) ** 2,
        ),
        Integrand(
            "product",
            f"smooth, in {dimensions} dimensions",
            dimensions,
            lambda p: (np.exp(p) / (math.e - 1)).prod(axis=-1),
            1.0,
        ),
        Integrand("halves", "x, plus 1 in the upper half", 2, lambda p: p[..., 0] + (p[..., 1] > 0.5), 1.0),
    )
    return {integrand.name: integrand for integrand in known}


@dataclass(frozen=True)
class Neyman:
    """A grid of strata, sampled in proportion to the integrand's deviation in each (Neyman 1934).

    It is told the true deviations, so it shows the most that adaptive allocation could gain.
    """

    side: int

    @property
    def spec(self) -> str:
        return f"neyman:strata={self.side**2}"

    randomised = True

    def estimates(self, integrand: Integrand, count: int, trials: int, seed: int) -> np.ndarray:
        strata = self.side**2
        if count < strata:
            raise TracerError(f"{self.spec} needs a sample in every stratum. Use counts from {strata} up.")

        def values(cells: np.ndarray, points: np.ndarray) -> np.ndarray:
            points = points.astype(float)
            points[..., :2] = (points[..., :2] + np.stack(np.divmod(cells, self.side), axis=-1)) / self.side
            return integrand.function(points)

        probes = raw_points(
            randomise(Independent(), 1024, seed, 1), 1024, integrand.dimensions, np.arange(strata)
        )
        deviation = values(np.arange(strata)[:, None], probes).std(axis=1)
        counts = 1 + np.diff(
            np.rint(np.append(0, deviation.cumsum()) / deviation.sum() * (count - strata))
        ).astype(int)
        cells = np.repeat(np.arange(strata), counts)
        points = point_sets(Independent(), count, integrand.dimensions, trials, seed)
        return values(cells, points) @ (1 / (counts[cells] * strata))


@dataclass(frozen=True)
class Convergence:
    sampler: str
    integrand: str
    description: str
    counts: list[int]
    mse: list[Estimate]
    slope: Estimate


def squared_errors(
    method: Sampler | Neyman, integrands: list[Integrand], count: int, trials: int, seed: int
) -> np.ndarray:
    """For each integrand, the mean squared error of each independent group of trials."""
    group = PIXELS_PER_REPLICATE if method.randomised else 1
    errors = []
    for number in range(-(-trials // group) if method.randomised else 1):
        own_seed = (seed << 64) + (count << 32) + number
        if isinstance(method, Neyman):
            estimates = [method.estimates(integrand, count, group, own_seed) for integrand in integrands]
        else:
            columns = [integrand.columns_for(method) for integrand in integrands]
            points = point_sets(method, count, 1 + max(map(max, columns)), group, own_seed)
            estimates = [
                integrand.function(points[..., own].astype(float)).mean(axis=1)
                for integrand, own in zip(integrands, columns, strict=True)
            ]
        errors.append(
            [np.square(found - i.value).mean() for found, i in zip(estimates, integrands, strict=True)]
        )
    return np.array(errors).T


def converge(
    label: str,
    method: Sampler | Neyman,
    integrands: list[Integrand],
    counts: list[int],
    trials: int,
    seed: int,
) -> list[Convergence]:
    if isinstance(method, Neyman):
        counts = [count for count in counts if count >= method.side**2] or counts
    else:
        with method.running():
            for count in counts:
                method.check_count(count)
    errors = np.array([squared_errors(method, integrands, count, trials, seed) for count in counts])
    found = []
    for integrand, by_count in zip(integrands, errors.swapaxes(0, 1), strict=True):
        means = [jackknifed_mean(groups) for groups in by_count]
        found.append(
            Convergence(
                label,
                integrand.name,
                integrand.description,
                counts,
                list(map(positive_estimate, means)),
                estimate(slope(counts, means)),
            )
        )
    return found
