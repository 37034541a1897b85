"""Choosing among weighted cells by inverting their cumulative sums, which keeps stratification."""

import numpy as np

from tracer.lanes import Bundle, Float, Int, Record, Table, kernel, select, to_int
from tracer.transport.warps import rescale


class Guide(Record):
    """The cells that an equal step of the unit interval overlaps (Chen and Asau 1974)."""

    first: Int
    count: Int


class Distributions(Bundle):
    """Rows of equally many cells. Each row is a distribution of its own."""

    edges: Table[Float]
    guides: Table[Guide]
    cells: Int


def pack_distributions(weights: np.ndarray) -> tuple[Distributions, np.ndarray]:
    """Also returns the probability of each cell as it will be sampled, rounding included."""
    rows, cells = weights.shape
    sums = np.cumsum(weights, axis=1, dtype=float)
    edges = np.zeros((rows, cells + 1), np.float32)
    edges[:, 1:] = sums / sums[:, -1:]
    # The very arithmetic of `pick`, so that rounding cannot put a number in a step that misses its cell.
    steps = (edges[:, 1:-1] * np.float32(cells)).astype(np.int64) + (cells + 1) * np.arange(rows)[:, None]
    inside = np.bincount(steps.ravel(), minlength=rows * (cells + 1)).reshape(rows, -1)
    guides = Table.zeros(Guide, inside.size)
    guides.array["first"] = (inside.cumsum(axis=1) - inside).ravel()
    guides.array["count"] = inside.ravel() + 1
    return Distributions(Table(edges.ravel()).frozen(), guides.frozen(), cells), np.diff(edges)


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
