"""pbrt's ways of giving a colour, as linear sRGB."""

import re
from typing import Any

import numpy as np

from tracer.basics.files import read_bytes
from tracer.scene.assets.limits import MAX_SCENE_BYTES
from tracer.scene.assets.primaries import ACES_WHITE, D65, NAMED_SPACES, SRGB, matrix_to_srgb
from tracer.scene.base import LUMINANCE, MAX_COLOR
from tracer.scene.materials import metals
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.spectra import WAVELENGTHS, XYZ_TO_SRGB, black_body, spectrum_to_rgb

COLOR_KINDS = ("rgb", "spectrum", "blackbody", "xyz")
COLOR_SPACES = {
    "srgb": SRGB,
    "dci-p3": NAMED_SPACES["lin_p3d65_scene"],
    "rec2020": NAMED_SPACES["lin_rec2020_scene"],
    "aces2065-1": NAMED_SPACES["lin_ap0_scene"],
}
# At 587.6 nm, from Schott's catalogue. pbrt's F5, F10 and F11 are its SF5, SF10 and SF11.
GLASSES = {"BK7": 1.5168, "BAF10": 1.67, "FK51A": 1.4866, "LASF9": 1.8503}
GLASSES |= {"F5": 1.6727, "F10": 1.7283, "F11": 1.7847}
HEAD_ON = {
    "Au": (0.999, 0.782, 0.343),
    "Cu": (0.955, 0.638, 0.538),
    "Ag": (0.971, 0.960, 0.915),
    "Al": (0.913, 0.922, 0.924),
}
"""Reflectances in pbrt-v4's pictures. Its gold is 1.022 in red, which no metal can be in RGB."""
BRASS = {"eta": [0.444, 0.527, 1.094], "k": [3.695, 2.765, 1.829]}
"""The usual RGB constants, for pbrt's CuZn."""
# Chromaticities, from CIE 15:2004.
ILLUMINANTS = {
    "stdillum-A": (0.4476, 0.4074), "stdillum-D50": (0.3457, 0.3585), "stdillum-D65": D65,
    "illum-acesD60": ACES_WHITE,
    "stdillum-F1": (0.3131, 0.3371), "stdillum-F2": (0.3721, 0.3751), "stdillum-F3": (0.4091, 0.3941),
    "stdillum-F4": (0.4402, 0.4031), "stdillum-F5": (0.3138, 0.3452), "stdillum-F6": (0.3779, 0.3882),
    "stdillum-F7": (0.3129, 0.3292), "stdillum-F8": (0.3458, 0.3586), "stdillum-F9": (0.3741, 0.3727),
    "stdillum-F10": (0.3458, 0.3588), "stdillum-F11": (0.3805, 0.3769), "stdillum-F12": (0.4370, 0.4042),
}  # fmt: skip


def metal_constants(name: str) -> dict[str, list[float]]:
    """The model's, with the eta that gives pbrt's own colour where that has been measured."""
    if name not in HEAD_ON:
        return BRASS if name == "CuZn" else metals()[name]
    k, reflectance = np.array(metals()[name]["k"]), np.array(HEAD_ON[name])
    half_sum = (1 + reflectance) / (1 - reflectance)
    return {"eta": (half_sum - np.sqrt(half_sum**2 - 1 - k**2)).tolist(), "k": k.tolist()}


def _named(found: Parameters, name: str) -> Any:
    """None for the name of a file."""
    if name in ILLUMINANTS:
        x, y = ILLUMINANTS[name]
        return XYZ_TO_SRGB @ (x / y, 1, (1 - x - y) / y)
    if name.removeprefix("glass-") in GLASSES:
        found.note(f"{name} has one index for all colours here, so it shows no dispersion.")
        return np.full(3, GLASSES[name.removeprefix("glass-")])
    if metal := re.fullmatch(r"metal-(\w+)-(eta|k)", name):
        if metal[1] not in (*metals(), "CuZn"):
            raise found.fail(f'The spectrum {name} is not supported. Give an "rgb {metal[2]}".')
        return np.array(metal_constants(metal[1])[metal[2]])
    return None


def _spectrum(found: Parameters, name: str, emitted: bool) -> np.ndarray:
    declared = found.find(name, "spectrum")
    if declared and isinstance(declared.values, list):
        if (known := _named(found, text := found.text(name, kind="spectrum"))) is not None:
            return known
        path = found.source.assets.find(text)
        try:
            pairs = np.array(re.sub(rb"#.*", b"", read_bytes(path, MAX_SCENE_BYTES)).split(), float).reshape(
                -1, 2
            )
        except ValueError:
            raise found.fail(f"{path} must hold pairs of a wavelength and a value.", name) from None
    else:
        pairs = found.numbers(name, "spectrum", 2)
    wavelengths, values = pairs.T
    if found.source.version == 3:  # It holds the values at the ends, where version 4 has zeros.
        wavelengths, values = WAVELENGTHS, np.interp(WAVELENGTHS, *pairs[np.argsort(wavelengths)].T)
    return spectrum_to_rgb(wavelengths, values, emitted)


def _black_body(found: Parameters, name: str) -> np.ndarray:
    """With a peak of 1. Version 3 gives a scale too."""
    kelvin, *factor = found.numbers(name, "blackbody", 2 if found.source.version == 3 else 1, 1)[0]
    if not 500 <= kelvin <= 1e6:
        raise found.fail(f"A black body needs a temperature from 500 to 1,000,000 K, not {kelvin:g}.", name)
    peak = 1.191042972e-25 * (kelvin / 2.8977721e-3) ** 5 / np.expm1(4.965114)  # At Wien's wavelength.
    return spectrum_to_rgb(WAVELENGTHS, black_body(kelvin) / peak, True) * np.prod(factor)


def color(found: Parameters, name: str, default: Any, emitted: bool = False) -> tuple[float, ...]:
    """Version 4 brings an emitted spectrum to a luminance of 1."""
    declared = found.find(name, *COLOR_KINDS)
    if declared is None:
        rgb = np.broadcast_to(default, 3)
    elif declared.kind in ("rgb", "xyz"):
        rgb = found.numbers(name, "rgb xyz", 3, 1)[0]
        if rgb.min() < 0 and found.source.version == 4:
            raise found.fail(f"{name} cannot be negative. Write 0 in place of {rgb.min():g}.", name)
        matrix = XYZ_TO_SRGB if declared.kind == "xyz" else matrix_to_srgb(COLOR_SPACES[found.color_space])
        rgb = np.maximum(rgb if matrix is None else matrix @ rgb, 0)
    else:
        rgb = _black_body(found, name) if declared.kind == "blackbody" else _spectrum(found, name, emitted)
        if emitted and found.source.version == 4 and rgb.any():
            rgb = rgb / (rgb @ LUMINANCE)
    if not rgb.max() <= MAX_COLOR:
        raise found.fail(f"{name} is past the limit of {MAX_COLOR:g}. Make it smaller.", name)
    return tuple(np.asarray(rgb, float).tolist())
