"""Correlated multi-jittered sampling (Kensler 2013), in its form for any count."""

import math

import numpy as np

from tracer.lanes import Bundle, Plugin, UInt, Vec2, kernel, to_int
from tracer.samplers.base import Request, Sample, Sampler, pair_by_pair
from tracer.samplers.hashing import below_one, derive, jitter, permute, quotient


class Cells(Bundle):
    count: UInt
    columns: UInt
    rows: UInt


@kernel
def _multi_jittered(cells: Cells, index: UInt, seed: UInt) -> Vec2:
    place = permute(index, cells.count, seed)
    row = quotient(to_int(place), to_int(cells.columns), cells.count <= 1 << 22)
    column = permute(place - row * cells.columns, cells.columns, derive(seed, 1))
    within_column = permute(row, cells.rows, derive(seed, 2))
    cell = Vec2(column * cells.rows + within_column, place) + jitter(~seed, index)
    return below_one(cell * (1 / Vec2(cells.columns * cells.rows, cells.count)))


@kernel
def cmj_sample(cells: Cells, request: Request) -> Sample:
    return pair_by_pair(_multi_jittered, cells, request)


def _sides(count: int) -> tuple[int, int]:
    columns = math.isqrt(count)
    return columns, -(-count // columns)


class CorrelatedMultiJitter(Sampler):
    name = "cmj"
    summary = "Correlated multi-jitter: a jittered grid that is also a Latin hypercube"
    best_counts = "squares"

    def edition(self, count: int) -> int:
        return max(map(super().edition, (count, *_sides(count))))

    @property
    def joint_dimensions(self) -> int:
        return 2

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return Plugin(cmj_sample, Cells(count, *_sides(count)))
