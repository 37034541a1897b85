"""Plain Monte Carlo, the baseline for every gain."""

import numpy as np

from tracer.lanes import Plugin, kernel
from tracer.samplers.base import Count, Request, Sample, Sampler
from tracer.samplers.hashing import derive, random_pair


@kernel
def independent_sample(data: Count, request: Request) -> Sample:
    return Sample(
        random_pair(request.seed, request.index), random_pair(derive(request.seed, 0), request.index)
    )


class Independent(Sampler):
    name = "independent"
    summary = "Uniform random numbers"

    def is_progressive(self, count: int) -> bool:
        return True

    def edition(self, count: int) -> int:
        return 1 if self.is_built_in else super().edition(count)

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return Plugin(independent_sample, Count(count))
