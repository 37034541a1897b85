"""Digital sequences in base 2: the Sobol family, and nets from files.

Coordinates are kept with their bits reversed, first digit lowest, because that is how they are scrambled.
"""

import numpy as np

from tracer.lanes import Bundle, Float, Int, Table, UInt, Vec2, kernel, reverse_bits, to_int, to_uint
from tracer.samplers.base import Request, Sample
from tracer.samplers.digits import mirrored
from tracer.samplers.hashing import derive, scramble_upwards, to_unit
from tracer.samplers.padding import OWEN, Member, Padding, member_in_order, moved, set_by_set

BITS = 32


class Net(Bundle):
    columns: Table[UInt]
    """For each axis, what each of the index's `BITS` bits adds to it. One more axis completes a pair."""
    padding: Padding
    movement: Int


def pascal_matrix(block: np.ndarray) -> np.ndarray:
    """Modulo 2, the block upper triangular matrix whose block (i, j) is C(j, i) block^(j - i)."""
    size = BITS // len(block)
    # By Lucas's theorem C(j, i) is odd exactly when the bits of i are among those of j.
    powers = [np.linalg.matrix_power(block, power) % 2 for power in range(size)]
    return np.block([[powers[j - i] * (i & j == i) for j in range(size)] for i in range(size)])


def columns_of(fractions: np.ndarray) -> Table[UInt]:
    """From 32-bit fractions in the shape (dimensions, up to `BITS`)."""
    words = np.pad(mirrored(fractions, 2, BITS), ((0, 1), (0, BITS - fractions.shape[1])))
    return Table(words.astype(np.uint32).ravel())


def fractions_of(matrices: np.ndarray) -> np.ndarray:
    """The columns of generator matrices, whose row i gives digit i."""
    rows = matrices[:, :BITS, :BITS].astype(np.uint64)
    return (rows << np.arange(BITS - 1, -1, -1, dtype=np.uint64)[: rows.shape[1], None]).sum(axis=1)


@kernel
def _randomised(net: Net, digits: UInt, seed: UInt) -> Float:
    if net.movement == OWEN:
        return to_unit(reverse_bits(scramble_upwards(digits, seed)))
    return to_unit(moved(net.movement, reverse_bits(digits), seed))


@kernel
def net_pair(net: Net, member: Member, axis: Int, stream: Int) -> Vec2:
    x = y = member.index * 0
    rest, top = member.index << (BITS - net.padding.digits), int(axis * BITS + net.padding.digits - 1)
    for step in range(net.padding.digits):
        is_set = to_uint(to_int(rest) >> (BITS - 1))  # All ones, or all zeros.
        x, y = x ^ (net.columns[top - step] & is_set), y ^ (net.columns[top + BITS - step] & is_set)
        rest += rest
    return Vec2(
        _randomised(net, x, derive(member.seed, stream)), _randomised(net, y, derive(member.seed, stream + 1))
    )


@kernel
def net_sample(net: Net, request: Request) -> Sample:
    return set_by_set(member_in_order, net_pair, net, request)
