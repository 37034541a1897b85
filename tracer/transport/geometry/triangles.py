"""The BVH over triangles. A leaf holds a vector's worth of them, and one ray meets them all at once."""

from dataclasses import dataclass, replace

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
    current_target,
    dot,
    first_lane,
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
    prefetch,
    rounded_product,
    routine,
    select,
    smallest,
    store_batch,
    to_int,
)
from tracer.transport.geometry.building import Box
from tracer.transport.geometry.hierarchy import build
from tracer.transport.geometry.meshes import Triangle, Vertex
from tracer.transport.geometry.rays import NOTHING, Hit, Ray
from tracer.transport.geometry.traversal import (
    CHUNK,
    CROWDED_TRIANGLES,
    LOOK_AHEAD,
    MAX_RAYS,
    Child,
    Task,
    Walk,
    enter,
    new_walk,
    pack_nodes,
    ray_of,
    traverse,
)

NOT_A_NUMBER = float("nan")
BLOCKED = -1.0
"""The distance given to a shadow ray that has hit something: all its other tasks lapse."""


class TriangleTrees(Bundle):
    nodes: Blocks[Child]
    leaves: Blocks[Vec3]
    """Three entries a leaf, one for each axis, with that coordinate of the triangles' three corners."""
    numbers: Blocks[Int]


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
    strikes: Queue[Task]
    """The visits to leaves that have hit something, and their distances to each triangle."""
    distances: Blocks[Float]


def new_triangle_walk(levels: int, crowding: float, node_width: int) -> TriangleWalk:
    return TriangleWalk(
        new_walk(levels, crowding > CROWDED_TRIANGLES, node_width),
        Queue.zeros(Shear, MAX_RAYS),
        Queue.zeros(Task, CHUNK),
        Blocks.zeros(Float, CHUNK, node_width),
    )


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
    leaves: Blocks[Vec3]


@kernel
def fill_leaves(job: LeafFilling) -> None:
    for leaf in range(len(job.members)):
        members = job.members[leaf]
        triangle = job.triangles[members]
        a = select(members == NOTHING, NOT_A_NUMBER, job.vertices[triangle.a].position)
        b, c = job.vertices[triangle.b].position, job.vertices[triangle.c].position
        job.leaves[3 * leaf] = Vec3(a.x, b.x, c.x)
        job.leaves[3 * leaf + 1] = Vec3(a.y, b.y, c.y)
        job.leaves[3 * leaf + 2] = Vec3(a.z, b.z, c.z)


@dataclass(frozen=True)
class Forest:
    trees: TriangleTrees
    roots: list[int]
    bounds: list[np.ndarray]
    """The lower and upper corner of each tree."""
    levels: int
    crowding: float


def build_forest(
    vertices: Table[Vertex], triangles: Table[Triangle], ranges: list[range], first_primitive: int, width: int
) -> Forest:
    """One tree for each range of triangles. An empty range gets the root NOTHING."""
    nodes, members = [np.empty((0, 7, width), np.float32)], [np.empty((0, width), np.int32)]
    roots, bounds, levels, crowding, node_count, leaf_count = [], [], 0, 0.0, 0, 0
    for part in ranges:
        roots.append(node_count if part else NOTHING)
        bounds.append(np.zeros((2, 3)))
        if not part:
            continue
        boxes = Table.zeros(Box, len(part))
        launch(bound_triangles, vertices, Table(triangles.array[part.start : part.stop]), boxes)
        tree = build(boxes, width, width)
        del boxes
        leaves = tree.spans[tree.spans["children"] == 0]
        slots = np.arange(width, dtype=np.int32)
        numbers = tree.order.take(leaves["start"][:, None] + slots, mode="clip") + part.start
        members.append(np.where(slots < leaves["count"][:, None], numbers, NOTHING))
        nodes.append(pack_nodes(tree, width, node_count, leaf_count + np.arange(len(leaves))))
        node_count, leaf_count = node_count + len(nodes[-1]), leaf_count + len(leaves)
        bounds[-1][:] = tree.spans["box"]["lower"][0], tree.spans["box"]["upper"][0]
        levels, crowding = max(levels, tree.levels), max(crowding, tree.crowding())
    numbers = Blocks.zeros(Int, leaf_count, width)
    trees = TriangleTrees(
        Blocks.zeros(Child, node_count, width), Blocks.zeros(Vec3, 3 * leaf_count, width), numbers
    )
    if leaf_count:
        np.concatenate(nodes, out=trees.nodes.array)
        triangle_numbers = np.concatenate(members, out=numbers.array.view(np.int32)[:, 0])
        target = replace(current_target(), node_width=width)
        launch(fill_leaves, LeafFilling(vertices, triangles, numbers, trees.leaves), target=target)
        triangle_numbers += first_primitive
    return Forest(trees, roots, bounds, levels, crowding)


@kernel
def _rotated(v: Vec3, along_x: Mask, along_y: Mask) -> Vec3:
    return select(along_x, Vec3(v.y, v.z, v.x), select(along_y, Vec3(v.z, v.x, v.y), v))


@kernel
def shear_of(ray: Ray) -> Shear:
    size = abs(ray.direction)
    along_x, along_y = size.x == largest(size), size.y == largest(size)
    direction = _rotated(ray.direction, along_x, along_y)
    rows = _rotated(Vec3(0, 1, 2), along_x, along_y)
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
def meet_leaf(trees: TriangleTrees, leaf: int, ray: Shear, limit: Float) -> tuple[Float, Mask]:
    """The distance to each triangle of a leaf, and whether it is hit (Woop, Benthin and Wald 2013).

    Two triangles get exactly opposite values for the edge that they share, so no ray passes between them.
    The three parts of each vector here belong to the three corners.
    """
    z = trees.leaves[3 * leaf + int(ray.z_row)] - ray.origin.z
    x = fused_multiply_add(ray.slope.x, z, trees.leaves[3 * leaf + int(ray.x_row)] - ray.origin.x)
    y = fused_multiply_add(ray.slope.y, z, trees.leaves[3 * leaf + int(ray.y_row)] - ray.origin.y)
    weights = rounded_product(Vec3(x.y, x.z, x.x), Vec3(y.z, y.x, y.y)) - rounded_product(
        Vec3(y.y, y.z, y.x), Vec3(x.z, x.x, x.y)
    )
    inside = (smallest(weights) >= 0) | (largest(weights) <= 0)
    distance = dot(weights, z) * ray.slope.z / (weights.x + weights.y + weights.z)
    return distance, inside & (trees.numbers[leaf] != ray.source) & (distance > 0) & (distance < limit)


@kernel
def _visit_leaves(
    context: tuple[TriangleTrees, TriangleWalk, Queue[Hit], bool], tasks: Queue[Task], count: Int
) -> None:
    trees, work, hits, any_hit = context
    strikes = 0
    for index in range(count):
        task, coming = tasks[index], int(~tasks[index + LOOK_AHEAD].link)
        leaf = int(~task.link)
        prefetch(trees.leaves, 3 * coming)
        prefetch(trees.leaves, 3 * coming + 1)
        prefetch(trees.leaves, 3 * coming + 2)
        prefetch(trees.numbers, coming)
        ray = ray_of(task)
        distance, struck = meet_leaf(trees, leaf, work.shears[ray], hits[ray].distance)
        work.strikes[strikes] = task
        work.distances[strikes] = select(struck, distance, INFINITY)
        strikes += int(to_int(any(struck)))
    for index in range(strikes):
        task, distances = work.strikes[index], work.distances[index]
        if any_hit:
            hits[ray_of(task)] = Hit(BLOCKED)
        else:
            nearest, best = lowest(distances), hits[ray_of(task)]
            found = Hit(nearest, lane(trees.numbers[~task.link], first_lane(distances == nearest)))
            hits[ray_of(task)] = select(nearest < best.distance, found, best)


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
        store_batch(work.shears, start, shear_of(ray))
        active = (start + lane_index() < count) & (batch_at(hits, start).distance > 0)
        waiting = enter(work.walk, start, ray, batch_at(roots, start), active, waiting)
    traverse(trees.nodes, work.walk, waiting, hits, _visit_leaves, (trees, work, hits, any_hit))
