"""Mitsuba's materials, textures and emitters as the scene model."""

from typing import Any

import numpy as np

from tracer.scene import lights, materials, textures, transforms
from tracer.scene.readers.mitsuba.properties import Properties
from tracer.scene.readers.mitsuba.values import numbers_in
from tracer.scene.spectra import WAVELENGTHS, black_body, spectrum_to_rgb

MATERIALS = {
    name: materials.MATERIAL_TYPES[name]
    for names in (
        "diffuse conductor roughconductor dielectric thindielectric roughdielectric plastic roughplastic",
        "principled null twosided mask blendbsdf bumpmap normalmap",
    )
    for name in names.split()
} | {"bump": materials.BumpMap}
TEXTURES = ("bitmap", "checkerboard", "mesh_attribute", "rawconstant", "scale")
SPECTRA = ("uniform", "d65", "srgb", "blackbody", "regular", "irregular")
LIGHTS: dict[str, Any] = {
    "point": lights.PointLight,
    "spot": lights.SpotLight,
    "directional": lights.DirectionalLight,
}
LIGHTS |= {"constant": lights.ConstantSky, "envmap": lights.EnvironmentMap}
SCALAR_PARAMETERS = {"alpha", "alpha_u", "alpha_v", "opacity", "weight"}
SCALAR_PARAMETERS |= materials.Principled.model_fields.keys() - {"base_color", "eta"}
Transmissive = materials.Glassy | materials.Null | materials.Masked


def _conductor(found: Properties) -> dict[str, Any]:
    outside: Any = found.take("ext_eta", 1.0, float | str) if found.node.legacy else 1.0
    outside = materials.REFRACTIVE_INDICES.get(outside, outside)
    name = found.take("material", "Cu" if found.node.legacy else "none", str)
    if outside != 1 and isinstance(outside, float):
        for key, value in materials.metals().get(name, {}).items():
            value = found.values.setdefault(key, value)
            found.values[key] = (
                np.divide(value, outside).tolist() if isinstance(value, list | float) else value
            )
    return {"metal": "none" if found.node.legacy and {"eta", "k"} <= found.values.keys() else name}


def _as_scalar(value: Any) -> Any:
    """Where it needs a number, Mitsuba 3 takes the mean of a colour, and swaps a checkerboard's squares."""
    if isinstance(value, list | tuple):
        return (sum(value) / 3,) * 3
    if not isinstance(value, textures.Checkerboard):
        return value
    return value.model_copy(update={"color0": _as_scalar(value.color1), "color1": _as_scalar(value.color0)})


def _two_sided(found: Properties) -> Any:
    sides = found.take_children("bsdf", 1, 2)
    found.finish()
    if any(isinstance(side, Transmissive) for side in sides):
        raise found.fail("It cannot hold a material that lets light through. Use that material directly.")
    if len(sides) == 1 and isinstance(sides[0], materials.Opaque):
        return sides[0].model_copy(update={"two_sided": True})
    return materials.TwoSided(material=sides[0], back=sides[1] if len(sides) == 2 else None)


def material(found: Properties) -> Any:
    model, given = MATERIALS[found.node.type], dict[str, Any]()
    if model is materials.TwoSided:
        return _two_sided(found)
    for key in SCALAR_PARAMETERS & found.values.keys() if not found.node.legacy else ():
        found.values[key] = _as_scalar(found.values[key])
    if isinstance(found.values.get("distribution"), str):
        found.values["distribution"] = found.values["distribution"].lower()
    nested = [key for key in ("material", "other") if key in model.model_fields]
    given |= zip(
        nested, found.take_children("bsdf", len(nested), len(nested)) if nested else (), strict=False
    )
    if model is materials.Masked:
        given["by_channel"] = found.node.legacy
    if issubclass(model, materials.Opaque):
        given["two_sided"] = False
    if issubclass(model, materials.Metallic):
        given |= _conductor(found)
    if issubclass(model, materials.Perturbed):
        names = [
            key
            for key, value in found.values.items()
            if isinstance(value, textures.AnyTexture) or key == "normalmap"
        ]
        given |= {"texture": found.take(names[0])} if names else {}
    if model is materials.Diffuse and found.node.legacy and "diffuse_reflectance" in found.values:
        given["reflectance"] = found.take("diffuse_reflectance")
    return found.build(model, **given)


def _is_raw(found: Properties) -> bool:
    """Mitsuba 0.x says `gamma`: 1 for linear data, and -1 or 0 for sRGB."""
    gamma = found.take("gamma", 0, float | int) if found.node.legacy else 0
    if gamma not in (-1, 0, 1, 2.2):
        found.fail(
            f"A gamma of {gamma} is not supported. Use 1 for linear data, or leave it out for sRGB.", "gamma"
        )
    return bool(gamma == 1)


def _scaled(found: Properties) -> Any:
    factor = found.take("scale", 1.0, float | int)
    inner = found.take(next(iter(found.values), "value"))
    found.finish()
    if isinstance(inner, textures.Bitmap) and factor >= 0:
        return inner.model_copy(update={"scale": inner.scale * factor})
    if not isinstance(inner, list | float):
        raise found.fail("Only a bitmap or a colour can be scaled, and by a factor that is not negative.")
    return np.multiply(inner, factor).tolist()


def texture(found: Properties) -> Any:
    if found.node.type == "scale":
        return _scaled(found)
    if found.node.type == "rawconstant":
        value = found.take("value", 1.0, float | int | list | tuple | np.ndarray)
        found.finish()
        return np.broadcast_to(value, 3).tolist()
    if found.node.type == "mesh_attribute":
        return found.build(textures.VertexColors, attribute=found.take("name", "vertex_color", str))
    if found.node.legacy:
        both = found.take("uvscale", 1.0, float | int)
        size, offset = (
            [found.take(axis + name, default, float | int) for axis in "uv"]
            for name, default in (("scale", both), ("offset", 0.0))
        )
        found.values.setdefault("to_uv", transforms.translate((*offset, 0)) @ transforms.scale((*size, 1)))
    if found.node.type == "checkerboard":
        return found.build(textures.Checkerboard)
    if found.node.legacy:
        found.values["filter_type"] = (
            "nearest" if found.take("filter_type", "", str) == "nearest" else "bilinear"
        )
        found.values.setdefault("raw", _is_raw(found) or found.values.get("channel") == "a")
        mode = found.take("wrap_mode", "repeat", str)
        found.values["wrap_mode"], *others = {found.take(f"wrap_mode_{axis}", mode, str) for axis in "uv"}
        if others:
            raise found.fail("Different wrap modes for u and v are not supported. Use one wrapMode.")
    return found.build(textures.Bitmap, hidden=["scale"])


def spectrum(found: Properties, emitted: bool) -> Any:
    """The long form, <spectrum type="...">."""
    try:
        match found.node.type:
            case "uniform":
                rgb = found.take("value", 1.0, float | int)
            case "d65" | "srgb":
                rgb = np.multiply(
                    found.take("color", 1.0, list | float), found.take("scale", 1.0, float | int)
                )
            case "blackbody":
                rgb = spectrum_to_rgb(
                    WAVELENGTHS, black_body(found.take("temperature", 0, float | int)), True
                )
            case kind:
                values = numbers_in(found.take("values", "", str))
                if kind == "regular":
                    ends = (found.take(f"wavelength_{end}", 0, float | int) for end in ("min", "max"))
                    wavelengths = np.linspace(next(ends), next(ends), len(values))
                else:
                    wavelengths = np.array(numbers_in(found.take("wavelengths", "", str), len(values)))
                rgb = spectrum_to_rgb(wavelengths, np.array(values), emitted)
    except ValueError as error:
        raise found.fail(f"{error}.") from None
    found.finish()
    return np.broadcast_to(rgb, 3).tolist()


def emitter(found: Properties) -> Any:
    """A light, or for an area emitter the keys that it adds to its shape."""
    kind = found.node.type
    if found.values.get("sampling_weight") == 0 and kind in ("point", "spot", "directional"):
        found.note(
            "With a sampling_weight of 0 Mitsuba never finds this light. Here it shines.", "sampling_weight"
        )
    if kind == "area":
        radiance = found.take("radiance", 1.0)
        found.finish()
        return {"emission": radiance}
    if kind in ("point", "directional") and "to_world" in found.values:
        key, column = ("position", 3) if kind == "point" else ("direction", 2)
        if key in found.values:
            raise found.fail(f"Give either {key} or to_world.")
        found.values[key] = found.take("to_world", kind=np.ndarray)[:3, column]
    if kind == "envmap":
        _is_raw(found)
    return found.build(LIGHTS[kind])
