"""The figure of `tracer points`."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tracer.analysis.pointsets import PointReport
from tracer.report.colors import sampler_colors
from tracer.report.style import house_style, shortened
from tracer.report.tables import Cell, TextTable, figure

MAX_GRID = 16


def points_table(reports: list[PointReport]) -> TextTable:
    rows = [
        [
            Cell(r.sampler, r.sampler),
            *(Cell(figure(v), v) for v in (r.minimum_distance, r.star_discrepancy, r.l2_discrepancy)),
        ]
        for r in reports
    ]
    return TextTable(
        f"{len(reports[0].points)} points",
        ["sampler", "min. distance", "star discrepancy", "L2 discrepancy"],
        rows,
    )


def _scatter(axes: Axes, points: np.ndarray, color: str) -> None:
    """A square count gets its grid, against which stratification shows."""
    side = math.isqrt(len(points))
    if side**2 == len(points) and side <= MAX_GRID:
        for draw_lines in axes.hlines, axes.vlines:
            draw_lines(np.arange(1, side) / side, 0, 1, color="0.82", linewidth=0.5, zorder=0)
    axes.scatter(
        points[:, 0],
        points[:, 1],
        s=np.clip(1200 / len(points), 0.3, 22),
        color=color,
        linewidths=0,
        clip_on=False,
    )
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[], aspect=1)
    axes.spines[:].set_visible(True)


def _spectra(spectrum: Axes, radial: Axes, report: PointReport, color: str, labelled: bool) -> None:
    spectrum.imshow(report.spectrum, cmap="gray", vmin=0, vmax=2, origin="lower", interpolation="none")
    spectrum.set(xticks=[], yticks=[], ylabel="power spectrum (0 to 2)" * labelled)
    frequencies = np.arange(1, len(report.radial) + 1) / np.sqrt(len(report.points))
    radial.axhline(1, color="0.8", linewidth=0.7)
    radial.plot(frequencies, report.radial, color=color, linewidth=1)
    radial.set(xlim=(0, 3), ylim=(0, 2.5), xlabel="frequency / √N", ylabel="radial mean" * labelled)
    radial.tick_params(labelleft=labelled)


def _numbers(axes: Axes, names: list[str], cells: list[Cell]) -> None:
    axes.set_axis_off()
    for x, side, lines in (0, "left", names), (1, "right", [cell.text for cell in cells]):
        axes.text(x, 1, "\n".join(lines), va="top", ha=side, size=7.5, linespacing=1.4)


def points_figure(
    reports: list[PointReport], projections: list[tuple[int, int]], measures: bool = True
) -> Figure:
    colors, table = sampler_colors(report.sampler for report in reports), points_table(reports)
    heights = [1.0] * len(projections) + [1, 0.5, 0.3] * measures
    with house_style():
        sheet = Figure(
            (1.9 * len(reports) + 0.4, 1.85 * sum(heights) + 0.5 + 0.5 * measures), layout="constrained"
        )
        grid = sheet.subplots(len(heights), len(reports), squeeze=False, height_ratios=heights)
        for column, report, row in zip(grid.T, reports, table.rows, strict=True):
            color, is_first = colors[report.sampler], report is reports[0]
            column[0].set_title(shortened(report.sampler, 26), weight="bold", size=8.5)
            for axes, (across, up) in zip(column, projections, strict=False):
                _scatter(axes, report.points[:, (across, up)], color)
                axes.set_ylabel(f"dimensions {across} and {up}" * is_first)
            if measures:
                spectrum, radial, numbers = column[len(projections) :]
                _spectra(spectrum, radial, report, color, is_first)
                _numbers(numbers, table.headings[1:], row[1:])
        sheet.suptitle(table.title)
    return sheet
