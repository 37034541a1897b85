"""A study's numbers for other programs: flat rows, CSV and JSON."""

import csv
import dataclasses
import io
import json
import math
import re
from typing import Any

from tracer.analysis.entries import Entry
from tracer.analysis.findings import Overall, SceneFindings
from tracer.analysis.intervals import Estimate
from tracer.analysis.metrics import DEFINITION
from tracer.analysis.prefixes import Prefix
from tracer.basics.version import __version__
from tracer.report.verdict import verdict

RESULTS_VERSION = 1


def _flat(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _row(scene: SceneFindings, point: Entry | Prefix) -> dict[str, Any]:
    """A prefix has no image, and so no time, FLIP or test of bias of its own."""
    entry = point if isinstance(point, Entry) else point.above
    estimates = point.statistics | scene.slopes[point.sampler]
    columns = {key: value for pair in estimates.items() for key, value in _flat(*pair).items()}
    # Columns that were added since the first release stand last, so that the others keep their places.
    added = {
        key: columns.pop(key) for name in ("gain_untrimmed", "blurred") for key in _flat(name, Estimate())
    }
    return {
        "scene": scene.name,
        "sampler": point.sampler,
        "spp": point.spp,
        "replicates": entry.run.replicates,
        "rank": point.rank.place,
        "tied": point.rank.tied,
        **columns,
        "bias_p": entry.evidence.bias_p if point is entry else math.nan,
        "biased": entry.biased,
        "firefly_pixels": int(entry.noise.fireflies.sum()) if point is entry else None,
        "non_finite_samples": entry.run.non_finite_samples if point is entry else None,
        "unreliable": " ".join(name for name, estimate in estimates.items() if not estimate.reliable),
        "baseline": scene.baseline_name,
        **added,
        "cap": scene.cap,
        "metric": scene.metric.name,
        "dimensions": entry.run.joint_dimensions,
        "layout": entry.run.layout,
        "light_selection": entry.run.light_selection,
        "light_sampling": entry.run.light_sampling,
    }


def result_rows(scenes: list[SceneFindings]) -> list[dict[str, Any]]:
    """One flat row for each scene, sampler and count."""
    return [_row(scene, point) for scene in scenes for name in scene.slopes for point in scene.curve_of(name)]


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
        "tracer_version": __version__,
        "metric": scenes[0].metric.name,
        "verdict": verdict(scenes),
        "files": files,
        "rows": result_rows(scenes),
        "summary": [dataclasses.asdict(overall) for overall in summary],
        "scenes": [
            {
                "name": s.name,
                "reference": s.reference.label,
                "crops": s.crops,
                "renders": [e.run.as_dict() for e in s.entries],
            }
            for s in scenes
        ],
    }
    return json.dumps(without_nan(document), indent=1)
