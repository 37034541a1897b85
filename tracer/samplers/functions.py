"""A user's NumPy function as a sampler."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from pydantic import Field

from tracer.basics.errors import TracerError
from tracer.basics.timing import untimed
from tracer.lanes import Plugin, digest_of
from tracer.samplers.bank import MOST_SETS, bank_plugin, bank_size
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Fingerprint, Request, Sample, hash_of
from tracer.samplers.custom import MAX_BANK_BYTES, BadPoints, OwnPoints, checked_points
from tracer.samplers.padding import DIMENSIONS_HELP, Dimensions
from tracer.samplers.tiles import Pattern, tiles_plugin
from tracer.samplers.userfiles import UserFile, users_code

PROBE_POINTS, FEWEST_PROBES = 256, 4
"""How much of a function's output tells it from another."""
PATTERNED_DIMENSIONS = 32
"""Of a path, by default. Each pattern is as large as a bank, and deeper decisions show no blue noise."""
PointsFunction = Callable[[int, int, np.random.Generator], Any]


class FunctionSampler(OwnPoints):
    """`function(n, dimensions, rng)` makes one set. A bank of them is drawn afresh for each replicate."""

    prepares_untimed = True

    function: PointsFunction = Field(exclude=True)
    file: UserFile | None = Field(None, exclude=True, repr=False)
    most_sets: int = Field(MOST_SETS, exclude=True)
    sets: int | None = Field(None, ge=1, le=1 << 16, description="sets in the bank")
    dimensions: Dimensions = Field(DIMENSIONS_PER_SLOT, description=DIMENSIONS_HELP)
    progressive: bool = Field(False, description="promise that the first points are a set of their own")

    @property
    def joint_dimensions(self) -> int:
        return self.dimensions

    def is_progressive(self, count: int) -> bool:
        return self.progressive

    def edition(self, count: int) -> int:
        return 2 if count == 4 else 1

    def _calls(self, count: int, first: Pattern) -> int:
        if first.depends_on_pixel:
            return self.sets or -(-PATTERNED_DIMENSIONS // self.dimensions) + 1
        return self.sets or bank_size(count * self.dimensions, self.most_sets)

    def running(self) -> AbstractContextManager[None]:
        return self.file.running() if self.file else users_code(self.label)

    def fingerprint(self, count: int) -> Fingerprint:
        (first,) = self._patterns_from(count, [0])
        probes = FEWEST_PROBES if first.depends_on_pixel else max(PROBE_POINTS // count, FEWEST_PROBES)
        others = [pattern.as_bytes() for pattern in self._patterns_from(count, range(1, probes))]
        if self.file:
            source, helpers = self.file.source, sorted(self.file.helpers.items())
        else:
            source, helpers = digest_of(getattr(self.function, "__code__", None)).encode(), []
        return Fingerprint(
            hash_of(self.spec.encode(), source, first.as_bytes()), digest_of([others, helpers])
        )

    def _patterns_from(self, count: int, seeds: Iterable[int]) -> list[Pattern]:
        with self.running():
            return [self._pattern(count, np.random.default_rng(seed)) for seed in seeds]

    def _pattern(self, count: int, rng: np.random.Generator) -> Pattern:
        returned, shifts = self.function(count, self.dimensions, rng), None
        if returned is None:
            raise BadPoints(f"{self.label}: points(n, dimensions, rng) returned None. Is `return` missing?")
        if isinstance(returned, tuple) and len(returned) == 2 and np.ndim(returned[0]) > 1:
            returned, shifts = returned[0], np.asarray(returned[1], float)
            if shifts.ndim != 3 or shifts.shape[2] != self.dimensions or not shifts.size:
                raise BadPoints(
                    f"{self.label}: its shifts must have the shape (height, width, {self.dimensions}), "
                    f"not {shifts.shape}."
                )
            shifts = checked_points(shifts, f"{self.label}, in its shifts")
        points, shape = np.asarray(returned, float), (count, self.dimensions)
        if points.shape[-2:] != shape or points.ndim not in (2, 4) or not points.size:
            hint = (
                f" Add :dimensions={points.shape[1]} to use them all."
                if points.shape[:-1] == (count,)
                else ""
            )
            raise BadPoints(
                f"{self.label}: points(n, dimensions, rng) must return the shape {shape}, or a tile "
                f"(height, width, {count}, {self.dimensions}), not {points.shape}.{hint}"
            )
        return Pattern(checked_points(np.array(points, ndmin=4, copy=None), self.label), shifts)

    def check_count(self, count: int) -> None:
        def check_size(calls: int, size: int) -> None:
            if calls * size > MAX_BANK_BYTES:
                raise TracerError(
                    f"{self.label}: {calls} sets of {count} points are past the limit of 1 GB. Lower sets=."
                )

        check_size(self.sets or 1, 4 * count * self.dimensions)
        (first,) = self._patterns_from(count, [0])
        check_size(self._calls(count, first), first.size)
        again, *others = (pattern.as_bytes() for pattern in self._patterns_from(count, range(4)))
        if first.as_bytes() != again:
            raise TracerError(
                f"{self.label}: the same seed gave different points. "
                "Take all randomness from rng, not from np.random."
            )
        if self.randomize == "none" and set(others) == {again}:
            raise TracerError(
                f"{self.label}: it returns the same points every time. Use rng, "
                "or add :randomize=shift, xor or owen."
            )
        self.warn_of_another_base(first.sets[0, 0])

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        with untimed():
            first = self._pattern(count, rng)
            patterns = [first, *(self._pattern(count, rng) for _ in range(self._calls(count, first) - 1))]
            if any(pattern.shapes != first.shapes for pattern in patterns):
                raise BadPoints(f"{self.label}: what it returns changes shape from one call to the next.")
            if first.depends_on_pixel:
                return tiles_plugin(patterns, count, self.randomize, rng, self.progressive, self.base or 2)
            sets = np.array([pattern.sets[0, 0] for pattern in patterns])
        return bank_plugin(sets, count, self.randomize, rng, self.progressive, self.base or 2)
