"""All geometry of a scene, packed."""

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
from tracer.transport.geometry.triangles import Forest, TriangleTrees, build_forest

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


class _Instances(NamedTuple):
    """A row for each. One that moves has the identity as its matrix, since its motion places it."""

    groups: np.ndarray
    matrices: np.ndarray
    motions: np.ndarray
    mirrored: np.ndarray


def _tabulated(placed: list[Placed]) -> tuple[_Instances, Table[Motion]]:
    starts, moves = (
        np.reshape([one.start for one in placed], (-1, 4, 4)),
        np.array([one.end is not None for one in placed], bool),
    )
    instances = _Instances(
        np.array([one.group for one in placed], int),
        np.where(moves[:, None, None], np.eye(4), starts),
        np.where(moves, np.cumsum(moves) - 1, NOTHING),
        np.linalg.det(starts) < 0,
    )
    ends = np.reshape([one.end for one in placed if one.end is not None], (-1, 4, 4))
    return instances, pack_motions(starts[moves], ends)


def _pack_analytic_shapes(
    shapes: list[AnySurface], groups: list[range], instances: _Instances, details: Details
) -> tuple[Table[Analytic], dict[int, range]]:
    """And each one's primitive. They are as small as an instance, so each instance gets copies."""
    members = [[number for number in group if not isinstance(shapes[number], model.Mesh)] for group in groups]
    rows, primitives = list[Analytic](), {}
    for group, matrix, motion, _ in [(0, np.eye(4), NOTHING, False), *zip(*instances, strict=True)]:
        for number in members[group]:
            shape, primitives[number] = shapes[number], range(len(rows), len(rows) + 1)
            form, placement = FORMS[shape.type], matrix @ shape.placement()
            if number in details.vast and (pole := pole_of(shape, details)) is not None:
                form, placement = PLANET, pole
            rows.append(pack_analytic(form, placement, number, shape.flip_normals, motion))
    return Table.of(Analytic, rows), primitives


def _pack_placements(instances: _Instances, forest: Forest) -> tuple[Table[Placement], np.ndarray]:
    """Of the instances that have triangles, with their bounds."""
    roots = np.array(forest.roots)[instances.groups]
    groups, matrices, motions, mirrored = (column[roots != NOTHING] for column in instances)
    axes, origins, table = matrices[:, :3, :3], matrices[:, :3, 3], Table.zeros(Placement, len(groups))
    rows, inverses = table.array, np.linalg.inv(axes)
    for column, name in enumerate("xyz"):
        rows["to_world"]["axes"][name], rows["inverse_axes"][name] = axes[..., column], inverses[..., column]
    rows["to_world"]["origin"], rows["root"] = origins, roots[roots != NOTHING]
    rows["mirrored"], rows["motion"] = mirrored, motions
    lower, upper = np.array(forest.bounds)[groups].swapaxes(0, 1)
    centres = np.einsum("nij,nj->ni", axes, (lower + upper) / 2) + origins
    halves = np.einsum("nij,nj->ni", abs(axes), (upper - lower) / 2) * (1 + 1e-5)
    return table.frozen(), np.stack([centres - halves, centres + halves], axis=1)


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
    placed: list[Placed],
    details: Details,
    with_uv: bool,
    width: int,
) -> World:
    """`groups` divides `shapes` into ranges, of which the first is the world's own."""
    instances, motions = _tabulated(placed)
    table, primitives = _pack_analytic_shapes(shapes, groups, instances, details)
    meshes = _pack_meshes([(n, s) for n, s in enumerate(shapes) if isinstance(s, model.Mesh)])
    vertices, colors, triangles, ranges = graded(meshes, details)
    primitives |= {n: range(r.start + len(table), r.stop + len(table)) for n, r in ranges.items()}
    owned = [[ranges[number] for number in group if number in ranges] for group in groups]
    spans = [range(parts[0].start, parts[-1].stop) if parts else range(0) for parts in owned]
    forest = build_forest(vertices, triangles, spans, len(table), width)

    placements, placed_bounds = _pack_placements(instances, forest)
    bounds = np.concatenate([np.stack(analytic_bounds(table.array), axis=1), placed_bounds])
    motion_of = np.append(table.array["motion"], placements.array["motion"])
    moves = motion_of != NOTHING
    bounds[moves] = swept_bounds(bounds[moves], motions.array[motion_of[moves]])
    untreed = len(table) if len(table) <= FEW_SHAPES else 0
    objects, levels, crowding = _object_tree(
        bounds[untreed:], untreed, width, forest.crowding if len(placements) else 1
    )

    geometry = Geometry(
        analytic=table,
        vertices=vertices,
        colors=colors,
        triangles=triangles,
        trees=forest.trees,
        has_triangles=bool(spans[0]),
        instances=placements,
        motions=motions,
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
