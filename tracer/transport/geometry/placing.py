"""Where analytic shapes and instances are at a ray's time."""

from tracer.lanes import Float, Int, kernel, replace, select, to_world, transform_point
from tracer.transport.geometry.analytic import Analytic, intersect_analytic
from tracer.transport.geometry.motion import composed, inverse_of, pose_at
from tracer.transport.geometry.rays import NOTHING, Ray
from tracer.transport.geometry.world import Geometry, Placement
from tracer.transport.switches import MOTION


@kernel
def placement_at(geometry: Geometry, instance: Int, time: Float) -> Placement:
    placement = geometry.instances[instance]
    if MOTION and any(placement.motion != NOTHING):
        pose = pose_at(geometry.motions[placement.motion], time)
        moved = replace(placement, inverse_axes=inverse_of(pose.axes), to_world=pose)
        return select(placement.motion != NOTHING, moved, placement)
    return placement


@kernel
def into_instance(placement: Placement, ray: Ray) -> Ray:
    """The direction is not normalised, so distances carry over."""
    origin = to_world(placement.inverse_axes, ray.origin - placement.to_world.origin)
    return Ray(origin, to_world(placement.inverse_axes, ray.direction))


@kernel
def analytic_at(geometry: Geometry, primitive: Int, time: Float) -> Analytic:
    shape = geometry.analytic[primitive]
    if MOTION and any(shape.motion != NOTHING):
        pose = pose_at(geometry.motions[shape.motion], time)
        axes, origin = composed(pose.axes, shape.axes), transform_point(pose, shape.origin)
        moved = replace(shape, inverse_axes=inverse_of(axes), origin=origin, axes=axes)
        return select(shape.motion != NOTHING, moved, shape)
    return shape


@kernel
def distance_to_analytic(geometry: Geometry, primitive: Int, ray: Ray) -> Float:
    return intersect_analytic(analytic_at(geometry, primitive, ray.time), ray)
