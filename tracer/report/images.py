"""Images that users hand in, to be measured or to serve as the reference."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tracer.analysis.metrics import Reference
from tracer.basics.errors import TracerError
from tracer.basics.models import listed
from tracer.engine.record import RunRecord
from tracer.report.exr import CHANNELS, has_record, read_layers, read_record
from tracer.report.result import Result, layer_names, load_result
from tracer.scene.assets.image_layers import (
    ImageLayer,
    choose_layer,
    is_plain,
    layer_by_position,
    layers_by_name,
)
from tracer.scene.assets.images import check_pixels, image_layers, read_image, window_shapes

ImageLike = str | Path | np.ndarray | Result
RESULT_FIELDS = {"RGB": "image", "mean": "mean", "variance": "variance", "samples": "counts"}
"""What the layers of a result's file are called in a `Result`."""

log = logging.getLogger(__name__)


def label_of(source: ImageLike, otherwise: str) -> str:
    return otherwise if isinstance(source, np.ndarray | Result) else str(source)


def _layers_of(source: ImageLike) -> list[ImageLayer]:
    if isinstance(source, np.ndarray):
        return [layer_by_position("RGB")]
    if isinstance(source, Result):
        channels = [channel for name in layer_names(source.run) for channel in CHANNELS[name]]
        return list(layers_by_name(0, "", channels))
    return image_layers(Path(source))


def _full_name(source: ImageLike, layer: str, advice: str = "") -> str:
    try:
        return choose_layer(_layers_of(source), layer).name
    except ValueError as error:
        raise TracerError(f"{label_of(source, 'The image')}: {error}.{advice}") from None


def layers_for(sources: Sequence[ImageLike], layer: str | Sequence[str | None] | None) -> list[str | None]:
    """The full name of each image's layer, from one name for all or one for each. None is the default."""
    names = listed(layer) or [None]
    if not all(isinstance(name, str | None) for name in names) or len(names) not in (1, len(sources)):
        raise TracerError(f"layer: Give one name, or one for each image in order, got {layer!r:.60}.")
    advice = ""
    if len(names) < len(sources):
        names, advice = names * len(sources), " Repeat --layer to give each image its own."
        # A layer is often measured against a file that holds nothing else.
        plain = [bool(names[0]) and is_plain(_layers_of(source)) for source in sources]
        for number, source in enumerate(sources):
            if plain[number] and not all(plain):
                log.info(f"{label_of(source, 'An image')} has no layers, so its one picture is used.")
                names[number] = None
    return [
        _full_name(source, name, advice) if name else None
        for source, name in zip(sources, names, strict=True)
    ]


def shared_shape(sources: Sequence[ImageLike], layers: Sequence[str | None]) -> tuple[int, ...] | None:
    """Some renderers save a crop within its frame, and others alone. The two meet at the crop's size."""
    offers: list[list[tuple[int, ...]]] = []
    for source, layer in zip(sources, layers, strict=True):
        image = source.image if isinstance(source, Result) else source
        offers.append(
            [(*image.shape[:2], 3)] if isinstance(image, np.ndarray) else [*window_shapes(Path(image), layer)]
        )
    return next((shape for shape, *_ in offers if all(shape in offer for offer in offers)), None)


def _read_file(path: Path, shape: tuple[int, ...] | None, layer: str | None) -> np.ndarray:
    display, data = window_shapes(path, layer)
    if is_crop := display != shape == data:
        log.info(f"{path}: only its data window has the size that is needed, so that is used.")
    return read_image(path, layer=layer, framed=not is_crop)


def read_pixels(source: ImageLike, shape: tuple[int, ...] | None, layer: str | None = None) -> np.ndarray:
    """`layer` is a full name, from `layers_for`."""
    if isinstance(source, Result):
        source = np.asarray(getattr(source, RESULT_FIELDS[layer or "RGB"]))
    try:
        pixels = (
            check_pixels(source) if isinstance(source, np.ndarray) else _read_file(Path(source), shape, layer)
        )
    except ValueError as error:
        raise TracerError(f"The array is not an image: {error}.") from None
    if pixels.dtype != np.float32:
        raise TracerError(
            f"{label_of(source, 'The array')}: its pixels are rounded and clipped. "
            "Use linear floats, as in EXR or PFM."
        )
    if shape not in (None, pixels.shape):
        sizes = [f"{size[1]}x{size[0]}" for size in (pixels.shape, shape or ())]
        raise TracerError(
            f"{label_of(source, 'The array')}: it is {sizes[0]}, but {sizes[1]} is needed. "
            "Render both at one size."
        )
    return pixels


def _our_result(source: ImageLike) -> Result | None:
    if isinstance(source, Result):
        return source
    return None if isinstance(source, np.ndarray) or not has_record(Path(source)) else load_result(source)


def our_record(source: ImageLike) -> RunRecord | None:
    if isinstance(source, Result):
        return source.run
    return (
        None if isinstance(source, np.ndarray) or not has_record(Path(source)) else read_record(Path(source))
    )


def our_variance(source: ImageLike) -> np.ndarray | None:
    """Of one of our own results. A file's other layers are not read."""
    if isinstance(source, Result):
        return source.variance
    return None if isinstance(source, np.ndarray) else read_layers(Path(source), ["variance"]).get("variance")


def read_reference(
    source: ImageLike, shape: tuple[int, ...] | None = None, layer: str | None = None
) -> Reference:
    """Of one of our own results, the mean of the replicates serves, and its noise is known."""
    image = read_pixels(source, shape, layer)
    result = _our_result(source)
    label = Path(label_of(source, "given")).name
    # Another program may have cropped the file and kept its header.
    is_whole = result is not None and result.mean.shape == image.shape
    if result is None or result.variance is None or not is_whole or layer not in (None, "mean"):
        return Reference.exact(image, label)
    run = result.run
    return Reference(result.mean, result.variance / run.replicates, label, run.spp * run.replicates)
