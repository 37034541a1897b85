"""Rank-1 lattices with a random shift (Cranley and Patterson 1976)."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from tracer.lanes import Bundle, Float, Int, Mask, Plugin, Table, UInt, Vec2, kernel, multiply_high, select
from tracer.samplers.base import Request, Sample, Sampler
from tracer.samplers.hashing import derive, permute, to_unit

TENT_HELP = "fold the points, which helps smooth integrands (Hickernell 2002)"
CANDIDATES, MULTIPLIERS, FINALISTS = 2048, 64, 2
REACH = 12
"""The highest frequency at which the two pairs of a slot are checked against each other."""


class Steps(Bundle):
    high: Table[UInt]
    low: Table[UInt]
    """From one point to the next, along each axis, as 64-bit fractions."""
    tent: Mask


class CountedSteps(Bundle):
    steps: Steps
    count: UInt


def steps_of(vector: Iterable[int], modulus: int, tent: bool = False) -> Steps:
    words = [divmod((step % modulus << 64) // modulus, 1 << 32) for step in vector]
    high, low = np.array(words, np.uint32).T
    return Steps(Table(high), Table(low), tent)


def _edge_power(h: Any, k: Any) -> Any:
    """The spectrum of a picture with edges, which is what shadows and silhouettes make of an integrand."""
    return (1 + h * h + k * k) ** -1.5


def _aliasing(count: int, step: int) -> float:
    """The leading terms of the P2 criterion for the lattice (1, step) / count, which no stretching fools.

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
    """Each pair is one of the best planar lattices, and the second runs in the order that aliases least."""
    rng = np.random.default_rng(0)
    pool = (
        range(1, count // 2 + 2) if count <= 2 * CANDIDATES else rng.integers(1, count, CANDIDATES).tolist()
    )
    units = [step for step in pool if math.gcd(step, count) == 1]
    finalists = sorted(units, key=lambda step: np.float32(_aliasing(count, step)))[:FINALISTS]
    h, k = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
    power = _edge_power(h, k)
    residues, classes = np.unique((h + k * finalists[0]) % count, return_inverse=True)
    first_power = np.bincount(classes, power)

    def joint_aliasing(pair: tuple[int, int]) -> float:
        wanted = (h * pair[0] + k * pair[1]) % count
        found = np.searchsorted(residues, wanted) % len(residues)
        return float(power @ np.where(residues[found] == wanted, first_power[found], 0))

    orders = rng.permutation(units)[:MULTIPLIERS].tolist()
    return (
        1,
        finalists[0],
        *min(((m, m * step % count) for m in orders for step in finalists), key=joint_aliasing),
    )


@kernel
def lattice_coordinate(steps: Steps, axis: Int, place: UInt, shift: UInt) -> Float:
    x = place * steps.high[axis] + multiply_high(place, steps.low[axis]) + shift
    return to_unit(select(steps.tent, select(x >> 31 == 0, x << 1, ~(x << 1)), x))


@kernel
def _shifted_pair(steps: Steps, axis: int, place: UInt, seed: UInt) -> Vec2:
    return Vec2(
        lattice_coordinate(steps, axis, place, derive(seed, axis + 1)),
        lattice_coordinate(steps, axis + 1, place, derive(seed, axis + 2)),
    )


@kernel
def lattice_sample(data: CountedSteps, request: Request) -> Sample:
    place, seed = permute(request.index, data.count, request.seed), request.seed
    return Sample(_shifted_pair(data.steps, 0, place, seed), _shifted_pair(data.steps, 2, place, seed))


class Lattice(Sampler):
    name = "lattice"
    summary = "A randomly shifted rank-1 lattice"

    tent: bool = Field(False, description=TENT_HELP)

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return Plugin(
            lattice_sample, CountedSteps(steps_of(generating_vector(count), count, self.tent), count)
        )
