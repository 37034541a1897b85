"""The material of glTF 2.0 (its Appendix B), with the extensions for transmission, specular and clearcoat.

Each layer passes on what its albedo leaves, and rough reflection is scaled up for the light that bounces
between facets (Turquin 2019). So a white surface of any roughness keeps its light, as it does in Cycles.
"""

from functools import cache

import numpy as np

from tracer import scene as model
from tracer.lanes import (
    PI,
    UP,
    Bundle,
    Color,
    Float,
    Mask,
    Record,
    Table,
    Vec2,
    Vec3,
    average,
    clamp,
    copysign,
    dot,
    kernel,
    largest,
    lerp,
    maximum,
    minimum,
    routine,
    select,
    sqrt,
    square,
    to_int,
)
from tracer.transport.materials.base import (
    BLACK,
    DELTA_PDF,
    Bounce,
    Evaluation,
    MaterialKind,
    Query,
    Scattering,
    bounce_along,
)
from tracer.transport.materials.microfacet import (
    Lobe,
    Microfacets,
    interface_lobe,
    reflection_lobe,
    sample_visible_normal,
    unshadowed,
)
from tracer.transport.materials.optics import fresnel_dielectric, reflect, refract
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at, number_at
from tracer.transport.warps import choose, square_to_cosine_hemisphere

SMOOTH_ALPHA = 1e-3
"""Up to this, a lobe is a perfect mirror's."""
COAT_REFLECTANCE = 0.04
STEPS = 32
"""Of the table of albedos, along the roughness and along the root of the cosine."""


class MetallicRoughnessRow(Record):
    base_color: Parameter
    metallic: Parameter
    roughness: Parameter
    specular: Parameter
    specular_color: Parameter
    transmission: Parameter
    clearcoat: Parameter
    clearcoat_roughness: Parameter
    ior: Float
    solid: Mask


class MetallicRoughnessData(Bundle):
    rows: Table[MetallicRoughnessRow]
    albedos: Table[Vec3]
    textures: Textures


class Gloss(Record):
    """A GGX reflection with Schlick's Fresnel term."""

    alpha: Float
    head_on: Color
    grazing: Color
    albedo: Color


class LobeStack(Record):
    """The lobes at one point, for one `wo`. Each is already dimmed by the layers above it."""

    coat: Gloss
    gloss: Gloss
    diffuse: Color
    sheet: Color
    """Scales the gloss's lobe, turned over: light that passes a thin wall."""
    glass: Float
    """The weight of a solid's interface, which both reflects and refracts."""
    glass_tint: Color
    eta: Float


class LobeChances(Record):
    diffuse: Float
    gloss: Float
    coat: Float
    through: Float
    """The sheet or the glass. A material has only one of them."""


@cache
def _albedos() -> np.ndarray:
    """GGX's albedo without a Fresnel term, with the term (1 - cosine)⁵, and the first averaged over views.

    By the midpoint rule over visible normals (Dupuy and Benyoub 2023).
    """
    steps, middles = np.linspace(0, 1, STEPS), (np.arange(32) + 0.5) / 32
    alpha, cosine, depth, turn = np.ix_(
        steps**2 + 1e-4, steps**2 + 1e-4, middles, np.pi * middles[::2] + np.pi / 64
    )
    sine = np.sqrt(np.maximum(1 - cosine**2, 0))
    stretched = np.hypot(alpha * sine, cosine)
    # Squaring crowds the points towards the rim of the cap, where a narrow lobe loses its light.
    height = depth**2 * (1 + cosine / stretched)
    radius = np.sqrt(1 - (height - cosine / stretched) ** 2)
    x, y = alpha * (radius * np.cos(turn) + alpha * sine / stretched), alpha * radius * np.sin(turn)
    length = np.sqrt(x**2 + y**2 + height**2)
    facing = (x * sine + height * cosine) / length
    rise = np.maximum(2 * facing * height / length - cosine, 1e-9)
    outward, inward = (np.sqrt(1 + alpha**2 * (1 / z**2 - 1)) for z in (cosine, rise))
    kept = 2 * depth * (1 + outward) / (outward + inward)
    whole, edge = kept.mean(axis=(2, 3)), (kept * (1 - facing) ** 5).mean(axis=(2, 3))
    mean = np.average(whole, axis=1, weights=steps**3 * np.where(steps < 1, 1, 0.5))
    return (
        np.stack(np.broadcast_arrays(whole, edge, mean[:, None]), axis=-1).reshape(-1, 3).astype(np.float32)
    )


def pack(materials: list[model.MetallicRoughness], textures: TextureSet) -> MetallicRoughnessData:
    def row(material: model.MetallicRoughness) -> MetallicRoughnessRow:
        names = MetallicRoughnessRow.__annotations__.keys() - {"ior", "solid"}
        parameters = {name: textures.parameter(getattr(material, name)) for name in names}
        # An index of exactly 1 has no half vector for refraction.
        ior = 1.001 if material.ior == 1 and material.solid else material.ior
        return MetallicRoughnessRow(ior=ior, solid=material.solid, **parameters)

    rows = Table.of(MetallicRoughnessRow, map(row, materials))
    return MetallicRoughnessData(rows, Table(_albedos().copy()), textures.plugin)


@kernel
def _albedo_at(albedos: Table[Vec3], roughness: Float, cosine: Float) -> Vec3:
    position = clamp(Vec2(sqrt(cosine), roughness), 0.0, 0.99999) * (STEPS - 1)
    column, row = to_int(position.x), to_int(position.y)
    first = row * STEPS + column
    smoother = lerp(albedos[first], albedos[first + 1], position.x - column)
    rougher = lerp(albedos[first + STEPS], albedos[first + STEPS + 1], position.x - column)
    return lerp(smoother, rougher, position.y - row)


@kernel
def _gloss(roughness: Float, albedo: Vec3, head_on: Color, grazing: Color) -> Gloss:
    """Light that meets several facets takes their colour each time (Kulla and Conty 2017)."""
    once = lerp(head_on, grazing, 1 / 21)
    boost = 1 + once * albedo.z / (1 - once * (1 - albedo.z)) * (1 / albedo.x - 1)
    reflected = head_on * albedo.x + (grazing - head_on) * albedo.y
    return Gloss(square(roughness), head_on * boost, grazing * boost, reflected * boost)


@kernel
def _dimmed(gloss: Gloss, weight: Float) -> Gloss:
    return Gloss(gloss.alpha, gloss.head_on * weight, gloss.grazing * weight, gloss.albedo * weight)


@kernel
def _stack_at(data: MetallicRoughnessData, query: Query) -> LobeStack:
    row, site, cosine = data.rows[query.row], query.site, abs(query.wo.z)
    textures, white = data.textures, Color(1, 1, 1)
    color = maximum(color_at(textures, row.base_color, site), 0.0)
    metallic = clamp(number_at(textures, row.metallic, site), 0.0, 1.0)
    roughness = clamp(number_at(textures, row.roughness, site), 0.0, 1.0)
    transmission = clamp(number_at(textures, row.transmission, site), 0.0, 1.0)
    specular = clamp(number_at(textures, row.specular, site), 0.0, 1.0)
    head_on = minimum(
        color_at(textures, row.specular_color, site) * square((row.ior - 1) / (row.ior + 1)), 1.0
    )

    coat_roughness = clamp(number_at(textures, row.clearcoat_roughness, site), 0.0, 1.0)
    coat_albedo = _albedo_at(data.albedos, coat_roughness, cosine)
    coat = _gloss(coat_roughness, coat_albedo, white * COAT_REFLECTANCE, white)
    coat = _dimmed(coat, clamp(number_at(textures, row.clearcoat, site), 0.0, 1.0))
    below_coat = maximum(1 - coat.albedo.x, 0.0)

    albedo = _albedo_at(data.albedos, roughness, cosine)
    glass = select(row.solid, below_coat * (1 - metallic) * transmission, 0.0)
    plain = below_coat * (1 - metallic) - glass
    varnish = _gloss(roughness, albedo, head_on * specular, white * specular)
    metal = _dimmed(_gloss(roughness, albedo, minimum(color, 1.0), white), below_coat * metallic)
    gloss = Gloss(
        metal.alpha,
        metal.head_on + varnish.head_on * plain,
        metal.grazing + varnish.grazing * plain,
        metal.albedo + varnish.albedo * plain,
    )
    body = color * maximum(plain * (1 - largest(varnish.albedo)), 0.0)
    sheet = select(row.solid, 0.0, transmission)
    eta = select(query.wo.z > 0, row.ior, 1 / row.ior)
    # A ray crosses a solid's surface twice, so each crossing takes the root of its colour.
    return LobeStack(coat, gloss, body * (1 - sheet), body * (sheet / albedo.x), glass, sqrt(color), eta)


@kernel
def _chances(stack: LobeStack) -> LobeChances:
    diffuse, gloss, coat = average(stack.diffuse), average(stack.gloss.albedo), stack.coat.albedo.x
    through = average(stack.sheet) + stack.glass
    total = maximum(diffuse + gloss + coat + through, 1e-20)
    return LobeChances(diffuse / total, gloss / total, coat / total, through / total)


@kernel
def _facets(alpha: Float) -> Microfacets:
    return Microfacets(maximum(Vec2(alpha, alpha), SMOOTH_ALPHA), True)


@kernel
def _fresnel(gloss: Gloss, cosine: Float) -> Color:
    away = clamp(1 - cosine, 0.0, 1.0)
    return lerp(gloss.head_on, gloss.grazing, square(square(away)) * away)


@kernel
def _rough_lobe(alpha: Float, wo: Vec3, wi: Vec3) -> Lobe:
    """With height-correlated shadowing (Heitz 2014, equation 99). Zero if the surface is smooth."""
    lobe = reflection_lobe(_facets(alpha), wo, wi)
    outward = unshadowed(_facets(alpha), wo, lobe.normal)
    inward = unshadowed(_facets(alpha), wi, lobe.normal)
    pdf = select(alpha > SMOOTH_ALPHA, lobe.pdf, 0.0)
    return Lobe(lobe.normal, pdf * inward / maximum(outward + inward - outward * inward, 1e-20), pdf)


@routine
def _evaluate(stack: LobeStack, wo: Vec3, wi: Vec3) -> Evaluation:
    """The lobes that are not deltas, for `wo` above the surface."""
    chances, lobe = _chances(stack), _rough_lobe(stack.gloss.alpha, wo, Vec3(wi.x, wi.y, abs(wi.z)))
    cosine = dot(wo, lobe.normal)
    value = stack.diffuse * (wi.z * (1 / PI)) + _fresnel(stack.gloss, cosine) * lobe.value
    pdf = chances.diffuse * wi.z * (1 / PI) + chances.gloss * lobe.pdf
    if any(chances.coat > 0):
        coat = _rough_lobe(stack.coat.alpha, wo, wi)
        value += _fresnel(stack.coat, cosine) * coat.value
        pdf += chances.coat * coat.pdf
    value = select(wi.z > 0, value, stack.sheet * lobe.value)
    pdf = select(wi.z > 0, pdf, select(stack.glass > 0, 0.0, chances.through * lobe.pdf))

    has_rough_glass = (stack.glass > 0) & (stack.gloss.alpha > SMOOTH_ALPHA)
    if any(has_rough_glass):
        glass = interface_lobe(_facets(stack.gloss.alpha), wo, wi, stack.eta)
        fresnel = fresnel_dielectric(dot(wo, glass.normal), stack.eta)
        share = select(wi.z > 0, fresnel, 1 - fresnel)
        tint = select(wi.z > 0, 1.0, stack.glass_tint)
        value += select(has_rough_glass, tint * (stack.glass * share * glass.value), 0.0)
        pdf += select(has_rough_glass, chances.through * share * glass.pdf, 0.0)
    return select((wo.z > 1e-8) & (abs(wi.z) > 1e-8), Evaluation(value, pdf), BLACK)


@kernel
def scatter_metallic_roughness(data: MetallicRoughnessData, query: Query) -> Scattering:
    stack, side = _stack_at(data, query), copysign(1.0, query.wo.z)
    wo, chances = query.wo * side, _chances(stack)
    is_diffuse, diffuse_u = choose(query.u, chances.diffuse)
    is_coat, u = choose(
        diffuse_u, chances.coat / maximum(chances.coat + chances.gloss + chances.through, 1e-20)
    )
    is_through, rest = choose(u, chances.through / maximum(chances.gloss + chances.through, 1e-20))
    is_through &= ~is_diffuse & ~is_coat
    gloss = select(is_coat, stack.coat, stack.gloss)
    is_smooth = ~is_diffuse & (gloss.alpha <= SMOOTH_ALPHA)
    normal = select(is_smooth, UP, sample_visible_normal(_facets(gloss.alpha), wo, select(is_coat, u, rest)))

    is_glass, is_sheet = is_through & (stack.glass > 0), is_through & (stack.glass <= 0)
    # Smooth glass has no direction to draw, which leaves a stratified number for this choice.
    reflects = select(is_smooth, rest.y, query.spare_u) < fresnel_dielectric(dot(wo, normal), stack.eta)
    refracts = is_glass & ~reflects
    wi = select(refracts, refract(wo, normal, stack.eta), reflect(wo, normal))
    wi = select(is_sheet, Vec3(wi.x, wi.y, -wi.z), wi)
    wi = select(is_diffuse, square_to_cosine_hemisphere(diffuse_u), wi)
    eta = select(refracts, stack.eta, 1.0)

    passed = select(
        is_sheet, stack.sheet, select(refracts, stack.glass_tint / square(eta), 1.0) * stack.glass
    )
    chance = select(is_through, chances.through, select(is_coat, chances.coat, chances.gloss))
    weight = select(is_through, passed, _fresnel(gloss, wo.z)) / maximum(chance, 1e-20)
    sampled = select((refracts | is_sheet) == (wi.z < 0), _evaluate(stack, wo, wi), BLACK)
    bounce = select(
        is_smooth, Bounce(wi * side, weight, DELTA_PDF, eta), bounce_along(wi * side, sampled, eta)
    )
    return Scattering(_evaluate(stack, wo, query.wi * side), bounce)


METALLIC_ROUGHNESS = MaterialKind(model.MetallicRoughness, scatter_metallic_roughness, pack)
