"""pbrt's textures as the model's. A number or a colour is a tuple of three."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tracer.basics.errors import suggest
from tracer.scene.assets.images import find_layer, linear_pixels, read_image
from tracer.scene.base import LUMINANCE, MAX_COLOR, grey_rgb
from tracer.scene.readers.pbrt.colors import COLOR_KINDS, color
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.textures import Bitmap, Checkerboard, MixedTexture, ScaledTexture
from tracer.scene.transforms import scale, translate

UNSUPPORTED = "bilerp directionmix dots fbm marble ptex uv windy wrinkled"
BOTTOM_UP = translate((0, 1, 0)) @ scale((1, -1, 1))
"""In pbrt, v = 0 is a picture's bottom row."""


def _named(found: Parameters, name: str, kind: str, signed: bool = False) -> Any:
    value = number_texture if kind == "float" else color_texture
    definition = found.definition(f"{kind} texture", found.text(name, kind="texture"))
    texture = definition.build(lambda inner: _texture(inner, value))
    if isinstance(texture, Bitmap) and texture.scale < 0 and not signed:
        raise found.fail(f"The texture for {name} has a negative scale. Only a bump map may have one.", name)
    return texture


def number_texture(found: Parameters, name: str, default: Any, signed: bool = False) -> Any:
    declared = found.find(name, "float", "integer", "texture")
    if declared and declared.kind == "texture":
        return _named(found, name, "float", signed)
    given = found.number(name, default)
    return grey_rgb(given) if isinstance(given, int | float) else given


def color_texture(found: Parameters, name: str, default: Any) -> Any:
    declared = found.find(name, *COLOR_KINDS, "texture")
    if declared and declared.kind == "texture":
        return _named(found, name, "spectrum")
    return color(found, name, default)


def times(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        if isinstance(second, tuple):
            return tuple(np.multiply(first, second).tolist())
        first, second = second, first
    if second in (grey_rgb(0), grey_rgb(1)):
        return first if second[0] else second
    if isinstance(first, Bitmap) and not first.cutoff and isinstance(second, tuple) and len(set(second)) == 1:
        if not abs(first.scale * second[0]) <= MAX_COLOR:
            raise ValueError(f"A picture is scaled past the limit of {MAX_COLOR:g}. Use a smaller scale")
        return first.model_copy(update={"scale": first.scale * second[0]})
    return ScaledTexture(texture=first, factor=second)


def _with_texels(bitmap: Bitmap, function: Callable[[np.ndarray], np.ndarray]) -> Bitmap:
    texels = function(linear_pixels(bitmap.pixels, bitmap.raw) * np.float32(bitmap.scale))
    pixels = np.ascontiguousarray(np.broadcast_to(texels, bitmap.pixels.shape), np.float32)
    return bitmap.model_copy(update={"pixels": pixels, "scale": 1.0})


def mapped(texture: Any, function: Callable[[np.ndarray], np.ndarray]) -> Any:
    """The function of a texture's values. For a picture it acts on the texels, before they are blended."""
    match texture:
        case tuple():
            return tuple(function(np.array(texture)).tolist())
        case Bitmap():
            return _with_texels(texture, function)
        case Checkerboard():
            squares = {key: mapped(getattr(texture, key), function) for key in ("color0", "color1")}
            return texture.model_copy(update=squares)
        case ScaledTexture(factor=tuple()):
            return mapped(texture.texture, lambda values: function(values * texture.factor))
        case MixedTexture(color0=tuple() as first, color1=tuple() as second):
            span = np.subtract(second, first)
            return mapped(texture.weight, lambda weights: function(first + weights * span))
    raise ValueError("This parameter cannot combine several pictures. Bake them into one")


def _greatest(texture: Any) -> float:
    """An upper bound."""
    match texture:
        case tuple():
            return max(texture)
        case Bitmap():
            return texture.scale * (float(texture.pixels.max()) if texture.pixels.dtype.kind == "f" else 1)
        case ScaledTexture():
            return _greatest(texture.texture) * _greatest(texture.factor)
    return max(_greatest(texture.color0), _greatest(texture.color1))


def at_most_one(texture: Any) -> Any:
    """pbrt clamps every reflectance."""
    return mapped(texture, lambda values: values.clip(0, 1)) if _greatest(texture) > 1 else texture


def _placement(found: Parameters) -> np.ndarray:
    if (mapping := found.text("mapping", "uv")) != "uv":
        raise found.fail(
            f"The mapping {mapping!r} is not supported. Give the shape texture coordinates.", "mapping"
        )
    size, offset = (
        [found.number(axis + name, usual) for axis in "uv"] for name, usual in (("scale", 1), ("delta", 0))
    )
    return translate((*offset, 0)) @ scale((*size, 1))


def picture(found: Parameters, filename: str, **settings: Any) -> Bitmap:
    given = {"filename": filename, "to_uv": BOTTOM_UP} | settings
    return Bitmap.model_validate(given, context=found.source.assets)


def _gamma(found: Parameters, filename: str) -> float | None:
    """None stands for sRGB."""
    if found.source.version == 3:
        return None if found.flag("gamma", True) else 1.0
    encoding = found.text("encoding", "sRGB")
    if not (known := re.fullmatch(r"sRGB|(linear)|gamma +(\d*\.?\d+)", encoding)):
        raise found.fail(f'Unknown encoding {encoding!r}. Write "sRGB", "linear" or "gamma 2.2".', "encoding")
    return float(known[2] or 1) if known.lastindex and filename.lower().endswith(".png") else None


def _reads_alpha(found: Parameters, filename: str) -> bool:
    """Version 4 takes a number from the alpha of a PNG or EXR file, unless that is opaque all over."""
    if found.source.version == 3 or not filename.lower().endswith((".png", ".exr")):
        return False
    layer = find_layer(found.source.assets.find(filename), None)
    if layer.alpha is None or len(layer.channels) < 3:
        return False
    return bool(
        linear_pixels(found.source.assets.load(read_image, filename, "a").min(keepdims=True), True) < 1
    )


def _image_map(found: Parameters, is_number: bool) -> Any:
    filename, wrap, to_uv = (
        found.text("filename"),
        found.text("wrap", "repeat"),
        BOTTOM_UP @ _placement(found),
    )
    found.ignore("maxanisotropy trilinear")
    if not filename:
        raise found.fail('It needs a "string filename". Add one.')
    if wrap not in (wraps := ("repeat", "clamp", "black")):
        raise found.fail(f"The wrap {wrap!r} is not supported. {suggest(wrap, wraps)}", "wrap")
    gamma = _gamma(found, filename)
    bitmap = picture(
        found,
        filename,
        channel="a" if is_number and _reads_alpha(found, filename) else None,
        raw=gamma is not None,
        filter_type="nearest" if found.text("filter") == "point" else "bilinear",
        wrap_mode=wrap,
        to_uv=to_uv,
    )
    if gamma not in (None, 1):
        bitmap = _with_texels(bitmap, lambda texels: texels**gamma)
    if is_number and (bitmap.pixels[..., 1:] != bitmap.pixels[..., :1]).any():
        weights = np.array(LUMINANCE if found.source.version == 3 else grey_rgb(1 / 3), np.float32)
        bitmap = _with_texels(bitmap, lambda texels: texels @ weights[:, None])
    scaled = times(bitmap, grey_rgb(found.number("scale", 1.0)))
    return (
        MixedTexture(color0=grey_rgb(1), color1=grey_rgb(0), weight=scaled)
        if found.flag("invert", False)
        else scaled
    )


def _texture(found: Parameters, value: Callable[[Parameters, str, float], Any]) -> Any:
    """`value` reads a parameter of the texture's own sort."""
    match found.choice(
        ("checkerboard", "constant", "imagemap", "mix", "scale"), UNSUPPORTED, "Bake it into a picture."
    ):
        case "constant":
            return value(found, "value", 1)
        case "imagemap":
            return _image_map(found, value is number_texture)
        case "scale" if found.has("tex1") or found.has("tex2"):
            return times(value(found, "tex1", 1), value(found, "tex2", 1))
        case "scale":
            return times(value(found, "tex", 1), number_texture(found, "scale", 1))
        case "mix":
            first, second, weight = (
                value(found, "tex1", 0),
                value(found, "tex2", 1),
                number_texture(found, "amount", 0.5),
            )
            if all(isinstance(part, tuple) for part in (first, second, weight)):
                return tuple((first + np.subtract(second, first) * weight).tolist())
            return MixedTexture(color0=first, color1=second, weight=weight)
    found.refuse_if(found.integer("dimension", 2) != 2, "dimension", "Use a checkerboard of dimension 2.")
    found.ignore("aamode")
    return Checkerboard(
        color0=value(found, "tex1", 1),
        color1=value(found, "tex2", 0),
        to_uv=scale((0.5, 0.5, 1)) @ _placement(found),
    )
