"""Reflection, refraction and Fresnel's equations (Pharr et al. 2023, section 9.3)."""

from tracer.lanes import (
    Color,
    Float,
    Vec3,
    clamp,
    copysign,
    dot,
    kernel,
    maximum,
    safe_sqrt,
    select,
    sqrt,
    square,
)


@kernel
def reflect(wo: Vec3, normal: Vec3) -> Vec3:
    return 2 * dot(wo, normal) * normal - wo


@kernel
def refract(wo: Vec3, normal: Vec3, eta: Float) -> Vec3:
    """`eta` is the index on the far side over the index on the side of `wo`."""
    cosine = dot(wo, normal)
    transmitted = copysign(safe_sqrt(1 - (1 - cosine * cosine) / (eta * eta)), cosine)
    return normal * (cosine / eta - transmitted) - wo / eta


@kernel
def fresnel_dielectric(cosine: Float, eta: Float) -> Float:
    """The reflected fraction of unpolarised light, with `eta` as in `refract`."""
    incident = maximum(abs(cosine), 1e-9)
    transmitted = safe_sqrt(1 - (1 - incident * incident) / (eta * eta))
    perpendicular = (incident - eta * transmitted) / (incident + eta * transmitted)
    parallel = (eta * incident - transmitted) / (eta * incident + transmitted)
    return select(eta == 1, 0.0, (square(perpendicular) + square(parallel)) * 0.5)


@kernel
def schlick(cosine: Float) -> Float:
    """How far reflectance has risen from its head-on value towards 1 (Schlick 1994)."""
    away = clamp(1 - cosine, 0.0, 1.0)
    return square(square(away)) * away


@kernel
def fresnel_conductor(cosine: Float, eta: Color, k: Color) -> Color:
    """For the complex index eta + ik, in the real form of pbrt's third edition (section 8.2.1)."""
    cos2 = maximum(cosine * cosine, 1e-12)
    sin2 = 1 - cos2
    real = eta * eta - k * k - sin2
    modulus = sqrt(real * real + 4 * square(eta * k))
    cross_term = 2 * sqrt(maximum((modulus + real) * 0.5 * cos2, 0.0))
    perpendicular = (modulus + cos2 - cross_term) / (modulus + cos2 + cross_term)
    even, odd = modulus * cos2 + sin2 * sin2 + 1e-20, cross_term * sin2
    return perpendicular * (1 + (even - odd) / (even + odd)) * 0.5
