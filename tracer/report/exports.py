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
from tracer.basics.version import __version__
from tracer.report.verdict import verdict

RESULTS_VERSION = 1


def _flat(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _row(scene: SceneFindings, entry: Entry) -> dict[str, Any]:
    estimates = entry.statistics | scene.slopes[entry.sampler]
    columns = {key: value for pair in estimates.items() for key, value in _flat(*pair).items()}
    # Columns that were added since the first release stand last, so that the others keep their places.
    added = {key: columns.pop(key) for key in _flat("gain_untrimmed", Estimate())} | {"cap": scene.cap}
    return {
        "scene": scene.name,
        "sampler": entry.sampler,
        "spp": entry.spp,
        "replicates": entry.run.replicates,
        "rank": entry.rank.place,
        "tied": entry.rank.tied,
        **columns,
        "bias_p": entry.evidence.bias_p,
        "biased": entry.biased,
        "firefly_pixels": int(entry.noise.fireflies.sum()),
        "non_finite_samples": entry.run.non_finite_samples,
        "unreliable": " ".join(name for name, estimate in estimates.items() if not estimate.reliable),
        "baseline": scene.baseline_name,
        **added,
    }


def result_rows(scenes: list[SceneFindings]) -> list[dict[str, Any]]:
    """One flat row for each scene, sampler and count."""
    return [_row(scene, entry) for scene in scenes for entry in scene.entries]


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
