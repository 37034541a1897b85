"""The figure of `tracer points`."""

import itertools
import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tracer.analysis.nets import t_value
from tracer.analysis.pointsets import PointReport
from tracer.report.colors import sampler_colors
from tracer.report.names import shortened_apart
from tracer.report.style import house_style
from tracer.report.tables import Cell, TextTable, figure

MAX_GRID = 16
MATRIX_INCHES, MATRIX_GAP = 6.5, 0.07
LABEL_BOX = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 0.8}


def points_table(reports: list[PointReport], joint: int) -> TextTable:
    """`joint` is how many dimensions the second t-value is of."""
    headings = ["sampler", "min. distance", "star discrepancy", "L2 discrepancy"]
    rows = [
        [
            Cell(r.sampler, r.sampler),
            *(Cell(figure(v), v) for v in (r.minimum_distance, r.star_discrepancy, r.l2_discrepancy)),
            *(Cell(str(t), t) for t in (r.t_value, r.joint_t_value) if t is not None),
        ]
        for r in reports
    ]
    if base := reports[0].base:
        headings += f"t in base {base}", f"t of {joint} dimensions"
    return TextTable(f"{len(reports[0].points)} points", headings, rows)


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
    reports: list[PointReport], projections: list[tuple[int, int]], table: TextTable, measures: bool
) -> Figure:
    colors = sampler_colors(report.sampler for report in reports)
    heights = [1.0] * len(projections) + [1, 0.5, 0.1 * len(table.headings[1:])] * measures
    with house_style():
        sheet = Figure(
            (1.9 * len(reports) + 0.4, 1.85 * sum(heights) + 0.5 + 0.5 * measures), layout="constrained"
        )
        grid = sheet.subplots(len(heights), len(reports), squeeze=False, height_ratios=heights)
        for column, report, row in zip(grid.T, reports, table.rows, strict=True):
            color, is_first = colors[report.sampler], report is reports[0]
            column[0].set_title(shortened_apart(colors, 26)[report.sampler], weight="bold", size=8.5)
            for axes, (across, up) in zip(column, projections, strict=False):
                _scatter(axes, report.points[:, (across, up)], color)
                axes.set_ylabel(f"dimensions {across} and {up}" * is_first)
            if measures:
                spectrum, radial, numbers = column[len(projections) :]
                _spectra(spectrum, radial, report, color, is_first)
                _numbers(numbers, table.headings[1:], row[1:])
        sheet.suptitle(table.title)
    return sheet


def _matrix(axes: Axes, report: PointReport, side: int, color: str, measures: bool) -> None:
    """All in one axes, since hundreds of them would take a minute to lay out."""
    points, inches = report.points, MATRIX_INCHES / (side - 1)
    clouds = []
    for across, up in itertools.combinations(range(side), 2):
        left, bottom = corner = across + MATRIX_GAP / 2, side - 1 - up + MATRIX_GAP / 2
        clouds.append(corner + points[:, (across, up)] * (1 - MATRIX_GAP))
        axes.add_patch(
            Rectangle(corner, 1 - MATRIX_GAP, 1 - MATRIX_GAP, fill=False, edgecolor="0.7", linewidth=0.4)
        )
        if measures and report.base:
            t = t_value(points[:, (across, up)], report.base)
            axes.text(
                left + 1 - MATRIX_GAP,
                bottom + 1 - MATRIX_GAP,
                f"t={t}" if side <= 12 else str(t),
                ha="right",
                va="top",
                size=min(16 * inches, 6.5) + 1,
                bbox=LABEL_BOX,
            )
    x, y = np.concatenate(clouds).T
    size = np.clip(900 * inches**2 / len(points), 0.05, 14)
    axes.scatter(
        x,
        y,
        s=size,
        color=color,
        linewidths=0,
        rasterized=len(clouds) * len(points) > 20_000,
    )
    middles = np.arange(side - 1) + 0.5
    axes.set_xticks(middles, map(str, range(side - 1)))
    axes.set_yticks(middles, map(str, range(side - 1, 0, -1)))
    axes.set(xlim=(0, side - 1), ylim=(0, side - 1), aspect=1, xlabel="dimension", ylabel="dimension")
    axes.tick_params(length=0, labelsize=7 if side <= 16 else 5.5)
    axes.spines[:].set_visible(False)


def matrix_figure(reports: list[PointReport], side: int, measures: bool) -> Figure:
    """Every pair of the first `side` dimensions."""
    colors, columns = sampler_colors(report.sampler for report in reports), min(len(reports), 2)
    rows = -(-len(reports) // columns)
    with house_style():
        sheet = Figure(
            ((MATRIX_INCHES + 0.6) * columns, (MATRIX_INCHES + 0.7) * rows + 0.3), layout="constrained"
        )
        for number, report in enumerate(reports, 1):
            axes = sheet.add_subplot(rows, columns, number)
            _matrix(axes, report, side, colors[report.sampler], measures)
            axes.set_title(shortened_apart(colors, 50)[report.sampler], weight="bold", size=9)
        note = (
            f", and the t-value of each pair in base {reports[0].base}"
            if measures and reports[0].base
            else ""
        )
        sheet.suptitle(f"{len(reports[0].points)} points{note}")
    return sheet
