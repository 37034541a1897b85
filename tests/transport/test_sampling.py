"""Chi-square tests: every material and light must draw directions with the density that it reports."""

import numpy as np
import pytest
from makers import sky_pixels
from scipy import stats

from tracer import scene as model
from tracer.lanes import UP, Vec2, Vec3, apply, kernel
from tracer.transport.lights.base import LightSample
from tracer.transport.lights.lighting import Receiver, sample_light
from tracer.transport.lights.sky import SkyQuery, pack_sky
from tracer.transport.materials import KINDS
from tracer.transport.materials.base import Query
from tracer.transport.packing import PackedScene, pack_scene
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Site

ROWS, COLUMNS, FINE, SAMPLES = 10, 20, 48, 100_000
FALSE_ALARM = 1e-5
U = np.random.default_rng(0).random((3, SAMPLES), np.float32)


def sphere_grid():
    """Directions at the centres of a fine grid, and the solid angle of each."""
    theta = (np.arange(ROWS * FINE)[:, None] + 0.5) * np.pi / (ROWS * FINE)
    phi = (np.arange(COLUMNS * FINE) + 0.5) * 2 * np.pi / (COLUMNS * FINE) - np.pi
    area = np.sin(theta) * 2 * np.pi**2 / (ROWS * COLUMNS * FINE**2)
    return Vec3(
        *np.broadcast_arrays(np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta))
    ), area


GRID, AREA = sphere_grid()


def chi_square(directions, valid, density):
    """The p-value of the histogram of valid directions. Sparse cells are pooled with the failed samples."""
    angles = np.arccos(directions.z[valid].clip(-1, 1)), np.arctan2(directions.y, directions.x)[valid]
    seen = np.histogram2d(*angles, (ROWS, COLUMNS), [(0, np.pi + 1e-6), (-np.pi - 1e-6, np.pi + 1e-6)])[0]
    expected = SAMPLES * (density * AREA).reshape(ROWS, FINE, COLUMNS, FINE).sum(axis=(1, 3))
    dense = expected > 10
    rest = SAMPLES - expected[dense].sum()
    assert abs(SAMPLES - seen[dense].sum() - rest) < 5 * np.sqrt(abs(rest)) + 0.002 * SAMPLES
    return stats.chi2.sf((np.square(seen - expected)[dense] / expected[dense]).sum(), dense.sum())


def scatter(material, wo, wi=UP, u=U):
    kind = next(kind for kind in KINDS if kind.model is type(material))
    query = Query(0, Site(Vec2(0, 0)), wo, wi, Vec2(u[0], u[1]), u[2])
    return apply(kind.scatter, kind.pack([material], TextureSet()), query)


def view(degrees):
    angle = np.radians(degrees)
    return Vec3(0.6 * np.sin(angle), 0.8 * np.sin(angle), np.cos(angle))


OPAQUE = [
    model.Diffuse(),
    model.Plastic(),
    *(model.RoughConductor(distribution=d, alpha=0.3) for d in ("ggx", "beckmann")),
    *(model.RoughConductor(distribution=d, alpha_u=0.15, alpha_v=0.6) for d in ("ggx", "beckmann")),
    *(model.RoughPlastic(distribution=d, alpha=0.2, diffuse_reflectance=0.1) for d in ("ggx", "beckmann")),
    model.Principled(metallic=0.4, anisotropic=0.5, clearcoat=1, sheen=1),
    model.MetallicRoughness(
        base_color=0.6, metallic=0.4, roughness=0.5, clearcoat=1, clearcoat_roughness=0.4
    ),
    model.CoatedDiffuse(coat_alpha=0.2, coat_alpha_v=0.3, reflectance=0.1),
    model.CoatedConductor(metal="Au", alpha=0.2, coat_alpha=0.3),
    model.Substrate(alpha=0.3, specular_reflectance=0.2),
]
CLEAR = [
    *(model.RoughDielectric(distribution=d, alpha=0.4) for d in ("ggx", "beckmann")),
    model.RoughDielectric(distribution="ggx", alpha=0.4, height_correlated=True),
    model.Principled(spec_trans=0.7, roughness=0.6),
    *(model.MetallicRoughness(metallic=0.2, roughness=0.6, transmission=0.7, solid=s) for s in (False, True)),
    model.DiffuseTransmission(transmittance=0.6),
]
CASES = [(m, degrees) for m in OPAQUE + CLEAR for degrees in (0, 40, 80)] + [
    (m, d) for m in CLEAR for d in (125, 160)
]


def test_every_kind_is_covered():
    assert {kind.model for kind in KINDS if not kind.is_delta} == {
        model.Medium,
        *map(type, OPAQUE + CLEAR),
    }


@pytest.mark.parametrize(("material", "degrees"), CASES, ids=lambda value: getattr(value, "type", None))
def test_material(material, degrees):
    bounce = scatter(material, view(degrees)).bounce
    on_grid = scatter(material, view(degrees), GRID, (0.5, 0.5, 0.5)).evaluation
    valid = bounce.pdf > 0
    assert chi_square(bounce.wi, valid, on_grid.pdf) > FALSE_ALARM
    weights = np.where(valid, bounce.weight.x, 0).astype(float)
    assert weights.mean() == pytest.approx((on_grid.value.x * AREA).sum(), abs=5 * stats.sem(weights) + 1e-3)


@pytest.mark.parametrize("g", [-0.8, 0, 1e-5, 0.3, 0.9])
def test_phase_function(g):
    """Light that goes straight on leaves along -z. The formula is Henyey and Greenstein's."""
    medium = model.Medium(sigma_s=1, g=g)
    bounce, on_grid = scatter(medium, UP).bounce, scatter(medium, UP, GRID, (0.5, 0.5, 0.5)).evaluation

    def density(z):
        return (1 - g * g) / (4 * np.pi * (1 + g * g + 2 * g * z.astype(float)) ** 1.5)

    assert chi_square(bounce.wi, bounce.pdf > 0, density(GRID.z)) > FALSE_ALARM
    assert stats.ttest_1samp(-bounce.wi.z.astype(float), g).pvalue > FALSE_ALARM
    np.testing.assert_allclose(bounce.pdf, density(bounce.wi.z), rtol=1e-4)
    np.testing.assert_allclose([on_grid.pdf, on_grid.value.x], [density(GRID.z)] * 2, rtol=1e-4)
    assert (bounce.weight.x == 1).all()


def fresnel(degrees, eta):
    """Straight from Fresnel's equations, in complex numbers."""
    cosine, root = np.cos(np.radians(degrees)), np.sqrt(eta**2 - np.sin(np.radians(degrees)) ** 2 + 0j)
    return (
        abs((cosine - root) / (cosine + root)) ** 2
        + abs((eta**2 * cosine - root) / (eta**2 * cosine + root)) ** 2
    ) / 2


@pytest.mark.parametrize("degrees", [0, 35, 70, 110, 150])
def test_smooth_materials_follow_fresnel_and_snell(degrees):
    wo, eta = view(degrees), 1.5 if degrees < 90 else 1 / 1.5
    once = fresnel(min(degrees, 180 - degrees), 1.5)
    for material, chance, bending in (
        (model.Dielectric(int_ior=1.5, ext_ior=1), fresnel(min(degrees, 180 - degrees), eta), eta),
        (model.ThinDielectric(int_ior=1.5, ext_ior=1), 2 * once / (1 + once), 1),
    ):
        bounce = scatter(material, wo).bounce
        reflected = bounce.wi.z * wo.z > 0
        assert stats.binomtest(reflected.sum(), SAMPLES, min(chance, 1)).pvalue > FALSE_ALARM
        np.testing.assert_allclose(bounce.wi.y, -wo.y / np.where(reflected, 1, bending), atol=1e-6)
        np.testing.assert_allclose(bounce.weight.x, np.where(reflected, 1, bending**-2.0), rtol=1e-6)
    metal = scatter(model.Conductor(eta=0.2, k=3), wo).bounce.weight.x
    np.testing.assert_allclose(metal, fresnel(degrees, 0.2 + 3j) * (degrees < 90), rtol=1e-5)


@kernel
def light_at_origin(scene: PackedScene, u: Vec2) -> LightSample:
    return sample_light(
        scene.lighting, scene.geometry, Receiver(Vec3(u.x * 0, 0, 0), Vec3(0, 0, 0)), u, u.x >= 0
    )


PLACE = model.look_at((0.4, -0.9, 0.7), (0.1, 0, -0.2))
QUAD = model.MeshData.checked(
    [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0), (0.6, 0.3, 0)], [(4, n, (n + 1) % 4) for n in range(4)]
)


def area_density(shape):
    """Solid-angle density of uniform points on the shape, by ray casting in NumPy."""
    inverse = np.linalg.inv(shape.placement())
    origin, step = inverse[:3, 3], np.stack([GRID.x, GRID.y, GRID.z], axis=-1) @ inverse[:3, :3].T
    if shape.type == "sphere":
        cosine = np.sqrt(1 - 1 / (origin @ origin))
        inside = -step @ origin > cosine * np.linalg.norm(step, axis=-1) * np.linalg.norm(origin)
        return inside / (2 * np.pi * (1 - cosine))
    if shape.type == "cylinder":
        a, b = np.square(step[..., :2]).sum(axis=-1), step[..., :2] @ origin[:2]
        root = np.sqrt(np.maximum(b * b - a * (origin[:2] @ origin[:2] - 1), 0))
        distance, slant, area = (root - b) / a, root, 2 * np.pi  # From inside the tube.
    else:
        distance, slant, area = (
            -origin[2] / step[..., 2],
            abs(step[..., 2]),
            np.pi if shape.type == "disk" else 4,
        )
    x, y, z = np.moveaxis(origin + step * distance[..., None], -1, 0)
    inside = {"cylinder": abs(z - 0.5) < 0.5, "disk": np.hypot(x, y) < 1}.get(
        shape.type, np.maximum(abs(x), abs(y)) < 1
    )
    return (inside & (distance > 0)) * distance**2 / (area * slant) * abs(np.linalg.det(inverse))


@pytest.mark.parametrize(
    "shape",
    [
        model.Rectangle(transform=PLACE @ model.scale((1, 0.6, 1)), emission=1),
        model.Disk(transform=PLACE @ model.scale((1, 0.6, 1)), emission=1),
        model.Sphere(transform=PLACE, radius=0.9, emission=1),
        model.Cylinder(p0=(-1, 0.2, 0), p1=(1.2, 0, 0.4), emission=1, flip_normals=True),
        model.Mesh(data=QUAD, transform=PLACE, emission=1),
    ],
    ids=lambda shape: shape.type,
)
def test_area_light(shape):
    scene = model.Scene(shapes=[shape], light_selection="power", light_sampling="area")
    sample, density = apply(light_at_origin, pack_scene(scene), Vec2(*U[:2])), area_density(shape)
    assert chi_square(sample.direction, sample.pdf > 0, density) > FALSE_ALARM
    solid_angle = 1 / sample.pdf.astype(float)
    assert solid_angle.mean() == pytest.approx(
        ((density > 0) * AREA).sum(), rel=2e-3, abs=5 * stats.sem(solid_angle)
    )


def test_a_rectangle_is_sampled_evenly_over_its_solid_angle():
    shape = model.Rectangle(transform=PLACE @ model.scale((1, 0.6, 1)), emission=1)
    sample = apply(light_at_origin, pack_scene(model.Scene(shapes=[shape])), Vec2(*U[:2]))
    assert (
        chi_square(sample.direction, sample.pdf > 0, (area_density(shape) > 0) * sample.pdf[0]) > FALSE_ALARM
    )


@pytest.mark.parametrize("equal_area", [False, True])
@pytest.mark.parametrize("stretch", [1, (1, 2, 0.7)])
def test_environment_map(stretch, equal_area):
    turn = model.rotate((1, 0, 0), 90) @ model.scale(stretch)
    pixels = sky_pixels(5)[:, : 5 if equal_area else None]
    sky, _ = pack_sky(model.EnvironmentMap(pixels=pixels, transform=turn, equal_area=equal_area))
    sample = apply(sky.kernel, sky.data, SkyQuery(Vec3(0, 0, 0), Vec2(*U[:2]), True))
    on_grid = apply(sky.kernel, sky.data, SkyQuery(GRID, Vec2(0, 0), False))
    assert chi_square(sample.direction, sample.pdf > 0, on_grid.pdf) > FALSE_ALARM
    power = sample.radiance.x / sample.pdf.astype(float)
    assert power.mean() == pytest.approx((on_grid.radiance.x * AREA).sum(), abs=5 * stats.sem(power))


def test_lights_are_chosen_as_often_as_they_claim():
    lights = [
        model.PointLight(position=(np.cos(n), np.sin(n), 0), intensity=1.3**n)
        for n in np.linspace(0.1, 3, 40)
    ]
    sample = apply(light_at_origin, pack_scene(model.Scene(lights=lights)), Vec2(*U[:2]))
    _, first, seen = np.unique(sample.direction.x, return_index=True, return_counts=True)
    assert len(seen) == len(lights)
    assert (
        stats.chisquare(seen, SAMPLES * sample.pdf[first].astype(float), sum_check=False).pvalue > FALSE_ALARM
    )
