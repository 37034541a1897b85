"""Lambertian reflection."""

from tracer import scene as model
from tracer.lanes import PI, Bundle, Table, kernel, maximum, select
from tracer.transport.materials.base import Bounce, Evaluation, MaterialKind, Query, Scattering
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at
from tracer.transport.warps import square_to_cosine_hemisphere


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


DIFFUSE = MaterialKind(model.Diffuse, scatter_diffuse, pack)
