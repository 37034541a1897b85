"""Spending a budget of samples where the noise is.

A pilot render steers the counts and is then thrown away: reusing its samples would bias the image (Kirk and
Arvo 1991). Each replicate pays for a pilot of its own, so the variance map includes the pilot's luck.
"""

import numpy as np

from tracer.basics.errors import TracerError

MIN_SPP = 8
PILOT_SHARE = 1 / 8
FLOOR_SHARE = 1 / 8
"""No pixel gets less than this share of the average, however quiet its pilot was."""
CEILING = 32
WIDE_WEIGHT = 0.5
BISECTIONS = 50
DARK = 0.01
"""As in the definition of relative variance."""


def pilot_plan(spp: int) -> tuple[int, int]:
    """How many small renders make up the pilot, and the samples per pixel of each."""
    if spp < MIN_SPP:
        raise TracerError(
            f"Adaptive sampling needs at least {MIN_SPP} samples per pixel, to pay for its pilot. "
            "Raise --spp."
        )
    renders = 4 if spp >= 32 else 2
    return renders, max(int(spp * PILOT_SHARE) // renders, 1)


def _blurred(image: np.ndarray, step: int = 1) -> np.ndarray:
    """The binomial filter over 3 by 3 pixels that lie `step` apart."""
    padded = np.pad(image, [(step, step)] * 2 + [(0, 0)] * (image.ndim - 2), mode="edge")
    rows = padded[: -2 * step] + 2 * padded[step:-step] + padded[2 * step :]
    return (rows[:, : -2 * step] + 2 * rows[:, step:-step] + rows[:, 2 * step :]) / 16


def relative_deviation(pilots: np.ndarray) -> np.ndarray:
    """For each pixel, from a stack of pilot images.

    A pilot is small and misses rare paths, and too few samples cost far more than too many. So a pixel also
    heeds its neighbours, near and less near.
    """
    relative = pilots.var(axis=0, ddof=1) / (np.square(_blurred(pilots.mean(axis=0))) + DARK)
    near = _blurred(_blurred(relative @ np.full(3, 1 / 3, np.float32)))
    return np.sqrt(near + WIDE_WEIGHT * _blurred(_blurred(near, 2), 4), dtype=float)


def _levels(spp: int) -> tuple[int, int]:
    """The lowest and highest power of two that a pixel can get."""
    return int(np.log2(max(spp * FLOOR_SHARE, 1))), min(int(np.log2(spp * CEILING)), 29)


def usual_counts(spp: int) -> list[int]:
    """Those that the sampler may be asked for, but for that of the one pixel that takes what is left."""
    lowest, highest = _levels(spp)
    return [pilot_plan(spp)[1], *(1 << level for level in range(lowest, highest + 1))]


def _promotions(wishes: np.ndarray, levels: np.ndarray, spare: int) -> tuple[np.ndarray, int]:
    """For each level, how many pixels rise above it, and how many of the `spare` samples are then left.

    `wishes` are logarithms to base 2, highest first. Rising above level k doubles a pixel's 2^k samples.
    """
    ascending, prices = -wishes, 1 << levels

    def promoted(scale: float) -> np.ndarray:
        return np.searchsorted(ascending, scale - levels)

    # All counts follow the wishes times one factor. Bisect for the largest factor that can be paid for.
    affordable, too_dear = ascending[0] + levels[0] - 1, ascending[-1] + levels[-1] + 2
    for _ in range(BISECTIONS):
        middle = (affordable + too_dear) / 2
        if promoted(middle) @ prices <= spare:
            affordable = middle
        else:
            too_dear = middle
    risen = promoted(affordable)
    spare -= int(risen @ prices)

    # Ties and rounding leave some over, which go to the next pixels in line at each level.
    eligible = len(wishes)
    for step, price in enumerate(prices):
        extra = min(eligible - risen[step], spare // price)
        risen[step] += extra
        spare -= int(extra * price)
        eligible = risen[step]
    return risen, spare


def allocate(deviation: np.ndarray, spp: int) -> np.ndarray:
    """Counts in proportion to `deviation` (Neyman 1934) that, with the pilot, add up to `spp` a pixel.

    They are powers of two, at which nets are best and which need few tables. One pixel takes what is left.
    """
    renders, samples = pilot_plan(spp)
    budget = (spp - renders * samples) * deviation.size
    lowest, highest = _levels(spp)
    wishes = np.log2(deviation.ravel() + 1e-6 * (deviation.mean() or 1))
    order = np.argsort(-wishes, kind="stable")

    counts = np.full(deviation.size, 1 << lowest)
    risen, left = _promotions(wishes[order], np.arange(lowest, highest), budget - int(counts.sum()))
    for number in risen:
        counts[order[:number]] *= 2
    counts[order[0]] += left
    return counts
