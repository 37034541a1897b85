"""The camera, film, filter, sampler and integrator."""

import math
from typing import Any

import numpy as np

from tracer.scene.camera import Camera, Film, Filter
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.transforms import scale

PATH_TRACERS = ("path", "volpath", "simplepath", "simplevolpath", "randomwalk")
WITHOUT_MEDIA = ("path", "simplepath", "randomwalk")
OTHER_INTEGRATORS = "ambientocclusion bdpt directlighting function lightpath mlt sppm whitted"
FILTERS = {
    "box": ("box", 0.5),
    "triangle": ("tent", 2),
    "gaussian": ("gaussian", 1.5),
    "mitchell": ("mitchell", 2),
    "sinc": ("lanczos", 4),
}
"""The model's name for each, and its usual radius."""


def pixel_filter(found: Parameters) -> Filter:
    kind, radius = FILTERS[found.choice(FILTERS)]
    given: dict[str, Any] = {"type": kind}
    is_old = found.source.version == 3
    if kind == "gaussian":
        given["stddev"] = np.sqrt(0.5 / found.number("alpha", 2.0)) if is_old else found.number("sigma", 0.5)
        radius = 2 if is_old else radius
    if kind == "mitchell":
        given |= {"b": found.number("B", 1 / 3), "c": found.number("C", 1 / 3)}
    if kind == "lanczos":
        given["lobes"] = found.number("tau", 3)
    extent = tuple(found.number(axis + ("width" if is_old else "radius"), radius) for axis in "xy")
    return Filter(**given, extent=None if (kind, extent) == ("box", (0.5, 0.5)) else extent)


def film(found: Parameters, reconstruction: Filter) -> tuple[Film, float]:
    """The film, and what it multiplies the picture by."""
    found.choice(("rgb", "image", "gbuffer"), "spectral", 'Use "rgb".')
    found.ignore("filename savefp16 diagonal coordinatesystem")
    found.refuse_if(found.text("sensor", "cie1931") != "cie1931", "sensor")
    found.refuse_if(found.number("whitebalance", 0), "whitebalance")
    if found.number("maxcomponentvalue", 0) or found.number("maxsampleluminance", 0):
        found.note("Samples are not clamped here, so bright ones keep all their light.")
    width, height = found.integer("xresolution", 1280), found.integer("yresolution", 720)
    sides, bounds = np.array([[width], [height]]), found.numbers("pixelbounds", "integer", 2, 2)
    if (window := found.numbers("cropwindow", "float", 2, 2)) is not None:
        bounds = np.ceil(window.clip(0, 1).astype(np.float32) * sides.astype(np.float32)).astype(int)
    (left, right), (top, bottom) = (
        sides * (0, 1) if bounds is None else np.sort(bounds).clip(0, sides)
    ).tolist()
    crop = left, top, right - left, bottom - top
    gain = found.number("iso", 100) / 100 * found.number("scale", 1)
    return Film(
        width=width,
        height=height,
        filter=reconstruction,
        crop=None if crop == (0, 0, width, height) else crop,
    ), gain


def shutter_of(found: Parameters) -> list[float]:
    return sorted([found.number("shutteropen", 0.0), found.number("shutterclose", 1.0)])


def camera(found: Parameters, to_world: np.ndarray, frame: Film) -> Camera:
    kind = found.choice(
        ("perspective", "orthographic"), "spherical realistic environment", 'Use "perspective".'
    )
    shape = frame.width / frame.height
    aspect, window = found.number("frameaspectratio", shape), found.numbers("screenwindow", "float", 2, 2)
    halves = (aspect, 1) if aspect > 1 else (1, 1 / aspect)
    lower, upper = (np.outer(halves, (-1, 1)) if window is None else window).T
    size, centre = upper - lower, (upper + lower) / 2
    if not size.all():
        raise found.fail("The screenwindow has no area. Give it as x0 x1 y0 y1.", "screenwindow")
    stretch = float(abs(size[0] / size[1]) / shape)
    given: dict[str, Any] = {
        "type": kind,
        "principal_point_offset_x": float(centre[0] / size[0]),
        "principal_point_offset_y": float(-centre[1] / size[1]),
        "pixel_aspect": None if math.isclose(stretch, 1, rel_tol=1e-4) else stretch,
    }
    # In the model, +x points to the left of the picture.
    sides, radius, focus = (
        np.sign(size) * (-1, 1),
        found.number("lensradius", 0.0),
        found.number("focaldistance", 1e6),
    )
    shutter_of(found)
    if kind == "orthographic":
        found.refuse_if(radius, "lensradius", "Only a perspective camera has a lens here.")
        return Camera(transform=to_world @ scale((*sides * abs(size[0]) / 2, 1)), **given)
    fov = 2 * found.number("halffov", 0) or found.number("fov", 90.0)
    if not 0 < fov < 180:
        raise found.fail(f"fov must lie between 0 and 180 degrees, not {fov:g}.", "fov")
    given["fov"] = 2 * math.degrees(math.atan(math.tan(math.radians(fov) / 2) * abs(size).min() / 2))
    given |= {"aperture_radius": radius, "focus_distance": focus} if radius else {}
    return Camera(transform=to_world @ scale((*sides, 1)), fov_axis="smaller", **given)


def sample_count(found: Parameters) -> int:
    """The sampler itself is the user's to choose."""
    found.asked.update(found.declared)
    if found.type == "stratified":
        return found.integer("xsamples", 4) * found.integer("ysamples", 4)
    return found.integer("pixelsamples", 16)


def max_depth(found: Parameters, any_integrator: bool) -> int:
    """pbrt counts scatterings, and the model counts segments."""
    if any_integrator:
        found.asked.update(found.declared)
    else:
        found.choice(PATH_TRACERS, OTHER_INTEGRATORS, "Pass --integrator path to render the scene anyway.")
        found.ignore("lightsampler lightsamplestrategy rrthreshold samplelights samplebsdf")
        found.refuse_if(found.has("pixelbounds"), "pixelbounds", "Use --crop.")
        if found.flag("regularize", False):
            found.note("Paths are not regularised here, so caustics stay sharp, and noisy.")
    return min(max(found.integer("maxdepth", 5), 0) + 1, (1 << 31) - 1)


def check_option(found: Parameters) -> None:
    for name in found.declared.keys() & {"disablepixeljitter", "forcediffuse"}:
        found.refuse_if(found.flag(name, False), name, "Remove the line.")
