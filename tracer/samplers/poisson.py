"""Poisson disk sampling (Cook 1986): exactly N points on the torus, no two closer than a radius.

On a torus no border attracts extra points, and a random shift of the set makes each point uniform.
"""

import math

import numpy as np
from pydantic import Field

from tracer.basics.errors import TracerError
from tracer.lanes import (
    Bundle,
    Float,
    Int,
    Mask,
    Plugin,
    Table,
    UInt,
    kernel,
    launch,
    multiply_high,
    select,
    square,
    to_float,
    to_int,
)
from tracer.samplers.bank import Fixed, bank_plugin, to_fixed
from tracer.samplers.base import Request, Sample, Sampler
from tracer.samplers.hashing import derive

BANK_POINTS, MAX_SETS, MAX_COUNT = 1024, 64, 1 << 24
JAMMING = 0.77
"""The radius at which darts no longer fit, however many are thrown (Feder 1980)."""
DARTS_PER_POINT = 100
RELAXATION_STEPS = 400


class Darts(Bundle):
    points: Table[Fixed]
    placed: Table[Int]
    """For each set."""
    count: Int
    radius: Float
    """In 32-bit fractions."""
    side: Int
    """Of a grid whose cells are at least a radius wide."""
    latest: Table[Int]
    earlier: Table[Int]
    """Each cell's points as a linked list."""
    attempts: Int
    seed: UInt


@kernel
def _wrapped(cell: Int, side: Int) -> Int:
    return select(cell < 0, side - 1, select(cell >= side, 0, cell))


@kernel
def _is_clear(darts: Darts, first: int, dart: Fixed, column: Int, row: Int) -> Mask:
    for down in (0, -1, 1):
        for across in (0, -1, 1):
            other = darts.latest[
                _wrapped(row + down, darts.side) * darts.side + _wrapped(column + across, darts.side)
            ]
            while other >= 0:
                point = darts.points[first + other]
                if square(to_float(to_int(point.x - dart.x))) + square(
                    to_float(to_int(point.y - dart.y))
                ) < square(darts.radius):
                    return False
                other = darts.earlier[other]
    return True


@kernel
def _throw_set(darts: Darts, first: int, seed: UInt) -> int:
    for cell in range(len(darts.latest)):
        darts.latest[cell] = -1
    placed = 0
    for throw in range(DARTS_PER_POINT * int(darts.count)):
        dart = Fixed(derive(seed, 2 * throw), derive(seed, 2 * throw + 1))
        column = to_int(multiply_high(dart.x, darts.side))
        row = to_int(multiply_high(dart.y, darts.side))
        if _is_clear(darts, first, dart, column, row):
            cell = row * darts.side + column
            darts.points[first + placed] = dart
            darts.earlier[placed] = darts.latest[cell]
            darts.latest[cell] = placed
            placed += 1
            if placed == darts.count:
                break
    return placed


@kernel
def throw_darts(darts: Darts) -> None:
    for number in range(len(darts.placed)):
        for attempt in range(darts.attempts):
            darts.placed[number] = _throw_set(
                darts, number * int(darts.count), derive(derive(darts.seed, number), attempt)
            )
            if darts.placed[number] == darts.count:
                break


def _relaxed(points: np.ndarray, distance: float) -> np.ndarray | None:
    """Push overlapping points apart, for the radii that darts cannot reach. None if they stay jammed."""
    from scipy.spatial import KDTree

    velocity = np.zeros_like(points)
    for _ in range(RELAXATION_STEPS):
        points = points % 1 % 1  # A tiny negative number first rounds to 1.
        a, b = KDTree(points, boxsize=1).query_pairs(distance * 1.005, output_type="ndarray").T
        offsets = (points[a] - points[b] + 0.5) % 1 - 0.5
        gaps = np.linalg.norm(offsets, axis=1, keepdims=True)
        if (gaps >= distance).all():
            return points
        pushes = 0.4 * offsets * (distance * 1.005 / np.maximum(gaps, 1e-12) - 1)
        velocity *= 0.8
        np.add.at(velocity, a, pushes)
        np.add.at(velocity, b, -pushes)
        points = points + velocity
    return None


def densest_spacing(count: int) -> float:
    """The distance between neighbours when `count` points pack the unit square hexagonally."""
    return math.sqrt(2 / (math.sqrt(3) * count))


class PoissonDisk(Sampler):
    name = "poisson"
    summary = "Poisson disk points: random, but never close together"

    radius: float = Field(
        0.72, ge=0, lt=1, description="least distance, as a fraction of the densest packing's"
    )

    @property
    def joint_dimensions(self) -> int:
        return 2

    def check_count(self, count: int) -> None:
        if count > MAX_COUNT:
            raise TracerError(f"poisson stores its points, and makes at most {MAX_COUNT:,}. Lower --spp.")

    def _sets(self, count: int, rng: np.random.Generator) -> np.ndarray:
        distance = self.radius * densest_spacing(count) + 2.0**-22  # Leaves room for rounding to float32.
        sets = min(max(BANK_POINTS // count, 1), MAX_SETS if self.radius < JAMMING else 4)
        side = max(int(min(1 / distance, 2 * math.sqrt(count))), 1)
        scratch = Table.zeros(Int, side * side), Table.zeros(Int, count)
        attempts = (
            1 if count > 256 or self.radius >= JAMMING else 32
        )  # Few points can jam early, by bad luck.
        darts = Darts(
            Table.zeros(Fixed, sets * count),
            Table.zeros(Int, sets),
            count,
            distance * 2**32,
            side,
            *scratch,
            attempts,
            rng.integers(1 << 32),
        )
        launch(throw_darts, darts)
        bank = darts.points.array.view(np.uint32).reshape(sets, count, 2)
        for points, placed in zip(bank, darts.placed.array, strict=True):
            if placed < count:
                starts = (
                    np.vstack([points[:placed] / 2**32, rng.random((count - placed, 2))])
                    for _ in range(1 + 256 // (count + 16))
                )
                spread = next((s for start in starts if (s := _relaxed(start, distance)) is not None), None)
                if spread is None:
                    raise TracerError(
                        f"{self.spec}: {count} points cannot be packed so far apart. "
                        "Use a radius of 0.85 or less."
                    )
                points[:] = to_fixed(spread)
        return bank

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return bank_plugin(self._sets(count, rng), count, "shift", rng)
