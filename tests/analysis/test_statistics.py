"""Intervals and tests, on images whose true variance is known."""

import numpy as np
import pytest
from scipy import stats

import tracer
from tracer.analysis import intervals, maps, metrics
from tracer.analysis.integrands import integrands
from tracer.analysis.metrics import Reference
from tracer.samplers import get_sampler
from tracer.samplers.base import randomise, raw_points

SIDE, TRIALS = 16, 400
DISK = integrands()["disk"]
TRUTH = Reference(np.full((SIDE, SIDE, 3), DISK.value), np.zeros((SIDE, SIDE, 3)))


def disk_images(count, replicates, seed):
    """Every pixel estimates the disk's area from independent points, so its variance is p(1 - p) / count."""
    pixels = np.arange(replicates * SIDE * SIDE).reshape(replicates, SIDE, SIDE)
    points = raw_points(randomise(get_sampler("independent"), count, seed), count, 2, pixels)
    return DISK.function(points).mean(axis=-1)[..., None].repeat(3, axis=-1)


def test_intervals_cover_the_truth_95_times_in_100():
    variance, covered, alarms = DISK.value * (1 - DISK.value) / 4, [], 0
    for trial in range(TRIALS):
        few, many, reference = (disk_images(count, 8, 3 * trial + n) for n, count in enumerate((4, 16, 16)))
        noisy = Reference(reference.mean(axis=0), reference.var(axis=0, ddof=1) / 8)
        a, b = metrics.measure_noise(few, TRUTH), metrics.measure_noise(many, TRUTH)
        bias, p = metrics.bias(few, noisy)
        alarms += p < metrics.BIAS_ALARM
        covered.append(
            [
                intervals.positive_estimate(a.variance).covers(variance),
                intervals.positive_estimate(a.rel_variance).covers(variance / (DISK.value**2 + 0.01)),
                intervals.positive_estimate(a.variance / b.variance).covers(4),
                intervals.estimate(intervals.slope([4, 16], [a.variance, b.variance])).covers(-1),
                metrics.squared_error(few, noisy, relative=False).covers(variance),
                bias.covers(0),
            ]
        )
    margin = 3.5 * np.sqrt(0.95 * 0.05 / TRIALS)
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=margin)
    assert stats.binomtest(alarms, TRIALS, metrics.BIAS_ALARM, "greater").pvalue > 1e-3


def test_trimming_and_fireflies():
    images = np.random.default_rng(0).normal(1, 0.1, (8, 50, 40, 3))
    reference = Reference(np.ones((50, 40, 3)), np.zeros((50, 40, 3)))
    images[3, 7, 9] = images[5, 20, 1] = 500
    noise = metrics.measure_noise(images, reference)
    assert np.argwhere(noise.fireflies).tolist() == [[7, 9], [20, 1]]
    assert noise.rel_variance[0] == pytest.approx(0.01 / 1.01, rel=0.03)
    assert noise.rel_variance_untrimmed[0] == pytest.approx(images.var(axis=0, ddof=1).mean() / 1.01)
    assert noise.reliable == (False, True, False)


def test_ties():
    wobble = np.append(0, np.random.default_rng(0).normal(0, 0.01, (3, 8))[0])
    assert intervals.ranks([2 + wobble, 1.01 + wobble[::-1], 1 + wobble, np.array([np.nan])]) == [
        (3, False),
        (1, True),
        (1, True),
        (None, False),
    ]


def test_slopes_under_direct_light():
    slopes = tracer.compare("cornell", "sobol", size=(96, 96), max_depth=2).scenes[0].slopes
    assert slopes["independent"]["rel_variance_untrimmed"].value == pytest.approx(-1, abs=0.15)
    assert slopes["sobol"]["rel_variance"].high < -1.25


def test_a_biased_sampler_is_caught():
    def lopsided(n, dimensions, rng):
        return rng.random((n, dimensions)) ** 1.15

    rows = tracer.compare("cornell", ["sobol", lopsided], 16, size=(48, 48)).rows
    assert [row["biased"] for row in rows] == [False, False, True]


def test_the_variance_map_of_a_study_is_numpys():
    images = disk_images(4, 3, 0)
    noise = metrics.measure_noise(images, TRUTH)
    np.testing.assert_allclose(noise.variance_map, images.var(axis=0, ddof=1), rtol=1e-6)


def test_a_gain_map_shows_real_gains_and_not_chance():
    rng = np.random.default_rng(0)
    reference = Reference(np.ones((128, 128, 3)), np.zeros((128, 128, 3)))
    plain, other = rng.normal(1, 0.1, (2, 8, 128, 128, 1)).repeat(3, axis=-1)
    other[:, :, :64] = 1 + (other[:, :, :64] - 1) / 2
    other[3, 64, 96] = 50
    gains = maps.gain_map(*(metrics.measure_noise(images, reference).relative for images in (plain, other)))
    assert np.median(gains[:, :60]) == pytest.approx(4, rel=0.05)
    # Each blurred spot covers about 28 pixels, so this allows three times the normal tail.
    assert (gains[:, 68:] != 1).mean() < 3 * 2 * stats.norm.sf(maps.STANDARD_ERRORS)
    assert (gains[60:69, 92:101] == 1).all()


def test_a_numpy_sampler_has_no_false_spike_in_its_spectrum():
    def white(n, dimensions, rng):
        return rng.random((n, dimensions))

    entry = tracer.compare("shadows", white, 16, replicates=16, size=(128, 64)).scenes[0].entries[1]
    # A shared bank adds 4096 / sets to the middle bins together. That would be 64 for 64 sets.
    assert entry.spectrum[31:34, 31:34].mean() < 2
