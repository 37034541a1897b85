"""The PNG files of one render. They use Pillow alone, since importing matplotlib would double a small run."""

import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from tracer.basics.bands import bands_of
from tracer.basics.files import atomic
from tracer.report.authorship import SIGNATURE
from tracer.report.colors import decades, on_log_scale, ramp, to_srgb

SHORTEST_LONG_SIDE = 384
INK = (20, 20, 20)
Paint = Callable[[np.ndarray], np.ndarray]
"""From some rows of values to their 8-bit colours."""


def write_png(path: Path, picture: Image.Image) -> None:
    (notes := PngImagePlugin.PngInfo()).add_text("Software", SIGNATURE)
    # Searching a large noisy picture for repeats takes seconds and finds none.
    strategy = zlib.Z_RLE if picture.width * picture.height > 1 << 20 else -1
    with atomic(path) as scratch:
        picture.save(scratch, compress_type=strategy, pnginfo=notes)


def _zoom(width: int, height: int) -> int:
    return math.ceil(SHORTEST_LONG_SIDE / max(width, height))


def width_with_bar(width: int, height: int) -> int:
    """Of the picture that shows a map of this size."""
    return max(width * _zoom(width, height), SHORTEST_LONG_SIDE)


def _paint_onto(sheet: Image.Image, values: np.ndarray, paint: Paint, zoom: int = 1) -> None:
    """At the top, centred."""
    left = (sheet.width - values.shape[1] * zoom) // 2
    for band in bands_of(values):
        colors = Image.fromarray(paint(values[band]))
        enlarged = colors.resize((colors.width * zoom, colors.height * zoom), Image.Resampling.NEAREST)
        sheet.paste(enlarged, (left, band.start * zoom))


def radiance_picture(radiance: np.ndarray, exposure: float) -> Image.Image:
    picture = Image.new("RGB", (radiance.shape[1], radiance.shape[0]))
    _paint_onto(picture, radiance, lambda rows: to_srgb(rows, exposure))
    return picture


def _with_bar(values: np.ndarray, paint: Paint, title: str, ticks: list[tuple[str, str]]) -> Image.Image:
    """The map above a colour bar. Ticks are evenly spaced, and each is a text with a superscript."""
    zoom = _zoom(values.shape[1], values.shape[0])
    width, height = width_with_bar(values.shape[1], values.shape[0]), values.shape[0] * zoom
    unit = max(width // 40, 13)
    font, small = ImageFont.load_default(unit), ImageFont.load_default(unit * 0.75)
    sheet = Image.new("RGB", (width, height + round(5.4 * unit)), "white")
    _paint_onto(sheet, values, paint, zoom)
    left, top, span = 2 * unit, height + round(2.2 * unit), width - 4 * unit
    sheet.paste(Image.fromarray(ramp()[None]).resize((span, unit)), (left, top))
    draw = ImageDraw.Draw(sheet)
    draw.text((width / 2, top - 0.6 * unit), title, INK, font, "ms")
    for x, (text, power) in zip(np.linspace(left, left + span - 1, len(ticks)), ticks, strict=True):
        draw.line([(x, top + unit), (x, top + 1.3 * unit)], INK, max(unit // 12, 1))
        start = x - (font.getlength(text) + small.getlength(power)) / 2
        draw.text((start, top + 2.6 * unit), text, INK, font, "ls")
        draw.text((start + font.getlength(text), top + 2.15 * unit), power, INK, small, "ls")
    return sheet


def variance_picture(variance: np.ndarray, spp: int) -> Image.Image:
    thirds = np.full(3, 1 / 3, np.float32)
    low, high = decades(variance @ thirds)
    return _with_bar(
        variance,
        lambda rows: on_log_scale(rows @ thirds, low, high),
        f"Variance of a {spp}-sample image (mean of R, G, B)",
        [("10", str(power)) for power in range(low, high + 1)],
    )


def counts_picture(counts: np.ndarray) -> Image.Image:
    low = int(np.log2(counts.min()))
    high = max(math.ceil(np.log2(counts.max())), low + 1)
    return _with_bar(
        counts,
        lambda rows: on_log_scale(rows, low * math.log10(2), high * math.log10(2)),
        "Samples per pixel, pilot included",
        [(str(1 << power), "") for power in range(low, high + 1)],
    )
