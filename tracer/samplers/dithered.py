"""Blue-noise dithered sampling (Georgiev and Fajardo 2016): one set of points, shifted by a mask of pixels.

Near pixels get unlike shifts, which moves error to high frequencies without lowering it.
"""

import numpy as np

from tracer.lanes import Bundle, Plugin, UInt, Vec2, kernel
from tracer.samplers.bank import Pairs, pairs_of
from tracer.samplers.base import Request, Sample, Sampler
from tracer.samplers.hashing import derive, permute
from tracer.samplers.lattice import Steps, generating_vector, lattice_coordinate, steps_of
from tracer.samplers.masks import SIDE, blue_noise


class Dithering(Bundle):
    steps: Steps
    count: UInt
    mask: Pairs
    """Row by row."""


@kernel
def _pair(data: Dithering, pixel: UInt, axis: int, place: UInt, seed: UInt) -> Vec2:
    """Each pair slides the mask elsewhere. One more shift, common to all pixels, makes points uniform."""
    slid = pixel + derive(seed, axis + 5)
    shift = data.mask.rows[((slid >> 16) & (SIDE - 1)) * SIDE + (slid & (SIDE - 1))]
    return Vec2(
        lattice_coordinate(data.steps, axis, place, shift.x + derive(seed, axis + 1)),
        lattice_coordinate(data.steps, axis + 1, place, shift.y + derive(seed, axis + 2)),
    )


@kernel
def dithered_sample(data: Dithering, request: Request) -> Sample:
    seed = derive(request.replicate_seed, request.slot)
    place = permute(request.index, data.count, seed)
    return Sample(_pair(data, request.pixel, 0, place, seed), _pair(data, request.pixel, 2, place, seed))


class Dithered(Sampler):
    name = "dithered"
    summary = "One lattice for all pixels, shifted by a blue-noise mask"
    best_counts = "any; the mask tells most at 1"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        steps = steps_of(generating_vector(count), count)
        return Plugin(dithered_sample, Dithering(steps, count, pairs_of(blue_noise())))
