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
    reverse_bits,
    select,
    to_float,
    to_int,
)
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, Sampler
from tracer.samplers.hashing import below_one, derive, mix, owen_scramble, permute_prime, to_unit

PRIME_LIMIT = 1 << 18


class Base(Record):
    prime: Int
    digits: Int
    """How many the largest index has."""


class Bases(Bundle):
    bases: Table[Base]
    slots: Int
    scrambled: Mask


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
    base, value, scale, position = data.bases[dimension], 0.0, 1.0, 0
    while any(position < base.digits):
        rest = index // base.prime
        digit, more = index - rest * base.prime, position < base.digits
        scale = select(more, scale / base.prime, scale)
        value += select(
            more, scale * to_float(permute_prime(digit, base.prime, seed) if data.scrambled else digit), 0.0
        )
        seed, index, position = select(more, derive(seed, digit), seed), rest, position + 1
    return value + scale * to_unit(seed) if data.scrambled else value


@kernel
def halton_sample(data: Bases, request: Request) -> Sample:
    first, index, seed = (
        to_int(request.slot) % data.slots * DIMENSIONS_PER_SLOT,
        to_int(request.index),
        mix(request.seed),
    )
    binary = reverse_bits(request.index)
    x = to_unit(owen_scramble(binary, seed) if data.scrambled else binary)
    if any(first > 0):  # Base 2 has the most digits, and needs no division.
        x = select(first > 0, _radical_inverse(data, first, index, seed), x)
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
            halton_sample, Bases(_bases(count), len(_primes()) // DIMENSIONS_PER_SLOT, self.randomised)
        )
