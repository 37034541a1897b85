"""Rays from the camera, with the pixel filter sampled rather than splatted (Ernst et al. 2006).

A sample then belongs to one pixel only, which is what makes per-pixel variance meaningful.
"""

import numpy as np

from tracer.lanes import (
    Bundle,
    Float,
    Mask,
    Record,
    Table,
    UInt,
    Vec2,
    Vec3,
    clamp,
    kernel,
    length,
    lerp,
    to_float,
    to_int,
    to_world,
    transform_point,
)
from tracer.scene import Camera, Film, Filter
from tracer.transport.geometry.motion import Motion, pack_motions, pose_at
from tracer.transport.geometry.rays import Ray
from tracer.transport.switches import MOTION
from tracer.transport.warps import square_to_disk

FILTER_SEGMENTS = 1024


class Segment(Record):
    """A stretch of the filter that holds an equal share of its absolute value."""

    start: Float
    width: Float
    weight: Float


class PackedCamera(Bundle):
    motion: Table[Motion]
    shutter: Vec2
    """When it opens and closes."""
    corner: Vec2
    """The film's top left corner, one unit in front of the camera."""
    pixel_size: Vec2
    orthographic: Mask
    aperture_radius: Float
    focus_distance: Float
    near_clip: Float
    far_clip: Float
    filter_x: Table[Segment]
    filter_y: Table[Segment]


def filter_profile(pixel_filter: Filter, points: int, axis: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The edges of equal steps across the filter's support, and its value in each step."""
    radii = {
        "box": 0.5,
        "tent": pixel_filter.radius,
        "gaussian": 4 * pixel_filter.stddev,
        "lanczos": pixel_filter.lobes,
    }
    radius = pixel_filter.extent[axis] if pixel_filter.extent else radii.get(pixel_filter.type, 2)
    edges = np.linspace(-radius, radius, points + 1)
    x = np.abs(edges[:-1] + edges[1:]) / 2
    match pixel_filter.type:
        case "box":
            return edges, np.ones_like(x)
        case "tent":
            return edges, radius - x
        case "gaussian":
            bell = np.exp(-0.5 * (np.append(x, radius) / pixel_filter.stddev) ** 2)
            return edges, bell[:-1] - bell[-1]
        case "lanczos":
            return edges, np.sinc(x) * np.sinc(x / pixel_filter.lobes)
    x *= 2 / radius
    # Mitchell and Netravali 1988, equation 8.
    b, c = (pixel_filter.b, pixel_filter.c) if pixel_filter.type == "mitchell" else (0, 0.5)
    inner = np.polyval([12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b], x)
    outer = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], x)
    return edges, np.where(x < 1, inner, outer)


def _pack_filter(pixel_filter: Filter, axis: int) -> Table[Segment]:
    edges, values = filter_profile(pixel_filter, 16 * FILTER_SEGMENTS, axis)
    mass, signed = (np.append(0, np.cumsum(part)) for part in (np.abs(values), values))
    bounds = np.interp(np.linspace(0, mass[-1], FILTER_SEGMENTS + 1), mass, edges)
    table = Table.zeros(Segment, FILTER_SEGMENTS)
    table.array["start"], table.array["width"] = bounds[:-1], np.diff(bounds)
    table.array["weight"] = np.diff(np.interp(bounds, edges, signed)) * FILTER_SEGMENTS / signed[-1]
    return table


def pack_camera(camera: Camera, film: Film) -> PackedCamera:
    pixel_aspect, filter_x = camera.pixel_aspect or 1.0, _pack_filter(film.filter, 0)
    width = 2 * camera.half_width(pixel_aspect * film.width / film.height)
    height = width * film.height / film.width / pixel_aspect
    # Seen from behind the camera, +x points left.
    corner = Vec2(
        width * (0.5 - camera.principal_point_offset_x), height * (0.5 - camera.principal_point_offset_y)
    )
    end = camera.transform if camera.end_transform is None else camera.end_transform
    return PackedCamera(
        motion=pack_motions(camera.transform[None], end[None]),
        shutter=Vec2(*camera.shutter or (0, 1)),
        corner=corner,
        pixel_size=Vec2(width / film.width, width / film.width / pixel_aspect),
        orthographic=camera.type == "orthographic",
        aperture_radius=camera.aperture_radius,
        focus_distance=camera.focus_distance or 1.0,
        near_clip=camera.near_clip,
        far_clip=min(camera.far_clip, 1e30),
        filter_x=filter_x,
        filter_y=_pack_filter(film.filter, 1) if film.filter.extent else filter_x,
    )


@kernel
def sample_filter(segments: Table[Segment], u: Float) -> tuple[Float, Float]:
    """An offset from the pixel's centre along one axis, and its weight."""
    position = u * FILTER_SEGMENTS
    index = to_int(position)
    segment = segments[index]
    return segment.start + segment.width * (position - index), segment.weight


@kernel
def camera_ray(
    camera: PackedCamera, pixel: UInt, film_u: Vec2, lens_u: Vec2, time_u: Float
) -> tuple[Ray, Float]:
    """A ray through the pixel, and the filter's weight for it."""
    offset_x, weight_x = sample_filter(camera.filter_x, film_u.x)
    offset_y, weight_y = sample_filter(camera.filter_y, film_u.y)
    centre = Vec2(to_float(to_int(pixel & 0xFFFF)), to_float(to_int(pixel >> 16))) + 0.5
    on_film = camera.corner - centre * camera.pixel_size - Vec2(offset_x, offset_y) * camera.pixel_size

    start, slope = Vec2(0, 0), on_film
    if camera.orthographic:
        start, slope = on_film, Vec2(0, 0)
    elif camera.aperture_radius > 0:
        start = camera.aperture_radius * square_to_disk(lens_u)
        slope = on_film - start / camera.focus_distance

    time, pose = 0.0, camera.motion[0].start
    if MOTION:
        time = clamp(lerp(camera.shutter.x, camera.shutter.y, time_u), 0.0, 1.0)
        pose = pose_at(camera.motion[0], time)
    step = to_world(pose.axes, Vec3(slope.x, slope.y, 1))
    origin = transform_point(pose, Vec3(start.x, start.y, 0)) + step * camera.near_clip
    stride = length(step)
    limit = stride * (camera.far_clip - camera.near_clip)
    return Ray(origin, step / stride, limit, time=time), weight_x * weight_y
