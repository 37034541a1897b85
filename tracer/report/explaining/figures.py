"""The maps of an image's decisions, and the portrait of one pixel."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tracer.analysis.diagnosis import Diagnosis
from tracer.analysis.metrics import grey
from tracer.analysis.shares import FARTHEST_REACH
from tracer.report.colors import sampler_colors, to_srgb
from tracer.report.explaining.pictures import (
    DECISION_COLORS,
    NO_NOISE,
    REACH_COLORS,
    SHARE_COLORS,
    WHITE,
    dominant_picture,
    integrand_curves,
    integrand_pictures,
    on_scale,
    reach_picture,
)
from tracer.report.explaining.words import CURVE_NOTE, alone_in_a_pixel, deviation_of, percent
from tracer.report.names import shortened, shortened_apart
from tracer.report.sheet import Scale, draw_scale, show
from tracer.report.style import house_style

WIDTH = 9.6
"""In inches."""
MOST_COLUMNS = 9
RUG = 0.14
"""The part of a panel's height that the points of a single number take."""
REACH_SCALE = Scale(
    REACH_COLORS,
    0,
    1,
    {n / 3: f"{FARTHEST_REACH ** (n / 3):.0f}×" + " or more" * (n == 3) for n in range(4)},
    "",
)
SHARE_SCALE = Scale(SHARE_COLORS, 0, 1, {0: "0%", 0.5: "50%", 1: "100%"}, "")


def _ring(axes: Axes, pixel: tuple[int, int], label: str = "") -> None:
    for color, width in ("black", 2.6), ("white", 1.2):
        axes.plot(
            *pixel,
            "o",
            markersize=9,
            fillstyle="none",
            color=color,
            markeredgewidth=width,
            scalex=False,
            scaley=False,
        )
    if label:
        box = {"facecolor": "black", "alpha": 0.65, "linewidth": 0, "pad": 1}
        is_left, is_high = pixel[0] < np.mean(axes.get_xlim()), pixel[1] < np.mean(axes.get_ylim())
        offset = (8 if is_left else -8), (-6 if is_high else 6)
        axes.annotate(
            label,
            pixel,
            offset,
            textcoords="offset points",
            ha="left" if is_left else "right",
            va="center",
            color="white",
            size=7,
            bbox=box,
        )


def maps_figure(found: Diagnosis, exposure: float) -> Figure:
    """The image, its dominant decisions and its reach, and below them each decision's two shares."""
    maps, names = found.maps, found.maps.names
    aspect = float(np.clip(np.divide(*maps.has_noise.shape), 0.25, 1.5))
    bands = math.ceil(len(names) / MOST_COLUMNS)
    columns = math.ceil(len(names) / bands)
    heights = [WIDTH / 3.1 * aspect + 0.9, bands * (2 * WIDTH / (max(columns, 4) + 0.8) * aspect + 0.6)]
    with house_style():
        figure = Figure((WIDTH, sum(heights) + 0.35), layout="constrained")
        figure.suptitle(f"{shortened(found.study.name, 60)}: which decision makes the noise", size=11)
        halves = figure.add_gridspec(2, 1, height_ratios=heights)
        top, bottom = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
        (image, dominant, reach), keys = top.subplots(2, 3, height_ratios=[heights[0] - 0.9, 0.35])
        panels = {
            "the image, and the pixels on show": to_srgb(found.study.reference.image, exposure),
            "the decision with the largest total share": dominant_picture(maps),
            "gain if each decision were stratified": reach_picture(maps),
        }
        for axes, key, (title, picture) in zip((image, dominant, reach), keys, panels.items(), strict=True):
            show(axes, picture)
            axes.set_title(title)
            key.set_axis_off()
        for pixel in found.chosen.pixels:
            _ring(image, pixel, "{},{}".format(*pixel))
        present = {names[n]: DECISION_COLORS[names[n]] for n in np.unique(maps.dominant) if n >= 0}
        present |= {} if maps.has_noise.all() else {"no noise": NO_NOISE}
        swatches = [Patch(color=color, label=name) for name, color in present.items()]
        keys[1].legend(
            handles=swatches,
            ncols=4,
            loc="upper center",
            fontsize=7.5,
            handlelength=1,
            columnspacing=1,
            borderaxespad=0,
        ).set_in_layout(False)
        draw_scale(keys[2].inset_axes((0.1, 0.6, 0.75, 0.3)), REACH_SCALE, "horizontal")

        grid = bottom.subplots(2 * bands, columns, squeeze=False)
        kinds = ("alone", maps.alone, found.shares.alone), ("total", maps.total, found.shares.total)
        for first, (kind, shares, overall) in enumerate(kinds):
            row = grid[first::2].ravel()
            for axes in row[len(names) :]:
                axes.set_axis_off()
            for axes, name, share in zip(row, names, shares, strict=False):
                show(axes, on_scale(share, SHARE_COLORS))
                value = overall(name).value
                axes.set_title(
                    f"{name} {kind}" + (f", {percent(value)}" if math.isfinite(value) else ""), size=7.5
                )
        draw_scale(grid[0, -1].inset_axes((1.06, 0, 0.07, 1)), SHARE_SCALE)
    return figure


def _spread(axes: Axes, estimates: np.ndarray, truth: float, color: str) -> None:
    heights = np.random.default_rng(0).uniform(0.25, 0.75, len(estimates))
    axes.axvline(truth, color="0.6", linewidth=0.8)
    axes.scatter(estimates[1:], heights[1:], s=9, color=color, alpha=0.55, linewidths=0)
    axes.scatter(estimates[0], 0.5, s=55, color=color, edgecolor="black", linewidths=1.2, zorder=3)
    if len(estimates) > 1 and truth:
        text = f"standard deviation {deviation_of(estimates, truth)}"
        axes.text(
            0.5,
            0.86,
            text,
            transform=axes.transAxes,
            ha="center",
            size=9.5,
            bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
        )
    axes.set(ylim=(0, 1), yticks=[])
    axes.locator_params(axis="x", nbins=4)
    axes.spines["left"].set_visible(False)


def _dots(axes: Axes, points: np.ndarray, color: str) -> None:
    size = float(np.clip(520 / len(points), 0.3, 32))
    axes.scatter(
        points[:, 0],
        points[:, 1],
        size,
        color,
        edgecolor="white",
        linewidths=min(size / 25, 0.9),
        clip_on=False,
        rasterized=len(points) > 1024,
    )


def _curve(axes: Axes, values: np.ndarray, points: np.ndarray, color: str) -> None:
    """Cuts the picture off above the curve, and marks the points below it."""
    unit = (1 - RUG) / max(WHITE, 1.05 * values.max())
    x = np.clip((np.arange(len(values) + 2) - 0.5) / len(values), 0, 1)
    y = RUG + unit * np.pad(values, 1, mode="edge").clip(0)
    axes.fill_between(x, y, 1, color="0.95", linewidth=0)
    axes.fill_between(x, 0, RUG, color="0.95", linewidth=0)
    axes.plot(x, y, color="0.1", linewidth=1.1)
    axes.axhline(RUG + unit, color="0.55", linewidth=0.8, linestyle="--")
    width = float(np.clip(40 / len(points), 0.1, 1.6))
    axes.vlines(points, 0.02, RUG - 0.02, color, linewidth=width, rasterized=len(points) > 1024)


def pixel_figure(found: Diagnosis, number: int, exposure: float) -> Figure:
    """A row for each sampler: its points on the integrand over each decision, and its estimates."""
    portraits, shares = found.chosen, found.chosen.shares[number]
    pictures, pixel = integrand_pictures(portraits)[number], portraits.pixels[number]
    colors = sampler_colors((name for name, _ in portraits.points), found.study.own_samplers)
    rows = len(portraits.points)
    curves = integrand_curves(portraits)[number]
    ratios = [1.15] + [1.0] * len(pictures) + [1.45]
    with house_style():
        figure = Figure((1.75 * sum(ratios) + 0.3, 1.72 * rows + 1.5), layout="constrained")
        grid = figure.add_gridspec(rows, len(ratios), width_ratios=ratios)
        show(image := figure.add_subplot(grid[:, 0]), to_srgb(found.study.reference.image, exposure))
        _ring(image, pixel)
        strips = list[Axes]()
        for row, key in enumerate(portraits.points):
            points, color = portraits.points[key][number], colors[key[0]]
            for column, (decision, picture) in enumerate(zip(portraits.decisions, pictures, strict=True)):
                axes = figure.add_subplot(grid[row, 1 + column], xticks=[], yticks=[])
                axes.imshow(picture, origin="lower", extent=(0, 1, 0, 1), interpolation="none")
                if decision.size == 1:
                    _curve(axes, curves[column], points[:, column, 0], color)
                else:
                    _dots(axes, points[:, column], color)
                axes.set(xlim=(0, 1), ylim=(0, 1))
                axes.spines[:].set_visible(True)
                if column == 0:
                    axes.set_ylabel(
                        shortened_apart(colors, 20)[key[0]] + "\n(biased)" * (key[0] in found.study.barred),
                        weight="bold",
                        size=11 if len(key[0]) < 14 else 8.5,
                    )
                if row == 0:
                    axes.set_title(
                        f"{decision.name}\n{alone_in_a_pixel(shares.alone(decision.name))}", size=11
                    )
            strips.append(figure.add_subplot(grid[row, -1], sharex=strips[0] if strips else None))
            _spread(strips[-1], portraits.estimates[key][number], float(grey(portraits.means[number])), color)
            strips[-1].tick_params(labelbottom=row == rows - 1)
        strips[0].set_title("the pixel's value\nin many replicates", size=11)
        figure.suptitle(
            f"{shortened(found.study.name, 40)}, pixel {pixel[0]},{pixel[1]}: {found.spp} samples", size=13
        )
        figure.supxlabel(
            f"Each square is the pixel's light over one decision's two numbers, averaged over all others; "
            f"white is {WHITE:g} times the pixel.\n"
            "A flat square does not matter alone, and any blotches are its own noise."
            "\nThe ringed estimate is the one that these points make. ± is half a 95% interval."
            + f"\n{CURVE_NOTE}"
            * any(decision.size == 1 for decision in portraits.decisions),
            size=8,
            color="0.3",
        )
    return figure
