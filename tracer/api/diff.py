"""`tracer.diff`: the error of images from any renderer."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracer.analysis.difference import image_error
from tracer.analysis.flip import flip_maps
from tracer.analysis.metrics import Reference, relative_variance
from tracer.api import defaults
from tracer.engine.workers import available_cores
from tracer.report.colors import to_srgb
from tracer.report.difference import difference_figure
from tracer.report.images import (
    ImageLike,
    label_of,
    layers_for,
    our_record,
    our_variance,
    read_pixels,
    read_reference,
    shared_shape,
)
from tracer.report.page import notebook_view
from tracer.report.result import check_exposure
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import Cell, TextTable, figure

HEADINGS = {
    "mse": "MSE",
    "rel_mse": "rel. MSE",
    "rel_mse_trimmed": "trimmed",
    "bias": "bias",
    "flip": "FLIP",
    "rel_variance": "rel. variance",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Difference:
    rows: list[dict[str, Any]]
    """The metrics of each image. Variance is known only for our own results."""
    figure: Any
    """The images, with their relative squared error and FLIP maps, as a matplotlib figure."""
    reference: str

    def table(self) -> TextTable:
        def cell(key: str, value: float) -> Cell:
            return Cell(
                f"{value:+.2%}" if key == "bias" else figure(value), value if math.isfinite(value) else None
            )

        rows = [
            [Cell(row["image"], row["image"]), *(cell(key, row[key]) for key in HEADINGS)]
            for row in self.rows
        ]
        return TextTable(f"Error against {self.reference}", ["image", *HEADINGS.values()], rows)

    def save(self, path: str | Path) -> None:
        """Write the figure.

        Parameters
        ----------
        path
            A .png, .pdf or .svg file.
        """
        save_figure(self.figure, Path(path))

    def _repr_html_(self) -> str:
        return notebook_view([self.table()], [png_bytes(self.figure)])


def diff(
    a: ImageLike,
    b: ImageLike,
    reference: ImageLike | None = None,
    *,
    layer: str | Sequence[str | None] | None = None,
    exposure: float = defaults.EXPOSURE,
) -> Difference:
    """The error of images from any renderer: MSE, relative MSE, bias and FLIP, with their maps.

    Parameters
    ----------
    a, b
        EXR or PFM files, results, or linear float arrays of shape (height, width, 3).
    reference
        What both are measured against. Without it, `a` is measured against `b`.
    layer
        The layer or part of an EXR file, such as "ViewLayer.Combined": one name for all the images, or one
        for each. None is the finished picture.
    exposure
        Stops by which the pictures are brightened, for FLIP and for the figure.
    """
    check_exposure(exposure)
    sources = {"A": a} if reference is None else {"A": a, "B": b}
    given = [a, b] if reference is None else [a, b, reference]
    *layers, true_layer = layers_for(given, layer)
    shape = shared_shape(given, [*layers, true_layer])
    threads = available_cores()
    if reference is None:
        truth, name = Reference.exact(read_pixels(b, shape, true_layer)), label_of(b, "B")
    else:
        truth, name = read_reference(reference, shape, true_layer), label_of(reference, "reference")
    own_reference = None if reference is None else our_record(reference)
    seeds = own_reference.all_seeds if own_reference else ()
    rows: list[dict[str, Any]] = []
    pictures, errors = [], []
    for (letter, source), own_layer in zip(sources.items(), layers, strict=True):
        image, run = read_pixels(source, truth.image.shape, own_layer), our_record(source)
        pictures.append(to_srgb(image, exposure))
        errors.append(error := image_error(image, truth, threads))
        variance = our_variance(source) if run and own_layer in (None, "RGB") else None
        if run and run.seed in seeds:
            log.warning(
                f"{label_of(source, letter)} and the reference share the seed {run.seed}, "
                "so their noise may be related. Render the reference with a seed of its own."
            )
        rows.append(
            {
                "image": label_of(source, letter),
                "mse": error.mse,
                "rel_mse": error.rel_mse,
                "rel_mse_trimmed": error.rel_mse_trimmed,
                "bias": error.bias,
                "flip": math.nan,
                "rel_variance": math.nan if variance is None else relative_variance(variance, truth.image),
            }
        )
    shown = to_srgb(truth.image, exposure)
    flips = flip_maps(pictures, shown, threads)
    for row, flip in zip(rows, flips, strict=True):
        row["flip"] = float(flip.mean(dtype=float))
    names = [Path(row["image"]).name for row in rows] + [f"{Path(name).name} (reference)"]
    maps = [error.relative_map for error in errors]
    return Difference(rows, difference_figure(names, [*pictures, shown], maps, flips), name)
