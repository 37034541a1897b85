"""Comparing renders with Mitsuba's, by statistics rather than fixed tolerances."""

from dataclasses import dataclass

import mitsuba as mi
import numpy as np
from scipy import stats

import tracer

FALSE_ALARM = 1e-4
BECKMANN_SLACK = 0.005
"""Mitsuba's shadowing term for Beckmann's distribution is a fitted curve, good to about 0.35%."""
ROUNDING = 1e-4


def block_means(images, blocks):
    """From (replicates, height, width, 3) to (replicates, blocks, blocks, 3)."""
    count, height, width, _ = images.shape
    cropped = images[:, : height - height % blocks, : width - width % blocks].astype(float)
    return cropped.reshape(count, blocks, height // blocks, blocks, width // blocks, 3).mean(axis=(2, 4))


@dataclass
class Agreement:
    ratio: float
    """Of the whole-image means."""
    error: float
    """Its standard error."""
    worst_block: float
    """The largest t statistic of any block and channel."""
    threshold: float
    slack: float

    @property
    def holds(self):
        return abs(self.ratio - 1) < self.slack + 4 * self.error and self.worst_block < self.threshold


def agreement(ours, theirs, blocks=4, slack=0.0):
    """Welch's test on block means. `slack` is the share by which Mitsuba is known to be off."""
    slack += ROUNDING

    def summary(values):
        return values.mean(axis=0), values.var(axis=0, ddof=1) / len(values)

    (a, a_variance), (b, b_variance) = (
        summary(block_means(ours, blocks)),
        summary(block_means(theirs, blocks)),
    )
    t = np.maximum(abs(a - b) - slack * abs(b) - 1e-5, 0) / np.sqrt(a_variance + b_variance + 1e-30)
    (x, x_variance), (y, y_variance) = (summary(s.mean(axis=(1, 2, 3), dtype=float)) for s in (ours, theirs))
    threshold = stats.t.isf(FALSE_ALARM / 2 / t.size, min(len(ours), len(theirs)) - 1)
    return Agreement(x / y, np.sqrt(x_variance + y_variance) / y, t.max(), threshold, min(slack, 0.002))


def our_replicates(scene, spp, count, **settings):
    return np.array(
        [tracer.render(scene, spp=spp, replicates=1, seed=n, **settings).image for n in range(count)]
    )


def mitsuba_replicates(scene, spp, count):
    return np.array([np.array(mi.render(scene, spp=spp, seed=1000 * n))[..., :3] for n in range(count)])


def against_mitsuba(path, slack, spp=64, count=16):
    mi.set_variant("scalar_rgb")
    theirs = mitsuba_replicates(mi.load_file(str(path)), spp, count)
    return agreement(our_replicates(tracer.load_scene(path), 4 * spp, count), theirs, slack=slack)
