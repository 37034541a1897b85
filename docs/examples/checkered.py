"""A kernel sampler with a table, which depends on the pixel: neighbours take turns among four quadrants."""

import numpy as np

from tracer.lanes import Bundle, Float, Plugin, Table, UInt, Vec2, kernel
from tracer.samplers import Request, Sample, Sampler
from tracer.samplers.hashing import below_one, derive, permute, random_pair


class Corners(Bundle):
    x: Table[Float]
    y: Table[Float]
    count: UInt


@kernel
def checkered_sample(corners: Corners, request: Request) -> Sample:
    column, row = request.pixel & 0xFFFF, request.pixel >> 16
    # All pixels share this random start, so the four of each square differ.
    start = derive(request.replicate_seed, request.slot)
    quadrant = (start + permute(request.index, corners.count, request.seed) + column + 2 * row) & 3
    first = Vec2(corners.x[quadrant], corners.y[quadrant]) + random_pair(request.seed, request.index) / 2
    return Sample(below_one(first), random_pair(derive(request.seed, 1), request.index))


class Checkered(Sampler):
    def prepare(self, count, rng):
        x, y = np.array([[0, 0.5, 0, 0.5], [0, 0, 0.5, 0.5]], np.float32)
        return Plugin(checkered_sample, Corners(Table(x), Table(y), count))
