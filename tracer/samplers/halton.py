"""Halton's sequence (1960): dimension d is the radical inverse in the d-th prime base."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from tracer.lanes import (
    Bundle,
    Float,
    Int,
    Mask,
    Plugin,
    Record,
    Table,
    UInt,
    Vec2,
    kernel,
    lane,
    reverse_bits,
    to_float,
    to_int,
)
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, Sampler
from tracer.samplers.hashing import below_one, derive, mix, permute_prime, quotient, scramble_upwards, to_unit

PRIME_LIMIT = 1 << 18


class Base(Record):
    prime: Int
    digits: Int
    """How many the largest index has."""


class Bases(Bundle):
    bases: Table[Base]
    slots: Int
    scrambled: Mask
    is_small: Mask


@cache
def _primes() -> np.ndarray:
    sieve = np.ones(PRIME_LIMIT, bool)
    for factor in range(2, int(PRIME_LIMIT**0.5) + 1):
        sieve[factor * factor :: factor] = False
    return np.flatnonzero(sieve)[2:]


@cache
def _bases(count: int) -> Table[Base]:
    table = Table.zeros(Base, len(_primes()))
    table.array["prime"], remaining = _primes(), np.full(len(table), count - 1)
    while remaining.any():
        table.array["digits"] += remaining > 0
        remaining //= _primes()
    return table


@kernel
def _radical_inverse(data: Bases, dimension: Int, index: Int, seed: UInt) -> Float:
    """Scrambled, each digit is permuted depending on those before it (Owen 1995).

    All the zeros that trail the last digit are permuted too, which amounts to one uniform jitter.
    """
    base, value, scale = data.bases[dimension], 0.0, to_float(1)
    for _ in range(base.digits):
        rest = quotient(index, base.prime, data.is_small)
        digit, scale = index - rest * base.prime, scale / base.prime
        value += scale * to_float(permute_prime(digit, base.prime, seed) if data.scrambled else digit)
        seed, index = mix(seed + digit + 1), rest
    return value + scale * to_unit(seed) if data.scrambled else value


@kernel
def halton_sample(data: Bases, request: Request) -> Sample:
    first = to_int(lane(request.slot, 0)) % data.slots * DIMENSIONS_PER_SLOT
    index = to_int(request.index)
    seed = mix(request.seed)
    if first == 0:  # Base 2 has the most digits, and needs no division.
        x = to_unit(reverse_bits(scramble_upwards(request.index, seed) if data.scrambled else request.index))
    else:
        x = _radical_inverse(data, first, index, seed)
    y = _radical_inverse(data, first + 1, index, derive(request.seed, 1))
    z = _radical_inverse(data, first + 2, index, derive(request.seed, 2))
    w = _radical_inverse(data, first + 3, index, derive(request.seed, 3))
    return Sample(below_one(Vec2(x, y)), below_one(Vec2(z, w)))


class Halton(Sampler):
    name = "halton"
    summary = "Halton points, with a prime base for each dimension"

    scramble: Literal["owen", "none"] = Field("owen", description="owen or none")

    @property
    def randomised(self) -> bool:
        return self.scramble != "none"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return Plugin(
            halton_sample,
            Bases(_bases(count), len(_primes()) // DIMENSIONS_PER_SLOT, self.randomised, count <= 1 << 22),
        )
