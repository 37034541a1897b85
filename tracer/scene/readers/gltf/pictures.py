"""Images, samplers and KHR_texture_transform, as bitmaps."""

import io
import math
import warnings
from typing import Any

import numpy as np
from PIL import Image

from tracer.basics.memory import check_fits
from tracer.scene.readers.gltf.container import GltfFile
from tracer.scene.readers.gltf.entries import GltfEntry
from tracer.scene.textures import Bitmap

NEAREST, REPEAT = 9728, 10497
WRAP_MODES = {REPEAT: "repeat", 33071: "clamp", 33648: "mirror"}
FORMATS = ("PNG", "JPEG", "WEBP")


def _decoded(image: GltfEntry, content: memoryview) -> np.ndarray:
    """8-bit RGBA. glTF has colour profiles and orientation tags ignored."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=FORMATS) as opened,
        ):
            check_fits(16 * opened.width * opened.height, image.place(), "Scale its pictures down.")
            if opened.mode.startswith("I"):  # Converting 16-bit grey would clip it.
                return np.asarray(Image.fromarray((np.asarray(opened) >> 8).astype(np.uint8)).convert("RGBA"))
            return np.asarray(opened.convert("RGBA"))
    except Image.DecompressionBombError:
        raise image.error("The picture has too many pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        uri = image.text("uri", "data:")
        subject = "It" if uri.startswith("data:") else f"{uri!r:.200}"
        raise image.error(
            f"{subject} is not a whole PNG, JPEG or WebP picture. Save it again as PNG."
        ) from None


def coordinate_set(reference: GltfEntry) -> int:
    return reference.extension("KHR_texture_transform").whole("texCoord", reference.whole("texCoord", 0))


def _to_uv(reference: GltfEntry) -> np.ndarray:
    transform = reference.extension("KHR_texture_transform")
    angle, matrix = transform.number("rotation", 0), np.eye(4)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    matrix[:2, :2] = turn * transform.numbers("scale", (1, 1))
    matrix[:2, 3] = transform.numbers("offset", (0, 0))
    return matrix


def _bitmap(reference: GltfEntry, pixels: np.ndarray, **settings: Any) -> Bitmap:
    texture = reference.follow("index", "textures")
    sampler = texture.follow("sampler", "samplers") if "sampler" in texture else texture.child("sampler")
    across, down = (sampler.choice(key, WRAP_MODES, REPEAT) for key in ("wrapS", "wrapT"))
    given = {
        "pixels": pixels,
        "to_uv": _to_uv(reference),
        "filter_type": "nearest" if sampler.whole("magFilter", 0) == NEAREST else "bilinear",
        "wrap_mode": across,
        "wrap_mode_v": None if down == across else down,
    }
    return Bitmap.model_validate(given | settings)


class Pictures:
    """Decodes each image once. Bitmaps that show the same pixels share one array, which is stored once."""

    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self._decoded: dict[int, np.ndarray] = {}
        self._contents: dict[str, memoryview] = {}
        self._derived: dict[tuple[int, Any], np.ndarray] = {}

    def _pixels(self, reference: GltfEntry) -> np.ndarray:
        texture = reference.follow("index", "textures")
        source = texture if "source" in texture else texture.extension("EXT_texture_webp") or texture
        image = source.follow("source", "images")
        if image.path not in self._contents:
            self._contents[image.path] = (
                self._file.view(image.follow("bufferView", "bufferViews"))
                if "bufferView" in image
                else self._file.named_by(image)
            )
        content = self._contents[image.path]
        if id(content) not in self._decoded:
            self._decoded[id(content)] = _decoded(image, content)
        return self._decoded[id(content)]

    def color(self, reference: GltfEntry) -> Bitmap:
        pixels = self._pixels(reference)
        if (key := (id(pixels), "rgb")) not in self._derived:
            self._derived[key] = np.ascontiguousarray(pixels[..., :3])
        return _bitmap(reference, self._derived[key])

    def channel(self, reference: GltfEntry, channel: str, factor: float, cutoff: float = 0) -> Bitmap | float:
        """Linear values times `factor`. A channel that is the same everywhere is just a number."""
        pixels = self._pixels(reference)
        if (key := (id(pixels), channel)) not in self._derived:
            values = pixels[..., "rgba".index(channel), None]
            self._derived[key] = np.repeat(values[:1, :1] if np.ptp(values) == 0 else values, 3, axis=2)
        if self._derived[key].size == 3:
            return factor * int(self._derived[key][0, 0, 0]) / 255
        settings = {"cutoff": cutoff} if cutoff else {}
        return _bitmap(reference, self._derived[key], raw=True, scale=factor, **settings)

    def normals(self, reference: GltfEntry, is_mirrored: bool) -> Bitmap:
        """With its `scale` worked in, and its green turned round for triangles that mirror it."""
        pixels, scale = self._pixels(reference), reference.number("scale", 1)
        if (key := (id(pixels), (scale, is_mirrored))) not in self._derived:
            check_fits(4 * pixels.size, reference.place(), "Scale its pictures down.")
            # Only the direction counts, so a large scale can shrink z and keep all three in range.
            factors = np.array([scale, -scale if is_mirrored else scale, 1]) / max(abs(scale), 1)
            tables = np.rint(127.5 + factors[:, None] * (np.arange(256) - 127.5)).astype(np.uint8)
            self._derived[key] = np.dstack([table[pixels[..., n]] for n, table in enumerate(tables)])
        return _bitmap(reference, self._derived[key], raw=True)
