"""Images that users hand in, to be measured or to serve as the reference."""

from pathlib import Path

import numpy as np

from tracer.analysis.metrics import Reference
from tracer.basics.errors import TracerError
from tracer.report.exr import has_record
from tracer.report.result import Result, load_result
from tracer.scene.assets.images import check_pixels, read_image

ImageLike = str | Path | np.ndarray | Result


def label_of(source: ImageLike, otherwise: str) -> str:
    return otherwise if isinstance(source, np.ndarray | Result) else str(source)


def read_pixels(source: ImageLike, shape: tuple[int, ...] | None) -> np.ndarray:
    source = source.image if isinstance(source, Result) else source
    try:
        pixels = check_pixels(source) if isinstance(source, np.ndarray) else read_image(Path(source))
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


def our_result(source: ImageLike) -> Result | None:
    if isinstance(source, Result):
        return source
    return None if isinstance(source, np.ndarray) or not has_record(Path(source)) else load_result(source)


def read_reference(source: ImageLike, shape: tuple[int, ...] | None = None) -> Reference:
    """Of one of our own results, the mean of the replicates serves, and its noise is known."""
    image = read_pixels(source, shape)
    result = our_result(source)
    label = Path(label_of(source, "given")).name
    if result is None or result.variance is None:
        return Reference(image, np.zeros_like(image), label)
    run = result.run
    return Reference(result.mean, result.variance / run.replicates, label, run.spp * run.replicates)
