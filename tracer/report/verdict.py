"""A study's answer in words: who wins, over whom, by how much, who ties, and what could not be told."""

import math
from collections.abc import Iterator, Sequence

from tracer.analysis.contest import Contest
from tracer.analysis.entries import Entry
from tracer.analysis.findings import SceneFindings, overall_contest
from tracer.analysis.intervals import LEVEL, Estimate
from tracer.report.tables import figure

DISAGREEMENT = 1.2
"""The factor by which the capped and the uncapped figures must differ for the verdict to say so."""
MOST_NAMED = 5


def _listing(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} others"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _verb(names: Sequence[str], one: str, several: str) -> str:
    return f"{_listing(names)} {one if len(names) == 1 else several}"


def _budget(level: int) -> str:
    return f"{level} spp" if level else "equal time"


def _interval(gain: Estimate) -> str:
    return f"95% interval {figure(gain.low)} to {figure(gain.high)}"


def _margin(contest: Contest, name: str, over: str) -> str:
    gain = contest.gain(name, over)
    if not math.isfinite(gain.value):
        return f"no variance left, unlike {over}"
    return f"{figure(gain.value)}× less variance than {over} ({_interval(gain)})"


def _outcome(contest: Contest) -> str:
    if not contest.order or not any(contest.scores[name][0] for name in contest.order):
        return "there is no noise to compare"
    (best, *close), baseline = contest.groups[0], contest.baseline
    if len(contest.order) == 1:
        return f"{best} has no rival to be ranked against"
    if not close:
        runner_up = contest.order[1]
        if baseline in (best, runner_up) or baseline not in contest.order:
            return f"{best} wins, with {_margin(contest, best, runner_up)}"
        lead = figure(contest.gain(best, runner_up).value)
        return f"{best} wins, with {_margin(contest, best, baseline)} and {lead}× less than {runner_up}"
    leaders = _listing([best, *close])
    # The best of several looks better than it is, so it has to clear a higher bar (Bonferroni).
    strict = 1 - (1 - LEVEL) / (len(contest.order) - 1)
    if baseline in close and contest.beats(best, baseline, strict):
        rivals = [name for name in close if not contest.beats(best, name, strict)]
        rest = f"cannot be told from {_listing(rivals)}" if rivals else "is the best"
        return f"{best} has {_margin(contest, best, baseline)}, and {rest}"
    if baseline in (best, *close):
        if len(contest.groups) > 1:
            return f"{leaders} tie for first, with {_margin(contest, best, contest.groups[1][0])} for {best}"
        other = close[0] if best == baseline else best
        gain = contest.gain(other)
        if gain.low == gain.high:
            return f"there is no winner: {leaders} have the same variance"
        margin = f"a gain of {figure(gain.value)}× for {other} ({_interval(gain)})"
        return f"there is no winner: {leaders} tie, with {margin}"
    return f"{leaders} tie for first, with {_margin(contest, best, baseline)} for {best}"


def _differs(a: float, b: float) -> bool:
    return a > DISAGREEMENT * b or b > DISAGREEMENT * a


def _without_the_cap(entry: Entry, baseline: Entry) -> str | None:
    """What the plain figures say of this entry, if that is something else."""
    plain = entry.statistics["gain_untrimmed"]
    uncapped = [e.statistics["rel_variance_untrimmed"].value for e in (entry, baseline)]
    capped = [e.statistics["rel_variance"].value for e in (entry, baseline)]
    gap = _differs(plain.value, entry.statistics["gain"].value)
    if (
        not (gap or any(a > DISAGREEMENT * b for a, b in zip(uncapped, capped, strict=True)))
        or not min(capped) > 0
    ):
        return None
    trust = _interval(plain) if plain.reliable else "too heavy-tailed to trust"
    return (
        f"with every sample left uncapped, {entry.sampler} has {figure(uncapped[0] / capped[0])} "
        f"times the variance and a gain of {figure(plain.value)}× ({trust})"
    )


def _disagreements(scenes: list[SceneFindings], level: int, name: str) -> Iterator[str]:
    found = {}
    for scene in scenes:
        (entry,) = (entry for entry in scene.at(level) if entry.sampler == name)
        if text := _without_the_cap(entry, scene.baseline(level)):
            found[scene.name] = f"the figures count samples up to a brightness of {scene.cap:g}, and {text}"
    if len(scenes) == 1:
        yield from found.values()
    elif found:
        yield f"figures that count bright samples in full disagree with these on {_listing([*found])}"


def _reservations(scenes: list[SceneFindings], level: int, contest: Contest) -> Iterator[str]:
    for group in contest.groups[1:]:
        if len(group) > 1:
            yield f"{_listing(group)} tie"
    others = {other: overall_contest(scenes, other).groups for other in scenes[0].levels if other != level}
    for other, groups in others.items():
        if groups and contest.groups and not set(groups[0]) & set(contest.groups[0]):
            yield f"at {_budget(other)} {_verb(groups[0], 'wins', 'lead')}"
    if barred := [name for name in contest.scores if name in contest.barred]:
        yield f"{_verb(barred, 'is', 'are')} biased, and so not ranked"
    if any(scene.doubts_the_reference for scene in scenes):
        yield "the given reference disagrees with an unbiased sampler, so bias could not be judged"
    if fixed := [entry.sampler for entry in scenes[0].at(level) if not entry.run.randomised]:
        yield f"{_verb(fixed, 'is', 'are')} not randomised, and so without a variance to rank"
    if doubtful := [name for name in contest.order if name in contest.doubtful]:
        yield f"the variance of {_listing(doubtful)} rests on a few pixels, so these figures are rough"
    if rivals := [name for name in contest.order if name != contest.baseline]:
        yield from _disagreements(scenes, level, rivals[0])


def verdict(scenes: list[SceneFindings]) -> str:
    """For the count that the sheet shows, and for all scenes together."""
    level = scenes[0].shown_level
    contest = overall_contest(scenes, level)
    place = f"On {scenes[0].name}" if len(scenes) == 1 else f"Over {len(scenes)} scenes"
    sentences = [f"{place} at {_budget(level)}, {_outcome(contest)}."]
    if reservations := "; ".join(_reservations(scenes, level, contest)):
        sentences.append(f"Note that {reservations}.")
    return " ".join(sentences)
