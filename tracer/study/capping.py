"""The level at which a study caps the samples that it measures by. It depends on the scene alone."""

import math

import numpy as np

from tracer.analysis.metrics import grey
from tracer.engine.adaptive import DARK
from tracer.engine.renderer import Renderer
from tracer.engine.request import PILOT
from tracer.engine.units import Pass
from tracer.samplers.base import randomise
from tracer.samplers.independent import Independent

CAP_FACTOR = 50
"""Lower, and ordinary paths are cut. Higher, and intervals from eight replicates cover too seldom."""
PILOT_PIXELS, PILOT_SAMPLES = 1024, 16
BRIGHTEST_PERCENT = 5
"""These pixels count as no brighter than the rest, or a lamp in view would set the level."""


def find_cap(renderer: Renderer) -> float:
    """From a small render with a fixed seed."""
    rng = np.random.default_rng(0)
    pixels = np.sort(rng.choice(len(renderer.pixels), min(PILOT_PIXELS, len(renderer.pixels)), replace=False))
    source = Pass(0, randomise(Independent(), PILOT_SAMPLES, 0, PILOT), PILOT_SAMPLES, pixels)
    levels = abs(grey(renderer.glimpse(source)))
    usual = np.minimum(levels, np.percentile(levels, 100 - BRIGHTEST_PERCENT)).mean()
    return float(f"{CAP_FACTOR * math.hypot(usual, math.sqrt(DARK)):.2g}")
