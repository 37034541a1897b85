"""Users' own points: from a NumPy function, or from a file of point sets."""

import logging
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from tracer.basics.errors import TracerError
from tracer.basics.files import read_bytes
from tracer.basics.timing import untimed
from tracer.lanes import Plugin, digest_of
from tracer.samplers.bank import Movement, bank_plugin, to_fixed
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Fingerprint, Request, Sample, Sampler, hash_of
from tracer.samplers.userfiles import UserFile, users_code

MAX_BANK_BYTES = 1 << 30
PROBE_POINTS, FEWEST_PROBES = 256, 4
"""How much of a function's output tells it from another."""
BANK_POINTS, FEWEST_SETS, MOST_SETS = 1 << 18, 64, 1024
PointsFunction = Callable[[int, int, np.random.Generator], Any]
log = logging.getLogger(__name__)


class BadPoints(TracerError):
    """What a function returns is wrong, whatever the count."""


class OutOfRange(BadPoints):
    """Points lie outside the unit cube."""


def _checked(points: np.ndarray, label: str) -> np.ndarray:
    inside = (points >= 0) & (points < 1)
    if not inside.all():
        raise OutOfRange(
            f"{label}: every coordinate must be at least 0 and below 1, but one is {points[~inside][0]}."
        )
    return to_fixed(points)


class _Custom(Sampler):
    label: str = Field(exclude=True)
    randomize: Movement = Field("none", description="move each pixel's points: shift, xor or owen")

    @property
    def own_name(self) -> str:
        return self.label


class FunctionSampler(_Custom):
    """`function(n, dimensions, rng)` makes one set. A bank of them is drawn afresh for each replicate."""

    prepares_untimed = True

    function: PointsFunction = Field(exclude=True)
    file: UserFile | None = Field(None, exclude=True, repr=False)
    most_sets: int = Field(MOST_SETS, exclude=True)
    sets: int | None = Field(None, ge=1, le=1 << 16, description="sets in the bank")

    def _bank_size(self, count: int) -> int:
        """Pixels that share a set err together. With few sets, that shows in FLIP and the error spectrum."""
        return self.sets or min(max(BANK_POINTS // count, FEWEST_SETS), self.most_sets)

    def running(self) -> AbstractContextManager[None]:
        return self.file.running() if self.file else users_code(self.label)

    def fingerprint(self, count: int) -> Fingerprint:
        first, *others = self._sets_from(count, range(max(PROBE_POINTS // count, FEWEST_PROBES)))
        if self.file:
            source, helpers = self.file.source, sorted(self.file.helpers.items())
        else:
            source, helpers = digest_of(getattr(self.function, "__code__", None)).encode(), []
        return Fingerprint(hash_of(self.spec.encode(), source, first.tobytes()), digest_of([others, helpers]))

    def _sets_from(self, count: int, seeds: Iterable[int]) -> list[np.ndarray]:
        with self.running():
            return [self._set(count, np.random.default_rng(seed)) for seed in seeds]

    def _set(self, count: int, rng: np.random.Generator) -> np.ndarray:
        returned = self.function(count, DIMENSIONS_PER_SLOT, rng)
        points = np.asarray(returned, float)
        if returned is None:
            raise BadPoints(f"{self.label}: points(n, dimensions, rng) returned None. Is `return` missing?")
        if points.shape != (shape := (count, DIMENSIONS_PER_SLOT)):
            raise BadPoints(
                f"{self.label}: points(n, dimensions, rng) must return the shape {shape}, not {points.shape}."
            )
        return _checked(points, self.label)

    def check_count(self, count: int) -> None:
        if (sets := self._bank_size(count)) * count * DIMENSIONS_PER_SLOT * 4 > MAX_BANK_BYTES:
            raise TracerError(
                f"{self.label}: {sets} sets of {count} points are past the limit of 1 GB. Lower sets=."
            )

        first, again, *others = self._sets_from(count, (0, 0, 1, 2, 3))
        if (first != again).any():
            raise TracerError(
                f"{self.label}: the same seed gave different points. "
                "Take all randomness from rng, not from np.random."
            )
        if self.randomize == "none" and (first == others).all():
            raise TracerError(
                f"{self.label}: it returns the same points every time. Use rng, "
                "or add :randomize=shift, xor or owen."
            )

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        with untimed():
            sets = np.array([self._set(count, rng) for _ in range(self._bank_size(count))])
        return bank_plugin(sets, count, self.randomize, rng)


class FileSampler(_Custom):
    points: np.ndarray = Field(exclude=True, repr=False)
    """32-bit fractions, in the shape (sets, points, 2 or 4)."""

    @property
    def randomised(self) -> bool:
        return len(self.points) > 1 or self.randomize != "none"

    @property
    def count_step(self) -> int:
        return int(self.points.shape[1])

    def fingerprint(self, count: int) -> Fingerprint:
        return Fingerprint(hash_of(f"{self.spec}{self.points.shape}".encode(), self.points.tobytes()), None)

    def check_count(self, count: int) -> None:
        sets, size, dimensions = self.points.shape
        if not self.randomised:
            raise TracerError(
                f"{self.label}: one fixed set would make every render alike. "
                "Add :randomize=shift, xor or owen."
            )
        if count % size:
            raise TracerError(
                f"{self.label}: its sets have {size} points, not {count}. Pass --spp {size}, or a multiple."
            )
        if self.randomize == "none" and (covered := sets * dimensions) < 64:
            log.warning(
                f"{self.label}: {sets} sets fill {covered} dimensions of a path, "
                "and the rest are random. Add :randomize= to fill all."
            )

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return bank_plugin(rng.permutation(self.points), count, self.randomize, rng)


def _read_text(path: Path) -> list[list[list[float]]]:
    """One point a line. As in UTK, a line that starts with # ends a set."""
    sets: list[list[list[float]]] = [[]]
    for number, line in enumerate(
        read_bytes(path, MAX_BANK_BYTES).decode("utf-8-sig", "replace").splitlines(), 1
    ):
        if line.lstrip().startswith("#"):
            sets.append([])
        elif words := re.findall(r"[^\s,;\"]+", line.partition("#")[0]):
            try:
                sets[-1].append([float(word) for word in words])
            except ValueError:
                raise TracerError(
                    f"{path}:{number}: expected only numbers, got {line[:40]!r}. Start headings with #."
                ) from None
    return [points for points in sets if points]


def read_point_sets(path: Path) -> np.ndarray:
    try:
        points = np.array(np.load(path) if path.suffix.lower() == ".npy" else _read_text(path), float)
    except (ValueError, TypeError, OSError, EOFError):
        raise TracerError(
            f"{path}: expected sets of equally many points, each with equally many numbers."
        ) from None
    return as_point_sets(points, str(path))


def as_point_sets(points: np.ndarray, label: str) -> np.ndarray:
    points = np.array(points, float, ndmin=3)
    if points.ndim != 3 or not points.size or points.shape[2] in (1, 3):
        raise TracerError(
            f"{label}: expected points with 2, or 4 or more, coordinates; the shape is {points.shape}."
        )
    return _checked(points, label)[..., :DIMENSIONS_PER_SLOT]
