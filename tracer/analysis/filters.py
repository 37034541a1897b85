"""Separable filters as matrix products, which are several times faster than SciPy's loops."""

import numpy as np

ROWS_AT_ONCE = 32


def sliding_matrix(taps: np.ndarray, rows: int) -> np.ndarray:
    """It filters the columns of that many rows, given with their margins."""
    matrix = np.zeros((rows, rows + len(taps) - 1), taps.dtype)
    matrix[np.arange(rows)[:, None], np.arange(rows)[:, None] + np.arange(len(taps))] = taps
    return matrix


def filtered(planes: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Along the last two axes, by an odd number of taps. Nothing lies beyond the edges."""
    matrix, reach = sliding_matrix(taps.astype(planes.dtype), ROWS_AT_ONCE), len(taps) // 2
    for _ in range(2):
        result, height = np.empty(planes.shape, planes.dtype), planes.shape[-2]
        for top in range(0, height, ROWS_AT_ONCE):
            end = min(top + ROWS_AT_ONCE, height)
            low, high = max(top - reach, 0), min(end + reach, height)
            part = matrix[: end - top, low - top + reach : high - top + reach]
            np.matmul(part, planes[..., low:high, :], out=result[..., top:end, :])
        planes = result.swapaxes(-1, -2)
    return planes
