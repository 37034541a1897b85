"""Homogeneous media: which one a ray is in, how much light it lets through, and where a ray scatters.

A ray carries a stack of the media around it, as digits of one word, with the innermost last. An empty stack
stands for the scene's own medium, number 0.
"""

import numpy as np

from tracer import scene as model
from tracer.lanes import (
    BELOW_ONE,
    Bundle,
    Color,
    Float,
    Int,
    Mask,
    Record,
    Table,
    UInt,
    Vec3,
    clamp,
    copysign,
    dot,
    exp,
    kernel,
    log,
    maximum,
    minimum,
    select,
    to_int,
)
from tracer.scene.enclosing import shapes_around
from tracer.scene.media import VACUUM
from tracer.scene.shapes import AnySurface
from tracer.transport.geometry.rays import NOTHING, SurfacePoint

FARTHEST = 1e25
"""Stands for infinity, which a coefficient of zero would turn into NaN."""
TOLERANCE, MOST_STEPS = 1e-5, 32


class Coefficients(Record):
    extinction: Color
    scattering: Color


class Boundary(Record):
    interior: Int
    """NOTHING if the shape parts no media."""
    exterior: Int
    """NOTHING for whatever the shape stands in."""


class Media(Bundle):
    rows: Table[Coefficients]
    digit: UInt
    """How many bits a medium takes in a stack."""
    around_camera: UInt


class MediumSet:
    """Numbers the media of a scene."""

    def __init__(self, scene: model.Scene) -> None:
        self._scene, self._bounds = scene, [shape for shape in scene.surfaces() if shape.parts_media]
        found = [medium for s in self._bounds for medium in (s.interior or VACUUM, s.exterior) if medium]
        self.members = list(dict.fromkeys([scene.medium or VACUUM, *found])) if scene.medium or found else []
        self._numbers = {medium: number for number, medium in enumerate(self.members)}

    def boundary(self, shape: AnySurface) -> Boundary:
        if not shape.parts_media:
            return Boundary(NOTHING, NOTHING)
        exterior = self._numbers[shape.exterior] if shape.exterior else NOTHING
        return Boundary(self._numbers[shape.interior or VACUUM], exterior)

    def packed(self) -> Media:
        digit, stack = max(len(self.members) - 1, 1).bit_length(), 0
        # Where a shape names both sides, the scene's medium is the camera's, as pbrt and Mitsuba have it.
        if any(shape.exterior is None for shape in self._bounds):
            position = self._scene.camera.transform[:3, 3]
            for shape in shapes_around(position, self._scene, lambda s: s.parts_media and s.exterior is None):
                stack = (stack << digit | self.boundary(shape).interior) & 0xFFFFFFFF
        rows = (Coefficients(Color(*np.add(m.sigma_a, m.sigma_s)), Color(*m.sigma_s)) for m in self.members)
        return Media(Table.of(Coefficients, rows), digit, stack)


@kernel
def innermost(media: Media, stack: UInt) -> Int:
    return to_int(stack - (stack >> media.digit << media.digit))


@kernel
def media_beyond(
    media: Media, boundary: Boundary, surface: SurfacePoint, stack: UInt, incoming: Vec3, outgoing: Vec3
) -> UInt:
    """The stack of a ray that leaves a surface, from that of the ray that came to it."""
    outward = surface.normal * copysign(1.0, dot(surface.normal, surface.shading_normal))
    from_inside = (dot(outward, incoming) > 0) & (innermost(media, stack) == boundary.interior)
    outside = select(from_inside, stack >> media.digit, stack)
    outside = select(boundary.exterior == NOTHING, outside, boundary.exterior)
    beyond = select(dot(outward, outgoing) > 0, outside, outside << media.digit | boundary.interior)
    return select(boundary.interior == NOTHING, stack, beyond)


@kernel
def _decay(rates: Color, distance: Float) -> Color:
    depth = rates * minimum(distance, FARTHEST)
    return Color(exp(-depth.x), exp(-depth.y), exp(-depth.z))


@kernel
def medium_transmittance(media: Media, stack: UInt, distance: Float) -> Color:
    """Beer's law."""
    return _decay(media.rows[innermost(media, stack)].extinction, distance)


class Flight(Record):
    scatters: Mask
    distance: Float
    weight: Color
    u: Float
    """Made uniform again for the rest of the segment, if the ray gets to the end."""


@kernel
def _distance_with_survival(rates: Color, shares: Color, survival: Float, active: Mask) -> Float:
    """Newton's method on the logarithm, which is convex, so it never overshoots. Grey takes one step."""
    distance, goal, steps = 0.0, log(survival), 0
    left, excess = shares, -goal
    while any(active) and steps < MOST_STEPS:
        distance = select(active, distance + excess * (left.x + left.y + left.z) / dot(left, rates), distance)
        left = shares * _decay(rates, distance)
        excess = log(left.x + left.y + left.z) - goal
        active, steps = active & (excess > TOLERANCE), steps + 1
    return distance


@kernel
def free_flight(medium: Coefficients, throughput: Color, limit: Float, u: Float, may_scatter: Mask) -> Flight:
    """Where a ray scatters before `limit`, if it does.

    The density is a mixture of the three channels' own, in the proportions of the throughput. It is
    inverted as a whole, so the distance rises smoothly with `u`, and a sampler's strata survive.
    """
    rates = select(may_scatter, medium.extinction, 0.0)
    rates = Color(
        select(medium.scattering.x > 0, rates.x, 0.0),
        select(medium.scattering.y > 0, rates.y, 0.0),
        select(medium.scattering.z > 0, rates.z, 0.0),
    )
    shares = abs(throughput) + 1e-30
    shares /= shares.x + shares.y + shares.z
    passing = dot(shares, _decay(rates, limit))
    scatters = (1 - u > passing) & (dot(shares, rates) > 0)
    distance = select(
        scatters, minimum(_distance_with_survival(rates, shares, 1 - u, scatters), limit), limit
    )
    density = select(scatters, dot(shares * rates, _decay(rates, distance)), passing)
    weight = (
        _decay(medium.extinction, distance)
        * select(scatters, medium.scattering, 1.0)
        / maximum(density, 1e-37)
    )
    return Flight(scatters, distance, weight, clamp(1 - (1 - u) / passing, 0.0, BELOW_ONE))
