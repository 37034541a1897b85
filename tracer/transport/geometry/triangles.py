"""The BVH over triangles. A leaf holds a vector's worth of them, and one ray meets them all at once."""

from dataclasses import dataclass

import numpy as np

from tracer.lanes import (
    INFINITY,
    Blocks,
    Bundle,
    Float,
    Int,
    Mask,
    Queue,
    Record,
    Table,
    Vec3,
    batch_at,
    bits_of,
    first_lane,
    from_bits,
    fused_multiply_add,
    kernel,
    lane,
    lane_count,
    lane_index,
    largest,
    launch,
    lowest,
    maximum,
    minimum,
    replace,
    rounded_product,
    routine,
    select,
    smallest,
    store_batch,
    to_int,
)
from tracer.transport.geometry.building import Box, build
from tracer.transport.geometry.meshes import Triangle, Vertex
from tracer.transport.geometry.rays import NOTHING, Hit, Ray
from tracer.transport.geometry.traversal import Child, Task, Walk, enter, new_walk, pack_nodes, traverse

LEAF_ROWS = 10
"""x, y and z of each of three corners, then the triangles' numbers."""
NUMBER_ROW = 9
NOT_A_NUMBER = float("nan")
BLOCKED = -1.0
"""The distance given to a shadow ray that has hit something: all its other tasks lapse."""


class TriangleTrees(Bundle):
    nodes: Blocks[Child]
    leaves: Blocks[Float]


class Shear(Record):
    """A ray made ready for the watertight test, with axes renamed so that it runs mostly along z."""

    origin: Vec3
    slope: Vec3
    x_row: Int
    y_row: Int
    z_row: Int
    source: Int


class TriangleWalk(Bundle):
    walk: Walk
    shears: Queue[Shear]


def new_triangle_walk(rays: int, levels: int, node_width: int) -> TriangleWalk:
    return TriangleWalk(new_walk(rays, levels, node_width), Queue.zeros(Shear, rays))


@kernel
def bound_triangles(vertices: Table[Vertex], triangles: Table[Triangle], boxes: Table[Box]) -> None:
    for index in range(len(triangles)):
        triangle = triangles[index]
        a, b, c = vertices[triangle.a].position, vertices[triangle.b].position, vertices[triangle.c].position
        boxes[index] = Box(minimum(minimum(a, b), c), 0.0, maximum(maximum(a, b), c), 0.0)


class LeafFilling(Bundle):
    vertices: Table[Vertex]
    triangles: Table[Triangle]
    members: Blocks[Int]
    leaves: Blocks[Float]
    first_primitive: Int


@kernel
def fill_leaves(job: LeafFilling) -> None:
    for leaf in range(len(job.members)):
        members = job.members[leaf]
        triangle, row = job.triangles[members], leaf * LEAF_ROWS
        for vertex in (triangle.a, triangle.b, triangle.c):
            corner = select(members == NOTHING, NOT_A_NUMBER, job.vertices[vertex].position)
            job.leaves[row], job.leaves[row + 1], job.leaves[row + 2] = corner.x, corner.y, corner.z
            row += 3
        job.leaves[row] = from_bits(members + job.first_primitive)


@dataclass(frozen=True)
class Forest:
    trees: TriangleTrees
    roots: list[int]
    bounds: list[np.ndarray]
    """The lower and upper corner of each tree."""
    levels: int


def build_forest(
    vertices: Table[Vertex], triangles: Table[Triangle], ranges: list[range], first_primitive: int, width: int
) -> Forest:
    """One tree for each range of triangles. An empty range gets the root NOTHING."""
    nodes, members = [np.empty((0, 7, width), np.float32)], [np.empty((0, width), np.int32)]
    roots, bounds, levels, node_count, leaf_count = [], [], 0, 0, 0
    for part in ranges:
        roots.append(node_count if part else NOTHING)
        bounds.append(np.zeros((2, 3)))
        if not part:
            continue
        boxes = Table.zeros(Box, len(part))
        launch(bound_triangles, vertices, Table(triangles.array[part.start : part.stop]), boxes)
        tree = build(boxes, width, width)
        del boxes
        leaves, slots = tree.spans[tree.spans["children"] == 0], np.arange(width, dtype=np.int32)
        numbers = tree.order.take(leaves["start"][:, None] + slots, mode="clip") + part.start
        members.append(np.where(slots < leaves["count"][:, None], numbers, NOTHING))
        nodes.append(pack_nodes(tree, width, node_count, leaf_count + np.arange(len(leaves))))
        node_count, leaf_count = node_count + len(nodes[-1]), leaf_count + len(leaves)
        bounds[-1][:] = tree.spans["box"]["lower"][0], tree.spans["box"]["upper"][0]
        levels = max(levels, int(tree.spans["level"].max()))
    trees = TriangleTrees(
        Blocks.zeros(Child, node_count, width), Blocks.zeros(Float, leaf_count * LEAF_ROWS, width)
    )
    if leaf_count:
        np.concatenate(nodes, out=trees.nodes.array)
        launch(
            fill_leaves,
            LeafFilling(vertices, triangles, Blocks(np.concatenate(members)), trees.leaves, first_primitive),
        )
    return Forest(trees, roots, bounds, levels)


@kernel
def _rotated(v: Vec3, along_x: Mask, along_y: Mask) -> Vec3:
    return select(along_x, Vec3(v.y, v.z, v.x), select(along_y, Vec3(v.z, v.x, v.y), v))


@kernel
def _shear(ray: Ray) -> Shear:
    size = abs(ray.direction)
    along_x, along_y = size.x == largest(size), size.y == largest(size)
    direction, rows = _rotated(ray.direction, along_x, along_y), _rotated(Vec3(0, 1, 2), along_x, along_y)
    slope = Vec3(-direction.x, -direction.y, 1) / direction.z
    return Shear(
        _rotated(ray.origin, along_x, along_y),
        slope,
        to_int(rows.x),
        to_int(rows.y),
        to_int(rows.z),
        ray.source,
    )


@kernel
def _sheared_corner(leaves: Blocks[Float], row: int, ray: Shear) -> Vec3:
    corner = (
        Vec3(leaves[row + int(ray.x_row)], leaves[row + int(ray.y_row)], leaves[row + int(ray.z_row)])
        - ray.origin
    )
    return Vec3(
        fused_multiply_add(ray.slope.x, corner.z, corner.x),
        fused_multiply_add(ray.slope.y, corner.z, corner.y),
        corner.z,
    )


@kernel
def _edge(start: Vec3, end: Vec3) -> Float:
    return rounded_product(start.x, end.y) - rounded_product(start.y, end.x)


@kernel
def _visit_leaves(
    context: tuple[TriangleTrees, Queue[Shear], Queue[Hit], bool], tasks: Queue[Task], count: Int
) -> None:
    """Woop, Benthin and Wald 2013. Two triangles get exactly opposite values for the edge they share."""
    trees, shears, hits, any_hit = context
    for index in range(count):
        task = tasks[index]
        ray, row = shears[task.ray], int(~task.link) * LEAF_ROWS
        a, b, c = (
            _sheared_corner(trees.leaves, row, ray),
            _sheared_corner(trees.leaves, row + 3, ray),
            _sheared_corner(trees.leaves, row + 6, ray),
        )
        weights = Vec3(_edge(b, c), _edge(c, a), _edge(a, b))
        inside = (smallest(weights) >= 0) | (largest(weights) <= 0)
        distance = (
            (weights.x * a.z + weights.y * b.z + weights.z * c.z)
            * ray.slope.z
            / (weights.x + weights.y + weights.z)
        )
        numbers, best = to_int(bits_of(trees.leaves[row + NUMBER_ROW])), hits[task.ray]
        struck = inside & (distance > 0) & (distance < best.distance) & (numbers != ray.source)
        if any_hit:
            hits[task.ray] = replace(best, distance=select(any(struck), BLOCKED, best.distance))
        else:
            nearest = lowest(select(struck, distance, INFINITY))
            found = Hit(nearest, lane(numbers, first_lane(struck & (distance == nearest))))
            hits[task.ray] = select(any(struck), found, best)


@routine
def intersect_triangles(
    trees: TriangleTrees,
    work: TriangleWalk,
    rays: Queue[Ray],
    roots: Queue[Int],
    hits: Queue[Hit],
    count: Int,
    any_hit: bool,
) -> None:
    """Shorten each hit to the nearest triangle under its ray's root."""
    waiting = 0
    for start in range(0, count, lane_count()):
        ray = batch_at(rays, start)
        store_batch(work.shears, start, _shear(ray))
        active = (start + lane_index() < count) & (batch_at(hits, start).distance > 0)
        waiting = enter(work.walk, start, ray, batch_at(roots, start), active, waiting)
    traverse(trees.nodes, work.walk, waiting, hits, _visit_leaves, (trees, work.shears, hits, any_hit))
