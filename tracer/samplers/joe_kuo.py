"""Sobol's direction numbers, from the table new-joe-kuo-6.21201 (Joe and Kuo 2008). See data/joe_kuo.txt."""

from pathlib import Path

import numpy as np

from tracer.samplers.nets import BITS

TABLE = Path(__file__).with_name("data") / "joe_kuo.npz"


def direction_numbers(dimensions: int) -> np.ndarray:
    """32-bit fractions in the shape (dimensions, BITS): what each bit of the index adds to a coordinate."""
    with np.load(TABLE) as table:
        return by_recurrence(table["polynomials"][:dimensions], table["initial"][:, :dimensions])


def by_recurrence(polynomials: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """The same from each dimension's polynomial, with all its coefficients as bits, and first numbers."""
    degrees = np.log2(polynomials).astype(np.uint32)
    numbers = np.zeros((BITS, len(polynomials)), np.uint32)
    numbers[: len(initial)] = initial
    for row in range(1, BITS):
        # Each number follows from the `degree` before it, by the polynomial (Bratley and Fox 1988).
        following = np.zeros_like(polynomials, np.uint32)
        for lag in range(1, min(row, degrees.max()) + 1):
            coefficient = (lag <= degrees) & (polynomials >> (degrees - lag) % BITS & 1)
            following ^= coefficient * (numbers[row - lag] << lag) ^ (lag == degrees) * numbers[row - lag]
        numbers[row] = np.where(row < degrees, numbers[row], following)
    numbers[:, 0] = 1  # The first dimension is van der Corput's sequence.
    return numbers.T << np.arange(BITS - 1, -1, -1, dtype=np.uint32)
