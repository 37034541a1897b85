"""The estimator: a path tracer with next-event estimation (Kajiya 1986; Veach 1997, chapter 9).

A driver only schedules these steps. For one path they are:

    ray, path = start(...)
    while the path is alive:
        trace the ray, let it `travel` through its medium, and stop unless what it finds `matters`
        if it `passes_through`:  go on with the `rest_of` the ray
        if it hits nothing:  light += miss(...), and stop
        step = advance(..., the `vertex_numbers` for the path's depth)
        light += step.emission + unshadowed(step.shadow, what step.shadow_ray hits)
        ray, path = step.ray, step.path

In a scene with cut-outs, `crossing.py` comes before `advance`, and takes shadow rays further.
A point at which a medium scatters is a vertex like any other, whose material is the phase function.
"""

from tracer.lanes import (
    INFINITY,
    ONE,
    ZERO,
    Color,
    Float,
    Int,
    Mask,
    Record,
    UInt,
    Vec2,
    Vec3,
    bits_of,
    copysign,
    dot,
    kernel,
    largest,
    length,
    minimum,
    replace,
    select,
    square,
    to_float,
)
from tracer.samplers.hashing import mix, to_unit
from tracer.transport.camera import camera_ray
from tracer.transport.dimensions import (
    ROULETTE_DEPTH,
    SamplePoint,
    Sampling,
    VertexNumbers,
    camera_numbers,
)
from tracer.transport.geometry.rays import NOTHING, ROUNDING, Hit, Ray, SurfacePoint, step_off
from tracer.transport.geometry.tracing import surface_at
from tracer.transport.geometry.triangles import BLOCKED
from tracer.transport.lights.area import emitted
from tracer.transport.lights.base import LightSample
from tracer.transport.lights.lighting import Receiver, lamp_mis_pdf, may_find_light, sample_light
from tracer.transport.lights.sky import SkyQuery
from tracer.transport.materials.base import CAMERA_PDF, Bounce, Evaluation, is_delta
from tracer.transport.materials.library import scatter
from tracer.transport.media import free_flight, innermost, media_beyond, medium_transmittance
from tracer.transport.packing import UNLIMITED, PackedScene, is_lamp
from tracer.transport.paths import NO_TRAIL, Path, Shadow
from tracer.transport.switches import GAPS, MEDIA

ROULETTE_THROUGHPUT = 0.25
"""Dimmer paths play roulette. Boosting survivors all the way to 1 would cost more in noise than it saves."""
LONG_PATH, LONG_DIFFUSE_PATH = 16, 256
"""Even a path that loses nothing must end: sooner if it is trapped in glass or between perfect mirrors."""
TRAPPED_PACE, LOSSLESS = 40, 0.9999
HALF_A_STEP = 2.0**-25
"""Moves a sampler's 24-bit number to the middle of its interval, since a zero would survive any roulette."""
SHADOW_REACH = 1 - 4 * ROUNDING
"""Shadow rays stop just short of the light, which would otherwise shadow itself."""


class Step(Record):
    """What happens at one vertex."""

    emission: Color
    """Light that the path has run into."""
    shadow: Shadow
    """Light that arrives from a lamp, if this ray is clear."""
    shadow_ray: Ray
    ray: Ray
    path: Path
    alive: Mask


@kernel
def is_lit(color: Color) -> Mask:
    """True for NaN as well, which must reach the pixel to be counted."""
    return (color.x != 0) | (color.y != 0) | (color.z != 0)


@kernel
def power_heuristic(pdf: Float, other_pdf: Float) -> Float:
    """Veach 1997, section 9.2."""
    return 1 / (1 + square(other_pdf / pdf))


@kernel
def leaving(surface: SurfacePoint, hit: Hit, direction: Vec3, limit: Float, time: Float) -> Ray:
    """A ray skips the triangle that it leaves, unless instances share that triangle's number."""
    source = select(hit.instance == NOTHING, hit.primitive, NOTHING)
    return Ray(step_off(surface, direction), direction, limit, source, time)


@kernel
def media_towards(scene: PackedScene, surface: SurfacePoint, ray: Ray, stack: UInt, direction: Vec3) -> UInt:
    """Those of a ray that leaves the surface to which `ray` has come."""
    boundary = scene.appearances[surface.shape].boundary
    return media_beyond(scene.media, boundary, surface, stack, ray.direction, direction)


# Leaving the camera


@kernel
def start(scene: PackedScene, sampling: Sampling, number: Int, pixel: UInt, index: UInt) -> tuple[Ray, Path]:
    u = camera_numbers(sampling, SamplePoint(pixel, index))
    ray, weight = camera_ray(scene.camera, pixel, u.film, u.lens, u.time)
    path = Path(number, SamplePoint(pixel, index, u.held), ONE * weight, u.roulette + HALF_A_STEP)
    return ray, replace(path, media=scene.media.around_camera, distance_u=u.distance)


# Along a segment


@kernel
def travel(scene: PackedScene, hit: Hit, path: Path) -> tuple[Hit, Path]:
    """Dim the path by its medium, which may scatter it before it gets to the hit."""
    medium, may_scatter = innermost(scene.media, path.media), path.depth < scene.max_depth
    flight = free_flight(
        scene.media.rows[medium], path.throughput, hit.distance, path.distance_u, may_scatter
    )
    return (
        select(flight.scatters, Hit(flight.distance, scene.geometry.primitive_count + medium), hit),
        replace(path, throughput=path.throughput * flight.weight, distance_u=flight.u),
    )


@kernel
def _cannot_see_lights(scene: PackedScene, path: Path) -> Mask:
    return scene.hide_emitters & (path.pdf == CAMERA_PDF)


@kernel
def matters(scene: PackedScene, hit: Hit, path: Path) -> Mask:
    """Whether the end of this segment can give any light. At the greatest depth only emitters can."""
    sees_sky = scene.lighting.has_sky & ~_cannot_see_lights(scene, path)
    may_shine = is_lamp(scene, hit) | (path.depth < scene.max_depth) | GAPS
    return select(hit.primitive == NOTHING, sees_sky, may_shine) & (path.depth <= scene.max_depth)


@kernel
def passes_through(scene: PackedScene, hit: Hit, path: Path) -> Mask:
    """Whether the surface that was hit is not there for this path."""
    return _cannot_see_lights(scene, path) & (hit.primitive != NOTHING) & is_lamp(scene, hit)


@kernel
def rest_of(scene: PackedScene, ray: Ray, hit: Hit, active: Mask) -> Ray:
    """The same segment goes on behind the surface, so passing through costs no depth."""
    surface = surface_at(scene.geometry, ray, hit, active)
    return leaving(surface, hit, ray.direction, ray.limit - hit.distance, ray.time)


# Light that a ray runs into


@kernel
def _found_by_bounce(path: Path, radiance: Color, light_pdf: Float) -> Color:
    """Weighted against light sampling, which could have found it too."""
    return path.throughput * radiance * select(is_delta(path.pdf), 1.0, power_heuristic(path.pdf, light_pdf))


@kernel
def miss(scene: PackedScene, ray: Ray, path: Path) -> Color:
    """The light gathered by a path that leaves the scene."""
    sky = scene.lighting.sky(SkyQuery(ray.direction, Vec2(0, 0), False))
    return _found_by_bounce(path, sky.radiance, sky.pdf * scene.lighting.sky_probability)


@kernel
def _emission(
    scene: PackedScene, light: Int, surface: SurfacePoint, ray: Ray, hit: Hit, path: Path, active: Mask
) -> Color:
    lighting, light_pdf = scene.lighting, 0.0
    radiance = emitted(lighting.textures, lighting.lights[light], surface, -ray.direction)
    contested = active & ~is_delta(path.pdf) & is_lit(radiance)
    if any(contested):
        light_pdf = lamp_mis_pdf(
            lighting, light, hit.primitive, Receiver(ray.origin, path.facing), surface, contested
        )
    return select(active, _found_by_bounce(path, radiance, light_pdf), 0.0)


# Light that is sought: next-event estimation


@kernel
def _direct_light(path: Path, light: LightSample, bsdf: Evaluation) -> Color:
    """Weighted against BSDF sampling, which could have found it too."""
    weight = select(light.can_be_hit, power_heuristic(light.mis_pdf, bsdf.pdf), 1.0) / light.pdf
    return select(
        (light.pdf > 0) & (light.pdf < INFINITY), path.throughput * bsdf.value * light.radiance * weight, 0.0
    )


@kernel
def _shadow_ray(scene: PackedScene, surface: SurfacePoint, hit: Hit, light: LightSample, time: Float) -> Ray:
    endless = leaving(surface, hit, light.direction, INFINITY, time)
    if MEDIA:
        endless = replace(endless, limit=select(light.can_be_hit, INFINITY, scene.lighting.sun_distance))
    return select(
        light.is_endless, endless, replace(endless, direction=light.end - endless.origin, limit=SHADOW_REACH)
    )


@kernel
def dimmed(scene: PackedScene, ray: Ray, hit: Hit, shadow: Shadow) -> Color:
    """What the medium leaves of a shadow ray's light, as far as the hit."""
    if MEDIA:
        return shadow.light * medium_transmittance(
            scene.media, shadow.media, hit.distance * length(ray.direction)
        )
    return shadow.light


@kernel
def unshadowed(scene: PackedScene, ray: Ray, hit: Hit, shadow: Shadow) -> Color:
    is_clear = (hit.distance != BLOCKED) & (hit.primitive == NOTHING) if GAPS else hit.distance != BLOCKED
    return select(is_clear, dimmed(scene, ray, hit, shadow), 0.0)


# Going on


@kernel
def _bounced(path: Path, bounce: Bounce, facing: Vec3, u: VertexNumbers) -> Path:
    return replace(
        path,
        point=replace(path.point, held=u.held),
        throughput=path.throughput * bounce.weight,
        depth=path.depth + 1,
        pdf=bounce.pdf,
        eta=path.eta * bounce.eta,
        facing=facing,
        trail=NO_TRAIL,
        distance_u=u.distance,
    )


@kernel
def _greatest_survival(bounce: Bounce, vertex: Int) -> Float:
    """The chance of reaching a vertex falls as its inverse square, slower than light does in any room.

    With a fixed chance at each vertex, a room that is white enough has infinite variance, and comes out dark.
    """
    is_trapped = is_delta(bounce.pdf) & (largest(bounce.weight) * square(bounce.eta) > LOSSLESS)
    pace = select(is_trapped, vertex + (TRAPPED_PACE - LONG_PATH), vertex)
    return select(vertex > select(is_trapped, LONG_PATH, LONG_DIFFUSE_PATH), 1 - 2 / to_float(pace), 1.0)


@kernel
def _roulette(path: Path, bounce: Bounce, vertex: Int) -> tuple[Path, Mask]:
    """End dim paths at random and boost the rest (Arvo and Kirk 1990).

    One number, rescaled at each survival, serves the whole path, so path lengths are stratified too.
    """
    brightness = largest(abs(path.throughput)) * square(path.eta) / ROULETTE_THROUGHPUT
    survival = minimum(brightness, _greatest_survival(bounce, vertex) if any(vertex > LONG_PATH) else 1.0)
    boosted = replace(path, throughput=path.throughput / survival, roulette_u=path.roulette_u / survival)
    plays = vertex >= ROULETTE_DEPTH
    return select(plays, boosted, path), ~plays | (path.roulette_u < survival)


# One vertex


@kernel
def advance(scene: PackedScene, ray: Ray, hit: Hit, path: Path, u: VertexNumbers, active: Mask) -> Step:
    """Gather the light at the vertex that a ray has hit, and start the next segment."""
    surface, wo = surface_at(scene.geometry, ray, hit, active), -ray.direction
    appearance = scene.appearances[surface.shape]
    on_lamp, scatters = active & (appearance.light != NOTHING), active & (path.depth < scene.max_depth)

    emission = ZERO
    if any(on_lamp):
        emission = _emission(scene, appearance.light, surface, ray, hit, path, on_lamp)
    if not any(scatters):
        return Step(emission, Shadow(ZERO, path.number), ray, ray, path, False)

    # A rough interface makes one more choice after its direction. A hash serves, so no dimension is spent.
    spare_u = to_unit(mix(bits_of(u.bounce.x) + mix(bits_of(u.bounce.y))))
    facing = surface.shading_normal * select(
        appearance.only_reflects, copysign(1.0, dot(surface.shading_normal, wo)), 0.0
    )
    light = sample_light(
        scene.lighting,
        scene.geometry,
        Receiver(surface.point, facing),
        u.light,
        scatters & appearance.takes_light,
    )
    bsdf = scatter(
        scene.materials, appearance.material, surface, wo, light.direction, u.bounce, spare_u, active
    )
    crossings = select(scene.crossings_count, scene.max_depth - path.depth - 1, UNLIMITED)
    shadow = Shadow(_direct_light(path, light, bsdf.evaluation), path.number, crossings)

    onward = _bounced(path, bsdf.bounce, facing, u)
    if MEDIA:
        shadow = replace(shadow, media=media_towards(scene, surface, ray, path.media, light.direction))
        onward = replace(onward, media=media_towards(scene, surface, ray, path.media, bsdf.bounce.wi))
    alive = scatters & is_lit(onward.throughput)
    if any(scatters & (path.depth >= ROULETTE_DEPTH)):
        onward, survives = _roulette(onward, bsdf.bounce, path.depth)
        alive &= survives
    next_ray = leaving(surface, hit, bsdf.bounce.wi, INFINITY, ray.time)
    if any(onward.depth == scene.max_depth):
        alive &= (onward.depth < scene.max_depth) | may_find_light(scene.lighting, next_ray)
    return Step(emission, shadow, _shadow_ray(scene, surface, hit, light, ray.time), next_ray, onward, alive)
