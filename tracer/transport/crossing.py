"""Passing through the gaps of `mask` and `null` materials. Only scenes with some take these steps.

A crossing is no vertex: the segment goes on behind the surface. Shadow rays pass too, so light that is found
through a gap is weighted as if the gap were not there (Pharr et al. 2023, section 14.2).
"""

from tracer.lanes import (
    INFINITY,
    Color,
    Float,
    Int,
    Mask,
    Record,
    Vec2,
    bits_of,
    dot,
    floor,
    kernel,
    largest,
    minimum,
    replace,
    select,
    to_uint,
)
from tracer.samplers.hashing import below_one, derive, to_unit
from tracer.transport.dimensions import VertexNumbers
from tracer.transport.estimator import dimmed, is_lit, leaving, media_towards
from tracer.transport.geometry.rays import NOTHING, Hit, Ray, SurfacePoint
from tracer.transport.geometry.tracing import surface_at
from tracer.transport.materials.gaps import NO_WAY, GapQuery
from tracer.transport.materials.library import shading_at
from tracer.transport.packing import PackedScene
from tracer.transport.paths import Path, Shadow, Trail
from tracer.transport.switches import MEDIA
from tracer.transport.textures import site_of

FRESH_BITS = 2.0**-12
"""Each choice uses up some of a number's digits, so those below this are renewed."""


class Meeting(Record):
    """A path at a surface. If it crosses there, `advance` finds only what the surface emits."""

    ray: Ray
    hit: Hit
    u: VertexNumbers
    """These three are for `advance`: the whole segment since the last vertex, and its numbers."""
    crosses: Mask
    onward_ray: Ray
    onward_path: Path


@kernel
def _transparency(scene: PackedScene, surface: SurfacePoint, ray: Ray, active: Mask) -> Color:
    first = select(active, scene.appearances[surface.shape].first_gap_factor, NO_WAY)
    from_front = dot(surface.shading_normal, ray.direction) <= 0
    return scene.materials.transparency(GapQuery(first, site_of(surface), from_front))


@kernel
def _behind_others(scene: PackedScene, shape: Int, clear: Color, openness: Float) -> tuple[Color, Float]:
    """The transparency for a ray that has passed other masks, and the openness behind this one."""
    lines_up = scene.appearances[shape].lines_up
    return (
        select(lines_up, minimum(clear / openness, 1.0), clear),
        select(lines_up, minimum(openness, largest(clear)), openness),
    )


@kernel
def _with_chance(u: Vec2, usual: Float, wanted: Float) -> Vec2:
    """Stretch `u` so that a choice with the `usual` chance of passing has the `wanted` one."""
    x = select(u.x < 1 - wanted, u.x * (1 - usual) / (1 - wanted), 1 - (1 - u.x) * usual / wanted)
    return select(wanted > usual, below_one(Vec2(x, u.y)), u)


@kernel
def _renewed(u: Vec2, crossings: Int) -> Vec2:
    x = u.x + FRESH_BITS * to_unit(derive(bits_of(u.y), to_uint(crossings)))
    return below_one(Vec2(x - floor(x), u.y))


@kernel
def meet(scene: PackedScene, ray: Ray, hit: Hit, path: Path, u: VertexNumbers, active: Mask) -> Meeting:
    """Decide whether the path passes. At the greatest depth it has no numbers, and passes dimmed."""
    surface, trail = surface_at(scene.geometry, ray, hit, active), path.trail
    start = select(trail.crossings > 0, trail.start, ray.origin)
    bounce_u = select((trail.crossings > 0) & (trail.bounce_u.x >= 0), trail.bounce_u, u.bounce)
    appearance, scatters = scene.appearances[surface.shape], path.depth < scene.max_depth
    dims = ~scatters & ~scene.crossings_count
    usual = _transparency(scene, surface, ray, active & (dims | appearance.lines_up))
    clear, openness = _behind_others(scene, surface.shape, usual, trail.openness)
    bounce_u = _with_chance(bounce_u, largest(usual), largest(clear))
    shading = shading_at(
        scene.materials, appearance.material, surface, -ray.direction, bounce_u, active & scatters
    )
    is_gap = dims | (scatters & (shading.material.kind == scene.materials.gap_kind))
    weight = select(dims, clear, shading.tint)

    left_u = Vec2(-1, 0) if scene.crossings_count else _renewed(shading.u, trail.crossings)
    onward = replace(
        path, throughput=path.throughput * weight, trail=Trail(trail.crossings + 1, start, left_u, openness)
    )
    if scene.crossings_count:
        onward = replace(
            onward, depth=path.depth + 1, point=replace(path.point, held=u.held), distance_u=u.distance
        )
    if MEDIA:
        onward = replace(onward, media=media_towards(scene, surface, ray, path.media, ray.direction))
    travelled = dot(ray.origin - start, ray.direction) / dot(ray.direction, ray.direction)
    return Meeting(
        replace(ray, origin=start),
        replace(hit, distance=hit.distance + travelled),
        replace(u, bounce=bounce_u),
        active & is_gap & is_lit(onward.throughput),
        leaving(surface, hit, ray.direction, INFINITY, ray.time),
        onward,
    )


@kernel
def shadow_crossing(
    scene: PackedScene, ray: Ray, hit: Hit, shadow: Shadow, active: Mask
) -> tuple[Ray, Shadow]:
    """What is left of a shadow ray behind the surface that it has hit. It has no light unless it passes."""
    struck = active & (hit.primitive != NOTHING) & (shadow.crossings > 0)
    surface = surface_at(scene.geometry, ray, hit, struck)
    usual = _transparency(scene, surface, ray, struck)
    clear, openness = _behind_others(scene, surface.shape, usual, shadow.openness)
    light = select(struck & is_lit(clear), dimmed(scene, ray, hit, shadow) * clear, 0.0)
    onward = replace(shadow, light=light, crossings=shadow.crossings - 1, openness=openness)
    if MEDIA:
        onward = replace(onward, media=media_towards(scene, surface, ray, shadow.media, ray.direction))
    return leaving(surface, hit, ray.direction, ray.limit - hit.distance, ray.time), onward
