"""pbrt's coated conductor, as three lobes.

The coat reflects. The metal reflects between refracted directions (Weidlich and Wilkie 2007), made rougher
by the coat (after Belcour 2018). The light that the coat traps strays, and leaves by a diffuse lobe, which
is as strong as it must be for a white metal to have the albedo of the true walk.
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
    Record,
    Table,
    Vec3,
    apply,
    average,
    dot,
    kernel,
    maximum,
    replace,
    safe_sqrt,
    select,
    sqrt,
    square,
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
from tracer.transport.materials.coat import (
    COSINES,
    Coat,
    CoatRow,
    MeanCoat,
    Passage,
    coat_at,
    even_points,
    from_beneath,
    from_outside,
    geometric_sum,
    is_smooth,
    mean_alpha,
    mirrored,
    pack_coat,
    passage_at,
    passage_table,
    shine,
    split_light,
    tilted,
)
from tracer.transport.materials.conductor import Metal, MetalRow, metal_at, pack_metal, reflectance
from tracer.transport.materials.microfacet import (
    Microfacets,
    Roughness,
    microfacets_at,
    pbrt_roughness,
    reflection_lobe,
    sample_visible_normal,
)
from tracer.transport.materials.optics import reflect
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Textures
from tracer.transport.warps import choose, square_to_cosine_hemisphere

LONGEST_WALK = 24


class LacquerRow(Record):
    coat: CoatRow
    metal: MetalRow
    roughness: Roughness
    clearness: Float
    """What is left of light that crosses the coat twice."""
    mean_stray: Float
    trapped: Float
    """Of the stray light that meets a white metal, the share that comes back to it."""


class Lacquer(Record):
    """As seen from `wo`."""

    coat: Coat
    metal: Metal
    facets: Microfacets
    glint: Color
    """The weight of the metal's lobe, but for its reflectance and the way out."""
    stray: Color
    chances: Vec3
    """Of sampling the coat, the metal and the stray light."""


class LacquerData(Bundle):
    rows: Table[LacquerRow]
    passages: Table[Passage]
    textures: Textures


def _escapes(coat: MeanCoat, alpha: float, bounces: int) -> np.ndarray:
    """For each meeting with a white metal and each of `COSINES`, the light that then gets out."""
    split, weight = from_outside(coat)
    direction, escapes = split.refracted, []
    for bounce in range(min(bounces, LONGEST_WALK)):
        metal = apply(split_light, alpha, 0, coat.thickness, direction, even_points(2 * bounce + 1))
        rising = metal.reflected
        top = from_beneath(coat, Vec3(-rising.x, -rising.y, abs(rising.z)), even_points(2 * bounce + 2))
        escapes.append((weight * metal.reflected_share * top.refracted_share).mean(axis=1))
        weight = weight * metal.reflected_share * top.reflected_share
        direction = Vec3(-top.reflected.x, -top.reflected.y, abs(top.reflected.z))
    return np.array(escapes)


@lru_cache(maxsize=1024)
def _tables(coat: MeanCoat, alpha: float, bounces: int) -> tuple[np.ndarray, float, float, float]:
    split, entering = from_outside(coat)
    reflected, entering = split.reflected_share.mean(axis=1), entering.mean(axis=1)
    clearness, escapes = np.exp(-2 * coat.thickness), _escapes(coat, alpha, bounces)

    blurred = np.sqrt(alpha**2 + (coat.alpha * (1 - 1 / coat.eta)) ** 2 / 2)
    inner = np.sqrt(np.maximum(1 - (1 - COSINES[:, None] ** 2) / coat.eta**2, 1e-8))
    metal = apply(split_light, blurred, 0, 0, tilted(inner), even_points(0))
    outer = 1 - (1 - metal.reflected.z**2) * coat.eta**2
    leaving = np.interp(np.sqrt(np.maximum(outer, 0)), COSINES, entering) * (outer > 0)
    repeats = (1 - (reflected * clearness) ** bounces) / np.maximum(1 - reflected * clearness, 1e-4)
    stray = np.maximum(
        escapes.sum(axis=0) - entering * repeats * (metal.reflected_share * leaving).mean(axis=1), 0
    )

    shares = np.gradient(COSINES**2) / np.gradient(COSINES**2).sum()
    later = escapes[1:] @ shares
    trapped = later[1:].sum() / max(later[:-1].sum(), 1e-9)
    return np.array([reflected, entering, stray]), clearness, max(stray @ shares, 1e-9), trapped


def pack(materials: list[model.CoatedConductor], textures: TextureSet) -> LacquerData:
    rows, tables = [], []
    for material in materials:
        (coat, mean), alphas = pack_coat(material, textures), (material.alpha, material.alpha_v)
        columns, *shares = _tables(mean, mean_alpha(*alphas, textures), material.inner_bounces)
        rows.append(
            LacquerRow(coat, pack_metal(material, textures), pbrt_roughness(*alphas, textures), *shares)
        )
        tables.append(columns)
    return LacquerData(Table.of(LacquerRow, rows), passage_table(tables), textures.plugin)


@kernel
def _bent(w: Vec3, eta: Float) -> Vec3:
    """The same ray on the far side of a flat coat. Its z is 0 if it cannot get there."""
    return Vec3(w.x / eta, w.y / eta, safe_sqrt(1 - (1 - w.z * w.z) / square(eta)))


@kernel
def _lacquer_at(data: LacquerData, query: Query) -> Lacquer:
    row, passage = data.rows[query.row], passage_at(data.passages, query.row, query.wo.z)
    coat, metal = coat_at(data.textures, row.coat, query.site), metal_at(data.textures, row.metal, query.site)
    metal = Metal(metal.eta / coat.eta, metal.k / coat.eta, metal.tint)
    facets = microfacets_at(data.textures, row.roughness, query.site)
    facets = replace(
        facets, alpha=sqrt(square(facets.alpha) + square(coat.facets.alpha * (1 - 1 / coat.eta)) / 2)
    )
    color, bounces = reflectance(metal, _bent(query.wo, coat.eta).z), row.coat.inner_bounces
    glint = geometric_sum(color * (passage.reflected * row.clearness), bounces) * passage.entering
    # Stray light has met the metal at least twice.
    later = maximum(bounces - 1, 1.0)
    dimming = geometric_sum(color * row.trapped, later) / geometric_sum(Color(1, 1, 1) * row.trapped, later)
    stray = color * color * dimming * passage.stray
    albedos = Vec3(passage.reflected, average(glint * color) * passage.entering, average(stray))
    chances = albedos / maximum(albedos.x + albedos.y + albedos.z, 1e-20)
    return Lacquer(coat, metal, facets, glint, stray / row.mean_stray, chances)


@kernel
def _evaluate(data: LacquerData, query: Query, lacquer: Lacquer, wi: Vec3) -> Evaluation:
    passage, eta = passage_at(data.passages, query.row, wi.z), lacquer.coat.eta
    inner_wo, inner_wi = _bent(query.wo, eta), _bent(wi, eta)
    lobe = reflection_lobe(lacquer.facets, inner_wo, inner_wi)
    spreading = select(is_smooth(lacquer.facets), 0.0, wi.z / (square(eta) * maximum(inner_wi.z, 1e-9)))
    metal = reflectance(lacquer.metal, dot(inner_wo, lobe.normal)) * lacquer.glint * passage.entering
    coat, cosine = shine(lacquer.coat, query.wo, wi), wi.z * (1 / PI)
    value = coat.value + metal * (lobe.value * spreading) + lacquer.stray * (passage.stray * cosine)
    pdf = dot(lacquer.chances, Vec3(coat.pdf, lobe.pdf * spreading, cosine))
    return select((query.wo.z > 0) & (wi.z > 0), Evaluation(value, pdf), BLACK)


@kernel
def scatter_coated_conductor(data: LacquerData, query: Query) -> Scattering:
    lacquer, wo = _lacquer_at(data, query), query.wo
    coat, chances = lacquer.coat, lacquer.chances
    off_coat, u = choose(query.u, chances.x)
    off_metal, rest = choose(u, chances.y / maximum(chances.y + chances.z, 1e-20))
    off_metal &= ~off_coat

    view = select(off_coat, wo, _bent(wo, coat.eta))
    facets = select(off_coat, coat.facets, lacquer.facets)
    glossy = reflect(view, sample_visible_normal(facets, view, select(off_coat, u, rest)))
    escaping = select(glossy.z > 0, _bent(glossy, 1 / coat.eta), -UP)
    wi = select(off_coat, glossy, select(off_metal, escaping, square_to_cosine_hemisphere(rest)))
    bounce = bounce_along(wi, _evaluate(data, query, lacquer, wi))

    leaving = select(wo.z > 0, passage_at(data.passages, query.row, wo.z).entering / chances.y, 0.0)
    glint = Bounce(reflect(wo, UP), reflectance(lacquer.metal, view.z) * lacquer.glint * leaving, DELTA_PDF)
    sharp = select(off_coat, mirrored(coat, wo, chances.x), glint)
    bounce = select((off_coat | off_metal) & is_smooth(facets), sharp, bounce)
    return Scattering(_evaluate(data, query, lacquer, query.wi), bounce)


COATED_CONDUCTOR = MaterialKind(model.CoatedConductor, scatter_coated_conductor, pack)
