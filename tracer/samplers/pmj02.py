"""Progressive multi-jittered (0, 2) sequences (Christensen, Kensler and Kilpatrick 2018).

They are made as Helmer, Christensen and Kensler (2021) show: by Owen-scrambling Sobol's first two dimensions.
"""

import numpy as np

from tracer.lanes import Plugin
from tracer.samplers.base import ProgressiveSampler, Request, Sample
from tracer.samplers.nets import Net, net_sample
from tracer.samplers.padding import OWEN, padding_for
from tracer.samplers.sobol import sobol_columns


class PMJ02(ProgressiveSampler):
    name = "pmj02"
    summary = "Progressive multi-jittered (0, 2) points in each pair"
    best_counts = "powers of two"

    @property
    def joint_dimensions(self) -> int:
        return 2

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return Plugin(net_sample, Net(sobol_columns(2), padding_for(2, count, progressive=True), OWEN))
