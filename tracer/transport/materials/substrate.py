"""A glossy coat whose base dims as the coat brightens (Ashikhmin and Shirley 2000, equations 4 and 5)."""

from tracer import scene as model
from tracer.lanes import (
    PI,
    Bundle,
    Color,
    Float,
    Record,
    Table,
    Vec3,
    average,
    dot,
    kernel,
    lerp,
    maximum,
    select,
)
from tracer.transport.materials.base import BLACK, Evaluation, MaterialKind, Query, Scattering, bounce_along
from tracer.transport.materials.microfacet import (
    Microfacets,
    Roughness,
    density,
    microfacets_at,
    pbrt_roughness,
    reflection_lobe,
    sample_visible_normal,
)
from tracer.transport.materials.optics import reflect, schlick
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at
from tracer.transport.warps import choose, square_to_cosine_hemisphere


class SubstrateRow(Record):
    diffuse: Parameter
    specular: Parameter
    roughness: Roughness


class SubstratePoint(Record):
    diffuse: Color
    specular: Color
    facets: Microfacets


class SubstrateData(Bundle):
    rows: Table[SubstrateRow]
    textures: Textures


def pack(materials: list[model.Substrate], textures: TextureSet) -> SubstrateData:
    rows = (
        SubstrateRow(
            textures.parameter(m.diffuse_reflectance),
            textures.parameter(m.specular_reflectance),
            pbrt_roughness(m.alpha, m.alpha_v, textures),
        )
        for m in materials
    )
    return SubstrateData(Table.of(SubstrateRow, rows), textures.plugin)


@kernel
def _gloss_chance(surface: SubstratePoint, wo: Vec3) -> Float:
    gloss = lerp(average(surface.specular), 1.0, maximum(schlick(wo.z), 0.01))
    return gloss / (gloss + average(surface.diffuse) * (1 - gloss))


@kernel
def _evaluate(surface: SubstratePoint, wo: Vec3, wi: Vec3) -> Evaluation:
    lobe = reflection_lobe(surface.facets, wo, wi)
    cosine = dot(wo, lobe.normal)
    entering = (1 - schlick(wo.z / 2)) * (1 - schlick(wi.z / 2))
    base = surface.diffuse * (1 - surface.specular) * (28 / (23 * PI) * entering)
    gloss = density(surface.facets, lobe.normal) / (4 * cosine * maximum(wo.z, wi.z))
    value = (base + lerp(surface.specular, 1.0, schlick(cosine)) * gloss) * wi.z
    pdf = lerp(wi.z * (1 / PI), lobe.pdf, _gloss_chance(surface, wo))
    return select((wo.z > 1e-8) & (wi.z > 0), Evaluation(value, pdf), BLACK)


@kernel
def scatter_substrate(data: SubstrateData, query: Query) -> Scattering:
    row, wo = data.rows[query.row], query.wo
    surface = SubstratePoint(
        color_at(data.textures, row.diffuse, query.site),
        color_at(data.textures, row.specular, query.site),
        microfacets_at(data.textures, row.roughness, query.site),
    )
    is_glossy, u = choose(query.u, _gloss_chance(surface, wo))
    wi = select(
        is_glossy, reflect(wo, sample_visible_normal(surface.facets, wo, u)), square_to_cosine_hemisphere(u)
    )
    return Scattering(_evaluate(surface, wo, query.wi), bounce_along(wi, _evaluate(surface, wo, wi)))


SUBSTRATE = MaterialKind(model.Substrate, scatter_substrate, pack)
