"""Remedies for the mistakes that newcomers make in a scene."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tracer.errors import suggest
from tracer.scene.assets.images import decode_srgb

BITMAP = '{ type = "bitmap", filename = "wood.png" }'
TRANSFORM_KEYS = ("translate", "rotate", "scale")
MISPLACED = {
    **dict.fromkeys(("spp", "max_depth", "hide_emitters"), "Move it above the first table of the file."),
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
