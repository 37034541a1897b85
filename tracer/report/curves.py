"""Error against sample count, on log-log axes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tracer.analysis.entries import Entry
from tracer.analysis.findings import SceneFindings
from tracer.analysis.integrands import Convergence
from tracer.analysis.intervals import Estimate
from tracer.report.style import house_style, line_styles, log_axis, log_log, shortened

CROWD = 5
"""With more curves than this, bands would hide each other."""


@dataclass(frozen=True)
class Curve:
    sampler: str
    counts: list[int]
    values: list[Estimate]
    slope: Estimate
    note: str = ""


@dataclass(frozen=True)
class Panel:
    title: str
    quantity: str
    curves: list[Curve]
    guides: tuple[float, ...] = ()


def _guides(axes: Axes, slopes: tuple[float, ...]) -> None:
    """A key of ideal slopes, in the corner that falling curves leave free."""
    (left, right), (bottom, top) = np.log(axes.get_xlim()), np.log(axes.get_ylim())
    steepness = (right - left) / (top - bottom)  # Of a slope of 1, in fractions of the axes.
    for slope in slopes:
        run = min(0.24, -0.3 / (min(slopes) * steepness))
        end = 0.66 + run, 0.98 + run * slope * steepness
        dashes: Any = {"color": "0.6", "linewidth": 0.7, "linestyle": (0, (4, 3)), "zorder": 1}
        axes.add_artist(Line2D((0.66, end[0]), (0.98, end[1]), transform=axes.transAxes, **dashes))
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
        if len(shown) > CROWD:
            axes.vlines(curve.counts, lows, highs, color=style["color"], linewidth=0.8)
        else:
            axes.fill_between(curve.counts, lows, highs, color=style["color"], alpha=0.2, linewidth=0)
        slope = f"  {curve.slope.value:.2f}".replace("-", "−") if math.isfinite(curve.slope.value) else ""
        labels.append(shortened(curve.sampler, 30) + curve.note + slope)
    log_log(axes, sorted({count for curve in shown for count in curve.counts}))
    _guides(axes, guides)
    outside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(shown) > CROWD else {"loc": "lower left"}
    axes.legend(
        lines,
        labels,
        title="fitted slope" * bool(guides),
        alignment="left",
        fontsize=7.5,
        title_fontsize=7.5,
        **outside,
    )


def _figure(panels: list[Panel], across: str, columns: int | None = None) -> Figure:
    styles = line_styles(curve.sampler for panel in panels for curve in panel.curves)
    columns = columns or (2 if len(panels) == 4 else min(len(panels), 3))
    rows = -(-len(panels) // columns)
    with house_style():
        figure = Figure(((4.6 if len(styles) <= CROWD else 6.4) * columns, 3.6 * rows), layout="constrained")
        for number, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number, title=shortened(panel.title, 50))
            axes.set(xlabel=across, ylabel=f"{panel.quantity}, with 95% interval")
            _panel(axes, panel.curves, styles, panel.guides)
    return figure


def _ranked(entry: Entry, name: str) -> Estimate:
    found, efficiency = entry.statistics[name], entry.statistics["efficiency"]
    if entry.level:
        return found
    if efficiency.low > 0:
        return Estimate(1 / efficiency.value, 1 / efficiency.high, 1 / efficiency.low)
    return Estimate(*(entry.seconds[0] * part for part in (found.value, found.low, found.high)))


def _variances(scene: SceneFindings) -> Panel:
    """A sampler that is not randomised has no variance, so its relative MSE stands in."""
    curves = []
    for sampler, slopes in scene.slopes.items():
        own = scene.of(sampler)
        name, note = ("rel_variance", "") if own[0].run.randomised else ("rel_mse", " (rel. MSE)")
        note += " (biased)" * (sampler in scene.biased_samplers)
        values = [_ranked(entry, name) for entry in own]
        curves.append(Curve(sampler, [entry.spp for entry in own], values, slopes["slope"], note))
    return Panel(scene.title, "relative variance" + " × seconds" * (not scene.levels[0]), curves, (-1, -1.5))


def _gains(scene: SceneFindings) -> Panel:
    curves = [
        Curve(own[0].sampler, [e.spp for e in own], [e.statistics["gain"] for e in own], Estimate())
        for own in map(scene.of, scene.slopes)
    ]
    return Panel(f"{scene.title}, against {scene.baseline_name}", "gain", curves)


def convergence_figure(scenes: list[SceneFindings]) -> Figure:
    """Many curves of variance lie close together, so their gains stand beside them."""
    if len(scenes[0].slopes) > CROWD and len(scenes[0].levels) > 1:
        return _figure(
            [draw(scene) for scene in scenes for draw in (_variances, _gains)], "samples per pixel", 2
        )
    return _figure(list(map(_variances, scenes)), "samples per pixel")


def integration_figure(results: list[Convergence]) -> Figure:
    curves: dict[str, list[Curve]] = {}
    for result in results:
        curve = Curve(result.sampler, result.counts, result.mse, result.slope)
        curves.setdefault(f"{result.integrand}: {result.description}", []).append(curve)
    guides = -1, -1.5, -2, -3
    return _figure(
        [Panel(title, "mean squared error", own, guides) for title, own in curves.items()], "samples"
    )
