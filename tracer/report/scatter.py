"""The figure of `tracer points`."""

import numpy as np
from matplotlib.figure import Figure

from tracer.analysis.pointsets import PointReport
from tracer.report.colors import sampler_colors
from tracer.report.style import house_style, shortened
from tracer.report.tables import Cell, Table, figure


def points_table(reports: list[PointReport]) -> Table:
    rows = [
        [
            Cell(r.sampler, r.sampler),
            *(Cell(figure(v), v) for v in (r.minimum_distance, r.star_discrepancy, r.l2_discrepancy)),
        ]
        for r in reports
    ]
    return Table(
        f"{len(reports[0].points)} points",
        ["sampler", "min. distance", "star discrepancy", "L2 discrepancy"],
        rows,
    )


def points_figure(reports: list[PointReport], projections: list[tuple[int, int]]) -> Figure:
    colors = sampler_colors(report.sampler for report in reports)
    count = len(reports[0].points)
    table = points_table(reports)
    with house_style():
        sheet = Figure((1.9 * len(reports) + 0.6, 1.95 * len(projections) + 4.1), layout="constrained")
        grid = sheet.subplots(
            len(projections) + 3,
            len(reports),
            squeeze=False,
            height_ratios=[*[1] * (len(projections) + 1), 0.5, 0.3],
        )
        for (*plots, spectrum, radial, numbers), report, row in zip(grid.T, reports, table.rows, strict=True):
            color, is_first = colors[report.sampler], report is reports[0]
            plots[0].set_title(shortened(report.sampler, 26), weight="bold", size=8.5)
            for axes, (across, up) in zip(plots, projections, strict=True):
                axes.scatter(
                    *report.points[:, (across, up)].T,
                    s=np.clip(1200 / count, 0.3, 14),
                    color=color,
                    linewidths=0,
                )
                axes.set(
                    xlim=(0, 1),
                    ylim=(0, 1),
                    xticks=[],
                    yticks=[],
                    aspect=1,
                    ylabel=f"dimensions {across} and {up}" * is_first,
                )
                axes.spines[:].set_visible(True)
            spectrum.imshow(
                report.spectrum, cmap="gray", vmin=0, vmax=2, origin="lower", interpolation="none"
            )
            spectrum.set(xticks=[], yticks=[], ylabel="power spectrum (0 to 2)" * is_first)
            radial.axhline(1, color="0.8", linewidth=0.7)
            radial.plot(
                np.arange(1, len(report.radial) + 1) / np.sqrt(count), report.radial, color=color, linewidth=1
            )
            radial.set(xlim=(0, 3), ylim=(0, 2.5), xlabel="frequency / √N", ylabel="radial mean" * is_first)
            radial.tick_params(labelleft=is_first)
            numbers.set_axis_off()
            numbers.text(0, 1, "\n".join(table.headings[1:]), va="top", size=7.5, linespacing=1.4)
            numbers.text(
                1,
                1,
                "\n".join(cell.text for cell in row[1:]),
                va="top",
                ha="right",
                size=7.5,
                linespacing=1.4,
            )
        sheet.suptitle(table.title)
    return sheet
