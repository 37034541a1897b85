"""The promises of a render: true variance, exact counts, the same bits every time."""

import gc
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import thorough
from scipy import stats

import tracer
from tracer.analysis.metrics import relative_variance
from tracer.api.defaults import STUDY_SAMPLERS
from tracer.basics import timing
from tracer.engine import repacking
from tracer.engine.renderer import Renderer
from tracer.engine.request import Hardware, RenderRequest
from tracer.samplers import SAMPLERS, get_sampler
from tracer.scene import Camera, ConstantSky, Diffuse, Film, Rectangle, Scene, Sphere, look_at
from tracer.scene.staging import staged
from tracer.transport.packing import pack_scene

SMALL = {"size": (32, 32), "max_depth": 4}
ONE_OF_A_KIND = "independent", "poisson", "sobol", "zsobol", "lattice+adaptive"


@pytest.fixture(scope="module")
def reference():
    return tracer.render("cornell", "independent", 2048, 8, seed=99, **SMALL)


@pytest.mark.parametrize(
    "sampler", [name if name in ONE_OF_A_KIND else thorough(name) for name in [*SAMPLERS, "lattice+adaptive"]]
)
def test_the_variance_map_matches_the_spread_of_separate_runs(reference, sampler):
    settings = {"sampler": sampler.partition("+")[0], "adaptive": "+" in sampler, "spp": 16, **SMALL}
    scene = tracer.load_scene("cornell")
    runs = np.var(
        [tracer.render(scene, replicates=1, seed=seed, **settings).image for seed in range(1, 41)],
        axis=0,
        ddof=1,
    )
    # Two replicates at a time, since dividing by R instead of R - 1 would then be off by half.
    maps = np.mean(
        [tracer.render(scene, replicates=2, seed=seed, **settings).variance for seed in range(100, 139)],
        axis=0,
    )
    assert relative_variance(maps, reference.mean) == pytest.approx(
        relative_variance(runs, reference.mean), rel=0.1
    )


def test_correlated_samplers_beat_independent(reference):
    independent, *others = (
        relative_variance(tracer.render("cornell", s, 16, 16, **SMALL).variance, reference.mean)
        for s in STUDY_SAMPLERS
    )
    assert max(others) < 0.8 * independent


@pytest.mark.parametrize("spp", [1, 7, 23, 64])
@pytest.mark.parametrize(
    "sampler", [*SAMPLERS, "stratified:strata=5", "sobol:scramble=xor", "lattice:tent=true"]
)
def test_every_sampler_agrees_with_the_reference(reference, sampler, spp):
    replicates = max(256 // spp, 16)
    result = tracer.render("cornell", sampler, spp, replicates, seed=0, **SMALL)

    def blocks(image):
        return image[8:, :, 0].reshape(3, 8, 4, 8).sum(axis=(1, 3), dtype=float)  # Below the lamp's rim.

    error = np.sqrt(blocks(result.variance / replicates + reference.variance / 8))
    assert (abs(blocks(result.mean - reference.mean)) < stats.norm.isf(1e-7) * error).all()


@pytest.mark.parametrize(
    "settings", [{"spp": 23}, {"spp": 40_000, "crop": (9, 9, 2, 3)}, {"spp": 32, "adaptive": True}]
)
def test_threads_do_not_change_a_bit(settings):
    one, two, five = (
        tracer.render("showpiece", "poisson", replicates=2, size=(64, 48), threads=n, **settings)
        for n in (1, 2, 5)
    )
    for other in two, five:
        assert (one.image.tobytes(), one.variance.tobytes()) == (
            other.image.tobytes(),
            other.variance.tobytes(),
        )


def test_one_replicate_and_a_crop_are_parts_of_the_whole():
    whole = tracer.render("cornell", spp=5, replicates=3, **SMALL)
    alone = tracer.render("cornell", spp=5, replicates=1, **SMALL)
    assert alone.variance is None
    np.testing.assert_array_equal(alone.image, whole.image)
    np.testing.assert_array_equal(
        tracer.render("cornell", spp=5, replicates=3, crop=(3, 7, 9, 4), **SMALL).mean, whole.mean[7:11, 3:12]
    )


def test_neighbouring_seeds_share_no_replicate():
    images = []
    for seed in 0, 1, 2, 2**32 - 1, 2**32:
        result = tracer.render("cornell", spp=1, replicates=2, seed=seed, **SMALL)
        images += [result.image, 2 * result.mean - result.image]
    assert not any(np.allclose(a, b, atol=1e-3) for n, a in enumerate(images) for b in images[:n])


def test_a_constant_does_not_drift_and_memory_does_not_grow():
    scene = Scene(film=Film(width=1, height=1), lights=[ConstantSky(radiance=0.1)])
    tracer.render(scene, spp=1, replicates=1)
    tracemalloc.start()
    result = tracer.render(scene, spp=10**8, replicates=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.image == np.float32(0.1)).all()
    assert peak < 5e6


@pytest.mark.parametrize("spp", [1, 7, 100, 16385])
def test_exactly_the_samples_asked_for_are_traced(spp):
    """Each sample sees 0 or 1, so a pixel holds a whole number of 1/spp."""
    ball = Sphere(center=(0, 0, 5), emission=1)
    reports = []
    result = tracer.render(
        Scene(film=Film(width=5, height=5), shapes=[ball]),
        "independent",
        spp,
        1,
        progress=lambda *r: reports.append(r),
    )
    hits = result.image[..., 0].astype(float) * spp
    np.testing.assert_allclose(hits, hits.round(), atol=2e-3)
    assert (hits[2, 2].round(), reports[-1]) == (spp, (25 * spp, 25 * spp))


@pytest.mark.parametrize("spp", [8, 23, 64])
def test_adaptive_sampling_spends_the_same_budget(spp):
    reports = []
    result = tracer.render(
        "cup", spp=spp, replicates=2, adaptive=True, size=(40, 30), progress=lambda *r: reports.append(r)
    )
    assert result.counts.sum() == 40 * 30 * spp == reports[-1][0] // 2
    assert result.counts.min() >= spp // 8
    assert result.counts.max() > 3 * spp


def test_adaptive_sampling_is_unbiased_on_a_rarely_hit_light():
    """A gap lets in a sky that only one bounce in fifty finds. Most pilots see nothing at all."""
    lid = tracer.scene.Disk(
        transform=look_at((0, 0, 1), (0, 0, 0)) @ tracer.scene.scale(7), material=Diffuse(reflectance=0)
    )
    camera = Camera(fov=0.1, transform=look_at((0, 0, 0.5), (0, 0, 0)))
    scene = Scene(
        camera=camera,
        shapes=[Rectangle(material=Diffuse(reflectance=1)), lid],
        lights=[ConstantSky()],
        max_depth=2,
    )
    result = tracer.render(scene, "independent", 32, 16, adaptive=True, size=(48, 48))
    error = np.sqrt(result.variance[..., 0].sum(dtype=float) / 16) / 48**2
    assert result.mean.mean() == pytest.approx(1 / 50, abs=5 * error)
    assert error < 0.01 / 50


def test_adaptive_sampling_at_least_halves_the_noise_of_cup():
    plain, adaptive = (tracer.render("cup", adaptive=flag, size=(96, 96)) for flag in (False, True))
    assert (
        relative_variance(adaptive.variance, plain.mean) < relative_variance(plain.variance, plain.mean) / 2
    )


def test_a_loop_packs_a_loaded_scene_once_and_notices_every_change(monkeypatch):
    packings = []
    monkeypatch.setattr(repacking, "pack_scene", lambda *given: packings.append(1) or pack_scene(*given))
    scene = tracer.load_scene("cornell")
    views = [{"size": (8, 8)}, {"size": (12, 6), "max_depth": 2, "fov": 20}]
    reused = [tracer.render(scene, spp=2, **view).image for view in views]
    assert len(packings) == 1
    emptier = tracer.render(scene.replace(shapes=scene.shapes[1:]), spp=2, **views[0]).image
    assert len(packings) == 2 and (emptier != reused[0]).any()
    assert (tracer.render("cornell", spp=2, **views[1]).image == reused[1]).all()
    gc.collect()
    assert not repacking._latest


def test_each_adaptive_replicate_has_a_pilot_of_its_own():
    request = RenderRequest.checked(staged("cup", SMALL), sampler=get_sampler(None), spp=16, replicates=2)
    with Renderer(request.scene, Hardware()) as renderer:
        first, second = (renderer._allocation(request, number) for number in (0, 1))
    assert (first != second).any()


def test_a_loop_notices_a_change_of_lights_alone():
    dim = Scene(film=Film(width=2, height=2), lights=[ConstantSky(radiance=1)])
    bright = dim.replace(lights=[ConstantSky(radiance=2)])
    assert [tracer.render(scene, spp=1).image.mean() for scene in (dim, bright)] == [1, 2]


def test_a_users_python_is_not_part_of_the_render_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock[0] + time.perf_counter()))
    monkeypatch.setattr(timing, "_clock", timing._Clock())

    def slow(n, dimensions, rng):
        clock[0] += 3600
        return rng.random((n, dimensions))

    assert 0 < tracer.render("cornell", slow, 4, 2, **SMALL).record["render_seconds"] < 3600


def test_a_pause_on_one_thread_takes_nothing_from_another():
    def slow(n, dimensions, rng):
        time.sleep(0.002)
        return rng.random((n, dimensions))

    def seconds(sampler):
        return tracer.render("cornell", sampler, 256, 2, **SMALL).record["render_seconds"]

    slow_sampler = get_sampler(slow).model_copy(update={"sets": 50})
    with ThreadPoolExecutor(5) as pool:
        assert min(pool.map(seconds, [slow_sampler] * 4 + ["sobol"] * 20)) > 0


def test_pauses_may_nest_and_fail():
    watch = timing.Stopwatch()
    with pytest.raises(ZeroDivisionError), timing.untimed(), timing.untimed():
        time.sleep(0.5), 1 / 0
    assert 0 <= watch.seconds < 0.5
