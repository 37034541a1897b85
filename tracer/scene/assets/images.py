"""Pictures in any format that OpenImageIO reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tracer.basics.errors import TracerError
from tracer.scene.assets.limits import MAX_IMAGE_PIXELS


@cache
def image_library() -> Any:
    """Imported on first use. Its threads are turned off: a forked process would wait for them for ever."""
    import OpenImageIO

    OpenImageIO.attribute("threads", 1)
    OpenImageIO.attribute("exr_threads", -1)
    return OpenImageIO


@contextmanager
def opened_image(path: Path) -> Iterator[Any]:
    """An OpenImageIO reader whose failures become one clear error."""
    oiio = image_library()
    if not path.is_file():
        raise TracerError(f"{path}: there is no such file.")
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)  # Colours stay as stored, whatever their alpha.
    oiio.attribute("imageinput:strict", 0)  # Odd metadata is common, and harmless.
    reader = oiio.ImageInput.open(str(path), hints)
    if reader is None:
        oiio.geterror()
        raise TracerError(
            f"{path}: not a picture that can be read. Is it damaged? Save it again as PNG or EXR."
        )
    try:
        spec = reader.spec()
        if spec.width * spec.height > MAX_IMAGE_PIXELS:
            raise TracerError(
                f"{path}: {spec.width}x{spec.height} is past the limit of {MAX_IMAGE_PIXELS:,} pixels."
            )
        yield reader
    finally:
        reader.close()


def read_channels(reader: Any, path: Path, element: str) -> np.ndarray:
    oiio = image_library()
    oiio.attribute("imageinput:strict", 1)  # A truncated JPEG is an error, not a half-grey picture.
    pixels = reader.read_image(element)
    if pixels is None or reader.has_error:
        cause = (reader.geterror().splitlines() or ["unknown cause"])[0]
        raise TracerError(f"{path}: the picture is damaged or cut short ({cause}). Fetch or save it again.")
    return np.asarray(pixels)


def has_alpha(path: Path) -> bool:
    with opened_image(path) as reader:
        return reader.spec().nchannels in (2, 4)


def read_image(path: Path, channel: str | None = None) -> np.ndarray:
    """RGB pixels as uint8, uint16 or float32. Grey is spread over the channels and alpha is dropped."""
    with opened_image(path) as reader:
        stored = str(reader.spec().format)
        pixels = read_channels(reader, path, stored if stored in ("uint8", "uint16") else "float")
    if channel == "a" and not has_alpha(path):
        raise TracerError(f"{path}: it has no alpha channel. Leave out channel, or add one to the picture.")
    if channel == "a" or (channel and pixels.shape[2] >= 3):
        pixels = pixels[..., [-1 if channel == "a" else "rgb".index(channel)]]
    try:
        return check_pixels(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0])
    except ValueError as error:
        raise TracerError(f"{path}: {error}.") from None


def check_pixels(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        pixels = np.repeat(pixels[..., None], 3, axis=2)
    if pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ValueError(f"pixels must have the shape (height, width, 3), not {pixels.shape}")
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = pixels.astype(np.float32, copy=False)
        if not np.isfinite(pixels).all():
            y, x, _ = np.argwhere(~np.isfinite(pixels))[0]
            raise ValueError(f"the pixel at {x},{y} is NaN or infinite. Repair the picture")
    return np.ascontiguousarray(pixels)


def decode_srgb(encoded: np.ndarray) -> np.ndarray:
    """IEC 61966-2-1."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def linear_pixels(pixels: np.ndarray, raw: bool = False) -> np.ndarray:
    if pixels.dtype == np.float32:
        return pixels
    levels = np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1)
    return (levels if raw else decode_srgb(levels)).astype(np.float32)[pixels]
