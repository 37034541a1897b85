"""The entries of a study set against each other: on each scene, and on all scenes together."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from tracer.analysis import intervals, maps
from tracer.analysis.contest import Contest
from tracer.analysis.entries import Entry
from tracer.analysis.errors import Metric
from tracer.analysis.intervals import NAN, Estimate, jackknifed_mean, positive_estimate, ratio
from tracer.analysis.metrics import Reference, grey
from tracer.analysis.prefixes import Prefix

FEWEST_ROUNDS = 3


def _comparable_seconds(rivals: list[Entry]) -> dict[str, np.ndarray] | None:
    """Jackknifed, from the rounds in which one run of the program timed them all. None if those are few."""
    timed = [entry for entry in rivals if entry.evidence.pooled]
    together = np.array(
        [len(set(sittings)) == 1 for sittings in zip(*(e.evidence.sittings for e in timed), strict=True)]
    )
    if together.sum() < FEWEST_ROUNDS:
        return None
    times = {entry.sampler: np.array(entry.run.replicate_seconds) for entry in timed}
    return {
        name: jackknifed_mean(np.where(together, own, own[together].mean()), rivals[0].evidence.shared)
        for name, own in times.items()
    }


@dataclass
class SceneFindings:
    name: str
    reference: Reference
    cap: float
    entries: list[Entry]
    """The baseline's come first."""
    crops: list[maps.Crop]
    metric: Metric
    layouts: dict[str, str]
    """For each sampler, its first decisions and their dimensions, in words."""
    preferred_level: int | None = None
    refusals: dict[tuple[str, int], str] = field(init=False, default_factory=dict)
    """Why a sampler is left out at a count."""
    prefixes: list[Prefix] = field(init=False, default_factory=list)
    precision: float | None = field(init=False, default=None)
    """The half-width that was asked of its gains."""
    has_range: bool = field(init=False, default=False)
    """Whether a range of counts was asked for, so that samplers without prefixes stand as dots."""
    contests: dict[int, Contest] = field(init=False, default_factory=dict)
    slopes: dict[str, dict[str, Estimate]] = field(init=False, default_factory=dict)
    """Of relative variance against the count, capped and plain, for each sampler."""

    def __post_init__(self) -> None:
        for level in self.levels:
            self._hold_contest(level)
        for sampler in dict.fromkeys(entry.sampler for entry in self.entries):
            self.slopes[sampler] = self._slopes_of(self.of(sampler))
        self.crops = self.crops or self._telling_crops()

    @property
    def title(self) -> str:
        return (
            self.name if self.levels[0] else f"{self.name}, equal time ({self.baseline(0).seconds[0]:.2g} s)"
        )

    @property
    def counts_time(self) -> bool:
        """Whether scores are multiplied by their seconds."""
        return not self.levels[0] and self.metric.falls_with_time

    @property
    def baseline_name(self) -> str:
        return self.entries[0].sampler

    @property
    def shared(self) -> int:
        return self.entries[0].evidence.shared

    @property
    def own_samplers(self) -> set[str]:
        """The user's, as against the built-in ones."""
        return {entry.sampler for entry in self.entries if not entry.evidence.is_built_in}

    @property
    def biased_samplers(self) -> list[str]:
        """Those caught at any count."""
        return list(dict.fromkeys(entry.sampler for entry in self.entries if entry.biased))

    @property
    def doubts_the_reference(self) -> bool:
        """Built-in samplers are unbiased, so if one disagrees with a given reference, that is at fault."""
        return not self.shared and any(entry.biased and entry.evidence.is_built_in for entry in self.entries)

    @property
    def barred(self) -> list[str]:
        """A measure of error counts bias in."""
        return self.biased_samplers if self.metric.is_variance and not self.doubts_the_reference else []

    @property
    def levels(self) -> list[int]:
        return sorted({entry.level for entry in self.entries})

    @property
    def shown_level(self) -> int:
        """Unless one is preferred, the highest level among those with the most samplers."""
        return self.preferred_level or max(self.levels, key=lambda level: (len(self.at(level)), level))

    def at(self, level: int) -> list[Entry]:
        return [entry for entry in self.entries if entry.level == level]

    def absent_at(self, level: int) -> list[str]:
        present = {entry.sampler for entry in self.at(level)}
        return [sampler for sampler in self.slopes if sampler not in present]

    def of(self, sampler: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.sampler == sampler]

    def baseline(self, level: int) -> Entry:
        return self.at(level)[0]

    def curve_of(self, sampler: str) -> list[Entry | Prefix]:
        """Every count that has figures, in order."""
        points: list[Entry | Prefix] = [
            *self.of(sampler),
            *(p for p in self.prefixes if p.sampler == sampler),
        ]
        return sorted(points, key=lambda point: point.spp)

    def ranked_slope(self, sampler: str) -> Estimate:
        own = self.of(sampler)
        slope = intervals.slope([entry.spp for entry in own], [entry.score for entry in own])
        reliable = all(entry.statistics[self.metric.column].reliable for entry in own)
        return intervals.estimate(slope, 0, reliable, self.shared)

    def add_prefixes(self, prefixes: list[Prefix]) -> None:
        """At their counts they compete among themselves."""
        self.prefixes, self.has_range, column = prefixes, True, self.metric.column
        by_count = defaultdict(list)
        for prefix in prefixes:
            by_count[prefix.spp].append(prefix)
        for rivals in by_count.values():
            doubtful = {prefix.sampler for prefix in rivals if not prefix.statistics[column].reliable}
            contest = Contest(
                {p.sampler: p.scores[column] for p in rivals}, self.shared, doubtful, self.barred
            )
            for prefix in rivals:
                prefix.rank = contest.rank(prefix.sampler)
                if rivals[0].sampler == self.baseline_name:
                    prefix.statistics["gain"] = contest.gain(prefix.sampler)
                    self._set_prefix_against(rivals[0], prefix)

    def _set_prefix_against(self, baseline: Prefix, prefix: Prefix) -> None:
        def gain_in(name: str, factor: int = 1) -> Estimate:
            reliable = baseline.statistics[name].reliable and prefix.statistics[name].reliable
            gains = ratio(baseline.scores[name], prefix.scores[name])
            return positive_estimate(gains * factor, reliable, self.shared)

        prefix.statistics["gain_untrimmed"] = gain_in("rel_variance_untrimmed")
        if (pooled := baseline.above.evidence.pooled) and pooled.is_independent:
            prefix.statistics["equivalent_spp"] = gain_in("rel_variance", prefix.spp)

    def _slopes_of(self, own: list[Entry]) -> dict[str, Estimate]:
        def slope(name: str, values: list[np.ndarray], shared: int) -> Estimate:
            reliable = all(entry.statistics[name].reliable for entry in own)
            return intervals.estimate(
                intervals.slope([entry.spp for entry in own], values), 0, reliable, shared
            )

        return {
            "slope": slope("rel_variance", [entry.rel_variance for entry in own], self.shared),
            "slope_untrimmed": slope("rel_variance_untrimmed", [entry.noise.jackknifed for entry in own], 0),
        }

    def _telling_crops(self) -> list[maps.Crop]:
        errors = (
            np.square(e.image - self.reference.image)
            if e.noise.variance_map is None
            else e.noise.variance_map
            for e in self.at(self.shown_level)
        )
        return maps.telling_crops([grey(error * self.reference.weights) for error in errors])

    def _hold_contest(self, level: int) -> None:
        """Equal times are never quite equal, so there the time taken is allowed for."""
        rivals = self.at(level)
        contest = self.contests[level] = Contest(
            {entry.sampler: entry.score * (entry.seconds if self.counts_time else 1) for entry in rivals},
            self.shared,
            {entry.sampler for entry in rivals if not entry.statistics[self.metric.column].reliable},
            self.barred,
        )
        timed_apart = _comparable_seconds(rivals) is None
        for entry in rivals:
            entry.rank = contest.rank(entry.sampler)
            entry.statistics["gain"] = contest.gain(entry.sampler)
            self._set_against(rivals[0], entry)
            for name in ("seconds", "efficiency"):
                entry.statistics[name] = entry.statistics[name].unless(timed_apart)

    def _set_against(self, baseline: Entry, entry: Entry) -> None:
        ours, theirs = entry.evidence.pooled, baseline.evidence.pooled
        entry.statistics |= dict.fromkeys(("equivalent_spp", "gain_untrimmed"), Estimate())
        costs = ratio(entry.seconds, baseline.seconds) if self.counts_time else np.ones(len(baseline.seconds))
        entry.cost = float(costs[0])
        if baseline.errors and entry.errors:
            entry.gain_map = maps.error_gain_map(baseline.errors, entry.errors, entry.cost)
        if not (ours and theirs):
            return
        # Only independent samples are known to have a variance of 1 / count.
        if theirs.is_independent:
            matching = ratio(baseline.rel_variance, entry.rel_variance) * baseline.spp
            entry.statistics["equivalent_spp"] = positive_estimate(
                matching, entry.statistics["gain"].reliable, self.shared
            )
        plain = ratio(
            baseline.noise.jackknifed, entry.noise.jackknifed * costs[: len(entry.noise.jackknifed)]
        )
        reliable = entry is baseline or all(e.noise.rel_variance.reliable for e in (entry, baseline))
        entry.statistics["gain_untrimmed"] = positive_estimate(plain, reliable)
        if self.metric.is_variance:
            entry.gain_map = maps.gain_map(theirs, ours, positive_estimate(costs, shared=self.shared))


@dataclass(frozen=True)
class Overall:
    """Geometric means over the scenes that have any noise."""

    sampler: str
    level: int
    gain: Estimate
    efficiency_gain: Estimate
    rank: int | None
    tied: bool


def _noisy(scenes: list[SceneFindings], level: int) -> list[SceneFindings]:
    return [scene for scene in scenes if scene.baseline(level).score[0] > 0] or scenes


def _geometric_mean(factors: list[np.ndarray]) -> np.ndarray:
    return np.prod(np.power(np.broadcast_arrays(*factors), 1 / len(factors)), axis=0)


def overall_contest(scenes: list[SceneFindings], level: int) -> Contest:
    """It is as doubtful as any of its parts."""
    parts = [scene.contests[level] for scene in _noisy(scenes, level)]
    return Contest(
        {name: _geometric_mean([part.scores[name] for part in parts]) for name in parts[0].scores},
        parts[0].shared,
        {name for part in parts for name in part.doubtful},
        {name for scene in scenes for name in scene.barred},
    )


def _in_efficiency(contest: Contest, scenes: list[SceneFindings], level: int) -> Contest:
    if not level:
        return contest
    times = [_comparable_seconds(scene.at(level)) or {} for scene in _noisy(scenes, level)]
    costs = {
        name: _geometric_mean([own.get(name, np.array([NAN])) for own in times]) for name in contest.scores
    }
    return replace(contest, scores={name: score * costs[name] for name, score in contest.scores.items()})


def summarise(scenes: list[SceneFindings]) -> list[Overall]:
    found = []
    for level in scenes[0].levels:
        contest = overall_contest(scenes, level)
        timed = _in_efficiency(contest, scenes, level)
        found += [
            Overall(name, level, contest.gain(name), timed.gain(name), *contest.rank(name))
            for name in contest.scores
        ]
    return found


def widest(scenes: list[SceneFindings]) -> float:
    """The half-width of the least certain gain among those that are ranked."""
    gains = (entry.statistics["gain"] for scene in scenes for entry in scene.entries if entry.rank.place)
    return max((gain.half_width for gain in gains if np.isfinite(gain.half_width)), default=0.0)
