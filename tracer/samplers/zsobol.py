"""One sequence dealt out to the pixels along a scrambled Morton curve (Ahmed and Wonka 2020).

Neighbouring pixels get complementary points, which moves error to high frequencies without lowering it.
"""

import numpy as np
from pydantic import Field

from tracer.lanes import Bundle, Int, Plugin, Table, UInt, kernel
from tracer.samplers.base import DIMENSIONS_PER_SLOT, Request, Sample, Sampler
from tracer.samplers.digits import digit_count
from tracer.samplers.hashing import derive, mix, owen_scramble, permute
from tracer.samplers.nets import BITS, net_pair
from tracer.samplers.padding import DIMENSIONS_HELP, ENDLESS, OWEN, Dimensions, Member, Padding, set_by_set
from tracer.samplers.sobol import sobol_columns

TILE_BITS = 5
"""Tiles of 32 by 32 pixels share a sequence. Larger ones cost time and add nothing that the eye can see."""


class MortonCurve(Bundle):
    columns: Table[UInt]
    padding: Padding
    movement: Int
    """So far it is a `Net`."""
    sample_bits: Int
    tile_bits: Int


@kernel
def _spread_bits(x: UInt) -> UInt:
    x = (x | (x << 4)) & 0x0F0F
    x = (x | (x << 2)) & 0x3333
    return (x | (x << 1)) & 0x5555


@kernel
def _along_the_curve(curve: MortonCurve, request: Request, number: Int, own_seed: UInt) -> Member:
    within = (1 << curve.tile_bits) - 1
    tile = request.pixel & ~(within | (within << 16))
    seed = derive(mix(tile ^ request.replicate_seed), number)
    morton = _spread_bits(request.pixel & within) | (_spread_bits((request.pixel >> 16) & within) << 1)
    # A binary scramble reaches 8 of the 24 orders of a quadrant. Mixing each digit's two bits between two
    # scrambles reaches them all.
    morton = owen_scramble(morton, mix(seed))
    morton ^= (morton & mix(~seed) & 0x5555) << 1
    # A pixel owns a power of two of points. If all left out the same ones, a tile would err as a whole.
    sample = permute(request.index, curve.padding.length, own_seed) ^ mix(own_seed)
    sample &= (1 << curve.sample_bits) - 1
    return Member((owen_scramble(morton, seed) << curve.sample_bits) | sample, seed)


@kernel
def zsobol_sample(curve: MortonCurve, request: Request) -> Sample:
    return set_by_set(_along_the_curve, net_pair, curve, request)


class ZSobol(Sampler):
    name = "zsobol"
    summary = "Sobol points shared between pixels, for blue-noise error"
    best_counts = "powers of two"

    dimensions: Dimensions = Field(DIMENSIONS_PER_SLOT, description=DIMENSIONS_HELP)

    def edition(self, count: int) -> int:
        return 2

    @property
    def joint_dimensions(self) -> int:
        return self.dimensions

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        bits = digit_count(count - 1, 2)
        tile_bits = min(TILE_BITS, (BITS - bits) // 2)
        padding = Padding(self.dimensions, ENDLESS, count, False, 2, bits + 2 * tile_bits)
        return Plugin(
            zsobol_sample, MortonCurve(sobol_columns(self.dimensions), padding, OWEN, bits, tile_bits)
        )
