"""All lights of a scene, and the choice among them."""

from tracer.lanes import (
    INFINITY,
    Bundle,
    Float,
    Int,
    Mask,
    Record,
    Table,
    Vec2,
    Vec3,
    kernel,
    replace,
    select,
)
from tracer.transport.distributions import Distributions, pick
from tracer.transport.geometry.rays import NOTHING, Ray, SurfacePoint
from tracer.transport.geometry.traversal import Child, cross_boxes, slabs_of
from tracer.transport.geometry.world import Geometry
from tracer.transport.lights.area import area_pdf, sample_area
from tracer.transport.lights.base import AREA, NO_LIGHT, SKY, LightRow, LightSample
from tracer.transport.lights.flat import FlatLamps, FlatQuery
from tracer.transport.lights.punctual import sample_punctual
from tracer.transport.lights.sky import Sky, SkyQuery
from tracer.transport.lights.tree import LightTree, TreeQuery
from tracer.transport.textures import Textures

IN_TREE = -1


class LightPart(Record):
    """A light, or one triangle or rectangle of it."""

    light: Int
    primitive: Int
    probability: Float
    """Of choosing it, or else the tree that holds it."""
    inverse_area: Float
    is_flat: Mask
    """Whether `flat.py` samples it."""


class Lighting(Bundle):
    lights: Table[LightRow]
    parts: Table[LightPart]
    part_of: Table[Int]
    shares: Distributions
    entries: Table[Int]
    """For each share, its part or IN_TREE."""
    tree: LightTree
    has_tree: Mask
    flat: FlatLamps
    sky: Sky
    has_sky: Mask
    sky_probability: Float
    textures: Textures
    lamps_centre: Vec3
    lamps_half_size: Vec3
    """Of a box around all shapes that emit."""
    sun_distance: Float
    """How much of an endless medium a directional light has to cross: the scene's diameter, as in pbrt."""


class Receiver(Record):
    """A point for which light is sought."""

    point: Vec3
    facing: Vec3
    """The normal of the side that takes light, or zero if both may."""


@kernel
def may_find_light(lighting: Lighting, ray: Ray) -> Mask:
    box = Child(lighting.lamps_centre, lighting.lamps_half_size, 0)
    _, crosses = cross_boxes(box, slabs_of(ray), INFINITY)
    return lighting.has_sky | crosses


@kernel
def _choose(lighting: Lighting, receiver: Receiver, u: Float, active: Mask) -> tuple[Int, Float, Float]:
    """A part, its probability within the tree, and what is left of `u`."""
    number, probability = 0, 1.0
    if len(lighting.entries) > 1:
        number, u = pick(lighting.shares, 0, u)
    if lighting.has_tree:
        number = lighting.entries[number]
        in_tree = number == IN_TREE
        found = lighting.tree(TreeQuery(receiver.point, receiver.facing, u, NOTHING, active & in_tree))
        number, probability, u = select(in_tree, found.part, number), found.probability, found.u
    return number, probability, u


@kernel
def sample_light(
    lighting: Lighting, geometry: Geometry, receiver: Receiver, u: Vec2, active: Mask
) -> LightSample:
    """One pair of numbers chooses both the light and the point on it, so the two are stratified together."""
    if len(lighting.parts) == 0 or not any(active):
        return NO_LIGHT
    number, in_tree, within = _choose(lighting, receiver, u.x, active)
    part, origin, u = lighting.parts[number], receiver.point, Vec2(within, u.y)
    probability = part.probability * in_tree
    active &= probability > 0
    sample = NO_LIGHT
    if any(active & part.is_flat):
        sample = lighting.flat(
            FlatQuery(number, part.light, origin, receiver.facing, u, origin, True, active & part.is_flat)
        )
    if any(active & ~part.is_flat):
        light = replace(lighting.lights[part.light], inverse_area=part.inverse_area)
        sample = select(
            part.is_flat,
            sample,
            _sample_other(lighting, geometry, light, part.primitive, origin, u, active & ~part.is_flat),
        )
    return replace(
        sample, pdf=select(active, sample.pdf * probability, 0.0), mis_pdf=sample.mis_pdf * probability
    )


@kernel
def _sample_other(
    lighting: Lighting,
    geometry: Geometry,
    light: LightRow,
    primitive: Int,
    origin: Vec3,
    u: Vec2,
    active: Mask,
) -> LightSample:
    sample = NO_LIGHT
    if any(active & (light.kind == AREA)):
        sample = sample_area(
            geometry, lighting.textures, light, primitive, origin, u, active & (light.kind == AREA)
        )
    if any(active & (light.kind != AREA) & (light.kind != SKY)):
        sample = select(light.kind == AREA, sample, sample_punctual(lighting.textures, light, origin))
    if any(active & (light.kind == SKY)):
        sky = lighting.sky(SkyQuery(origin, u, True))
        from_sky = LightSample(sky.direction, sky.radiance, sky.pdf, sky.pdf, True, is_endless=True)
        sample = select(light.kind == SKY, from_sky, sample)
    return sample


@kernel
def lamp_mis_pdf(
    lighting: Lighting, light: Int, primitive: Int, receiver: Receiver, surface: SurfacePoint, active: Mask
) -> Float:
    """The `mis_pdf` that `sample_light` would give to this point of a lamp."""
    lamp = lighting.lights[light]
    number = lighting.part_of[lamp.first_piece + primitive]
    part, active = lighting.parts[number], active & (lamp.probability > 0)
    pdf = area_pdf(replace(lamp, inverse_area=part.inverse_area), receiver.point, surface)
    if any(active & part.is_flat):
        query = FlatQuery(
            number,
            light,
            receiver.point,
            receiver.facing,
            Vec2(0, 0),
            surface.point,
            False,
            active & part.is_flat,
        )
        pdf = select(part.is_flat, lighting.flat(query).mis_pdf, pdf)
    probability = part.probability
    if lighting.has_tree:
        probability *= lighting.tree(
            TreeQuery(receiver.point, receiver.facing, 0.0, number, active)
        ).probability
    return select(active & (probability > 0), pdf * probability, 0.0)
