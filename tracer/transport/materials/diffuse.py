"""Lambertian reflection and transmission."""

from tracer import scene as model
from tracer.lanes import PI, Bundle, Color, Float, Table, Vec3, average, kernel, maximum, replace, select
from tracer.transport.materials.base import Bounce, Evaluation, MaterialKind, Query, Scattering, bounce_along
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at
from tracer.transport.warps import choose, square_to_cosine_hemisphere


class DiffuseData(Bundle):
    reflectances: Table[Parameter]
    textures: Textures


def pack(materials: list[model.Diffuse], textures: TextureSet) -> DiffuseData:
    return DiffuseData(
        Table.of(Parameter, (textures.parameter(m.reflectance) for m in materials)), textures.plugin
    )


@kernel
def scatter_diffuse(data: DiffuseData, query: Query) -> Scattering:
    reflectance = select(
        query.wo.z > 0, color_at(data.textures, data.reflectances[query.row], query.site), 0.0
    )
    pdf = maximum(query.wi.z, 0.0) * (1 / PI)
    wi = square_to_cosine_hemisphere(query.u)
    return Scattering(Evaluation(reflectance * pdf, pdf), Bounce(wi, reflectance, wi.z * (1 / PI)))


class SheetData(Bundle):
    reflectances: Table[Parameter]
    transmittances: Table[Parameter]
    textures: Textures


def pack_sheets(materials: list[model.DiffuseTransmission], textures: TextureSet) -> SheetData:
    return SheetData(
        Table.of(Parameter, (textures.parameter(m.reflectance) for m in materials)),
        Table.of(Parameter, (textures.parameter(m.transmittance) for m in materials)),
        textures.plugin,
    )


@kernel
def _evaluate_sheet(
    reflectance: Color, transmittance: Color, chance: Float, wo: Vec3, wi: Vec3
) -> Evaluation:
    reflects, pdf = wo.z * wi.z > 0, abs(wi.z) * (1 / PI)
    return select(
        reflects,
        Evaluation(reflectance * pdf, chance * pdf),
        Evaluation(transmittance * pdf, (1 - chance) * pdf),
    )


@kernel
def scatter_sheet(data: SheetData, query: Query) -> Scattering:
    reflectance = color_at(data.textures, data.reflectances[query.row], query.site)
    transmittance = color_at(data.textures, data.transmittances[query.row], query.site)
    chance = average(reflectance) / maximum(average(reflectance + transmittance), 1e-20)
    reflects, u = choose(query.u, chance)
    wi = square_to_cosine_hemisphere(u)
    wi = replace(wi, z=select(reflects == (query.wo.z > 0), wi.z, -wi.z))
    return Scattering(
        _evaluate_sheet(reflectance, transmittance, chance, query.wo, query.wi),
        bounce_along(wi, _evaluate_sheet(reflectance, transmittance, chance, query.wo, wi)),
    )


DIFFUSE = MaterialKind(model.Diffuse, scatter_diffuse, pack)
DIFFUSE_TRANSMISSION = MaterialKind(model.DiffuseTransmission, scatter_sheet, pack_sheets)
