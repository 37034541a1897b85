"""Antithetic pairs: each random point is followed by its mirror image."""

import numpy as np


def points(n, dimensions, rng):
    half = rng.integers(1 << 24, size=((n + 1) // 2, dimensions))
    return np.concatenate([half, (1 << 24) - 1 - half])[:n] / (1 << 24)
