"""Glass and its like: a smooth interface, a thin sheet, a rough interface, and no interface at all."""

from typing import Any

from tracer import scene as model
from tracer.lanes import (
    UP,
    ZERO,
    Bundle,
    Color,
    Float,
    Record,
    Table,
    Vec3,
    copysign,
    dot,
    kernel,
    replace,
    select,
    square,
)
from tracer.scene.materials import Glassy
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
    interface_lobe,
    microfacets_at,
    pack_roughness,
    sample_visible_normal,
)
from tracer.transport.materials.optics import fresnel_dielectric, reflect, refract
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at


class GlassRow(Record):
    reflectance: Parameter
    transmittance: Parameter
    eta: Float


class Glass(Record):
    reflectance: Color
    transmittance: Color
    eta: Float


class DielectricData(Bundle):
    glasses: Table[GlassRow]
    roughness: Table[Roughness]
    textures: Textures


def pack(materials: list[Any], textures: TextureSet) -> DielectricData:
    rows = (
        GlassRow(
            textures.parameter(m.specular_reflectance),
            textures.parameter(m.specular_transmittance),
            m.int_ior / m.ext_ior,
        )
        for m in materials
        if isinstance(m, Glassy)
    )
    rough = (pack_roughness(m, textures) for m in materials if isinstance(m, model.RoughDielectric))
    return DielectricData(Table.of(GlassRow, rows), Table.of(Roughness, rough), textures.plugin)


@kernel
def _glass_at(data: DielectricData, query: Query) -> Glass:
    row = data.glasses[query.row]
    return Glass(
        color_at(data.textures, row.reflectance, query.site),
        color_at(data.textures, row.transmittance, query.site),
        row.eta,
    )


@kernel
def scatter_dielectric(data: DielectricData, query: Query) -> Scattering:
    glass, wo = _glass_at(data, query), query.wo
    eta = select(wo.z > 0, glass.eta, 1 / glass.eta)
    reflected = Bounce(reflect(wo, UP), glass.reflectance, DELTA_PDF)
    refracted = Bounce(refract(wo, UP, eta), glass.transmittance / square(eta), DELTA_PDF, eta)
    return Scattering(BLACK, select(query.u.x < fresnel_dielectric(wo.z, eta), reflected, refracted))


@kernel
def scatter_thin_dielectric(data: DielectricData, query: Query) -> Scattering:
    glass, wo = _glass_at(data, query), query.wo
    once = fresnel_dielectric(wo.z, glass.eta)
    reflects = query.u.x < 2 * once / (1 + once)  # The sum over all bounces between the two faces.
    reflected = Bounce(reflect(wo, UP), glass.reflectance, DELTA_PDF)
    return Scattering(BLACK, select(reflects, reflected, Bounce(-wo, glass.transmittance, DELTA_PDF)))


@kernel
def scatter_null(data: DielectricData, query: Query) -> Scattering:
    """A gap scatters nothing. `transport/crossing.py` takes a path through it."""
    return Scattering(BLACK, Bounce(-query.wo, ZERO, DELTA_PDF))


@kernel
def _evaluate(glass: Glass, facets: Microfacets, wo: Vec3, wi: Vec3) -> Evaluation:
    lobe = interface_lobe(facets, wo, wi, glass.eta)
    fresnel = fresnel_dielectric(dot(wo, lobe.normal), glass.eta)
    reflected = Evaluation(glass.reflectance * (fresnel * lobe.value), fresnel * lobe.pdf)
    refracted = Evaluation(glass.transmittance * ((1 - fresnel) * lobe.value), (1 - fresnel) * lobe.pdf)
    return select(wi.z > 0, reflected, refracted)


@kernel
def scatter_rough_dielectric(data: DielectricData, query: Query) -> Scattering:
    glass, side = _glass_at(data, query), copysign(1.0, query.wo.z)
    glass = replace(glass, eta=select(side > 0, glass.eta, 1 / glass.eta))
    facets = microfacets_at(data.textures, data.roughness[query.row], query.site)
    wo = query.wo * side
    normal = sample_visible_normal(facets, wo, query.u)
    reflects = query.spare_u < fresnel_dielectric(dot(wo, normal), glass.eta)
    wi = select(reflects, reflect(wo, normal), refract(wo, normal, glass.eta))
    sampled = select(reflects == (wi.z > 0), _evaluate(glass, facets, wo, wi), BLACK)
    bounce = bounce_along(wi * side, sampled, select(reflects, 1.0, glass.eta))
    return Scattering(_evaluate(glass, facets, wo, query.wi * side), bounce)


DIELECTRIC = MaterialKind(model.Dielectric, scatter_dielectric, pack, is_delta=True)
THIN_DIELECTRIC = MaterialKind(model.ThinDielectric, scatter_thin_dielectric, pack, is_delta=True)
NULL = MaterialKind(model.Null, scatter_null, pack, is_delta=True)
ROUGH_DIELECTRIC = MaterialKind(model.RoughDielectric, scatter_rough_dielectric, pack)
