"""Scattering inside a medium (Henyey and Greenstein 1941). Its "normal" points back along the ray."""

from tracer import scene as model
from tracer.lanes import (
    ONE,
    PI,
    Bundle,
    Float,
    Record,
    Table,
    Vec3,
    kernel,
    maximum,
    safe_sqrt,
    sqrt,
    square,
    unit_circle,
)
from tracer.transport.materials.base import Bounce, Evaluation, MaterialKind, Query, Scattering
from tracer.transport.texture_set import TextureSet


class Phase(Record):
    g: Float


class PhaseData(Bundle):
    phases: Table[Phase]


def pack(media: list[model.Medium], textures: TextureSet) -> PhaseData:
    return PhaseData(Table.of(Phase, (Phase(medium.g) for medium in media)))


@kernel
def _density(g: Float, wi: Vec3) -> Float:
    """Written as a squared distance, which keeps its digits in a sharp lobe."""
    spread = maximum(square(wi.x) + square(wi.y) + square(wi.z + g), 1e-12)
    return (1 - g * g) / (4 * PI * spread * sqrt(spread))


@kernel
def scatter_phase(data: PhaseData, query: Query) -> Scattering:
    g, even = data.phases[query.row].g, 2 * query.u.x - 1
    # The inverse of the distribution, rearranged so that nothing is divided by g.
    forward = (even + g) / (1 + g * even) + g * (1 - g * g) * (1 - even * even) / (2 * square(1 + g * even))
    across = unit_circle(query.u.y) * safe_sqrt(1 - forward * forward)
    wi, density = Vec3(across.x, across.y, -forward), _density(g, query.wi)
    return Scattering(Evaluation(ONE * density, density), Bounce(wi, ONE, _density(g, wi)))


PHASE = MaterialKind(model.Medium, scatter_phase, pack)
