"""The page of `compare`."""

from typing import Any

import matplotlib as mpl
import numpy as np

from tracer.analysis.findings import Overall, SceneFindings
from tracer.report.colors import ramp
from tracer.report.page import described_samplers, whole_page
from tracer.report.page.study import words
from tracer.report.page.study.layers import scene_layers
from tracer.report.page.study.measurements import overall_table, scene_tables
from tracer.report.page.study.plots import scene_plots
from tracer.report.page.study.standings import standings
from tracer.report.sheet import GAIN_COLORS

PARTS = (
    *("page.css", "stage.css", "curves.css"),
    *("state.js", "pictures.js", "viewport.js", "stage.js", "gestures.js", "caption.js", "ranking.js"),
    *("readout.js", "axes.js", "curves.js", "measurements.js", "controls.js", "main.js"),
)
PIXEL_BUDGET = 5_000_000
"""About 45 MB of page. Past it the pictures of lower counts are left out, since it would be slow to open."""
MOST_IN_A_TITLE = 4


def report_page(scenes: list[SceneFindings], summary: list[Overall], exposure: float) -> str:
    first, by_level = scenes[0], standings(scenes, summary)
    data: dict[str, Any] = {
        "baseline": first.baseline_name,
        "level": first.shown_level,
        "exposure": exposure,
        "metric": {"label": "Variance" if first.metric.is_variance else words.capital(first.metric.heading)},
        "samplers": described_samplers(first.slopes, first.baseline_name, first.own_samplers),
        "standings": list(by_level.values()),
        "overall": overall_table(scenes, summary) if len(scenes) > 1 else None,
        "captions": words.captions(first),
        "pixelColumns": words.pixel_columns(first),
        "ramps": {
            "magnitude": ramp().tolist(),
            "gain": mpl.colormaps[GAIN_COLORS](np.arange(256), bytes=True)[:, :3].tolist(),
        },
        "scenes": [
            {"name": scene.name, "tables": scene_tables(scene), "method": words.method(scene)}
            | scene_plots(scene)
            | scene_layers(scene, PIXEL_BUDGET // len(scenes))
            for scene in scenes
        ],
    }
    names = [scene.name for scene in scenes]
    title = ", ".join(names) if len(names) <= MOST_IN_A_TITLE else f"{len(names)} scenes"
    return whole_page("study", PARTS, title=title, data=data, verdict=by_level[first.shown_level]["verdict"])
