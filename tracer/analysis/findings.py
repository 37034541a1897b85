"""The numbers and maps of a study: for each render, each scene, and all scenes together."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tracer.analysis import intervals, maps, metrics
from tracer.analysis.intervals import Estimate, jackknifed_mean, positive_estimate, ratio
from tracer.analysis.metrics import Noise, Reference
from tracer.engine.record import RunRecord
from tracer.samplers.independent import Independent


@dataclass
class Entry:
    """One sampler at one count, on one scene."""

    sampler: str
    level: int
    """The entries of a level compete: it is their count, or 0 when they have equal time."""
    run: RunRecord
    image: np.ndarray
    noise: Noise
    spectrum: np.ndarray
    seconds: np.ndarray
    """Jackknifed, for one replicate."""
    bias_p: float
    statistics: dict[str, Estimate]
    gain_map: np.ndarray | None = None
    rank: int | None = None
    tied: bool = False

    @property
    def spp(self) -> int:
        return self.run.spp

    @property
    def is_independent(self) -> bool:
        """Whether it is our own independent sampler, whatever it or any other is called."""
        return self.run.sampler_hash == Independent().fingerprint(self.spp).code and not self.run.adaptive

    @property
    def score(self) -> np.ndarray:
        """What it competes on. Equal times are never quite equal, so the time taken is allowed for."""
        return self.noise.rel_variance * (1 if self.level else self.seconds)

    @property
    def biased(self) -> bool:
        return self.bias_p < metrics.BIAS_ALARM


def measure(
    sampler: str,
    level: int,
    run: RunRecord,
    replicates: np.ndarray,
    reference: Reference,
    display: Callable[[np.ndarray], np.ndarray],
) -> Entry:
    """`display` turns radiance into the 8-bit picture that FLIP judges."""
    noise = metrics.measure_noise(replicates, reference)
    seconds = jackknifed_mean(np.array(run.replicate_seconds))
    shown = display(reference.image)
    flips = np.array(
        [metrics.flip(display(image), shown)[0] for image in replicates[: metrics.FLIP_REPLICATES]]
    )
    bias, bias_p = metrics.bias(replicates, reference)
    statistics = {
        "variance": positive_estimate(noise.variance, noise.reliable[0]),
        "rel_variance": positive_estimate(noise.rel_variance, noise.reliable[1]),
        "rel_variance_untrimmed": positive_estimate(noise.rel_variance_untrimmed, noise.reliable[2]),
        "mse": metrics.squared_error(replicates, reference, relative=False),
        "rel_mse": metrics.squared_error(replicates, reference, relative=True),
        "bias": bias,
        "flip": positive_estimate(jackknifed_mean(flips)),
        "seconds": positive_estimate(seconds),
        "efficiency": positive_estimate(ratio(1, noise.rel_variance * seconds), noise.reliable[1]),
    }
    spectrum = maps.error_spectrum(replicates, reference.image if noise.variance_map is None else noise.mean)
    return Entry(sampler, level, run, np.array(replicates[0]), noise, spectrum, seconds, bias_p, statistics)


@dataclass
class SceneFindings:
    name: str
    reference: Reference
    entries: list[Entry]
    """The baseline's come first."""
    crops: list[maps.Crop]
    preferred_level: int | None = None
    slopes: dict[str, dict[str, Estimate]] = field(init=False, default_factory=dict)
    """Of relative variance against the count, trimmed and untrimmed, for each sampler."""

    def __post_init__(self) -> None:
        for level in self.levels:
            self._hold_contest(self.at(level))
        for sampler in dict.fromkeys(entry.sampler for entry in self.entries):
            own = self.of(sampler)
            self.slopes[sampler] = {
                name: intervals.estimate(
                    intervals.slope(
                        [entry.spp for entry in own], [getattr(entry.noise, name) for entry in own]
                    ),
                    reliable=all(entry.statistics[name].reliable for entry in own),
                )
                for name in ("rel_variance", "rel_variance_untrimmed")
            }
        if not self.crops:
            weights = self.reference.weights
            errors = (
                np.square(e.image - self.reference.image)
                if e.noise.variance_map is None
                else e.noise.variance_map
                for e in self.at(self.shown_level)
            )
            self.crops = maps.telling_crops([metrics.grey(error * weights) for error in errors])

    @property
    def title(self) -> str:
        return (
            self.name if self.levels[0] else f"{self.name}, equal time ({self.baseline(0).seconds[0]:.2g} s)"
        )

    @property
    def baseline_name(self) -> str:
        return self.entries[0].sampler

    @property
    def biased_samplers(self) -> list[str]:
        """Those caught at any count."""
        return list(dict.fromkeys(entry.sampler for entry in self.entries if entry.biased))

    @property
    def levels(self) -> list[int]:
        return sorted({entry.level for entry in self.entries})

    @property
    def shown_level(self) -> int:
        """Unless one is preferred, the highest level among those with the most samplers."""
        return self.preferred_level or max(self.levels, key=lambda level: (len(self.at(level)), level))

    def at(self, level: int) -> list[Entry]:
        return [entry for entry in self.entries if entry.level == level]

    def of(self, sampler: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.sampler == sampler]

    def baseline(self, level: int) -> Entry:
        return self.at(level)[0]

    def _hold_contest(self, rivals: list[Entry]) -> None:
        baseline = self.baseline(rivals[0].level)
        ranks = intervals.ranks([entry.score for entry in rivals])
        for entry, (rank, tied) in zip(rivals, ranks, strict=True):
            entry.rank, entry.tied = rank, tied
            matching = ratio(baseline.noise.rel_variance, entry.noise.rel_variance) * baseline.spp
            reliable = entry is baseline or all(
                e.statistics["rel_variance"].reliable for e in (entry, baseline)
            )
            entry.statistics["gain"] = positive_estimate(ratio(baseline.score, entry.score), reliable)
            # Only independent samples are known to have a variance of 1 / count.
            is_known = baseline.is_independent
            entry.statistics["equivalent_spp"] = (
                positive_estimate(matching, reliable) if is_known else Estimate()
            )
            if entry.noise.relative is not None and baseline.noise.relative is not None:
                entry.gain_map = maps.gain_map(baseline.noise.relative, entry.noise.relative)


@dataclass(frozen=True)
class Overall:
    """Geometric means over the scenes that have any noise."""

    sampler: str
    level: int
    gain: Estimate
    efficiency_gain: Estimate
    rank: int | None
    tied: bool


def summarise(scenes: list[SceneFindings]) -> list[Overall]:
    def geometric_mean(factors: list[np.ndarray]) -> np.ndarray:
        return np.prod(np.broadcast_arrays(*factors), axis=0) ** (1 / len(factors))

    found = []
    for level in sorted({level for scene in scenes for level in scene.levels}):
        present = [scene for scene in scenes if level in scene.levels]
        noisy = [scene for scene in present if scene.baseline(level).noise.rel_variance[0] > 0] or present
        gains: dict[str, list[np.ndarray]] = {}
        speeds: dict[str, list[np.ndarray]] = {}
        for scene in noisy:
            baseline = scene.baseline(level)
            for entry in scene.at(level):
                gains.setdefault(entry.sampler, []).append(ratio(baseline.score, entry.score))
                speeds.setdefault(entry.sampler, []).append(
                    ratio(baseline.seconds, entry.seconds) if level else np.ones(1)
                )
        means = {sampler: geometric_mean(factors) for sampler, factors in gains.items()}
        ranks = intervals.ranks([ratio(1, mean) for mean in means.values()])
        for (sampler, mean), (rank, tied) in zip(means.items(), ranks, strict=True):
            efficiency = positive_estimate(mean * geometric_mean(speeds[sampler]))
            found.append(Overall(sampler, level, positive_estimate(mean), efficiency, rank, tied))
    return found
