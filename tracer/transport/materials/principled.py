"""The principled BSDF (Burley 2012 and 2015), with its lobes weighted as Mitsuba 3 weights them."""

import math

from tracer import scene as model
from tracer.lanes import (
    PI,
    Bundle,
    Color,
    Float,
    Mask,
    Record,
    Table,
    Vec2,
    Vec3,
    clamp,
    copysign,
    dot,
    exp,
    kernel,
    lerp,
    log,
    maximum,
    routine,
    safe_sqrt,
    select,
    sqrt,
    square,
    unit_circle,
)
from tracer.transport.materials.base import BLACK, Evaluation, MaterialKind, Query, Scattering, bounce_along
from tracer.transport.materials.microfacet import (
    Microfacets,
    interface_lobe,
    sample_visible_normal,
    unshadowed,
)
from tracer.transport.materials.optics import fresnel_dielectric, reflect, refract, schlick
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at, luminance, number_at
from tracer.transport.warps import choose, square_to_cosine_hemisphere

CLEARCOAT_SHADOWING = Microfacets(Vec2(0.25, 0.25), True)


class PrincipledRow(Record):
    base_color: Parameter
    roughness: Parameter
    anisotropic: Parameter
    metallic: Parameter
    spec_trans: Parameter
    spec_tint: Parameter
    sheen: Parameter
    sheen_tint: Parameter
    flatness: Parameter
    clearcoat: Parameter
    clearcoat_gloss: Parameter
    eta: Float


class PrincipledPoint(Record):
    """As seen from the side of `wo`. From inside, only the specular lobes have any weight."""

    color: Color
    facets: Microfacets
    eta: Float
    outside: Mask
    roughness: Float
    metallic: Float
    spec_tint: Float
    flatness: Float
    diffuse: Float
    transmission: Float
    sheen: Color
    clearcoat: Float
    clearcoat_alpha: Float


class PrincipledData(Bundle):
    rows: Table[PrincipledRow]
    textures: Textures


def pack(materials: list[model.Principled], textures: TextureSet) -> PrincipledData:
    def row(material: model.Principled) -> PrincipledRow:
        eta = material.eta or 2 / (1 - math.sqrt(0.08 * material.specular)) - 1
        names = PrincipledRow.__annotations__.keys() - {"eta"}
        # An index of exactly 1 has no half vector for refraction.
        nudged = 1.001 if eta == 1 and material.spec_trans != (0, 0, 0) else eta
        return PrincipledRow(
            eta=nudged, **{name: textures.parameter(getattr(material, name)) for name in names}
        )

    return PrincipledData(Table.of(PrincipledRow, map(row, materials)), textures.plugin)


@kernel
def _hue(color: Color) -> Color:
    return select(luminance(color) > 0, color / luminance(color), 1.0)


@kernel
def _principled_at(data: PrincipledData, query: Query) -> PrincipledPoint:
    row = data.rows[query.row]
    textures = data.textures
    site = query.site
    outside = query.wo.z > 0
    color = color_at(textures, row.base_color, site)
    roughness = number_at(textures, row.roughness, site)
    metallic = number_at(textures, row.metallic, site)
    spec_trans = number_at(textures, row.spec_trans, site)
    aspect = sqrt(maximum(1 - 0.9 * number_at(textures, row.anisotropic, site), 0.1))
    sheen = lerp(1.0, _hue(color), number_at(textures, row.sheen_tint, site)) * number_at(
        textures, row.sheen, site
    )
    return PrincipledPoint(
        color=color,
        facets=Microfacets(maximum(Vec2(1 / aspect, aspect) * square(roughness), 0.001), True),
        eta=select(outside, row.eta, 1 / row.eta),
        outside=outside,
        roughness=roughness,
        metallic=metallic,
        spec_tint=number_at(textures, row.spec_tint, site),
        flatness=number_at(textures, row.flatness, site),
        diffuse=outside * (1 - metallic) * (1 - spec_trans),
        transmission=(1 - metallic) * spec_trans,
        sheen=sheen * (outside * (1 - metallic)),
        clearcoat=outside * 0.25 * number_at(textures, row.clearcoat, site),
        clearcoat_alpha=lerp(0.1, 0.001, clamp(number_at(textures, row.clearcoat_gloss, site), 0.0, 1.0)),
    )


@kernel
def _chances(surface: PrincipledPoint) -> Vec2:
    """Of sampling the diffuse lobe and the clearcoat. The main specular lobe takes the rest."""
    diffuse = surface.diffuse * luminance(surface.color) + 0.1 * luminance(surface.sheen)
    specular = 0.25 + 0.75 * maximum(surface.metallic, surface.transmission)
    return Vec2(diffuse, surface.clearcoat) / (diffuse + surface.clearcoat + specular)


@kernel
def _refraction_chance(surface: PrincipledPoint, cosine: Float) -> Float:
    return select(surface.outside, surface.transmission, 1.0) * (1 - fresnel_dielectric(cosine, surface.eta))


@kernel
def _diffuse_lobes(surface: PrincipledPoint, wo: Vec3, wi: Vec3, cos_half: Float) -> Color:
    """Diffuse, retro-reflection, fake subsurface scattering and sheen."""
    grazing_o = schlick(wo.z)
    grazing_i = schlick(wi.z)
    retro = 2 * surface.roughness * square(cos_half)
    plain = (1 - grazing_o / 2) * (1 - grazing_i / 2) + retro * (
        grazing_o + grazing_i + grazing_o * grazing_i * (retro - 1)
    )
    flat = 1.25 * (
        lerp(1.0, retro / 2, grazing_o) * lerp(1.0, retro / 2, grazing_i) * (1 / (wo.z + wi.z) - 0.5) + 0.5
    )
    body = surface.color * (surface.diffuse * lerp(plain, flat, surface.flatness) * (1 / PI))
    return (body + surface.sheen * schlick(cos_half)) * wi.z


@routine
def _evaluate(surface: PrincipledPoint, wo: Vec3, wi: Vec3) -> Evaluation:
    lobe, chances = interface_lobe(surface.facets, wo, wi, surface.eta), _chances(surface)
    half, cosine = lobe.normal, dot(wo, lobe.normal)
    fresnel = fresnel_dielectric(cosine, surface.eta)
    refracting = _refraction_chance(surface, cosine)
    specular_pdf = (1 - chances.x - chances.y) * lobe.pdf
    through = sqrt(maximum(surface.color, 0.0)) * (surface.transmission * (1 - fresnel) * lobe.value)

    # Schlick's approximation takes the angle in the thinner medium.
    grazing = schlick(
        select(surface.eta > 1, cosine, safe_sqrt(1 - (1 - square(cosine)) / square(surface.eta)))
    )
    tinted = lerp(_hue(surface.color) * square((surface.eta - 1) / (surface.eta + 1)), 1.0, grazing)
    mirror = lerp(
        lerp(fresnel, tinted, surface.spec_tint), lerp(surface.color, 1.0, grazing), surface.metallic
    )
    value = select(surface.outside, mirror, surface.transmission * fresnel) * lobe.value

    alpha2 = square(surface.clearcoat_alpha)
    coat = (alpha2 - 1) / (PI * log(alpha2) * (square(half.x) + square(half.y) + alpha2 * square(half.z)))
    shadowing = unshadowed(CLEARCOAT_SHADOWING, wo, half) * unshadowed(CLEARCOAT_SHADOWING, wi, half)
    value += surface.clearcoat * lerp(0.04, 1.0, grazing) * coat * shadowing * wi.z + _diffuse_lobes(
        surface, wo, wi, cosine
    )
    pdf = (
        specular_pdf * (1 - refracting)
        + chances.x * wi.z * (1 / PI)
        + chances.y * coat * half.z / (4 * cosine)
    )
    found = select(wi.z > 0, Evaluation(value, pdf), Evaluation(through, specular_pdf * refracting))
    return select((wo.z > 1e-8) & (cosine > 1e-9), found, BLACK)


@kernel
def _sample_clearcoat_normal(alpha: Float, u: Vec2) -> Vec3:
    """Burley's GTR1 distribution."""
    alpha2 = square(alpha)
    sin2 = (exp(log(alpha2) * (1 - u.y)) - alpha2) / (1 - alpha2)
    across = unit_circle(u.x) * safe_sqrt(sin2)
    return Vec3(across.x, across.y, safe_sqrt(1 - sin2))


@kernel
def scatter_principled(data: PrincipledData, query: Query) -> Scattering:
    surface, side = _principled_at(data, query), copysign(1.0, query.wo.z)
    wo, chances = query.wo * side, _chances(surface)
    diffuse, u = choose(query.u, chances.x)
    coated, rest = choose(u, chances.y / (1 - chances.x))
    normal = select(
        coated,
        _sample_clearcoat_normal(surface.clearcoat_alpha, rest),
        sample_visible_normal(surface.facets, wo, rest),
    )
    refracts = ~diffuse & ~coated & (query.spare_u < _refraction_chance(surface, dot(wo, normal)))
    wi = select(
        diffuse,
        square_to_cosine_hemisphere(u),
        select(refracts, refract(wo, normal, surface.eta), reflect(wo, normal)),
    )
    sampled = select(refracts == (wi.z < 0), _evaluate(surface, wo, wi), BLACK)
    bounce = bounce_along(wi * side, sampled, select(refracts, surface.eta, 1.0))
    return Scattering(_evaluate(surface, wo, query.wi * side), bounce)


PRINCIPLED = MaterialKind(model.Principled, scatter_principled, pack)
