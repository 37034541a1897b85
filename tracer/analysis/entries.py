"""The numbers and maps of one sampler at one count."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracer.analysis import maps, metrics
from tracer.analysis.bias import BIAS_ALARM, mean_error
from tracer.analysis.contest import Rank
from tracer.analysis.intervals import NAN, Estimate, jackknifed_mean, positive_estimate, ratio
from tracer.analysis.metrics import Reference, grey
from tracer.analysis.noise import Noise, Tail, measure_noise
from tracer.analysis.pooling import Pooled
from tracer.engine.record import RunRecord


@dataclass(frozen=True)
class Evidence:
    """What is known of a render before its own images are measured."""

    run: RunRecord
    sittings: tuple[str, ...]
    """For each replicate, which run of the program timed it."""
    is_built_in: bool
    bias_p: float
    tail: Tail
    pooled: Pooled | None
    shared: int


@dataclass
class Entry:
    """One sampler at one count, on one scene."""

    sampler: str
    level: int
    """The entries of a level compete: it is their count, or 0 when they have equal time."""
    evidence: Evidence
    image: np.ndarray
    noise: Noise
    spectrum: np.ndarray
    statistics: dict[str, Estimate]
    gain_map: np.ndarray | None = None
    rank: Rank = Rank()
    cost: float = 1.0
    """At equal time, its seconds over the baseline's."""

    @property
    def run(self) -> RunRecord:
        return self.evidence.run

    @property
    def spp(self) -> int:
        return self.run.spp

    @property
    def biased(self) -> bool:
        return self.evidence.bias_p < BIAS_ALARM

    @property
    def rel_variance(self) -> np.ndarray:
        """Jackknifed, like `seconds`."""
        return self.evidence.pooled.rel_variance if self.evidence.pooled else np.array([NAN])

    @property
    def seconds(self) -> np.ndarray:
        return jackknifed_mean(np.array(self.run.replicate_seconds), self.evidence.shared)

    @cached_property
    def ranked_map(self) -> np.ndarray | None:
        """For pictures: relative variance times `cost`, pooled below the cap and plain above it."""
        if not (pooled := self.evidence.pooled) or self.noise.variance_map is None:
            return None
        plain = grey(self.noise.variance_map * pooled.weights)
        steady = pooled.map + plain - pooled.scatter.own
        return (self.cost * np.where(steady > 0, steady, plain)).astype(np.float32)


def measure(
    sampler: str,
    level: int,
    evidence: Evidence,
    replicates: np.ndarray,
    reference: Reference,
    display: Callable[[np.ndarray], np.ndarray],
) -> Entry:
    """`display` turns radiance into the 8-bit picture that FLIP judges."""
    spp, shared = evidence.run.spp, evidence.shared
    noise, shown = measure_noise(replicates, reference, spp, evidence.tail), display(reference.image)
    flips = [metrics.flip(display(image), shown)[0] for image in replicates[: metrics.FLIP_REPLICATES]]
    spectrum = maps.error_spectrum(replicates, reference.image if noise.variance_map is None else noise.mean)
    entry = Entry(sampler, level, evidence, np.array(replicates[0]), noise, spectrum, {})
    reliable = not evidence.pooled or evidence.pooled.reliable
    entry.statistics |= {
        "variance": noise.variance,
        "rel_variance": positive_estimate(entry.rel_variance, reliable, shared),
        "rel_variance_untrimmed": noise.rel_variance,
        "mse": metrics.squared_error(replicates, reference, False, spp).unless(evidence.tail.in_variance),
        "rel_mse": metrics.squared_error(replicates, reference, True, spp).unless(evidence.tail.in_relative),
        "bias": mean_error(replicates, reference),
        "flip": positive_estimate(jackknifed_mean(np.array(flips))),
        "seconds": positive_estimate(entry.seconds, shared=shared),
        "efficiency": positive_estimate(ratio(1, entry.rel_variance * entry.seconds), reliable, shared),
    }
    return entry
