"""Indexed triangles, checked so that no kernel can be led out of bounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tracer.scene.assets.limits import MAX_TRIANGLES

NO_COLORS = "the mesh has no vertex colours. Export it with them, or use another texture"


@dataclass(frozen=True, eq=False)
class MeshData:
    """Build it with `checked`."""

    positions: np.ndarray
    faces: np.ndarray
    normals: np.ndarray | None
    uvs: np.ndarray | None
    reach: float
    """The largest coordinate."""
    colors: np.ndarray | None = None
    """Linear. A file's are read only for a `VertexColors` texture."""
    twins: np.ndarray | None = None
    """If vertices were split along seams, one vertex that stands for all copies of each, for smoothing."""

    @staticmethod
    def checked(
        positions: Any, faces: Any, normals: Any = None, uvs: Any = None, colors: Any = None
    ) -> "MeshData":
        """A mesh from arrays. Raises ValueError that names the culprit.

        Parameters
        ----------
        positions
            Three numbers for each vertex.
        faces
            Three vertex numbers, counted from 0, for each triangle.
        normals
            Three numbers for each vertex, or None.
        uvs
            Two texture coordinates for each vertex, or None.
        colors
            Linear red, green and blue for each vertex, or None.
        """
        faces = np.asarray(faces)
        if faces.size == 0:
            raise ValueError("the mesh has no faces. Export it with its triangles")
        if faces.ndim != 2 or faces.shape[1] != 3 or faces.dtype.kind not in "iu":
            raise ValueError("faces must be rows of three vertex numbers")
        if len(faces) > MAX_TRIANGLES:
            raise ValueError(f"{len(faces):,} triangles are past the limit of {MAX_TRIANGLES:,}")
        positions = _rows(positions, "position", 3, None)
        count = len(positions)
        if faces.min() < 0 or faces.max() >= count:
            face, corner = np.argwhere((faces < 0) | (faces >= count))[0]
            raise ValueError(
                f"triangle {face} uses vertex {faces[face, corner]}, "
                f"but the vertices run from 0 to {count - 1}"
            )
        if colors is not None and (colors := _rows(colors, "colour", 3, count)).min() < 0:
            raise ValueError(f"the colour of vertex {np.argwhere(colors < 0)[0, 0]} is negative")
        return MeshData(
            positions,
            np.ascontiguousarray(faces, np.int32),
            None if normals is None else _rows(normals, "normal", 3, count),
            None if uvs is None else _rows(uvs, "texture coordinate", 2, count),
            float(max(positions.max(), -positions.min())),
            colors,
        )


def _rows(values: Any, name: str, columns: int, count: int | None) -> np.ndarray:
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            rows = np.ascontiguousarray(values, np.float32)
    except TypeError:
        rows = np.empty(0, np.float32)
    if rows.ndim != 2 or rows.shape[1] != columns or count not in (None, len(rows)):
        raise ValueError(f"expected one {name} of {columns} numbers for each vertex")
    if not np.isfinite(rows).all():
        raise ValueError(f"the {name} of vertex {np.argwhere(~np.isfinite(rows))[0, 0]} is NaN or infinite")
    return rows


def mend_normals(normals: np.ndarray | None) -> np.ndarray | None:
    """Normals that are not finite become zero, which leaves the shading to the other corners, or flat."""
    if normals is None:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        finite = np.isfinite(normals.astype(np.float32, copy=False))
    if finite.all():
        return normals
    sound = finite.all(axis=1, keepdims=True)
    return np.where(sound, normals, 0) if sound.any() else None
