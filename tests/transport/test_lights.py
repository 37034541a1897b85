"""The light tree and solid-angle sampling, against closed forms and the textbook estimator."""

import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

import tracer
from tracer import scene as model
from tracer.lanes import Vec2, Vec3, apply, kernel
from tracer.transport.lights.base import LightSample
from tracer.transport.lights.lighting import Receiver, sample_light
from tracer.transport.lights.tree import TreeChoice, TreeQuery
from tracer.transport.packing import PackedScene, pack_scene

TEXTBOOK = {"light_selection": "power", "light_sampling": "area"}
U = Vec2(*qmc.Sobol(2, seed=0).random(1 << 14).astype(np.float32).T)
UP = np.array([0.0, 0, 1])
SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float)


@kernel
def light_for(scene: PackedScene, receiver: Receiver, u: Vec2) -> LightSample:
    return sample_light(scene.lighting, scene.geometry, receiver, u, u.x >= 0)


@kernel
def descend(scene: PackedScene, query: TreeQuery) -> TreeChoice:
    return scene.lighting.tree(query)


def irradiance_samples(scene, point=(0, 0, 0), normal=UP):
    light = apply(light_for, pack_scene(scene), Receiver(Vec3(*point), Vec3(*normal)), U)
    cosine = np.maximum(normal @ [light.direction.x, light.direction.y, light.direction.z], 0)
    return np.where(light.pdf > 0, light.radiance.x * cosine / np.maximum(light.pdf, 1e-30), 0)


def lambert(corners):
    """The irradiance at the origin from a polygon of unit radiance above it (Lambert 1760)."""
    here = corners / np.linalg.norm(corners, axis=1, keepdims=True)
    following = np.roll(here, -1, axis=0)
    across = np.cross(here, following)
    sines = np.linalg.norm(across, axis=1)
    return abs(np.arctan2(sines, (here * following).sum(axis=1)) @ (across[:, 2] / sines)) / 2


def lamp(form, transform):
    """The lamp, and its corners."""
    corners = SQUARE[: 3 if form == "triangle" else 4] @ transform[:3, :3].T + transform[:3, 3]
    if form == "rectangle":
        return model.Rectangle(transform=transform, emission=1, emits_both_sides=True), corners
    faces = [(0, 1, 2), (0, 2, 3)][: len(corners) - 2]
    data = {"positions": corners, "faces": faces}
    return model.Mesh(data=data, emission=1, emits_both_sides=True, face_normals=True), corners


POSES = {
    "overhead": model.translate((0.2, 0.1, 1)),
    "nearly touching": model.translate((0.3, -0.2, 0.002)),
    "beside": model.translate((1.5, 0.4, 1.01)) @ model.rotate((0, 1, 0), 90),
    "grazing": model.translate((2.5, 0, 0.2)),
    "long": model.translate((3, 1, 2)) @ model.rotate((1, 0, 0), 30) @ model.scale((40, 0.05, 1)),
    "far": model.translate((30, 10, 50)),
    "sheared": model.translate((0, 0, 1))
    @ np.array([[1, 0.5, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]),
    "mirrored": model.translate((0, 1, 1)) @ model.scale((-1, 2, 1)),
}


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("form", ["rectangle", "triangle", "two triangles"])
def test_flat_lamps_give_lamberts_irradiance(form, pose):
    shape, corners = lamp(form, POSES[pose])
    samples = irradiance_samples(model.Scene(shapes=[shape]))
    # Sobol' points do far better than this bound, which is that of independent ones.
    assert (
        abs(samples.mean() - lambert(corners)) < samples.std() / np.sqrt(len(samples)) + 1e-4 * samples.mean()
    )


@pytest.mark.parametrize("form", ["rectangle", "triangle", "two triangles"])
def test_a_near_lamp_is_far_less_noisy_by_solid_angle(form):
    shape, _ = lamp(form, model.translate((0.2, 0.1, 0.5)))
    spreads = [
        irradiance_samples(model.Scene(shapes=[shape], **settings)).std() for settings in ({}, TEXTBOOK)
    ]
    assert spreads[0] < 0.6 * spreads[1]


def crowd(rng, count):
    def pose():
        turn = model.rotate(rng.normal(size=3), rng.uniform(0, 360))
        return (
            model.translate(rng.uniform((-3, -3, 0.7), (3, 3, 2)))
            @ turn
            @ model.scale(rng.uniform(0.05, 0.3))
        )

    bent = {
        "positions": SQUARE + np.outer([0, 0.5, 0, 0.5], UP),
        "faces": [(0, 1, 2), (0, 2, 3)],
    }
    checked = model.Checkerboard(color0=1, color1=20)
    makers = [
        model.Rectangle,
        model.Disk,
        model.Sphere,
        model.Cylinder,
        model.Cube,
        lambda **s: model.Mesh(data=bent, **s),
    ]
    shapes = [
        makers[n % 6](
            transform=pose(),
            emission=checked if n % 5 == 0 else 10,
            flip_normals=n % 7 == 0,
            emits_both_sides=n % 4 == 0,
        )
        for n in range(count)
    ]
    lights = [
        model.SpotLight(transform=pose(), cutoff_angle=rng.uniform(10, 120), intensity=3)
        for _ in range(count // 2)
    ]
    lights += [model.PointLight(position=pose()[:3, 3]) for _ in range(3)]
    return shapes, [*lights, model.DirectionalLight(direction=(1, 0, -2), irradiance=0.2)]


def test_the_tree_chooses_with_the_probabilities_that_it_reports():
    shapes, lights = crowd(np.random.default_rng(0), 24)
    scene, u = (
        pack_scene(model.Scene(shapes=shapes, lights=lights[:-1])),
        np.random.default_rng(1).random(100_000),
    )
    place = Vec3(0.3, 0.2, 0.9), Vec3(0.6, 0, 0.8)
    parts = np.arange(len(scene.lighting.parts))
    reported = apply(descend, scene, TreeQuery(*place, 0.0, parts, True)).probability
    chosen = apply(descend, scene, TreeQuery(*place, u, -1, True))
    found = chosen.probability > 0
    np.testing.assert_allclose(chosen.probability[found], reported[chosen.part[found]], rtol=1e-5)
    seen, expected = np.bincount(chosen.part[found], minlength=len(parts)), reported * len(u)
    dense = expected > 10
    assert stats.chi2.sf((np.square(seen - expected)[dense] / expected[dense]).sum(), dense.sum()) > 1e-5
    assert stats.kstest(chosen.u[found], "uniform").pvalue > 1e-5


@pytest.mark.parametrize("settings", [{}, {"light_selection": "power"}, {"light_sampling": "area"}])
def test_every_estimator_gives_the_textbook_picture(settings):
    shapes, lights = crowd(np.random.default_rng(2), 24)
    stage = [
        model.Rectangle(transform=model.scale(4)),
        model.Sphere(center=(1, 0, 0.3), radius=0.6, material=model.RoughDielectric(alpha=0.5)),
        model.Rectangle(transform=model.translate((-1, 0, 0.3)), material=model.DiffuseTransmission()),
    ]
    camera = model.Camera(
        type="orthographic", transform=model.look_at((0, 0, 0.45), (0, 0, 0)) @ model.scale(3)
    )
    scene = model.Scene(camera=camera, shapes=shapes + stage, lights=lights, max_depth=3)
    ours, theirs = (
        tracer.render(scene, spp=512, replicates=32, size=4, seed=n, **s)
        for n, s in enumerate([settings, TEXTBOOK])
    )
    t = (ours.mean - theirs.mean) / np.sqrt((ours.variance + theirs.variance) / 32)
    assert abs(t).max() < stats.t.isf(1e-5, 31) and abs(t[..., 0].sum()) / 4 < 4.5
    assert (ours.record["light_selection"], ours.record["light_sampling"]) == (
        settings.get("light_selection", "tree"),
        settings.get("light_sampling", "solid-angle"),
    )


def test_the_tree_tames_many_lamps():
    grid = np.mgrid[-20:21:2, -20:21:2].reshape(2, -1).T
    scene = model.Scene(lights=[model.PointLight(position=(x, y, 1)) for x, y in grid])
    exact = ((np.square(grid - (0.3, 0.6)).sum(axis=1) + 1) ** -1.5).sum()
    tree, power = (irradiance_samples(scene.replace(**s), (0.3, 0.6, 0)) for s in ({}, TEXTBOOK))
    assert tree.mean() == pytest.approx(exact, rel=4 * tree.std() / tree.mean() / np.sqrt(len(tree)))
    assert tree.var() < power.var() / 20


def test_the_flags_reach_the_record_and_mistakes_are_named(run, tmp_path):
    run("render", "cornell", "--size", 4, "--light-selection", "power", "--light-sampling", "area", "-o", "a")
    assert TEXTBOOK.items() <= tracer.load_result(tmp_path / "a.exr").record.items()
    assert "solid-angle" in run("compare", "cornell", "--light-sampling", "cone", fails=True).stderr
