"""Rays, hits, and points on surfaces."""

from tracer.lanes import INFINITY, Float, Int, Record, Vec2, Vec3, copysign, dot, kernel
from tracer.transport.switches import MOTION

NOTHING = -1
ROUNDING = 2.0**-20
"""A bound on the relative error of an intersection: sixteen float32 roundings."""


class Ray(Record):
    origin: Vec3
    direction: Vec3
    limit: Float = INFINITY
    """The ray ends at origin + limit * direction."""
    source: Int = NOTHING
    """The triangle that the ray leaves, and so cannot hit."""
    time: Float = MOTION.field(0.0)


class Hit(Record):
    distance: Float
    primitive: Int = NOTHING
    """Analytic shapes are numbered first, then triangles."""
    instance: Int = NOTHING


class SurfacePoint(Record):
    point: Vec3
    normal: Vec3
    shading_normal: Vec3
    error: Float
    """How far along the normal `point` may be from the true surface."""
    shape: Int
    uv: Vec2 = Vec2(0, 0)
    dp_du: Vec3 = Vec3(0, 0, 0)
    dp_dv: Vec3 = Vec3(0, 0, 0)
    vertex_color: Vec3 = Vec3(0, 0, 0)


@kernel
def step_off(surface: SurfacePoint, direction: Vec3) -> Vec3:
    """A point just clear of the surface, on the side that `direction` leaves by.

    The step follows the rounding error (Pharr et al. 2023, section 6.8), so it suits any scene scale.
    """
    return surface.point + surface.normal * copysign(surface.error, dot(surface.normal, direction))
