"""Where each part of a lamp lies, which way it shines and how brightly, for the light tree."""

import numpy as np

from tracer.transport.geometry.analytic import DISK, SPHERE, analytic_bounds
from tracer.transport.geometry.rays import NOTHING
from tracer.transport.geometry.world import Geometry
from tracer.transport.lights.base import AREA, SPOT
from tracer.transport.lights.flat import OBLONG
from tracer.transport.lights.tree import Glows

SLACK = 1e-3
"""In radians, so that rounding never hides a lamp."""


def glows_of(geometry: Geometry, flats: np.ndarray, lights: np.ndarray, strengths: np.ndarray) -> Glows:
    """Each part has a row of `Flat` and of `LightRow`. A strength is an intensity, or radiance times area."""
    corner, along, across = (flats[name].astype(float) for name in ("corner", "along", "across"))
    far = corner + (along + across) * (flats["form"] == OBLONG)[:, None]
    points = np.where(
        lights["kind"][:, None] == AREA, [corner, corner + along, corner + across, far], lights["position"]
    )
    lower, upper, axis = points.min(axis=0), points.max(axis=0), flats["normal"].astype(float)
    spread = np.where((lights["kind"] != AREA) | (lights["both_sides"] != 0), np.pi, SLACK)
    reach, intensity = np.full(len(flats), np.pi / 2), strengths.copy()

    rows = np.flatnonzero((flats["primitive"] != NOTHING) & (flats["primitive"] < len(geometry.analytic)))
    shapes = geometry.analytic.array[flats["primitive"][rows]]
    lower[rows], upper[rows] = analytic_bounds(shapes)
    spread[rows[shapes["form"] > DISK]] = np.pi
    intensity[rows] /= np.select([shapes["form"] == SPHERE, shapes["form"] > DISK], [4, np.pi], 1)

    rows = np.flatnonzero(lights["kind"] == SPOT)
    inverse = np.stack([lights["inverse_axes"][name][rows] for name in "xyz"], axis=2).astype(float)
    stretches = np.linalg.svd(inverse, compute_uv=False)
    is_round = stretches[:, 0] < (1 + SLACK / 4) * stretches[:, 2]
    rows, forward, cutoff = rows[is_round], inverse[is_round, 2], lights["angles"][rows[is_round], 1] + SLACK
    axis[rows] = forward / np.linalg.norm(forward, axis=1, keepdims=True)
    reach[rows] = np.clip(cutoff, 0.01, np.pi / 2)
    spread[rows] = np.clip(cutoff - reach[rows], SLACK, np.pi)
    axis[~axis.any(axis=1)] = 0, 0, 1
    return Glows(lower, upper, axis, spread, reach, intensity)
