"""Pictures in any format that OpenImageIO reads."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tracer.basics.errors import TracerError
from tracer.scene.assets.image_layers import ImageLayer, choose_layer, layer_by_position, layers_by_name
from tracer.scene.assets.limits import MAX_IMAGE_PIXELS
from tracer.scene.assets.primaries import NAMED_SPACES, SRGB, matrix_to_srgb
from tracer.scene.spectra import XYZ_TO_SRGB

log = logging.getLogger(__name__)
_strictness = threading.RLock()
"""How strictly OpenImageIO reads is one setting for all threads, so they take turns."""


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
    with _strictness:
        oiio.attribute("imageinput:strict", 0)  # Odd metadata is common, and harmless.
        reader = oiio.ImageInput.open(str(path), hints)
        if reader is None:
            oiio.geterror()
            raise TracerError(
                f"{path}: not a picture that can be read. Is it damaged? Save it again as PNG or EXR."
            )
        try:
            _check_size(path, reader.spec().width, reader.spec().height)
            yield reader
        finally:
            reader.close()


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_IMAGE_PIXELS:
        raise TracerError(f"{path}: {width}x{height} is past the limit of {MAX_IMAGE_PIXELS:,} pixels.")


def read_channels(
    reader: Any, path: Path, element: str, channels: Sequence[int], part: int = 0
) -> np.ndarray:
    """As they are stored, in the order given."""
    oiio = image_library()
    oiio.attribute("imageinput:strict", 1)  # A truncated JPEG is an error, not a half-grey picture.
    span = range(min(channels), max(channels) + 1)
    if reader.format_name() != "openexr":
        span = range(reader.spec().nchannels)  # Not every decoder can skip channels.
    pixels = reader.read_image(part, 0, span.start, span.stop, element)
    if pixels is None or reader.has_error:
        cause = (reader.geterror().splitlines() or ["unknown cause"])[0]
        raise TracerError(f"{path}: the picture is damaged or cut short ({cause}). Fetch or save it again.")
    if list(channels) == list(span):
        return np.asarray(pixels)
    return np.take(pixels, [channel - span.start for channel in channels], axis=-1)


def _layers_of(reader: Any) -> list[ImageLayer]:
    """Only EXR files name their channels. The further pages of other formats are frames or thumbnails."""
    if reader.format_name() != "openexr":
        return [layer_by_position(reader.spec().channelnames)]
    parts: list[tuple[str, Sequence[str]]] = []
    while reader.seek_subimage(len(parts), 0):
        parts.append((reader.spec().get_string_attribute("name"), reader.spec().channelnames))
    return [
        layer
        for part, (name, channels) in enumerate(parts)
        for layer in layers_by_name(part, name if len(parts) > 1 else "", channels)
    ]


def image_layers(path: Path) -> list[ImageLayer]:
    with opened_image(path) as reader:
        return _layers_of(reader)


def find_layer(path: Path, name: str | None) -> ImageLayer:
    """The layer of that name, or else the finished picture."""
    try:
        return choose_layer(image_layers(path), name)
    except ValueError as error:
        raise TracerError(f"{path}: {error}.") from None


def has_alpha(path: Path) -> bool:
    return find_layer(path, None).alpha is not None


def window_shapes(path: Path, layer: str | None) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those of the display window and of the data window, as RGB arrays."""
    part = find_layer(path, layer).part
    with opened_image(path) as reader:
        spec = reader.spec(part, 0)
        stored = spec.height, spec.width, 3
        return (spec.full_height, spec.full_width, 3) if reader.format_name() == "openexr" else stored, stored


def _color_matrix(reader: Any, path: Path, layer: ImageLayer) -> np.ndarray | None:
    """What takes the layer to sRGB, if anything must."""
    if layer.is_xyz_color:
        return XYZ_TO_SRGB
    spec = reader.spec()
    # Beside an XYZ film, Mitsuba's other layers are sRGB, whatever the header says.
    if reader.format_name() != "openexr" or layer.group != "RGB" or _is_beside_xyz(spec, layer):
        return None
    named = NAMED_SPACES.get(spec.get_string_attribute("colorInteropID"), SRGB)
    # Parts need not repeat the first one's chromaticities.
    stated = spec.getattribute("chromaticities") or reader.spec(0, 0).getattribute("chromaticities")
    try:
        return matrix_to_srgb(stated or named)
    except (ValueError, TypeError):
        log.warning(f"{path}: its chromaticities describe no colour space, so it is read as sRGB.")
        return None


def _is_beside_xyz(spec: Any, layer: ImageLayer) -> bool:
    return layer.has_prefix and {"X", "Y", "Z"} <= set(spec.channelnames)


def _in_display_window(pixels: np.ndarray, spec: Any, path: Path) -> np.ndarray:
    """An EXR file's picture is its display window. Its pixels may cover less of that, or more."""
    left, top = spec.x - spec.full_x, spec.y - spec.full_y
    if (left, top, spec.width, spec.height) == (0, 0, spec.full_width, spec.full_height):
        return pixels
    _check_size(path, spec.full_width, spec.full_height)
    framed = np.zeros((spec.full_height, spec.full_width, pixels.shape[2]), pixels.dtype)
    covered = framed[max(top, 0) : max(top + spec.height, 0), max(left, 0) : max(left + spec.width, 0)]
    height, width, _ = covered.shape
    covered[:] = pixels[max(-top, 0) :, max(-left, 0) :][:height, :width]
    frame = f"its {spec.full_width}x{spec.full_height} display window"
    if covered.size < framed.size:
        log.info(f"{path}: its pixels cover {width}x{height} of {frame}. The rest counts as black.")
    if covered.size < pixels.size:
        log.info(f"{path}: the pixels outside {frame} are left out.")
    return framed


def _read_layer(reader: Any, path: Path, layer: ImageLayer, channels: Sequence[int]) -> np.ndarray:
    reader.seek_subimage(layer.part, 0)
    spec = reader.spec()
    _check_size(path, spec.width, spec.height)
    if spec.deep or spec.depth > 1 or layer.group == "YC":
        kind = "luminance and chroma" if layer.group == "YC" else "deep or volume data"
        raise TracerError(f"{path}: it holds {kind}. Save it again as a flat RGB picture.")
    element = str(spec.format) if str(spec.format) in ("uint8", "uint16") else "float"
    return read_channels(reader, path, element, channels, layer.part)


def read_image(
    path: Path, channel: str | None = None, layer: str | None = None, raw: bool = False, framed: bool = True
) -> np.ndarray:
    """RGB pixels as uint8, uint16 or float32, of the named `layer` or else of the finished picture.

    Grey, or the one `channel` (r, g, b or a), is spread over all three. Colours are brought to the primaries
    of sRGB, unless they are `raw` data. A picture that is not `framed` is its data window alone.
    """
    chosen = find_layer(path, layer)
    if layer is None and chosen.is_named and len(image_layers(path)) > 1:
        log.info(f"{path}: using its layer {chosen.name}.")
    channels = chosen.channels
    if channel == "a":
        if chosen.alpha is None:
            raise TracerError(
                f"{path}: it has no alpha channel. Leave out channel, or add one to the picture."
            )
        channels = (chosen.alpha,)
    with opened_image(path) as reader:
        pixels = _read_layer(reader, path, chosen, channels)
        if framed and reader.format_name() == "openexr":
            pixels = _in_display_window(pixels, reader.spec(), path)
        matrix = None if raw or channel == "a" else _color_matrix(reader, path, chosen)
    if matrix is not None:
        with np.errstate(invalid="ignore", over="ignore"):  # Such pixels are named below.
            for row in pixels:  # In place, since a sky can fill much of the memory.
                row[:] = row @ matrix.T
    if len(channels) == 2:
        pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)))
    if len(channels) == 1 or channel:
        pixels = pixels[..., "rgb".index(channel) if channel and len(channels) > 1 else 0]
    try:
        return check_pixels(pixels)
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
