"""Sobol's sequence: its first four dimensions in every slot, shuffled and Owen-scrambled (Burley 2020)."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from tracer.lanes import Plugin, Table, kernel, lane, to_int
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, Sampler
from tracer.samplers.hashing import derive
from tracer.samplers.joe_kuo import direction_numbers
from tracer.samplers.nets import (
    BITS,
    Digits,
    Net,
    as_sample,
    digits_of,
    index_bits,
    owen_net_sample,
    shuffled_digits,
)

PLAIN_SLOTS = 5300
"""As far as Joe and Kuo's tables go. Paths end long before."""


@cache
def _columns(slots: int) -> Table[Digits]:
    numbers = direction_numbers(slots * DIMENSIONS_PER_SLOT)
    mirrored = sum(((numbers >> bit) & 1) << (BITS - 1 - bit) for bit in range(BITS))
    table = Table.zeros(Digits, slots * BITS)
    table.array.view(np.uint32)[:] = np.reshape(mirrored, (slots, -1, BITS)).swapaxes(1, 2).ravel()
    return table.frozen()


def first_four_dimensions() -> Table[Digits]:
    return _columns(1)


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
            Net(_columns(1 if self.randomised else PLAIN_SLOTS), count, index_bits(count)),
        )
