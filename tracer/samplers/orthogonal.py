"""Bose's orthogonal arrays with multi-jittered offsets (Jarosz et al. 2019).

Every two of a slot's four dimensions are stratified together. The array has a prime squared of rows; any
other count takes a random subset of them, which is unbiased but less even.
"""

import itertools
import math

import numpy as np

from tracer.lanes import Bundle, Plugin, UInt, Vec2, kernel, minimum, to_int
from tracer.samplers.base import Request, Sample, Sampler
from tracer.samplers.digits import is_prime
from tracer.samplers.hashing import below_one, derive, jitter, permute, permute_prime, quotient


class Array(Bundle):
    prime: UInt


@kernel
def _pair(prime: UInt, a: UInt, b: UInt, index: UInt, seed: UInt) -> Vec2:
    """Each column of the array picks one axis's stratum, and the other axis's place within its stratum."""
    stratum = Vec2(permute_prime(a, prime, derive(seed, 0)), permute_prime(b, prime, derive(seed, 1)))
    within = Vec2(permute_prime(b, prime, derive(seed, 2)), permute_prime(a, prime, derive(seed, 3)))
    return below_one((stratum * prime + within + jitter(~seed, index)) / (prime * prime))


@kernel
def orthogonal_sample(array: Array, request: Request) -> Sample:
    prime, seed = array.prime, request.seed
    row = permute(request.index, prime * prime, seed)
    a = quotient(to_int(row), to_int(prime), prime < 2048)
    b = row - a * prime
    c = minimum(a + b, a + b - prime)
    d = minimum(c + b, c + b - prime)
    return Sample(
        _pair(prime, a, b, request.index, derive(seed, 1)), _pair(prime, c, d, request.index, derive(seed, 2))
    )


class OrthogonalArray(Sampler):
    name = "orthogonal"
    summary = "Orthogonal array: stratified in every pair of four dimensions"
    best_counts = "squares of odd primes (9, 25, 49, 121)"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        candidates = itertools.count(max(math.isqrt(count - 1) + 1, 3))
        prime = next(n for n in candidates if is_prime(n))
        return Plugin(orthogonal_sample, Array(prime))
