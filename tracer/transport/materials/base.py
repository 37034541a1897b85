"""What a material is to the path loop.

Directions are in the shading frame, whose z is the normal, and both point away from the surface: `wo`
towards the viewer and `wi` towards the light. Each kind of material is a plugin that answers a `Query`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tracer.lanes import Bundle, Color, Float, Int, Kernel, Mask, Plugin, Record, Vec2, Vec3, kernel, select
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Site

DELTA_PDF = 0.0
"""Stands for the pdf of a delta lobe, such as a mirror's, whose direction light sampling can never find."""
CAMERA_PDF = -1.0
"""Stands for that of a ray that has not been scattered yet. It is a delta too."""


class Query(Record):
    row: Int
    """Which material of this kind."""
    site: Site
    wo: Vec3
    wi: Vec3
    """The direction to evaluate."""
    u: Vec2
    """Random numbers for the direction to sample."""
    spare_u: Float
    """For a choice that can only be made after the direction. It is random but not stratified."""


class Evaluation(Record):
    value: Color
    """The BSDF times the cosine of `wi`."""
    pdf: Float


class Bounce(Record):
    wi: Vec3
    weight: Color
    """The BSDF times the cosine, over the pdf."""
    pdf: Float
    eta: Float = 1.0
    """The refractive index beyond the surface over the one before, if the ray goes through."""


class Scattering(Record):
    evaluation: Evaluation
    """For the direction to the light."""
    bounce: Bounce


BLACK = Evaluation(Color(0, 0, 0), 0.0)


@dataclass(frozen=True)
class MaterialKind:
    model: type
    scatter: Kernel
    """(data, Query) -> Scattering"""
    pack: Callable[[list[Any], TextureSet], Bundle]
    """The kernel's data for these materials, one row each."""
    is_delta: bool = False
    """Whether it has only delta lobes, so that sampling the lights is pointless."""

    def plugin(self, materials: list[Any], textures: TextureSet) -> Plugin[Query, Scattering]:
        return Plugin(self.scatter, self.pack(materials, textures))


@kernel
def is_delta(pdf: Float) -> Mask:
    return pdf <= DELTA_PDF


@kernel
def bounce_along(wi: Vec3, evaluation: Evaluation, eta: Float = 1.0) -> Bounce:
    return Bounce(wi, select(evaluation.pdf > 0, evaluation.value / evaluation.pdf, 0.0), evaluation.pdf, eta)
