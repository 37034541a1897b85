"""The pictures of an MTL file as textures."""

import logging
from typing import Any

import numpy as np

from tracer.scene.assets.companions import find_companion
from tracer.scene.assets.images import has_alpha, linear_pixels
from tracer.scene.assets.mtl import MapStatement, MtlEntry
from tracer.scene.base import Assets
from tracer.scene.textures import Bitmap
from tracer.scene.transforms import scale, translate

CHANNELS = {"r": "r", "g": "g", "b": "b", "m": "a", "l": None}
"""For `-imfchan`. Where a number is wanted, a colour counts by its luminance anyway."""
APPLIED = {"bm", "clamp", "imfchan", "mm", "o", "s"}
HARMLESS = {"blendu", "blendv", "boost", "cc", "colorspace", "texres", "type"}
INSPECTED_PIXELS = 10_000
log = logging.getLogger(__name__)


def read_map(entry: MtlEntry, key: str, assets: Assets, raw: bool) -> Bitmap:
    statement = MapStatement.parse(entry.lines[key])
    path = find_companion(entry.folder, statement.filename, entry.place)
    if path is None:
        raise ValueError(f"{key}: there is no file {statement.filename}. Put it in {entry.folder.absolute()}")
    for option in sorted(statement.options.keys() - APPLIED - HARMLESS):
        if option != "t" or any(statement.numbers("t", 0, 0, 0)):
            log.warning(f"{entry.place}: the option -{option} of {key} is not applied.")
    channel = statement.word("imfchan") or ("m" if key == "map_d" else "l")
    if channel not in CHANNELS:
        raise ValueError(f"{key}: -imfchan {channel} is not supported. Use one of {', '.join(CHANNELS)}")
    if channel == "m" and not has_alpha(path):
        if statement.word("imfchan"):
            log.warning(f"{entry.place}: {path.name} has no alpha channel, so {key} uses its luminance.")
        channel = "l"
    size, offset = statement.numbers("s", 1, 1), statement.numbers("o", 0, 0)
    given: dict[str, Any] = {
        "filename": path.absolute(),
        "channel": CHANNELS[channel],
        "raw": raw,
        # Meshes from OBJ files have v flipped, and so must the options that act on it.
        "to_uv": translate((offset[0], 1 - size[1] - offset[1], 0)) @ scale((*size, 1)),
        "wrap_mode": "clamp" if statement.word("clamp") == "on" else "repeat",
    }
    return remapped(Bitmap.model_validate(given, context=assets), *statement.numbers("mm", 0, 1))


def _values(bitmap: Bitmap) -> np.ndarray:
    return linear_pixels(bitmap.pixels, bitmap.raw) * np.float32(bitmap.scale)


def _with_values(bitmap: Bitmap, values: np.ndarray) -> Bitmap:
    return bitmap.model_copy(update={"pixels": values.astype(np.float32), "scale": 1.0})


def remapped(bitmap: Bitmap, base: float, gain: float) -> Bitmap:
    """Each value becomes base + gain * value."""
    if base == 0 and gain >= 0:
        return bitmap.model_copy(update={"scale": bitmap.scale * gain})
    return _with_values(bitmap, np.maximum(base + gain * _values(bitmap), 0))


def holds_normals(bitmap: Bitmap) -> bool:
    """Whether the colours stand for unit vectors that point out of the surface, rather than for heights."""
    pixels = bitmap.pixels.reshape(-1, 3)
    some = pixels[np.linspace(0, len(pixels) - 1, min(len(pixels), INSPECTED_PIXELS)).astype(int)]
    colors = linear_pixels(some, raw=True)
    vectors = 2 * colors[colors.max(axis=1) > 0.02] - 1  # Baking leaves black between the islands.
    if not len(vectors):
        return False
    x, y, z = vectors.mean(axis=0)
    is_unit = (abs(np.linalg.norm(vectors, axis=1) - 1.05) < 0.3) & (vectors[:, 2] > 0)
    # Light greys and beiges have unit length too, but lean far along both x and y.
    return bool(is_unit.mean() > 0.8 and z > 0.3 and min(x, y) < z / 2)


def with_strength(normals: Bitmap, strength: float) -> Bitmap:
    """Blend from the surface's own normal, at 0, to the map's, at 1."""
    if strength == 1:
        return normals
    flat = np.array([0.5, 0.5, 1], np.float32)
    amounts = np.array([strength, strength, np.clip(strength, 0, 1)], np.float32)
    return _with_values(normals, flat + amounts * (_values(normals) - flat))
