"""Cutting polygons into triangles."""

import numpy as np

FOLD = 1e-6
"""A backward triangle with less than this share of its polygon's area is only rounding."""
UNUSED = -1


def triangulate(corner_counts: np.ndarray, vertices: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Rows of three corner numbers, wound like their polygons, whose corners are stored one after another.

    `vertices` has each corner's row in `positions`. A fan covers a polygon exactly unless one of its
    triangles faces backwards, so only such polygons need more work.
    """
    if (corner_counts == 3).all():
        return np.arange(3 * len(corner_counts)).reshape(-1, 3)
    corner_starts = np.cumsum(corner_counts) - corner_counts
    corner_starts, sizes = corner_starts[corner_counts >= 3], corner_counts[corner_counts >= 3] - 2
    starts = np.cumsum(sizes) - sizes
    first, step = np.repeat(corner_starts, sizes), np.arange(sizes.sum()) - np.repeat(starts, sizes)
    triangles = np.column_stack([first, first + step + 1, first + step + 2])
    if not len(triangles):
        return triangles

    # Vertices that do not exist, or are not finite, are reported when the mesh is checked.
    with np.errstate(over="ignore", invalid="ignore"):
        points = positions.take(vertices, axis=0, mode="clip")
        normals, folded = _folded_fans(points, triangles, starts, sizes)

    # A quadrilateral has only one other diagonal.
    quadrilaterals = folded & (sizes == 2)
    for row, corners in enumerate([(1, 2, 3), (1, 3, 0)]):
        triangles[starts[quadrilaterals] + row] = corner_starts[quadrilaterals, None] + corners
    for polygon in np.flatnonzero(folded & (sizes > 2)):
        corner, start, size = corner_starts[polygon], starts[polygon], sizes[polygon]
        ears = _clip_ears(points[corner : corner + size + 2], normals[polygon])
        if len(ears):
            triangles[start : start + size] = UNUSED
            triangles[start : start + len(ears)] = corner + ears
    return triangles[triangles[:, 0] != UNUSED] if folded.any() else triangles


def _folded_fans(
    points: np.ndarray, triangles: np.ndarray, starts: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each polygon's normal, as long as twice its area, and whether a triangle of its fan opposes that."""
    a, b, c = (points.take(corner, axis=0) for corner in triangles.T)
    areas = np.cross((b - a).astype(float), c - a)
    normals = np.add.reduceat(areas, starts)
    agreement = np.einsum("ij,ij->i", areas, np.repeat(normals, sizes, axis=0))
    return normals, np.minimum.reduceat(agreement, starts) < -FOLD * np.einsum("ij,ij->i", normals, normals)


def _clip_ears(points: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Triangles for one polygon, seen along the axis nearest to its normal."""
    from mapbox_earcut import triangulate_float64

    axis = int(np.abs(normal).argmax())
    outline = np.ascontiguousarray(points[:, [(axis + 1) % 3, (axis + 2) % 3]], float)
    ears = triangulate_float64(outline, np.array([len(points)], np.uint32)).astype(np.int64).reshape(-1, 3)
    to_b, to_c = (outline[ears[:, corner]] - outline[ears[:, 0]] for corner in (1, 2))
    area = (to_b[:, 0] * to_c[:, 1] - to_b[:, 1] * to_c[:, 0]).sum()
    return ears if area * normal[axis] > 0 else ears[:, ::-1]
