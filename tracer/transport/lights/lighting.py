"""All lights of a scene, and the choice among them."""

import dataclasses
import math

import numpy as np

from tracer import scene as model
from tracer.lanes import Bundle, Float, Int, Mask, Record, Table, Vec2, Vec3, kernel, replace, select
from tracer.scene.shapes import AnySurface
from tracer.transport.distributions import Distributions, pack_distributions, pick
from tracer.transport.geometry.analytic import FORMS, analytic_area
from tracer.transport.geometry.rays import NOTHING
from tracer.transport.geometry.world import Geometry, World
from tracer.transport.lights.area import sample_area
from tracer.transport.lights.base import AREA, NO_LIGHT, SKY, LightRow, LightSample
from tracer.transport.lights.punctual import pack_punctual, sample_punctual
from tracer.transport.lights.sky import Sky, SkyQuery, pack_sky
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Textures

EVEN_SHARE = 0.2
"""The share of samples spread evenly over the lights, so that a dim lamp near a surface is not starved."""


class Choice(Record):
    """A light, or one triangle of it."""

    light: Int
    primitive: Int


class Lighting(Bundle):
    lights: Table[LightRow]
    choices: Table[Choice]
    shares: Distributions
    sky: Sky
    has_sky: Mask
    sky_probability: Float
    textures: Textures
    sun_distance: Float
    """How much of an endless medium a directional light has to cross: the scene's diameter, as in pbrt."""


@dataclasses.dataclass(frozen=True)
class _Source:
    row: LightRow
    power: float
    primitives: range = range(NOTHING, 0)
    shares: np.ndarray | float = 1.0


def _area_source(shape: AnySurface, primitives: range, geometry: Geometry, textures: TextureSet) -> _Source:
    matrix, radius = shape.placement(), 0.0
    if isinstance(shape, model.Mesh):
        first = primitives.start - len(geometry.analytic)
        triangles = geometry.triangles.array[first : first + len(primitives)]
        a, b, c = (geometry.vertices.array["position"][triangles[corner]].astype(float) for corner in "abc")
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    else:
        areas = np.array([analytic_area(FORMS[shape.type], matrix)])
        radius = float(np.linalg.norm(matrix[:3, 0])) if isinstance(shape, model.Sphere) else 0.0
    area = max(areas.sum(), 1e-30)
    row = LightRow(textures.parameter(shape.emission), AREA, 0.0, 1 / area, radius, Vec3(*matrix[:3, 3]))
    power = math.pi * areas.sum() * textures.mean(shape.emission) * (1 + shape.emits_both_sides)
    return _Source(
        dataclasses.replace(row, both_sides=shape.emits_both_sides), power, primitives, areas / area
    )


def pack_lighting(
    scene: model.Scene, shapes: list[AnySurface], world: World, textures: TextureSet
) -> Lighting:
    """The shapes that emit become the first lights, in order. Lights are chosen mostly by their power."""
    sources = [
        _area_source(shape, primitives, world.geometry, textures)
        for shape, primitives in zip(shapes, world.primitives, strict=False)
        if shape.emission is not None
    ]
    backdrop = None
    for light in scene.lights:
        if isinstance(light, model.ConstantSky | model.EnvironmentMap):
            backdrop = light
        else:
            sources.append(_Source(*pack_punctual(light, textures, world.radius)))
    sky, sky_radiance = pack_sky(backdrop)
    sources.append(
        _Source(LightRow(textures.parameter((0, 0, 0)), SKY), math.pi**2 * world.radius**2 * sky_radiance)
    )

    power = np.array([source.power for source in sources])
    lit = power > 0
    probabilities = (1 - EVEN_SHARE) * power / (power.sum() or 1) + EVEN_SHARE * lit / max(lit.sum(), 1)
    chosen = np.flatnonzero(lit)
    choices = Table.zeros(Choice, sum(len(sources[number].primitives) for number in chosen))
    if len(choices):
        choices.array["light"] = np.repeat(chosen, [len(sources[number].primitives) for number in chosen])
        choices.array["primitive"] = np.concatenate([sources[number].primitives for number in chosen])
    rows = (dataclasses.replace(s.row, probability=p) for s, p in zip(sources, probabilities, strict=True))
    shares = pack_distributions(
        np.hstack([probabilities[n] * sources[n].shares for n in chosen] or [1])[None]
    )
    return Lighting(
        Table.of(LightRow, rows),
        choices.frozen(),
        shares,
        sky,
        backdrop is not None,
        probabilities[-1],
        textures.plugin,
        2 * world.radius,
    )


@kernel
def sample_light(lighting: Lighting, geometry: Geometry, origin: Vec3, u: Vec2, active: Mask) -> LightSample:
    """One pair of numbers chooses both the light and the point on it, so the two are stratified together."""
    if len(lighting.choices) == 0 or not any(active):
        return NO_LIGHT
    number, within = 0, u.x
    if len(lighting.choices) > 1:
        number, within = pick(lighting.shares, 0, u.x)
    choice = lighting.choices[number]
    light, u = lighting.lights[choice.light], Vec2(within, u.y)
    sample = NO_LIGHT
    if any(active & (light.kind == AREA)):
        sample = sample_area(
            geometry, lighting.textures, light, choice.primitive, origin, u, active & (light.kind == AREA)
        )
    if any(active & (light.kind != AREA) & (light.kind != SKY)):
        sample = select(light.kind == AREA, sample, sample_punctual(lighting.textures, light, origin))
    if any(active & (light.kind == SKY)):
        sky = lighting.sky(SkyQuery(origin, u, True))
        from_sky = LightSample(
            sky.direction, sky.radiance, sky.pdf * light.probability, True, is_endless=True
        )
        sample = select(light.kind == SKY, from_sky, sample)
    return replace(sample, pdf=select(active, sample.pdf, 0.0))
