"""`compare` and `diff`, and the files that they write."""

import csv
import json

import numpy as np
import pytest
from makers import write_image
from PIL import Image

import tracer
from tracer.report.curves import convergence_figure
from tracer.samplers import SAMPLERS
from tracer.scene import Film, Scene
from tracer.study.store import Stack

SMALL = {"size": (40, 24), "spp": [4, 16]}
FILES = [
    "results.csv",
    "results.json",
    "results.tex",
    "sheet.png",
    "sheet.pdf",
    "convergence.png",
    "convergence.pdf",
    "index.html",
]


def rows_of(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


@pytest.fixture
def renders(monkeypatch):
    """The renders that get a new replicate."""
    log, append = set(), Stack.append
    monkeypatch.setattr(Stack, "append", lambda self, *more: log.add(self) or append(self, *more))
    return log


def test_a_study_of_several_scenes(tmp_path):
    study = tracer.compare(
        ["shadows", "focus"], ["sobol", "halton:scramble=none", "cmj+adaptive"], output=tmp_path, **SMALL
    )
    assert all((tmp_path / name).stat().st_size for name in [*FILES, "sheet-2-focus.png"])
    rows = {(row["scene"], row["sampler"], row["spp"]): row for row in rows_of(tmp_path)}
    assert len(rows) == 2 * 7  # Adaptive sampling cannot do 4 spp.
    plain, sobol, independent = (
        rows["shadows", name, "16"] for name in ("halton:scramble=none", "sobol", "independent")
    )
    assert (plain["rel_variance"], float(plain["rel_mse"]) > 0) == ("", True)
    gain = float(independent["rel_variance"]) / float(sobol["rel_variance"])
    assert (float(sobol["gain"]), float(sobol["equivalent_spp"])) == pytest.approx((gain, 16 * gain))
    assert float(sobol["efficiency"]) == pytest.approx(
        1 / float(sobol["rel_variance"]) / float(sobol["seconds"])
    )
    assert float(sobol["mse"]) == pytest.approx(float(sobol["variance"]), rel=0.2)
    (overall,) = (
        o
        for o in json.loads((tmp_path / "results.json").read_text())["summary"]
        if (o["sampler"], o["level"]) == ("sobol", 16)
    )
    assert overall["gain"]["value"] == pytest.approx(
        np.sqrt(gain * float(rows["focus", "sobol", "16"]["gain"]))
    )
    alone = tracer.render("shadows", "sobol", 16, size=(40, 24))
    np.testing.assert_array_equal(
        tracer.load_result(tmp_path / "images/1-shadows/sobol-16.exr").image, alone.image
    )
    assert study._repr_html_().count("<img") == 3


def test_renders_are_reused_only_when_nothing_has_changed(tmp_path, renders, monkeypatch):
    monkeypatch.setattr(tracer.Study, "save", lambda *arguments: None)
    scene, mine = tmp_path / "scene.toml", tmp_path / "mine.py"
    scene.write_text('version = 1\n[camera]\n[[lights]]\ntype = "envmap"\nfilename = "sky.exr"')
    write_image(tmp_path / "sky.exr", np.ones((4, 8, 3), np.float32))
    mine.write_text("def points(n, d, rng): return rng.random((n, d))")

    def rendered(*samplers, **changes):
        renders.clear()
        tracer.compare(scene, samplers, 4, output=tmp_path, size=(8, 8), **changes)
        return len(renders)

    assert [rendered("sobol"), rendered("sobol"), rendered("sobol", mine), rendered(mine)] == [3, 0, 1, 0]
    mine.write_text("def points(n, d, rng): return rng.random((d, n)).T")
    assert [
        rendered(mine),
        rendered(seed=1),
        rendered(max_depth=3),
        rendered(replicates=4),
        rendered(replicates=9),
    ] == [1, 2, 2, 0, 1]
    function = lambda n, d, rng: rng.random((n, d))  # noqa: E731
    assert [rendered(function), rendered(function), rendered("A=sobol", "B=cmj", "C=cmj")] == [1, 0, 1]
    write_image(tmp_path / "sky.exr", np.full((4, 8, 3), 2, np.float32))
    assert rendered() == 2
    for path in (tmp_path / "replicates").glob("*.npy"):
        path.write_bytes(path.read_bytes()[:200])
    assert rendered() == 2
    monkeypatch.setattr("tracer.engine.request.RENDERER", "another")
    assert rendered() == 2


@pytest.mark.parametrize(
    "scene", [Scene(film=Film(width=9, height=5)), "cornell"], ids=["black", "one pixel"]
)
def test_degenerate_images_give_a_report(tmp_path, scene):
    with np.errstate(all="raise", under="ignore"):
        tracer.compare(scene, "sobol", [1, 4], output=tmp_path, size=(1, 1) if scene == "cornell" else None)
    assert min(Image.open(tmp_path / "sheet.png").size) > 500
    assert all("nan" not in (tmp_path / name).read_text().lower() for name in FILES[:3])


def test_names_stay_text(tmp_path):
    names = ["<b>$x_1$ \\frac{ & 100%", "=1+1"]
    scenes = [tracer.load_scene("shadows").model_copy(update={"name": name}) for name in names]
    tracer.compare(scenes, [], 4, output=tmp_path, size=(16, 10))
    assert [row["scene"] for row in rows_of(tmp_path)] == [names[0], "'=1+1"]
    assert r"\textless{}b\textgreater{}\$x\_1\$ \textbackslash{}frac\{ \& 100\%" in (
        tmp_path / "results.tex"
    ).read_text("utf-8")
    assert "<b>" not in (tmp_path / "index.html").read_text("utf-8")


def test_diff_and_given_references(tmp_path):
    truth = np.full((20, 30, 3), 0.3, np.float32)
    write_image(tmp_path / "truth.exr", truth)
    (tmp_path / "bright.pfm").write_bytes(
        b"PF\n30 20\n-1.0\n" + (truth + np.float32(0.1)).astype("<f4").tobytes()
    )
    bright, same = tracer.diff(tmp_path / "bright.pfm", truth, tmp_path / "truth.exr").rows
    assert (bright["mse"], bright["rel_mse"], bright["bias"]) == pytest.approx((0.01, 0.1, 1 / 3), rel=1e-5)
    assert (same["mse"], same["flip"], bright["flip"] > 0.1) == (0, 0, True)
    sky = Scene(film=Film(width=30, height=20), lights=[tracer.scene.ConstantSky(radiance=0.3)])
    (row,) = tracer.compare(sky, [], 1, reference=tmp_path / "bright.pfm").rows
    assert (row["mse"], row["biased"]) == (pytest.approx(0.01, rel=1e-5), True)
    with pytest.raises(tracer.TracerError, match="30x20, but 31x20"):
        tracer.compare(sky, reference=tmp_path / "truth.exr", size=(31, 20))


def test_results_survive_their_file(tmp_path):
    result = tracer.render(
        "cup", spp=8, seed=2**100 + 1, adaptive=True, size=(33, 17), output=tmp_path / "a.b"
    )
    loaded = tracer.load_result(tmp_path / "a.b.exr")
    assert loaded.record == result.record
    for layer in "image", "mean", "variance", "counts":
        np.testing.assert_array_equal(getattr(loaded, layer), getattr(result, layer))
    import mitsuba as mi

    channels = [field.name for field in mi.Bitmap(str(tmp_path / "a.b.exr")).struct_()]
    assert {"R", "G", "B", "mean.G", "variance.B"} <= set(channels)
    tracer.render("cup", spp=1, replicates=1, size=(4, 4), output=tmp_path / "a.b")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.b.exr", "a.b.png"]


def test_pictures_are_srgb(tmp_path):
    sky = Scene(film=Film(width=1, height=1), lights=[tracer.scene.ConstantSky(radiance=(0.001, 0.107, 7))])
    tracer.render(sky, spp=1, output=tmp_path / "sky", exposure=1)
    assert Image.open(tmp_path / "sky.png").getpixel((0, 0)) == (7, 127, 255)


def test_the_reference_shares_no_numbers_with_a_contender(tmp_path):
    """A second study, at the count of the first one's reference, would meet the same stream."""
    settings = {"samplers": "lattice", "size": (6, 4), "output": tmp_path}
    reference = tracer.compare("shadows", spp=16, **settings).scenes[0].reference
    contender = tracer.compare("shadows", spp=64, **settings).scenes[0].entries[1]
    assert reference.label == "512 spp"
    assert not np.allclose(contender.noise.mean, reference.image, rtol=1e-5)


def test_names_and_another_baseline(tmp_path):
    usual = tracer.compare("shadows", ["sobol", "cmj"], 16, size=40).rows
    study = tracer.compare("shadows", {"Ours": "cmj", "Owen": "sobol"}, 16, baseline="Owen", size=40)
    typed = tracer.compare("shadows", ["Ours=cmj", "Owen=sobol"], 16, baseline="sobol", size=40)
    for rows in study.rows, typed.rows:
        assert [(row["sampler"], row["baseline"]) for row in rows] == [("Owen", "Owen"), ("Ours", "Owen")]
        assert rows[1]["gain"] == pytest.approx(usual[2]["gain"] / usual[1]["gain"], rel=0.01)  # Other pools.
        assert np.isnan(rows[1]["equivalent_spp"])
    assert study.scenes[0].reference.image.shape == (25, 40, 3)
    assert "Ours" in str(study)
    with pytest.raises(tracer.TracerError, match="another baseline"):
        tracer.compare("shadows", baseline="sobol:scramble=none")


def test_a_sheet_for_a_slide(tmp_path):
    study = tracer.compare("shadows", "sobol", sheet_rows=["image"], sheet_spp=4, output=tmp_path, **SMALL)
    width, height = Image.open(tmp_path / "sheet.png").size
    assert (width > 1.7 * height, study.scenes[0].shown_level) == (True, 4)
    with pytest.raises(tracer.TracerError, match="Did you mean 'crop'"):
        tracer.compare("shadows", sheet_rows=["crops"])
    with pytest.raises(tracer.TracerError, match="cannot show 8"):
        tracer.compare("shadows", sheet_spp=8)


def test_transposed_points_stop_a_study():
    with pytest.raises(tracer.TracerError, match="must return the shape"):
        tracer.compare("shadows", lambda n, dimensions, rng: rng.random((dimensions, n)), **SMALL)


def test_a_crowded_study_also_plots_gains(tmp_path):
    study = tracer.compare("shadows", "all", output=tmp_path, sheet_rows=["image"], **SMALL)
    assert {row["sampler"] for row in study.rows} == set(SAMPLERS)
    labels = [axes.get_ylabel() for axes in convergence_figure(study.scenes).axes]
    assert [label.partition(",")[0] for label in labels] == ["relative variance", "gain"]
