"""Which closed shapes hold a point."""

from collections.abc import Callable, Iterator

import numpy as np

from tracer.scene.model import Scene
from tracer.scene.shapes import AnySurface, Cube, Instance, Mesh, Sphere


def _winding_number(mesh: Mesh, point: np.ndarray) -> float:
    """From the solid angles of its triangles (Van Oosterom and Strackee 1983)."""
    offsets = mesh.triangles.positions - point
    if (offsets.min(axis=0) > 0).any() or (offsets.max(axis=0) < 0).any():
        return 0.0
    offsets /= np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-300
    a, b, c = np.moveaxis(offsets[mesh.triangles.faces], 1, 0)
    angles = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
    return float(angles.sum() / (2 * np.pi))


def _holds(shape: AnySurface, point: np.ndarray) -> bool:
    """`point` is in the shape's unit space."""
    match shape:
        case Sphere():
            return bool(point @ point < 1)
        case Cube():
            return bool(abs(point).max() < 1)
        case Mesh():
            return abs(_winding_number(shape, point)) > 0.5
    return False


def _placed(scene: Scene, wanted: Callable[[AnySurface], bool]) -> Iterator[tuple[AnySurface, np.ndarray]]:
    for shape in scene.shapes:
        if isinstance(shape, Instance):
            yield from ((s, shape.transform @ s.placement()) for s in shape.group.shapes if wanted(s))
        elif wanted(shape):
            yield shape, shape.placement()


def shapes_around(point: np.ndarray, scene: Scene, wanted: Callable[[AnySurface], bool]) -> list[AnySurface]:
    """Those of the `wanted` that hold it at time 0, the largest first."""

    def size(shape: AnySurface, matrix: np.ndarray) -> float:
        sides = np.ptp(shape.triangles.positions, axis=0) if isinstance(shape, Mesh) else np.full(3, 2.0)
        return float(
            abs(np.linalg.det(matrix)) * sides.prod() * (np.pi / 6 if isinstance(shape, Sphere) else 1)
        )

    around = [(s, m) for s, m in _placed(scene, wanted) if _holds(s, np.linalg.solve(m, (*point, 1))[:3])]
    return [shape for shape, _ in sorted(around, key=lambda pair: -size(*pair))]
