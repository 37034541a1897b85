"""From other primaries to those of sRGB, in which all colours here are given."""

from collections.abc import Sequence

import numpy as np

from tracer.scene.spectra import XYZ_TO_SRGB

D65, ACES_WHITE = (0.3127, 0.3290), (0.32168, 0.33767)
SRGB = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *D65)
"""Chromaticities, as EXR files hold them: x and y of red, green, blue and white."""
XYZ_PRIMARIES = (1, 0, 0, 1, 0, 0)
NAMED_SPACES = {
    "lin_ap0_scene": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, *ACES_WHITE),
    "lin_ap1_scene": (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, *ACES_WHITE),
    "lin_p3d65_scene": (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, *D65),
    "lin_rec2020_scene": (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *D65),
}
"""By the `colorInteropID` that newer files hold in place of chromaticities."""
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
"""From XYZ to the cone responses in which one white is scaled to another."""
ROUNDING = 1e-3
"""Writers round the same chromaticities differently."""


def _to_xyz(chromaticities: Sequence[float]) -> np.ndarray:
    """Each primary is as strong as it must be for the three to add up to a white of luminance 1."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    corners = np.array([x, y, 1 - x - y])
    primaries, white = corners[:, :3], corners[:, 3] / y[3]
    return primaries * np.linalg.solve(primaries, white)


def matrix_to_srgb(chromaticities: Sequence[float]) -> np.ndarray | None:
    """None if the colours are sRGB already. White stays white, except in XYZ, which is absolute."""
    if np.allclose(chromaticities, SRGB, atol=ROUNDING):
        return None
    if np.allclose(chromaticities[:6], XYZ_PRIMARIES, atol=ROUNDING):
        return XYZ_TO_SRGB
    if not (np.isfinite(chromaticities).all() and chromaticities[7] > 0):
        raise ValueError("there is no such white")
    theirs, ours = BRADFORD @ _to_xyz(chromaticities), BRADFORD @ _to_xyz(SRGB)
    adaptation = np.diag(ours.sum(axis=1) / theirs.sum(axis=1))
    return np.linalg.solve(ours, adaptation @ theirs)
