"""Shapes that emit. Spheres are sampled by the cone that they fill, and the others by area."""

from tracer.lanes import (
    PI,
    Float,
    Int,
    Mask,
    Vec2,
    Vec3,
    dot,
    frame_around,
    kernel,
    largest,
    length,
    normalize,
    replace,
    safe_sqrt,
    select,
    square,
    to_world,
)
from tracer.transport.geometry.analytic import analytic_surface, sample_analytic
from tracer.transport.geometry.meshes import painted, triangle_surface
from tracer.transport.geometry.rays import ROUNDING, SurfacePoint, step_off
from tracer.transport.geometry.world import Geometry
from tracer.transport.lights.base import LightRow, LightSample
from tracer.transport.textures import Textures, color_at, site_of
from tracer.transport.warps import square_to_cap, square_to_triangle


@kernel
def _cone_height(light: LightRow, origin: Vec3) -> Float:
    """1 - cos of the half angle that a sphere fills, in a form that keeps its digits. Zero from inside."""
    offset = light.position - origin
    sin2 = square(light.radius) / dot(offset, offset)
    return select(sin2 < 0.999, sin2 / (1 + safe_sqrt(1 - sin2)), 0.0)


@kernel
def _sample_cone(light: LightRow, origin: Vec3, u: Vec2) -> Vec3:
    """The offset from a sphere's centre to the point hit by a direction uniform in its cone."""
    offset = light.position - origin
    distance = length(offset)
    direction = square_to_cap(u, _cone_height(light, origin))
    sin2 = square(direction.x) + square(direction.y)
    half_chord = safe_sqrt(square(light.radius) - square(distance) * sin2)
    reach = distance * direction.z - half_chord
    local = Vec3(direction.x * reach, direction.y * reach, -distance * sin2 - half_chord * direction.z)
    return to_world(frame_around(offset / distance), local)


@kernel
def area_pdf(light: LightRow, origin: Vec3, surface: SurfacePoint) -> Float:
    """The density per solid angle with which `sample_area` at `origin` finds this point."""
    offset = surface.point - origin
    pdf = light.inverse_area * dot(offset, offset) / abs(dot(surface.normal, normalize(offset)))
    if any(light.radius > 0):
        height = _cone_height(light, origin)
        pdf = select(height > 0, 1 / (2 * PI * height), pdf)
    return pdf


@kernel
def emitted(textures: Textures, light: LightRow, surface: SurfacePoint, wo: Vec3) -> Vec3:
    return select(
        (dot(surface.shading_normal, wo) > 0) | light.both_sides,
        color_at(textures, light.radiance, site_of(surface)),
        0.0,
    )


@kernel
def sample_area(
    geometry: Geometry,
    textures: Textures,
    light: LightRow,
    primitive: Int,
    origin: Vec3,
    u: Vec2,
    active: Mask,
) -> LightSample:
    is_analytic = primitive < len(geometry.analytic)
    with_uv = any(active & (light.radiance.texture >= 0))
    surface = SurfacePoint(origin, origin, origin, 0.0, 0)
    if any(active & is_analytic):
        shape = geometry.analytic[primitive]
        point = sample_analytic(shape.form, u)
        if any(light.radius > 0):
            in_cone = to_world(shape.inverse_axes, _sample_cone(light, origin, u))
            point = select(_cone_height(light, origin) > 0, in_cone, point)
        surface = analytic_surface(shape, point, with_uv)
    if any(active & ~is_analytic):
        triangle = geometry.triangles[primitive - len(geometry.analytic)]
        a, b, c = geometry.vertices[triangle.a], geometry.vertices[triangle.b], geometry.vertices[triangle.c]
        surface = select(is_analytic, surface, triangle_surface(a, b, c, square_to_triangle(u), 0, with_uv))
    if with_uv:
        triangle = geometry.triangles[primitive - len(geometry.analytic)]
        surface = painted(surface, geometry.colors, triangle, square_to_triangle(u))
    direction = normalize(surface.point - origin)
    radiance = emitted(textures, light, surface, -direction)
    # A shadow ray from afar is no more exact than its length allows.
    blurred = replace(surface, error=surface.error + ROUNDING * largest(abs(surface.point - origin)))
    pdf = area_pdf(light, origin, surface)
    return LightSample(direction, radiance, pdf, pdf, True, step_off(blurred, -direction))
