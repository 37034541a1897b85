"""One sequence dealt out to the pixels along a scrambled Morton curve (Ahmed and Wonka 2020).

Neighbouring pixels get complementary points, which moves error to high frequencies without lowering it.
"""

import numpy as np

from tracer.lanes import Bundle, Int, Plugin, UInt, kernel
from tracer.samplers.base import Request, Sample, Sampler
from tracer.samplers.hashing import derive, mix, owen_scramble, permute
from tracer.samplers.nets import BITS, Net, digits_of, index_bits, scrambled
from tracer.samplers.sobol import first_four_dimensions

TILE_BITS = 5
"""Tiles of 32 by 32 pixels share a sequence. Larger ones cost time and add nothing that the eye can see."""


class MortonCurve(Bundle):
    net: Net
    sample_bits: Int
    tile_bits: Int
    key: UInt


@kernel
def _spread_bits(x: UInt) -> UInt:
    x = (x | (x << 4)) & 0x0F0F
    x = (x | (x << 2)) & 0x3333
    return (x | (x << 1)) & 0x5555


@kernel
def zsobol_sample(curve: MortonCurve, request: Request) -> Sample:
    within = (1 << curve.tile_bits) - 1
    tile = request.pixel & ~(within | (within << 16))
    seed = derive(mix(tile ^ curve.key), request.slot)
    morton = _spread_bits(request.pixel & within) | (_spread_bits((request.pixel >> 16) & within) << 1)
    # A binary scramble reaches 8 of the 24 orders of a quadrant. Mixing each digit's two bits between two
    # scrambles reaches them all.
    morton = owen_scramble(morton, derive(seed, 4))
    morton ^= (morton & derive(seed, 5) & 0x5555) << 1
    index = (owen_scramble(morton, seed) << curve.sample_bits) | permute(
        request.index, curve.net.count, request.seed
    )
    return scrambled(digits_of(curve.net.columns, 0, curve.net.bits, index), seed)


class ZSobol(Sampler):
    name = "zsobol"
    summary = "Sobol points shared between pixels, for blue-noise error"
    best_counts = "powers of two"

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        bits = index_bits(count)
        tile_bits = min(TILE_BITS, (BITS - bits) // 2)
        return Plugin(
            zsobol_sample,
            MortonCurve(
                Net(first_four_dimensions(), count, bits + 2 * tile_bits),
                bits,
                tile_bits,
                rng.integers(1 << 32),
            ),
        )
