"""The materials of pbrt-v3. Most are sums of lobes, and each lobe is a material of the model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tracer.scene import materials as model
from tracer.scene.base import grey_rgb
from tracer.scene.readers.pbrt.facets import alphas_of, constants_of, glass, index_of, metal
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.readers.pbrt.textures import at_most_one, color_texture, number_texture, times

BLACK = grey_rgb(0)
GLOSS = 0.2
"""Roughly what a clear surface reflects, with a margin so that highlights are sampled often enough."""


def _fraction(found: Parameters, name: str, default: float) -> Any:
    return at_most_one(color_texture(found, name, default))


def _strength(*textures: Any) -> float:
    """Only a guess for a texture, which is enough to steer samples."""
    return sum(float(np.mean(texture)) if isinstance(texture, tuple) else 0.5 for texture in textures)


def _sum_of(*lobes: tuple[Any, float]) -> Any:
    """Each lobe comes with its strength."""
    total: Any = model.Diffuse(reflectance=BLACK)
    strength = 0.0
    for lobe, own in lobes:
        if own > 0:
            chance = min(max(own / (own + strength), 0.1), 0.9)
            total = (
                model.Blend(material=total, other=lobe, weight=grey_rgb(chance), adds=True)
                if strength
                else lobe
            )
            strength += own
    return total


def _diffuse_and_gloss(found: Parameters, index: float) -> list[tuple[Any, float]]:
    """A conductor that absorbs nothing reflects as glass does."""
    diffuse, gloss = _fraction(found, "Kd", 0.25), _fraction(found, "Ks", 0.25)
    shine = metal(alphas_of(found, default=0.1, is_old=True), eta=index, k=0, specular_reflectance=gloss)
    sheen = GLOSS * _strength(gloss) * (index != 1)
    return [(model.Diffuse(reflectance=diffuse), _strength(diffuse)), (shine, sheen)]


def _index(found: Parameters) -> float:
    return index_of(found, "eta" if found.has("eta") else "index")


def _matte(found: Parameters) -> Any:
    if number_texture(found, "sigma", 0) != BLACK:
        found.note("sigma is left out, as in version 4: the surface is Lambertian.")
    return model.Diffuse(reflectance=_fraction(found, "Kd", 0.5))


def _plastic(found: Parameters) -> Any:
    """Version 3 has this one's indices the wrong way round, which brightens its rim."""
    return _sum_of(*_diffuse_and_gloss(found, 1 / 1.5))


def _metal(found: Parameters) -> Any:
    return metal(alphas_of(found, default=0.01, is_old=True), **constants_of(found))


def _mirror(found: Parameters) -> Any:
    return model.Conductor(specular_reflectance=_fraction(found, "Kr", 0.9))


def _glass(found: Parameters) -> Any:
    tints = {
        "specular_reflectance": _fraction(found, "Kr", 1),
        "specular_transmittance": _fraction(found, "Kt", 1),
    }
    return glass(alphas_of(found, is_old=True), _index(found), **tints)


def _substrate(found: Parameters) -> Any:
    alpha, alpha_v = alphas_of(found, default=0.1, is_old=True)
    diffuse, gloss = _fraction(found, "Kd", 0.5), _fraction(found, "Ks", 0.5)
    return model.Substrate(
        diffuse_reflectance=diffuse, specular_reflectance=gloss, alpha=alpha, alpha_v=alpha_v
    )


def _uber(found: Parameters) -> Any:
    index, reflected, transmitted = _index(found), _fraction(found, "Kr", 0), _fraction(found, "Kt", 0)
    if transmitted == BLACK:
        sharp = model.Conductor(eta=grey_rgb(index), k=BLACK, specular_reflectance=reflected)
    else:
        sharp = glass(
            (BLACK, None), index, specular_reflectance=reflected, specular_transmittance=transmitted
        )
    solid = _sum_of(
        *_diffuse_and_gloss(found, index), (sharp, GLOSS * _strength(reflected) + _strength(transmitted))
    )
    opacity = _fraction(found, "opacity", 1)
    return solid if opacity == grey_rgb(1) else model.Masked(material=solid, opacity=opacity, by_channel=True)


def _translucent(found: Parameters) -> Any:
    sides = _fraction(found, "reflect", 0.5), _fraction(found, "transmit", 0.5)
    diffuse, gloss = ([times(_fraction(found, name, 0.25), side) for side in sides] for name in ("Kd", "Ks"))
    sheet = model.DiffuseTransmission(reflectance=diffuse[0], transmittance=diffuse[1])
    alphas = alphas_of(found, default=0.1, is_old=True)
    frosted = glass(alphas, 1.5, specular_reflectance=gloss[0], specular_transmittance=gloss[1])
    return _sum_of((sheet, _strength(*diffuse)), (frosted, GLOSS * _strength(gloss[0]) + _strength(gloss[1])))


OLD_MATERIALS: dict[str, Callable[[Parameters], Any]] = {
    "matte": _matte,
    "plastic": _plastic,
    "metal": _metal,
    "mirror": _mirror,
    "glass": _glass,
    "substrate": _substrate,
    "uber": _uber,
    "translucent": _translucent,
}
