"""The clear coat of pbrt's layered materials: its own reflection, and what it does to light beneath it.

pbrt walks each path through the layers with hidden random numbers (Guo et al. 2018), which no sampler can
stratify. Here the walk is averaged into small tables when the scene is packed.
"""

from typing import Any, NamedTuple

import numpy as np

from tracer.lanes import (
    UP,
    Float,
    Int,
    Mask,
    Record,
    Table,
    Vec2,
    Vec3,
    apply,
    clamp,
    dot,
    exp,
    kernel,
    lerp,
    log,
    maximum,
    select,
    sqrt,
    to_int,
)
from tracer.scene.materials import SMOOTH, UnderCoat
from tracer.transport.materials.base import BLACK, DELTA_PDF, Bounce, Evaluation
from tracer.transport.materials.microfacet import (
    MIN_ALPHA,
    Microfacets,
    Roughness,
    microfacets_at,
    pbrt_roughness,
    reaching,
    reflection_lobe,
    sample_visible_normal,
)
from tracer.transport.materials.optics import fresnel_dielectric, reflect, refract
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Site, Textures

ANGLES, POINTS = 32, 1021
COSINES = np.maximum(np.linspace(0, 1, ANGLES) ** 2, 1e-4)
"""Of the tables' entries. They lie closer towards grazing, where Fresnel's term is steep."""


class CoatRow(Record):
    roughness: Roughness
    eta: Float
    inner_bounces: Float


class Coat(Record):
    facets: Microfacets
    eta: Float


class Passage(Record):
    """What the coat does to light at one angle outside."""

    reflected: Float
    entering: Float
    """The share that reaches the base. By reciprocity it also governs the way out."""
    glint: Float
    stray: Float
    """For a metal base: the weight of its own lobe, and the albedo that a white one has besides."""


class Parting(Record):
    """One sample of light that meets a rough interface, with a weight for each way on."""

    reflected: Vec3
    reflected_share: Float
    refracted: Vec3
    refracted_share: Float


class MeanCoat(NamedTuple):
    """The tables go by the mean of a roughness that varies."""

    alpha: float
    eta: float
    thickness: float


def mean_alpha(alpha: Any, alpha_v: Any, textures: TextureSet) -> float:
    return max((textures.mean(alpha) + textures.mean(alpha_v or alpha)) / 2, MIN_ALPHA)


def pack_coat(material: UnderCoat, textures: TextureSet) -> tuple[CoatRow, MeanCoat]:
    alphas, eta = (material.coat_alpha, material.coat_alpha_v), material.coat_ior
    row = CoatRow(pbrt_roughness(*alphas, textures), eta, material.inner_bounces)
    return row, MeanCoat(mean_alpha(*alphas, textures), eta, material.thickness)


@kernel
def split_light(alpha: Float, eta: Float, thickness: Float, wo: Vec3, u: Vec2) -> Parting:
    """Light that goes down into the coat is dimmed on its way to the base. An `eta` of 0 is a mirror."""
    facets = Microfacets(Vec2(alpha, alpha), True, True)
    normal = sample_visible_normal(facets, wo, u)
    fresnel = select(eta > 0, fresnel_dielectric(dot(wo, normal), eta), 1.0)
    reflected, refracted = reflect(wo, normal), refract(wo, normal, maximum(eta, 1e-3))
    return Parting(
        reflected,
        fresnel * reaching(facets, wo, reflected, normal) * exp(-thickness / maximum(reflected.z, 1e-9)),
        -refracted,
        (1 - fresnel) * reaching(facets, wo, refracted, normal),
    )


def even_points(pair: int) -> Vec2:
    """Two dimensions of a Korobov lattice."""
    steps = (np.arange(POINTS) * pow(331, 2 * pair + axis, POINTS) % POINTS for axis in (0, 1))
    return Vec2(*((step + 0.5) / POINTS for step in steps))


def tilted(cosines: np.ndarray) -> Vec3:
    return Vec3(np.sqrt(1 - cosines**2), 0, cosines)


def from_outside(coat: MeanCoat) -> tuple[Parting, np.ndarray]:
    """A row of samples for each of `COSINES`, and the share of each that reaches the base."""
    split = apply(split_light, coat.alpha, coat.eta, 0, tilted(COSINES[:, None]), even_points(0))
    return split, split.refracted_share * np.exp(-coat.thickness / np.maximum(split.refracted.z, 1e-9))


def from_beneath(coat: MeanCoat, wo: Vec3, u: Vec2) -> Parting:
    return apply(split_light, coat.alpha, 1 / coat.eta, coat.thickness, wo, u)


def passage_table(columns: list[np.ndarray]) -> Table[Passage]:
    """From an array of the shape (4, ANGLES) for each material."""
    table = Table.zeros(Passage, ANGLES * len(columns))
    table.array.view(np.float32)[:] = np.hstack(columns).T.ravel()
    return table.frozen()


@kernel
def passage_at(table: Table[Passage], row: Int, cosine: Float) -> Passage:
    position = sqrt(clamp(cosine, 0.0, 0.99999)) * (ANGLES - 1)
    first, blend = row * ANGLES + to_int(position), position - to_int(position)
    low, high = table[first], table[first + 1]
    return Passage(
        lerp(low.reflected, high.reflected, blend),
        lerp(low.entering, high.entering, blend),
        lerp(low.glint, high.glint, blend),
        lerp(low.stray, high.stray, blend),
    )


@kernel
def coat_at(textures: Textures, row: CoatRow, site: Site) -> Coat:
    return Coat(microfacets_at(textures, row.roughness, site), row.eta)


@kernel
def is_smooth(facets: Microfacets) -> Mask:
    return maximum(facets.alpha.x, facets.alpha.y) < SMOOTH


@kernel
def shine(coat: Coat, wo: Vec3, wi: Vec3) -> Evaluation:
    """The reflection of a rough coat."""
    if all(is_smooth(coat.facets)):
        return BLACK
    lobe = reflection_lobe(coat.facets, wo, wi)
    value = fresnel_dielectric(dot(wo, lobe.normal), coat.eta) * lobe.value
    return select(is_smooth(coat.facets), BLACK, Evaluation(Vec3(value, value, value), lobe.pdf))


@kernel
def mirrored(coat: Coat, wo: Vec3, chance: Float) -> Bounce:
    """The reflection of a smooth coat."""
    weight = select(wo.z > 0, fresnel_dielectric(wo.z, coat.eta) / chance, 0.0)
    return Bounce(reflect(wo, UP), Vec3(weight, weight, weight), DELTA_PDF)


@kernel
def geometric_sum(ratio: Vec3, terms: Float) -> Vec3:
    """1 + ratio + ratio² + ..."""
    ratio = clamp(ratio, 1e-9, 0.9999)
    power = Vec3(exp(terms * log(ratio.x)), exp(terms * log(ratio.y)), exp(terms * log(ratio.z)))
    return (1 - power) / (1 - ratio)
