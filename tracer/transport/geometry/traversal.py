"""Walking a wide BVH with many rays at once.

Taking one ray down the tree mispredicts a branch at nearly every step. Here a step is a *task*, one ray
against all children of one node, and tasks run in branch-free loops over lists, so that the processor
overlaps many of them along with their cache misses.
"""

from typing import Any

import numpy as np

from tracer.lanes import (
    QUEUE_CAPACITY,
    Blocks,
    Bundle,
    Float,
    Int,
    Mask,
    Queue,
    Record,
    UInt,
    Vec3,
    batch_at,
    bits_of,
    copysign,
    from_bits,
    fused_multiply_add,
    kernel,
    lane_count,
    lane_index,
    largest,
    lowest,
    maximum,
    minimum,
    node_index,
    prefetch,
    push,
    select,
    smallest,
    store_batch,
    to_int,
)
from tracer.transport.geometry.hierarchy import Hierarchy
from tracer.transport.geometry.rays import ROUNDING, Hit, Ray

MAX_RAYS = 1024
"""In one traversal."""
CHUNK = 512
"""The most tasks taken at a time."""
CONGESTED = QUEUE_CAPACITY // 4
"""With this many tasks waiting, the walk goes depth first, which needs next to no more room."""
CROWDED_TRIANGLES, CROWDED_OBJECTS = 16, 24
"""Trying the nearest child first costs a third more for each node. It pays only in trees where a ray that
never stops can expect to meet more boxes than this. Objects are met in batches, which it thins out."""
LOOK_AHEAD = 12
"""How many tasks before its turn a node or leaf is fetched."""


class Child(Record):
    centre: Vec3
    half_size: Vec3
    link: Int
    """A node, or ~n for leaf n."""


class Task(Record):
    ticket: UInt
    """Where the ray enters the box, rounded down to make room for the ray's number in the last bits. The task
    lapses once something nearer has been hit. That leaves two words to move for each task, not three."""
    link: Int


@kernel
def ray_of(task: Task) -> Int:
    return to_int(task.ticket & (MAX_RAYS - 1))


@kernel
def new_task(ray: Int, link: Int, near: Float) -> Task:
    return Task(bits_of(near) & -MAX_RAYS | ray, link)


@kernel
def is_live(task: Task, limit: Float) -> Mask:
    return from_bits(task.ticket & -MAX_RAYS) <= limit * (1 + ROUNDING)


class Slabs(Record):
    """A ray made ready for box tests."""

    inverse: Vec3
    offset: Vec3


class Walk(Bundle):
    """Scratch space for one traversal."""

    slabs: Queue[Slabs]
    waiting: Queue[Task]
    nearest: Queue[Task]
    nodes: Queue[Task]
    leaves: Queue[Task]
    nearest_first: Mask
    chunk: Int


def new_walk(levels: int, nearest_first: bool, node_width: int) -> Walk:
    # On its way down, a task leaves at most a node's worth of others waiting at each level.
    chunk = min(CHUNK, (QUEUE_CAPACITY - CONGESTED) // (node_width * (levels + 1)) - 1)
    nearest, nodes, leaves = (Queue.zeros(Task, CHUNK) for _ in range(3))
    waiting = Queue.zeros(Task, QUEUE_CAPACITY)
    return Walk(Queue.zeros(Slabs, MAX_RAYS), waiting, nearest, nodes, leaves, nearest_first, chunk)


def pack_nodes(tree: Hierarchy, width: int, first_node: int, leaf_numbers: np.ndarray) -> np.ndarray:
    """The array of a `Blocks[Child]`. `leaf_numbers` has an entry for each span without children."""
    spans = tree.spans
    is_node = spans["children"] > 0
    links = first_node + np.cumsum(is_node) - 1
    links[~is_node] = ~leaf_numbers
    lower, upper = (spans["box"][side].astype(float) for side in ("lower", "upper"))
    centre, half = (lower + upper) / 2, (upper - lower) / 2
    # The margin covers the rounding of the box and of the test against it.
    rows = np.hstack([centre, half + (abs(centre) + half) * ROUNDING + 1e-30, centre[:, :1]]).astype(
        np.float32
    )
    rows.view(np.int32)[:, -1] = links
    rows[0] = 0, 0, 0, -np.inf, -np.inf, -np.inf, 0  # The root is nobody's child: its row stands for "none".
    slots = np.arange(width)
    children = np.where(
        slots < spans["children"][is_node, None], spans["first_child"][is_node, None] + slots, 0
    )
    return rows[children].swapaxes(1, 2)


@kernel
def slabs_of(ray: Ray) -> Slabs:
    inverse = 1 / copysign(maximum(abs(ray.direction), 1e-18), ray.direction)
    return Slabs(inverse, -ray.origin * inverse)


@kernel
def cross_boxes(children: Child, slabs: Slabs, limit: Float) -> tuple[Float, Mask]:
    """Where a ray enters each box, and whether it does so before `limit`."""
    middle, spread = children.centre * slabs.inverse + slabs.offset, abs(slabs.inverse)
    near = maximum(largest(fused_multiply_add(-children.half_size, spread, middle)), 0.0)
    far = minimum(smallest(fused_multiply_add(children.half_size, spread, middle)), limit)
    return near, near <= far * (1 + ROUNDING)


@kernel
def enter(walk: Walk, start: int, ray: Ray, root: Int, active: Mask, waiting: Int) -> Int:
    """Queue a batch of rays at their root. Returns the new number of waiting tasks."""
    store_batch(walk.slabs, start, slabs_of(ray))
    return push(walk.waiting, waiting, new_task(start + lane_index(), root, 0.0), active)


@kernel
def _sort_tasks(
    walk: Walk, tasks: Queue[Task], start: Int, end: Int, hits: Queue[Hit], nodes: Int, leaves: Int
) -> tuple[Int, Int]:
    for at in range(start, end, lane_count()):
        task = batch_at(tasks, at)
        live = at + lane_index() < end
        if walk.nearest_first:  # Otherwise too few tasks lapse to repay the look.
            live &= is_live(task, hits[ray_of(task)].distance)
        nodes = push(walk.nodes, nodes, task, live & (task.link >= 0))
        leaves = push(walk.leaves, leaves, task, live & (task.link < 0))
    return nodes, leaves


@kernel
def only_lowest(rank: UInt, among: Mask) -> Mask:
    """At most one lane. The lane's number replaces the last bits of its rank, to break ties."""
    key = select(among, (rank & 0x7FFFFFF0) | node_index(), 0xFFFFFFFF)
    return among & (key == lowest(key))


@kernel
def traverse(
    tree: Blocks[Child], walk: Walk, waiting: Int, hits: Queue[Hit], visit_leaves: Any, context: Any
) -> None:
    """Run all waiting tasks. `visit_leaves(context, tasks, count)` shortens `hits`."""
    nearest = 0
    while waiting + nearest > 0:
        nodes, leaves = _sort_tasks(walk, walk.nearest, 0, nearest, hits, 0, 0)
        if nearest < CHUNK // 16:
            wanted = select(waiting < CONGESTED, walk.chunk - nearest, nearest == 0)
            remaining = maximum(waiting - wanted, 0)
            nodes, leaves = _sort_tasks(walk, walk.waiting, remaining, waiting, hits, nodes, leaves)
            waiting = remaining
        visit_leaves(context, walk.leaves, leaves)

        nearest = 0
        for index in range(nodes):
            task = walk.nodes[index]
            prefetch(tree, walk.nodes[index + LOOK_AHEAD].link)
            children = tree[task.link]
            near, crossed = cross_boxes(children, walk.slabs[ray_of(task)], hits[ray_of(task)].distance)
            found = new_task(ray_of(task), children.link, near)
            if walk.nearest_first:
                first = only_lowest(bits_of(near), crossed)
                nearest = push(walk.nearest, nearest, found, first)
                crossed &= ~first
            waiting = push(walk.waiting, waiting, found, crossed)
