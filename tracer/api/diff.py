"""`tracer.diff`: the error of images from any renderer."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracer.analysis import metrics
from tracer.analysis.bias import mean_error
from tracer.analysis.metrics import Reference
from tracer.api import defaults
from tracer.report.colors import to_srgb
from tracer.report.difference import difference_figure
from tracer.report.images import (
    ImageLike,
    label_of,
    layers_for,
    our_result,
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
    if reference is None:
        image = read_pixels(b, shape, true_layer)
        truth, name = Reference(image, np.zeros_like(image)), label_of(b, "B")
    else:
        truth, name = read_reference(reference, shape, true_layer), label_of(reference, "reference")
    own_reference = None if reference is None else our_result(reference)
    seeds = own_reference.run.all_seeds if own_reference else ()
    rows: list[dict[str, Any]] = []
    images, errors, flips = [], [], []
    for (letter, source), own_layer in zip(sources.items(), layers, strict=True):
        images.append(image := read_pixels(source, truth.image.shape, own_layer))
        errors.append(metrics.grey(np.square(image - truth.image) * truth.weights))
        flip, flip_map = metrics.flip(to_srgb(image, exposure), to_srgb(truth.image, exposure))
        flips.append(flip_map)
        result = our_result(source)
        variance = result.variance if result and own_layer in (None, "RGB") else None
        if result and result.run.seed in seeds:
            log.warning(
                f"{label_of(source, letter)} and the reference share the seed {result.run.seed}, "
                "so their noise may be related. Render the reference with a seed of its own."
            )
        rows.append(
            {
                "image": label_of(source, letter),
                "mse": metrics.squared_error(image[None], truth, relative=False).value,
                "rel_mse": metrics.squared_error(image[None], truth, relative=True).value,
                "rel_mse_trimmed": float(
                    metrics.trimmed(errors[-1] - metrics.grey(truth.noise * truth.weights)).mean()
                ),
                "bias": mean_error(image[None], truth).value,
                "flip": flip,
                "rel_variance": math.nan
                if variance is None
                else metrics.relative_variance(variance, truth.image),
            }
        )
    names = [Path(row["image"]).name for row in rows] + [f"{Path(name).name} (reference)"]
    return Difference(rows, difference_figure(names, [*images, truth.image], errors, flips, exposure), name)
