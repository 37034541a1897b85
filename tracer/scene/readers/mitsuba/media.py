"""Mitsuba's `homogeneous` medium and its phase functions."""

from typing import Any

import numpy as np

from tracer.scene.media import VACUUM, Medium
from tracer.scene.readers.mitsuba.properties import Properties

PHASES = {"isotropic": 0.0, "hg": 0.8}
"""With the default of g."""


def phase(found: Properties) -> float:
    g = found.take("g", PHASES["hg"], int | float) if found.node.type == "hg" else 0.0
    found.finish()
    return float(g)


def _coefficient(found: Properties, key: str, default: float) -> np.ndarray:
    return np.broadcast_to(found.take(key, default, int | float | list | tuple), 3)


def medium(found: Properties) -> Medium:
    if found.node.legacy and found.values.keys() & {"sigma_a", "sigma_s"}:
        absorption, scattering = (_coefficient(found, key, 0) for key in ("sigma_a", "sigma_s"))
    else:
        extinction, albedo = _coefficient(found, "sigma_t", 1), _coefficient(found, "albedo", 0.75)
        if albedo.max() > 1:
            raise found.fail("An albedo above 1 would create light. Lower it.", "albedo")
        absorption, scattering = extinction * (1 - albedo), extinction * albedo
    scale, g = found.take("scale", 1, int | float), next(iter(found.take_children("phase")), 0.0)
    return found.build(Medium, sigma_a=scale * absorption, sigma_s=scale * scattering, g=g)


def sides_of(shape: Properties) -> dict[str, Any]:
    """A side that is not named is empty, whatever the shape stands in."""
    sides = {key: shape.take(key, None, Medium | None) for key in ("interior", "exterior")}
    return {key: side or VACUUM for key, side in sides.items()} if any(sides.values()) else {}
