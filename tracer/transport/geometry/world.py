"""All geometry of a scene, packed."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracer import scene as model
from tracer.lanes import Affine, Blocks, Bundle, Color, Float, Frame, Int, Mask, Record, Table
from tracer.scene.shapes import AnySurface
from tracer.transport.geometry.analytic import FORMS, PLANET, Analytic, analytic_bounds, pack_analytic
from tracer.transport.geometry.building import Box
from tracer.transport.geometry.grading import Details, MeshTables, graded, pole_of
from tracer.transport.geometry.hierarchy import build
from tracer.transport.geometry.meshes import Triangle, Vertex, pack_colors, place_mesh, vertex_count
from tracer.transport.geometry.motion import Motion, pack_motions, swept_bounds
from tracer.transport.geometry.rays import NOTHING
from tracer.transport.geometry.traversal import Child, pack_nodes
from tracer.transport.geometry.triangles import TriangleTrees, build_forest

FEW_SHAPES = 24
"""Up to this many analytic shapes, testing every one is faster than a tree."""


class Placement(Record):
    """An instance of a group's triangles."""

    inverse_axes: Frame
    to_world: Affine
    root: Int
    mirrored: Mask
    motion: Int


class Placed(NamedTuple):
    """An instance of a group."""

    group: int
    start: np.ndarray
    end: np.ndarray | None = None
    """If it moves."""


class Geometry(Bundle):
    analytic: Table[Analytic]
    vertices: Table[Vertex]
    colors: Table[Color]
    """Of the vertices. Empty in a scene without vertex colours."""
    triangles: Table[Triangle]
    trees: TriangleTrees
    """The first is the world's, if it has triangles of its own. The others belong to groups."""
    has_triangles: Mask
    instances: Table[Placement]
    motions: Table[Motion]
    objects: Blocks[Child]
    """A tree over instances, and over analytic shapes if there are many. Those are numbered first."""
    untreed: Int
    """How many analytic shapes are tested one by one: all or none."""
    with_uv: Mask
    levels: Int
    crowding: Float
    object_crowding: Float
    shape_count: Int
    primitive_count: Int
    """Each medium counts as one more of both, for the points at which it scatters."""

    @property
    def node_width(self) -> int:
        return int(self.objects.array.shape[-1])


@dataclass(frozen=True)
class World:
    geometry: Geometry
    primitives: list[range]
    """The primitives of each shape that is not in a group."""
    shape_of_primitive: np.ndarray
    radius: float


def _pack_meshes(
    meshes: list[tuple[int, model.Mesh]],
) -> MeshTables:
    vertices = Table.zeros(Vertex, sum(vertex_count(mesh) for _, mesh in meshes))
    triangles = Table.zeros(Triangle, sum(len(mesh.triangles.faces) for _, mesh in meshes))
    rows = triangles.array.view(np.int32).reshape(-1, 4)
    first_vertex = 0
    first = 0
    ranges = {}
    for shape, mesh in meshes:
        faces = place_mesh(mesh, vertices.array[first_vertex : first_vertex + vertex_count(mesh)])
        ranges[shape] = range(first, first := first + len(faces))
        rows[ranges[shape].start : first, :3] = faces + first_vertex
        triangles.array["shape"][ranges[shape].start : first] = shape
        first_vertex += vertex_count(mesh)
    return MeshTables(vertices, pack_colors([mesh for _, mesh in meshes]), triangles, ranges)


def _moved_bounds(bounds: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    centre = matrix[:3, :3] @ bounds.mean(axis=0) + matrix[:3, 3]
    half = abs(matrix[:3, :3]) @ (bounds[1] - bounds[0]) / 2 * (1 + 1e-5)
    return np.array([centre - half, centre + half])


def _object_tree(
    bounds: np.ndarray, first_object: int, width: int, leaf_cost: float
) -> tuple[Blocks[Child], int, float]:
    """The tree, its levels and its crowding."""
    if not len(bounds):
        return Blocks.zeros(Child, 0, width), 0, 0.0
    boxes = Table.zeros(Box, len(bounds))
    boxes.array["lower"], boxes.array["upper"] = bounds.swapaxes(0, 1)
    tree = build(boxes, width, leaf_size=1)
    nodes = pack_nodes(
        tree, width, 0, first_object + tree.order[tree.spans["start"][tree.spans["children"] == 0]]
    )
    objects = Blocks.zeros(Child, len(nodes), width)
    objects.array[:] = nodes
    return objects, tree.levels, tree.crowding(leaf_cost)


def pack_world(
    shapes: list[AnySurface],
    groups: list[range],
    instances: list[Placed],
    details: Details,
    with_uv: bool,
    width: int,
) -> World:
    """`groups` divides `shapes` into ranges, of which the first is the world's own."""
    moving = [(start, end) for _, start, end in instances if end is not None]
    numbers = itertools.count()
    motions = [NOTHING if instance.end is None else next(numbers) for instance in instances]
    analytic, primitives = list[Analytic](), {}
    for (group, matrix, end), motion in zip(
        [Placed(0, np.eye(4)), *instances], [NOTHING, *motions], strict=True
    ):
        # Analytic shapes are as small as an instance, so each instance gets copies.
        for number in groups[group]:
            if not isinstance(shape := shapes[number], model.Mesh):
                primitives[number] = range(len(analytic), len(analytic) + 1)
                form, placement = (
                    FORMS[shape.type],
                    (matrix if end is None else np.eye(4)) @ shape.placement(),
                )
                if number in details.vast and (pole := pole_of(shape, details)) is not None:
                    form, placement = PLANET, pole
                analytic.append(pack_analytic(form, placement, number, shape.flip_normals, motion))
    table = Table.of(Analytic, analytic)

    meshes = _pack_meshes([(n, s) for n, s in enumerate(shapes) if isinstance(s, model.Mesh)])
    vertices, colors, triangles, ranges = graded(meshes, details)
    primitives |= {n: range(r.start + len(table), r.stop + len(table)) for n, r in ranges.items()}
    owned = [[ranges[number] for number in group if number in ranges] for group in groups]
    spans = [range(parts[0].start, parts[-1].stop) if parts else range(0) for parts in owned]
    forest = build_forest(vertices, triangles, spans, len(table), width)

    placed = [
        (*one, motion)
        for one, motion in zip(instances, motions, strict=True)
        if forest.roots[one.group] != NOTHING
    ]
    placements = Table.of(
        Placement,
        (
            Placement(
                Affine.of(np.linalg.inv(m)).axes,
                Affine.of(m),
                forest.roots[group],
                np.linalg.det(m) < 0,
                motion,
            )
            for group, m, _, motion in placed
        ),
    )
    moved = [
        _moved_bounds(forest.bounds[group], m if end is None else np.eye(4)) for group, m, end, _ in placed
    ]
    bounds = np.concatenate([np.stack(analytic_bounds(table.array), axis=1), np.reshape(moved, (-1, 2, 3))])
    packed_motions = pack_motions(*np.reshape(moving, (-1, 2, 4, 4)).swapaxes(0, 1))
    motion_of = np.append(table.array["motion"], placements.array["motion"])
    moves = motion_of != NOTHING
    bounds[moves] = swept_bounds(bounds[moves], packed_motions.array[motion_of[moves]])
    untreed = len(table) if len(table) <= FEW_SHAPES else 0
    objects, levels, crowding = _object_tree(
        bounds[untreed:], untreed, width, forest.crowding if placed else 1
    )

    geometry = Geometry(
        analytic=table,
        vertices=vertices,
        colors=colors,
        triangles=triangles,
        trees=forest.trees,
        has_triangles=bool(spans[0]),
        instances=placements,
        motions=packed_motions,
        objects=objects,
        untreed=untreed,
        with_uv=with_uv,
        levels=max(levels, forest.levels),
        crowding=forest.crowding,
        object_crowding=crowding,
        shape_count=len(shapes),
        primitive_count=len(table) + len(triangles),
    )
    corners = np.concatenate([bounds.reshape(-1, 3), forest.bounds[0]])
    return World(
        geometry,
        [primitives[number] for number in groups[0]],
        np.concatenate([table.array["shape"], triangles.array["shape"]]),
        float(np.linalg.norm(np.ptp(corners, axis=0))) / 2,
    )
