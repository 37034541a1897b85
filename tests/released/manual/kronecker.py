"""A kernel sampler: the R2 sequence (Roberts 2018) in each pair, shuffled and shifted at random."""

from tracer.lanes import Plugin, UInt, Vec2, kernel
from tracer.samplers import Count, Request, Sample, Sampler
from tracer.samplers.base import pair_by_pair
from tracer.samplers.hashing import derive, permute, to_unit

# 2³² over the plastic number, and over its square. Integers wrap around as the torus does.
STEP_X, STEP_Y = 0xC13FA9A9, 0x91E10DA6


@kernel
def r2_pair(data: Count, index: UInt, seed: UInt) -> Vec2:
    n = permute(index, data.count, seed)
    return Vec2(to_unit(n * STEP_X + derive(seed, 1)), to_unit(n * STEP_Y + derive(seed, 2)))


@kernel
def kronecker_sample(data: Count, request: Request) -> Sample:
    return pair_by_pair(r2_pair, data, request)


class Kronecker(Sampler):
    name = "kronecker"

    def prepare(self, count, rng):
        return Plugin(kronecker_sample, Count(count))
