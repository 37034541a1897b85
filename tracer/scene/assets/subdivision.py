"""Loop's subdivision surfaces (Loop 1987), with the weights of Pharr et al. 2016, section 3.8."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from tracer.basics.memory import check_fits
from tracer.scene.assets.limits import MAX_TRIANGLES
from tracer.scene.assets.meshdata import MeshData

BYTES_PER_TRIANGLE = 400
QUARTERS = [(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)]
"""Of a triangle, from its corners and then the middles of its edges."""
_finished: WeakKeyDictionary[MeshData, dict[int, MeshData]] = WeakKeyDictionary()


def _sums(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(rows.ravel(), column, count) for column in values.reshape(-1, 3).T])


class _Edges:
    def __init__(self, faces: np.ndarray, vertices: int) -> None:
        following = np.roll(faces, -1, axis=1)
        keys = np.minimum(faces, following).astype(np.int64) * vertices + np.maximum(faces, following)
        keys, of_corner, uses = np.unique(keys, return_inverse=True, return_counts=True)
        self.faces, self.of_corner = faces, of_corner.reshape(-1, 3)
        self.ends, self.is_open = np.column_stack(divmod(keys, vertices)), uses != 2
        self.finer_faces = np.hstack([faces, vertices + self.of_corner])[:, QUARTERS].reshape(-1, 3)

    def _neighbours(self, points: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each vertex's neighbours along these edges, and their number."""
        counts = np.bincount(ends.ravel(), minlength=len(points))[:, None]
        return _sums(ends, points[ends[:, ::-1]], len(points)) / np.maximum(counts, 1), counts

    def smoothed(self, points: np.ndarray, to_limit: bool) -> np.ndarray:
        ring, valence = self._neighbours(points, self.ends)
        rim, rim_count = self._neighbours(points, self.ends[self.is_open])
        pull = np.where(valence == 3, 9 / 16, 3 / 8)
        pull, rim_pull = (pull / (pull + 3 / 8), 2 / 5) if to_limit else (pull, 1 / 4)
        return points + np.where(
            rim_count > 0, rim_pull * (rim - points), pull * (ring - points) * (valence > 0)
        )

    def middles(self, points: np.ndarray) -> np.ndarray:
        plain = points[self.ends].mean(axis=1)
        opposite = _sums(self.of_corner, points[np.roll(self.faces, 1, axis=1)], len(self.ends))
        return np.where(self.is_open[:, None], plain, plain * (3 / 4) + opposite / 8)


def _subdivide(mesh: MeshData, levels: int) -> MeshData:
    """Vertices that were split for their normals, coordinates or colours move as one."""
    faces, values = mesh.faces, {"uvs": mesh.uvs, "colors": mesh.colors}
    points, welded = mesh.positions.astype(float), faces
    if any(rows is not None for rows in (mesh.normals, *values.values())):
        points, numbers = np.unique(points, axis=0, return_inverse=True)
        welded = numbers.ravel()[faces]
    count = len(mesh.positions)
    for _ in range(levels):
        edges = _Edges(welded, len(points))
        seams = edges if welded is faces else _Edges(faces, count)
        points = np.vstack([edges.smoothed(points, False), edges.middles(points)])
        values = {
            k: v if v is None else np.vstack([v, v[seams.ends].mean(axis=1)]) for k, v in values.items()
        }
        faces, welded, count = seams.finer_faces, edges.finer_faces, count + len(seams.ends)
    points, shared = _Edges(welded, len(points)).smoothed(points, True), np.zeros(count, np.int64)
    shared[faces] = welded
    twins = np.zeros(len(points), np.int32)
    twins[welded] = faces
    return replace(MeshData.checked(points[shared], faces, **values), twins=twins[shared])


def subdivided(mesh: MeshData, levels: int) -> MeshData:
    """Each level makes four triangles of one. The vertices then move onto the limit surface."""
    if (count := len(mesh.faces) * 4**levels) > MAX_TRIANGLES:
        raise ValueError(
            f"{levels} levels make {count:,} triangles, past the limit of {MAX_TRIANGLES:,}. Use fewer"
        )
    if levels not in _finished.setdefault(mesh, {}):
        check_fits(BYTES_PER_TRIANGLE * count, f"Subdividing to {count:,} triangles", "Use fewer levels.")
        _finished[mesh][levels] = _subdivide(mesh, levels)
    return _finished[mesh][levels]
