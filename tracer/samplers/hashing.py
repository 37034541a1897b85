"""Random numbers and permutations without state."""

from tracer.lanes import (
    BELOW_ONE,
    Float,
    Int,
    Mask,
    UInt,
    Vec2,
    kernel,
    leading_zeros,
    minimum,
    multiply_high,
    reverse_bits,
    select,
    to_float,
    to_int,
)

GOLDEN = 0x9E3779B9
"""2³² over the golden ratio: a step that visits all integers and stays far from where it has been."""


@kernel
def mix(x: UInt) -> UInt:
    """A bijective 32-bit hash, with constants from Wellons's Hash Prospector."""
    x = (x ^ (x >> 16)) * 0x21F0AAAD
    x = (x ^ (x >> 15)) * 0x735A2D97
    return x ^ (x >> 15)


@kernel
def derive(seed: UInt, stream: UInt) -> UInt:
    """Independent seeds from one, numbered by `stream`."""
    return mix(seed + GOLDEN * (stream + 1))


@kernel
def to_unit(bits: UInt) -> Float:
    """The top 24 bits as a number in [0, 1). It is exact, so it never rounds up to 1."""
    return to_float(to_int(bits >> 8)) * 2.0**-24


@kernel
def random_pair(seed: UInt, index: UInt) -> Vec2:
    """Two independent uniform numbers for each seed and index."""
    # The seed enters twice, or two seeds would give the same stream, shifted.
    state = mix(index + seed) ^ seed
    return Vec2(to_unit(mix(state)), to_unit(mix(state + GOLDEN)))


@kernel
def jitter(seed: UInt, index: UInt) -> Vec2:
    """A cheaper `random_pair`, for a position within a stratum."""
    bits = mix(seed + GOLDEN * index)
    return Vec2(to_unit(bits), to_unit(mix(bits ^ seed)))


@kernel
def scramble_upwards(x: UInt, seed: UInt) -> UInt:
    """Flip each bit depending on the bits below it (Laine and Karras 2011, with Vegdahl's 2021 constants)."""
    x ^= x * 0x3D20ADEA
    x += seed
    x *= (seed >> 16) | 1
    x ^= x * 0x05526C56
    return x ^ (x * 0x53A22864)


@kernel
def owen_scramble(x: UInt, seed: UInt) -> UInt:
    """Flip each bit depending on the bits above it (Owen 1995; Burley 2020)."""
    return reverse_bits(scramble_upwards(reverse_bits(x), seed))


@kernel
def _rotate(index: UInt, count: UInt, step: UInt) -> UInt:
    index += step
    return minimum(index, index - count)  # The difference wraps around unless it is the answer.


@kernel
def _riffle(index: UInt, count: UInt) -> UInt:
    """The lower half goes to the even places, and the upper half to the odd ones."""
    return select(2 * index < count, 2 * index, 2 * index - ((count - 1) | 1))


@kernel
def _stir(index: UInt, bits: UInt, key: UInt) -> UInt:
    """A bijection of the indices below 2^bits, after Kensler 2013. It leaves the others alone."""
    mask, half = (1 << bits) - 1, (bits + 2) >> 1
    x = (index * (key | 1) + (key >> 16)) & mask
    x = ((x ^ (x >> half)) * ((key >> 8) | 1) + (key >> 24)) & mask
    return select(index > mask, index, x ^ (x >> half))


@kernel
def permute(index: UInt, count: UInt, seed: UInt) -> UInt:
    """A random permutation of 0 .. count - 1, for any count.

    The largest power of two that fits is stirred at each end of the range, which covers it without the
    loop of cycle walking. The last rotation makes the image of each index uniform: unbiasedness rests on it.
    """
    bits, key = 31 - leading_zeros(count), (seed ^ (seed >> 16)) * 0x21F0AAAD
    key ^= key >> 15
    if all((count & (count - 1)) == 0):
        if any(count == 4):
            # Stirring two bits reaches only 8 of the 24 orders. Turning three of the four reaches the rest.
            index = select((count == 4) & (index < 3), _rotate(index, 3, multiply_high(mix(key), 3)), index)
        return (_stir((index ^ (seed >> 16)) & (count - 1), bits, key) ^ seed) & (count - 1)
    other = key * 0x735A2D97
    index = _stir(_rotate(index, count, ((other >> 16) * count) >> 16), bits, key)
    index = _stir(count - 1 - index, bits, other ^ (other >> 16))
    # Just below a power of two the ends hardly overlap, so riffle them together and stir once more.
    index = _riffle(index, count)
    return _rotate(_stir(index, bits, key + other), count, multiply_high(seed, count))


@kernel
def quotient(x: Int, divisor: Int, is_small: Mask) -> Int:
    """`x // divisor`. Promise that `x` is below 2^22, and a float32 does it in a third of the time."""
    return to_int((x + 0.5) * (1 / to_float(divisor))) if is_small else x // divisor


@kernel
def permute_prime(index: UInt, prime: UInt, seed: UInt) -> UInt:
    """A random affine map modulo a prime below 2^18.

    It sends any two indices to a uniformly random pair, which is all that variance depends on.
    """
    factor = 1 + (((seed * GOLDEN >> 16) * minimum(prime - 1, 4095)) >> 16)
    image = to_int(index * factor) + to_int(to_unit(seed) * prime)
    return image - quotient(image, to_int(prime), prime < 2048) * to_int(prime)


@kernel
def below_one(u: Vec2) -> Vec2:
    """The far edge of the last stratum can round up to 1."""
    return minimum(u, BELOW_ONE)
