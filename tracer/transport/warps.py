"""Maps from the unit square to other domains. All are continuous, so they keep a sampler's stratification."""

from tracer.lanes import (
    BELOW_ONE,
    PI,
    Float,
    Mask,
    Vec2,
    Vec3,
    atan2,
    clamp,
    copysign,
    kernel,
    maximum,
    safe_sqrt,
    select,
    sqrt,
    unit_circle,
)


@kernel
def square_to_disk(u: Vec2) -> Vec2:
    """The concentric map (Shirley and Chiu 1997)."""
    centred = 2 * u - 1
    wide = abs(centred.x) > abs(centred.y)
    radius = select(wide, centred.x, centred.y)
    eighths = select(radius == 0, 0.0, select(wide, centred.y, centred.x) / radius)
    return radius * unit_circle(select(wide, eighths, 2 - eighths) * (1 / 8))


@kernel
def square_to_cosine_hemisphere(u: Vec2) -> Vec3:
    """By polar coordinates, which measure better than the concentric map with nets and lattices."""
    disk = sqrt(u.x) * unit_circle(u.y)
    return Vec3(disk.x, disk.y, sqrt(maximum(1 - disk.x * disk.x - disk.y * disk.y, 1e-12)))


@kernel
def square_to_cap(u: Vec2, height: Float) -> Vec3:
    """Uniform on the cap of the unit sphere that reaches `height` down from +z. 2 is the whole sphere."""
    disk = square_to_disk(u)
    drop = (disk.x * disk.x + disk.y * disk.y) * height
    across = disk * safe_sqrt(height * (2 - drop))
    return Vec3(across.x, across.y, 1 - drop)


@kernel
def square_to_triangle(u: Vec2) -> Vec2:
    """Barycentric coordinates (Heitz 2019, "A low-distortion map between triangle and square")."""
    return select(u.y > u.x, Vec2(u.x / 2, u.y - u.x / 2), Vec2(u.x - u.y / 2, u.y / 2))


@kernel
def rescale(u: Float, start: Float, width: Float) -> Float:
    """Where `u` lies within an interval that it has chosen, as a fresh uniform number."""
    return clamp((u - start) / width, 0.0, BELOW_ONE)


@kernel
def choose(u: Vec2, probability: Float) -> tuple[Mask, Vec2]:
    """A random decision that uses up no dimension: returns it, and `u` made uniform again."""
    chosen = u.x < probability
    return chosen, Vec2(
        rescale(u.x, select(chosen, 0.0, probability), select(chosen, probability, 1 - probability)), u.y
    )


@kernel
def square_to_octahedral(u: Vec2) -> Vec3:
    """The whole sphere with equal areas, +z at the centre and -z at the corners (Clarberg 2008)."""
    centred = 2 * u - 1
    inward = 1 - abs(centred.x) - abs(centred.y)
    radius = 1 - abs(inward)
    eighths = 1 + (abs(centred.y) - abs(centred.x)) / maximum(radius, 1e-20)
    across = copysign(unit_circle(eighths * (1 / 8)), centred) * (radius * sqrt(2 - radius * radius))
    return Vec3(across.x, across.y, copysign(1 - radius * radius, inward))


@kernel
def octahedral_to_square(direction: Vec3) -> Vec2:
    flat = Vec2(direction.x, direction.y)
    radius = sqrt((flat.x * flat.x + flat.y * flat.y) / (1 + abs(direction.z)))
    v = radius * atan2(abs(flat.y), abs(flat.x)) * (2 / PI)
    return (copysign(select(direction.z < 0, Vec2(1 - v, 1 - radius + v), Vec2(radius - v, v)), flat) + 1) / 2
