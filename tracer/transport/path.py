"""One step of a path: the estimator itself (Kajiya 1986; Veach 1997, chapter 9).

Each vertex takes two pairs of numbers, one for the light and one for the bounce. A slot of the sampler holds
the same pair for two successive vertices, since those multiply in the estimate:

    slot 0: film, light 1    slot 2: bounce 1, bounce 2    slot 3: light 2, light 3    slot 4: bounce 3, 4 ...

Slot 1 holds the number for Russian roulette. With a lens, the lens takes the place of light 1, which moves
to slot 1.
"""

from tracer.lanes import (
    INFINITY,
    ONE,
    Color,
    Float,
    Int,
    Mask,
    Record,
    UInt,
    Vec2,
    bits_of,
    kernel,
    largest,
    minimum,
    replace,
    select,
    square,
)
from tracer.samplers.base import Replicate, Sample, draw
from tracer.samplers.hashing import mix, to_unit
from tracer.transport.camera import camera_ray
from tracer.transport.geometry.rays import NOTHING, Hit, Ray, Surface, step_off
from tracer.transport.geometry.tracing import surface_at
from tracer.transport.lights.area import area_pdf, emitted
from tracer.transport.lights.base import LightSample
from tracer.transport.lights.lighting import sample_light
from tracer.transport.lights.sky import SkyQuery
from tracer.transport.materials.base import MIRROR_LIKE, Evaluation
from tracer.transport.materials.library import scatter
from tracer.transport.packing import PackedScene

CAMERA_SLOT, EXTRAS_SLOT = 0, 1
ROULETTE_DEPTH = 3
ROULETTE_THROUGHPUT = 0.25
"""Dimmer paths play roulette. Boosting survivors all the way to 1 would cost more in noise than it saves."""
LONG_PATH, MAX_SURVIVAL = 16, 0.95
"""Even a path that loses nothing must end."""
SHADOW_REACH = 1 - 1e-4
"""Shadow rays stop just short of the light, which would otherwise shadow itself."""


class Path(Record):
    """What a path carries besides its ray."""

    number: Int
    pixel: UInt
    index: UInt
    throughput: Color
    pdf: Float
    """Of the latest direction."""
    held_u: Vec2
    """The second half of the latest slot."""
    roulette_u: Float
    eta: Float = 1.0
    """The product of the refractions so far."""


class Step(Record):
    emission: Color
    """Light that the path has run into."""
    shadow_ray: Ray
    direct: Color
    """Light that arrives unless the shadow ray is blocked."""
    ray: Ray
    path: Path
    alive: Mask


@kernel
def power_heuristic(pdf: Float, other_pdf: Float) -> Float:
    return 1 / (1 + square(other_pdf / pdf))


@kernel
def start_path(
    scene: PackedScene, sampler: Replicate, number: Int, pixel: UInt, index: UInt
) -> tuple[Ray, Path]:
    u = extra = draw(sampler, pixel, index, CAMERA_SLOT)
    if scene.max_depth > ROULETTE_DEPTH or scene.camera.aperture_radius > 0:
        extra = draw(sampler, pixel, index, EXTRAS_SLOT)
    # The film shares its slot with the lens if there is one, and otherwise with the first light sample.
    light_u = extra.second if scene.camera.aperture_radius > 0 else u.second
    ray, weight = camera_ray(scene.camera, pixel, u.first, u.second)
    return ray, Path(number, pixel, index, ONE * weight, MIRROR_LIKE, light_u, extra.first.x + 2.0**-25)


@kernel
def numbers_for(sampler: Replicate, path: Path, depth: int) -> Sample:
    return draw(sampler, path.pixel, path.index, EXTRAS_SLOT + depth)


@kernel
def is_lamp(scene: PackedScene, hit: Hit) -> Mask:
    return (hit.primitive != NOTHING) & ((scene.routes[hit.primitive] & 1) != 0)


@kernel
def look_past(scene: PackedScene, ray: Ray, hit: Hit, active: Mask) -> Ray:
    """The rest of a camera ray, behind a lamp that is hidden from it."""
    behind = step_off(surface_at(scene.geometry, ray, hit, active), ray.direction)
    return Ray(behind, ray.direction, ray.limit - hit.distance, hit.primitive)


@kernel
def sees_sky(scene: PackedScene, depth: int) -> Mask:
    return scene.lighting.has_sky & ((depth > 1) | ~scene.hide_emitters)


@kernel
def _found_by_bounce(path: Path, radiance: Color, light_pdf: Float) -> Color:
    return (
        path.throughput
        * radiance
        * select(path.pdf == MIRROR_LIKE, 1.0, power_heuristic(path.pdf, light_pdf))
    )


@kernel
def escape(scene: PackedScene, ray: Ray, path: Path) -> Color:
    """The light gathered by a path that leaves the scene."""
    sky = scene.lighting.sky(SkyQuery(ray.direction, path.held_u, False))
    return _found_by_bounce(path, sky.radiance, sky.pdf * scene.lighting.sky_probability)


@kernel
def _direct_light(path: Path, light: LightSample, bsdf: Evaluation) -> Color:
    """Next-event estimation, weighted against BSDF sampling (Veach 1997, section 9.2)."""
    weight = select(light.can_be_hit, power_heuristic(light.pdf, bsdf.pdf), 1.0) / light.pdf
    return select(
        (light.pdf > 0) & (light.pdf < INFINITY), path.throughput * bsdf.value * light.radiance * weight, 0.0
    )


@kernel
def _shadow_ray(surface: Surface, light: LightSample, source: Int) -> Ray:
    origin = step_off(surface, light.direction)
    endless = Ray(origin, light.direction, INFINITY, source)
    return select(light.is_endless, endless, Ray(origin, light.end - origin, SHADOW_REACH, source))


@kernel
def _roulette(path: Path, depth: int) -> tuple[Path, Mask]:
    """End dim paths at random and boost the rest (Arvo and Kirk 1990).

    One number, rescaled at each survival, serves the whole path, so path lengths are stratified too.
    """
    survival = minimum(
        largest(abs(path.throughput)) * square(path.eta) / ROULETTE_THROUGHPUT,
        select(depth > LONG_PATH, MAX_SURVIVAL, 1.0),
    )
    boosted = replace(path, throughput=path.throughput / survival, roulette_u=path.roulette_u / survival)
    return boosted, path.roulette_u < survival


@kernel
def advance(scene: PackedScene, ray: Ray, hit: Hit, path: Path, u: Sample, depth: int, active: Mask) -> Step:
    """Shade the end of a path's segment number `depth`, counted from 1, and start the next."""
    surface, wo = surface_at(scene.geometry, ray, hit, active), -ray.direction
    appearance = scene.appearances[surface.shape]

    emission = Color(0, 0, 0)
    if any(active & (appearance.light != NOTHING)):
        lamp = scene.lighting.lights[appearance.light]
        radiance = emitted(scene.lighting.textures, lamp, surface, wo)
        emission = select(
            appearance.light != NOTHING,
            _found_by_bounce(path, radiance, area_pdf(lamp, ray.origin, surface)),
            0.0,
        )
    if depth >= scene.max_depth:
        return Step(emission, ray, Color(0, 0, 0), ray, path, False)

    light_u, bounce_u = (path.held_u, u.first) if depth & 1 else (u.first, path.held_u)
    spare_u = to_unit(mix(bits_of(bounce_u.x) + mix(bits_of(bounce_u.y))))
    light = sample_light(
        scene.lighting, scene.geometry, surface.point, light_u, active & appearance.takes_light
    )
    bsdf = scatter(
        scene.materials, appearance.material, surface, wo, light.direction, bounce_u, spare_u, active
    )
    direct = _direct_light(path, light, bsdf.light)

    bounce, source = bsdf.bounce, select(hit.instance == NOTHING, hit.primitive, NOTHING)
    path = replace(
        path,
        throughput=path.throughput * bounce.weight,
        pdf=bounce.pdf,
        eta=path.eta * bounce.eta,
        held_u=u.second,
    )
    alive = active & is_lit(path.throughput)
    if depth >= ROULETTE_DEPTH:
        path, survives = _roulette(path, depth)
        alive &= survives
    onward = Ray(step_off(surface, bounce.wi), bounce.wi, INFINITY, source)
    return Step(emission, _shadow_ray(surface, light, source), direct, onward, path, alive)


@kernel
def is_lit(color: Color) -> Mask:
    """True for NaN as well, which must reach the film to be counted."""
    return (color.x != 0) | (color.y != 0) | (color.z != 0)
