"""`tracer.diff`: the error of images from any renderer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracer.analysis import metrics
from tracer.analysis.metrics import Reference
from tracer.errors import TracerError
from tracer.report.colors import to_srgb
from tracer.report.difference import difference_figure
from tracer.report.exr import has_record
from tracer.report.page import notebook_view
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import Cell, Table, figure
from tracer.result import Result, check_exposure, load_result
from tracer.scene.assets.images import check_pixels, read_image

ImageLike = str | Path | np.ndarray | Result
HEADINGS = {
    "mse": "MSE",
    "rel_mse": "rel. MSE",
    "rel_mse_trimmed": "trimmed",
    "bias": "bias",
    "flip": "FLIP",
    "rel_variance": "rel. variance",
}


def _label(source: ImageLike, otherwise: str) -> str:
    return otherwise if isinstance(source, np.ndarray | Result) else str(source)


def _read(source: ImageLike, shape: tuple[int, ...] | None) -> np.ndarray:
    source = source.image if isinstance(source, Result) else source
    try:
        pixels = check_pixels(source) if isinstance(source, np.ndarray) else read_image(Path(source))
    except ValueError as error:
        raise TracerError(f"The array is not an image: {error}.") from None
    if pixels.dtype != np.float32:
        raise TracerError(
            f"{_label(source, 'The array')}: its pixels are rounded and clipped. "
            "Use linear floats, as in EXR or PFM."
        )
    if shape not in (None, pixels.shape):
        sizes = [f"{size[1]}x{size[0]}" for size in (pixels.shape, shape or ())]
        raise TracerError(
            f"{_label(source, 'The array')}: it is {sizes[0]}, but {sizes[1]} is needed. "
            "Render both at one size."
        )
    return pixels


def our_result(source: ImageLike) -> Result | None:
    if isinstance(source, Result):
        return source
    return None if isinstance(source, np.ndarray) or not has_record(Path(source)) else load_result(source)


def read_reference(source: ImageLike, shape: tuple[int, ...] | None = None) -> Reference:
    """Of one of our own results, the mean of the replicates serves, and its noise is known."""
    image = _read(source, shape)
    result = our_result(source)
    label = Path(_label(source, "given")).name
    if result is None or result.variance is None:
        return Reference(image, np.zeros_like(image), label)
    return Reference(result.mean, result.variance / result.record["replicates"], label)


@dataclass(frozen=True, repr=False)
class Difference:
    rows: list[dict[str, Any]]
    """The metrics of each image. Variance is known only for our own results."""
    figure: Any
    """The images, with their relative squared error and FLIP maps, as a matplotlib figure."""
    reference: str

    def table(self) -> Table:
        def cell(key: str, value: float) -> Cell:
            return Cell(
                f"{value:+.2%}" if key == "bias" else figure(value), value if math.isfinite(value) else None
            )

        rows = [
            [Cell(row["image"], row["image"]), *(cell(key, row[key]) for key in HEADINGS)]
            for row in self.rows
        ]
        return Table(f"Error against {self.reference}", ["image", *HEADINGS.values()], rows)

    def save(self, path: str | Path) -> None:
        save_figure(self.figure, Path(path))

    def _repr_html_(self) -> str:
        return notebook_view([self.table()], [png_bytes(self.figure)])


def diff(
    a: ImageLike, b: ImageLike, reference: ImageLike | None = None, *, exposure: float = 0.0
) -> Difference:
    """Measure `a` and `b` against `reference`; without one, measure `a` against `b`."""
    check_exposure(exposure)
    sources = {"A": a} if reference is None else {"A": a, "B": b}
    if reference is None:
        image = _read(b, None)
        truth, name = Reference(image, np.zeros_like(image)), _label(b, "B")
    else:
        truth, name = read_reference(reference), _label(reference, "reference")
    rows: list[dict[str, Any]] = []
    images, errors, flips = [], [], []
    for letter, source in sources.items():
        images.append(image := _read(source, truth.image.shape))
        errors.append(metrics.grey(np.square(image - truth.image) * truth.weights))
        flip, flip_map = metrics.flip(to_srgb(image, exposure), to_srgb(truth.image, exposure))
        flips.append(flip_map)
        variance = getattr(our_result(source), "variance", None)
        rows.append(
            {
                "image": _label(source, letter),
                "mse": metrics.squared_error(image[None], truth, relative=False).value,
                "rel_mse": metrics.squared_error(image[None], truth, relative=True).value,
                "rel_mse_trimmed": float(
                    metrics.trimmed(errors[-1] - metrics.grey(truth.noise * truth.weights)).mean()
                ),
                "bias": metrics.bias(image[None], truth)[0].value,
                "flip": flip,
                "rel_variance": math.nan
                if variance is None
                else metrics.relative_variance(variance, truth.image),
            }
        )
    names = [Path(row["image"]).name for row in rows] + [f"{Path(name).name} (reference)"]
    return Difference(rows, difference_figure(names, [*images, truth.image], errors, flips, exposure), name)
