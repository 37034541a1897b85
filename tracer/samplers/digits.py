"""Scrambling digits in a prime base: those of a coordinate, and those of an index."""

import math

import numpy as np

from tracer.lanes import (
    BELOW_ONE,
    Bundle,
    Float,
    Int,
    Mask,
    UInt,
    apply,
    kernel,
    minimum,
    reverse_bits,
    select,
    to_float,
    to_int,
)
from tracer.samplers.hashing import derive, mix, permute_prime, quotient, scramble_upwards, to_unit

SMALL = 1 << 22
"""Numbers below this can be divided in floating point."""


def is_prime(number: int) -> bool:
    return number > 1 and all(number % factor for factor in range(2, math.isqrt(number) + 1))


def digit_count(number: int, base: int) -> int:
    """Zero has none."""
    return 0 if number <= 0 else 1 + digit_count(number // base, base)


def mirrored(numbers: np.ndarray, base: int, digits: int) -> np.ndarray:
    """With their lowest `digits` digits in reverse order."""
    total = np.zeros_like(numbers)
    for _ in range(digits):
        numbers, digit = np.divmod(numbers, base)
        total = total * base + digit
    return total


@kernel
def radical_inverse(index: Int, base: Int, digits: Int, is_small: Mask, scrambled: Mask, seed: UInt) -> Float:
    """The index's digits, mirrored about the point. `digits` is the most that any lane's has.

    Scrambled, each is permuted depending on those before it (Owen 1995). The zeros that trail the last digit
    then amount to one uniform jitter, whose own digits are the images of those zeros (Helmer et al. 2021).
    """
    value, scale = to_float(index * 0), to_float(1)
    for _ in range(digits):
        rest = quotient(index, base, is_small)
        digit, scale = index - rest * base, scale / base
        value += scale * to_float(permute_prime(digit, base, seed) if scrambled else digit)
        seed, index = select(digit == 0, seed * base, mix(seed + digit)), rest
    return value + scale * to_unit(seed) if scrambled else value


class Radix(Bundle):
    base: Int
    digits: Int


@kernel
def _scrambled(radix: Radix, index: Int, seed: UInt) -> Float:
    return minimum(radical_inverse(index, radix.base, radix.digits, False, True, seed), BELOW_ONE)


def owen_scrambled(cells: np.ndarray, base: int, digits: int, seeds: np.ndarray) -> np.ndarray:
    """Fractions from their first `digits` digits. Those with one seed are scrambled together."""
    indices = mirrored(cells, base, digits)
    return np.asarray(apply(_scrambled, Radix(base, digit_count(int(indices.max()), base)), indices, seeds))


@kernel
def shuffle_in_base_2(index: UInt, length: UInt, seed: UInt) -> UInt:
    """A nested shuffle (Burley 2020), which turns each prefix of a sequence into one that is as even.

    It leaves the leading digit alone, and stays below `length`, so that no other points are needed.
    """
    bits = reverse_bits(index)
    gap = bits ^ reverse_bits(length)
    free = (bits ^ (0 - bits)) & (gap ^ (0 - gap))  # The bits after the first that is set, in each.
    return reverse_bits(bits ^ ((bits ^ scramble_upwards(bits, seed)) & free))


@kernel
def shuffle_in_base(index: Int, length: Int, base: Int, digits: Int, seed: UInt) -> Int:
    """The same for a base below 256, by turning each digit."""
    shuffled, place = index, to_int(1)
    for level in range(digits - 1):
        above, length = quotient(index, base, length <= SMALL), length // base
        digit = index - above * base
        step = to_int(((derive(seed + level, above) >> 8) * base) >> 24)
        step = select(digit + step < base, step, step - base)
        shuffled += select((above > 0) & (above < length), step * place, 0)
        index, place = above, place * base
    return shuffled
