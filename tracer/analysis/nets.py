"""The t-value of a point set (Niederreiter 1987), found by counting points in boxes.

Any b^m points are a (t, m, s)-net for some t: every box of volume b^(t - m) whose sides are powers of 1 / b
holds b^t of them. The lower the better, and t = m says nothing.
"""

import itertools

import numpy as np

from tracer.samplers.digits import digit_count

ROUNDING = 2.0**-22
"""Points are float32, so outside base 2 one this near to an edge may lie on its wrong side."""


def prime_of(count: int) -> int | None:
    """The prime of which this is a power."""
    prime = next((factor for factor in range(2, count + 1) if count % factor == 0), None)
    return prime if prime and prime ** digit_count(count - 1, prime) == count else None


def t_value(points: np.ndarray, base: int) -> int:
    count, dimensions = points.shape
    power = digit_count(count - 1, base)
    scaled, margin = points.T.astype(float) * count, ROUNDING * count * (base > 2)
    cells = np.minimum(scaled + margin, count - 1).astype(np.int64)
    doubtful = int((abs(scaled - np.rint(scaled)) < margin).any(axis=0).sum())
    # A raw net lies on the edges throughout, and the margin has put all its points right.
    allowed = 2 * doubtful if doubtful < count // 8 else 0

    def is_even(axes: tuple[int, ...]) -> bool:
        """Each mention of an axis cuts it by one more digit."""
        boxes = np.zeros(count, np.int64)
        for axis in set(axes):
            digits = axes.count(axis)
            boxes = boxes * base**digits + cells[axis] // base ** (power - digits)
        found = np.bincount(boxes, minlength=base ** len(axes))
        return bool(abs(found - count // len(found)).sum() <= allowed)

    for strength in range(1, power + 1):
        if not all(map(is_even, itertools.combinations_with_replacement(range(dimensions), strength))):
            return power - strength + 1
    return 0
