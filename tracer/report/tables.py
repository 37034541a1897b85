"""A study's numbers as tables for people to read."""

import math
import re
from dataclasses import dataclass
from typing import Any

from tracer.analysis.entries import Entry
from tracer.analysis.findings import Overall, SceneFindings
from tracer.analysis.intervals import Estimate
from tracer.analysis.metrics import DEFINITION
from tracer.samplers.layouts import PAIRED

KEY = (
    "Samplers share a rank (=) unless all above surely beat all below. ± is half the 95% interval. "
    "* marks a figure not to be trusted: a few pixels or bright samples decide it, "
    "or its times come from different runs."
)
OWN_TIME = "Times leave out a NumPy sampler's own code: only the look-up of its points counts."
SLOPE_KEY = "± is half the 95% interval, and * marks a slope that a few pixels or bright samples decide."
TIMED_APART = (
    "A gain in efficiency needs all samplers timed in one run, and is left out where renders were reused. "
    "A study in a new folder has it."
)


@dataclass(frozen=True)
class Cell:
    text: str
    key: float | str | None = None
    """What the cell sorts by."""


@dataclass(frozen=True)
class TextTable:
    title: str
    headings: list[str]
    rows: list[list[Cell]]
    note: str = ""
    """What a reader needs who sees the table alone."""

    def _lines(self) -> list[list[str]]:
        return [self.headings, *([cell.text for cell in row] for row in self.rows)]

    def widths(self) -> list[int]:
        """Of the columns, in characters."""
        return [max(map(len, column)) for column in zip(*self._lines(), strict=True)]

    def __str__(self) -> str:
        widths = self.widths()
        return "\n".join([self.title, *("  ".join(map(str.rjust, line, widths)) for line in self._lines())])


def figure(value: float) -> str:
    """Three significant digits."""
    if not math.isfinite(value):
        return "–"
    rounded = float(f"{value:.3g}")
    if 100 <= abs(rounded) < 1e5 or value == 0:
        return f"{rounded:.0f}"
    return f"{value:#.3g}" if 1e-4 <= abs(rounded) < 100 else re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.2e}")


def measured(estimate: Estimate, unit: str = "", absolute: bool = False) -> Cell:
    """A wide interval is lopsided, so it is given by its ends."""
    if not math.isfinite(estimate.value):
        return Cell("–")
    margin = (estimate.high - estimate.low) / 2
    text = f"{estimate.value:.2f}".replace("-", "−") if absolute else figure(estimate.value) + unit
    if margin > 0 and absolute:
        text += f" ±{max(margin, 0.01):.2f}"
    elif margin > 0.5 * abs(estimate.value):
        text += f" [{figure(estimate.low)}, {figure(estimate.high)}]"
    elif margin > 0:
        text += f" ±{100 * margin / abs(estimate.value):.2g}%"
    return Cell(text + "*" * (not estimate.reliable), estimate.value)


def _name(text: str) -> Cell:
    return Cell(text, text)


def rank_cell(place: int | None, tied: bool) -> Cell:
    return Cell("–") if place is None else Cell(f"{place}{'=' * tied}", place)


def ranked(items: list[Any]) -> list[Any]:
    def order(item: Any) -> tuple[float, ...]:
        gain, place = (
            (item.statistics["gain"], item.rank.place) if isinstance(item, Entry) else (item.gain, item.rank)
        )
        return item.level, place or math.inf, -gain.value if math.isfinite(gain.value) else -math.inf

    return sorted(items, key=order)


def _bias_finding(entry: Entry, scene: SceneFindings) -> str:
    bias = entry.statistics["bias"]
    if entry.biased:
        size = "locally" if bias.covers(0) else f"{bias.value:+.1%}"
        return f"off the reference, {size}" if scene.doubts_the_reference else f"BIASED {size}"
    return "–" if math.isnan(entry.evidence.bias_p) else "none found"


def entry_cells(entry: Entry, scene: SceneFindings) -> dict[str, Cell]:
    found = entry.statistics
    return {
        "spp": Cell(str(entry.spp), entry.spp),
        "rank": rank_cell(*entry.rank),
        "sampler": _name(entry.sampler),
        "rel. variance": measured(found["rel_variance"]),
        "uncapped": measured(found["rel_variance_untrimmed"]),
        "gain": measured(found["gain"], "×"),
        "uncapped gain": measured(found["gain_untrimmed"], "×"),
        "matching spp": measured(found["equivalent_spp"]),
        "bias": Cell(
            _bias_finding(entry, scene),
            entry.evidence.bias_p if math.isfinite(entry.evidence.bias_p) else None,
        ),
        "variance": measured(found["variance"]),
        "MSE": measured(found["mse"]),
        "rel. MSE": measured(found["rel_mse"]),
        "FLIP": measured(found["flip"]),
        "blurred": measured(found["blurred"]),
        "seconds": measured(found["seconds"]),
        "efficiency": measured(found["efficiency"]),
        "fireflies": Cell(str(fireflies := int(entry.noise.fireflies.sum())), fireflies),
    }


def ranked_quantity(scene: SceneFindings) -> str:
    """What the maps show. At equal time they are scaled to the baseline's time."""
    return scene.metric.quantity + " at equal time" * scene.counts_time


def compared_quantity(scene: SceneFindings) -> str:
    """What a gain is a ratio of."""
    return scene.metric.quantity + " times seconds" * scene.counts_time


def gain_definition(scene: SceneFindings) -> str:
    return f"Gain: the {compared_quantity(scene)} of {scene.baseline_name} over that of the sampler."


def cap_definition(scenes: list[SceneFindings]) -> str:
    caps = [f"{scene.cap:g}" + f" on {scene.name}" * (len(scenes) > 1) for scene in scenes]
    return f"The cap is {', '.join(caps)}; images are never capped."


def estimator_of(scenes: list[SceneFindings]) -> str:
    """Gains depend on it, so a table that stands alone must say."""
    runs = (scene.entries[0].run for scene in scenes)
    ways = [
        f"chosen by {'power' if run.light_selection == 'power' else 'a light tree'} "
        f"and sampled by {run.light_sampling.replace('-', ' ')}"
        for run in runs
    ]
    if len(set(ways)) > 1:
        return f"Lamps are {'; '.join(f'{way} on {s.name}' for way, s in zip(ways, scenes, strict=True))}."
    return f"Lamps are {ways[0]}."


def notes_on(scenes: list[SceneFindings]) -> str:
    """What the columns and marks mean."""
    notes = [DEFINITION, cap_definition(scenes), gain_definition(scenes[0]), estimator_of(scenes), KEY]
    if not scenes[0].metric.is_variance:
        notes.insert(0, scenes[0].metric.definition)
    if any(scene.prefixes for scene in scenes):
        notes.append("The curves and results.csv have every count of the progressive samplers.")
    if scenes[0].own_samplers:
        notes.append(OWN_TIME)
    if len(scenes) > 1 and not all(e.statistics["seconds"].reliable for s in scenes for e in s.entries):
        notes.append(TIMED_APART)
    return " ".join(notes)


def ranking_table(scene: SceneFindings, columns: tuple[str, ...] | None = None) -> TextTable:
    rows = [entry_cells(entry, scene) for entry in ranked(scene.entries)]
    headings = list(columns or rows[0])
    run = scene.entries[0].run
    method = f"{run.width}×{run.height} pixels, {run.replicates} replicates."
    note = f"{method} {notes_on([scene])}"
    return TextTable(scene.title, headings, [[row[heading] for heading in headings] for row in rows], note)


def layout_table(scene: SceneFindings) -> TextTable:
    runs = {entry.sampler: entry.run for entry in scene.entries}
    rows = [
        [
            _name(name),
            Cell(str(run.joint_dimensions), run.joint_dimensions),
            _name(str(run.layout)),
            _name(scene.layouts[name]),
        ]
        for name, run in runs.items()
    ]
    headings = ["sampler", "dimensions in a set", "layout", "first decisions, and their dimensions"]
    return TextTable(f"{scene.name}: how the samplers drive a path", headings, rows)


def slope_table(scene: SceneFindings) -> TextTable:
    if not scene.metric.is_variance:
        rows = [[_name(name), measured(scene.ranked_slope(name), absolute=True)] for name in scene.slopes]
        return TextTable(
            f"{scene.name}: slope of {scene.metric.quantity} against spp",
            ["sampler", "slope"],
            rows,
            SLOPE_KEY,
        )
    rows = [
        [_name(name), *(measured(s, absolute=True) for s in slopes.values())]
        for name, slopes in scene.slopes.items()
    ]
    return TextTable(
        f"{scene.name}: slope of relative variance against spp",
        ["sampler", "capped", "uncapped"],
        rows,
        SLOPE_KEY,
    )


def summary_table(summary: list[Overall], scenes: list[SceneFindings]) -> TextTable:
    rows = [
        [
            Cell(str(o.level or "equal time"), o.level),
            rank_cell(o.rank, o.tied),
            _name(o.sampler),
            measured(o.gain, "×"),
            measured(o.efficiency_gain, "×"),
        ]
        for o in ranked(summary)
    ]
    return TextTable(
        f"All scenes: geometric means against {scenes[0].baseline_name}",
        ["spp", "rank", "sampler", "gain", "gain in efficiency"],
        rows,
        f"The gain in efficiency also allows for the time taken. {notes_on(scenes)}",
    )


def gains_table(scenes: list[SceneFindings]) -> TextTable:
    """A row for each sampler, and a column for each scene."""
    level = scenes[0].shown_level
    columns = [{e.sampler: measured(e.statistics["gain"], "×") for e in scene.at(level)} for scene in scenes]
    rows = [[_name(name), *(column.get(name, Cell("–")) for column in columns)] for name in columns[0]]
    title = f"Gain on each scene, at {f'{level} spp' if level else 'equal time'}"
    return TextTable(title, ["sampler", *(scene.name for scene in scenes)], rows, gain_definition(scenes[0]))


def all_tables(
    scenes: list[SceneFindings], summary: list[Overall], columns: tuple[str, ...] | None = None
) -> list[TextTable]:
    tables = []
    for scene in scenes:
        tables += [ranking_table(scene, columns), *([slope_table(scene)] if len(scene.levels) > 1 else [])]
        if any(entry.run.layout != PAIRED for entry in scene.entries):
            tables.append(layout_table(scene))
    return tables + ([gains_table(scenes), summary_table(summary, scenes)] if len(scenes) > 1 else [])
