"""Spectra as linear sRGB, by integration against the CIE 1931 observer."""

from functools import cache
from importlib.resources import files

import numpy as np

XYZ_TO_SRGB = np.array(
    [[3.240479, -1.537150, -0.498535], [-0.969256, 1.875991, 0.041556], [0.055648, -0.204043, 1.057311]]
)
WAVELENGTHS = np.linspace(360, 830, 4701)


@cache
def _observer() -> tuple[np.ndarray, np.ndarray]:
    """The three matching functions, and daylight, at `WAVELENGTHS`."""
    with (files("tracer.scene") / "data" / "cie.csv").open(encoding="utf-8") as file:
        nanometres, *columns = np.loadtxt(file, delimiter=",").T
    curves = np.array([np.interp(WAVELENGTHS, nanometres, column) for column in columns])
    return curves[:3], curves[3]


def spectrum_to_rgb(wavelengths: np.ndarray, values: np.ndarray, emitted: bool) -> np.ndarray:
    """A reflectance is seen under D65, so that a flat one is grey. Colours outside the gamut are clipped."""
    if len(wavelengths) < 2 or not (np.diff(wavelengths) > 0).all():
        raise ValueError("a spectrum needs two or more wavelengths, in increasing order")
    matching, daylight = _observer()
    light = np.ones_like(daylight) if emitted else daylight
    seen = np.interp(WAVELENGTHS, wavelengths, values, left=0, right=0) * light
    return np.maximum(XYZ_TO_SRGB @ (matching @ seen) / (matching[1] @ light), 0)


def black_body(kelvin: float) -> np.ndarray:
    """Planck's law in W / (m² sr nm), at `WAVELENGTHS`."""
    metres = WAVELENGTHS * 1e-9
    with np.errstate(over="ignore", divide="ignore"):
        return 1.191042972e-25 / metres**5 / np.expm1(1.438776877e-2 / (metres * kelvin))
