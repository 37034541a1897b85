"""One shifted rank-1 lattice for the first vertices of a path (Sloan and Joe 1994).

Padding leaves to chance how two slots meet. Here they share an index, and the vector is chosen so that the
decisions which multiply in a path's estimate alias least. `benchmarks/lattices.py` searches for the vectors.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tracer.lanes import Bundle, Float, Int, Plugin, Vec2, kernel, lane, to_int
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, Sampler
from tracer.samplers.hashing import derive
from tracer.samplers.lattice import (
    CountedSteps,
    Steps,
    generating_vector,
    lattice_coordinate,
    lattice_sample,
    steps_of,
)
from tracer.samplers.layouts import PAIRED

JOINT_DIMENSIONS = 24
"""In the `paired` layout of a scene without media: up to `bounce4` and `light5`."""
VECTORS = Path(__file__).with_name("data") / "path_lattices.txt"


class PathSteps(Bundle):
    joint: Steps
    joint_slots: Int
    later: CountedSteps


@cache
def searched_vectors() -> dict[int, list[int]]:
    """By count."""
    return {count: vector for count, *vector in np.loadtxt(VECTORS, int, ndmin=2).tolist()}


@kernel
def _coordinate(steps: Steps, request: Request, slot: Int, axis: int) -> Float:
    shift = derive(request.seed, axis + 1)
    return lattice_coordinate(steps, slot * DIMENSIONS_PER_SLOT + axis, request.index, shift)


@kernel
def path_lattice_sample(data: PathSteps, request: Request) -> Sample:
    steps, slot = data.joint, to_int(lane(request.slot, 0))
    if slot >= data.joint_slots:
        return lattice_sample(data.later, request)
    return Sample(
        Vec2(_coordinate(steps, request, slot, 0), _coordinate(steps, request, slot, 1)),
        Vec2(_coordinate(steps, request, slot, 2), _coordinate(steps, request, slot, 3)),
    )


def path_lattice(vector: Sequence[int], count: int) -> Plugin[Request, Sample]:
    """`vector` drives whole slots. Those after it are padded as in `lattice`."""
    later = CountedSteps(steps_of(generating_vector(count), count), count)
    joint = steps_of(vector, count) if vector else later.steps
    return Plugin(path_lattice_sample, PathSteps(joint, len(vector) // DIMENSIONS_PER_SLOT, later))


class PathLattice(Sampler):
    name = "pathlattice"
    summary = "One shifted lattice for the first vertices of a path"
    best_counts = "64 to 256, 512, 1024, 2048, 4096"

    @property
    def joint_dimensions(self) -> int:
        return JOINT_DIMENSIONS

    @property
    def layout_in_use(self) -> str:
        """The vectors were searched for this one."""
        return self.layout or PAIRED

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        return path_lattice(searched_vectors().get(count, []), count)
