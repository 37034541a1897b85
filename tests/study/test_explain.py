"""A pixel as a function, and the shares of its decisions."""

import csv
import re

import numpy as np
import pytest
from manual import run_here
from scipy import stats
from scipy.stats import qmc

import tracer
from tracer import TracerError
from tracer import scene as model
from tracer.analysis.shares import Shares, Terms, terms_of, variants_for
from tracer.report.explaining.words import deviation_of
from tracer.samplers.base import raw_points
from tracer.samplers.probes import grid_over, mixtures_of

VIEW = {"size": (32, 24), "max_depth": 6}


@pytest.mark.parametrize("scene", ["cornell", "focus", "billiards", "sunbeams"])
@pytest.mark.parametrize(
    "sampler",
    ["lattice", "sobol:dimensions=32", "zsobol:layout=roulette+light2", "sobol:layout=film+time+distance1"],
)
def test_a_samplers_points_give_its_replicate(scene, sampler):
    view = VIEW | {"crop": (3, 2, 25, 20), "filter": "mitchell"}
    f, result = tracer.integrand(scene, (9, 17), **view), tracer.render(scene, sampler, 23, 2, seed=5, **view)
    first, second = (f(f.points(sampler, 23, 5, replicate)).mean(axis=0) for replicate in (0, 1))
    np.testing.assert_allclose(
        [first, (first + second) / 2], [result.image[17, 9], result.mean[17, 9]], rtol=1e-5
    )


@pytest.mark.parametrize("max_depth", [3, -1])
def test_its_mean_is_the_pixel(max_depth):
    """In a white room, paths run far past the last dimension."""
    walls = model.Cube(flip_normals=True, emission=1, material=model.Diffuse(reflectance=0.9))
    f = tracer.integrand(model.Scene(shapes=[walls], max_depth=max_depth), (1, 2), size=4)
    u = qmc.Sobol(len(f.dimensions), seed=0).random(1 << 16)[:-3]
    values = f(u)
    assert stats.ttest_1samp(values[:, 0], 10 if max_depth < 0 else 2.71).pvalue > 1e-4
    np.testing.assert_array_equal(f(u[::-1][:100]), values[::-1][:100])


def test_dimensions_are_named_and_any_shape_goes():
    f = tracer.integrand("focus", (0, 0), max_depth=5)
    assert f.dimensions[:6] == ["film.x", "film.y", "lens.x", "lens.y", "light1.x", "light1.y"]
    assert f.dimensions[-5:] == ["roulette", "light4.x", "light4.y", "bounce4.x", "bounce4.y"]
    assert [f(np.ones((*shape, 21))).shape for shape in ((), (0,), (2, 5))] == [(3,), (0, 3), (2, 5, 3)]
    assert np.isfinite(f(np.eye(21))).all()
    for wrong, message in (np.zeros((4, 20)), r"\(n, 21\)"), (np.full(21, np.nan), "between 0 and 1"):
        with pytest.raises(TracerError, match=message):
            f(wrong)
    with pytest.raises(TracerError, match="outside the image, which is 8x8"):
        tracer.integrand("cornell", (8, 0), size=8)


def test_a_pixel_converges_like_any_integral():
    found = tracer.integrate(
        ["independent", "sobol"], "shadows", [16, 256], pixel=(21, 14), size=(40, 25)
    ).results
    variance = tracer.render("shadows", "independent", 16, 400, size=(40, 25), crop=(21, 14, 1, 1)).variance
    assert found[0].mse[0].value == pytest.approx(np.square(np.sqrt(variance).mean()), rel=0.35)
    assert found[1].slope.value < -1.2 < found[0].slope.value
    with pytest.raises(TracerError, match="--pixel"):
        tracer.integrate("sobol", "shadows")


def test_known_shares_are_covered():
    """Ishigami and Homma's function (1990), with its variances as Saltelli et al. give them."""
    a, b, rng, trials = 7, 0.1, np.random.default_rng(0), 150
    first, second, joint = (1 + b * np.pi**4 / 5) ** 2 / 2, a**2 / 8, 8 * b**2 * np.pi**8 / 225
    whole, names, covered = first + second + joint, ["x", "y", "z"], []
    for _ in range(trials):
        u = raw_points(mixtures_of([0, 1, 2], rng), 100 * variants_for(3), 3, np.arange(16)).astype(float)
        x, y, z = np.moveaxis(np.pi * (2 * u - 1), -1, 0)
        values = (np.sin(x) * (1 + b * z**4) + a * np.sin(y) ** 2).reshape(16, 1, 100, -1, 1)
        shares = Shares(names, Terms(*terms_of(values, np.full((1, 1), 3.0), np.ones((1, 1)))[..., 0]))
        found = [*map(shares.alone, names), *map(shares.total, names)]
        truths = np.array([first, second, 0, first + joint, second, joint]) / whole
        covered.append(
            [
                *(one.covers(t) for one, t in zip(found, truths, strict=True)),
                shares.reach(*names).covers(whole / joint),
            ]
        )
    assert all(stats.binomtest(hits, trials, 0.95).pvalue > 1e-4 for hits in np.sum(covered, axis=0))


def floor(**settings):
    return model.Rectangle(transform=model.rotate((1, 0, 0), -90) @ model.scale(20), **settings)


def shares_of(explanation):
    return {row["decision"]: (row["alone"], row["total"]) for row in explanation.rows}


def test_a_textured_floor_under_a_sun_is_all_film():
    checks = model.Checkerboard(to_uv=model.scale(300))
    scene = model.Scene(
        camera=model.Camera(fov=30, transform=model.look_at((0, 3, 4), (0, 0, 0))),
        shapes=[floor(material=model.Diffuse(reflectance=checks))],
        lights=[model.DirectionalLight(direction=(1, -2, 0))],
    )
    found = tracer.explain(scene, size=(8, 8), max_depth=3)
    assert shares_of(found) == {
        name: (name == "film",) * 2 for name in ("film", "light1", "bounce1", "light2", "bounce2")
    }
    assert "all of the noise comes from film" in found.verdict and "without limit" in found.verdict


def test_a_penumbra_through_a_narrow_camera_is_all_light():
    lamp = model.Rectangle(
        emission=200, transform=model.look_at((0, 8, 0), (0, 0, 0), (0, 0, 1)) @ model.scale(0.2)
    )
    scene = model.Scene(
        camera=model.Camera(fov=0.001, transform=model.look_at((0, 1, 4), (0, 0, 0))),
        shapes=[floor(), lamp, model.Sphere(center=(1, 4, 0), radius=1)],
    )
    shares = shares_of(tracer.explain(scene, size=(2, 2), max_depth=2))
    assert shares["light1"] == pytest.approx((1, 1), abs=0.005)


@pytest.mark.parametrize("dimensions", [range(2, 4), range(3, 5), range(5, 7), range(3, 4), range(4, 5)])
def test_a_grid_holds_its_own_dimensions_and_no_others(dimensions):
    u = raw_points(grid_over(dimensions, 3, 0, 16, np.random.default_rng(0)), 9 * 16, 8, np.arange(1))
    thirds = (3 * u.reshape(9, 16, 8)).astype(int)
    assert np.flatnonzero(np.ptp(thirds, axis=1).max(axis=0) == 0).tolist() == list(dimensions)
    for dimension, expected in zip(dimensions, (np.arange(9) % 3, np.arange(9) // 3), strict=False):
        np.testing.assert_array_equal(thirds[:, 0, dimension], expected)


@pytest.mark.parametrize(
    ("scene", "corner", "single"), [("billiards", (48, 172), "time"), ("sunbeams", (272, 150), "distance1")]
)
def test_a_single_number_and_the_pair_after_it_are_pictured(scene, corner, single):
    """At the edge of a moving ball, and in a beam."""
    view = {"crop": (*corner, 2, 2), "max_depth": 2}
    found, f = tracer.explain(scene, "sobol", 8, (1, 1), **view), tracer.integrand(scene, (1, 1), **view)
    assert max(found.rows, key=lambda row: row["alone"])["decision"] == single
    portraits, rng = found.diagnosis.chosen, np.random.default_rng(0)
    names, side = [decision.name for decision in portraits.decisions], portraits.pictures.shape[2]
    for name, axes in (single, [single, single]), ("light1", ["light1.x", "light1.y"]):
        columns = [f.dimensions.index(axis) for axis in axes]
        points = portraits.points["sobol", 8][0, :, names.index(name)]
        np.testing.assert_array_equal(points, f.points("sobol", 8)[:, columns])
    u = rng.random((side, 2048, len(f.dimensions)))
    u[..., f.dimensions.index(single)] = (np.arange(side)[:, None] + rng.random((side, 2048))) / side
    curve = f(u).mean(axis=1)
    assert abs(portraits.pictures[0, names.index(single)] - curve).max() < 0.15 * curve.max()


def test_the_margin_of_a_deviation_covers():
    draws = np.random.default_rng(0).normal(2, 0.5, (400, 100))
    found = np.array([re.findall(r"[\d.]+", deviation_of(row, 2)) for row in draws], float)
    assert stats.binomtest(int((abs(found[:, 0] - 25) <= found[:, 1]).sum()), 400, 0.95, "less").pvalue > 1e-3


def test_pictures_are_capped_but_the_pixels_value_is_not():
    lamp = model.Sphere(center=(0, 0, 0), radius=0.1, emission=1e4)
    camera = model.Camera(fov=20, transform=model.look_at(origin=(0, 0, 5), target=(0, 0, 0)))
    scene = model.Scene(
        camera=camera, shapes=[lamp], film=model.Film(width=1, height=1, filter={"type": "box"})
    )
    diagnosis = tracer.explain(scene, [], 4, (0, 0)).diagnosis
    assert diagnosis.chosen.pictures.max() <= diagnosis.study.cap < 1e4
    covered = np.pi * (0.1 / 5) ** 2 / (2 * np.tan(np.radians(10))) ** 2
    assert diagnosis.chosen.means[0, 0] == pytest.approx(1e4 * covered, rel=0.15)


@pytest.mark.thorough
def test_stratified_nears_the_reach_and_never_beats_it():
    view = {"size": (16, 16), "max_depth": 3, "crop": (0, 4, 16, 12)}
    reach = tracer.explain("cornell", "stratified", **view).reach
    reference = tracer.render("cornell", spp=4096, replicates=1, seed=1, **view).image
    study = tracer.compare("cornell", "stratified", [16, 256, 4096], 24, reference=reference, **view)
    gains = [entry.statistics["gain"] for entry in study.scenes[0].of("stratified")]
    assert all(gain.low < reach.high for gain in gains)
    assert gains[0].value < gains[1].value < gains[2].value > 0.8 * reach.value


def test_the_command_writes_its_files_and_replaces_only_its_own(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    arguments = ["explain", "shadows", "--size", "10x6", "--sampler", "Mine=cmj", "--spp", 9, "-o", "out"]
    done = run_here([*map(str, arguments), "--pixel", "3,4"], monkeypatch)
    assert done.stdout.startswith("On shadows, ") and "Mine gains" in done.stdout
    rows = list(csv.DictReader((tmp_path / "out/shares.csv").read_text().splitlines()))
    assert [row["decision"] for row in rows] == ["film", "light1", "bounce1"]
    assert all(float(row["total_low"]) <= float(row["total"]) <= float(row["total_high"]) for row in rows)
    found = tracer.explain("shadows", [], pixels=(5, 3), size=(10, 6), output=tmp_path / "out")
    names = {"index.html", "shares.csv", "maps.png", "maps.pdf", "pixel-5-3.png", "pixel-5-3.pdf"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
    assert found._repr_html_().count("<img") == 2
    with pytest.raises(TracerError, match="holds an explanation"):
        tracer.compare("shadows", output=tmp_path / "out")
    (tmp_path / "out/shares.csv").write_text("mine")
    with pytest.raises(TracerError, match="did not write"):
        found.save(tmp_path / "out")


def test_a_scene_without_noise_is_explained_too(tmp_path):
    found = tracer.explain(model.Scene(lights=[model.ConstantSky()]), size=(3, 1), output=tmp_path)
    assert "no noise" in found.verdict and "nan" not in (tmp_path / "shares.csv").read_text()
