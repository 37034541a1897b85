"""Digital sequences in base 2, shared by the Sobol family.

Coordinates are kept with their bits reversed, first digit lowest, because that is how they are scrambled.
"""

import numpy as np

from tracer.lanes import Bundle, Int, Record, Table, UInt, Vec2, kernel, reverse_bits, select
from tracer.samplers.base import Request, Sample
from tracer.samplers.hashing import derive, permute, scramble_upwards, to_unit

BITS = 32


class Digits(Record):
    x: UInt
    y: UInt
    z: UInt
    w: UInt


class Net(Bundle):
    columns: Table[Digits]
    """What each bit of the index adds to the four coordinates."""
    count: UInt
    bits: Int
    """How many bits an index can have."""


def pascal_matrix(block: np.ndarray) -> np.ndarray:
    """Modulo 2, the block upper triangular matrix whose block (i, j) is C(j, i) block^(j - i)."""
    size = BITS // len(block)
    # By Lucas's theorem C(j, i) is odd exactly when the bits of i are among those of j.
    powers = [np.linalg.matrix_power(block, power) % 2 for power in range(size)]
    return np.block([[powers[j - i] * (i & j == i) for j in range(size)] for i in range(size)])


def columns_of(*matrices: np.ndarray) -> Table[Digits]:
    """From four generator matrices, whose row i gives digit i."""
    words = (np.array(matrices) << np.arange(BITS)[:, None]).sum(axis=1)
    return Table.of(Digits, (Digits(*column) for column in words.T))


def index_bits(count: int) -> int:
    return (count - 1).bit_length()


@kernel
def digits_of(columns: Table[Digits], first: Int, bits: Int, index: UInt) -> Digits:
    point = Digits(0, 0, 0, 0)
    for bit in range(bits):
        column = columns[first + bit]
        added = Digits(point.x ^ column.x, point.y ^ column.y, point.z ^ column.z, point.w ^ column.w)
        point = select((index & (1 << bit)) != 0, added, point)
    return point


@kernel
def as_sample(point: Digits) -> Sample:
    return Sample(
        Vec2(to_unit(reverse_bits(point.x)), to_unit(reverse_bits(point.y))),
        Vec2(to_unit(reverse_bits(point.z)), to_unit(reverse_bits(point.w))),
    )


@kernel
def scrambled(point: Digits, seed: UInt) -> Sample:
    x, y = scramble_upwards(point.x, derive(seed, 0)), scramble_upwards(point.y, derive(seed, 1))
    z, w = scramble_upwards(point.z, derive(seed, 2)), scramble_upwards(point.w, derive(seed, 3))
    return as_sample(Digits(x, y, z, w))


@kernel
def shuffled_digits(net: Net, request: Request) -> Digits:
    """The first `count` points, in an order of the slot's own.

    Burley 2020 shuffles by a nested scramble, which needs no count. But it keeps neighbours in the sequence
    together in every slot, and that makes terms that span two slots 1.6 times noisier.
    """
    return digits_of(net.columns, 0, net.bits, permute(request.index, net.count, request.seed))


@kernel
def owen_net_sample(net: Net, request: Request) -> Sample:
    return scrambled(shuffled_digits(net, request), request.seed)
