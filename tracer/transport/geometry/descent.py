"""Taking a single ray down the trees, nearest child first, as one thread of a GPU does."""

from typing import Any

from tracer.lanes import INFINITY, Blocks, Bundle, Int, Mask, Table, bits_of, kernel, lowest, replace, select
from tracer.transport.geometry.placing import distance_to_analytic, into_instance, placement_at
from tracer.transport.geometry.rays import NOTHING, Hit, Ray
from tracer.transport.geometry.tracing import hit_untreed
from tracer.transport.geometry.traversal import (
    Child,
    Task,
    cross_boxes,
    is_live,
    new_task,
    only_lowest,
    slabs_of,
)
from tracer.transport.geometry.triangles import BLOCKED, Shear, TriangleTrees, meet_leaf, shear_of
from tracer.transport.geometry.world import Geometry

HIGHEST = (1 << 31) - 1


class Stacks(Bundle):
    """Those of all threads, interleaved so that neighbours read neighbouring words."""

    tasks: Table[Task]
    threads: Int


def new_stacks(geometry: Geometry, threads: int) -> Stacks:
    """Deep enough for a tree of triangles beneath a tree of instances."""
    depth = 2 * (geometry.levels * (geometry.node_width - 1) + 1)
    return Stacks(Table.zeros(Task, depth * threads), threads)


@kernel
def _pick(value: Any, only: Mask) -> Any:
    """The integer in the one lane where `only` holds. A GPU cannot index its registers."""
    return lowest(select(only, value, HIGHEST))


@kernel
def _descend(
    tree: Blocks[Child],
    root: Int,
    stacks: Stacks,
    bottom: Int,
    ray: Ray,
    hit: Hit,
    visit_leaf: Any,
    context: Any,
) -> Hit:
    """`visit_leaf(context, leaf, hit, top)` returns the hit so far, and may use the stack from `top` on."""
    slabs, latest, top = slabs_of(ray), new_task(0, root, 0.0), bottom + stacks.threads
    while top > bottom and hit.distance != BLOCKED:
        # The latest task stays in registers, and the one beneath is fetched before it is needed.
        task, top = latest, top - stacks.threads
        latest = stacks.tasks[top]
        if is_live(task, hit.distance) and task.link < 0:
            hit = visit_leaf(context, ~task.link, hit, top)
        elif is_live(task, hit.distance):
            children = tree[task.link]
            near, crossed = cross_boxes(children, slabs, hit.distance)
            found = new_task(0, children.link, near)
            while any(crossed):
                farthest = only_lowest(~bits_of(near), crossed)
                stacks.tasks[top], top = latest, top + stacks.threads
                latest = Task(_pick(found.ticket, farthest), _pick(found.link, farthest))
                crossed &= ~farthest
    return hit


@kernel
def _visit_leaf(context: tuple[TriangleTrees, Shear, bool], leaf: Int, hit: Hit, top: Int) -> Hit:
    trees, shear, any_hit = context
    distance, struck = meet_leaf(trees, int(leaf), shear, hit.distance)
    if not any(struck):
        return hit
    nearest = lowest(select(struck, distance, INFINITY))
    return Hit(select(any_hit, BLOCKED, nearest), _pick(trees.numbers[leaf], struck & (distance == nearest)))


@kernel
def _hit_triangles(
    trees: TriangleTrees, root: Int, stacks: Stacks, bottom: Int, ray: Ray, hit: Hit, any_hit: bool
) -> Hit:
    return _descend(trees.nodes, root, stacks, bottom, ray, hit, _visit_leaf, (trees, shear_of(ray), any_hit))


@kernel
def _visit_object(context: tuple[Geometry, Stacks, Ray, bool], number: Int, hit: Hit, top: Int) -> Hit:
    geometry, stacks, ray, any_hit = context
    instance = number - len(geometry.analytic)
    if instance < 0:
        distance = distance_to_analytic(geometry, number, ray)
        return select(distance < hit.distance, Hit(select(any_hit, BLOCKED, distance), number), hit)
    placement = placement_at(geometry, instance, ray.time)
    local = into_instance(placement, ray)
    found = _hit_triangles(geometry.trees, placement.root, stacks, top, local, Hit(hit.distance), any_hit)
    return select(found.primitive != NOTHING, replace(found, instance=instance), hit)


@kernel
def trace_alone(geometry: Geometry, stacks: Stacks, thread: Int, ray: Ray, any_hit: bool) -> Hit:
    """The nearest hit. With `any_hit`, only whether the ray is BLOCKED."""
    hit = hit_untreed(geometry, ray, any_hit)
    if geometry.has_triangles:
        hit = _hit_triangles(geometry.trees, 0, stacks, thread, ray, hit, any_hit)
    if len(geometry.objects) > 0:
        hit = _descend(
            geometry.objects, 0, stacks, thread, ray, hit, _visit_object, (geometry, stacks, ray, any_hit)
        )
    return hit
