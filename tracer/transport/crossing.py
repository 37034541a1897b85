"""Passing through the gaps of `mask` and `null` materials. Only scenes with some take these steps.

A crossing is no vertex: the segment goes on behind the surface. Shadow rays pass too, so light that is found
through a gap is weighted as if the gap were not there (Pharr et al. 2023, section 14.2).
"""

from tracer.lanes import (
    INFINITY,
    Color,
    Int,
    Mask,
    Record,
    Vec2,
    Vec3,
    bits_of,
    dot,
    floor,
    kernel,
    replace,
    select,
    to_uint,
)
from tracer.samplers.hashing import below_one, derive, to_unit
from tracer.transport.dimensions import VertexNumbers
from tracer.transport.estimator import Path, is_lit, leaving
from tracer.transport.geometry.rays import NOTHING, Hit, Ray, SurfacePoint
from tracer.transport.geometry.tracing import surface_at
from tracer.transport.materials.gaps import NO_WAY, GapQuery
from tracer.transport.materials.library import shading_at
from tracer.transport.packing import UNLIMITED, PackedScene
from tracer.transport.textures import site_of

FRESH_BITS = 2.0**-12
"""Each choice uses up some of a number's digits, so those below this are renewed."""


class Trail(Record):
    """What a path remembers of the gaps since its last vertex."""

    crossings: Int = 0
    start: Vec3 = Vec3(0, 0, 0)
    bounce_u: Vec2 = Vec2(0, 0)
    """What the crossings have left of the next vertex's numbers. Negative where they take their own."""
    shadow_crossings: Int = 0
    """How many the latest shadow ray may still make."""


NO_TRAIL = Trail()


class Meeting(Record):
    """A path at a surface. If it crosses there, `advance` finds only what the surface emits."""

    ray: Ray
    hit: Hit
    u: VertexNumbers
    """These three are for `advance`: the whole segment since the last vertex, and its numbers."""
    crosses: Mask
    onward_ray: Ray
    onward_path: Path
    trail: Trail


@kernel
def _transparency(scene: PackedScene, surface: SurfacePoint, ray: Ray, active: Mask) -> Color:
    first = select(active, scene.appearances[surface.shape].first_gap_factor, NO_WAY)
    from_front = dot(surface.shading_normal, ray.direction) <= 0
    return scene.materials.transparency(GapQuery(first, site_of(surface), from_front))


@kernel
def _renewed(u: Vec2, crossings: Int) -> Vec2:
    x = u.x + FRESH_BITS * to_unit(derive(bits_of(u.y), to_uint(crossings)))
    return below_one(Vec2(x - floor(x), u.y))


@kernel
def meet(
    scene: PackedScene, ray: Ray, hit: Hit, path: Path, u: VertexNumbers, trail: Trail, active: Mask
) -> Meeting:
    """Decide whether the path passes. At the greatest depth it has no numbers, and passes dimmed."""
    surface, start = (
        surface_at(scene.geometry, ray, hit, active),
        select(trail.crossings > 0, trail.start, ray.origin),
    )
    bounce_u = select((trail.crossings > 0) & (trail.bounce_u.x >= 0), trail.bounce_u, u.bounce)
    material, scatters = scene.appearances[surface.shape].material, path.depth < scene.max_depth
    shading = shading_at(scene.materials, material, surface, -ray.direction, bounce_u, active & scatters)
    is_gap, weight = scatters & (shading.material.kind == scene.materials.gap_kind), shading.tint
    if not scene.crossings_count and any(active & ~scatters):
        weight = select(scatters, weight, _transparency(scene, surface, ray, active & ~scatters))
        is_gap |= ~scatters
    onward = replace(path, throughput=path.throughput * weight)
    if scene.crossings_count:
        onward = replace(onward, depth=path.depth + 1, point=replace(path.point, held=u.held))
    crosses = active & is_gap & is_lit(onward.throughput)

    travelled = dot(ray.origin - start, ray.direction) / dot(ray.direction, ray.direction)
    left_u = Vec2(-1, 0) if scene.crossings_count else _renewed(shading.u, trail.crossings)
    allowed = select(scene.crossings_count, scene.max_depth - path.depth - 1, UNLIMITED)
    return Meeting(
        replace(ray, origin=start),
        replace(hit, distance=hit.distance + travelled),
        replace(u, bounce=bounce_u),
        crosses,
        leaving(surface, hit, ray.direction, INFINITY),
        onward,
        Trail(select(crosses, trail.crossings + 1, 0), start, left_u, allowed),
    )


@kernel
def shadow_crossing(scene: PackedScene, ray: Ray, hit: Hit, active: Mask) -> tuple[Color, Ray]:
    """The share of the light that passes the nearest surface, and the rest of the shadow ray."""
    struck = active & (hit.primitive != NOTHING)
    surface = surface_at(scene.geometry, ray, hit, struck)
    return _transparency(scene, surface, ray, struck), leaving(
        surface, hit, ray.direction, ray.limit - hit.distance
    )
