"""Halton's sequence (1960): dimension d is the radical inverse in the d-th prime base."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from tracer.lanes import Bundle, Float, Int, Mask, Plugin, Record, Table, Vec2, kernel, reverse_bits, to_int
from tracer.samplers.base import ProgressiveSampler, Request, Sample
from tracer.samplers.digits import SMALL, radical_inverse
from tracer.samplers.hashing import derive, scramble_upwards, to_unit
from tracer.samplers.padding import (
    DIMENSIONS_HELP,
    ENDLESS,
    MAX_DIMENSIONS,
    Dimensions,
    Member,
    Padding,
    member_in_order,
    padding_for,
    set_by_set,
)

PRIME_LIMIT = 1 << 18


class Base(Record):
    prime: Int
    digits: Int
    """How many the largest index has."""


class Bases(Bundle):
    bases: Table[Base]
    padding: Padding
    scrambled: Mask
    is_small: Mask


@cache
def _primes() -> np.ndarray:
    sieve = np.ones(PRIME_LIMIT, bool)
    for factor in range(2, int(PRIME_LIMIT**0.5) + 1):
        sieve[factor * factor :: factor] = False
    return np.flatnonzero(sieve)[2:][:MAX_DIMENSIONS]


@cache
def _bases(length: int) -> Table[Base]:
    table = Table.zeros(Base, len(_primes()))
    table.array["prime"], remaining = _primes(), np.full(len(table), length - 1)
    while remaining.any():
        table.array["digits"] += remaining > 0
        remaining //= _primes()
    return table


@kernel
def _coordinate(data: Bases, member: Member, axis: Int, stream: Int) -> Float:
    base, seed = data.bases[axis], derive(member.seed, stream)
    if axis == 0:  # Base 2 has the most digits, and needs no division.
        return to_unit(reverse_bits(scramble_upwards(member.index, seed) if data.scrambled else member.index))
    return radical_inverse(to_int(member.index), base.prime, base.digits, data.is_small, data.scrambled, seed)


@kernel
def _pair(data: Bases, member: Member, axis: Int, stream: Int) -> Vec2:
    return Vec2(_coordinate(data, member, axis, stream), _coordinate(data, member, axis + 1, stream + 1))


@kernel
def halton_sample(data: Bases, request: Request) -> Sample:
    return set_by_set(member_in_order, _pair, data, request)


class Halton(ProgressiveSampler):
    name = "halton"
    summary = "Halton points, with a prime base for each dimension"

    scramble: Literal["owen", "none"] = Field("owen", description="owen or none")
    dimensions: Dimensions | None = Field(None, description=f"{DIMENSIONS_HELP}: all")

    @property
    def randomised(self) -> bool:
        return self.scramble != "none"

    @property
    def joint_dimensions(self) -> int:
        return self.dimensions or MAX_DIMENSIONS

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        padding = padding_for(self.joint_dimensions, count, True, ENDLESS if self.randomised else 1)
        return Plugin(
            halton_sample, Bases(_bases(padding.length), padding, self.randomised, padding.length <= SMALL)
        )
