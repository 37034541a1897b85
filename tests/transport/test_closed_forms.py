"""Whole renders whose answer is known: furnaces, form factors, and scenes that must not leak."""

import numpy as np
import pytest
from makers import bumpy_sphere
from scipy import stats

import tracer
from tracer import scene as model
from tracer.scene import (
    Camera,
    ConstantSky,
    Diffuse,
    Film,
    Mesh,
    MeshData,
    Scene,
    look_at,
    rotate,
    scale,
    translate,
)
from tracer.transport.geometry.tracing import new_tracing
from tracer.transport.packing import pack_scene

WHITE = Diffuse(reflectance=1)
FILM = Film(width=24, height=24)


def assert_mean(scene, truth, spp=256):
    result = tracer.render(scene, spp=spp, replicates=8)
    error = np.sqrt(result.variance[..., 0].sum(dtype=float) / 8) / result.variance[..., 0].size
    assert result.record["non_finite_samples"] == 0
    assert result.mean.mean(dtype=float) == pytest.approx(truth, rel=2e-5, abs=stats.norm.isf(1e-6) * error)


@pytest.mark.parametrize(
    "material",
    [
        WHITE,
        model.Conductor(),
        model.Dielectric(),
        model.ThinDielectric(),
        model.Blend(material=model.Masked(material=WHITE), other=model.Conductor(), weight=0.3),
    ],
    ids=lambda material: material.type,
)
def test_lossless_objects_vanish_in_a_furnace(material):
    shapes = [
        model.Sphere(center=(x, y, 0), radius=0.48, material=material)
        for x in (-0.5, 0.5)
        for y in (-0.5, 0.5)
    ]
    camera = Camera(fov=25, transform=look_at((0, 0, 4), (0, 0, 0)))
    assert_mean(Scene(camera=camera, film=FILM, shapes=shapes, lights=[ConstantSky()]), 1)


@pytest.mark.parametrize(("depth", "truth"), [(0, 0), (1, 1), (2, 1.8), (5, (1 - 0.8**5) / 0.2), (-1, 5)])
@pytest.mark.parametrize("room", [model.Sphere, model.Cube])
def test_a_glowing_room_sums_a_geometric_series(room, depth, truth):
    shape = room(flip_normals=True, emission=1, material=Diffuse(reflectance=0.8))
    assert_mean(Scene(film=FILM, shapes=[shape], max_depth=depth), truth)


def looking_down(size=1e-3):
    return Camera(type="orthographic", transform=look_at((0, 0, 0.5), (0, 0, 0)) @ scale((size, size, 1)))


def test_direct_light_matches_form_factors():
    floor, above = model.Rectangle(material=WHITE), look_at((0, 0, 1), (0, 0, 0))
    for lamps, lights, truth in (
        ([model.Disk(transform=above, emission=1)], [], 1 / 2),
        ([model.Rectangle(transform=above, emission=1)], [], 4 / np.pi * np.arctan(0.5**0.5) * 0.5**0.5),
        ([model.Sphere(center=(0, 0, 3), radius=2, emission=1)], [], 4 / 9),
        ([], [model.PointLight(position=(0, 3, 4), intensity=25)], 0.8 / np.pi),
        ([], [model.DirectionalLight(direction=(0, 3, -4))], 0.8 / np.pi),
    ):
        assert_mean(
            Scene(camera=looking_down(), film=FILM, shapes=[floor, *lamps], lights=lights, max_depth=2), truth
        )


@pytest.mark.parametrize("size", [1e-3, 1, 1e4])
def test_no_ray_slips_through_a_closed_mesh(size):
    """Light is everywhere outside, and the camera is inside. Some rays run exactly through vertices."""
    positions, faces, _ = bumpy_sphere(40, 0.05)
    shell = Mesh(
        data=MeshData.checked(positions, faces),
        transform=scale(size),
        material=Diffuse(reflectance=0),
        face_normals=True,
    )
    for target in (1, 0, 0), (0, 1, 0), (0.3, 0.2, -1):
        scene = Scene(
            camera=Camera(fov=120, transform=look_at((0, 0, 0), target)),
            shapes=[shell],
            lights=[ConstantSky()],
        )
        for sampler, spp in ("independent", 32), ("sobol:scramble=none", 4):
            assert tracer.render(scene, sampler, spp, 1).image.max() == 0


def test_no_ray_slips_between_rectangles():
    turn = rotate((1, 2, 3), 31)
    tiles = [
        model.Rectangle(transform=turn @ translate((2 * x, 2 * y, 0)), material=Diffuse(reflectance=0))
        for x in (-0.5, 0.5)
        for y in (-0.5, 0.5)
    ]
    camera = Camera(fov=1e-3, transform=turn @ look_at((0.3, 0.2, 1), (0, 0, 0)))
    assert (
        tracer.render(
            Scene(camera=camera, shapes=tiles, lights=[ConstantSky()]), spp=16, replicates=1
        ).image.max()
        == 0
    )


@pytest.mark.parametrize("size", [1e-3, 1, 1e4])
@pytest.mark.parametrize("kind", ["sphere", "cube", "disk", "rectangle", "mesh", "sliver", "instance"])
def test_convex_shapes_never_shadow_themselves(kind, size):
    """At depth 2 a convex white shape under a white sky is white, unless a ray hits what it leaves."""
    place = scale(size) @ translate((7, -3, 5)) @ rotate((1, 2, 3), 31)
    ball = Mesh(data=MeshData.checked(*bumpy_sphere(12)[:2]), face_normals=True, material=WHITE)
    strip = MeshData.checked([(-50, -1, 0), (50, -1, 0), (50, 1, 0), (-50, 1, 0)], [(0, 1, 2), (0, 2, 3)])
    plain = {"sphere": model.Sphere, "cube": model.Cube, "disk": model.Disk, "rectangle": model.Rectangle}
    shape = {
        "mesh": ball.model_copy(update={"transform": place}),
        "sliver": Mesh(data=strip, transform=place, material=WHITE),
        "instance": model.Instance(group=model.Group(shapes=[ball]), transform=place),
    }.get(kind) or plain[kind](transform=place, material=WHITE)
    camera = Camera(fov=5, transform=place @ look_at((9, 5, 30), (0, 0, 0)))
    scene = Scene(camera=camera, film=FILM, shapes=[shape], lights=[ConstantSky()], max_depth=2)
    assert tracer.render(scene, spp=512, replicates=1).image.mean(dtype=float) > 1 - 2e-5


def test_degenerate_triangles_and_zero_normals_are_harmless():
    positions, faces = (
        [(-1, -1, 0), (1, -1, 0), (0, 1, 0), (0, -1, 0)],
        [(0, 1, 2), (0, 0, 0), (0, 3, 1), (2, 2, 1)],
    )
    mesh = Mesh(
        data=MeshData.checked(positions, faces * 1, normals=np.zeros((4, 3))),
        material=Diffuse(reflectance=0.5),
        emission=1,
    )
    speck = Mesh(data=MeshData.checked(positions, [(1, 1, 1)] * 500), emission=5)
    assert_mean(Scene(camera=looking_down(0.2), film=FILM, shapes=[mesh, speck], lights=[ConstantSky()]), 1.5)


def test_crowded_trees_find_the_nearest_triangle():
    """Many layers switch traversal to nearest-first. The top one, the dimmest, must win."""
    square = MeshData.checked([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)])
    order = np.random.default_rng(0).permutation(600)
    layers = [
        Mesh(data=square, transform=translate((0, 0, -n / 6000)), emission=1 + n) for n in order.tolist()
    ]
    scene = Scene(camera=looking_down(0.9), film=FILM, shapes=layers, max_depth=1)
    assert new_tracing(pack_scene(scene).geometry).triangles.walk.nearest_first
    assert (tracer.render(scene, spp=4, replicates=1).image == 1).all()


@pytest.mark.parametrize("growth", [1.0, 1.0003], ids=["coincident", "nested"])
def test_degenerate_trees_neither_overflow_nor_lose_triangles(growth):
    """Every ray meets the boxes of all 60,000 triangles, but hits only the last one."""
    decoy = np.array([(-1, 4, -0.1), (4, 4, 0.1), (4, -1, 0.1)])
    sizes = growth ** np.arange(60_000)
    positions = (decoy * sizes[:, None, None] * [1, 1, 0] + decoy * [0, 0, 1]).reshape(-1, 3)
    decoys = Mesh(data=MeshData.checked(positions, np.arange(len(positions)).reshape(-1, 3)))
    target = MeshData.checked([(-9, -9, -0.5), (9, -9, -0.5), (0, 9, -0.5)], [(0, 1, 2)])
    shapes = [decoys, Mesh(data=target, emission=1)]
    scene = Scene(camera=looking_down(0.3), film=FILM, shapes=shapes, max_depth=1)
    assert (tracer.render(scene, spp=2, replicates=1).image == 1).all()


def test_instances_share_their_triangles():
    group = model.Group(shapes=[Mesh(data=MeshData.checked(*bumpy_sphere(12)[:2]))])
    geometry = pack_scene(
        Scene(shapes=[model.Instance(group=group, transform=translate((n, 0, 0))) for n in range(300)])
    ).geometry
    assert (len(geometry.instances), len(geometry.triangles)) == (300, len(group.shapes[0].triangles.faces))


def test_non_finite_samples_are_counted(caplog):
    glare = model.Bitmap(pixels=np.full((1, 1, 3), 3e38, np.float32), scale=10)
    result = tracer.render(
        Scene(camera=looking_down(), film=FILM, shapes=[model.Rectangle(emission=glare)], max_depth=1),
        spp=3,
        replicates=2,
    )
    assert result.record["non_finite_samples"] == 24 * 24 * 3 * 2
    assert "NaN or infinite" in caplog.text


def test_a_stretched_instance_is_shaded_like_the_stretched_mesh():
    positions, faces, _ = bumpy_sphere(6)
    ball, stretch = (
        MeshData.checked(positions, faces, positions),
        rotate((0, 0, 1), 30) @ scale((1, 0.2, 0.6)),
    )
    alone = Mesh(data=ball, transform=stretch)
    placed = model.Instance(group=model.Group(shapes=[Mesh(data=ball)]), transform=stretch)
    camera = Camera(transform=look_at((0, 0, 4), (0, 0, 0)))
    sun = model.DirectionalLight(direction=(1, -2, -1), irradiance=3)
    first, second = (
        tracer.render(
            Scene(camera=camera, film=FILM, shapes=[shape], lights=[sun], max_depth=2), spp=16
        ).image
        for shape in (alone, placed)
    )
    assert first.max() > 0.3
    assert np.abs(first - second).sum() < 0.002 * first.sum()


def test_passing_a_hidden_lamp_costs_no_depth_and_no_numbers():
    """Some paths of each wave pass one or two lamps that face the camera, and fall behind the others."""
    room = model.Sphere(radius=9, flip_normals=True, material=Diffuse(reflectance=0.8))
    lights = [model.PointLight(position=(3, 0, 5), intensity=50)]
    panes = [model.Disk(transform=translate((0, 0, z)) @ scale(z * 1e-3), emission=1e-20) for z in (0.2, 0.3)]
    plain = Scene(camera=looking_down(4e-4), film=FILM, shapes=[room], lights=lights, max_depth=6)
    hidden = plain.replace(shapes=[room, *panes], hide_emitters=True)
    assert tracer.render(hidden.replace(hide_emitters=False), spp=4).image.min() < 1e-9
    plain = plain.replace(
        shapes=[room, *(pane.model_copy(update={"transform": translate((0, 0, 20))}) for pane in panes)]
    )
    first, second = (tracer.render(scene, spp=16, replicates=1).image for scene in (plain, hidden))
    assert np.isclose(first, second, rtol=1e-3).mean() > 0.98
