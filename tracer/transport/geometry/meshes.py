"""Triangle meshes in world space, and the surface at a point of a triangle."""

import numpy as np

from tracer.lanes import (
    Color,
    Float,
    Int,
    Mask,
    Record,
    Table,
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
    routine,
    select,
)
from tracer.scene import Cube, Mesh, MeshData
from tracer.scene.shapes import Surface
from tracer.transport.geometry.normals import creased_normals, smooth_normals, unit
from tracer.transport.geometry.rays import ROUNDING, SurfacePoint

NO_UV, NO_UV_REWOUND = (np.nan, 1), (np.nan, -1)
"""Without texture coordinates, u runs along a triangle's first edge and v along its last, as in Mitsuba.
Rewinding a triangle swaps those edges, so its vertices record that."""


class Vertex(Record):
    position: Vec3
    normal: Vec3
    """Zero for flat shading."""
    uv: Vec2
    """`NO_UV` or `NO_UV_REWOUND` if the mesh has none."""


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
    shared = {key: getattr(cube, key) for key in Surface.model_fields}
    return Mesh(data=MeshData.checked(positions, faces, normals, uvs), **shared)


def _is_creased(mesh: Mesh) -> bool:
    """Then every corner has a vertex of its own."""
    return mesh.max_smooth_angle is not None and not mesh.face_normals


def vertex_count(mesh: Mesh) -> int:
    return mesh.triangles.faces.size if _is_creased(mesh) else len(mesh.triangles.positions)


def pack_colors(meshes: list[Mesh]) -> Table[Color]:
    """A row for each vertex of these meshes, or none at all if none of them has colours."""
    counts = [vertex_count(mesh) for mesh in meshes]
    table = Table.zeros(
        Color, sum(counts) if any(mesh.triangles.colors is not None for mesh in meshes) else 0
    )
    rows = table.array.view(np.float32).reshape(-1, 3)
    for mesh, end, count in zip(meshes, np.cumsum(counts), counts, strict=True):
        if (colors := mesh.triangles.colors) is not None:
            rows[end - count : end] = colors[mesh.triangles.faces.ravel()] if _is_creased(mesh) else colors
    return table


def place_mesh(mesh: Mesh, vertices: np.ndarray) -> np.ndarray:
    """Fill `vertex_count` rows of `Vertex`, and return the faces that index them."""
    data, axes = mesh.triangles, mesh.transform[:3, :3]
    # Not a matrix product, whose rounding may depend on the row: equal vertices must stay equal.
    positions = (np.einsum("vj,ij->vi", data.positions, axes) + mesh.transform[:3, 3]).astype(np.float32)
    faces, uvs = data.faces, data.uvs
    if mesh.face_normals:
        normals = None
    elif mesh.max_smooth_angle is not None:
        normals = creased_normals(positions, faces, mesh.max_smooth_angle)
        positions = positions[faces.ravel()]
        uvs = None if uvs is None else uvs[faces.ravel()]
        faces = np.arange(faces.size).reshape(-1, 3)
    elif data.normals is None and data.twins is not None:
        normals = smooth_normals(positions, data.twins[faces])[data.twins]
    elif data.normals is None:
        normals = smooth_normals(positions, faces)
    else:
        normals = np.einsum("vj,ji->vi", data.normals, np.linalg.inv(axes))
    vertices["position"] = positions
    if normals is None:
        vertices["normal"] = 0
    else:
        normals = -normals if mesh.flip_normals else normals
        vertices["normal"] = normals / (abs(normals).max() or 1) if mesh.weighted_normals else unit(normals)
    if uvs is None:
        vertices["uv"] = NO_UV_REWOUND if mesh.flip_normals else NO_UV
    else:
        vertices["uv"] = (0, 1) + uvs * (1, -1) if mesh.flip_tex_coords else uvs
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
    has_uv, is_rewound = a.uv.x == a.uv.x, a.uv.y < 0
    along_b = select(has_uv, b.uv - a.uv, select(is_rewound, Vec2(0, 1), Vec2(1, 0)))
    along_c = select(has_uv, c.uv - a.uv, select(is_rewound, Vec2(1, 0), Vec2(0, 1)))
    determinant: Float = along_b.x * along_c.y - along_b.y * along_c.x
    mapped, fallback = abs(determinant) > 1e-20, frame_around(surface.normal)
    to_b, to_c = b.position - a.position, c.position - a.position
    return replace(
        surface,
        uv=select(has_uv, a.uv, 0.0) + along_b * weights.x + along_c * weights.y,
        dp_du=select(mapped, (to_b * along_c.y - to_c * along_b.y) / determinant, fallback.x),
        dp_dv=select(mapped, (to_c * along_b.x - to_b * along_c.x) / determinant, fallback.y),
    )


@kernel
def rewound(a: Vertex) -> Vertex:
    """The first vertex of a triangle whose other two have changed places."""
    return replace(a, uv=select(a.uv.x == a.uv.x, a.uv, -a.uv))


@routine
def blended_color(colors: Table[Color], triangle: Triangle, weights: Vec2) -> Color:
    """Out of line, so that it takes no registers from scenes without vertex colours."""
    a, b, c = colors[triangle.a], colors[triangle.b], colors[triangle.c]
    return a + (b - a) * weights.x + (c - a) * weights.y


@kernel
def painted(surface: SurfacePoint, colors: Table[Color], triangle: Triangle, weights: Vec2) -> SurfacePoint:
    if len(colors) == 0:
        return surface
    return replace(surface, vertex_color=blended_color(colors, triangle, weights))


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
