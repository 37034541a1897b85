"""LDR-FLIP (Andersson et al. 2020): how different two pictures look to one who flips between them.

The authors' package is the oracle of the tests. It takes several times as long, and prepares the reference
anew for each picture. Here each filter is two matrix products on small tiles.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracer.analysis.filters import sliding_matrix
from tracer.scene.assets.images import decode_srgb

PIXELS_PER_DEGREE = 3840 * math.pi / 180
"""A 4K screen, seen from as far as it is wide."""
REACH, FEATURE_REACH = 10, 9
"""In pixels: three standard deviations of the widest filter of colours, and of that of features."""
TILE, BAND_PIXELS = 32, 1 << 16
COLOR_POWER, KNEE, ERROR_AT_KNEE = 0.7, 0.4, 0.95

LINEAR = decode_srgb(np.arange(256) / 255).astype(np.float32)
TO_XYZ = np.array(
    [
        [0.41238656, 0.35759149, 0.18045049],
        [0.21263682, 0.71518298, 0.0721802],
        [0.01933062, 0.11919716, 0.95037259],
    ]
)
TO_XYZ /= TO_XYZ.sum(axis=1, keepdims=True)
"""From linear sRGB, and relative to white."""
TO_OPPONENTS = np.array([[0, 1, 0], [1, -1, 0], [0, 1, -1]]) @ TO_XYZ
"""Luminance, red against green, and yellow against blue."""

_OFFSETS = np.arange(-REACH, REACH + 1)


def _sliding(taps: np.ndarray) -> np.ndarray:
    return sliding_matrix(taps.astype(np.float32), TILE)


def _sensitivity(*terms: tuple[float, float]) -> list[np.ndarray]:
    """The eye's blur of one channel, as a sum of Gaussians with the paper's a and b."""
    angles = _OFFSETS / PIXELS_PER_DEGREE
    taps = [(a * a * math.pi / b) ** 0.25 * np.exp(-np.square(math.pi * angles) / b) for a, b in terms]
    return [_sliding(one / math.hypot(*map(sum, taps))) for one in taps]


def _feature_filters() -> list[np.ndarray]:
    """A Gaussian and its first two derivatives. The taps of each sign add up to 1."""
    x = _OFFSETS / (0.041 * PIXELS_PER_DEGREE)
    bell = np.exp(-x * x / 2) * (abs(_OFFSETS) <= FEATURE_REACH)
    return [
        _sliding(taps / np.where(taps < 0, -taps[taps < 0].sum(), taps[taps > 0].sum()))
        for taps in (bell, -x * bell, (x * x - 1) * bell)
    ]


BLURS = _sensitivity((1, 0.0047)), _sensitivity((1, 0.0053)), _sensitivity((34.1, 0.04), (13.5, 0.025))
SMOOTH, EDGE, POINT = _feature_filters()


def _mixed(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    return np.tensordot(matrix.astype(np.float32), planes, 1)


def _power(values: np.ndarray, exponent: np.ndarray | float) -> np.ndarray:
    """NumPy has vector code for `exp` and `log` on far more processors than for `power` and `cbrt`."""
    with np.errstate(divide="ignore"):
        return np.exp(np.log(values) * exponent)


def _hunt_lab(rgb: np.ndarray) -> np.ndarray:
    """L*a*b*, with dark colours less colourful. Channels come first."""
    xyz, dark = _mixed(TO_XYZ, rgb), (6 / 29) ** 3
    roots = _power(np.maximum(xyz, dark), 1 / 3) + np.minimum(xyz - dark, 0) * (841 / 108)
    lab = _mixed(np.array([[0, 116, 0], [5, -5, 0], [0, 2, -2]]), roots)
    lab[0] -= 16
    lab[1:] *= lab[0]
    return lab


def _length(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sqrt(x * x + y * y)


def _color_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lightness, a, b = first - second
    return _power(abs(lightness) + _length(a, b), COLOR_POWER)


GREEN_TO_BLUE = float(_color_distance(*_hunt_lab(np.eye(3)).T[1:]))
"""The largest distance."""


class _Look(NamedTuple):
    """What the eye makes of a band. The last axes are rows and columns of tiles, and then of their pixels."""

    colors: np.ndarray
    edges: np.ndarray
    points: np.ndarray

    @staticmethod
    def of(band: np.ndarray) -> "_Look":
        """From whole tiles, with a margin of `REACH` around them all."""
        planes = _mixed(TO_OPPONENTS, LINEAR.take(np.moveaxis(band, 2, 0)))
        strips = sliding_window_view(planes, TILE + 2 * REACH, axis=1)[:, ::TILE].swapaxes(-1, -2)

        def across(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
            tiles = sliding_window_view(rows, TILE + 2 * REACH, axis=2)[:, :, ::TILE].swapaxes(1, 2)
            return tiles @ np.ascontiguousarray(matrix.T)

        blurred = np.array(
            [
                sum(across(blur @ own, blur) for blur in terms)
                for own, terms in zip(strips, BLURS, strict=True)
            ]
        )
        colors = _hunt_lab(_mixed(np.linalg.inv(TO_OPPONENTS), blurred).clip(0, 1))
        smooth = SMOOTH @ strips[0]
        edges, points = (
            _length(across(smooth, one), across(one @ strips[0], SMOOTH)) for one in (EDGE, POINT)
        )
        return _Look(colors, edges, points)

    def errors_against(self, other: "_Look") -> np.ndarray:
        distance = _color_distance(self.colors, other.colors) / GREEN_TO_BLUE
        steep = distance * (ERROR_AT_KNEE / KNEE)
        gentle = ERROR_AT_KNEE + (distance - KNEE) * ((1 - ERROR_AT_KNEE) / (1 - KNEE))
        features = np.maximum(abs(self.edges - other.edges), abs(self.points - other.points))
        tiles = _power(np.minimum(steep, gentle), 1 - np.sqrt(features / math.sqrt(2)))
        return tiles.swapaxes(1, 2).reshape(len(tiles) * TILE, -1)


def flip_maps(pictures: Sequence[np.ndarray], reference: np.ndarray, threads: int = 1) -> np.ndarray:
    """A map from 0 to 1 for each picture. All are 8-bit sRGB, and their edges go on outwards."""
    height, width, _ = reference.shape
    maps, step = (
        np.empty((len(pictures), height, width), np.float32),
        TILE * -(-BAND_PIXELS // (TILE * width)),
    )

    def fill(top: int) -> None:
        count = min(step, height - top)
        rows = np.arange(top - REACH, top + count + -count % TILE + REACH).clip(0, height - 1)
        margins = (0, 0), (REACH, -width % TILE + REACH), (0, 0)
        truth, *looks = (_Look.of(np.pad(one[rows], margins, "edge")) for one in (reference, *pictures))
        for errors, look in zip(maps, looks, strict=True):
            errors[top : top + count] = look.errors_against(truth)[:count, :width]

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(0, height, step)))
    return maps
