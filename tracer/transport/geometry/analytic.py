"""Rectangles, disks, cubes, spheres and cylinders, each intersected in its own unit space."""

import numpy as np

from tracer.lanes import (
    INFINITY,
    PI,
    UP,
    Affine,
    Float,
    Frame,
    Int,
    Mask,
    Record,
    Vec2,
    Vec3,
    atan2,
    copysign,
    dot,
    kernel,
    largest,
    maximum,
    minimum,
    normalize,
    replace,
    select,
    smallest,
    sqrt,
    to_local,
    to_world,
    transform_point,
    unit_circle,
)
from tracer.transport.geometry.rays import NOTHING, ROUNDING, Ray, SurfacePoint
from tracer.transport.warps import square_to_cap, square_to_disk

RECTANGLE, DISK, CUBE, SPHERE, CYLINDER, PLANET = range(6)
"""A planet is a sphere that is measured from its north pole, where float32 then keeps its digits."""
FORMS = {"rectangle": RECTANGLE, "disk": DISK, "cube": CUBE, "sphere": SPHERE, "cylinder": CYLINDER}
EDGE = 1 + 4 * ROUNDING
"""Rectangles overlap their neighbours by a hair, so that no ray slips between two that abut."""


class Analytic(Record):
    inverse_axes: Frame
    origin: Vec3
    form: Int
    shape: Int
    facing: Float
    """-1 if the normals are flipped."""
    axes: Frame
    motion: Int
    """If it has one, all the above is in the space that moves."""


def pack_analytic(
    form: int, matrix: np.ndarray, shape: int, flipped: bool, motion: int = NOTHING
) -> Analytic:
    forward, inverse = Affine.of(matrix), Affine.of(np.linalg.inv(matrix))
    return Analytic(inverse.axes, forward.origin, form, shape, 1 - 2 * flipped, forward.axes, motion)


def analytic_bounds(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = (rows["axes"][axis].astype(float) for axis in "xyz")
    form = rows["form"][:, None]
    across = np.where(np.isin(form, (RECTANGLE, CUBE)), abs(x) + abs(y), np.hypot(x, y))
    half = np.select(
        [np.isin(form, (SPHERE, PLANET)), form == CUBE, form == CYLINDER],
        [np.hypot(across, z), across + abs(z), across + abs(z) / 2],
        across,
    )
    centre = rows["origin"] + (form == CYLINDER) * z / 2 - (form == PLANET) * z
    return centre - half * EDGE, centre + half * EDGE


def analytic_area(form: int, matrix: np.ndarray) -> float:
    x, y, z = matrix[:3, :3].T
    units = {RECTANGLE: 4, DISK: np.pi, SPHERE: 4 * np.pi, CYLINDER: 2 * np.pi}
    y = z if form == CYLINDER else y
    return float(units[form] * abs((x @ x) * (y @ y) - (x @ y) ** 2) ** 0.5)


@kernel
def _ahead(near: Float, far: Float) -> Float:
    return select(near > 0, near, select(far > 0, far, INFINITY))


@kernel
def _hit_flat(form: Int, origin: Vec3, direction: Vec3) -> Float:
    distance = -origin.z / direction.z
    point = origin + direction * distance
    reach = select(form == DISK, point.x * point.x + point.y * point.y, maximum(abs(point.x), abs(point.y)))
    return select((distance > 0) & (reach <= EDGE), distance, INFINITY)


@kernel
def _hit_cube(origin: Vec3, direction: Vec3) -> Float:
    inverse, outward = 1 / direction, copysign(1.0, direction)
    near = largest((-outward - origin) * inverse)
    far = smallest((outward - origin) * inverse)
    return select(near <= far, _ahead(near, far), INFINITY)


@kernel
def _hit_round(form: Int, origin: Vec3, direction: Vec3) -> Float:
    """Solved from the point of closest approach, which stays accurate far away (Haines et al. 2019)."""
    is_tube = form == CYLINDER
    start = replace(origin, z=select(is_tube, 0.0, origin.z))
    step = replace(direction, z=select(is_tube, 0.0, direction.z))
    inverse_square = 1 / dot(step, step)
    middle = -dot(start, step) * inverse_square
    closest = start + step * middle
    half_chord = sqrt((1 - dot(closest, closest)) * inverse_square)  # NaN for a miss.
    near, far = middle - half_chord, middle + half_chord
    if any(is_tube):
        near = select(is_tube & (abs(origin.z + direction.z * near - 0.5) > 0.5), -1.0, near)
        far = select(is_tube & (abs(origin.z + direction.z * far - 0.5) > 0.5), -1.0, far)
    return _ahead(near, far)


@kernel
def _hit_planet(origin: Vec3, direction: Vec3) -> Float:
    """Neither the height above the surface nor the smaller root is a difference of large numbers."""
    height, slope = dot(origin, origin) + 2 * origin.z, dot(origin, direction) + direction.z
    larger = -slope - copysign(
        sqrt(slope * slope - dot(direction, direction) * height), slope
    )  # NaN for a miss.
    one, other = height / larger, larger / dot(direction, direction)
    return select(larger == larger, _ahead(minimum(one, other), maximum(one, other)), INFINITY)


@kernel
def intersect_analytic(shape: Analytic, ray: Ray) -> Float:
    """The distance to the shape along the ray, or infinity."""
    origin = to_world(shape.inverse_axes, ray.origin - shape.origin)
    direction = to_world(shape.inverse_axes, ray.direction)
    distance = INFINITY
    if any(shape.form <= DISK):
        distance = _hit_flat(shape.form, origin, direction)
    if any(shape.form == CUBE):
        distance = select(shape.form == CUBE, _hit_cube(origin, direction), distance)
    if any(shape.form >= SPHERE):
        distance = select(shape.form >= SPHERE, _hit_round(shape.form, origin, direction), distance)
        if any(shape.form == PLANET):
            distance = select(shape.form == PLANET, _hit_planet(origin, direction), distance)
    return distance


@kernel
def sample_analytic(form: Int, u: Vec2) -> Vec3:
    """A point of the unit shape, uniform by area. Cubes that emit are meshes."""
    point = Vec3(2 * u.x - 1, 2 * u.y - 1, 0)
    if any(form == DISK):
        disk = square_to_disk(u)
        point = select(form == DISK, Vec3(disk.x, disk.y, 0), point)
    if any(form == SPHERE):
        point = select(form == SPHERE, square_to_cap(u, 2.0), point)
    if any(form == CYLINDER):
        ring = unit_circle(u.y)
        point = select(form == CYLINDER, Vec3(ring.x, ring.y, u.x), point)
    return point


@kernel
def _parametrised(surface: SurfacePoint, shape: Analytic, point: Vec3) -> SurfacePoint:
    """Texture coordinates as Mitsuba defines them. Cubes that need them are meshes."""
    uv, dp_du, dp_dv = Vec2(point.x + 1, point.y + 1) / 2, Vec3(2, 0, 0), Vec3(0, 2, 0)
    if any(shape.form != RECTANGLE):
        radius = maximum(sqrt(point.x * point.x + point.y * point.y), 1e-15)
        turns = atan2(point.y, point.x) / (2 * PI)
        turns = select(turns < 0, turns + 1, turns)
        outward, around = Vec3(point.x, point.y, 0) / radius, Vec3(-point.y, point.x, 0)
        is_disk = shape.form == DISK
        is_round = shape.form >= SPHERE
        is_sphere = shape.form == SPHERE
        height = select(is_sphere, atan2(radius, point.z) / PI, point.z)
        uv = select(is_disk, Vec2(radius, turns), select(is_round, Vec2(turns, height), uv))
        dp_du = select(is_disk, outward, select(is_round, 2 * PI * around, dp_du))
        southward = PI * (outward * point.z - UP * radius)
        dp_dv = select(is_disk, around / radius, select(is_sphere, southward, select(is_round, UP, dp_dv)))
    return replace(surface, uv=uv, dp_du=to_world(shape.axes, dp_du), dp_dv=to_world(shape.axes, dp_dv))


@kernel
def analytic_surface(shape: Analytic, near: Vec3, with_uv: Mask) -> SurfacePoint:
    """The surface closest to a point in unit space. Snapping to it removes the error of a long ray."""
    point, normal = replace(near, z=0), UP
    if any(shape.form == CUBE):
        size = abs(near)
        on_x, on_y = size.x == largest(size), (size.y > size.x) & (size.y >= size.z)
        face = copysign(Vec3(on_x, on_y, ~on_x & ~on_y), near)
        on_cube = maximum(minimum(near + face, 1.0), -1.0)
        point = select(shape.form == CUBE, on_cube, point)
        normal = select(shape.form == CUBE, face, normal)
    if any(shape.form >= SPHERE):
        height = select(shape.form == CYLINDER, near.z, 0.0)
        outward = normalize(near - UP * height)
        point = select(shape.form >= SPHERE, outward + UP * height, point)
        normal = select(shape.form >= SPHERE, outward, normal)
        if any(shape.form == PLANET):
            upward = normalize(near + UP)
            point = select(shape.form == PLANET, near - upward * (dot(near, near) / 2 + near.z), point)
            normal = select(shape.form == PLANET, upward, normal)

    axes = shape.axes
    world_normal = normalize(to_local(shape.inverse_axes, normal)) * shape.facing
    terms = abs(shape.origin) + to_world(Frame(abs(axes.x), abs(axes.y), abs(axes.z)), abs(point))
    error = ROUNDING * (dot(abs(world_normal), terms) + largest(terms) * (1 / 16))
    surface = SurfacePoint(
        transform_point(Affine(axes, shape.origin), point), world_normal, world_normal, error, shape.shape
    )
    return _parametrised(surface, shape, point) if with_uv else surface
