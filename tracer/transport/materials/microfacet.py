"""The GGX and Beckmann distributions of microfacet normals, with Smith's shadowing (Heitz 2014)."""

import math
from typing import Any

from tracer.lanes import (
    PI,
    Float,
    Mask,
    Record,
    Vec2,
    Vec3,
    clamp,
    dot,
    erf,
    exp,
    inverse_erf,
    kernel,
    log,
    maximum,
    normalize,
    routine,
    safe_sqrt,
    select,
    sqrt,
    square,
)
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Site, Textures, number_at
from tracer.transport.warps import square_to_cap

MIN_ALPHA = 1e-4
INVERSE_ROOT_PI = 1 / math.sqrt(math.pi)


class Microfacets(Record):
    alpha: Vec2
    is_ggx: Mask
    is_correlated: Mask = False


class Roughness(Record):
    """`Microfacets` before their textures are looked up."""

    alpha_u: Parameter
    alpha_v: Parameter
    is_ggx: Mask
    is_correlated: Mask


def pack_roughness(material: Any, textures: TextureSet) -> Roughness:
    along_u, along_v = (
        textures.parameter(alpha or material.alpha) for alpha in (material.alpha_u, material.alpha_v)
    )
    return Roughness(along_u, along_v, material.distribution == "ggx", material.height_correlated)


def pbrt_roughness(alpha: Any, alpha_v: Any, textures: TextureSet) -> Roughness:
    return Roughness(textures.parameter(alpha), textures.parameter(alpha_v or alpha), True, True)


@kernel
def microfacets_at(textures: Textures, roughness: Roughness, site: Site) -> Microfacets:
    alpha = Vec2(number_at(textures, roughness.alpha_u, site), number_at(textures, roughness.alpha_v, site))
    return Microfacets(maximum(alpha, MIN_ALPHA), roughness.is_ggx, roughness.is_correlated)


@kernel
def density(facets: Microfacets, normal: Vec3) -> Float:
    """D: facet area per solid angle of normals."""
    tilt = square(normal.x / facets.alpha.x) + square(normal.y / facets.alpha.y)
    cos2 = square(normal.z)
    falloff = 1 / square(tilt + cos2)
    if not all(facets.is_ggx):
        falloff = select(facets.is_ggx, falloff, exp(-tilt / cos2) / square(cos2))
    return select(normal.z > 1e-8, falloff / (PI * facets.alpha.x * facets.alpha.y), 0.0)


@kernel
def unshadowed(facets: Microfacets, w: Vec3, normal: Vec3) -> Float:
    """G1: the fraction of the facets with this normal that can be seen from `w`."""
    slope2 = (square(facets.alpha.x * w.x) + square(facets.alpha.y * w.y)) / square(w.z)
    hidden = (sqrt(1 + slope2) - 1) * 0.5
    if not all(facets.is_ggx):
        a = 1 / sqrt(maximum(slope2, 1e-12))
        hidden = select(facets.is_ggx, hidden, (erf(a) - 1 + exp(-a * a) * INVERSE_ROOT_PI / a) * 0.5)
    return select((dot(w, normal) * w.z > 0) & (abs(w.z) > 1e-8), 1 / (1 + hidden), 0.0)


@kernel
def reaching(facets: Microfacets, wo: Vec3, wi: Vec3, normal: Vec3) -> Float:
    """G2 / G1: of the facets with this normal that are seen from `wo`, the fraction that `wi` reaches."""
    lit = unshadowed(facets, wi, normal)
    if any(facets.is_correlated):
        seen = unshadowed(facets, wo, normal)
        lit = select(facets.is_correlated, lit / maximum(seen + lit - seen * lit, 1e-20), lit)
    return lit


@kernel
def visible_density(facets: Microfacets, wo: Vec3, normal: Vec3) -> Float:
    """The pdf of `sample_visible_normal`."""
    return (
        density(facets, normal)
        * unshadowed(facets, wo, normal)
        * abs(dot(wo, normal))
        / maximum(abs(wo.z), 1e-8)
    )


@routine
def _beckmann_slope(cosine: Float, sine: Float, u: Vec2) -> Vec2:
    """A visible slope at unit roughness, by Newton's method on its CDF (Jakob 2014)."""
    u = clamp(u, 1e-6, 1 - 1e-6)
    tangent = sine / cosine
    cotangent = 1 / maximum(tangent, 1e-9)
    top = erf(cotangent)
    x = top - (top + 1) * erf(sqrt(-log(u.x)))
    goal = u.x * (1 + top + INVERSE_ROOT_PI * tangent * exp(-square(cotangent)))
    for _ in range(3):
        slope = inverse_erf(clamp(x, -0.9999999, 0.9999999))
        x -= (1 + x + INVERSE_ROOT_PI * tangent * exp(-square(slope)) - goal) / (1 - slope * tangent)
    return Vec2(inverse_erf(clamp(x, -0.9999999, 0.9999999)), inverse_erf(2 * u.y - 1))


@kernel
def sample_visible_normal(facets: Microfacets, wo: Vec3, u: Vec2) -> Vec3:
    """Stretch to unit roughness, sample there, and stretch back (Heitz and d'Eon 2014)."""
    view = normalize(Vec3(wo.x * facets.alpha.x, wo.y * facets.alpha.y, maximum(wo.z, 1e-8)))
    normal = view + square_to_cap(u, 1 + view.z)  # GGX, by Dupuy and Benyoub 2023.
    if not all(facets.is_ggx):
        sine = safe_sqrt(square(view.x) + square(view.y))
        heading = select(sine > 1e-12, Vec2(view.x, view.y) / sine, Vec2(1, 0))
        slope = _beckmann_slope(view.z, sine, u)
        turned = Vec3(
            heading.y * slope.y - heading.x * slope.x, -heading.y * slope.x - heading.x * slope.y, 1
        )
        normal = select(facets.is_ggx, normal, turned)
    return normalize(Vec3(normal.x * facets.alpha.x, normal.y * facets.alpha.y, normal.z))


class Lobe(Record):
    """A rough lobe for one pair of directions, before Fresnel's term."""

    normal: Vec3
    value: Float
    pdf: Float


@kernel
def reflection_lobe(facets: Microfacets, wo: Vec3, wi: Vec3) -> Lobe:
    """Torrance and Sparrow 1967, for `wo` above the surface."""
    normal = normalize(wo + wi)
    pdf = density(facets, normal) * unshadowed(facets, wo, normal) / (4 * wo.z)
    pdf = select((wo.z > 1e-8) & (wi.z > 0), pdf, 0.0)
    return Lobe(normal, pdf * reaching(facets, wo, wi, normal), pdf)


@kernel
def interface_lobe(facets: Microfacets, wo: Vec3, wi: Vec3, eta: Float) -> Lobe:
    """Reflection or refraction, whichever joins the directions (Walter et al. 2007), for `wo` above."""
    reflects = wi.z > 0
    normal = normalize(wo + wi * select(reflects, 1.0, eta))
    normal = select(normal.z < 0, -normal, normal)
    cos_o, cos_i = dot(wo, normal), dot(wi, normal)
    jacobian = select(
        reflects, 1 / (4 * cos_o), square(eta) * abs(cos_i) / maximum(square(cos_o + eta * cos_i), 1e-16)
    )
    pdf = select((cos_o > 1e-9) & (cos_i * wi.z > 0), visible_density(facets, wo, normal) * jacobian, 0.0)
    # Radiance is compressed into a narrower cone in the denser medium.
    return Lobe(normal, pdf * reaching(facets, wo, wi, normal) * select(reflects, 1.0, 1 / square(eta)), pdf)
