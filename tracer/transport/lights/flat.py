"""Rectangles and triangles that emit, sampled by their solid angle and nearly by the receiver's cosine."""

import numpy as np

from tracer.lanes import (
    Bundle,
    Float,
    Int,
    Mask,
    Plugin,
    Record,
    Table,
    Vec2,
    Vec3,
    clamp,
    copysign,
    cross,
    dot,
    kernel,
    largest,
    maximum,
    select,
    sqrt,
)
from tracer.transport.geometry.analytic import RECTANGLE
from tracer.transport.geometry.rays import NOTHING, ROUNDING, Hit, Ray
from tracer.transport.geometry.tracing import surface_at
from tracer.transport.geometry.world import Geometry
from tracer.transport.lights.area import emitted
from tracer.transport.lights.base import NO_LIGHT, LightRow, LightSample
from tracer.transport.lights.spherical import (
    CornerWeights,
    mean_weight,
    sample_rectangle,
    sample_triangle,
    see_rectangle,
    see_triangle,
    warp_bilinear,
)
from tracer.transport.textures import Textures
from tracer.transport.warps import square_to_triangle

NOT_FLAT, TRIANGLE, OBLONG = range(3)
SQUARE_ENOUGH = 1e-4
SMALL = 0.02
"""In steradians. A lamp that looks smaller is sampled by area, which is as good and keeps its digits."""
LEAST_COSINE = 0.02


class Flat(Record):
    corner: Vec3
    along: Vec3
    across: Vec3
    """Its two edges from that corner."""
    normal: Vec3
    sides: Vec2
    """The lengths of the edges."""
    form: Int
    error: Float
    is_plain: Mask
    """Whether its normal and radiance are the same all over."""
    primitive: Int
    far_primitive: Int
    """Where two triangles make a rectangle, the one opposite the corner."""


def _inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def flats_of(geometry: Geometry, primitives: np.ndarray, is_textured: np.ndarray) -> np.ndarray:
    """A row of `Flat` for each primitive. A triangle's corner is the one opposite its longest edge."""
    flats, first_triangle = Table.zeros(Flat, len(primitives)).array, len(geometry.analytic)
    flats["primitive"] = flats["far_primitive"] = primitives
    is_analytic, is_triangle = (
        (primitives != NOTHING) & (primitives < first_triangle),
        primitives >= first_triangle,
    )
    corner, along, across = np.zeros((3, len(primitives), 3))

    shapes = geometry.analytic.array[primitives[is_analytic]]
    x, y = (shapes["axes"][axis].astype(float) for axis in "xy")
    corner[is_analytic], along[is_analytic], across[is_analytic] = shapes["origin"] - x - y, 2 * x, 2 * y

    triangles = geometry.triangles.array[primitives[is_triangle] - first_triangle]
    vertices = geometry.vertices.array[np.column_stack([triangles[name] for name in "abc"])]
    points = vertices["position"].astype(float)
    opposite = np.linalg.norm(np.roll(points, 1, axis=1) - np.roll(points, 2, axis=1), axis=2)
    turned = (opposite.argmax(axis=1)[:, None] + np.arange(3)) % 3
    a, b, c = np.take_along_axis(points, turned[..., None], axis=1).swapaxes(0, 1)
    corner[is_triangle], along[is_triangle], across[is_triangle] = a, b - a, c - a

    normal, sides = np.cross(along, across), np.linalg.norm([along, across], axis=2).T
    normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-300
    normal[is_analytic] *= (shapes["facing"] * np.sign(_inner(normal[is_analytic], shapes["axes"]["z"])))[
        :, None
    ]
    flats["is_plain"] = ~is_textured
    tilt = np.linalg.norm(np.cross(vertices["normal"], normal[is_triangle, None]), axis=2).max(
        axis=1, initial=0
    )
    sides_faced = np.sign(np.einsum("tvi,ti->tv", vertices["normal"], normal[is_triangle]))
    flats["is_plain"][is_triangle] &= (tilt < SQUARE_ENOUGH) & (np.ptp(sides_faced, axis=1) == 0)
    normal[is_triangle] *= np.where(sides_faced.sum(axis=1) < 0, -1, 1)[:, None]

    flats["form"][is_triangle] = TRIANGLE
    is_square = abs(_inner(along, across)) <= SQUARE_ENOUGH * sides.prod(axis=1)
    flats["form"][is_analytic] = np.where(
        (shapes["form"] == RECTANGLE) & is_square[is_analytic], OBLONG, NOT_FLAT
    )
    terms = abs(corner) + abs(along) + abs(across)
    flats["error"] = ROUNDING * (_inner(abs(normal), terms) + terms.max(axis=1) / 16 + sides.max(axis=1) / 2)
    flats["corner"], flats["along"], flats["across"] = corner, along, across
    flats["normal"], flats["sides"] = normal, sides
    return flats


def join_rectangles(flats: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """Where a triangle and the next make a rectangle, let the first stand for both. Marks the second ones."""
    this, following = flats[:-1], flats[1:]
    corner, along, across = (this[name].astype(float) for name in ("corner", "along", "across"))
    gaps = [
        following["corner"] - corner - along - across,
        following["along"] + along,
        following["across"] + across,
    ]
    miss = np.linalg.norm(gaps, axis=2).max(axis=0, initial=0)
    joins = (
        (this["form"] == TRIANGLE)
        & (following["form"] == TRIANGLE)
        & (lights[:-1] == lights[1:])
        & (miss < SQUARE_ENOUGH * this["sides"].min(axis=1))
        & (abs(_inner(along, across)) < SQUARE_ENOUGH * this["sides"].prod(axis=1))
        & (_inner(this["normal"], following["normal"]) > 0)
    )
    joins[1:] &= ~joins[:-1]
    this["form"][joins], this["far_primitive"][joins] = OBLONG, following["primitive"][joins]
    this["is_plain"][joins] &= following["is_plain"][joins]
    this["error"][joins] += np.abs(np.einsum("gti,ti->gt", gaps, this["normal"])).sum(axis=0)[joins]
    return np.append(False, joins)[: len(flats)]


class FlatQuery(Record):
    part: Int
    light: Int
    origin: Vec3
    facing: Vec3
    u: Vec2
    point: Vec3
    sampling: Mask
    """Draw a point from `u` instead of using the one given."""
    active: Mask


FlatLamps = Plugin[FlatQuery, LightSample]


class FlatData(Bundle):
    flats: Table[Flat]
    lights: Table[LightRow]
    geometry: Geometry
    textures: Textures


class Aim(Record):
    weights: Vec2
    """Of the two edges, for the point chosen."""
    solid_angle: Float
    warp_density: Float
    mean_cosine: Float


@kernel
def _cosine(facing: Vec3, direction: Vec3) -> Float:
    return maximum(dot(facing, direction), LEAST_COSINE)


@kernel
def _aim_at_rectangle(flat: Flat, query: FlatQuery, height: Float) -> Aim:
    offset, x_axis, y_axis = flat.corner - query.origin, flat.along / flat.sides.x, flat.across / flat.sides.y
    start, size = Vec2(dot(offset, x_axis), dot(offset, y_axis)) / abs(height), flat.sides / abs(height)
    seen = see_rectangle(Vec2(start.x, start.x + size.x), Vec2(start.y, start.y + size.y))
    tilted = seen.x * dot(query.facing, x_axis) - copysign(1.0, height) * dot(query.facing, flat.normal)
    rise = seen.y * dot(query.facing, y_axis)
    cosines = CornerWeights(
        maximum((tilted + rise.x) / seen.distances.low, LEAST_COSINE),
        maximum((tilted + rise.y) / seen.distances.high, LEAST_COSINE),
    )
    weights, density = query.u, 1.0
    if any(query.sampling & (seen.solid_angle > SMALL)):
        u, density = warp_bilinear(cosines, query.u)
        weights = select(seen.solid_angle > SMALL, (sample_rectangle(seen, u) - start) / size, weights)
    return Aim(weights, seen.solid_angle, density, mean_weight(cosines))


@kernel
def _aim_at_triangle(flat: Flat, query: FlatQuery, height: Float) -> Aim:
    offset = flat.corner - query.origin
    seen = see_triangle(offset + flat.along, offset, offset + flat.across)
    apex = _cosine(query.facing, seen.apex)
    cosines = CornerWeights(
        Vec2(apex, apex), Vec2(_cosine(query.facing, seen.first), _cosine(query.facing, seen.last))
    )
    weights, density = square_to_triangle(query.u), 1.0
    if any(query.sampling & (seen.solid_angle > SMALL)):
        u, density = warp_bilinear(cosines, query.u)
        direction, normal = sample_triangle(seen, u), cross(flat.along, flat.across)
        within = direction * (-height / dot(direction, flat.normal)) - offset
        along = clamp(dot(cross(within, flat.across), normal) / dot(normal, normal), 0.0, 1.0)
        across = clamp(dot(cross(flat.along, within), normal) / dot(normal, normal), 0.0, 1 - along)
        weights = select(seen.solid_angle > SMALL, Vec2(along, across), weights)
    return Aim(weights, seen.solid_angle, density, mean_weight(cosines))


@kernel
def sample_flat(data: FlatData, query: FlatQuery) -> LightSample:
    """As if this part had been chosen for certain."""
    flat, light = data.flats[query.part], data.lights[query.light]
    height, is_oblong = dot(query.origin - flat.corner, flat.normal), flat.form == OBLONG
    aim = Aim(query.u, 0.0, 1.0, 1.0)
    if any(query.active & is_oblong):
        aim = _aim_at_rectangle(flat, query, height)
    if any(query.active & ~is_oblong):
        aim = select(is_oblong, aim, _aim_at_triangle(flat, query, height))
    point = flat.corner + (flat.along * aim.weights.x + flat.across * aim.weights.y)
    point = select(query.sampling, point, query.point)
    offset = point - query.origin
    distance = sqrt(dot(offset, offset))
    direction = offset / distance

    area = abs(dot(cross(flat.along, flat.across), flat.normal)) * select(is_oblong, 1.0, 0.5)
    by_area, is_large = dot(offset, offset) * distance / (area * abs(height)), aim.solid_angle > SMALL
    pdf = select(is_large, aim.warp_density / aim.solid_angle, by_area)
    # The warp's density at a point that a ray has run into would need its inverse. The cosine is nearly it.
    likeness = _cosine(query.facing, direction) / (aim.mean_cosine * aim.solid_angle)

    radiance = select((height > 0) | light.both_sides, light.radiance.value, 0.0)
    varies = query.active & query.sampling & ~flat.is_plain
    if any(varies):
        primitive = select(aim.weights.x + aim.weights.y > 1, flat.far_primitive, flat.primitive)
        surface = surface_at(data.geometry, Ray(point, direction), Hit(0.0, primitive), varies)
        radiance = select(flat.is_plain, radiance, emitted(data.textures, light, surface, -direction))
    # A shadow ray from afar is no more exact than its length allows.
    end = point + flat.normal * copysign(flat.error + ROUNDING * largest(abs(offset)), height)
    return LightSample(direction, radiance, pdf, select(is_large, likeness, by_area), True, end)


@kernel
def no_flats(data: FlatData, query: FlatQuery) -> LightSample:
    """Spares other scenes the wait for `sample_flat` to compile."""
    return NO_LIGHT
