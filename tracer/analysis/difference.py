"""The error of a single image, which may be large."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from tracer.analysis.metrics import Reference, grey, relative_weights, trimmed
from tracer.basics.bands import bands_of


class ImageError(NamedTuple):
    """The figures leave out the part that is the reference's own noise."""

    mse: float
    rel_mse: float
    rel_mse_trimmed: float
    bias: float
    relative_map: np.ndarray


def image_error(image: np.ndarray, reference: Reference, threads: int = 1) -> ImageError:
    relative, net = np.empty((2, *image.shape[:2]))

    def sums_of(band: slice) -> list[float]:
        truth, noise = reference.image[band], reference.noise[band]
        error, weights = np.subtract(image[band], truth, dtype=float), relative_weights(truth)
        squares = np.square(error)
        net[band] = relative[band] = grey(squares * weights)
        if noise.any():
            net[band] -= grey(noise * weights)
        return [squares.sum() - noise.sum(dtype=float), error.sum(), truth.sum(dtype=float)]

    with ThreadPoolExecutor(threads) as pool:
        squares, error, total = np.sum(list(pool.map(sums_of, bands_of(image))), axis=0).tolist()
    bias = error / (abs(total) or 3)
    return ImageError(squares / image.size, float(net.mean()), float(trimmed(net).mean()), bias, relative)
