"""Lights without extent: points, spots and directional lights."""

import math
from typing import Any

import numpy as np

from tracer import scene as model
from tracer.lanes import (
    PI,
    Affine,
    Float,
    Vec2,
    Vec3,
    atan2,
    clamp,
    dot,
    kernel,
    maximum,
    normalize,
    select,
    sqrt,
    square,
    to_world,
    unit_circle,
)
from tracer.transport.lights.base import DIRECTIONAL, POINT, SPOT, LightRow, LightSample
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Site, Textures, color_at

WHITE = (1, 1, 1)
LINEAR, SMOOTHSTEP, SQUARED, QUARTIC = range(4)
FALLOFFS = {None: LINEAR, "smoothstep": SMOOTHSTEP, "squared": SQUARED, "quartic": QUARTIC}


def pack_punctual(light: Any, textures: TextureSet, scene_radius: float) -> tuple[LightRow, float]:
    """The light, and roughly its power."""
    if isinstance(light, model.DirectionalLight):
        towards = Vec3(*np.negative(light.direction) / np.linalg.norm(light.direction))
        row = LightRow(
            textures.parameter(WHITE), DIRECTIONAL, position=towards, intensity=Vec3(*light.irradiance)
        )
        return row, math.pi * scene_radius**2 * textures.mean(light.irradiance)
    if isinstance(light, model.PointLight):
        row = LightRow(
            textures.parameter(WHITE), POINT, position=Vec3(*light.position), intensity=Vec3(*light.intensity)
        )
        return row, 4 * math.pi * textures.mean(light.intensity)
    cutoff = math.radians(light.cutoff_angle)
    beam = 0.75 * cutoff if light.beam_width is None else math.radians(light.beam_width)
    row = LightRow(
        textures.parameter(light.texture),
        SPOT,
        position=Affine.of(light.transform).origin,
        intensity=Vec3(*light.intensity),
        inverse_axes=Affine.of(np.linalg.inv(light.transform)).axes,
        angles=Vec2(beam, cutoff),
        frustum=math.tan(cutoff),
        falloff=FALLOFFS[light.falloff],
    )
    solid_angle = 2 * math.pi * (1 - math.cos((beam + cutoff) / 2))
    return row, solid_angle * textures.mean(light.intensity) * textures.mean(light.texture)


@kernel
def _cosine_drop(inner: Float, outer: Float) -> Float:
    """Half of cos(inner) - cos(outer), as a product that keeps its digits in a narrow beam."""
    return unit_circle((outer + inner) / (4 * PI)).y * unit_circle((outer - inner) / (4 * PI)).y


@kernel
def _fade(light: LightRow, angle: Float) -> Float:
    beam, cutoff = light.angles.x, light.angles.y
    fade = clamp((cutoff - angle) / (cutoff - beam), 0.0, 1.0)
    if any(light.falloff != LINEAR):
        ramp = clamp(_cosine_drop(angle, cutoff) / _cosine_drop(beam, cutoff), 0.0, 1.0)
        rest = select(
            light.falloff == SMOOTHSTEP, 3 - 2 * ramp, select(light.falloff == QUARTIC, square(ramp), 1.0)
        )
        fade = select((light.falloff != LINEAR) & (beam < cutoff), square(ramp) * rest, fade)
    return fade


@kernel
def sample_punctual(textures: Textures, light: LightRow, origin: Vec3) -> LightSample:
    is_endless = light.kind == DIRECTIONAL
    offset = select(is_endless, light.position, light.position - origin)
    radiance = light.intensity / maximum(dot(offset, offset), 1e-20)
    if any(light.kind == SPOT):
        local = to_world(light.inverse_axes, -offset)
        fade = _fade(light, atan2(sqrt(square(local.x) + square(local.y)), local.z))
        uv = 0.5 + Vec2(local.x, local.y) * (0.5 / (local.z * light.frustum))
        shape = select(fade > 0, color_at(textures, light.radiance, Site(uv)) * fade, 0.0)
        radiance *= select(light.kind == SPOT, shape, 1.0)
    return LightSample(normalize(offset), radiance, 1.0, 0.0, False, light.position, is_endless)
