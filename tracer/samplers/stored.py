"""Point sets from a file or an array, as a sampler."""

import logging
import re
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from tracer.basics.errors import TracerError
from tracer.lanes import Plugin
from tracer.samplers.bank import bank_plugin
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Fingerprint, Request, Sample, hash_of
from tracer.samplers.custom import OwnPoints, checked_points
from tracer.samplers.padding import DIMENSIONS_HELP, MAX_DIMENSIONS, Dimensions

CLUMPED = 2.7
"""Kolmogorov's statistic, which independent points pass about once in a million times."""
log = logging.getLogger(__name__)


class FileSampler(OwnPoints):
    """Below their size its sets count as sequences. At that size or a multiple they are shuffled whole."""

    points: np.ndarray = Field(exclude=True, repr=False)
    """32-bit fractions, in the shape (sets, points, dimensions)."""
    dimensions: Dimensions | None = Field(None, description=f"{DIMENSIONS_HELP}: all")

    @model_validator(mode="after")
    def _enough_columns(self) -> Self:
        if self.joint_dimensions > (columns := self.points.shape[2]):
            raise ValueError(
                f"its points have {columns} coordinates, not {self.dimensions}. Lower dimensions="
            )
        return self

    @property
    def _used(self) -> np.ndarray:
        return self.points[..., : self.joint_dimensions]

    @property
    def joint_dimensions(self) -> int:
        return self.dimensions or int(self.points.shape[2])

    @property
    def randomised(self) -> bool:
        return len(self.points) > 1 or self.randomize != "none"

    @property
    def set_size(self) -> int:
        return int(self.points.shape[1])

    def is_progressive(self, count: int) -> bool:
        return count < self.set_size

    def edition(self, count: int) -> int:
        outlasts_repeats = count > self.set_size and self.randomize == "none"
        return (
            2 if self.set_size == 4 or self.joint_dimensions > DIMENSIONS_PER_SLOT or outlasts_repeats else 1
        )

    def nearest_count(self, count: float) -> int:
        if count < self.set_size and not self._clumps(fewer := super().nearest_count(count)):
            return fewer
        return max(round(count / self.set_size), 1) * self.set_size

    def fingerprint(self, count: int) -> Fingerprint:
        return Fingerprint(hash_of(f"{self.spec}{self._used.shape}".encode(), self._used.tobytes()), None)

    def _clumps(self, count: int) -> bool:
        """Whether the first points crowd into a part of some axis, as those of a sorted set do."""

        def unevenness(points: np.ndarray) -> np.ndarray:
            ordered = np.sort(points.reshape(-1, points.shape[-1]), axis=0) / 2.0**32
            even = (np.arange(len(ordered))[:, None] + 0.5) / len(ordered)
            return abs(ordered - even).max(axis=0) * np.sqrt(len(ordered))

        return count < self.set_size and bool((unevenness(self._used[:, :count]) > CLUMPED).any())

    def check_count(self, count: int) -> None:
        sets, size, dimensions = self._used.shape
        if not self.randomised:
            raise TracerError(
                f"{self.label}: one fixed set would make every render alike. "
                "Add :randomize=shift, xor or owen."
            )
        if count > size and count % size:
            raise TracerError(
                f"{self.label}: its sets have {size} points, not {count}. "
                f"Pass --spp {size}, fewer, or a multiple."
            )
        if count > size and self.randomize == "owen" and (self.base or 2) > 2:
            raise TracerError(
                f"{self.label}: in base {self.base} it gives at most its {size} points. Lower --spp."
            )
        if self._clumps(count):
            fault = f"{self.label}: its first {count} points crowd together, as a sorted set's do"
            if self.randomize == "none":
                raise TracerError(f"{fault}, and would bias the image. Pass --spp {size}.")
            log.warning(f"{fault}. It is at its best with --spp {size}.")
        if self.randomize == "none" and (covered := sets * dimensions) < 64:
            log.warning(
                f"{self.label}: {sets} sets fill {covered} dimensions of a path, "
                "and the rest are random. Add :randomize= to fill all."
            )
        self.warn_of_another_base(self._used[0])

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        sets = rng.permutation(self._used) if len(self.points) > 1 else self._used
        return bank_plugin(sets, count, self.randomize, rng, self.is_progressive(count), self.base or 2)


def sets_in_text(text: str, path: Path) -> np.ndarray:
    """One point a line. As in UTK, a line that starts with # ends a set."""
    sets: list[list[list[float]]] = [[]]
    width = None
    for number, line in enumerate(text.splitlines(), 1):
        if line.lstrip().startswith("#"):
            sets.append([])
        elif words := re.findall(r"[^\s,;\"]+", line.partition("#")[0]):
            try:
                sets[-1].append([float(word) for word in words])
            except ValueError:
                raise TracerError(
                    f"{path}:{number}: expected only numbers, got {line[:40]!r}. Start headings with #."
                ) from None
            if len(words) != (width := width or len(words)):
                raise TracerError(f"{path}:{number}: expected {width} numbers as above, got {len(words)}.")
    sets = [points for points in sets if points]
    if not sets:
        raise TracerError(
            f"{path}: it holds no points. Write one on each line, as numbers from 0 to below 1."
        )
    if len(sizes := sorted(set(map(len, sets)))) > 1:
        raise TracerError(
            f"{path}: expected sets of equally many points, but they have from {sizes[0]} to {sizes[-1]}. "
            "A line that starts with # ends a set."
        )
    return as_point_sets(np.array(sets), str(path))


def sets_in_array_file(path: Path) -> np.ndarray:
    try:
        points = np.array(np.load(path), float)
    except (ValueError, TypeError, OSError, EOFError):
        raise TracerError(f"{path}: expected an array of numbers, as numpy.save writes it.") from None
    return as_point_sets(points, str(path))


def as_point_sets(points: np.ndarray, label: str) -> np.ndarray:
    points = np.array(points, float, ndmin=3)
    if points.ndim != 3 or not points.size or not 2 <= points.shape[2] <= MAX_DIMENSIONS:
        raise TracerError(
            f"{label}: expected points with 2 to {MAX_DIMENSIONS} coordinates; the shape is {points.shape}."
        )
    return checked_points(points, label)
