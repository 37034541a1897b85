"""Error against sample count, on log-log axes."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from tracer.analysis.entries import Entry
from tracer.analysis.errors import BLUR_WIDTHS
from tracer.analysis.findings import SceneFindings
from tracer.analysis.integrands import Convergence
from tracer.analysis.intervals import Estimate
from tracer.analysis.prefixes import Prefix
from tracer.report.names import shortened, shortened_apart
from tracer.report.style import house_style, line_styles, log_axis, log_log

CROWD = 5
"""With more curves than this, bands would hide each other."""


@dataclass(frozen=True)
class Curve:
    sampler: str
    counts: Sequence[float]
    values: list[Estimate]
    slope: Estimate
    note: str = ""
    rungs: Sequence[int] | None = None
    """In a range of counts, those that get a marker. A curve with no others stands as dots."""


@dataclass(frozen=True)
class Panel:
    title: str
    quantity: str
    curves: list[Curve]
    guides: tuple[float, ...] = ()
    across_blur: bool = False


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


def _mark(curve: Curve) -> str:
    return "*" * (not all(value.reliable for value in curve.values))


def _embolden(labels: Sequence[Text], curves: list[Curve], own: Collection[str]) -> None:
    for label, curve in zip(labels, curves, strict=True):
        label.set_fontweight("bold" if curve.sampler in own else "normal")


def _dots(axes: Axes, curves: list[Curve], styles: dict[str, dict], own: Collection[str]) -> None:
    """With one count there is no curve to draw, so the samplers stand side by side."""
    for place, curve in enumerate(curves):
        (found,), style = curve.values, styles[curve.sampler]
        axes.plot(place, found.value, **style)
        axes.vlines(place, found.low, found.high, color=style["color"])
    names = shortened_apart(styles, 24)
    labels = [f"{names[curve.sampler]}{curve.note}{_mark(curve)}\n{curve.counts[0]} spp" for curve in curves]
    axes.set_xticks(range(len(curves)), labels, rotation=35, ha="right", rotation_mode="anchor", size=7.5)
    _embolden(axes.get_xticklabels(), curves, own)
    axes.set(xlabel="", xlim=(-0.5, len(curves) - 0.5))
    log_axis(axes)


def _panel(axes: Axes, panel: Panel, styles: dict[str, dict], own: Collection[str]) -> None:
    guides = panel.guides
    shown = [curve for curve in panel.curves if any(estimate.value > 0 for estimate in curve.values)]
    if not shown:
        axes.text(0.5, 0.5, "No noise to plot", ha="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    if all(len(curve.counts) == 1 for curve in shown):
        _dots(axes, shown, styles, own)
        return
    lines, labels, names = [], [], shortened_apart(styles, 30)
    for curve in shown:
        values, lows, highs = (
            np.array([getattr(e, key) if getattr(e, key) > 0 else np.nan for e in curve.values])
            for key in ("value", "low", "high")
        )
        style, marked = styles[curve.sampler], np.isin(curve.counts, curve.rungs or curve.counts)
        as_dots = curve.rungs is not None and bool(marked.all())
        line = "none" if as_dots else ":" if curve.note else "-"
        lines += axes.plot(curve.counts, values, **style, linestyle=line, markevery=marked.tolist())
        if len(shown) > CROWD or as_dots:
            ends = np.array(curve.counts)[marked], lows[marked], highs[marked]
            axes.vlines(*ends, color=style["color"], linewidth=0.8)
        else:
            axes.fill_between(curve.counts, lows, highs, color=style["color"], alpha=0.2, linewidth=0)
        slope = f"  {curve.slope.value:.2f}".replace("-", "−") if math.isfinite(curve.slope.value) else ""
        labels.append(names[curve.sampler] + curve.note + slope + _mark(curve))
    if panel.across_blur:
        axes.set_xscale("symlog", base=2, linthresh=BLUR_WIDTHS[1], linscale=0.5)
        axes.set_xticks(BLUR_WIDTHS, [f"{width:g}" for width in BLUR_WIDTHS])
        axes.set_xlabel("width of the blur, in pixels")
        log_axis(axes)
    else:
        log_log(axes, sorted({int(count) for curve in shown for count in curve.rungs or curve.counts}))
    if guides:
        _guides(axes, guides)
    outside = (
        {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        if len(shown) > CROWD
        else {"loc": "lower left" if guides else "best"}
    )
    legend = axes.legend(
        lines,
        labels,
        title="fitted slope" * bool(guides),
        alignment="left",
        fontsize=7.5,
        title_fontsize=7.5,
        **outside,
    )
    _embolden(legend.get_texts(), shown, own)


def _figure(panels: list[Panel], across: str, own: Collection[str], columns: int | None = None) -> Figure:
    styles = line_styles((curve.sampler for panel in panels for curve in panel.curves), own)
    columns = columns or (2 if len(panels) == 4 else min(len(panels), 3))
    rows = -(-len(panels) // columns)
    with house_style():
        figure = Figure(((4.6 if len(styles) <= CROWD else 6.4) * columns, 3.6 * rows), layout="constrained")
        for number, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number, title=shortened(panel.title, 50))
            axes.set(xlabel=across, ylabel=f"{panel.quantity}, with 95% interval")
            _panel(axes, panel, styles, own)
        if any(_mark(curve) for panel in panels for curve in panel.curves):
            figure.supxlabel(
                "* A few pixels decide some of its values, whose intervals may be too narrow.",
                size=6.5,
                color="0.3",
            )
    return figure


def _ranked(point: Entry | Prefix, name: str, scene: SceneFindings) -> Estimate:
    found, efficiency = point.statistics[name], point.statistics["efficiency"]
    if not scene.counts_time or isinstance(point, Prefix):
        return found
    if name == "rel_variance" and efficiency.low > 0:
        return Estimate(1 / efficiency.value, 1 / efficiency.high, 1 / efficiency.low, found.reliable)
    value, low, high = (point.seconds[0] * part for part in (found.value, found.low, found.high))
    return Estimate(value, low, high, found.reliable)


def _curve(scene: SceneFindings, sampler: str, name: str, slope: Estimate, note: str = "") -> Curve:
    points = scene.curve_of(sampler)
    if name == "gain":  # Between the rungs there is none, unless the baseline is progressive.
        points = [p for p in points if isinstance(p, Entry) or math.isfinite(p.statistics[name].value)]
    values = [point.statistics[name] if name == "gain" else _ranked(point, name, scene) for point in points]
    rungs = [entry.spp for entry in scene.of(sampler)] if scene.has_range else None
    return Curve(sampler, [point.spp for point in points], values, slope, note, rungs)


def score_panel(scene: SceneFindings) -> Panel:
    """A sampler that is not randomised has no variance, so its relative MSE stands in."""
    curves, metric = [], scene.metric
    for sampler in scene.slopes:
        stands_in = metric.is_variance and not scene.of(sampler)[0].run.randomised
        note = " (rel. MSE)" * stands_in + " (biased)" * (sampler in scene.barred)
        curves.append(
            _curve(
                scene, sampler, "rel_mse" if stands_in else metric.column, scene.ranked_slope(sampler), note
            )
        )
    quantity = metric.quantity + " × seconds" * scene.counts_time
    return Panel(scene.title, quantity, curves, (-1, -1.5) if metric.falls_with_time else (-0.25, -0.5))


def gain_panel(scene: SceneFindings) -> Panel:
    curves = [
        _curve(scene, sampler, "gain", Estimate(), " (biased)" * (sampler in scene.barred))
        for sampler in scene.slopes
    ]
    return Panel(f"{scene.title}, against {scene.baseline_name}", "gain", curves)


def blur_panel(scene: SceneFindings, level: int | None = None) -> Panel:
    level = level or scene.shown_level
    curves = [Curve(entry.sampler, BLUR_WIDTHS, entry.by_blur, Estimate()) for entry in scene.at(level)]
    return Panel(scene.title + f", {level} spp" * bool(level), "blurred error", curves, across_blur=True)


def convergence_figure(scenes: list[SceneFindings]) -> Figure:
    """Where curves are many or finely toothed, their gains stand beside them."""
    first, panels = scenes[0], [score_panel]
    if (len(first.slopes) > CROWD or first.has_range) and len(first.levels) > 1:
        panels.append(gain_panel)
    if first.metric.name == "blurred":
        panels.append(blur_panel)
    columns = len(panels) if len(panels) > 1 else None
    return _figure(
        [draw(scene) for scene in scenes for draw in panels], "samples per pixel", first.own_samplers, columns
    )


def integration_figure(results: list[Convergence]) -> Figure:
    curves: dict[str, list[Curve]] = {}
    for result in results:
        curve = Curve(result.sampler, result.counts, result.mse, result.slope)
        curves.setdefault(f"{result.integrand}: {result.description}", []).append(curve)
    guides = -1, -1.5, -2, -3
    return _figure(
        [Panel(title, "mean squared error", own, guides) for title, own in curves.items()], "samples", ()
    )
