"""The SZ sequence (Ahmed, Pharr, Ostromoukhov and Huang 2025), by Helmer's construction.

Both of a slot's pairs are as even as Sobol's best pair, and together they fill every base-4 grid.
"""

from functools import cache

import numpy as np

from tracer.lanes import Plugin, Table, UInt
from tracer.samplers.base import ProgressiveSampler, Request, Sample
from tracer.samplers.nets import BITS, Net, columns_of, fractions_of, net_sample, pascal_matrix
from tracer.samplers.padding import OWEN, padding_for


@cache
def sz_columns() -> Table[UInt]:
    a, b = pascal_matrix(np.array([[1]])), pascal_matrix(np.array([[0, 1], [1, 1]]))
    return columns_of(fractions_of(np.array([np.eye(BITS, dtype=int), a, b, a @ b % 2])))


class SZ(ProgressiveSampler):
    name = "sz"
    summary = "Owen-scrambled SZ points: a (0, 4)-sequence in base 4"
    best_counts = "powers of two, above all of four"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        padding = padding_for(self.joint_dimensions, count, progressive=True)
        return Plugin(net_sample, Net(sz_columns(), padding, OWEN))
