"""Metals, smooth and rough."""

from tracer import scene as model
from tracer.lanes import UP, Bundle, Color, Float, Record, Table, Vec3, dot, kernel, select
from tracer.scene.materials import Metallic, metals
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
    Microfacets,
    Roughness,
    microfacets_at,
    pack_roughness,
    reflection_lobe,
    sample_visible_normal,
)
from tracer.transport.materials.optics import fresnel_conductor, reflect
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Site, Textures, color_at


class MetalRow(Record):
    eta: Parameter
    k: Parameter
    tint: Parameter


class Metal(Record):
    eta: Color
    k: Color
    tint: Color


class ConductorData(Bundle):
    metals: Table[MetalRow]
    roughness: Table[Roughness]
    textures: Textures


def pack_metal(material: Metallic, textures: TextureSet) -> MetalRow:
    named = metals()[material.metal]
    given = material.eta or named["eta"], material.k or named["k"], material.specular_reflectance
    return MetalRow(*map(textures.parameter, given))


def pack(materials: list[Metallic], textures: TextureSet) -> ConductorData:
    rows = (pack_metal(material, textures) for material in materials)
    rough = (pack_roughness(m, textures) for m in materials if isinstance(m, model.RoughConductor))
    return ConductorData(Table.of(MetalRow, rows), Table.of(Roughness, rough), textures.plugin)


@kernel
def metal_at(textures: Textures, row: MetalRow, site: Site) -> Metal:
    return Metal(
        color_at(textures, row.eta, site), color_at(textures, row.k, site), color_at(textures, row.tint, site)
    )


@kernel
def reflectance(metal: Metal, cosine: Float) -> Color:
    return metal.tint * fresnel_conductor(cosine, metal.eta, metal.k)


@kernel
def scatter_conductor(data: ConductorData, query: Query) -> Scattering:
    metal = metal_at(data.textures, data.metals[query.row], query.site)
    weight = select(query.wo.z > 0, reflectance(metal, query.wo.z), 0.0)
    return Scattering(BLACK, Bounce(reflect(query.wo, UP), weight, DELTA_PDF))


@kernel
def _evaluate(metal: Metal, facets: Microfacets, wo: Vec3, wi: Vec3) -> Evaluation:
    lobe = reflection_lobe(facets, wo, wi)
    return Evaluation(reflectance(metal, dot(wo, lobe.normal)) * lobe.value, lobe.pdf)


@kernel
def scatter_rough_conductor(data: ConductorData, query: Query) -> Scattering:
    metal = metal_at(data.textures, data.metals[query.row], query.site)
    facets = microfacets_at(data.textures, data.roughness[query.row], query.site)
    wi = reflect(query.wo, sample_visible_normal(facets, query.wo, query.u))
    return Scattering(
        _evaluate(metal, facets, query.wo, query.wi), bounce_along(wi, _evaluate(metal, facets, query.wo, wi))
    )


CONDUCTOR = MaterialKind(model.Conductor, scatter_conductor, pack, is_delta=True)
ROUGH_CONDUCTOR = MaterialKind(model.RoughConductor, scatter_rough_conductor, pack)
