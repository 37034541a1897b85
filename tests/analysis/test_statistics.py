"""Intervals and tests, on images whose true variance is known."""

import numpy as np
import pytest
from scipy import stats

import tracer
from tracer.analysis import bias, intervals, metrics
from tracer.analysis.contest import Contest
from tracer.analysis.integrands import integrands
from tracer.analysis.metrics import Reference
from tracer.analysis.noise import measure_noise, tail_of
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
        noisy = Reference.of(reference, 16)
        a, b = measure_noise(few, TRUTH, 4), measure_noise(many, TRUTH, 16)
        alarms += bias.chance_of_no_bias(few, noisy) < bias.BIAS_ALARM
        covered.append(
            [
                a.variance.covers(variance),
                a.rel_variance.covers(variance / (DISK.value**2 + 0.01)),
                intervals.positive_estimate(a.jackknifed / b.jackknifed).covers(4),
                intervals.estimate(intervals.slope([4, 16], [a.jackknifed, b.jackknifed])).covers(-1),
                metrics.squared_error(few, noisy, relative=False).covers(variance),
                bias.mean_error(few, noisy).covers(0),
            ]
        )
    margin = 3.5 * np.sqrt(0.95 * 0.05 / TRIALS)
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=margin)
    assert stats.binomtest(alarms, TRIALS, bias.BIAS_ALARM, "greater").pvalue > 1e-3


def test_fireflies_are_found_and_mark_the_plain_figures():
    images = np.random.default_rng(0).normal(1, 0.1, (8, 50, 40, 3))
    reference = Reference(np.ones((50, 40, 3)), np.zeros((50, 40, 3)))
    assert measure_noise(images, reference, 1).rel_variance.reliable
    images[0, 7, 9] = images[5, 20, 1] = 500
    noise = measure_noise(images, reference, 1)
    assert np.argwhere(noise.fireflies).tolist() == [[7, 9], [20, 1]]
    assert np.argwhere(noise.first_fireflies).tolist() == [[7, 9]]
    assert noise.rel_variance.value == pytest.approx(images.var(axis=0, ddof=1).mean() / 1.01)
    assert not noise.variance.reliable and not noise.rel_variance.reliable


def test_a_tail_is_heavy_when_samples_above_the_cap_are_rare():
    capped = np.random.default_rng(0).normal(1, 0.1, (8, 50, 40, 3))
    rim, fireflies = capped.copy(), capped.copy()
    rim[:, 7] *= 100
    fireflies[3, 7] *= 100
    assert [tail_of(images, capped, np.ones(1)).in_variance for images in (capped, rim, fireflies)] == [
        False,
        False,
        True,
    ]


def test_ranks_never_fall_down_the_table():
    """`vague` ties with both of its neighbours, which do not tie with each other."""
    wobbles = np.insert(np.random.default_rng(0).normal(0, 0.003, (4, 8)), 0, 0, axis=1)
    values = {"worst": 3, "good": 1.1, "best": 1, "vague": 1.05}
    scores = {name: value + wobble for (name, value), wobble in zip(values.items(), wobbles, strict=True)}
    scores["vague"] += 20 * wobbles[-1]
    contest = Contest(scores | {"fixed": np.array([np.nan]), "cheat": scores["best"] / 2}, 0, (), ["cheat"])
    assert contest.beats("best", "good")
    assert [contest.rank(name) for name in contest.order] == [(1, True)] * 3 + [(4, False)]
    assert contest.rank("fixed") == contest.rank("cheat") == (None, False)


def test_slopes_under_direct_light():
    slopes = tracer.compare("cornell", "sobol", size=(96, 96), max_depth=2).scenes[0].slopes
    assert slopes["independent"]["slope"].value == pytest.approx(-1, abs=0.02)
    assert slopes["independent"]["slope_untrimmed"].value == pytest.approx(-1, abs=0.15)
    assert slopes["sobol"]["slope"].high < -1.25


def test_a_biased_sampler_is_caught():
    def lopsided(n, dimensions, rng):
        return rng.random((n, dimensions)) ** 1.15

    rows = tracer.compare("cornell", ["sobol", lopsided], 16, size=(48, 48)).rows
    assert [row["biased"] for row in rows] == [False, False, True]


def test_the_variance_map_of_a_study_is_numpys():
    images = disk_images(4, 3, 0)
    noise = measure_noise(images, TRUTH, 4)
    np.testing.assert_allclose(noise.variance_map, images.var(axis=0, ddof=1), rtol=1e-6)


def test_a_numpy_sampler_has_no_false_spike_in_its_spectrum():
    def white(n, dimensions, rng):
        return rng.random((n, dimensions))

    entry = tracer.compare("shadows", white, 16, replicates=16, size=(128, 64)).scenes[0].entries[1]
    # A shared bank adds 4096 / sets to the middle bins together. That would be 64 for 64 sets.
    assert entry.spectrum[31:34, 31:34].mean() < 2
