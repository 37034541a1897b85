"""Directions uniform in the solid angle of a rectangle or a triangle, and a warp towards the cosine."""

from tracer.lanes import (
    BELOW_ONE,
    PI,
    Float,
    Record,
    Vec2,
    Vec3,
    atan2,
    clamp,
    cross,
    dot,
    kernel,
    lerp,
    maximum,
    minimum,
    normalize,
    select,
    sqrt,
    square,
    unit_circle,
)


class CornerWeights(Record):
    """At the unit square's corners: `low` where y is 0 and `high` where it is 1, each from x = 0 to 1."""

    low: Vec2
    high: Vec2


@kernel
def _linear(u: Float, start: Float, end: Float) -> Float:
    x = u * (start + end) / (start + sqrt(lerp(start * start, end * end, u)))
    return minimum(x, BELOW_ONE)


@kernel
def mean_weight(corners: CornerWeights) -> Float:
    return (corners.low.x + corners.low.y + corners.high.x + corners.high.y) / 4


@kernel
def warp_bilinear(corners: CornerWeights, u: Vec2) -> tuple[Vec2, Float]:
    """A point whose density follows the corners' weights, and that density (Hart et al. 2020)."""
    y = _linear(u.y, corners.low.x + corners.low.y, corners.high.x + corners.high.y)
    ends = lerp(corners.low, corners.high, y)
    x = _linear(u.x, ends.x, ends.y)
    return Vec2(x, y), lerp(ends.x, ends.y, x) / mean_weight(corners)


@kernel
def _turned(angle: Vec2, by: Vec2) -> Vec2:
    """Angles are kept as points around the origin, so that adding them is a complex product."""
    return Vec2(angle.x * by.x - angle.y * by.y, angle.x * by.y + angle.y * by.x)


class SeenRectangle(Record):
    """In its own axes, from the foot of the viewer, in units of the viewer's height above it."""

    x: Vec2
    y: Vec2
    """Where it begins and ends."""
    distances: CornerWeights
    before: Vec2
    """The solid angle between the foot and its first edge, as a point around the origin."""
    solid_angle: Float


@kernel
def see_rectangle(x: Vec2, y: Vec2) -> SeenRectangle:
    """The rectangle from the foot to (x, y) fills atan(xy / r), and four of those make up any other."""
    low, high = sqrt(x * x + (y.x * y.x + 1)), sqrt(x * x + (y.y * y.y + 1))
    before = _turned(Vec2(high.x, x.x * y.y), Vec2(low.x, -x.x * y.x))
    after = _turned(Vec2(high.y, x.y * y.y), Vec2(low.y, -x.y * y.x))
    between = _turned(after, Vec2(before.x, -before.y))
    angle = atan2(between.y, between.x)
    # Rounding may leave a sliver below zero, which is no half of the sphere.
    wraps = (angle < 0) & ((between.x < 0) | ((x.x < 0) & (x.y > 0) & (y.x < 0) & (y.y > 0)))
    return SeenRectangle(x, y, CornerWeights(low, high), before, select(wraps, angle + 2 * PI, angle))


@kernel
def sample_rectangle(seen: SeenRectangle, u: Vec2) -> Vec2:
    """Ureña, Fajardo and King 2013, with the angles measured from the foot."""
    sines = seen.y / sqrt(seen.y * seen.y + 1)
    angle = _turned(seen.before, unit_circle(u.x * seen.solid_angle * (0.5 / PI)))
    angle /= sqrt(square(angle.x) + square(angle.y))
    rest = square(sines.y - sines.x * angle.x) - square(angle.y) / (seen.y.x * seen.y.x + 1)
    x = clamp(angle.y / sqrt(maximum(rest, 1e-20)), seen.x.x, seen.x.y)
    reach = x * x + 1
    ends = seen.y / sqrt(seen.y * seen.y + reach)
    sine = lerp(ends.x, ends.y, u.y)
    return Vec2(x, clamp(sine * sqrt(reach / maximum(1 - sine * sine, 1e-20)), seen.y.x, seen.y.y))


class SeenTriangle(Record):
    first: Vec3
    apex: Vec3
    last: Vec3
    """The directions to its corners."""
    volume: Float
    solid_angle: Float


@kernel
def see_triangle(first: Vec3, apex: Vec3, last: Vec3) -> SeenTriangle:
    """Van Oosterom and Strackee 1983."""
    first, apex, last = normalize(first), normalize(apex), normalize(last)
    volume = abs(dot(apex, cross(first - apex, last - apex)))
    half = atan2(volume, 1 + dot(first, apex) + dot(last, first + apex))
    return SeenTriangle(first, apex, last, volume, 2 * half)


@kernel
def sample_triangle(seen: SeenTriangle, u: Vec2) -> Vec3:
    """Arvo 1995, in the form of Peters 2021: cut off a share of the area, then go along the cut."""
    first, apex, last = seen.first, seen.apex, seen.last
    half = unit_circle(u.x * seen.solid_angle * (0.25 / PI))
    along_first = seen.volume * half.x - dot(last, first + apex) * half.y
    bisector = first * along_first + last * ((1 + dot(first, apex)) * half.y)
    cut = bisector * (2 * dot(first, bisector) / dot(bisector, bisector)) - first
    drop = dot(cut - apex, cut - apex) / 2
    across = sqrt(u.y * (2 - u.y * drop) / maximum(2 - drop, 1e-12))
    return apex * (1 - u.y * drop - across * (1 - drop)) + cut * across
