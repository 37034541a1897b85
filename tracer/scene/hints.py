"""Remedies for the mistakes that newcomers make in a scene."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel
from pydantic_core import ErrorDetails

from tracer.basics.errors import suggest
from tracer.basics.models import Place
from tracer.scene.assets.images import decode_srgb

BITMAP = '{ type = "bitmap", filename = "wood.png" }'
TRANSFORM_KEYS = ("translate", "rotate", "scale")
MISPLACED = {
    "end_transform": "Only the camera, shapes and instances can move. A moving lamp is not supported.",
    **dict.fromkeys(
        ("spp", "max_depth", "hide_emitters", "medium"), "Move it above the first table of the file."
    ),
    **dict.fromkeys(
        ("position", "origin", "target", "look_at"),
        "Place and aim things like this: transform = { origin = [0, 1, 5], target = [0, 0, 0] }.",
    ),
    **dict.fromkeys(
        TRANSFORM_KEYS,
        "It goes in a transform: transform = { scale = 2, rotate = [-90, 0, 0], translate = [0, 1, 0] }.",
    ),
    **dict.fromkeys(
        ("reflectance", "color", "colour", "albedo"),
        'Colour belongs to a material: material = { type = "diffuse", reflectance = [0.8, 0.1, 0.1] }.',
    ),
    "emission": "It belongs to a shape, beside its material.",
    "texture": f"A texture takes the place of a colour, as in reflectance = {BITMAP}.",
}
COLORS = ("reflectance", "diffuse_reflectance", "base_color", "specular_reflectance", "radiance", "intensity")
SYNONYMS = {
    **dict.fromkeys(("color", "colour", "albedo", "reflectance"), COLORS),
    **dict.fromkeys(("plane", "quad", "floor"), ("rectangle",)),
    **dict.fromkeys(("obj", "ply", "model"), ("mesh",)),
    **dict.fromkeys(("file", "path"), ("filename",)),
    **dict.fromkeys(("metal", "mirror"), ("conductor",)),
    **dict.fromkeys(("matte", "lambert"), ("diffuse",)),
    "ball": ("sphere",),
    "box": ("cube",),
    "glass": ("dielectric",),
    "alpha_u": ("alpha",),
    "scale": ("factor",),
    "fog": ("medium",),
    "medium": ("interior",),
    **dict.fromkeys(("motion", "velocity"), ("end_transform",)),
    "image": ("bitmap",),
    "ior": ("int_ior",),
    "position": ("center",),
    "roughness": ("alpha",),
    "sky": ("constant",),
    "sun": ("directional",),
}


def _synonym(name: str, known: Collection[str]) -> str | None:
    return next((word for word in SYNONYMS.get(name.lower(), ()) if word in known), None)


def for_name(name: str, known: Collection[str]) -> str:
    return suggest(_synonym(name, known) or name, known)


def for_key(key: str, known: Collection[str]) -> str:
    if key in TRANSFORM_KEYS and "to_uv" in known:
        return "A texture is moved like this: to_uv = { scale = 8, translate = [0.5, 0] }."
    return MISPLACED[key] if key in MISPLACED and not _synonym(key, known) else for_name(key, known)


def for_failure(failure: ErrorDetails, place: Place) -> str | None:
    """A sentence about a failure to validate, if it is particular to scenes."""
    context, given = failure.get("ctx", {}), failure["input"]
    match failure["type"]:
        case "union_tag_invalid" if context["tag"] == "area":
            return "For an area light, give a shape an emission, such as emission = 10."
        case "union_tag_invalid":
            known = set(re.findall(r"'(\w+)'", context["expected_tags"])) - {"rgb"}
            return f"Unknown type {context['tag']!r}. {for_name(context['tag'], known)}"
        case "union_tag_not_found":
            return 'The key "type" is missing.'
        case "float_type" if isinstance(given, dict | BaseModel):
            return "This must be a number; a texture is not supported here."
        case "tuple_type" if isinstance(given, dict):
            return f"Expected a list. In TOML, head each entry with double brackets: [[{place[-1]}]]."
        case "model_type" if isinstance(given, list) and len(place) == 1:
            return f"There can be only one. In TOML, head it with single brackets: [{place[-1]}]."
    return None


def for_bytes(channels: Sequence[float]) -> str:
    """The linear colour that an 8-bit sRGB one stands for."""
    linear = decode_srgb(np.array(list(channels)) / 255)
    return f"Colours are linear: for that sRGB colour, write [{', '.join(f'{x:.3g}' for x in linear)}]"


def for_triple(given: Any) -> str:
    """Empty, or a sentence with its leading full stop."""
    if not isinstance(given, str):
        return ""
    if re.fullmatch(r"#[0-9a-fA-F]{6}", given):
        return ". " + for_bytes(bytes.fromhex(given[1:]))
    return f". For a picture, write {BITMAP}" if "." in given else ""
