"""Fog, smoke and tinted glass: media that are the same throughout."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tracer.scene.base import MAX_COORDINATE, Part, Rgb, grey_rgb


def _within_reach(rates: tuple[float, float, float]) -> tuple[float, float, float]:
    if max(rates) > MAX_COORDINATE:
        raise ValueError(f"it is past the limit of {MAX_COORDINATE:g} per unit of length. Use less")
    return rates


def _is_even(kind: object) -> object:
    if kind != "homogeneous":
        raise ValueError(f"a medium of type {kind!r} is not supported. Use a homogeneous one")
    return kind


Rates = Annotated[Rgb, AfterValidator(_within_reach)]


class Medium(Part):
    """With no arguments, a vacuum."""

    type: Annotated[Literal["homogeneous"], BeforeValidator(_is_even)] = "homogeneous"
    sigma_a: Rates = grey_rgb(0)
    sigma_s: Rates = grey_rgb(0)
    """Absorption and scattering, per unit of length in the world."""
    g: float = Field(0.0, ge=-0.999, le=0.999)
    """The mean cosine of Henyey and Greenstein's phase function. Above zero, light scatters forwards."""

    @classmethod
    def hint_for_key(cls, key: str, known: Collection[str]) -> str:
        if key in ("emission", "Le"):
            return "A medium that emits is not supported. Put a lamp inside it."
        return "A medium has sigma_a and sigma_s, its absorption and scattering per unit of length, and g."


VACUUM = Medium()
