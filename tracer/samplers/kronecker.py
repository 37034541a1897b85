"""Kronecker sequences: equal steps around the torus. Embedded lattices take those steps in another order."""

import numpy as np

from tracer.lanes import Bundle, Int, Mask, Plugin, Vec2, kernel, reverse_bits, select
from tracer.samplers.base import ProgressiveSampler, Request, Sample
from tracer.samplers.hashing import derive
from tracer.samplers.lattice import Steps, lattice_coordinate, steps_of
from tracer.samplers.padding import Member, Padding, member_in_order, padding_for, set_by_set

PLASTIC_NUMBER = 1.324717957244746


class Stepping(Bundle):
    steps: Steps
    padding: Padding
    shifted: Mask
    mirrored_bits: Int
    """Unless 0, the index is read backwards, as a number of so many bits (Hickernell et al. 2000)."""


@kernel
def _pair(stepping: Stepping, member: Member, axis: Int, stream: Int) -> Vec2:
    place = (
        reverse_bits(member.index) >> (32 - stepping.mirrored_bits)
        if stepping.mirrored_bits > 0
        else member.index
    )
    return Vec2(
        lattice_coordinate(
            stepping.steps, axis, place, select(stepping.shifted, derive(member.seed, stream), 0)
        ),
        lattice_coordinate(
            stepping.steps, axis + 1, place, select(stepping.shifted, derive(member.seed, stream + 1), 0)
        ),
    )


@kernel
def stepping_sample(stepping: Stepping, request: Request) -> Sample:
    return set_by_set(member_in_order, _pair, stepping, request)


class Kronecker(ProgressiveSampler):
    name = "kronecker"
    summary = "The R2 sequence (Roberts 2018) in each pair, shifted at random"

    @property
    def joint_dimensions(self) -> int:
        return 2

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        steps = steps_of((round(2**53 / PLASTIC_NUMBER**power) for power in (1, 2)), 2**53)
        return Plugin(stepping_sample, Stepping(steps, padding_for(2, count, progressive=True), True, 0))
