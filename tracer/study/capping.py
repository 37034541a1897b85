"""The level at which a study caps the samples that it measures by. It depends on the scene alone."""

import math

import numpy as np

from tracer.analysis.metrics import grey
from tracer.engine.adaptive import DARK
from tracer.engine.renderer import Renderer
from tracer.engine.request import PILOT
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
    sampling = renderer.sampling(Independent(), PILOT_SAMPLES, 0, PILOT)
    (samples,) = abs(grey(renderer.samples_of([sampling], PILOT_SAMPLES, pixels)))
    # A plain backdrop has no noise to measure, and must not hold the cap below a bright subject.
    noisy = np.ptp(samples, axis=1) > 0
    levels = samples[noisy if noisy.any() else slice(None)].mean(axis=1, dtype=float)
    usual = np.minimum(levels, np.percentile(levels, 100 - BRIGHTEST_PERCENT)).mean()
    return float(f"{CAP_FACTOR * math.hypot(usual, math.sqrt(DARK)):.2g}")
