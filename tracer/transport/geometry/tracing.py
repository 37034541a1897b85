"""What do these rays hit, and what is the surface like there?"""

from tracer.lanes import (
    Bundle,
    Float,
    Int,
    Mask,
    Queue,
    Vec3,
    batch_at,
    first_lane,
    kernel,
    lane,
    lane_count,
    lane_index,
    largest,
    normalize,
    prefetch,
    push,
    replace,
    routine,
    select,
    store_batch,
    to_local,
    to_world,
    transform_point,
)
from tracer.transport.geometry.analytic import analytic_surface
from tracer.transport.geometry.meshes import Vertex, barycentrics, painted, rewound, triangle_surface
from tracer.transport.geometry.placing import analytic_at, distance_to_analytic, into_instance, placement_at
from tracer.transport.geometry.rays import NOTHING, ROUNDING, Hit, Ray, SurfacePoint
from tracer.transport.geometry.traversal import (
    CHUNK,
    CROWDED_OBJECTS,
    MAX_RAYS,
    Task,
    Walk,
    enter,
    new_walk,
    ray_of,
    traverse,
)
from tracer.transport.geometry.triangles import BLOCKED, TriangleWalk, intersect_triangles, new_triangle_walk
from tracer.transport.geometry.world import Geometry, Placement
from tracer.transport.switches import MEDIA, MOTION

CACHED_TRIANGLES = 4096
"""A mesh this small stays in the cache."""


class Tracing(Bundle):
    """One thread's scratch space, and the results of its latest `trace`."""

    hits: Queue[Hit]
    world_roots: Queue[Int]
    triangles: TriangleWalk
    objects: Walk
    # Rays carried into instances:
    local_rays: Queue[Ray]
    local_hits: Queue[Hit]
    local_roots: Queue[Int]
    local_tasks: Queue[Task]


def new_tracing(geometry: Geometry) -> Tracing:
    width = geometry.node_width
    return Tracing(
        Queue.zeros(Hit, MAX_RAYS),
        Queue.zeros(Int, MAX_RAYS),
        new_triangle_walk(geometry.levels, geometry.crowding, width),
        new_walk(geometry.levels, geometry.object_crowding > CROWDED_OBJECTS, width),
        *(Queue.zeros(layout, CHUNK) for layout in (Ray, Hit, Int, Task)),
    )


@kernel
def hit_untreed(geometry: Geometry, ray: Ray, any_hit: bool) -> Hit:
    """The nearest of the shapes that are too few for a tree."""
    hit = Hit(ray.limit)
    for primitive in range(geometry.untreed):
        distance = distance_to_analytic(geometry, primitive, ray)
        hit = select(distance < hit.distance, Hit(distance, primitive), hit)
    return select(any_hit & (hit.primitive != NOTHING), Hit(BLOCKED), hit)


@kernel
def _keep_nearer(hits: Queue[Hit], ray: Int, found: Hit, struck: Mask, any_hit: bool) -> None:
    """Lane by lane, because several lanes may belong to one ray."""
    while any(struck):
        which = first_lane(struck)
        hit, owner = lane(found, which), lane(ray, which)
        if hit.distance < hits[owner].distance:
            hits[owner] = replace(hit, distance=select(any_hit, BLOCKED, hit.distance))
        struck &= lane_index() != which


@kernel
def _visit_objects(
    context: tuple[Geometry, Tracing, Queue[Ray], bool], tasks: Queue[Task], count: Int
) -> None:
    geometry, work, rays, any_hit = context
    entering = 0
    for start in range(0, count, lane_count()):
        task, active = batch_at(tasks, start), start + lane_index() < count
        ray, limit = rays[ray_of(task)], work.hits[ray_of(task)].distance
        instance = ~task.link - len(geometry.analytic)
        if any(active & (instance < 0)):
            distance = distance_to_analytic(geometry, ~task.link, ray)
            _keep_nearer(
                work.hits,
                ray_of(task),
                Hit(distance, ~task.link),
                active & (instance < 0) & (distance < limit),
                any_hit,
            )
        active &= instance >= 0
        if any(active):
            placement = placement_at(geometry, instance, ray.time)
            push(work.local_rays, entering, into_instance(placement, ray), active)
            push(work.local_hits, entering, Hit(limit), active)
            push(work.local_roots, entering, placement.root, active)
            entering = push(work.local_tasks, entering, replace(task, link=instance), active)

    if entering > 0:
        intersect_triangles(
            geometry.trees,
            work.triangles,
            work.local_rays,
            work.local_roots,
            work.local_hits,
            entering,
            any_hit,
        )
    for start in range(0, entering, lane_count()):
        task, hit = batch_at(work.local_tasks, start), batch_at(work.local_hits, start)
        struck = (start + lane_index() < entering) & ((hit.primitive != NOTHING) | (hit.distance == BLOCKED))
        _keep_nearer(work.hits, ray_of(task), replace(hit, instance=task.link), struck, any_hit)


@routine
def trace(geometry: Geometry, work: Tracing, rays: Queue[Ray], count: Int, any_hit: bool) -> None:
    """Fill `work.hits` with each ray's nearest hit. With `any_hit`, only mark the rays that are BLOCKED."""
    for start in range(0, count, lane_count()):
        store_batch(work.hits, start, hit_untreed(geometry, batch_at(rays, start), any_hit))

    if geometry.has_triangles:
        intersect_triangles(geometry.trees, work.triangles, rays, work.world_roots, work.hits, count, any_hit)
    if len(geometry.objects) > 0:
        waiting = 0
        for start in range(0, count, lane_count()):
            waiting = enter(
                work.objects, start, batch_at(rays, start), 0, start + lane_index() < count, waiting
            )
        traverse(
            geometry.objects,
            work.objects,
            waiting,
            work.hits,
            _visit_objects,
            (geometry, work, rays, any_hit),
        )


@kernel
def _placed(vertex: Vertex, placement: Placement, inside: Mask) -> Vertex:
    normal = normalize(to_local(placement.inverse_axes, vertex.normal))
    return select(
        inside, Vertex(transform_point(placement.to_world, vertex.position), normal, vertex.uv), vertex
    )


@kernel
def _mesh_surface(geometry: Geometry, hit: Hit, point: Vec3, time: Float) -> SurfacePoint:
    triangle = geometry.triangles[hit.primitive - len(geometry.analytic)]
    a, b, c = geometry.vertices[triangle.a], geometry.vertices[triangle.b], geometry.vertices[triangle.c]
    inside, slack = hit.instance != NOTHING, 0.0
    if any(inside):
        placement = placement_at(geometry, hit.instance, time)
        a, b, c = _placed(a, placement, inside), _placed(b, placement, inside), _placed(c, placement, inside)
        mirrored = inside & placement.mirrored
        a, b, c = select(mirrored, rewound(a), a), select(mirrored, c, b), select(mirrored, b, c)
        triangle = select(mirrored, replace(triangle, b=triangle.c, c=triangle.b), triangle)
        slack = select(inside, 2 * ROUNDING * largest(abs(point) + abs(placement.to_world.origin)), 0.0)
    weights = barycentrics(a.position, b.position, c.position, point)
    surface = triangle_surface(a, b, c, weights, triangle.shape, geometry.with_uv)
    return painted(replace(surface, error=surface.error + slack), geometry.colors, triangle, weights)


@kernel
def prefetch_surface(geometry: Geometry, hit: Hit) -> None:
    """Start fetching what `surface_at` will read."""
    if len(geometry.triangles) > CACHED_TRIANGLES:
        triangle = geometry.triangles[hit.primitive - len(geometry.analytic)]
        prefetch(geometry.vertices, triangle.a)
        prefetch(geometry.vertices, triangle.b)
        prefetch(geometry.vertices, triangle.c)


@kernel
def surface_at(geometry: Geometry, ray: Ray, hit: Hit, active: Mask) -> SurfacePoint:
    point = ray.origin + ray.direction * hit.distance
    is_analytic = hit.primitive < len(geometry.analytic)
    surface = SurfacePoint(point, point, point, 0.0, 0)
    if MEDIA:
        medium = hit.primitive - geometry.primitive_count
        in_medium = SurfacePoint(point, -ray.direction, -ray.direction, 0.0, geometry.shape_count + medium)
        active &= medium < 0
    if any(active & is_analytic):
        shape = analytic_at(geometry, hit.primitive, ray.time)
        surface = analytic_surface(
            shape, to_world(shape.inverse_axes, point - shape.origin), geometry.with_uv
        )
        if MOTION:
            # The pose is computed anew for each use, and may round another way.
            slack = select(shape.motion != NOTHING, ROUNDING * largest(abs(point) + abs(shape.origin)), 0.0)
            surface = replace(surface, error=surface.error + slack)
    if any(active & ~is_analytic):
        surface = select(is_analytic, surface, _mesh_surface(geometry, hit, point, ray.time))
    if MEDIA:
        surface = select(medium >= 0, in_medium, surface)
    return surface
