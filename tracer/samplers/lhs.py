"""Latin hypercube sampling (McKay, Beckman and Conover 1979): each axis stratified and shuffled alone."""

import numpy as np

from tracer.lanes import Plugin, UInt, Vec2, kernel
from tracer.samplers.base import Count, Request, Sample, Sampler, pair_by_pair
from tracer.samplers.hashing import below_one, derive, jitter, permute


@kernel
def _latin(data: Count, index: UInt, seed: UInt) -> Vec2:
    cell = Vec2(permute(index, data.count, seed), permute(index, data.count, derive(seed, 1)))
    return below_one((cell + jitter(~seed, index)) / data.count)


@kernel
def lhs_sample(data: Count, request: Request) -> Sample:
    return pair_by_pair(_latin, data, request)


class LatinHypercube(Sampler):
    name = "lhs"
    summary = "Latin hypercube: one sample in each row and column"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return Plugin(lhs_sample, Count(count))
