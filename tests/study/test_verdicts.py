"""What a study promises about real renders. benchmarks/verdicts.py is the long form of this."""

import json
import logging
import re
from dataclasses import replace

import numpy as np
import pytest
from conftest import thorough
from makers import Reseeded, bulb_scene
from scipy import stats

import tracer
from tracer import scene as model
from tracer.analysis.contest import Contest
from tracer.engine.workers import UnitTracer
from tracer.report.verdict import outcome, verdict

SMALL = {"spp": 16, "size": (64, 40)}


def marked(row):
    return row["unreliable"].split()


@pytest.mark.parametrize("seeds", [8, thorough(40)])
def test_intervals_cover_among_fireflies_and_alarms_stay_rare(seeds):
    samplers = ["sobol", Reseeded()]
    truth = tracer.compare("glossy", "sobol", replicates=192, seed=1000, **SMALL).rows[1]
    studies = [tracer.compare("glossy", samplers, seed=seed, **SMALL) for seed in range(seeds)]
    rows = [study.rows[1] for study in studies]
    for name in "gain", "rel_variance":
        covered = sum(row[f"{name}_low"] <= truth[name] <= row[f"{name}_high"] for row in rows)
        assert stats.binomtest(covered, seeds, 0.95, "less").pvalue > 1e-3
        assert not any(name in marked(row) for row in rows)
    assert max(row["gain_high"] / row["gain_low"] for row in rows) < 1.08**2
    assert all({"variance", "rel_variance_untrimmed", "gain_untrimmed"} <= set(marked(row)) for row in rows)
    assert sum(row["biased"] for study in studies for row in study.rows) <= 1
    parted = sum(study.rows[1]["rank"] != study.rows[2]["rank"] for study in studies)
    assert stats.binomtest(parted, seeds, 0.05, "greater").pvalue > 1e-3
    assert all("uncapped" in study.verdict for study in studies)


def test_a_small_lamp_raises_no_alarm_and_is_marked():
    for seed in range(4):
        study = tracer.compare(bulb_scene(), ["stratified", "poisson"], [4, 16], seed=seed)
        assert not any(row["biased"] for row in study.rows)
        assert all("rel_variance" in marked(row) for row in study.rows)
        assert "a few pixels" in study.verdict


def test_a_bias_of_one_percent_is_caught():
    truth = tracer.render("glossy", spp=4096, replicates=1, size=64, seed=1).mean
    fair, off = (tracer.compare("glossy", "sobol", 64, size=64, reference=truth * k) for k in (1, 1.01))
    assert [row["biased"] for row in fair.rows + off.rows] == [False, False, True, True]
    assert "reference disagrees" in off.verdict


def test_a_biased_sampler_cannot_win_or_move_the_others():
    def centred(n, dimensions, rng):
        return 0.25 + rng.random((n, dimensions)) / 2

    alone, study = (tracer.compare("shadows", field, **SMALL) for field in ("sobol", ["sobol", centred]))
    assert re.search("sobol wins.*centred is biased", study.verdict)
    assert [row["rel_variance"] for row in study.rows[:2]] == [row["rel_variance"] for row in alone.rows]


def test_at_one_sample_all_are_alike():
    study = tracer.compare("shadows", spp=1, size=96)
    assert "no winner" in study.verdict
    assert all((entry.gain_map == 1).all() and entry.rank == (1, True) for entry in study.scenes[0].entries)


def test_the_verdict_comes_first_and_quotes_the_table(tmp_path):
    study = tracer.compare("cornell", ["sobol", "lhs"], output=tmp_path, **SMALL)
    gain = f"{study.rows[1]['gain']:.2f}× less variance than independent"
    assert study.verdict.startswith(f"On cornell at 16 spp, sobol wins, with {gain}")
    assert str(study).startswith(study.verdict)
    assert gain in (tmp_path / "index.html").read_text("utf-8")
    assert json.loads((tmp_path / "results.json").read_bytes())["verdict"] == study.verdict


@pytest.mark.parametrize(
    ("variance", "gain", "alone", "together"),
    [
        (1.0, 1.1, None, None),
        (
            2.0,
            1.0,
            "variance of sobol is 2.00 times as high, though the gain",
            "raise the variance on shadows",
        ),
        (2.0, 0.5, "uncapped the gain of sobol is", "uncapped, the gain of sobol goes from"),
    ],
)
def test_the_verdict_says_which_uncapped_figure_differs(variance, gain, alone, together):
    (scene,) = tracer.compare("shadows", "sobol", **SMALL).scenes
    found = scene.entries[1].statistics
    for name, factor in ("rel_variance", variance), ("gain", gain):
        found[f"{name}_untrimmed"] = replace(found[name], value=factor * found[name].value)
    for scenes, words in ([scene], alone), ([scene, scene], together):
        assert words in verdict(scenes) if words else "uncapped" not in verdict(scenes)


def test_tables_and_rows_name_the_estimator():
    study = tracer.compare("shadows", [], 1, size=8, light_selection="power", light_sampling="area")
    assert "chosen by power and sampled by area" in study.tables()[0].note
    assert (study.rows[0]["light_selection"], study.rows[0]["light_sampling"]) == ("power", "area")


def test_a_summary_keeps_the_marks_of_its_parts():
    study = tracer.compare([bulb_scene(), "cornell"], "sobol", **SMALL)
    assert ["gain" in marked(row) for row in study.rows if row["sampler"] == "sobol"] == [True, False]
    assert re.search(r"sobol +\S+ [^*]+\* ", str(study.tables()[-1]))


def test_precision_adds_replicates_until_the_gains_are_tight(caplog):
    loose, tight = (tracer.compare("cornell", "sobol", precision=p, **SMALL).rows[1] for p in (0.5, "2%"))
    assert loose["replicates"] == 8 < tight["replicates"]
    assert (tight["gain_high"] - tight["gain_low"]) / 2 <= 0.02 * tight["gain"]
    with caplog.at_level(logging.WARNING):
        study = tracer.compare("cornell", "sobol", precision="0.01%", time_limit=0.01, **SMALL)
    assert "not the ±0.01% that was asked for" in study.verdict
    assert "the time limit allows no more than 8 replicates" in caplog.text


@pytest.mark.parametrize("settings", [{"precision": "2"}, {"precision": "tight"}, {"time_limit": 5}])
def test_a_precision_that_makes_no_sense_is_refused(settings):
    with pytest.raises(tracer.TracerError, match="precision"):
        tracer.compare("cornell", **settings)


@pytest.fixture
def price(monkeypatch):
    """Makes up the time of each unit: `price.of(sampler, paths so far)` is that of one path."""

    class Price:
        paths = 0

    trace = UnitTracer.trace

    def priced(self, sampler, pixels, samples, cap):
        Price.paths += (paths := len(pixels) * len(samples))
        return replace(
            trace(self, sampler, pixels, samples, cap), seconds=paths * Price.of(sampler, Price.paths)
        )

    monkeypatch.setattr(UnitTracer, "trace", priced)
    return Price


def test_equal_time_gives_each_sampler_its_own_count(price):
    price.of = lambda sampler, _: 3e-3 if "net" in sampler.sampler.generate.digest else 1e-3
    rows = tracer.compare("shadows", "sobol", time=30, size=(40, 25), threads=1).rows
    assert [(row["sampler"], row["spp"]) for row in rows] == [("independent", 30), ("sobol", 10)]
    assert [row["seconds"] for row in rows] == pytest.approx([30, 30], rel=0.01)
    assert rows[1]["gain"] == pytest.approx(rows[1]["efficiency"] / rows[0]["efficiency"])


def test_a_rising_load_makes_no_winner(price):
    price.of = lambda _, paths: 1e-3 if paths < 400_000 else 3e-3
    study = tracer.compare("shadows", Reseeded(), baseline="sobol", time=16, size=(40, 25), threads=1)
    times = study.scenes[0].entries[0].run.replicate_seconds
    assert times[-1] > 2 * times[0]
    assert [(row["spp"], row["rank"]) for row in study.rows] == [(16, 1)] * 2


def test_times_from_different_runs_are_not_ranked_together(price, tmp_path, monkeypatch):
    monkeypatch.setattr(tracer.Study, "save", lambda *arguments: None)
    settings = {"size": (40, 25), "threads": 1, "output": tmp_path}
    price.of = lambda *_: 1e-3
    tracer.compare("shadows", "sobol", 16, **settings)
    price.of = lambda *_: 5e-3
    later = tracer.compare("shadows", ["sobol", "cmj"], 16, **settings)
    assert all({"seconds", "efficiency"} <= set(marked(row)) for row in later.rows)
    assert np.isnan(later.summary[-1].efficiency_gain.value)
    rows = tracer.compare("shadows", ["sobol", "lhs"], time=80, **settings).rows
    assert [row["spp"] for row in rows] == [16] * 3
    assert [row["seconds"] for row in rows] == pytest.approx([80] * 3, rel=0.01)


def test_a_bright_subject_on_black_sets_the_cap_and_its_bias_is_found():
    def scene(radiance):
        lamp = model.Rectangle(
            emission=radiance, transform=model.look_at((0, 0, 20), (0, 0, 0)) @ model.scale(4)
        )
        camera = model.Camera(fov=35, transform=model.look_at((0, 0, 16), (0, 0, 0)))
        return model.Scene(camera=camera, shapes=[model.Sphere(), lamp], max_depth=3)

    def cubed(n, dimensions, rng):
        return rng.random((n, dimensions)) ** 3

    study = tracer.compare(scene(10_000), cubed, 16, size=(96, 96))
    assert study.scenes[0].cap > 10 * study.scenes[0].reference.image.max()
    assert [row["biased"] for row in study.rows] == [False, True]


def test_the_verdict_tells_apart_what_a_vague_sampler_ties_together():
    wobbles = np.insert(np.random.default_rng(0).normal(0, 0.003, (3, 8)), 0, 0, axis=1)
    scores = {"plain": 1.2 + wobbles[0], "vague": 0.99 + 40 * wobbles[1], "good": 1 + wobbles[2]}
    assert len(Contest(scores, 0).groups) == 1
    assert re.match(
        "vague and good tie for first.* than plain .*for good", outcome(Contest(scores, 0), "variance")
    )
    assert "no unbiased sampler" in outcome(Contest(scores, 0, (), scores), "variance")
