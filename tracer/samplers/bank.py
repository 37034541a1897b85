"""Sampling from stored point sets: each pixel and slot picks a set, shuffles it, and perhaps moves it."""

from typing import Literal

import numpy as np

from tracer.lanes import (
    Bundle,
    Int,
    Mask,
    Plugin,
    Record,
    Table,
    UInt,
    Vec2,
    kernel,
    lane,
    minimum,
    multiply_high,
)
from tracer.samplers.base import Request, Sample
from tracer.samplers.hashing import derive, mix, owen_scramble, permute, random_pair, to_unit

Movement = Literal["none", "shift", "xor", "owen"]
NONE, SHIFT, XOR, OWEN = range(4)
MOVEMENTS = {"none": NONE, "shift": SHIFT, "xor": XOR, "owen": OWEN}


class Fixed(Record):
    """Two coordinates as 32-bit fractions, so that they wrap around the torus by themselves."""

    x: UInt
    y: UInt


class Bank(Bundle):
    pairs: Table[Fixed]
    sets: UInt
    size: UInt
    """Points in a set."""
    count: UInt
    is_planar: Mask
    """Whether a point is one pair, so that a slot needs two sets."""
    movement: Int
    key: UInt


def to_fixed(points: np.ndarray) -> np.ndarray:
    return np.minimum(points.astype(float) * 2.0**32, 2.0**32 - 1).astype(np.uint32)


def bank_plugin(
    sets: np.ndarray, count: int, movement: str, rng: np.random.Generator
) -> Plugin[Request, Sample]:
    """`sets` holds 32-bit fractions in the shape (sets, points, 2 or 4)."""
    pairs = Table.zeros(Fixed, sets.size // 2)
    pairs.array.view(np.uint32)[:] = sets.ravel()
    options = sets.shape[2] == 2, MOVEMENTS[movement], rng.integers(1 << 32)
    return Plugin(bank_sample, Bank(pairs, len(sets), sets.shape[1], count, *options))


@kernel
def _moved(bank: Bank, x: UInt, seed: UInt) -> UInt:
    if bank.movement == SHIFT:
        return x + seed
    if bank.movement == XOR:
        return x ^ seed
    return owen_scramble(x, seed) if bank.movement == OWEN else x


@kernel
def _pair(bank: Bank, request: Request, half: int) -> Vec2:
    index, slot = request.index, lane(request.slot, 0)
    turn = slot * 2 + half if bank.is_planar else slot
    seed = derive(request.seed, half if bank.is_planar else 0)
    # A path never meets the same set twice, or its dimensions would not be independent.
    chosen = multiply_high(mix(request.pixel ^ bank.key), bank.sets) + turn % bank.sets
    chosen = minimum(chosen, chosen - bank.sets)
    if bank.count > bank.size:
        seed, index = derive(seed, index // bank.size), index % bank.size
    point = chosen * bank.size + permute(index, bank.size, seed)
    stored = bank.pairs[point if bank.is_planar else 2 * point + half]
    u = Vec2(
        to_unit(_moved(bank, stored.x, derive(seed, 2 * half + 1))),
        to_unit(_moved(bank, stored.y, derive(seed, 2 * half + 2))),
    )
    if bank.movement == NONE and turn >= bank.sets:
        return random_pair(derive(seed, half + 5), index)
    return u


@kernel
def bank_sample(bank: Bank, request: Request) -> Sample:
    return Sample(_pair(bank, request, 0), _pair(bank, request, 1))
