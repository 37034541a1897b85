"""Rank-1 lattices with a random shift (Cranley and Patterson 1976)."""

import math
from functools import cache

import numpy as np
from pydantic import Field

from tracer.lanes import Bundle, Mask, Plugin, Table, UInt, Vec2, kernel, multiply_high, select
from tracer.samplers.base import Request, Sample, Sampler
from tracer.samplers.hashing import derive, permute, to_unit

CANDIDATES = 1024
PAIR_WEIGHT = 8
"""The two dimensions of a pair matter more to each other than to the other pair."""


class Steps(Bundle):
    count: UInt
    high: Table[UInt]
    low: Table[UInt]
    """The generating vector over the count, as 64-bit fractions."""
    tent: Mask


def _aliasing(count: int, step: int) -> float:
    """The leading terms of the P2 criterion for the lattice (1, step) / count.

    Its worst frequencies are the convergents of step / count (Niederreiter 1992, chapter 5).
    """
    total, (previous, remainder), (before, multiple) = 0.0, (count, step), (0, 1)
    while remainder:
        total += 1 / (remainder * multiple) ** 2
        quotient = previous // remainder
        previous, remainder, before, multiple = (
            remainder,
            previous % remainder,
            multiple,
            before + quotient * multiple,
        )
    return total


@cache
def generating_vector(count: int) -> tuple[int, ...]:
    """Chosen component by component, for the evenness of all two-dimensional projections."""
    pool = (
        range(1, count + 1)
        if count <= CANDIDATES
        else np.random.default_rng(0).integers(1, count, CANDIDATES).tolist()
    )
    candidates, vector = [step for step in pool if math.gcd(step, count) == 1], [1]

    def badness(step: int) -> float:
        ratios = (step * pow(other, -1, count) % count for other in vector)
        return sum(
            _aliasing(count, r) * (PAIR_WEIGHT if n == len(vector) ^ 1 else 1) for n, r in enumerate(ratios)
        )

    while len(vector) < 4:
        vector.append(min(candidates, key=badness))
    return tuple(vector)


@kernel
def _coordinate(steps: Steps, axis: int, place: UInt, seed: UInt) -> UInt:
    x = place * steps.high[axis] + multiply_high(place, steps.low[axis]) + derive(seed, axis + 1)
    return to_unit(select(steps.tent, select(x >> 31 == 0, x << 1, ~(x << 1)), x))


@kernel
def lattice_sample(steps: Steps, request: Request) -> Sample:
    place, seed = permute(request.index, steps.count, request.seed), request.seed
    return Sample(
        Vec2(_coordinate(steps, 0, place, seed), _coordinate(steps, 1, place, seed)),
        Vec2(_coordinate(steps, 2, place, seed), _coordinate(steps, 3, place, seed)),
    )


class Lattice(Sampler):
    name = "lattice"
    summary = "A randomly shifted rank-1 lattice"

    tent: bool = Field(False, description="fold the points, which helps smooth integrands (Hickernell 2002)")

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        words = [divmod((step % count << 64) // count, 1 << 32) for step in generating_vector(count)]
        high, low = np.array(words, np.uint32).T
        return Plugin(lattice_sample, Steps(count, Table(high), Table(low), self.tent))
