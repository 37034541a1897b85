"""A diffuse base under a clear coat, smooth or rough, with the light trapped between them accounted for.

The model is Mitsuba's (Jakob 2010, after Weidlich and Wilkie 2007).
"""

from functools import lru_cache

import numpy as np

from tracer import scene as model
from tracer.lanes import (
    PI,
    UP,
    Bundle,
    Color,
    Float,
    Int,
    Mask,
    Record,
    Table,
    Vec2,
    Vec3,
    apply,
    average,
    clamp,
    dot,
    kernel,
    lerp,
    maximum,
    select,
    square,
    to_int,
)
from tracer.scene.materials import Coated
from tracer.transport.materials.base import (
    DELTA_PDF,
    Bounce,
    Evaluation,
    MaterialKind,
    Query,
    Scattering,
    bounce_along,
)
from tracer.transport.materials.microfacet import (
    MIN_ALPHA,
    Microfacets,
    reflection_lobe,
    sample_visible_normal,
    unshadowed,
)
from tracer.transport.materials.optics import fresnel_dielectric, reflect, refract
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at
from tracer.transport.warps import choose, square_to_cosine_hemisphere

COSINES = 64
"""Entries in each material's table of the coat's transmittance."""


class PlasticRow(Record):
    base: Parameter
    tint: Parameter
    eta: Float
    trapped: Float
    """The fraction of diffuse light that the coat sends back down."""
    nonlinear: Mask
    alpha: Float
    is_ggx: Mask


class PlasticPoint(Record):
    base: Color
    """What the base returns through the coat, all inner bounces included."""
    tint: Color
    eta: Float
    facets: Microfacets


class PlasticData(Bundle):
    rows: Table[PlasticRow]
    transmittance: Table[Vec2]
    """Each entry together with the next, to interpolate from one look-up."""
    textures: Textures


@kernel
def coat_response(facets: Microfacets, eta: Float, wo: Vec3, u: Vec2) -> Vec2:
    """One sample of the fractions that a rough interface reflects and transmits."""
    normal = sample_visible_normal(facets, wo, u)
    fresnel = fresnel_dielectric(dot(wo, normal), eta)
    reflected, refracted = reflect(wo, normal), refract(wo, normal, eta)
    return Vec2(
        fresnel * unshadowed(facets, reflected, normal), (1 - fresnel) * unshadowed(facets, refracted, normal)
    )


@lru_cache(maxsize=1024)
def _coat(alpha: float, is_ggx: bool, eta: float, is_rough: bool) -> tuple[np.ndarray, float]:
    """The transmittance from outside by cosine, and the diffuse reflectance from inside."""
    points = (np.arange(987) + 0.5) / 987  # A Fibonacci lattice.
    u = Vec2(points, (np.arange(987) * 610 % 987 + 0.5) / 987)
    facets = Microfacets(Vec2(alpha, alpha), is_ggx)

    def response(index: float, cosine: np.ndarray) -> Vec2:
        return apply(coat_response, facets, index, Vec3(np.sqrt(1 - cosine**2), 0, cosine), u)

    cosines = np.maximum(np.linspace(0, 1, COSINES), 1e-6)[:, None]
    outside = response(eta, cosines).y.mean(axis=1)
    if is_rough:
        # Mitsuba's rule, 2% short of the integral. Scenes were tuned with it, so it is part of the model.
        return outside, 2 * float((response(1 / eta, cosines).x * cosines).mean())
    # Each row pairs the lattice with its own set of cosine-weighted directions.
    inside = response(
        1 / eta, np.sqrt((np.arange(COSINES)[:, None] + points[np.arange(987) * 377 % 987]) / COSINES)
    )
    return outside, float(inside.x.mean(dtype=float))


def pack(materials: list[Coated], textures: TextureSet) -> PlasticData:
    rows, tables = [], []
    for material in materials:
        eta = material.int_ior / material.ext_ior
        alpha = max(getattr(material, "alpha", 0), MIN_ALPHA)
        is_ggx = getattr(material, "distribution", "") == "ggx"
        outside, trapped = _coat(alpha, is_ggx, eta, isinstance(material, model.RoughPlastic))
        colors = map(textures.parameter, (material.diffuse_reflectance, material.specular_reflectance))
        rows.append(PlasticRow(next(colors), next(colors), eta, trapped, material.nonlinear, alpha, is_ggx))
        tables.append(np.column_stack([outside, np.append(outside[1:], outside[-1])]))
    return PlasticData(Table.of(PlasticRow, rows), Table(np.concatenate(tables)), textures.plugin)


@kernel
def _plastic_at(data: PlasticData, query: Query) -> PlasticPoint:
    row = data.rows[query.row]
    base = color_at(data.textures, row.base, query.site)
    returned = base / maximum(1 - select(row.nonlinear, base, 1.0) * row.trapped, 1e-4) / square(row.eta)
    facets = Microfacets(Vec2(row.alpha, row.alpha), row.is_ggx)
    return PlasticPoint(returned, color_at(data.textures, row.tint, query.site), row.eta, facets)


@kernel
def _coat_chance(plastic: PlasticPoint, entering: Float) -> Float:
    """Sample each layer in proportion to the light that it returns."""
    coat, base = (1 - entering) * average(plastic.tint), entering * average(plastic.base)
    return coat / maximum(coat + base, 1e-20)


@kernel
def _base_lobe(plastic: PlasticPoint, wo: Vec3, wi: Vec3, entering: Float, leaving: Float) -> Evaluation:
    pdf = select(wo.z > 0, maximum(wi.z, 0.0) * (1 / PI), 0.0)
    return Evaluation(plastic.base * (entering * leaving * pdf), (1 - _coat_chance(plastic, entering)) * pdf)


@kernel
def scatter_plastic(data: PlasticData, query: Query) -> Scattering:
    plastic, wo = _plastic_at(data, query), query.wo
    entering = 1 - fresnel_dielectric(wo.z, plastic.eta)
    chance = _coat_chance(plastic, entering)
    off_coat, u = choose(query.u, chance)
    wi = square_to_cosine_hemisphere(u)
    diffuse = bounce_along(
        wi, _base_lobe(plastic, wo, wi, entering, 1 - fresnel_dielectric(wi.z, plastic.eta))
    )
    mirrored = Bounce(
        reflect(wo, UP), plastic.tint * select(wo.z > 0, (1 - entering) / chance, 0.0), DELTA_PDF
    )
    light = _base_lobe(plastic, wo, query.wi, entering, 1 - fresnel_dielectric(query.wi.z, plastic.eta))
    return Scattering(light, select(off_coat, mirrored, diffuse))


@kernel
def _transmittance(data: PlasticData, row: Int, cosine: Float) -> Float:
    position = clamp(cosine, 0.0, 1.0) * (COSINES - 1)
    pair = data.transmittance[row * COSINES + to_int(position)]
    return lerp(pair.x, pair.y, position - to_int(position))


@kernel
def _evaluate_rough(
    data: PlasticData, query: Query, plastic: PlasticPoint, entering: Float, wi: Vec3
) -> Evaluation:
    base = _base_lobe(plastic, query.wo, wi, entering, _transmittance(data, query.row, wi.z))
    coat = reflection_lobe(plastic.facets, query.wo, wi)
    shine = plastic.tint * (fresnel_dielectric(dot(query.wo, coat.normal), plastic.eta) * coat.value)
    return Evaluation(base.value + shine, base.pdf + _coat_chance(plastic, entering) * coat.pdf)


@kernel
def scatter_rough_plastic(data: PlasticData, query: Query) -> Scattering:
    plastic, wo = _plastic_at(data, query), query.wo
    entering = _transmittance(data, query.row, wo.z)
    off_coat, u = choose(query.u, _coat_chance(plastic, entering))
    wi = select(
        off_coat, reflect(wo, sample_visible_normal(plastic.facets, wo, u)), square_to_cosine_hemisphere(u)
    )
    bounce = bounce_along(wi, _evaluate_rough(data, query, plastic, entering, wi))
    return Scattering(_evaluate_rough(data, query, plastic, entering, query.wi), bounce)


PLASTIC = MaterialKind(model.Plastic, scatter_plastic, pack)
ROUGH_PLASTIC = MaterialKind(model.RoughPlastic, scatter_rough_plastic, pack)
