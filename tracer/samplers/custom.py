"""Users' own points: from a NumPy function, or from a file of point sets."""

import hashlib
import importlib.util
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from tracer.errors import TracerError
from tracer.lanes import Plugin
from tracer.samplers.bank import Randomisation, bank_plugin, to_fixed
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, Sampler
from tracer.scene.assets.limits import read_bytes

MAX_BANK_BYTES = 1 << 30
PointsFunction = Callable[[int, int, np.random.Generator], Any]
log = logging.getLogger(__name__)


class OutOfRange(TracerError):
    """Points lie outside the unit cube."""


@contextmanager
def users_code(label: str) -> Iterator[None]:
    """Report an exception in a user's file at its line there."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename.endswith(label)
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        raise TracerError(f"{label}{f':{line}' if line else ''}: {type(error).__name__}: {error}") from error


def run_file(path: Path) -> dict[str, Any]:
    """The names that a user's Python file defines."""
    source = read_bytes(path, MAX_BANK_BYTES)
    spec = importlib.util.spec_from_file_location(
        f"tracer_sampler_{hashlib.sha256(source).hexdigest()[:16]}", path
    )
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with users_code(path.name):
        exec(compile(source, path.absolute(), "exec"), vars(module))
    return vars(module)


def _checked(points: np.ndarray, label: str) -> np.ndarray:
    inside = (points >= 0) & (points < 1)
    if not inside.all():
        raise OutOfRange(
            f"{label}: every coordinate must be at least 0 and below 1, but one is {points[~inside][0]}."
        )
    return to_fixed(points)


class _Custom(Sampler):
    name = "custom"

    label: str = Field(exclude=True)
    randomize: Randomisation = Field("none", description="move each pixel's points: shift, xor or owen")

    @property
    def spec(self) -> str:
        return self.label + super().spec.removeprefix(self.name)


class FunctionSampler(_Custom):
    """`function(n, dimensions, rng)` makes one set. A bank of them is drawn afresh for each replicate."""

    function: PointsFunction = Field(exclude=True)
    source: bytes = Field(default_factory=lambda: os.urandom(16), exclude=True, repr=False)
    """Without a file, nothing says that two functions are the same."""
    sets: int = Field(64, ge=1, le=1 << 16, description="sets in the bank")

    def fingerprint(self) -> str:
        return hashlib.sha256(self.spec.encode() + self.source).hexdigest()

    def check_count(self, count: int) -> None:
        if self.sets * count * DIMENSIONS_PER_SLOT * 4 > MAX_BANK_BYTES:
            raise TracerError(
                f"{self.label}: {self.sets} sets of {count} points are past the limit of 1 GB. Lower sets=."
            )

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        bank = np.empty((self.sets, count, DIMENSIONS_PER_SLOT), np.uint32)
        for stored in bank:
            with users_code(self.label):
                points = np.asarray(self.function(count, DIMENSIONS_PER_SLOT, rng), float)
            if points.shape != stored.shape:
                raise TracerError(
                    f"{self.label}: points(n, dimensions, rng) must return the shape "
                    f"{stored.shape}, not {points.shape}."
                )
            stored[:] = _checked(points, self.label)
        if self.randomize == "none" and self.sets > 1 and (bank == bank[0]).all():
            raise TracerError(
                f"{self.label}: it returns the same points every time. Use rng, "
                "or add :randomize=shift, xor or owen."
            )
        return bank_plugin(bank, count, self.randomize, rng)


class FileSampler(_Custom):
    points: np.ndarray = Field(exclude=True, repr=False)
    """32-bit fractions, in the shape (sets, points, 2 or 4)."""

    @property
    def count_step(self) -> int:
        return int(self.points.shape[1])

    def fingerprint(self) -> str:
        return hashlib.sha256(f"{self.spec}{self.points.shape}".encode() + self.points.tobytes()).hexdigest()

    def check_count(self, count: int) -> None:
        sets, size, dimensions = self.points.shape
        if sets == 1 and self.randomize == "none":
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
        points = np.array(
            np.load(path) if path.suffix.lower() == ".npy" else _read_text(path), float, ndmin=3
        )
    except (ValueError, TypeError, OSError, EOFError):
        raise TracerError(
            f"{path}: expected sets of equally many points, each with equally many numbers."
        ) from None
    if points.ndim != 3 or not points.size or points.shape[2] in (1, 3):
        raise TracerError(
            f"{path}: expected points with 2, or 4 or more, coordinates; the shape is {points.shape}."
        )
    return _checked(points, str(path))[..., :DIMENSIONS_PER_SLOT]
