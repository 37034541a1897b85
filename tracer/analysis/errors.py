"""The measures of error by which a study can rank, in place of variance."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tracer.analysis.filters import filtered
from tracer.analysis.flip import flip_maps
from tracer.analysis.intervals import Estimate, estimate, jackknifed_mean
from tracer.analysis.metrics import DEFINITION, FLIP_REPLICATES, Reference, grey
from tracer.basics.errors import TracerError, suggest

BLUR_WIDTHS = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)
NEIGHBOURHOOD = 3.0
"""In pixels: the Gaussian over which errors are gathered for a gain map."""
Display = Callable[[np.ndarray], np.ndarray]
"""Turns radiance into the 8-bit picture that FLIP judges."""


@dataclass(frozen=True)
class Metric:
    name: str
    column: str
    heading: str
    quantity: str
    """As a sentence or an axis names it."""
    definition: str
    blur: float = 0.0
    """In pixels. The column `blurred` has it whatever is ranked."""

    @property
    def is_variance(self) -> bool:
        return self.name == "variance"

    @property
    def falls_with_time(self) -> bool:
        """Roughly as its inverse, so that a difference in time can be allowed for."""
        return self.name != "flip"


METRICS = {
    metric.name: metric
    for metric in (
        Metric("variance", "rel_variance", "rel. variance", "relative variance", DEFINITION),
        Metric("mse", "mse", "MSE", "mean squared error", "MSE: the mean of (image - reference)²."),
        Metric(
            "rel_mse",
            "rel_mse",
            "rel. MSE",
            "relative MSE",
            "Relative MSE: the mean of (image - reference)² / (reference² + 0.01).",
        ),
        Metric(
            "flip", "flip", "FLIP", "FLIP error", "FLIP: the mean perceived difference from the reference."
        ),
        Metric(
            "blurred",
            "blurred",
            "blurred",
            "blurred error",
            "Blurred error: the relative MSE after the error is blurred by a Gaussian of {blur:g} pixels.",
        ),
    )
}


def chosen_metric(name: str, blur: float) -> Metric:
    if (metric := METRICS.get(str(name).strip().lower().replace("-", "_"))) is None:
        raise TracerError(f"Unknown metric {name!r}. {suggest(str(name), METRICS)}")
    return replace(metric, definition=metric.definition.format(blur=blur), blur=blur)


def _blur(shape: tuple[int, ...], width: float, power: int = 1) -> Callable[[np.ndarray], np.ndarray]:
    """Of planes, by a Gaussian or by its square. Near the edges, the part inside is scaled up to 1."""
    if not width:
        return np.asarray
    reach = min(int(4 * width + 1), max(shape))
    kernel = np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / width))
    inside = filtered(np.ones(shape, np.float32), kernel) ** power
    return lambda planes: filtered(planes, kernel**power) / inside


def squared_errors(
    replicates: np.ndarray, reference: Reference, relative: bool, blur: float = 0.0
) -> Iterator[np.ndarray]:
    """A map for each replicate, less the part that is the reference's own noise."""
    scale = np.sqrt(reference.weights if relative else np.ones(1)).astype(np.float32)
    shape = reference.image.shape[:2]
    noise, blurred = _blur(shape, blur, 2)(grey(reference.noise * np.square(scale))), _blur(shape, blur)
    for image in replicates:
        planes = np.moveaxis((image - reference.image) * scale, 2, 0).copy()
        yield np.square(blurred(planes), dtype=float).mean(axis=0) - noise


def error_maps(
    metric: Metric, replicates: np.ndarray, reference: Reference, display: Display
) -> Iterator[np.ndarray]:
    if metric.name == "flip":
        shown = display(reference.image)
        groups = (replicates[n : n + FLIP_REPLICATES] for n in range(0, len(replicates), FLIP_REPLICATES))
        return (one.astype(float) for group in groups for one in flip_maps(list(map(display, group)), shown))
    return squared_errors(
        replicates, reference, metric.name != "mse", metric.blur * (metric.name == "blurred")
    )


def blurred_error(replicates: np.ndarray, reference: Reference, width: float) -> Estimate:
    return estimate(
        jackknifed_mean(np.array([m.mean() for m in squared_errors(replicates, reference, True, width)]))
    )


@dataclass(frozen=True)
class ErrorMap:
    """One metric, over the image and the replicates."""

    totals: np.ndarray
    """Of each replicate."""
    mean: np.ndarray
    nearby: np.ndarray
    nearby_noise: np.ndarray
    """The mean about each pixel, and the variance of that."""

    @staticmethod
    def of(maps: Iterable[np.ndarray]) -> "ErrorMap":
        totals, sums, blur_for = [], np.zeros((3, 1, 1)), cache(_blur)
        for one in maps:
            nearby = blur_for(one.shape, NEIGHBOURHOOD)(one)
            totals.append(one.mean())
            sums = sums + np.array([one, nearby, np.square(nearby)])
        mean, nearby, squares = sums / len(totals)
        noise = np.maximum(squares - np.square(nearby), 0) / max(len(totals) - 1, 1)
        return ErrorMap(np.array(totals), mean, nearby, noise)
