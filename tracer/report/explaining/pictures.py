"""The pictures of `explain` as 8-bit pixels, for its figures and its page alike."""

from functools import partial

import matplotlib as mpl
import numpy as np
from scipy import ndimage

from tracer.analysis.diagnosis import Portraits
from tracer.analysis.metrics import grey
from tracer.analysis.shares import FARTHEST_REACH, ShareMaps
from tracer.report.colors import to_srgb

DECISION_COLORS = {
    "film": "#CC79A7",
    "lens": "#009E73",
    "time": "#882255",
    "distance1": "#7B52C7",
    "distance2": "#BBA5E8",
    "distance3": "#DDD0F5",
    "light1": "#E69F00",
    "bounce1": "#0072B2",
    "light2": "#D55E00",
    "bounce2": "#56B4E9",
    "light3": "#F0E442",
    "bounce3": "#332288",
    "deeper": "#555555",
}
"""After Okabe and Ito: lights are warm, bounces blue, and distances violet."""
NO_NOISE = "#E8E8E8"
REACH_COLORS, SHARE_COLORS = "viridis", "magma"
WHITE = 2.5
"""In a picture of an integrand, as a multiple of the pixel's value."""


def _bytes_of(color: str) -> list[int]:
    return list(bytes.fromhex(color[1:]))


def dominant_picture(maps: ShareMaps) -> np.ndarray:
    palette = [*(_bytes_of(DECISION_COLORS[name]) for name in maps.names), _bytes_of(NO_NOISE)]
    return np.array(palette, np.uint8)[maps.dominant]


def on_scale(fractions: np.ndarray, colors: str) -> np.ndarray:
    """NaN stands for no noise."""
    return np.asarray(mpl.colormaps[colors].with_extremes(bad=NO_NOISE)(fractions, bytes=True)[..., :3])


def reach_picture(maps: ShareMaps) -> np.ndarray:
    return on_scale(np.log(maps.reach) / np.log(FARTHEST_REACH), REACH_COLORS)


def _despeckled(pictures: np.ndarray) -> np.ndarray:
    """Lee's filter (1980): smooth wherever a picture varies no more than usual, which spares its edges."""
    nearby = partial(ndimage.uniform_filter, size=5, axes=(-3, -2))
    mean = nearby(pictures)
    variance = (nearby(np.square(pictures)) - np.square(mean)).sum(axis=-1, keepdims=True)
    noise = 1.5 * np.median(variance, axis=(-3, -2), keepdims=True)
    return np.asarray(mean + np.clip(1 - noise / np.maximum(variance, 1e-30), 0, 1) * (pictures - mean))


def integrand_pictures(portraits: Portraits) -> np.ndarray:
    """All decisions of a pixel share one exposure, so that a flat picture means one that does not matter."""
    white = WHITE * abs(portraits.capped_means).max(axis=-1)
    return to_srgb(_despeckled(portraits.pictures) / np.where(white > 0, white, 1)[:, None, None, None, None])


def integrand_curves(portraits: Portraits) -> np.ndarray:
    """The grey along each picture's first number, over the pixel's, as (pixels, decisions, columns)."""
    means = abs(grey(portraits.capped_means))
    return np.asarray(grey(portraits.pictures.mean(axis=2)) / np.where(means > 0, means, 1)[:, None, None])
