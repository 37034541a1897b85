"""The materials of pbrt-v4, and the bump and normal maps that any material may have."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tracer.scene import materials as model
from tracer.scene.base import grey_rgb
from tracer.scene.readers.pbrt.facets import alphas_of, constants_of, glass, index_of, metal
from tracer.scene.readers.pbrt.old_materials import OLD_MATERIALS
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.readers.pbrt.textures import (
    at_most_one,
    color_texture,
    mapped,
    number_texture,
    picture,
    times,
)
from tracer.scene.textures import Bitmap, Checkerboard

UNSUPPORTED = "disney fourier hair kdsubsurface measured subsurface"
AS_GIVEN: dict[str, Any] = {
    "flip_invalid_normals": False,
    "use_shadowing_function": False,
    "lets_light_around": True,
}


def _reflectance(found: Parameters) -> Any:
    reflectance = color_texture(found, "reflectance", 0.5)
    if isinstance(reflectance, tuple) and max(reflectance) > 2:
        found.note("A reflectance above 1 counts as 1. Colours run from 0 to 1, not to 255.")
    return at_most_one(reflectance)


def _absorption(reflectance: np.ndarray) -> np.ndarray:
    """The k that gives this head-on reflectance when eta is 1."""
    held = reflectance.clip(0, 0.9999)
    return 2 * np.sqrt(held / (1 - held))


def _metal_constants(found: Parameters, prefix: str = "") -> dict[str, Any]:
    if not found.has("reflectance"):
        return constants_of(found, prefix)
    if found.has(prefix + "eta") or found.has(prefix + "k"):
        raise found.fail("Give either reflectance, or eta and k.")
    return {"eta": grey_rgb(1), "k": mapped(color_texture(found, "reflectance", None), _absorption)}


def _coat(found: Parameters, prefix: str = "") -> dict[str, Any]:
    found.ignore("g nsamples")
    found.refuse_if(
        color_texture(found, "albedo", 0) != grey_rgb(0),
        "albedo",
        "A coat here does not scatter. Set it to 0.",
    )
    alpha, alpha_v = alphas_of(found, prefix)
    return {
        "coat_ior": index_of(found, prefix + "eta"),
        "coat_alpha": alpha,
        "coat_alpha_v": alpha_v,
        "thickness": found.number("thickness", 0.01),
        "inner_bounces": max((found.integer("maxdepth", 10) + 1) // 2, 1),
    }


def _coated_conductor(found: Parameters) -> Any:
    alpha, alpha_v = alphas_of(found, "conductor.")
    given = _coat(found, "interface.") | _metal_constants(found, "conductor.")
    return model.CoatedConductor(alpha=alpha, alpha_v=alpha_v, **given)


def _diffuse_transmission(found: Parameters) -> Any:
    factor = grey_rgb(found.number("scale", 1.0))
    names = "reflectance", "transmittance"
    return model.DiffuseTransmission(
        **{n: at_most_one(times(color_texture(found, n, 0.25), factor)) for n in names}
    )


def _mix(found: Parameters) -> Any:
    """In version 3 the amount is that of the first material."""
    if found.has("namedmaterial1"):
        names = [found.text("namedmaterial2"), found.text("namedmaterial1")]
        amount = color_texture(found, "amount", 0.5)
    else:
        names, amount = found.texts("materials", 2) or [], number_texture(found, "amount", 0.5)
    if not names:
        raise found.fail('It needs "string materials" with two names. Add that.')
    first, second = (found.definition("material", name).build(_with_relief) for name in names)
    is_tinted = isinstance(amount, tuple) and len(set(amount)) > 1
    found.refuse_if(is_tinted, "amount", "Make it grey.")
    return model.Blend(material=first, other=second, weight=amount)


MATERIALS: dict[str, Callable[[Parameters], Any]] = OLD_MATERIALS | {
    "diffuse": lambda found: model.Diffuse(reflectance=_reflectance(found)),
    "conductor": lambda found: metal(alphas_of(found), **_metal_constants(found)),
    "dielectric": lambda found: glass(alphas_of(found), index_of(found, "eta")),
    "thindielectric": lambda found: model.ThinDielectric(int_ior=index_of(found, "eta"), ext_ior=1),
    "coateddiffuse": lambda found: model.CoatedDiffuse(reflectance=_reflectance(found), **_coat(found)),
    "coatedconductor": _coated_conductor,
    "diffusetransmission": _diffuse_transmission,
    "mix": _mix,
    **dict.fromkeys(("interface", "none", ""), lambda found: model.Null()),
}


def _with_relief(found: Parameters) -> Any:
    plain = MATERIALS[found.choice(MATERIALS, UNSUPPORTED, "Use diffuse, coateddiffuse or dielectric.")](
        found
    )
    height = number_texture(found, "bumpmap" if found.has("bumpmap") else "displacement", 0, signed=True)
    if normals := found.text("normalmap"):
        texture = picture(found, normals, raw=normals.lower().endswith(".png"))
        return model.NormalMap(material=plain, texture=texture, **AS_GIVEN)
    if isinstance(height, Checkerboard):
        found.note("The steps of a checkerboard have no width, so they give no bumps.")
    if isinstance(height, tuple | Checkerboard):
        return plain
    if isinstance(height, Bitmap) and height.scale < 0:
        return model.BumpMap(material=plain, texture=times(height, grey_rgb(-1)), scale=-1, **AS_GIVEN)
    return model.BumpMap(material=plain, texture=height, **AS_GIVEN)


def material_of(shape: Parameters, chosen: Parameters) -> Any:
    """In version 3 a shape's own parameters override those of its material."""
    named = chosen.definition("material", chosen.type) if chosen.directive == "NamedMaterial" else chosen
    built = named.build(_with_relief)
    own = {name: shape.declared[name] for name in shape.declared.keys() & named.asked - {"type"}}
    if not own or shape.source.version == 4:
        return built
    shape.asked.update(own)
    changed = replace(named, declared=named.declared | own, start=shape.start, built=None, parts=1, levels=1)
    return changed.build(_with_relief)
