"""The values of Mitsuba's property elements. All of these raise ValueError for bad input."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from tracer.basics.errors import suggest
from tracer.basics.files import read_bytes
from tracer.scene import transforms
from tracer.scene.assets.images import decode_srgb
from tracer.scene.assets.limits import MAX_SCENE_BYTES
from tracer.scene.base import Assets
from tracer.scene.readers.mitsuba.document import Node
from tracer.scene.spectra import WAVELENGTHS, black_body, spectrum_to_rgb

VALUE_TAGS = (
    "float",
    "integer",
    "boolean",
    "string",
    "rgb",
    "srgb",
    "spectrum",
    "blackbody",
    "point",
    "vector",
    "transform",
)
STEP_ATTRIBUTES = {
    "translate": ("x", "y", "z", "value"),
    "scale": ("x", "y", "z", "value"),
    "rotate": ("x", "y", "z", "value", "angle"),
    "matrix": ("value",),
    "lookat": ("origin", "target", "up"),
}
UNBOUNDED = ("eta", "k", "sigma_a", "sigma_s", "sigma_t")


def _attribute(node: Node, key: str) -> str:
    if key not in node.attributes:
        raise ValueError(f"<{node.tag}> needs the attribute {key!r}")
    return node.attributes[key]


def numbers_in(text: str, *counts: int) -> list[float]:
    try:
        values = [float(word) for word in re.split(r"[\s,]+", text.strip(", \t\r\n"))]
    except ValueError:
        values = []
    if not values or (counts and len(values) not in counts) or not all(map(math.isfinite, values)):
        wanted = " or ".join(map(str, counts)) or "only"
        raise ValueError(f"expected {wanted} finite number{'s' * (counts != (1,))}, got {text[:60]!r}")
    return values


def _vector(node: Node, default: float) -> list[float]:
    if "value" in node.attributes:
        return (numbers_in(node.attributes["value"], 1, 3) * 3)[:3]
    return [numbers_in(node.attributes[axis], 1)[0] if axis in node.attributes else default for axis in "xyz"]


def _step(node: Node) -> np.ndarray:
    if node.tag not in STEP_ATTRIBUTES:
        raise ValueError(f"<{node.tag}> is not a transform. {suggest(node.tag, STEP_ATTRIBUTES)}")
    for key in sorted(set(node.attributes) - set(STEP_ATTRIBUTES[node.tag])):
        raise ValueError(f"<{node.tag}> has no attribute {key!r}. {suggest(key, STEP_ATTRIBUTES[node.tag])}")
    match node.tag:
        case "translate":
            return transforms.translate(_vector(node, 0))
        case "scale":
            return transforms.scale(_vector(node, 1))
        case "rotate":
            return transforms.rotate(_vector(node, 0), numbers_in(_attribute(node, "angle"), 1)[0])
        case "lookat":
            origin, target = (numbers_in(_attribute(node, key), 3) for key in ("origin", "target"))
            return transforms.look_at(
                origin,
                target,
                numbers_in(node.attributes["up"], 3)
                if "up" in node.attributes
                else transforms.tangents(np.subtract(target, origin))[0],
            )
    entries, matrix = numbers_in(_attribute(node, "value"), 9, 16), np.eye(4)
    side = math.isqrt(len(entries))
    matrix[:side, :side] = np.reshape(entries, (side, side))
    return matrix


def _spectrum_file(path: Path) -> str:
    return re.sub(r"#.*", "", read_bytes(path, MAX_SCENE_BYTES).decode("utf-8-sig", "replace"))


def _spectrum(node: Node, emitted: bool, assets: Assets) -> Any:
    if "filename" in node.attributes:
        text = assets.load(_spectrum_file, node.attributes["filename"])
    elif ":" not in (text := _attribute(node, "value")):
        level = numbers_in(text, *((1, 3) if node.legacy else (1,)))
        if node.legacy or not emitted:
            return (level * 3)[:3]
        return spectrum_to_rgb(WAVELENGTHS[[0, -1]], np.array(level * 2), emitted).tolist()
    pairs = numbers_in(text.replace(":", " "))
    if len(pairs) % 2:
        raise ValueError("a spectrum is a list of wavelength:value pairs")
    rgb = spectrum_to_rgb(np.array(pairs[::2]), np.array(pairs[1::2]), emitted)
    return (rgb if emitted or node.name in UNBOUNDED else np.minimum(rgb, 1)).tolist()


def _color(node: Node) -> list[float]:
    text = _attribute(node, "value").strip()
    is_hex = re.fullmatch(r"#[0-9a-fA-F]{6}", text)
    rgb = [level / 255 for level in bytes.fromhex(text[1:])] if is_hex else (numbers_in(text, 1, 3) * 3)[:3]
    return decode_srgb(np.abs(rgb)).tolist() if node.tag == "srgb" else rgb


def value_of(node: Node, emitted: bool, assets: Assets) -> Any:
    """`emitted` says whether the property belongs to an emitter, which changes what a spectrum means."""
    match node.tag:
        case "float":
            return numbers_in(_attribute(node, "value"), 1)[0]
        case "integer":
            if not (number := numbers_in(_attribute(node, "value"), 1)[0]).is_integer():
                raise ValueError(f"expected a whole number, got {number}")
            return int(number)
        case "boolean":
            if (word := _attribute(node, "value").strip().lower()) not in ("true", "false"):
                raise ValueError(f"expected true or false, got {word!r}")
            return word == "true"
        case "string":
            return _attribute(node, "value")
        case "rgb" | "srgb":
            return _color(node)
        case "spectrum":
            return _spectrum(node, emitted, assets)
        case "blackbody":
            kelvin = numbers_in(_attribute(node, "temperature").upper().removesuffix("K"), 1)[0]
            factor = numbers_in(node.attributes.get("scale", "1"), 1)[0]
            return spectrum_to_rgb(WAVELENGTHS, factor * black_body(kelvin), emitted=True).tolist()
        case "point" | "vector":
            return _vector(node, 0)
    matrix = np.eye(4)
    with np.errstate(all="ignore"):
        for step in node.children:
            matrix = _step(step) @ matrix
    return matrix
