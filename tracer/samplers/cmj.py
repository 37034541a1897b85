"""Correlated multi-jittered sampling (Kensler 2013), in its form for any count."""

import math

import numpy as np

from tracer.lanes import Bundle, Plugin, UInt, Vec2, kernel, to_int
from tracer.samplers.base import Request, Sample, Sampler, pair_by_pair
from tracer.samplers.hashing import below_one, derive, jitter, permute, quotient


class Layout(Bundle):
    count: UInt
    columns: UInt
    rows: UInt


@kernel
def _multi_jittered(layout: Layout, index: UInt, seed: UInt) -> Vec2:
    place = permute(index, layout.count, seed)
    row = quotient(to_int(place), to_int(layout.columns), layout.count <= 1 << 22)
    column = permute(place - row * layout.columns, layout.columns, derive(seed, 1))
    within_column = permute(row, layout.rows, derive(seed, 2))
    cell = Vec2(column * layout.rows + within_column, place) + jitter(~seed, index)
    return below_one(cell * (1 / Vec2(layout.columns * layout.rows, layout.count)))


@kernel
def cmj_sample(layout: Layout, request: Request) -> Sample:
    return pair_by_pair(_multi_jittered, layout, request)


class CorrelatedMultiJitter(Sampler):
    name = "cmj"
    summary = "Correlated multi-jitter: a jittered grid that is also a Latin hypercube"
    best_counts = "squares"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        columns = math.isqrt(count)
        return Plugin(cmj_sample, Layout(count, columns, -(-count // columns)))
