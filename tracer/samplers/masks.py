"""The blue-noise mask of `dithered`. It is stored, so that all machines have the same one."""

from functools import cache
from pathlib import Path

import numpy as np

STORED = Path(__file__).with_name("data") / "blue_noise.npy"
SIDE, REACH = 64, 5
PIXEL_WIDTH, VALUE_WIDTH = 2.1, 0.125
"""The paper has 1 for the second. On the torus that leaves patches in which two opposite values alternate."""
ROUNDS, SPACING = 120_000, 8


def optimised_mask(rng: np.random.Generator, rounds: int = ROUNDS) -> np.ndarray:
    """A grid of points of the unit square, dealt out so that near pixels hold unlike ones.

    Swaps lower the energy of Georgiev and Fajardo (2016), with distances on the torus, since that is where
    the shifts act. Each round tries swaps among pixels that are too far apart to matter to each other.
    """
    cells = np.stack(np.divmod(rng.permutation(SIDE * SIDE), SIDE), axis=-1).reshape(SIDE, SIDE, 2)
    mask = ((cells + rng.random(cells.shape)) / SIDE).astype(np.float32)
    down, across = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
    nearness = (np.exp(-(down**2 + across**2) / PIXEL_WIDTH**2) * ((down != 0) | (across != 0))).astype(
        np.float32
    )
    grid = np.mgrid[0:SIDE:SPACING, 0:SIDE:SPACING].reshape(2, -1)

    def energy(values: np.ndarray, around: np.ndarray) -> np.ndarray:
        gaps = np.square(0.5 - abs(abs(around - values[:, None]) - 0.5))
        return np.exp(-np.sqrt(gaps[..., 0] + gaps[..., 1]) / VALUE_WIDTH) @ nearness

    for _ in range(rounds):
        rows, columns = (rng.permutation(grid, axis=1) + rng.integers(SPACING, size=grid.shape)) % SIDE
        around = mask[(rows[:, None] + down) % SIDE, (columns[:, None] + across) % SIDE]
        own = mask[rows, columns]
        change = energy(own[::-1], around) - energy(own, around)
        mask[rows, columns] = np.where((change + change[::-1] < 0)[:, None], own[::-1], own)
    return mask


@cache
def blue_noise() -> np.ndarray:
    """32-bit fractions in the shape (SIDE, SIDE, 2)."""
    return np.load(STORED).astype(np.uint32) << 16


def store_mask() -> None:
    """Makes the stored file anew, in about a minute."""
    np.save(STORED, np.minimum(optimised_mask(np.random.default_rng(0)) * 65536, 65535).astype(np.uint16))
