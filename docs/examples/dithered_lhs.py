"""A sampler that depends on the pixel: one Latin hypercube for all, and a mask of shifts."""

import numpy as np

# Steep gradients that wrap around, as in Roberts's dither (2018), so that neighbours get unlike values.
ROWS, COLUMNS = np.mgrid[:64, :64, :1][:2]
STEPS = np.array([[49, 36], [23, 41], [36, 15], [19, 45]]) / 64


def points(n, dimensions, rng):
    latin = (rng.permuted([range(n)] * dimensions, axis=1).T + rng.random((n, dimensions))) / n
    down, across = np.resize(STEPS, (dimensions, 2)).T
    return latin, (ROWS * down + COLUMNS * across) % 1
