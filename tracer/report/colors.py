"""From radiance and variance to screen colours."""

import itertools
import math
from collections.abc import Collection, Iterable
from functools import cache

import numpy as np

from tracer.basics.bands import bands_of
from tracer.samplers import SAMPLERS

# Eleven evenly spaced stops of "inferno" (Smith and van der Walt, CC0). It is safe for colour-blind readers.
INFERNO = "000004 160b39 420a68 6a176e 932667 bc3754 dd513a f37819 fca50a f6d746 fcffa4"
# From the colour-blind-safe palettes of Okabe and Ito, and of Paul Tol.
SAMPLER_PALETTE = ["#555555", "#E69F00", "#009E73", "#0072B2", "#CC79A7", "#56B4E9", "#999933"]
SAMPLER_PALETTE += ["#882255", "#332288", "#44AA99", "#D55E00", "#661100", "#6699CC", "#117733", "#AA4499"]
OTHER_PALETTE = ["#AA4499", "#117733", "#CC6677", "#DDCC77", "#6699CC", "#661100", "#BBBBBB"]
OWN_PALETTE = ["#E3001B", "#7A1FFF", "#000000", "#00B800"]
"""Stronger than all of those."""
MAX_DECADES = 8
SRGB_STEPS = 1 << 14


@cache
def _srgb_table() -> np.ndarray:
    linear = np.linspace(0, 1, SRGB_STEPS + 1)
    return np.rint(
        255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    ).astype(np.uint8)


def to_srgb(radiance: np.ndarray, exposure: float = 0.0) -> np.ndarray:
    """8-bit sRGB, brightened by `exposure` stops and clipped."""
    picture = np.empty(radiance.shape, np.uint8)
    for band in bands_of(radiance):
        with np.errstate(over="ignore"):
            steps = radiance[band] * np.float32(2.0**exposure * SRGB_STEPS) + np.float32(0.5)
        picture[band] = _srgb_table().take(np.clip(steps, 0, SRGB_STEPS, out=steps).astype(np.uint16))
    return picture


@cache
def ramp() -> np.ndarray:
    """256 colours from dark to bright."""
    stops = np.frombuffer(bytes.fromhex(INFERNO), np.uint8).reshape(-1, 3)
    position = np.linspace(0, len(stops) - 1, 256)
    return (
        np.column_stack([np.interp(position, range(len(stops)), channel) for channel in stops.T])
        .round()
        .astype(np.uint8)
    )


def sampled(values: np.ndarray) -> np.ndarray:
    """Enough of them to set a scale by."""
    return values.ravel()[:: 1 + 2 * (values.size >> 18)]


def decades(*maps: np.ndarray) -> tuple[int, int]:
    """Powers of ten that span the bulk of the positive values."""
    values = np.concatenate([sampled(part) for part in maps])
    values = values[(values > 0) & np.isfinite(values)]
    if not values.size:
        return -8, 0
    low, high = np.log10(np.percentile(values, [3, 99.5]))
    top = math.ceil(high)
    return min(max(math.floor(low), top - MAX_DECADES), top - 1), top


def on_log_scale(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Colours for values between 10^low and 10^high."""
    with np.errstate(divide="ignore"):
        position = (np.log10(values) - low) * (255 / (high - low))
    return ramp().take(np.clip(position, 0, 255).round().astype(np.uint8), axis=0)


def sampler_colors(samplers: Iterable[str], own: Collection[str] = ()) -> dict[str, str]:
    """A built-in sampler always has the same colour. The user's `own` get strong ones."""
    names = list(dict.fromkeys(samplers))
    fixed = dict(zip(SAMPLERS, SAMPLER_PALETTE, strict=False))
    fixed |= zip((name for name in names if name in own), OWN_PALETTE, strict=False)
    left = [color for color in (*OTHER_PALETTE, *SAMPLER_PALETTE) if color not in map(fixed.get, names)]
    spare = itertools.cycle(left)
    return {name: fixed.get(name) or next(spare) for name in names}
