"""pbrt's lights. `exposure` is what the camera and film multiply the picture by."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracer.scene import lights as model
from tracer.scene.assets.images import linear_pixels
from tracer.scene.base import LUMINANCE, MAX_COLOR
from tracer.scene.readers.pbrt.colors import COLOR_KINDS, color
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.readers.pbrt.textures import picture, times
from tracer.scene.transforms import look_at

Z_UP = np.array([[0, 0, -1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
"""From the model's latitude-longitude map to that of version 3, whose seam lies towards +x."""


class Glow(NamedTuple):
    """What an `AreaLightSource` gives to the shapes after it."""

    radiance: Any
    both_sides: bool
    needs_area: bool
    """Whether the radiance is yet to be divided by the area, since a power was given."""


def _scale(found: Parameters, exposure: float) -> np.ndarray:
    found.ignore("nsamples samples")
    declared = found.find("scale", "float", "integer", *COLOR_KINDS)
    is_color = declared and declared.kind in COLOR_KINDS
    factor = exposure * np.broadcast_to(
        color(found, "scale", 1) if is_color else found.number("scale", 1.0), 3
    )
    if not 0 <= factor.min() <= factor.max() <= MAX_COLOR:
        raise found.fail(
            f"Its scale times the film's exposure must lie between 0 and {MAX_COLOR:g}.", "scale"
        )
    return factor


def _per_unit(found: Parameters, name: str, unit: float) -> float:
    """The factor that gives the light the power or illuminance asked for. `unit` is what it has without."""
    wanted = found.number(name, 0.0)
    return float(wanted / unit) if wanted > 0 else 1.0


def glow(found: Parameters, exposure: float) -> Glow:
    found.choice(("diffuse", "area"))
    both_sides, brightness = found.flag("twosided", False), 1.0
    radiance: Any = color(found, "L", 1, emitted=True)
    if filename := found.text("filename"):
        radiance = picture(found, filename, wrap_mode="clamp")
        brightness = linear_pixels(radiance.pixels).mean(axis=(0, 1)) @ LUMINANCE
    factor = _scale(found, exposure) * _per_unit(found, "power", math.pi * brightness * (1 + both_sides))
    return Glow(times(radiance, tuple(factor.tolist())), both_sides, found.number("power", 0) > 0)


def _spot(found: Parameters, transform: np.ndarray, intensity: np.ndarray) -> model.SpotLight:
    cutoff = found.number("coneangle", 30.0)
    beam = min(abs(cutoff - found.number("conedeltaangle", 5.0)), cutoff)
    solid_angle = math.pi * (2 - math.cos(math.radians(beam)) - math.cos(math.radians(cutoff)))
    return model.SpotLight(
        transform=transform @ look_at(found.point("from", (0, 0, 0)), found.point("to", (0, 0, 1))),
        intensity=intensity * _per_unit(found, "power", solid_angle),
        cutoff_angle=cutoff,
        beam_width=beam,
        falloff="quartic" if found.source.version == 3 else "smoothstep",
    )


def _upward_illuminance(pixels: np.ndarray) -> float:
    """Of an equal-area map, on a surface that faces its centre."""
    across = abs((np.arange(len(pixels)) + 0.5) * 2 / len(pixels) - 1)
    cosines = np.maximum(1 - np.square(across + across[:, None]), 0)
    return float(4 * math.pi * np.mean(linear_pixels(pixels) @ np.array(LUMINANCE, np.float32) * cosines))


def _sky(found: Parameters, transform: np.ndarray, radiance: np.ndarray) -> Any:
    found.refuse_if(found.has("portal"), "portal")
    is_old = found.has("mapname")
    if not (filename := found.text("mapname" if is_old else "filename")):
        return model.ConstantSky(radiance=radiance * _per_unit(found, "illuminance", math.pi))
    given = {
        "filename": filename,
        "equal_area": not is_old,
        "transform": transform @ Z_UP if is_old else transform,
    }
    sky = model.EnvironmentMap.model_validate(given, context=found.source.assets)
    if found.has("illuminance") and not is_old:
        radiance = radiance * _per_unit(found, "illuminance", _upward_illuminance(sky.pixels))
    is_grey = not np.ptp(radiance)
    pixels = sky.pixels if is_grey else linear_pixels(sky.pixels) * radiance.astype(np.float32)
    return model.EnvironmentMap.model_validate(
        vars(sky) | {"pixels": pixels, "scale": radiance[0] if is_grey else 1}
    )


def light(found: Parameters, transform: np.ndarray, exposure: float) -> Any:
    kind = found.choice(
        ("distant", "infinite", "point", "spot"), "goniometric projection", "Use a spot light."
    )
    strength = _scale(found, exposure) * color(
        found, "I" if kind in ("point", "spot") else "L", 1, emitted=True
    )
    match kind:
        case "point":
            position = (transform @ (*found.point("from", (0, 0, 0)), 1))[:3]
            return model.PointLight(
                position=position, intensity=strength * _per_unit(found, "power", 4 * math.pi)
            )
        case "spot":
            return _spot(found, transform, strength)
        case "distant":
            direction = transform[:3, :3] @ (found.point("to", (0, 0, 1)) - found.point("from", (0, 0, 0)))
            return model.DirectionalLight(
                direction=direction, irradiance=strength * _per_unit(found, "illuminance", 1)
            )
    return _sky(found, transform, strength)


def one_sky(first: Any, second: Any) -> Any:
    """An even sky is added to another, or to a map."""
    even, other = (first, second) if isinstance(first, model.ConstantSky) else (second, first)
    if not isinstance(even, model.ConstantSky):
        raise ValueError("A scene can have only one infinite light with a picture. Remove the others")
    if isinstance(other, model.ConstantSky):
        return model.ConstantSky(radiance=np.add(even.radiance, other.radiance))
    pixels = (linear_pixels(other.pixels) * other.scale + even.radiance).astype(np.float32)
    return other.model_copy(update={"pixels": pixels, "scale": 1.0})
