"""The numbers and maps of one sampler at one count."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tracer.analysis import maps, metrics
from tracer.analysis.bias import BIAS_ALARM, mean_error
from tracer.analysis.contest import Rank
from tracer.analysis.errors import BLUR_WIDTHS, METRICS, Display, ErrorMap, Metric, blurred_error, error_maps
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
    errors: ErrorMap | None = None
    """Of the metric that is ranked, unless that is variance."""
    by_blur: list[Estimate] = field(default_factory=list)
    """Where blurred error is ranked: its value at each of `BLUR_WIDTHS`."""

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
    def score(self) -> np.ndarray:
        """What is ranked."""
        return jackknifed_mean(self.errors.totals, self.evidence.shared) if self.errors else self.rel_variance

    @property
    def seconds(self) -> np.ndarray:
        return jackknifed_mean(np.array(self.run.replicate_seconds), self.evidence.shared)

    @cached_property
    def ranked_map(self) -> np.ndarray | None:
        """For pictures, and times `cost`. Relative variance is pooled below the cap and plain above it."""
        if self.errors:
            return (self.cost * np.maximum(self.errors.mean, 0)).astype(np.float32)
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
    display: Display,
    metric: Metric,
) -> Entry:
    spp, shared = evidence.run.spp, evidence.shared
    noise = measure_noise(replicates, reference, spp, evidence.tail)
    errors = None if metric.is_variance else ErrorMap.of(error_maps(metric, replicates, reference, display))
    if errors and metric.name == "flip":
        flips = errors.totals
    else:
        few = replicates[: metrics.FLIP_REPLICATES]
        flips = np.array([one.mean() for one in error_maps(METRICS["flip"], few, reference, display)])
    spectrum = maps.error_spectrum(replicates, reference.image if noise.variance_map is None else noise.mean)
    entry = Entry(sampler, level, evidence, np.array(replicates[0]), noise, spectrum, {}, errors=errors)
    reliable = not evidence.pooled or evidence.pooled.reliable
    entry.statistics |= {
        "variance": noise.variance,
        "rel_variance": positive_estimate(entry.rel_variance, reliable, shared),
        "rel_variance_untrimmed": noise.rel_variance,
        "mse": metrics.squared_error(replicates, reference, False, spp).unless(evidence.tail.in_variance),
        "rel_mse": metrics.squared_error(replicates, reference, True, spp).unless(evidence.tail.in_relative),
        "bias": mean_error(replicates, reference),
        "flip": positive_estimate(jackknifed_mean(flips)),
        "seconds": positive_estimate(entry.seconds, shared=shared),
        "efficiency": positive_estimate(ratio(1, entry.rel_variance * entry.seconds), reliable, shared),
    }
    is_doubtful = not entry.statistics["rel_mse"].reliable
    entry.statistics["blurred"] = blurred_error(replicates, reference, metric.blur).unless(is_doubtful)
    if metric.name == "blurred":
        entry.by_blur = [
            blurred_error(replicates, reference, width).unless(is_doubtful) for width in BLUR_WIDTHS
        ]
    return entry
