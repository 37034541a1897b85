"""The curves of the printed figure, as numbers for the page to draw."""

import math
from typing import Any

from tracer.analysis.findings import SceneFindings
from tracer.report.curves import Curve, Panel, blur_panel, gain_panel, score_panel
from tracer.report.page.columns import plotted
from tracer.report.page.study import words
from tracer.report.tables import measured


def _curve(curve: Curve) -> dict[str, Any]:
    points = zip(curve.counts, map(plotted, curve.values), strict=True)
    return {
        "sampler": curve.sampler,
        "note": curve.note,
        "rungs": curve.rungs,
        "slope": measured(curve.slope, absolute=True).text if math.isfinite(curve.slope.value) else None,
        "points": [[count, *values] for count, values in points if values],
    }


def _panel(panel: Panel, title: str, is_gain: bool = False) -> dict[str, Any]:
    counts = {count for curve in panel.curves for count in curve.rungs or curve.counts}
    return {
        "title": title,
        "direction": "higher is better" if is_gain else "lower is better",
        "unit": "×" * is_gain,
        "guides": panel.guides,
        "acrossBlur": panel.across_blur,
        "ticks": sorted(counts),
        "curves": [curve for curve in map(_curve, panel.curves) if curve["points"]],
    }


def scene_plots(scene: SceneFindings) -> dict[str, Any]:
    panels = []
    if len(scene.levels) > 1:
        panels.append(_panel(scores := score_panel(scene), words.capital(scores.quantity)))
        if len(scene.slopes) > 1:
            panels.append(_panel(gain_panel(scene), f"Gain over {scene.baseline_name}", is_gain=True))
    if scene.metric.name == "blurred":
        for level in scene.levels:
            blurs = blur_panel(scene, level)
            panels.append(_panel(blurs, f"Blurred error on {blurs.title}") | {"level": level})
    panels = [panel for panel in panels if panel["curves"]]
    return {"panels": panels, "panelNote": words.plot_note(scene, bool(panels))}
