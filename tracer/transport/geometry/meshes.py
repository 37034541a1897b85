"""Triangle meshes in world space, and the surface at a point of a triangle."""

import numpy as np

from tracer.lanes import (
    Float,
    Int,
    Mask,
    Record,
    Vec2,
    Vec3,
    clamp,
    cross,
    dot,
    frame_around,
    kernel,
    largest,
    maximum,
    normalize,
    replace,
    select,
)
from tracer.scene import Cube, Mesh, MeshData
from tracer.transport.geometry.rays import ROUNDING, SurfacePoint

FACES_AT_ONCE = 1 << 16
"""Faces handled at once, which bounds temporary memory and keeps it in the cache."""


class Vertex(Record):
    position: Vec3
    normal: Vec3
    """Zero for flat shading."""
    uv: Vec2
    """NaN if the mesh has none."""


class Triangle(Record):
    a: Int
    b: Int
    c: Int
    shape: Int


def cube_as_mesh(cube: Cube) -> Mesh:
    """With the texture coordinates of Mitsuba's cube: each face has the whole unit square."""
    normals = np.array([(0, -1, 0), (0, 1, 0), (1, 0, 0), (0, 0, 1), (-1, 0, 0), (0, 0, -1)])
    along_u = np.array([(0, 0, 1), (-1, 0, 0), (0, 1, 0), (0, 1, 0), (0, 1, 0), (0, -1, 0)])
    uvs = np.tile([(0, 1), (1, 1), (1, 0), (0, 0)], (6, 1))
    normals, along_u = normals.repeat(4, axis=0), along_u.repeat(4, axis=0)
    positions = normals + along_u * (2 * uvs[:, :1] - 1) + np.cross(along_u, normals) * (2 * uvs[:, 1:] - 1)
    faces = (4 * np.arange(6)[:, None, None] + [(0, 1, 2), (3, 0, 2)]).reshape(-1, 3)
    shared = {key: getattr(cube, key) for key in ("transform", "material", "emission", "flip_normals")}
    return Mesh(data=MeshData.checked(positions, faces, normals, uvs), **shared)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-30)[..., None]


def _face_normals_and_angles(positions: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b, c = (positions.take(corner, axis=0) for corner in faces.T)
    ab, bc, ca = b - a, c - b, a - c
    normals = np.cross(ab, bc)
    twice_area = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    angles = [
        np.arctan2(twice_area, -np.einsum("ij,ij->i", *pair)) for pair in ((ab, ca), (bc, ab), (ca, bc))
    ]
    return normals / np.maximum(twice_area, 1e-30)[:, None], np.column_stack(angles)


def smooth_normals(positions: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Face normals weighted by their angle at the vertex (Thürmer and Wüthrich 1998), as in Mitsuba."""
    sums = np.zeros((3, len(positions)), np.float32)
    for start in range(0, len(faces), FACES_AT_ONCE):
        some = faces[start : start + FACES_AT_ONCE]
        normals, angles = _face_normals_and_angles(positions, some)
        for axis in range(3):
            np.add.at(sums[axis], some.ravel(), (angles * normals[:, axis, None]).ravel())
    return sums.T


def creased_normals(positions: np.ndarray, faces: np.ndarray, degrees: float) -> np.ndarray:
    """A normal for each corner, averaged over the faces around it that lie within `degrees` of its own."""
    normals, angles = _face_normals_and_angles(positions, faces)
    place = np.unique(positions, axis=0, return_inverse=True)[1].ravel()[faces.ravel()]
    order = np.argsort(place, kind="stable")
    place, own, weights = place[order], normals[order // 3], angles.ravel()[order, None]
    sums, first, gap = own * weights, np.arange(len(order) - 1), 1
    while len(first := first[place[first] == place[first + gap]]):
        near = first[np.einsum("ij,ij->i", own[first], own[first + gap]) >= np.cos(np.radians(degrees))]
        sums[near] += own[near + gap] * weights[near + gap]
        sums[near + gap] += own[near] * weights[near]
        gap += 1
        first = first[first + gap < len(order)]
    return sums[np.argsort(order)]


def vertex_count(mesh: Mesh) -> int:
    creased = mesh.max_smooth_angle is not None and not mesh.face_normals
    return mesh.triangles.faces.size if creased else len(mesh.triangles.positions)


def place_mesh(mesh: Mesh, vertices: np.ndarray) -> np.ndarray:
    """Fill `vertex_count` rows of `Vertex`, and return the faces that index them."""
    data, axes = mesh.triangles, mesh.transform[:3, :3]
    # Not a matrix product, whose rounding may depend on the row: equal vertices must stay equal.
    positions = (np.einsum("vj,ij->vi", data.positions, axes) + mesh.transform[:3, 3]).astype(np.float32)
    faces, uvs = data.faces, data.uvs
    if mesh.face_normals:
        normals = np.zeros(3)
    elif mesh.max_smooth_angle is not None:
        normals = creased_normals(positions, faces, mesh.max_smooth_angle)
        positions = positions[faces.ravel()]
        uvs = None if uvs is None else uvs[faces.ravel()]
        faces = np.arange(faces.size).reshape(-1, 3)
    elif data.normals is None:
        normals = smooth_normals(positions, faces)
    else:
        normals = np.einsum("vj,ji->vi", data.normals, np.linalg.inv(axes))
    vertices["position"] = positions
    vertices["normal"] = _unit(-normals if mesh.flip_normals else normals)
    vertices["uv"] = np.nan if uvs is None else (0, 1) + uvs * (1, -1) if mesh.flip_tex_coords else uvs
    return faces[:, [0, 2, 1]] if mesh.flip_normals else faces


@kernel
def barycentrics(a: Vec3, b: Vec3, c: Vec3, point: Vec3) -> Vec2:
    """The weights of `b` and `c` for the point of the triangle under `point`."""
    normal = cross(b - a, c - a)
    scaled = normal / dot(normal, normal)
    weight_b = clamp(dot(cross(point - a, c - a), scaled), 0.0, 1.0)
    return Vec2(weight_b, clamp(dot(cross(b - a, point - a), scaled), 0.0, 1 - weight_b))


@kernel
def _parametrised(surface: SurfacePoint, a: Vertex, b: Vertex, c: Vertex, weights: Vec2) -> SurfacePoint:
    along_b, along_c = b.uv - a.uv, c.uv - a.uv
    determinant: Float = along_b.x * along_c.y - along_b.y * along_c.x
    mapped, fallback = abs(determinant) > 1e-20, frame_around(surface.normal)
    to_b, to_c = b.position - a.position, c.position - a.position
    return replace(
        surface,
        uv=select(a.uv.x == a.uv.x, a.uv + along_b * weights.x + along_c * weights.y, weights),
        dp_du=select(mapped, (to_b * along_c.y - to_c * along_b.y) / determinant, fallback.x),
        dp_dv=select(mapped, (to_c * along_b.x - to_b * along_c.x) / determinant, fallback.y),
    )


@kernel
def triangle_surface(
    a: Vertex, b: Vertex, c: Vertex, weights: Vec2, shape: Int, with_uv: Mask
) -> SurfacePoint:
    to_b, to_c = b.position - a.position, c.position - a.position
    point = a.position + (to_b * weights.x + to_c * weights.y)
    normal = normalize(cross(to_b, to_c))
    blended = a.normal + (b.normal - a.normal) * weights.x + (c.normal - a.normal) * weights.y
    shading_normal = select(dot(blended, blended) > 1e-12, normalize(blended), normal)
    # The watertight test shears the whole triangle, so its error grows with the triangle's size.
    size = largest(maximum(abs(to_b), abs(to_c)))
    error = ROUNDING * (dot(abs(normal), abs(point)) + size * 0.5)
    surface = SurfacePoint(point, normal, shading_normal, error, shape)
    return _parametrised(surface, a, b, c, weights) if with_uv else surface
