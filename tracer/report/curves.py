"""Error against sample count, on log-log axes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tracer.analysis.findings import SceneFindings
from tracer.analysis.integrands import Convergence
from tracer.analysis.intervals import Estimate
from tracer.report.style import house_style, line_styles, log_axis, log_log, shortened


@dataclass(frozen=True)
class Curve:
    sampler: str
    counts: list[int]
    values: list[Estimate]
    slope: Estimate
    note: str = ""


def _guides(axes: Axes, slopes: tuple[float, ...]) -> None:
    """A key of ideal slopes, in the corner that falling curves leave free."""
    (left, right), (bottom, top) = np.log(axes.get_xlim()), np.log(axes.get_ylim())
    for slope in slopes:
        rise = slope * (right - left) / (top - bottom)  # In fractions of the axes.
        run = min(0.2, -0.28 / rise)
        end = 0.7 + run, 0.98 + run * rise
        dashes: Any = {"color": "0.6", "linewidth": 0.7, "linestyle": (0, (4, 3)), "zorder": 1}
        axes.add_artist(Line2D((0.7, end[0]), (0.98, end[1]), transform=axes.transAxes, **dashes))
        label: Any = {"textcoords": "offset points", "va": "center", "color": "0.45", "fontsize": 7.5}
        axes.annotate(f"−{-slope:g}", end, (3, -1), xycoords="axes fraction", **label)


def _dots(axes: Axes, curves: list[Curve], styles: dict[str, dict]) -> None:
    """With one count there is no curve to draw, so the samplers stand side by side."""
    for place, curve in enumerate(curves):
        (found,), style = curve.values, styles[curve.sampler]
        axes.plot(place, found.value, **style)
        axes.vlines(place, found.low, found.high, color=style["color"])
    labels = [f"{shortened(curve.sampler, 24)}{curve.note}\n{curve.counts[0]} spp" for curve in curves]
    axes.set_xticks(range(len(curves)), labels, rotation=35, ha="right", rotation_mode="anchor", size=7.5)
    axes.set(xlabel="", xlim=(-0.5, len(curves) - 0.5))
    log_axis(axes)


def _panel(axes: Axes, curves: list[Curve], styles: dict[str, dict], guides: tuple[float, ...]) -> None:
    shown = [curve for curve in curves if any(estimate.value > 0 for estimate in curve.values)]
    if not shown:
        axes.text(0.5, 0.5, "No noise to plot", ha="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    if all(len(curve.counts) == 1 for curve in shown):
        _dots(axes, shown, styles)
        return
    lines, labels = [], []
    for curve in shown:
        values, lows, highs = (
            np.array([getattr(e, key) if getattr(e, key) > 0 else np.nan for e in curve.values])
            for key in ("value", "low", "high")
        )
        style = styles[curve.sampler]
        lines += axes.plot(curve.counts, values, **style, linestyle=":" if curve.note else "-")
        axes.fill_between(curve.counts, lows, highs, color=style["color"], alpha=0.2, linewidth=0)
        slope = f"  {curve.slope.value:.2f}".replace("-", "−") if math.isfinite(curve.slope.value) else ""
        labels.append(shortened(curve.sampler, 30) + curve.note + slope)
    log_log(axes, sorted({count for curve in shown for count in curve.counts}))
    _guides(axes, guides)
    outside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(shown) > 5 else {"loc": "lower left"}
    axes.legend(
        lines, labels, title="fitted slope", alignment="left", fontsize=7.5, title_fontsize=7.5, **outside
    )


def _panels(panels: dict[str, list[Curve]], across: str, up: str, guides: tuple[float, ...]) -> Figure:
    styles = line_styles(curve.sampler for curves in panels.values() for curve in curves)
    columns = min(len(panels), 2 if len(panels) <= 4 else 3)
    rows = -(-len(panels) // columns)
    with house_style():
        figure = Figure(((4.6 if len(styles) <= 5 else 6.4) * columns, 3.6 * rows), layout="constrained")
        for number, (title, curves) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(
                rows, columns, number, title=shortened(title, 50), xlabel=across, ylabel=up
            )
            _panel(axes, curves, styles, guides)
    return figure


def convergence_figure(scenes: list[SceneFindings]) -> Figure:
    """A sampler that is not randomised has no variance, so its relative MSE stands in."""

    def curve(scene: SceneFindings, sampler: str) -> Curve:
        own = [entry for entry in scene.entries if entry.sampler == sampler]
        name, note = ("rel_variance", "") if own[0].record["randomised"] else ("rel_mse", " (rel. MSE)")
        note += " (biased)" * any(entry.biased for entry in own)
        return Curve(
            sampler,
            [e.spp for e in own],
            [e.statistics[name] for e in own],
            scene.slopes[sampler]["rel_variance"],
            note,
        )

    panels = {scene.title: [curve(scene, sampler) for sampler in scene.slopes] for scene in scenes}
    return _panels(panels, "samples per pixel", "relative variance, with 95% interval", (-1, -1.5))


def integration_figure(results: list[Convergence]) -> Figure:
    panels: dict[str, list[Curve]] = {}
    for result in results:
        panels.setdefault(f"{result.integrand}: {result.description}", []).append(
            Curve(result.sampler, result.counts, result.mse, result.slope)
        )
    return _panels(panels, "samples", "mean squared error, with 95% interval", (-1, -1.5, -2, -3))
