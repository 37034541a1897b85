"""The contact sheet of one scene: a column for each sampler, and a row for each way of looking at it."""

import itertools
import math
import textwrap
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from PIL import Image

from tracer.analysis.entries import Entry
from tracer.analysis.errors import Metric
from tracer.analysis.findings import SceneFindings
from tracer.analysis.maps import Crop
from tracer.report.colors import decades, ramp, sampler_colors, to_srgb
from tracer.report.names import shortened, shortened_apart
from tracer.report.style import house_style, power_of_ten
from tracer.report.tables import estimator_of, measured
from tracer.report.tables import figure as as_text

PANEL, GAP, LEFT, HEADER, TITLE, FOOTER = 1.55, 0.06, 0.32, 0.62, 0.34, 0.5
"""In inches."""
MAX_COLUMNS = 6
OVERSAMPLING = 1.5
"""A large picture keeps at least this many pixels for each that a saved figure has."""
CROP_COLORS = ("#00C8FF", "#FFD400", "#FF7AC8", "#FFFFFF")
GAIN_COLORS = "PuOr"


@dataclass(frozen=True)
class Scale:
    colors: Any
    low: float
    high: float
    ticks: dict[float, str]
    label: str


def variance_scale(maps: list[np.ndarray], label: str) -> Scale:
    low, high = decades(*maps)
    ticks = {
        float(power): power_of_ten(power) for power in range(high, low - 1, -1 if high - low < 5 else -2)
    }
    return Scale(ListedColormap(ramp() / 255), low, high, ticks, label)


def log10(values: np.ndarray) -> np.ndarray:
    return np.log10(np.maximum(values, 1e-37))


def gain_reach(entries: list[Entry]) -> int:
    """The power of two that the gain scale runs to, either way."""
    gains = [abs(np.log2(entry.gain_map)).ravel() for entry in entries if entry.gain_map is not None]
    return int(np.clip(np.ceil(np.percentile(np.concatenate(gains), 97)), 1, 6))


@dataclass(frozen=True)
class Row:
    kind: str
    label: str
    aspect: float
    """Height over width."""
    of_entry: Callable[[Entry], np.ndarray | None]
    of_reference: np.ndarray | None = None
    scale: Scale | None = None
    frame: str | None = None


def _rows(scene: SceneFindings, entries: list[Entry], exposure: float) -> list[Row]:
    height, width, _ = scene.reference.image.shape
    aspect, reference = height / width, to_srgb(scene.reference.image, exposure)
    rows = [Row("image", "image", aspect, lambda entry: to_srgb(entry.image, exposure), reference)]
    for number, (x, y, w, h) in enumerate(scene.crops):
        window = np.s_[y : y + h, x : x + w]

        def cropped(entry: Entry, window: Any = window) -> np.ndarray:
            return to_srgb(entry.image[window], exposure)

        rows.append(
            Row(
                "crop",
                f"crop at {x}, {y}",
                h / w,
                cropped,
                reference[window],
                frame=CROP_COLORS[number % len(CROP_COLORS)],
            )
        )
    scale = variance_scale([e.ranked_map for e in entries if e.ranked_map is not None], scene.metric.quantity)
    rows.append(
        Row(
            "variance",
            scene.metric.heading,
            aspect,
            lambda e: None if e.ranked_map is None else log10(e.ranked_map),
            scale=scale,
        )
    )

    def log_gain(entry: Entry) -> np.ndarray | None:
        return None if entry.gain_map is None or entry is entries[0] else np.log2(entry.gain_map)

    reach = gain_reach(entries)
    scale = Scale(
        GAIN_COLORS,
        -reach,
        reach,
        {-reach: f"{2**reach}× worse", 0: "no clear gain", reach: f"{2**reach}× better"},
        f"against {shortened(scene.baseline_name, 14)}",
    )
    rows.append(Row("gain", "gain", aspect, log_gain, scale=scale))
    scale = Scale("gray", 0, 2, {0: "0", 1: "1, white noise", 2: "2"}, "relative power")
    return [*rows, Row("spectrum", "error spectrum", 1, lambda entry: entry.spectrum, scale=scale)]


def _reduced(picture: np.ndarray, scale: Scale | None, factor: int) -> np.ndarray:
    """Its colours, averaged over squares. Matplotlib would take a second for a 4K picture."""
    if scale is None:
        return np.asarray(Image.fromarray(picture).reduce(factor))
    steps = (picture - scale.low) * (256 / (scale.high - scale.low))
    colored = Image.fromarray(steps.clip(0, 255, out=steps).astype(np.uint8))
    colored.putpalette(colormaps.get_cmap(scale.colors)(np.arange(256), bytes=True)[:, :3].tobytes())
    return np.asarray(colored.convert("RGB").reduce(factor))


def show(axes: Axes, picture: np.ndarray, scale: Scale | None = None, frame: str | None = None) -> None:
    """Pixels stay crisp when enlarged, and PDF files hold them unresampled."""
    mapping: Any = {"cmap": scale.colors, "vmin": scale.low, "vmax": scale.high} if scale else {}
    height, width = picture.shape[:2]
    excess = width / (200 * axes.bbox.width / axes.figure.dpi)
    if (factor := int(excess / OVERSAMPLING)) > 1:
        picture, mapping = (
            _reduced(picture, scale, factor),
            {"extent": (-0.5, width - 0.5, height - 0.5, -0.5)},
        )
    axes.imshow(picture, interpolation="antialiased" if excess > 1 else "none", **mapping)
    axes.set_axis_off()
    edge: Any = {"edgecolor": frame or "0.6", "linewidth": 1.6 if frame else 0.3}
    axes.add_patch(Rectangle((0, 0), 1, 1, transform=axes.transAxes, fill=False, clip_on=False, **edge))


def draw_scale(axes: Axes, scale: Scale, orientation: str = "vertical") -> None:
    bar = axes.figure.colorbar(
        ScalarMappable(Normalize(scale.low, scale.high), scale.colors), axes, orientation=orientation
    )
    bar.set_ticks(list(scale.ticks), labels=list(scale.ticks.values()), fontsize=7.5)
    # For each rasterised bar, a PDF file would keep a buffer the size of the whole page until it is closed.
    assert bar.solids is not None
    bar.solids.set(rasterized=False, edgecolor="face", linewidth=0.2)  # The edges close the seams.
    bar.outline.set_linewidth(0.4)


class _Page:
    """Places things by inches from the top left, which keeps panels the same size on any sheet."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height, self.figure = width, height, Figure((width, height))

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        return self.figure.add_axes(
            (x / self.width, 1 - (y + height) / self.height, width / self.width, height / self.height)
        )

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(
            x / self.width, 1 - y / self.height, text, **{"ha": "center", "va": "center", **style}
        )

    def heading(
        self, x: float, y: float, width: float, name: str, detail: str, color: str, is_own: bool = False
    ) -> None:
        self.text(
            x + width / 2,
            y + 0.16,
            "\n".join([name[:21], name[21:]] if "…" in name else textwrap.wrap(name, 22)),
            weight="bold",
            color=color if is_own else "black",
            size=9.5 if len(name) < 18 else 7.5,
        )
        self.text(x + width / 2, y + 0.42, detail, size=7)
        ends = [x / self.width, (x + width) / self.width], [1 - (y + HEADER - 0.04) / self.height] * 2
        self.figure.add_artist(
            Line2D(*ends, color=color, linewidth=4.5 if is_own else 2.5, solid_capstyle="butt")
        )


def _caption(entry: Entry, metric: Metric, biased: bool) -> str:
    found, count = entry.statistics, "" if entry.level else f"{entry.spp} spp, "
    if entry.ranked_map is None:
        return f"{count}not randomised\nrel. MSE {as_text(found['rel_mse'].value)}"
    score = found[metric.column]
    return (
        f"{metric.heading} {as_text(score.value)}{'*' * (not score.reliable)}\n{count}gain "
        f"{measured(found['gain'], '×').text}{', biased' * biased}"
    )


def _outline_crops(axes: Axes, crops: list[Crop]) -> None:
    for (left, up, wide, tall), color in zip(crops, itertools.cycle(CROP_COLORS)):
        axes.add_patch(
            Rectangle((left - 0.5, up - 0.5), wide, tall, fill=False, edgecolor=color, linewidth=0.8)
        )


def _draw_key(page: _Page, x: float, y: float, height: float, scale: Scale) -> None:
    draw_scale(page.axes(x + 0.3, y + 0.08, 0.11, height - 0.16), scale)
    page.text(
        x + 0.18, y + height / 2, scale.label, rotation=90, size=7.5 if height > 1 else 5.5, color="0.3"
    )


def _draw_band(
    page: _Page,
    top: float,
    scene: SceneFindings,
    band: list[Entry],
    rows: list[Row],
    heights: list[float],
    panel: float,
) -> None:
    colors = sampler_colors(scene.slopes, scene.own_samplers)
    names = shortened_apart(colors, 40)
    baseline = scene.baseline(band[0].level)
    biased = [] if scene.doubts_the_reference else scene.biased_samplers
    for column, entry in enumerate([*band, None]):
        x, y = LEFT + column * (panel + GAP), top + HEADER
        if entry:
            page.heading(
                x,
                top,
                panel,
                names[entry.sampler],
                _caption(entry, scene.metric, entry.sampler in biased),
                colors[entry.sampler],
                entry.sampler in scene.own_samplers,
            )
        else:
            page.heading(x, top, panel, "reference", shortened(scene.reference.label, 28), "0.8")
        for row, height in zip(rows, heights, strict=True):
            picture = row.of_entry(entry) if entry else row.of_reference
            if column == 0:
                page.text(
                    LEFT - 0.14, y + height / 2, row.label, rotation=90, size=8.5 if height > 1 else 6.5
                )
            if picture is not None:
                show(axes := page.axes(x, y, panel, height), picture, row.scale, row.frame)
                if row.kind == "image" and any(other.kind == "crop" for other in rows):
                    _outline_crops(axes, scene.crops)
            elif entry:
                absence = "the baseline" if entry is baseline else "not randomised,\nso no variance"
                page.text(x + panel / 2, y + height / 2, absence, color="0.5")
            elif row.scale:
                _draw_key(page, x, y, height, row.scale)
            y += height + GAP


def sheet_figure(scene: SceneFindings, exposure: float, kinds: Collection[str]) -> Figure:
    entries = scene.at(scene.shown_level)
    rows = _rows(scene, entries, exposure)
    panel = PANEL * min(max(rows[0].aspect ** -0.5, 1), 1.8)
    rows = [row for row in rows if row.kind in kinds]
    heights = [min(max(panel * row.aspect, 0.7), 1.7 * PANEL if row.aspect > 1 else PANEL) for row in rows]
    per_band = math.ceil(len(entries) / math.ceil(len(entries) / MAX_COLUMNS))
    bands = [entries[start : start + per_band] for start in range(0, len(entries), per_band)]
    band_height = HEADER + sum(heights) + GAP * len(rows) + 0.08
    with house_style():
        page = _Page(LEFT + (per_band + 1) * (panel + GAP) + GAP, TITLE + len(bands) * band_height + FOOTER)
        budget = (
            f"{entries[0].level} sample{'s' * (entries[0].level > 1)} per pixel" if entries[0].level else ""
        )
        page.text(
            LEFT,
            TITLE / 2,
            ", ".join(filter(None, (shortened(scene.title, int(7 * page.width)), budget))),
            ha="left",
            size=11,
        )
        for number, band in enumerate(bands):
            _draw_band(page, TITLE + number * band_height, scene, band, rows, heights, panel)
        note = (
            f"Variance is that of one image, from {entries[0].run.replicates} replicates, over "
            f"pixel² + 0.01. Its mean and the gains count each sample up to a cap of {scene.cap:g}, so that "
            "fireflies cannot move them. The images and the variance maps have no cap. The map of "
            "independent samples is smoother, since it pools all renders."
        )
        if not scene.metric.is_variance:
            note = f"{scene.metric.definition} It is the mean of {entries[0].run.replicates} replicates."
        note += f" {estimator_of([scene])}"
        note += " The maps are scaled to the baseline's time." * scene.counts_time
        note += " * A few pixels dominate it." * any(
            not entry.statistics[scene.metric.column].reliable for entry in entries
        )
        page.text(
            LEFT,
            page.height - FOOTER / 2 - 0.04,
            textwrap.fill(note, int(19 * (page.width - LEFT))),
            ha="left",
            size=6.5,
            color="0.3",
        )
    return page.figure
