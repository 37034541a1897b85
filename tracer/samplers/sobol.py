"""Sobol's sequence, with Joe and Kuo's numbers (2008), shuffled and Owen-scrambled (Burley 2020)."""

from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from tracer.lanes import Plugin, Table, UInt
from tracer.samplers.base import DIMENSIONS_PER_SLOT, ProgressiveSampler, Request, Sample
from tracer.samplers.joe_kuo import direction_numbers
from tracer.samplers.nets import Net, columns_of, net_sample
from tracer.samplers.padding import (
    DIMENSIONS_HELP,
    ENDLESS,
    MAX_DIMENSIONS,
    MOVEMENTS,
    Dimensions,
    padding_for,
)


@cache
def sobol_columns(dimensions: int, gray_code: bool = False) -> Table[UInt]:
    numbers = direction_numbers(dimensions)
    if gray_code:  # Antonov and Saleev 1979, like SciPy: each bit of the index flips its lower neighbour too.
        numbers[:, 1:] ^= numbers[:, :-1].copy()
    return columns_of(numbers)


class Sobol(ProgressiveSampler):
    name = "sobol"
    summary = "Owen-scrambled Sobol points (also called qmc)"
    best_counts = "powers of two"

    scramble: Literal["owen", "xor", "none"] = Field(
        "owen", description="owen, xor (a digital shift) or none"
    )
    dimensions: Dimensions | None = Field(None, description=f"{DIMENSIONS_HELP}: 4, or all if not scrambled")

    @property
    def randomised(self) -> bool:
        return self.scramble != "none"

    @property
    def joint_dimensions(self) -> int:
        return self.dimensions or (DIMENSIONS_PER_SLOT if self.randomised else MAX_DIMENSIONS)

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        padding = padding_for(self.joint_dimensions, count, True, ENDLESS if self.randomised else 1)
        columns = sobol_columns(self.joint_dimensions, not self.randomised)
        return Plugin(net_sample, Net(columns, padding, MOVEMENTS[self.scramble]))
