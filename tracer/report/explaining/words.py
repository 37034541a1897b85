"""Where the noise comes from, as tables and as a verdict."""

import math
from typing import Any

import numpy as np

from tracer.analysis.diagnosis import Diagnosis
from tracer.analysis.entries import Entry
from tracer.analysis.intervals import NAN, Estimate, standard_deviation
from tracer.analysis.shares import Shares
from tracer.report.tables import Cell, TextTable, figure, measured, ranked
from tracer.report.verdict import listing
from tracer.samplers.layouts import meaning_of

NOTABLE_SHARE, MOST_NAMED, CLOSE_SECOND = 0.03, 3, 0.8
NOTE = (
    "Alone: the share of the relative variance that stratifying this decision perfectly would remove. "
    "Total: the share that it takes part in, with others or without. "
    "Reach: the gain from stratifying it perfectly. "
    "± is half the 95% interval, and * marks a figure that a few samples decide. As in a study, samples "
    "count up to a brightness of {cap:g}."
)
DEFINITIONS = {
    "alone": "The share of the relative variance that stratifying this decision perfectly would remove. "
    "As in a study, samples count up to a brightness of {cap:g}.",
    "total": "The share that it takes part in, with others or without.",
    "reach": "The gain from stratifying it perfectly.",
    "gain": "The relative variance of independent samples over the sampler’s. Higher is better.",
    "variance removed": "The same gain, as a share of that variance.",
    "of what is within reach": "That share, over what stratifying each decision by itself could remove.",
}
MARKS = [("±", "Half the 95% interval."), ("*", "A few samples decide the figure.")]
CURVE_NOTE = "A decision of one number is a curve, with the pixel's value dashed and the samples as ticks."


def percent(share: float) -> str:
    return f"{min(max(share, 0), 1):.0%}"


def alone_in_a_pixel(share: Estimate) -> str:
    """One pixel's share can be rough, and then has its margin."""
    if not math.isfinite(share.value):
        return "no noise"
    margin = min(50 * (share.high - share.low), 100)
    return percent(share.value) + f" ±{margin:.0f}" * (margin >= 1.5) + " alone"


def deviation_of(estimates: np.ndarray, value: float) -> str:
    """In percent of the pixel's value."""
    found = standard_deviation(estimates * (100 / value))
    deviation, margin = found.value, found.high - found.value
    digits = max(1 - math.floor(math.log10(deviation or 10)), 0)
    return f"{deviation:.{digits}f}% ±{margin:.{digits}f}"


def _share_cell(share: Estimate) -> Cell:
    if not math.isfinite(share.value):
        return Cell("–")
    value, margin = round(100 * share.value, 1) + 0.0, 50 * (share.high - share.low)
    text = f"{value:.1f}%".replace("-", "−") + f" ±{margin:.1f}" * (margin >= 0.05)
    return Cell(text + "*" * (not share.reliable), share.value)


def _reach_cell(reach: Estimate) -> Cell:
    if math.isinf(reach.high):
        return Cell("unlimited" if math.isinf(reach.low) else f"over {figure(reach.low)}×", 1e300)
    return measured(reach, "×")


def _together(shares: Shares) -> Estimate:
    left = shares.left_without(*shares.names)
    return Estimate(1 - left.value, 1 - left.high, 1 - left.low, left.reliable)


def share_rows(shares: Shares) -> list[dict[str, Any]]:
    rows = []
    for name in shares.names:
        found = {"alone": shares.alone(name), "total": shares.total(name), "reach": shares.reach(name)}
        row: dict[str, Any] = {"decision": name}
        for key, value in found.items():
            row |= {key: value.value, f"{key}_low": value.low, f"{key}_high": value.high}
        rows.append(row | {"unreliable": not found["total"].reliable, "meaning": meaning_of(name)})
    return rows


def share_table(found: Diagnosis) -> TextTable:
    shares = found.shares
    rows = [
        [
            Cell(name, name),
            _share_cell(shares.alone(name)),
            _share_cell(shares.total(name)),
            _reach_cell(shares.reach(name)),
            Cell(meaning_of(name), meaning_of(name)),
        ]
        for name in shares.names
    ]
    everything = [Cell("all", "all"), _share_cell(_together(shares)), Cell("")]
    rows.append([*everything, _reach_cell(shares.reach(*shares.names)), Cell("each of these by itself", "")])
    headings = ["decision", "alone", "total", "reach", "what it chooses"]
    return TextTable(f"{found.study.name}: where the noise comes from", headings, rows)


def _rivals(found: Diagnosis) -> list[Entry]:
    baseline = found.study.baseline(found.spp)
    return [entry for entry in ranked(found.study.at(found.spp)) if entry is not baseline]


def _removed(entry: Entry) -> Estimate:
    gain = entry.statistics["gain"]
    value, low, high = (1 - 1 / part if part > 0 else NAN for part in (gain.value, gain.low, gain.high))
    return Estimate(value, low, high, gain.reliable)


def _of_the_reach(entry: Entry, shares: Shares) -> float:
    """What it removes, over what stratifying each decision by itself could."""
    removable = _together(shares)
    is_sure = removable.low > 0 and entry.statistics["gain"].reliable and not entry.biased
    return _removed(entry).value / removable.value if is_sure else NAN


def sampler_table(found: Diagnosis) -> TextTable:
    rows = [
        [
            Cell(entry.sampler + " (biased)" * entry.biased, entry.sampler),
            measured(entry.statistics["gain"], "×"),
            _share_cell(_removed(entry)),
            Cell(f"{part:.0%}", part)
            if math.isfinite(part := _of_the_reach(entry, found.shares))
            else Cell("–"),
        ]
        for entry in _rivals(found)
    ]
    headings = ["sampler", "gain", "variance removed", "of what is within reach"]
    return TextTable(f"What the samplers get at {found.spp} spp", headings, rows)


def tables_of(found: Diagnosis) -> list[TextTable]:
    return [table for table in (share_table(found), sampler_table(found)) if table.rows]


def _source(found: Diagnosis) -> str:
    shares = found.shares
    name, *others = sorted(shares.names, key=lambda name: -shares.total(name).value)
    if others and shares.total(others[0]).value > CLOSE_SECOND * shares.total(name).value:
        both = [f"{one} ({meaning_of(one)})" for one in (name, others[0])]
        totals = [percent(shares.total(one).value) for one in (name, others[0])]
        return (
            f"On {found.study.name}, the noise comes above all from {listing(both)}, which take part in "
            + f"{listing(totals)} of the variance."
        )
    total, alone = shares.total(name).value, shares.alone(name).value
    amount = "all" if alone > 0.995 else "most" if total > 0.5 else "the largest part"
    detail = f": it takes part in {percent(total)} of the variance, and makes {percent(alone)} alone" * (
        amount != "all"
    )
    return f"On {found.study.name}, {amount} of the noise comes from {name} ({meaning_of(name)}){detail}."


def _gain_in_words(reach: Estimate) -> str:
    if math.isinf(reach.high):
        return "without limit" if math.isinf(reach.low) else f"over {figure(reach.low)}×"
    return f"{figure(reach.value)}×"


def _prospects(shares: Shares) -> str:
    notable = sorted(shares.names, key=lambda name: -shares.alone(name).value)[:MOST_NAMED]
    notable = [name for name in notable if shares.alone(name).value > NOTABLE_SHARE]
    whole, left = _gain_in_words(shares.reach(*shares.names)), shares.left_without(*shares.names).value
    if not notable or left < 0.005 > 1 - shares.alone(notable[0]).value:
        sentence = f"Stratifying {notable[0] if notable else 'each decision'} perfectly would gain {whole}"
    else:
        each = [f"{_gain_in_words(shares.reach(name))} for {name}" for name in notable]
        sentence = f"Perfect stratification would gain {listing(each)}; for all, each by itself, {whole}"
    rest = (
        f" That leaves {percent(left)} of the variance, which yields only to stratifying decisions jointly."
    )
    return f"{sentence}." + rest * (left >= 0.005)


def _achievements(found: Diagnosis) -> str:
    parts = list[str]()
    for entry in _rivals(found):
        if math.isfinite(part := _of_the_reach(entry, found.shares)):
            gain, of_what = (
                figure(entry.statistics["gain"].value),
                " of the variance within reach" * ("%" not in "".join(parts)),
            )
            parts.append(f"{entry.sampler} gains {gain}× ({part:.0%}{of_what})")
        elif entry.rank.place:
            parts.append(f"{entry.sampler} gains roughly {entry.statistics['gain'].value:.2g}×")
    passes = any(_of_the_reach(entry, found.shares) > 1.005 for entry in _rivals(found))
    why = " Stratifying jointly is how a sampler can pass 100%." * passes
    return f"At {found.spp} spp, {listing(parts)}.{why}" if parts else ""


def sentences_on(found: Diagnosis) -> list[str]:
    """The answer, and then its details."""
    if not found.shares.variance.value > 0:
        return [f"On {found.study.name} there is no noise to explain."]
    sentences = [_source(found), _prospects(found.shares), _achievements(found)]
    if not found.shares.total(found.shares.names[0]).reliable:
        sentences.append("A few bright samples decide these shares, so they are rough.")
    if any(entry.rank.place and not entry.statistics["gain"].reliable for entry in _rivals(found)):
        sentences.append("A few pixels decide the rough gains, which need a larger image.")
    if fixed := [entry.sampler for entry in _rivals(found) if not entry.run.randomised]:
        sentences.append(f"Left out as not randomised, and so without a variance: {listing(fixed)}.")
    if found.study.barred:
        sentences.append(f"Left out as biased: {listing(found.study.barred)}.")
    return list(filter(None, sentences))


def verdict_on(found: Diagnosis) -> str:
    return " ".join(sentences_on(found))
