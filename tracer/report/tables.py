"""A study's numbers as rows, and those rows as text, CSV, JSON and LaTeX."""

import csv
import dataclasses
import io
import json
import math
import re
from dataclasses import dataclass
from typing import Any

from tracer.analysis.findings import Entry, Overall, SceneFindings
from tracer.analysis.intervals import Estimate
from tracer.analysis.metrics import DEFINITION

RESULTS_VERSION = 1
KEY = "± is half the 95% interval; = marks a tie; * marks an interval that a few pixels dominate."
LATEX_ESCAPES = {character: "\\" + character for character in "&%$#_{}"}
LATEX_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
LATEX_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
LATEX_ESCAPES |= {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "–": "--", "²": "$^2$", "\n": " "}


@dataclass(frozen=True)
class Cell:
    text: str
    key: float | str | None = None
    """What the cell sorts by."""


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[Cell]]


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


def _rank(item: Entry | Overall) -> Cell:
    return Cell("–") if item.rank is None else Cell(f"{item.rank}{'=' * item.tied}", item.rank)


def ranked(items: list[Any]) -> list[Any]:
    def order(item: Any) -> tuple[float, ...]:
        gain = item.statistics["gain"] if isinstance(item, Entry) else item.gain
        return item.level, item.rank or math.inf, -gain.value

    return sorted(items, key=order)


def _verdict(entry: Entry) -> str:
    if entry.biased:
        return f"BIASED {entry.statistics['bias'].value:+.1%}"
    return "–" if math.isnan(entry.bias_p) else "none found"


def _cells(entry: Entry) -> dict[str, Cell]:
    found = entry.statistics
    return {
        "spp": Cell(str(entry.spp), entry.spp),
        "rank": _rank(entry),
        "sampler": _name(entry.sampler),
        "rel. variance": measured(found["rel_variance"]),
        "untrimmed": measured(found["rel_variance_untrimmed"]),
        "gain": measured(found["gain"], "×"),
        "matching spp": measured(found["equivalent_spp"]),
        "bias": Cell(_verdict(entry), entry.bias_p if math.isfinite(entry.bias_p) else None),
        "variance": measured(found["variance"]),
        "MSE": measured(found["mse"]),
        "rel. MSE": measured(found["rel_mse"]),
        "FLIP": measured(found["flip"]),
        "seconds": measured(found["seconds"]),
        "efficiency": measured(found["efficiency"]),
        "fireflies": Cell(str(fireflies := int(entry.noise.fireflies.sum())), fireflies),
    }


def ranking_table(scene: SceneFindings, columns: tuple[str, ...] | None = None) -> Table:
    rows = [_cells(entry) for entry in ranked(scene.entries)]
    headings = list(columns or rows[0])
    return Table(scene.title, headings, [[row[heading] for heading in headings] for row in rows])


def slope_table(scene: SceneFindings) -> Table:
    rows = [
        [_name(name), *(measured(s, absolute=True) for s in slopes.values())]
        for name, slopes in scene.slopes.items()
    ]
    return Table(
        f"{scene.name}: slope of relative variance against spp", ["sampler", "trimmed", "untrimmed"], rows
    )


def summary_table(summary: list[Overall]) -> Table:
    rows = [
        [
            Cell(str(o.level or "equal time"), o.level),
            _rank(o),
            _name(o.sampler),
            measured(o.gain, "×"),
            measured(o.efficiency_gain, "×"),
        ]
        for o in ranked(summary)
    ]
    return Table(
        "All scenes: geometric means against independent",
        ["spp", "rank", "sampler", "gain", "gain in efficiency"],
        rows,
    )


def all_tables(
    scenes: list[SceneFindings], summary: list[Overall], columns: tuple[str, ...] | None = None
) -> list[Table]:
    tables = []
    for scene in scenes:
        tables += [ranking_table(scene, columns), *([slope_table(scene)] if len(scene.levels) > 1 else [])]
    return tables + ([summary_table(summary)] if len(scenes) > 1 else [])


def _flat(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def result_rows(scenes: list[SceneFindings]) -> list[dict[str, Any]]:
    """One flat row for each scene, sampler and count."""
    rows = []
    for scene in scenes:
        for entry in scene.entries:
            row = {
                "scene": scene.name,
                "sampler": entry.sampler,
                "spp": entry.spp,
                "replicates": entry.record["replicates"],
            }
            row |= {"rank": entry.rank, "tied": entry.tied}
            slopes = scene.slopes[entry.sampler]
            estimates = entry.statistics | {
                "slope": slopes["rel_variance"],
                "slope_untrimmed": slopes["rel_variance_untrimmed"],
            }
            for name, estimate in estimates.items():
                row |= _flat(name, estimate)
            row |= {
                "bias_p": entry.bias_p,
                "biased": entry.biased,
                "firefly_pixels": int(entry.noise.fireflies.sum()),
            }
            row |= {"non_finite_samples": entry.record["non_finite_samples"]}
            rows.append(
                row | {"unreliable": " ".join(name for name, e in estimates.items() if not e.reliable)}
            )
    return rows


def without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nan(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [without_nan(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_csv(rows: list[dict[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    output = io.StringIO()
    writer = csv.DictWriter(output, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    for row in without_nan(rows):
        writer.writerow(
            {k: f"'{v}" if isinstance(v, str) and re.match(r"\s*[=+\-@]", v) else v for k, v in row.items()}
        )
    return output.getvalue()


def as_json(scenes: list[SceneFindings], summary: list[Overall], files: list[str]) -> str:
    document = {
        "format_version": RESULTS_VERSION,
        "definition": DEFINITION,
        "files": files,
        "rows": result_rows(scenes),
        "summary": [dataclasses.asdict(overall) for overall in summary],
        "scenes": [
            {
                "name": s.name,
                "reference": s.reference.label,
                "crops": s.crops,
                "renders": [e.record for e in s.entries],
            }
            for s in scenes
        ],
    }
    return json.dumps(without_nan(document), indent=1)


def as_latex(tables: list[Table]) -> str:
    def escaped(text: str) -> str:
        return "".join(LATEX_ESCAPES.get(character, character) for character in text)

    def typeset(cell: Cell) -> str:
        if isinstance(cell.key, str):
            return escaped(cell.text)
        return re.sub(r"(\d)e(-?\d+)", r"\1$\\cdot 10^{\2}$", escaped(cell.text))

    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        alignment = "".join("l" if isinstance(cell.key, str) else "r" for cell in table.rows[0])
        note = f" {DEFINITION} {KEY}" if "rel. variance" in table.headings else ""
        lines += [
            r"\begin{table}",
            r"\centering\footnotesize",
            rf"\caption{{{escaped(table.title + '.' + note)}}}",
        ]
        lines += [
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(map(escaped, table.headings)) + r" \\",
            r"\midrule",
        ]
        lines += [" & ".join(map(typeset, row)) + r" \\" for row in table.rows]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)
