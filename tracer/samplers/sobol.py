"""Sobol's sequence: its first four dimensions in every slot, shuffled and Owen-scrambled (Burley 2020)."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from tracer.lanes import Plugin, Table, kernel, lane, to_int
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, Sampler
from tracer.samplers.hashing import derive
from tracer.samplers.nets import (
    BITS,
    Digits,
    Net,
    as_sample,
    columns_of,
    digits_of,
    index_bits,
    owen_net_sample,
    shuffled_digits,
)

# Joe and Kuo 2008, dimensions 2 to 4: the polynomial's coefficients after the first, and the initial numbers.
POLYNOMIALS = [((1,), (1,)), ((1, 1), (1, 3)), ((0, 1, 1), (1, 3, 1))]
PLAIN_SLOTS = 5300
"""As far as Joe and Kuo's tables go. Paths end long before."""


def _generator(coefficients: tuple[int, ...], initial: tuple[int, ...]) -> np.ndarray:
    numbers = list(initial)
    while len(numbers) < BITS:
        following = numbers[-len(initial)]
        for lag, coefficient in enumerate(coefficients, 1):
            following ^= coefficient * numbers[-lag] << lag
        numbers.append(following)
    return np.array(
        [[number >> (j - i) & 1 if i <= j else 0 for j, number in enumerate(numbers)] for i in range(BITS)]
    )


@cache
def first_four_dimensions() -> Table[Digits]:
    return columns_of(np.eye(BITS, dtype=int), *(_generator(*polynomial) for polynomial in POLYNOMIALS))


@cache
def _all_dimensions() -> Table[Digits]:
    from scipy.stats import qmc

    numbers = qmc.Sobol(PLAIN_SLOTS * DIMENSIONS_PER_SLOT, scramble=False, bits=BITS)._sv.astype(np.uint32)
    mirrored = sum(((numbers >> bit) & 1) << (BITS - 1 - bit) for bit in range(BITS))
    table = Table.zeros(Digits, PLAIN_SLOTS * BITS)
    table.array.view(np.uint32)[:] = np.reshape(mirrored, (PLAIN_SLOTS, -1, BITS)).swapaxes(1, 2).ravel()
    return table


@kernel
def shifted_sobol_sample(net: Net, request: Request) -> Sample:
    point, seed = shuffled_digits(net, request), request.seed
    x, y = point.x ^ derive(seed, 0), point.y ^ derive(seed, 1)
    return as_sample(Digits(x, y, point.z ^ derive(seed, 2), point.w ^ derive(seed, 3)))


@kernel
def plain_sobol_sample(net: Net, request: Request) -> Sample:
    """In Gray-code order (Antonov and Saleev 1979), like SciPy's."""
    first = to_int(lane(request.slot, 0)) % PLAIN_SLOTS * BITS
    return as_sample(digits_of(net.columns, first, net.bits, request.index ^ (request.index >> 1)))


class Sobol(Sampler):
    name = "sobol"
    summary = "Owen-scrambled Sobol points (also called qmc)"
    best_counts = "powers of two"

    scramble: Literal["owen", "xor", "none"] = Field(
        "owen", description="owen, xor (a digital shift) or none"
    )

    @property
    def randomised(self) -> bool:
        return self.scramble != "none"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        kernels = {"owen": owen_net_sample, "xor": shifted_sobol_sample, "none": plain_sobol_sample}
        return Plugin(
            kernels[self.scramble],
            Net(first_four_dimensions() if self.randomised else _all_dimensions(), count, index_bits(count)),
        )
