"""A study's answer in words: who wins, over whom, by how much, who ties, and what could not be told."""

import math
from collections.abc import Iterator, Sequence

from tracer.analysis.contest import Contest
from tracer.analysis.entries import Entry
from tracer.analysis.findings import SceneFindings, overall_contest, widest
from tracer.analysis.intervals import LEVEL, Estimate
from tracer.report.tables import figure

DISAGREEMENT = 1.2
"""The factor by which the capped and the uncapped figures must differ for the verdict to say so."""
MOST_NAMED = 5


def listing(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} others"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _verb(names: Sequence[str], one: str, several: str) -> str:
    return f"{listing(names)} {one if len(names) == 1 else several}"


def _noun(scenes: list[SceneFindings]) -> str:
    return "variance" if scenes[0].metric.is_variance else scenes[0].metric.quantity


def _budget(level: int) -> str:
    return f"{level} spp" if level else "equal time"


def _interval(gain: Estimate) -> str:
    return f"95% interval {figure(gain.low)} to {figure(gain.high)}"


def _margin(contest: Contest, name: str, over: str, noun: str) -> str:
    gain = contest.gain(name, over)
    if not math.isfinite(gain.value):
        return f"no {noun} left, unlike {over}"
    if not gain.reliable or not math.isfinite(gain.low):
        return f"roughly {figure(gain.value)}× less {noun} than {over}"
    return f"{figure(gain.value)}× less {noun} than {over} ({_interval(gain)})"


def _leaders(contest: Contest) -> list[str]:
    """Those of the first rank that none of it beats, with Bonferroni's allowance for the many pairs."""
    first = contest.groups[0]
    strict = 1 - (1 - LEVEL) / max(math.comb(len(first), 2), 1)
    return [name for name in first if not any(contest.beats(other, name, strict) for other in first)]


def _no_winner(contest: Contest, noun: str) -> str:
    other = next(name for name in contest.order if name != contest.baseline)
    gain, everyone = contest.gain(other), listing(contest.order)
    if gain.low == gain.high:
        return f"there is no winner: {everyone} have the same {noun}"
    bounds = f" ({_interval(gain)})" * (gain.reliable and math.isfinite(gain.low))
    return f"there is no winner: {everyone} tie, with a gain of {figure(gain.value)}× for {other}{bounds}"


def outcome(contest: Contest, noun: str) -> str:
    if contest.barred and not contest.order:
        return "there is no unbiased sampler to rank"
    if not any(contest.scores[name][0] for name in contest.order):
        return "there is no noise to compare"
    if len(contest.order) == 1:
        return f"{contest.order[0]} has no rival to be ranked against"
    leaders, baseline = _leaders(contest), contest.baseline
    if not (beaten := [name for name in contest.order if name not in leaders]):
        return _no_winner(contest, noun)
    over = baseline if baseline in beaten else beaten[0]
    surest = next((name for name in leaders if contest.beats(name, over)), leaders[0])
    margin = _margin(contest, surest, over, noun)
    if len(leaders) > 1:
        return f"{listing(leaders)} tie for first, with {margin} for {surest}"
    # Within the first rank, a lone leader has not beaten every other by the stricter test.
    is_clear = all(contest.beats(surest, name) for name in beaten) and contest.gain(surest, over).reliable
    verb = "wins" if is_clear else "seems to win"
    runner_up = f" and {figure(contest.gain(surest, beaten[0]).value)}× less than {beaten[0]}"
    return f"{surest} {verb}, with {margin}{runner_up * (over != beaten[0])}"


def _differs(a: float, b: float) -> bool:
    return a > DISAGREEMENT * b or b > DISAGREEMENT * a


def _uncapped_factor(entry: Entry) -> float:
    capped = entry.statistics["rel_variance"].value
    return entry.statistics["rel_variance_untrimmed"].value / capped if capped > 0 else math.nan


def _has_another_gain(entry: Entry) -> bool:
    gains = (entry.statistics[name].value for name in ("gain", "gain_untrimmed"))
    return math.isfinite(_uncapped_factor(entry)) and _differs(*gains)


def _uncapped_gain(entry: Entry) -> str:
    plain = entry.statistics["gain_untrimmed"]
    return f"{figure(plain.value)}× ({_interval(plain) if plain.reliable else 'too heavy-tailed to trust'})"


def _without_the_cap(scene: SceneFindings, entry: Entry) -> str:
    opening = f"samples count up to a brightness of {scene.cap:g}, and uncapped"
    if _has_another_gain(entry):
        return f"{opening} the gain of {entry.sampler} is {_uncapped_gain(entry)}"
    most = max(entry, scene.baseline(entry.level), key=_uncapped_factor)
    return (
        f"{opening} the variance of {most.sampler} is {figure(_uncapped_factor(most))} times as high, "
        f"though the gain of {entry.sampler} is much the same, at {_uncapped_gain(entry)}"
    )


def _disagreements(scenes: list[SceneFindings], level: int, name: str) -> Iterator[str]:
    """Where the plain figures say something else: of the gain, or only of how much variance there is."""
    in_gain, in_variance = [], []
    for scene in scenes:
        (entry,) = (entry for entry in scene.at(level) if entry.sampler == name)
        if _has_another_gain(entry):
            capped = figure(entry.statistics["gain"].value)
            in_gain.append(f"from {capped}× to {_uncapped_gain(entry)} on {scene.name}")
        elif any(_uncapped_factor(one) > DISAGREEMENT for one in (entry, scene.baseline(level))):
            in_variance.append(scene.name)
    if len(scenes) == 1 and (in_gain or in_variance):
        yield _without_the_cap(scenes[0], entry)
        return
    if in_gain:
        yield f"with bright samples uncapped, the gain of {name} goes {listing(in_gain)}"
    if in_variance:
        yield f"uncapped samples raise the variance on {listing(in_variance)}, but leave much the same gain"


def _reservations(scenes: list[SceneFindings], level: int, contests: dict[int, Contest]) -> Iterator[str]:
    contest = contests[level]
    for group in contest.groups[1:]:
        if len(group) > 1:
            yield f"{listing(group)} tie"
    others = {other: own.groups for other, own in contests.items() if other != level}
    for other, groups in others.items():
        has_leaders = bool(contest.groups) and any(set(group) & set(contest.groups[0]) for group in groups)
        if has_leaders and not set(groups[0]) & set(contest.groups[0]):
            yield f"at {_budget(other)} {_verb(groups[0], 'wins', 'lead')}"
    if barred := [name for name in contest.scores if name in contest.barred]:
        against = " against the given reference" * (not scenes[0].shared)
        yield f"{_verb(barred, 'is', 'are')} biased{against}, and so not ranked"
    if any(scene.doubts_the_reference for scene in scenes):
        yield "the given reference disagrees with an unbiased sampler, so bias could not be judged"
    metric = scenes[0].metric
    if fixed := [e.sampler for e in scenes[0].at(level) if not e.run.randomised and metric.is_variance]:
        yield f"{_verb(fixed, 'is', 'are')} not randomised, and so without a variance to rank"
    if doubtful := [name for name in contest.order if name in contest.doubtful]:
        yield f"the {_noun(scenes)} of {listing(doubtful)} rests on a few pixels, so these figures are rough"
    if (wanted := scenes[0].precision) and (reached := widest(scenes)) > wanted:
        yield f"the gains are within ±{reached:.1%}, not the ±{100 * wanted:g}% that was asked for"
    if metric.is_variance and (rivals := [name for name in contest.order if name != contest.baseline]):
        yield from _disagreements(scenes, level, rivals[0])


def _contests(scenes: list[SceneFindings]) -> dict[int, Contest]:
    return {level: overall_contest(scenes, level) for level in scenes[0].levels}


def _sentences(scenes: list[SceneFindings], level: int, contests: dict[int, Contest]) -> tuple[str, str]:
    place = f"On {scenes[0].name}" if len(scenes) == 1 else f"Over {len(scenes)} scenes"
    reservations = "; ".join(_reservations(scenes, level, contests))
    answer = f"{place} at {_budget(level)}, {outcome(contests[level], _noun(scenes))}."
    return answer, reservations and f"Note that {reservations}."


def verdicts(scenes: list[SceneFindings]) -> dict[int, tuple[str, str]]:
    """For every count: the answer, and any reservations."""
    contests = _contests(scenes)
    return {level: _sentences(scenes, level, contests) for level in contests}


def verdict(scenes: list[SceneFindings]) -> str:
    """For the count that the sheet shows, and for all scenes together."""
    return " ".join(filter(None, _sentences(scenes, scenes[0].shown_level, _contests(scenes))))
