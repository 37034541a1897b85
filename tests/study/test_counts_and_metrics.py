"""Ranges of counts, and ranking by measures of error."""

import numpy as np
import pytest
from conftest import thorough
from scipy import ndimage

import tracer
from tracer.analysis import errors
from tracer.analysis.metrics import Reference
from tracer.engine.renderer import Renderer
from tracer.report.curves import convergence_figure
from tracer.study import sweeping

SMALL = {"size": (40, 24)}


def test_each_prefix_agrees_with_a_separate_render(monkeypatch):
    for name, paths in ("PART_PATHS", 1 << 17), ("BLOCK_PATHS", 1 << 16), ("CACHED_PATHS", 1 << 14):
        monkeypatch.setattr(sweeping, name, paths)
    samplers = ["sobol", "halton", "sobol:scramble=none"]
    swept = {(r["sampler"], r["spp"]): r for r in tracer.compare("glossy", samplers, "1-32", **SMALL).rows}
    assert len(swept) == 4 * 32
    for row in tracer.compare("glossy", samplers, [3, 7, 23, 32], **SMALL).rows:
        prefix = swept[row["sampler"], row["spp"]]
        for name in "variance", "variance_low", "rel_variance_untrimmed", "mse", "rel_mse", "gain_untrimmed":
            assert prefix[name] == pytest.approx(row[name], rel=2e-3, nan_ok=True)
        # These draw on each study's own pool.
        for name in "rel_variance", "gain", "equivalent_spp":
            assert prefix[name] == pytest.approx(row[name], rel=0.05, nan_ok=True)


def test_other_samplers_get_a_ladder_of_dots():
    study = tracer.compare("shadows", ["sobol", "cmj"], range(3, 21), **SMALL)
    counts = {name: [r["spp"] for r in study.rows if r["sampler"] == name] for name in ("sobol", "cmj")}
    assert counts == {"sobol": list(range(3, 21)), "cmj": [3, 4, 8, 16, 20]}
    lines = convergence_figure(study.scenes).axes[0].lines
    assert [(len(line.get_xdata()), line.get_linestyle()) for line in lines[:3]] == [
        (18, "-"),
        (18, "-"),
        (5, "None"),
    ]


def test_a_range_traces_under_three_times_the_paths_and_is_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(tracer.Study, "save", lambda *arguments: None)

    def study(spp, **more):
        reports = [(0, 0)]
        rows = tracer.compare(
            "shadows", "sobol", spp, progress=lambda *r: reports.append(r), **SMALL, **more
        ).rows
        return reports[-1][0], [row["rel_variance"] for row in rows]

    reference = tracer.render("shadows", seed=1, **SMALL)
    (alone, _), (swept, first) = (
        study(64, reference=reference),
        study("1-64", reference=reference, output=tmp_path),
    )
    assert alone < swept < 2.5 * alone
    monkeypatch.setattr(Renderer, "samples_of", None)
    assert study("1-64", reference=reference, output=tmp_path, threads=None) == (0, first)


@pytest.mark.parametrize("spp", ["0-4", "9-2", "1-", "1-100000", "four", range(0)])
def test_bad_ranges(spp):
    with pytest.raises(tracer.TracerError, match="--spp"):
        tracer.compare("shadows", spp=spp)


@pytest.mark.parametrize("metric", [thorough("mse"), thorough("rel_mse"), "flip", "blurred"])
def test_the_metric_is_what_is_ranked_and_called_gain(metric, tmp_path):
    samplers = ["sobol", "halton:scramble=none"]
    study = tracer.compare("shadows", samplers, [4, 16], metric=metric, output=tmp_path, **SMALL)
    baseline, *others = (row for row in study.rows if row["spp"] == 16)
    assert [row["gain"] for row in others] == pytest.approx(
        [baseline[metric] / row[metric] for row in others]
    )
    assert all(row["rank"] and row["metric"] == metric for row in study.rows)
    quantity = errors.METRICS[metric].quantity
    assert quantity in study.verdict and quantity in convergence_figure(study.scenes).axes[0].get_ylabel()
    assert (study.scenes[0].at(16)[1].gain_map > 1).mean() > 0.1


def test_unrandomised_samplers_are_told_apart():
    samplers = ["sobol:scramble=none", "halton:scramble=none,layout=bounce9+bounce8+bounce7+light1"]
    rows = tracer.compare("shadows", samplers, 16, metric="rel_mse", **SMALL).rows
    assert rows[1]["rel_mse"] < rows[2]["rel_mse"] / 1.5 and rows[1]["rank"] < rows[2]["rank"]


def test_blurred_error_is_that_of_scipys_gaussian_and_allows_for_the_reference():
    rng, shape = np.random.default_rng(0), (160, 160, 3)
    images, exact = rng.normal(1, 0.1, (8, *shape)), Reference(np.ones(shape), np.zeros(shape))
    (ours,) = errors.squared_errors(images[:1], exact, True, 2.0)
    theirs = np.square(ndimage.gaussian_filter(images[0] - 1, (2, 2, 0), radius=9)).mean(axis=2) / 1.01
    np.testing.assert_allclose(ours[9:-9, 9:-9], theirs[9:-9, 9:-9], rtol=1e-3)
    noisy = Reference(rng.normal(1, 0.05, shape), np.full(shape, 0.05**2))
    clean, allowed = (errors.blurred_error(images, one, 2.0).value for one in (exact, noisy))
    assert allowed == pytest.approx(clean, rel=0.06)


def test_an_unknown_metric_is_refused():
    with pytest.raises(tracer.TracerError, match="Did you mean 'blurred'"):
        tracer.compare("shadows", metric="blured")
