"""Light through cut-outs, and scenes of extreme size or whiteness, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import tracer
from tracer import scene as model
from tracer.transport.packing import pack_scene

ALBEDO = 0.5
DOWN = model.Camera(fov=0.01, transform=model.look_at((0, 0, 0.5), (0, 0, 0)))
FLOOR = model.Rectangle(transform=model.scale(50))


def sheet(height, material):
    return model.Rectangle(transform=model.translate((0, 0, height)) @ model.scale(1000), material=material)


def veil(opacity, **settings):
    return model.Masked(material=model.Diffuse(reflectance=0), opacity=opacity, **settings)


def mean_of(spp=1024, **settings):
    scene = model.Scene(**{"camera": DOWN, "film": model.Film(width=2, height=2), **settings})
    return tracer.render(scene, "independent", spp, 1).image.reshape(-1, 3).mean(axis=0)


LIGHTS = {
    "sun": {"lights": [model.DirectionalLight(direction=(0, 0, -1), irradiance=np.pi)]},
    "point": {"lights": [model.PointLight(position=(0, 0, 5), intensity=25 * np.pi)]},
    "sky": {"lights": [model.ConstantSky()]},
    "ball": {"shapes": [model.Sphere(center=(0, 0, 6), radius=3, emission=4)]},
}
"""Each makes the bare floor as bright as its albedo."""


@pytest.mark.parametrize("light", LIGHTS)
def test_light_passes_gaps_at_no_cost_in_depth(light):
    nested = model.Blend(material=veil(0.5), other=model.TwoSided(material=model.Null()), weight=0.2)
    sheets = [sheet(0.25, veil(0.25)), sheet(1, nested), sheet(2, model.Null())]
    settings = LIGHTS[light] | {"shapes": [FLOOR, *sheets, *LIGHTS[light].get("shapes", [])]}
    found = mean_of(4096, max_depth=2, **settings)[0]
    assert found == pytest.approx(ALBEDO * 0.75 * 0.75 * 0.6, rel=4 * 1.5 / np.sqrt(4 * 4096))


@pytest.mark.parametrize(("depth", "share"), [(3, 0), (4, 0.8 * 0.8)])
@pytest.mark.parametrize("light", ["sun", "ball"])
def test_crossings_can_count_as_in_mitsubas_path(light, depth, share):
    shapes = [FLOOR, sheet(1, veil(0.2)), sheet(2, veil(0.2)), *LIGHTS[light].get("shapes", [])]
    found = mean_of(max_depth=depth, crossings_count=True, **LIGHTS[light] | {"shapes": shapes})
    assert found[0] == pytest.approx(ALBEDO * share, rel=0.03)


def test_many_veils_stay_unbiased():
    shapes = [sheet(-n / 10, veil(0.02 + n / 2000)) for n in range(100)]
    expected = np.prod(1 - 0.02 - np.arange(100) / 2000)
    found = mean_of(1 << 14, shapes=shapes, lights=[model.ConstantSky()])[0]
    assert stats.binomtest(round(found * (1 << 16)), 1 << 16, expected).pvalue > 1e-4


def test_a_coloured_opacity_can_apply_by_channel():
    shapes = [FLOOR, sheet(0.25, veil((0.1, 0.5, 0.8), by_channel=True))]
    found = mean_of(4096, shapes=shapes, max_depth=2, **LIGHTS["sun"])
    assert found == pytest.approx(ALBEDO * np.square([0.9, 0.5, 0.2]), rel=0.03)


@pytest.mark.parametrize("counted", [False, True])
def test_a_hidden_sky_stays_hidden_behind_a_gap(counted):
    assert not mean_of(
        16, shapes=[sheet(0, model.Null())], hide_emitters=True, crossings_count=counted, **LIGHTS["sky"]
    ).any()


def ground(kind, half):
    square = {"positions": [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], "faces": [[0, 1, 2], [0, 2, 3]]}
    sunk = model.translate((0, 0, -half)) @ model.scale(half)
    return {
        "mesh": model.Mesh(data=square, transform=model.scale(half)),
        "rectangle": model.Rectangle(transform=model.scale(half)),
        "cube": model.Cube(transform=sunk),
        "sphere": model.Sphere(transform=sunk),
    }[kind]


@pytest.mark.parametrize("kind", ["mesh", "rectangle", "cube", "sphere"])
def test_a_small_ball_keeps_its_shadow_on_a_vast_ground(kind):
    def image(floor):
        scene = model.Scene(
            camera=model.Camera(
                fov=35, near_clip=0.001, transform=model.look_at((0, -0.4, 0.2), (0, 0, 0.025), (0, 0, 1))
            ),
            shapes=[floor, model.Sphere(center=(0, 0, 0.05), radius=0.05)],
            lights=[model.DirectionalLight(direction=(1, 0.3, -1), irradiance=4)],
        )
        return tracer.render(scene, spp=16, replicates=1, size=(48, 32), max_depth=2).image

    small, vast = image(ground("rectangle", 10)), image(ground(kind, 1e5))
    assert (small == 0).mean() > 0.02 and abs(vast - small).mean() < 1e-3 * small.mean()


@pytest.mark.parametrize("lamp", ["point", "ball"])
def test_a_sealed_light_stays_sealed_from_afar(lamp):
    place = (3000, 0, 10_000)
    box = model.Cube(transform=model.translate(place) @ model.scale(0.25))
    lights = [model.PointLight(position=place, intensity=1e8)] * (lamp == "point")
    shapes = [FLOOR] + [model.Sphere(center=place, radius=0.1, emission=1e10)] * (lamp == "ball")
    assert mean_of(64, shapes=shapes, lights=lights, max_depth=2)[0] > 0.1
    assert not mean_of(64, shapes=[*shapes, box], lights=lights, max_depth=2).any()


@pytest.mark.parametrize("albedo", [0.99, 0.995])
def test_a_white_room_is_as_bright_as_it_should_be(albedo):
    walls = model.Cube(flip_normals=True, emission=1, material=model.Diffuse(reflectance=albedo))
    assert mean_of(2048, shapes=[walls])[0] == pytest.approx(1 / (1 - albedo), rel=0.02)


@pytest.mark.parametrize(
    "texture", [model.VertexColors(), model.Checkerboard(to_uv=model.scale(7))], ids=["colours", "checks"]
)
@pytest.mark.parametrize("flipped", [False, True])
def test_cutting_a_vast_triangle_changes_nothing_on_it(texture, flipped):
    data = model.MeshData.checked([(-9, -9, 0), (9, -9, 0), (0, 9, 0)], [(0, 1, 2)], colors=np.eye(3))
    triangle = model.Mesh(data=data, material=model.Diffuse(reflectance=texture), flip_normals=flipped)
    camera = model.Camera(fov=60, transform=model.look_at((0, 0, 9), (0, 0, 0)))
    whole, cut = (
        tracer.render(
            model.Scene(camera=camera, shapes=[triangle, *more], **LIGHTS["sun"]), spp=4, size=(24, 24)
        ).image
        for more in ([], [model.Sphere(center=(0.5, 0, 0), radius=1e-5)])
    )
    assert whole.std() > 0.05 and np.isclose(whole, cut, atol=1e-4).mean() > 0.99


def test_a_mesh_that_holds_its_own_vast_ground_casts_its_shadow():
    square, faces = (
        np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]),
        np.array([(0, 1, 2), (0, 2, 3)]),
    )
    corners = np.vstack([1e5 * square, 0.02 * square + (0.05, 0, 0.05)])
    mesh = model.Mesh(data={"positions": corners, "faces": np.vstack([faces, faces + 4])})
    shadowed, lit = (
        mean_of(16, shapes=[mesh], max_depth=2, lights=[model.DirectionalLight(direction=(side, 0, -1))])[0]
        for side in (-1, 1)
    )
    assert (shadowed, lit) == pytest.approx((0, ALBEDO / np.pi / np.sqrt(2)), rel=1e-4)


def test_a_sliver_beside_a_speck_is_cut_into_a_bounded_number_of_pieces(tmp_path):
    (tmp_path / "sliver.obj").write_text("v 0 0 0\nv 1e-12 0 0\nv 0 1e-12 0\nv .5 .5 .5\nf 1 2 3\nf 1 2 4\n")
    assert len(pack_scene(tracer.load_scene(tmp_path / "sliver.obj")).geometry.triangles) < 1 << 20


@pytest.mark.parametrize("max_depth", [1, 2])
def test_masks_that_line_up_let_through_what_the_densest_does(max_depth):
    veils = [sheet(0.1 * n, veil(opacity, lines_up=True)) for n, opacity in enumerate([0.3, 0.6, 0.2], 1)]
    glowing = model.Scene(camera=DOWN, shapes=(*veils, model.Rectangle(emission=1)), max_depth=max_depth)
    seen = tracer.render(glowing, size=1, spp=4096, replicates=2, sampler="independent").mean.mean()
    assert abs(seen - 0.4) < 4 * np.sqrt(0.4 * 0.6 / 8192)

    raised = [
        shape.model_copy(update={"transform": model.translate((0, 0, 1)) @ shape.transform})
        for shape in veils
    ]
    sun = model.DirectionalLight(direction=(0, 0, -1), irradiance=np.pi)
    shaded = model.Scene(camera=DOWN, shapes=(*raised, FLOOR), lights=(sun,), max_depth=2)
    assert tracer.render(shaded, size=1, spp=4).mean == pytest.approx(0.4 * ALBEDO, rel=1e-5)
