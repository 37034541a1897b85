"""Triangles for the surfaces that the model has no exact form of. Their normals and coordinates are exact."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tracer.scene.assets.meshdata import MeshData

AROUND = 256
"""Steps in a full turn. The triangles then lie within 0.02% of the radius."""
MOST_PATCH_TRIANGLES = 1 << 20


def _grid_faces(columns: int, rows: int, patches: int = 1) -> np.ndarray:
    """Wound so that they face along dp/du × dp/dv."""
    grid = np.arange(patches * (rows + 1) * (columns + 1)).reshape(patches, rows + 1, columns + 1)
    a, b, c, d = grid[:, :-1, :-1], grid[:, :-1, 1:], grid[:, 1:, 1:], grid[:, 1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def revolved(profile: Callable[[np.ndarray], tuple[Any, ...]], rows: int, degrees: float) -> MeshData:
    """`profile` takes v to a radius and a height, and to those two parts of the normal."""
    v, u = np.mgrid[0 : 1 : (rows + 1) * 1j, 0 : 1 : (AROUND + 1) * 1j].reshape(2, -1)
    angle, (radius, height, outward, upward, _) = (
        np.radians(u * degrees % 360),
        np.broadcast_arrays(*profile(v), v),
    )
    positions = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
    normals = np.column_stack([outward * np.cos(angle), outward * np.sin(angle), upward])
    faces = _grid_faces(AROUND, rows)
    has_area = (radius[faces] != 0).sum(axis=1) > 1
    return MeshData.checked(positions, faces[has_area], normals, np.column_stack([u, v]))


def bilinear(points: np.ndarray, quads: np.ndarray, normals: Any, uvs: Any) -> MeshData:
    """The corners of each quad are in the order 00, 10, 01, 11."""
    corners = points[quads]
    twist = abs(corners[:, 0] - corners[:, 1] - corners[:, 2] + corners[:, 3]).max(axis=1)
    needed = np.sqrt(AROUND * 4 * (twist / np.maximum(np.ptp(corners, axis=1).max(axis=1), 1e-30)).max())
    steps = max(int(min(needed, np.sqrt(MOST_PATCH_TRIANGLES / 2 / len(quads)))), 1)
    v, u = np.mgrid[0 : 1 : (steps + 1) * 1j, 0 : 1 : (steps + 1) * 1j].reshape(2, -1)
    weights = np.column_stack([(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v])
    along_u, along_v = np.column_stack([v - 1, 1 - v, -v, v]), np.column_stack([u - 1, -u, 1 - u, u])
    normals = np.cross(along_u @ corners, along_v @ corners) if normals is None else weights @ normals[quads]
    uvs = np.tile(np.column_stack([u, v]), (len(quads), 1)) if uvs is None else weights @ uvs[quads]
    faces = _grid_faces(steps, steps, len(quads))
    return MeshData.checked(
        (weights @ corners).reshape(-1, 3), faces, normals.reshape(-1, 3), uvs.reshape(-1, 2)
    )
