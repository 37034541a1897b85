"""pbrt's coated diffuse. A matte base forgets where light came from, so the inner bounces sum exactly."""

from functools import lru_cache

import numpy as np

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
    kernel,
    lerp,
    maximum,
    select,
    square,
)
from tracer.transport.materials.base import Evaluation, MaterialKind, Query, Scattering, bounce_along
from tracer.transport.materials.coat import (
    ANGLES,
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
    mirrored,
    pack_coat,
    passage_at,
    passage_table,
    shine,
    tilted,
)
from tracer.transport.materials.microfacet import sample_visible_normal
from tracer.transport.materials.optics import reflect
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Textures, color_at
from tracer.transport.warps import choose, square_to_cosine_hemisphere


class PaintRow(Record):
    coat: CoatRow
    base: Parameter
    trapped: Float
    """The share of the base's light that comes back to it."""


class Paint(Record):
    coat: Coat
    returned: Color
    """What the base sends back through the coat, but for the way out."""
    coat_chance: Float


class PaintData(Bundle):
    rows: Table[PaintRow]
    passages: Table[Passage]
    textures: Textures


@lru_cache(maxsize=1024)
def _tables(coat: MeanCoat) -> tuple[np.ndarray, float]:
    split, entering = from_outside(coat)
    cosines = np.sqrt((np.arange(ANGLES)[:, None] + even_points(1).x) / ANGLES)
    returning = from_beneath(coat, tilted(cosines), even_points(0)).reflected_share
    columns = np.array([split.reflected_share.mean(axis=1), entering.mean(axis=1), np.zeros(ANGLES)])
    return columns, float(np.mean(returning * np.exp(-coat.thickness / cosines)))


def pack(materials: list[model.CoatedDiffuse], textures: TextureSet) -> PaintData:
    rows, tables = [], []
    for material in materials:
        coat, mean = pack_coat(material, textures)
        columns, trapped = _tables(mean)
        rows.append(PaintRow(coat, textures.parameter(material.reflectance), trapped))
        tables.append(columns)
    return PaintData(Table.of(PaintRow, rows), passage_table(tables), textures.plugin)


@kernel
def _paint_at(data: PaintData, query: Query) -> Paint:
    row, passage = data.rows[query.row], passage_at(data.passages, query.row, query.wo.z)
    base = color_at(data.textures, row.base, query.site)
    bounces = geometric_sum(base * row.trapped, row.coat.inner_bounces)
    returned = base * bounces * (passage.entering / square(row.coat.eta))
    chance = passage.reflected / maximum(passage.reflected + average(returned), 1e-20)
    return Paint(coat_at(data.textures, row.coat, query.site), returned, chance)


@kernel
def _evaluate(data: PaintData, query: Query, paint: Paint, wi: Vec3) -> Evaluation:
    pdf = select(query.wo.z > 0, maximum(wi.z, 0.0) * (1 / PI), 0.0)
    base = paint.returned * (passage_at(data.passages, query.row, wi.z).entering * pdf)
    coat = shine(paint.coat, query.wo, wi)
    return Evaluation(base + coat.value, lerp(pdf, coat.pdf, paint.coat_chance))


@kernel
def scatter_coated_diffuse(data: PaintData, query: Query) -> Scattering:
    paint, wo = _paint_at(data, query), query.wo
    off_coat, u = choose(query.u, paint.coat_chance)
    wi, is_mirror = square_to_cosine_hemisphere(u), is_smooth(paint.coat.facets)
    if any(off_coat & ~is_mirror):
        wi = select(off_coat, reflect(wo, sample_visible_normal(paint.coat.facets, wo, u)), wi)
    bounce = bounce_along(wi, _evaluate(data, query, paint, wi))
    bounce = select(off_coat & is_mirror, mirrored(paint.coat, wo, paint.coat_chance), bounce)
    return Scattering(_evaluate(data, query, paint, query.wi), bounce)


COATED_DIFFUSE = MaterialKind(model.CoatedDiffuse, scatter_coated_diffuse, pack)
