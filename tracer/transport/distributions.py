"""Choosing among weighted cells by inverting their cumulative sums, which keeps stratification."""

import numpy as np

from tracer.lanes import Bundle, Float, Int, Record, Table, kernel, select, to_int
from tracer.transport.warps import rescale

BAND_CELLS = 1 << 20


class Guide(Record):
    """The cells that an equal step of the unit interval overlaps (Chen and Asau 1974)."""

    first: Int
    count: Int


class Distributions(Bundle):
    """Rows of equally many cells. Each row is a distribution of its own."""

    edges: Table[Float]
    guides: Table[Guide]
    cells: Int


def bands(rows: int, cells: int) -> list[slice]:
    """Runs of rows that are small enough to copy."""
    step = max(BAND_CELLS // cells, 1)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def pack_distributions(weights: np.ndarray) -> Distributions:
    rows, cells = weights.shape
    edges, guides = np.zeros((rows, cells + 1), np.float32), Table.zeros(Guide, rows * (cells + 1))
    for band in bands(rows, cells):
        sums = np.cumsum(weights[band], axis=1, dtype=float)
        edges[band, 1:] = sums / sums[:, -1:]
        # The very arithmetic of `pick`, so that rounding cannot put a number in a step that misses its cell.
        steps = (edges[band, 1:-1] * np.float32(cells)).astype(np.int64) + (cells + 1) * np.arange(len(sums))[
            :, None
        ]
        inside = np.bincount(steps.ravel(), minlength=len(sums) * (cells + 1)).reshape(len(sums), -1)
        own = guides.array.reshape(rows, -1)[band]
        own["first"], own["count"] = inside.cumsum(axis=1) - inside, inside + 1
    return Distributions(Table(edges.ravel()).frozen(), guides.frozen(), cells)


def shares_of(distributions: Distributions, rows: slice = slice(None)) -> np.ndarray:
    """The probability of each cell as it will be sampled, rounding included."""
    return np.diff(distributions.edges.array.reshape(-1, distributions.cells + 1)[rows])


@kernel
def pick(distributions: Distributions, row: Int, u: Float) -> tuple[Int, Float]:
    """A cell of the row, and the position within it as a fresh uniform number."""
    start = row * (distributions.cells + 1)
    guide = distributions.guides[start + to_int(u * distributions.cells)]
    found, count = start + guide.first, guide.count
    while any(count > 1):
        half = count >> 1
        found = select(distributions.edges[found + half] <= u, found + half, found)
        count -= half
    low = distributions.edges[found]
    return found - start, rescale(u, low, distributions.edges[found + 1] - low)
