"""The headline variance: of capped samples, with the variance of one sample pooled over all renders.

docs/variance.md derives it. For a render with N samples per pixel, let V be the variance of its replicates,
and S the mean spread of the samples within a pixel plus V. Every unbiased sampler has the same expectation of
S: the variance of one sample. So

    V - weight * (S - S pooled over all renders) / N

has the expectation of V, and the luck of one bright sample, which V and S / N share, drops out.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracer.analysis.intervals import without_bias
from tracer.analysis.metrics import grey, is_well_founded, relative_weights

ROUNDING = 1e-6
NEIGHBOURHOOD = 7
"""The side of the square from which a pixel takes its own weight."""


@dataclass(frozen=True, eq=False)
class CappedRender:
    """The arrays have the shape (replicates, height, width, 3), and may be on disk."""

    means: np.ndarray
    spreads: np.ndarray
    spp: int
    in_pool: bool
    """Whether each of its samples is known, or has been seen, to have the right distribution."""
    is_independent: bool = False

    @property
    def samples(self) -> int:
        return self.spp * len(self.means)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.means.mean(axis=0, dtype=float).astype(np.float32)

    @cached_property
    def squares(self) -> np.ndarray:
        """The sum over replicates of the squared distance from `mean`."""
        return sum((np.square(image - self.mean) for image in self.means), np.zeros(self.mean.shape)).astype(
            np.float32
        )

    @cached_property
    def mean_spread(self) -> np.ndarray:
        return self.spreads.mean(axis=0, dtype=float).astype(np.float32)

    def mean_without(self, number: int | None) -> np.ndarray:
        if number is None:
            return self.mean
        return self.mean - (self.means[number] - self.mean) / np.float32(len(self.means) - 1)

    def totals(self, weights: np.ndarray, without: int | None) -> tuple[float, float]:
        """V and S as weighted means over the image, from all replicates or from all but one."""

        def mean_of(layer: np.ndarray) -> float:
            return float(np.einsum("i,i", weights.ravel(), layer.ravel(), dtype=float)) / layer.size

        count, squares, spread = len(self.means), mean_of(self.squares), mean_of(self.mean_spread)
        if without is not None:
            squares -= mean_of(np.square(self.means[without] - self.mean)) * count / (count - 1)
            spread += (spread - mean_of(self.spreads[without])) / (count - 1)
            count -= 1
        variance = max(squares, 0.0) / (count - 1)
        return variance, spread + variance


class Scatter(NamedTuple):
    """Maps of relative variance in grey."""

    own: np.ndarray
    as_if_independent: np.ndarray
    """V, and S / N."""
    own_noise: np.ndarray
    common_noise: np.ndarray
    control_noise: np.ndarray
    """The variance of the first, the covariance of the two, and the variance of the second."""
    replicates: int

    def noise_with(self, weight: np.ndarray | float) -> np.ndarray:
        """The variance of `own - weight * as_if_independent`."""
        noise = self.own_noise - 2 * weight * self.common_noise + weight**2 * self.control_noise
        return np.maximum(noise, ROUNDING * self.own_noise)


def scatter_of(render: CappedRender, weights: np.ndarray) -> Scatter:
    """By the jackknife. A step is how far a figure moves when one replicate is left out."""
    count = len(render.means)
    own = grey(render.squares * weights).astype(float) / (count - 1)
    mean_spread = grey(render.mean_spread * weights)
    noises = np.zeros((3, *own.shape))
    for image, spread in zip(render.means, render.spreads, strict=True):
        term = grey(np.square(image - render.mean) * weights).astype(float) * (count / (count - 1))
        step = (term - own) / (count - 2)
        control_step = ((grey(spread * weights) - mean_spread) / (count - 1) + step) / render.spp
        noises += step * step, step * control_step, control_step * control_step
    own_noise, common_noise, control_noise = noises * ((count - 1) / count)
    return Scatter(own, (mean_spread + own) / render.spp, own_noise, common_noise, control_noise, count)


def control_weight(common_noise: np.ndarray | float, control_noise: np.ndarray | float) -> np.ndarray:
    """The slope of V's noise on that of S / N. Near 1 where bright samples decide, and 0 where strata do."""
    return np.clip(common_noise / (control_noise + 1e-300), 0, 1)


def local_weight(*scatters: Scatter) -> np.ndarray:
    """For each pixel, from its neighbours alone: a weight that knew the pixel's own luck would bias it."""
    ring = np.ones((NEIGHBOURHOOD, NEIGHBOURHOOD))
    ring[NEIGHBOURHOOD // 2, NEIGHBOURHOOD // 2] = 0
    common, control = np.sum([(scatter.common_noise, scatter.control_noise) for scatter in scatters], axis=0)
    return control_weight(*(ndimage.correlate(noise, ring, mode="constant") for noise in (common, control)))


@dataclass(frozen=True)
class Pooled:
    """What the pool says of one render."""

    rel_variance: np.ndarray
    """Jackknifed, over the replicates and then over the reference's."""
    reliable: bool
    scatter: Scatter
    independent_map: np.ndarray | None
    """The relative variance that independent samples have at its count. None outside the pool."""
    is_independent: bool
    weights: np.ndarray
    """What makes a variance relative."""
    control_weight: float

    def map_with(self, weight: np.ndarray | float) -> np.ndarray:
        if self.independent_map is None:
            return self.scatter.own
        return self.scatter.own - weight * (self.scatter.as_if_independent - self.independent_map)

    @cached_property
    def map(self) -> np.ndarray:
        """The steadiest map of the headline. Its variances are unbiased, so a few come out negative."""
        if self.is_independent and self.independent_map is not None:
            return self.independent_map
        return self.map_with(local_weight(self.scatter))


class Pool:
    """Renders of one scene, all with equally many replicates, and the reference's render if there is one."""

    def __init__(
        self, renders: list[CappedRender], reference: CappedRender | None, given: np.ndarray | None
    ) -> None:
        """Variance is relative to a `given` image, or else to the mean of the pool."""
        self._renders, self._reference, self._given = renders, reference, given
        everyone = [*renders, *filter(None, [reference])]
        in_all = sum(render.samples for render in everyone if render.in_pool)
        self._shares = {render: render.samples / in_all for render in everyone if render.in_pool}
        self.shared = len(reference.means) if reference else 0

        rows = []
        for omitted in self._omissions():
            weights = self._weights_without(omitted)
            rows.append([render.totals(weights, omitted.get(render)) for render in everyone])
        variances, one_sample = np.transpose(rows, (2, 1, 0))
        self._variance = dict(zip(everyone, variances, strict=True))
        self._one_sample = dict(zip(everyone, one_sample, strict=True))
        self._weights = self._weights_without({}).astype(np.float32)
        self._scatter = {render: scatter_of(render, self._weights) for render in everyone}

    def _omissions(self) -> Iterator[dict[CappedRender, int]]:
        """Renders with one seed are related replicate by replicate, so each is left out of all at once."""
        yield {}
        yield from (dict.fromkeys(self._renders, number) for number in range(len(self._renders[0].means)))
        yield from ({self._reference: number} for number in range(self.shared) if self._reference)

    def _mean(self, value_of: Callable[[CappedRender], np.ndarray]) -> np.ndarray:
        """Over the pool, in which every sample counts alike."""
        return np.asarray(sum(share * value_of(render) for render, share in self._shares.items()))

    def _weights_without(self, omitted: dict[CappedRender, int]) -> np.ndarray:
        if self._given is not None:
            return relative_weights(self._given)
        return relative_weights(self._mean(lambda render: render.mean_without(omitted.get(render))))

    @cached_property
    def _one_sample_map(self) -> np.ndarray:
        return self._mean(lambda render: render.spp * self._scatter[render].as_if_independent)

    def _control_weight(self, render: CappedRender) -> float:
        scatter = self._scatter[render]
        return float(control_weight(scatter.common_noise.sum(), scatter.control_noise.sum()))

    def one_sample(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """S over the pool, jackknifed: with these fixed weights, and as the headline has it."""

        def fixed(render: CappedRender) -> np.ndarray:
            return np.array([render.totals(weights, omitted.get(render))[1] for omitted in self._omissions()])

        if not self._shares:
            return np.ones(1), np.ones(1)
        return self._mean(fixed), without_bias(self._mean(lambda one: self._one_sample[one]), self.shared)

    def _rel_variance(self, render: CappedRender) -> np.ndarray:
        if not render.in_pool:
            return self._variance[render]
        one_sample = self._mean(lambda one: self._one_sample[one])
        if render.is_independent:
            return one_sample / render.spp
        weight = self._control_weight(render)
        steadier = self._variance[render] - weight * (self._one_sample[render] - one_sample) / render.spp
        return steadier if (steadier > 0).all() else self._variance[render]

    def _is_reliable(self, render: CappedRender) -> bool:
        if render.in_pool and render.is_independent:
            return is_well_founded(self._one_sample_map)
        # Those with more samples have seen events that this render may have missed.
        witness = self._reference or max(self._scatter, key=lambda other: other.samples)
        implied = self._scatter[witness].own * (witness.spp / render.spp)
        # However well they are placed, N samples that cannot be negative leave this much variance.
        mean = witness.mean
        least = grey(((witness.mean_spread + np.square(mean)) / render.spp - np.square(mean)) * self._weights)
        return is_well_founded(np.maximum.reduce([self._scatter[render].own, implied, least]))

    def of(self, render: CappedRender) -> Pooled:
        return Pooled(
            # Noise in the weights would raise the figure, and the more so with few replicates.
            without_bias(self._rel_variance(render), self.shared),
            self._is_reliable(render),
            self._scatter[render],
            self._one_sample_map / render.spp if render.in_pool else None,
            render.is_independent,
            self._weights,
            self._control_weight(render),
        )
