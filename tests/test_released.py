"""What users stored with release 0.1.0 opens whole and goes on, and its manual's examples still run."""

import csv
import itertools
import json
import shutil

import numpy as np
import OpenImageIO as oiio
import pytest
from conftest import ROOT
from manual import blocks, run_examples

import tracer

RELEASED = ROOT / "tests/released"
SCENE = RELEASED / "scene.toml"
TEXTBOOK = {"light_selection": "power", "light_sampling": "area"}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


def assert_alike(a, b):
    """The files come from a machine whose rounding may differ from this one's."""
    for layer in "image", "mean", "variance":
        assert np.isclose(getattr(a, layer), getattr(b, layer), rtol=1e-3, atol=1e-7).mean() > 0.98


@pytest.mark.parametrize("name", ["plain", "adaptive"])
def test_a_result_opens_whole(name):
    result, file = tracer.load_result(RELEASED / name), oiio.ImageBuf(str(RELEASED / f"{name}.exr"))
    assert result.record == json.loads(file.spec()["tracer"])
    channels = dict(zip(file.spec().channelnames, file.get_pixels().transpose(2, 0, 1), strict=True))
    for prefix, layer in ("", result.image), ("mean.", result.mean), ("variance.", result.variance):
        np.testing.assert_array_equal(layer, np.dstack([channels.pop(prefix + color) for color in "RGB"]))
    np.testing.assert_array_equal(result.counts, channels.get("samples.Y"))


def test_work_resumes(folder):
    reports, settings = [], {"size": 24, "spp": 8}
    tracer.render(
        SCENE, output=folder / "plain", resume=True, progress=lambda *r: reports.append(r), **settings
    )
    assert reports[0][0] >= reports[0][1] / 4, "The stored replicates were not used."
    assert_alike(
        tracer.load_result(folder / "plain"), tracer.render(SCENE, "lattice", **settings, **TEXTBOOK)
    )


@pytest.mark.parametrize(
    ("stem", "settings"),
    [
        ("adaptive", {"size": 24, "spp": 16, "adaptive": True}),
        ("stopped", {"size": (24, 15), "spp": 256, "sampler": "sobol"}),
        ("kronecker", {"size": 8, "spp": 4, "sampler": RELEASED / "manual/kronecker.py"}),
        ("antithetic", {"size": 8, "spp": 4, "sampler": RELEASED / "manual/antithetic.py"}),
    ],
)
def test_work_whose_sampler_has_changed_is_kept_and_never_pooled(folder, stem, settings, caplog):
    result = tracer.render(SCENE, output=folder / stem, resume=True, **settings)
    assert "makes other points" in caplog.text or "its sampler is kronecker" in caplog.text
    np.testing.assert_array_equal(result.mean, tracer.render(SCENE, **settings).mean)
    kept = tracer.load_result(folder / f"{stem}.earlier.exr")
    if stem == "stopped":
        assert kept.record["replicates"] == 4 and not (folder / "stopped.checkpoint.npz").exists()
        assert kept.mean.mean() == pytest.approx(result.mean.mean(), rel=0.01)
    else:
        np.testing.assert_array_equal(kept.variance, tracer.load_result(RELEASED / stem).variance)
    with pytest.raises(tracer.TracerError):
        tracer.merge([kept, tracer.render(SCENE, seed=1, **settings)])


def test_work_does_not_resume_under_another_estimator(folder):
    with pytest.raises(tracer.TracerError, match="its light_selection is power, not tree"):
        tracer.render(SCENE, output=folder / "plain", resume=True, size=24, spp=8, light_selection="tree")


def test_a_checkpoint_resumes(folder):
    settings, reports = {"size": (24, 15), "spp": 256}, []
    tracer.render(
        SCENE, output=folder / "halted", resume=True, progress=lambda *r: reports.append(r), **settings
    )
    assert reports[0][0] >= reports[0][1] / 4, "The stored replicates were not used."
    assert_alike(
        tracer.load_result(folder / "halted"), tracer.render(SCENE, "lattice", **settings, **TEXTBOOK)
    )


def test_a_result_merges_with_a_new_one():
    with pytest.raises(tracer.TracerError, match="its light_sampling is solid-angle, not area"):
        tracer.merge([RELEASED / "plain.exr", tracer.render(SCENE, "lattice", size=24, spp=8, seed=1)])
    new = tracer.render(SCENE, "lattice", size=24, spp=8, replicates=4, seed=1, **TEXTBOOK)
    assert tracer.merge([RELEASED / "plain.exr", new]).record["replicates"] == 8


def test_a_study_keeps_its_columns_and_its_plain_figures(tmp_path):
    tracer.compare(SCENE, "sobol", 4, size=24, output=tmp_path, **TEXTBOOK)
    old, new = (
        list(csv.DictReader((f / "results.csv").read_text().splitlines())) for f in (RELEASED, tmp_path)
    )
    assert list(new[0])[: len(old[0])] == list(old[0])
    for name in "variance", "rel_variance_untrimmed", "mse", "flip":
        assert float(new[0][name]) == pytest.approx(float(old[0][name]), rel=0.01)
    old, new = (json.loads((f / "results.json").read_text()) for f in (RELEASED, tmp_path))
    assert old.keys() <= new.keys() and old["format_version"] == new["format_version"]
    assert old["scenes"][0]["renders"][0].keys() <= new["scenes"][0]["renders"][0].keys()


def test_its_files_count_as_ours(folder):
    tracer.render("cup", spp=1, replicates=1, size=4, output=folder / "plain")
    assert sorted(path.name for path in folder.glob("plain*")) == ["plain.exr", "plain.png"]
    points = tracer.points("lhs", 4)
    points.export(folder / "points.txt")
    for suffix in ".png", ".pdf":
        points.save(shutil.copy(folder / f"study/convergence{suffix}", folder / f"figure{suffix}"))
    tracer.compare("cup", [], 1, size=4, output=folder / "study")
    assert [path.name for path in (folder / "study/images").iterdir()] == ["independent-1.exr"]


def test_an_interrupted_study_keeps_its_finished_replicates(folder, caplog):
    study = tracer.compare(SCENE, "sobol", 4, size=8, output=folder / "stopped-study", resume=True)
    assert len(study.rows) == 2 and "finished replicates are now" in caplog.text
    kept = tracer.load_result(folder / "stopped-study/earlier.exr")
    assert kept.record["replicates"] == 4
    assert_alike(kept, tracer.render(SCENE, "independent", 4, 5, size=8, **TEXTBOOK))


def is_still_in_the_manual(page):
    """Then test_docs.py runs it."""
    current = ROOT / page.name if page.name == "README.md" else ROOT / "docs" / page.name
    files = [path for path in page.parent.iterdir() if path.suffix in (".py", ".txt")]
    same_files = all((ROOT / "docs/examples" / path.name).read_bytes() == path.read_bytes() for path in files)
    return same_files and current.exists() and set(blocks(page)) <= set(blocks(current))


@pytest.mark.thorough
def test_the_examples_of_its_manual_run(tmp_path, monkeypatch):
    pages = sorted((RELEASED / "manual").glob("*.md"))
    assert sum(len(blocks(page)) for page in pages) > 25
    for page in itertools.filterfalse(is_still_in_the_manual, pages):
        shutil.rmtree(tmp_path / "docs", ignore_errors=True)
        run_examples(page, page.parent, tmp_path, monkeypatch)
