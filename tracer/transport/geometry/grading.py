"""Keeping float32's digits where a small thing stands on a vast one, as a ball does on a ground or a planet.

The error of an intersection grows with the size of what is hit. So vast triangles are cut ever finer towards
each small thing, and a vast sphere is measured from the point beneath it. Neither changes the surface.
"""

from typing import Any, NamedTuple

import numpy as np

from tracer import scene as model
from tracer.lanes import Color, Table
from tracer.scene.assets.subdivision import QUARTERS
from tracer.scene.base import parts_of
from tracer.scene.materials import has_a_grain
from tracer.scene.shapes import AnySurface
from tracer.scene.textures import Bitmap, Checkerboard
from tracer.transport.geometry.meshes import NO_UV_REWOUND, Triangle, Vertex

VAST, FINE = 2.0**14, 2.0**9
"""A shape this many times larger than a detail is mended, until it is only so much larger there."""
MOST_DETAILS, SAMPLED_FACES = 64, 64
MOST_PIECES = 1 << 16
"""In one round of cutting. The parts of a sliver all stay near one detail, and would multiply without end."""
UNIT_BOX = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)


class Details(NamedTuple):
    """Boxes around the small things of a scene, the smallest first."""

    lower: np.ndarray
    upper: np.ndarray
    sizes: np.ndarray
    vast: list[int]
    """The numbers of the shapes that dwarf some of them."""


def _landmarks(shape: AnySurface) -> np.ndarray:
    matrix, points = shape.placement(), UNIT_BOX
    if isinstance(shape, model.Mesh):
        mesh = shape.triangles
        corners = mesh.positions.take(mesh.faces[:: len(mesh.faces) // SAMPLED_FACES + 1], axis=0)
        # A mesh may hold its own ground, so its small triangles stand for it.
        is_small = abs(corners - corners.take([1, 2, 0], axis=1)).max(axis=(1, 2)) < mesh.reach / FINE
        points = corners[is_small if is_small.any() else slice(None)].reshape(-1, 3)
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def details_of(shapes: list[AnySurface]) -> Details:
    """Each shape counts by the bulk of its landmarks."""
    boxes, extents = [], []
    for shape in shapes:
        ordered = np.sort(_landmarks(shape), axis=0)
        boxes.append((ordered[len(ordered) // 8].tolist(), ordered[-1 - len(ordered) // 8].tolist()))
        reach = shape.triangles.reach if isinstance(shape, model.Mesh) else 1.0
        extents.append(2 * reach * abs(shape.placement()[:3, :3]).max())
    lower, upper = np.reshape(boxes, (-1, 2, 3)).swapaxes(0, 1)
    sizes = (upper - lower).max(axis=1, initial=0)
    order = np.argsort(sizes)
    small = order[(sizes[order] > 0) & (VAST * sizes[order] < max(extents, default=0))][:MOST_DETAILS]
    vast = np.flatnonzero(np.greater(extents, VAST * sizes[small].min(initial=np.inf)))
    return Details(lower[small], upper[small], sizes[small], vast.tolist())


def pole_of(sphere: AnySurface, details: Details) -> np.ndarray | None:
    """A sphere's matrix from the point beneath the nearest detail. None for a shape that stays as it is."""
    if not isinstance(sphere, model.Sphere):
        return None
    matrix = sphere.placement()
    radius, offsets = np.linalg.norm(matrix[:3, 0]), (details.lower + details.upper) / 2 - matrix[:3, 3]
    heights = abs(np.linalg.norm(offsets, axis=1) - radius)
    materials = parts_of(filter(None, [sphere.material]))
    is_mapped = any(isinstance(part, Bitmap | Checkerboard) or has_a_grain(part) for part in materials)
    if sphere.emission is not None or is_mapped or heights.min() > radius / FINE:
        return None
    up = offsets[heights.argmin()] / np.linalg.norm(offsets[heights.argmin()])
    across = np.cross(np.eye(3)[abs(up).argmin()], up)
    across /= np.linalg.norm(across)
    pole = np.eye(4)
    pole[:3] = np.column_stack(
        [*(radius * axis for axis in (across, np.cross(up, across), up)), matrix[:3, 3] + radius * up]
    )
    return pole


def _too_coarse(corners: np.ndarray, details: Details) -> np.ndarray:
    """`corners` has the shape (triangles, 3, 3)."""
    lower, upper = corners.min(axis=1), corners.max(axis=1)
    sizes, wanted = (upper - lower).max(axis=1), np.zeros(len(corners), bool)
    for low, high, size in zip(details.lower, details.upper, details.sizes, strict=True):
        large = np.flatnonzero(sizes > FINE * size)
        wanted[large] |= np.maximum(low - upper[large], lower[large] - high).max(axis=1) < sizes[large] / 8
    # Far from the origin, finer corners could not be told apart.
    return np.asarray(wanted & (sizes > np.maximum(-lower, upper).max(axis=1) / FINE))


class MeshTables(NamedTuple):
    vertices: Table[Vertex]
    colors: Table[Color]
    triangles: Table[Triangle]
    ranges: dict[int, range]
    """The triangles of each shape."""


def _corners_of(meshes: MeshTables, rows: np.ndarray) -> np.ndarray:
    """All that is interpolated, in the shape (triangles, 3, values). The colour comes last."""
    corners = meshes.vertices.array[rows[:, :3]]
    # A triangle without texture coordinates goes by its barycentric ones, and its parts must keep those.
    first = corners["uv"][:, :1]
    own = np.where(first[..., 1:] == NO_UV_REWOUND[1], [(0, 0), (0, 1), (1, 0)], [(0, 0), (1, 0), (0, 1)])
    corners["uv"] = np.where(np.isnan(first[..., :1]), own, corners["uv"])
    parts = [corners.view(np.float32).reshape(len(rows), 3, -1)]
    if len(meshes.colors):
        parts.append(meshes.colors.array.view(np.float32).reshape(-1, 3)[rows[:, :3]])
    return np.concatenate(parts, axis=-1, dtype=float)


def _extended(table: Table[Any], layout: Any, values: np.ndarray) -> Table[Any]:
    longer = Table.zeros(layout, len(table) + len(values))
    longer.array[: len(table)] = table.array
    longer.array[len(table) :].view(np.float32).reshape(values.shape)[:] = values
    return longer


def graded(meshes: MeshTables, details: Details) -> MeshTables:
    rows = meshes.triangles.array.view(np.int32).reshape(-1, 4)
    coarse = np.flatnonzero(np.isin(rows[:, 3], details.vast)) if details.vast else np.zeros(0, int)
    coarse = coarse[_too_coarse(meshes.vertices.array["position"][rows[coarse, :3]], details)]
    if not len(coarse):
        return meshes
    corners, shapes, parts = _corners_of(meshes, rows[coarse]), rows[coarse, 3], []
    while len(corners):
        middles = (corners + np.roll(corners, -1, axis=1)) / 2
        corners = np.hstack([corners, middles])[:, QUARTERS].reshape(-1, *corners.shape[1:])
        shapes, cut = shapes.repeat(len(QUARTERS)), _too_coarse(corners[..., :3], details)
        cut &= len(corners) <= MOST_PIECES
        parts.append((corners[~cut], shapes[~cut]))
        corners, shapes = corners[cut], shapes[cut]
    corners, shapes = map(np.concatenate, zip(*parts, strict=True))
    values = corners.reshape(3 * len(shapes), -1)
    numbers = len(meshes.vertices) + np.arange(len(values)).reshape(-1, 3)
    rows = np.concatenate([np.delete(rows, coarse, axis=0), np.column_stack([numbers, shapes])])
    triangles = Table.zeros(Triangle, len(rows))
    triangles.array.view(np.int32)[:] = rows[np.argsort(rows[:, 3], kind="stable")].ravel()
    has_colors = len(meshes.colors) > 0
    return MeshTables(
        _extended(meshes.vertices, Vertex, values[:, :-3] if has_colors else values),
        _extended(meshes.colors, Color, values[:, -3:]) if has_colors else meshes.colors,
        triangles,
        {n: range(*np.searchsorted(triangles.array["shape"], [n, n + 1]).tolist()) for n in meshes.ranges},
    )
