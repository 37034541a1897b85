"""The headline variance and the gain maps, on made-up pixels whose variance has a closed form.

A sample is u, plus a firefly with a small chance. Stratifying u divides its part of the variance by N².
"""

import numpy as np
import pytest
from scipy import stats

from tracer.analysis.intervals import positive_estimate
from tracer.analysis.maps import gain_map
from tracer.analysis.pooling import CappedRender, Pool

SPP, CHANCE, FIREFLY = 8, 0.001, 10
MEAN = 0.5 + CHANCE * FIREFLY


def true_rel_variance(stratified):
    smooth = 1 / 12 / SPP**2 if stratified else 1 / 12
    return (smooth + CHANCE * (1 - CHANCE) * FIREFLY**2) / SPP / (MEAN**2 + 0.01)


def render(rng, stratified, replicates=8, side=32, spp=SPP):
    """`stratified` may be a mask of the image's columns."""
    u = rng.random((replicates, side, side, spp))
    u = np.where(np.reshape(stratified, (-1, 1)), (u + np.arange(spp)) / spp, u)
    samples = u + FIREFLY * (rng.random(u.shape) < CHANCE)
    means, spreads = (
        layer[..., None].repeat(3, -1).astype(np.float32) for layer in (samples.mean(-1), samples.var(-1))
    )
    return CappedRender(means, spreads, spp, in_pool=True, is_independent=not np.any(stratified))


def pooled(rng, *kinds, **settings):
    renders = [render(rng, kind, **settings) for kind in kinds]
    pool = Pool(renders, render(rng, True, side=renders[0].means.shape[1], spp=4 * SPP), None)
    return [pool.of(one) for one in renders], pool.shared


@pytest.mark.parametrize("replicates", [4, 16])
def test_the_headline_has_the_right_mean_and_its_intervals_cover(replicates):
    rng, trials = np.random.default_rng(replicates), 120
    truths = [true_rel_variance(False), true_rel_variance(True)]
    truths.append(truths[0] / truths[1])
    found, plain = [], []
    for _ in range(trials):
        (white, strata), shared = pooled(rng, False, True, replicates=replicates)
        figures = white.rel_variance, strata.rel_variance, white.rel_variance / strata.rel_variance
        found.append([positive_estimate(figure, shared=shared) for figure in figures])
        plain.append(white.scatter.own.mean() / strata.scatter.own.mean())
    for estimates, truth in zip(zip(*found, strict=True), truths, strict=True):
        assert stats.ttest_1samp([estimate.value for estimate in estimates], truth).pvalue > 1e-4
        assert (
            stats.binomtest(sum(estimate.covers(truth) for estimate in estimates), trials, 0.95).pvalue > 1e-4
        )
    assert np.std([gain.value for _, _, gain in found]) < np.std(plain) / 2


def test_a_render_outside_the_pool_neither_gives_nor_takes():
    rng = np.random.default_rng(0)
    sound, stray = render(rng, False), render(rng, True)
    stray = CappedRender(3 * stray.means, 9 * stray.spreads, SPP, in_pool=False)
    truth = np.full(sound.mean.shape, MEAN)
    alone, together = Pool([sound], None, truth), Pool([sound, stray], None, truth)
    assert (together.of(sound).rel_variance == alone.of(sound).rel_variance).all()
    own = stray.means.var(axis=0, ddof=1).mean() / (MEAN**2 + 0.01)
    assert together.of(stray).rel_variance[0] == pytest.approx(own, rel=1e-4)


def test_the_pooled_map_is_unbiased_and_smoother():
    rng = np.random.default_rng(0)
    ours, reference = (render(rng, True, side=128, spp=spp) for spp in (SPP, 4 * SPP))
    strata = Pool([ours], reference, np.full(ours.mean.shape, MEAN)).of(ours)
    assert stats.ttest_1samp(strata.map.ravel(), true_rel_variance(True)).pvalue > 1e-3
    assert strata.map.std() < 0.6 * strata.scatter.own.std()


def test_a_gain_map_shows_a_real_gain_where_it_is():
    (white, half), _ = pooled(np.random.default_rng(0), False, np.arange(96) < 48, side=96)
    gains = gain_map(white, half)
    assert (gains[:, :40] > 1).mean() > 0.95 and (gains[:, 60:] == 1).mean() > 0.95
    assert np.median(gains[:, :40]) == pytest.approx(
        true_rel_variance(False) / true_rel_variance(True), rel=0.15
    )


@pytest.mark.parametrize("stratified", [False, True])
def test_the_gain_maps_of_like_samplers_are_blank(stratified):
    rng, trials = np.random.default_rng(0), 60
    marred = sum((gain_map(*pooled(rng, stratified, stratified)[0]) != 1).any() for _ in range(trials))
    assert stats.binomtest(marred, trials, 0.05, "greater").pvalue > 0.01
