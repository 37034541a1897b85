"""Media against Beer's law, a furnace and the exponential distribution.

Every scene here also has a gap, so that they all share one compiled kernel.
"""

import numpy as np
import pytest
from makers import bumpy_sphere, with_a_gap
from scipy import integrate, stats

import tracer
from tracer import scene as model
from tracer.lanes import Color, apply
from tracer.scene import Medium, scale, translate
from tracer.transport.media import Coefficients, free_flight

FALSE_ALARM = 1e-5
ROUNDING = 2e-4
"""Rays step off each surface, and so miss a little of each medium."""
A, B, C = np.array([(0.2, 0.5, 1.1), (0.9, 0.1, 0), (0.05, 0.3, 0.15)])
INK_A, INK_B, INK_C = (Medium(sigma_a=tuple(rates)) for rates in (A, B, C))
SKY, BALL = [model.ConstantSky(radiance=1)], model.MeshData.checked(*bumpy_sphere(8)[:2])
BACKLIGHT = model.Rectangle(transform=translate((0, 0, -5)), emission=1)
MATCHED = model.Dielectric(int_ior=1.0001, ext_ior=1)


def beam(origin=(0, 0, 5), target=(0, 0, -5), up=(0, 1, 0)):
    """A camera whose rays all but coincide."""
    return model.Camera(fov=0.01, near_clip=1e-5, transform=model.look_at(origin, target, up))


def assert_mean(scene, expected, spp=256):
    """Sixteen independent estimates, whose spread sets the tolerance."""
    result = tracer.render(with_a_gap(scene), "independent", spp, 1, size=(16, 16))
    means = result.image.mean(axis=0, dtype=float)
    allowed = stats.t.isf(FALSE_ALARM, 15) * stats.sem(means) + ROUNDING * np.abs(expected)
    assert result.record["non_finite_samples"] == 0 and (allowed < 0.05 * np.max(expected)).all()
    assert (abs(means.mean(axis=0) - expected) <= allowed).all(), (means.mean(axis=0), expected)


def ball(radius, interior, **keys):
    return model.Sphere(radius=radius, interior=interior, **keys)


def instance(shape, transform):
    return model.Instance(group=model.Group(shapes=[shape]), transform=transform)


UPRIGHT = model.rotate((1, 0, 0), 90) @ model.rotate((0, 0, 1), 0.01)
OPTICAL_DEPTHS = {
    "sphere": ([ball(1, INK_A)], 2 * A),
    "cube": ([model.Cube(transform=scale((1, 1, 0.3)), interior=INK_A)], 0.6 * A),
    "mesh": ([model.Mesh(data=BALL, transform=UPRIGHT, interior=INK_A)], 2 * A),
    "nested": ([ball(0.5, INK_C), ball(2, INK_A), ball(1, INK_B)], 2 * A + B + C),
    "one in itself": ([ball(2, INK_A), ball(1, INK_B), ball(0.5, INK_A)], 3 * A + B),
    "bubble": ([ball(2, INK_A), ball(1.5, Medium())], A),
    "named sides": ([ball(2, INK_A, exterior=Medium()), ball(0.5, INK_B, exterior=INK_A)], 3 * A + B),
    "in a row": ([ball(1, INK_A, center=(0, 0, 2)), ball(0.5, INK_B)], 2 * A + B),
    "matched glass": ([ball(2, INK_A, material=MATCHED), ball(1, INK_B, material=MATCHED)], 2 * A + 2 * B),
    "camera inside": ([ball(0.5, INK_B, center=(0, 0, 5)), ball(6, INK_C)], 0.5 * B + 9.5 * C),
    "camera in a mesh": (
        [model.Mesh(data=BALL, transform=translate((0, 0, 5)) @ UPRIGHT, interior=INK_A)],
        A,
    ),
    "camera in an instance": ([instance(model.Cube(interior=INK_A), translate((0, 0, 4.5)))], 1.5 * A),
    "stretched instance": ([instance(ball(1, INK_A), scale((1, 1, 1.5)))], 3 * A),
    "mirrored instance": (
        [instance(model.Mesh(data=BALL, transform=UPRIGHT, interior=INK_A), scale((-2, 2, 2)))],
        4 * A,
    ),
    "sixteen deep": (
        [ball(n / 8, (INK_A, INK_B, INK_C)[n % 3]) for n in range(1, 17)],
        (5 * A + 6 * B + 5 * C) / 4,
    ),
}


@pytest.mark.parametrize("case", OPTICAL_DEPTHS)
def test_beers_law(case):
    shapes, depth = OPTICAL_DEPTHS[case]
    scene = model.Scene(camera=beam(), shapes=[BACKLIGHT, *shapes])
    # A faceted ball is not quite 2 across beside its poles, so the beam is narrower still.
    assert_mean(scene.replace(camera=scene.camera.model_copy(update={"fov": 1e-3})), np.exp(-depth), spp=4)


def test_a_ray_returns_to_the_scenes_medium():
    scene = model.Scene(camera=beam(), shapes=[BACKLIGHT, ball(1, INK_B)], medium=INK_C)
    assert_mean(scene, np.exp(-8 * C - 2 * B), spp=4)


def test_scattering_dims_a_beam_too():
    """At depth 1 no light is scattered into it, and crossing costs no depth."""
    fog = Medium(sigma_a=tuple(A), sigma_s=tuple(B))
    assert_mean(
        model.Scene(camera=beam(), shapes=[BACKLIGHT, ball(1, fog)], max_depth=1), np.exp(-2 * (A + B))
    )


def test_tinted_glass_sums_its_inner_reflections():
    glass = model.Cube(material=model.Dielectric(int_ior=2, ext_ior=1), interior=INK_C)
    reflected, once = 1 / 9, np.exp(-2 * C)
    expected = reflected + (1 - reflected) ** 2 * once / (1 - reflected * once)
    assert_mean(model.Scene(camera=beam(), shapes=[glass], lights=SKY), expected)


@pytest.mark.parametrize(
    "light",
    [
        model.PointLight(position=(0, 0, 10), intensity=100),
        model.DirectionalLight(direction=(0, 0, -1), irradiance=1),
    ],
    ids=["point", "directional"],
)
def test_shadow_rays_are_dimmed_by_each_medium(light):
    clouds = [ball(2, INK_A, center=(0, 0, 5)), ball(0.5, Medium(sigma_s=tuple(B)), center=(0, 0, 5))]
    scene = model.Scene(
        camera=beam((5, 0, 1), (0, 0, 0)), shapes=[model.Rectangle(), *clouds], lights=[light], max_depth=2
    )
    assert_mean(scene, 0.5 / np.pi * np.exp(-3 * A - B), spp=4)


@pytest.mark.parametrize("g", [0, 0.6, -0.4])
def test_single_scattering_is_the_airlight_integral(g):
    lamp = model.PointLight(position=(1, 0, 2), intensity=1)

    def airlight(t):
        reach = np.hypot(1, 3 - t)
        phase = (1 - g * g) / (4 * np.pi * (1 + g * g - 2 * g * (3 - t) / reach) ** 1.5)
        return A * phase * np.exp(-(A + C) * (t + reach)) / reach**2

    fog = Medium(sigma_a=tuple(C), sigma_s=tuple(A), g=g)
    scene = model.Scene(camera=beam(), lights=[lamp], medium=fog, max_depth=2)
    assert_mean(scene, integrate.quad_vec(airlight, 0, 200)[0])


WHITE = model.Diffuse(reflectance=1)
FURNACES = {
    "grey": [ball(1, Medium(sigma_s=3))],
    "coloured": [ball(1, Medium(sigma_s=(0.5, 2, 4), g=0.6))],
    "one channel clear": [ball(1, Medium(sigma_s=(0, 1, 3), g=-0.5))],
    "nested": [
        ball(2, Medium(sigma_s=0.5)),
        ball(1, Medium(sigma_s=(3, 1, 2))),
        model.Sphere(radius=0.5, material=WHITE),
    ],
    "in glass": [ball(1, Medium(sigma_s=(1, 2, 3)), material=model.Dielectric())],
    "around the camera": [ball(6, Medium(sigma_s=(0.1, 0.2, 0.4)))],
}


@pytest.mark.parametrize("case", FURNACES)
def test_a_medium_that_only_scatters_vanishes_in_a_furnace(case):
    assert_mean(model.Scene(camera=beam((0.3, 0, 5)), shapes=FURNACES[case], lights=SKY), np.ones(3))


def flights(u, limit, extinction, scattering, throughput):
    return apply(
        free_flight, Coefficients(Color(*extinction), Color(*scattering)), Color(*throughput), limit, u, True
    )


FLIGHTS = [
    ((2, 2, 2), (1, 1, 1), (1, 1, 1)),
    ((0.3, 1, 4), (0.1, 1, 2), (1, 1, 1)),
    ((1e-3, 1, 1e3), (1e-3, 0.5, 9e2), (0.2, 1, 0.5)),
]


@pytest.mark.parametrize(("extinction", "scattering", "throughput"), FLIGHTS)
@pytest.mark.parametrize("limit", [0.7, np.inf])
def test_a_flight_inverts_the_mixture_of_exponentials(limit, extinction, scattering, throughput):
    """So distances keep the strata of their numbers, and rays that pass get an even number again."""
    u = ((np.arange(4096) + 0.5) / 4096).astype(np.float32)
    flight = flights(u, limit, extinction, scattering, throughput)
    scatters = flight.scatters.astype(bool)

    def share_within(distance):
        return stats.expon.cdf(np.multiply.outer(distance, extinction)) @ throughput / sum(throughput)

    np.testing.assert_array_equal(scatters, u < share_within(limit))
    np.testing.assert_allclose(share_within(flight.distance[scatters]), u[scatters], atol=2e-5)
    assert (np.diff(flight.distance[scatters]) > 0).all()
    np.testing.assert_allclose(
        flight.u[~scatters], (u[~scatters] - share_within(limit)) / (1 - share_within(limit)), atol=1e-5
    )


@pytest.mark.parametrize(
    ("extinction", "scattering", "throughput"), [*FLIGHTS, ((1, 2, 3), (0, 2, 0), (1, 0.1, 1))]
)
def test_a_flights_weights_are_unbiased(extinction, scattering, throughput):
    flight = flights(np.random.default_rng(0).random(100_000), 0.7, extinction, scattering, throughput)
    weights, passing = (
        np.array([flight.weight.x, flight.weight.y, flight.weight.z], float),
        np.exp(-0.7 * np.array(extinction)),
    )
    scatters = flight.scatters.astype(bool)
    for taken, expected in (~scatters, passing), (scatters, (1 - passing) * scattering / extinction):
        error = abs((weights * taken).mean(axis=1) - expected)
        assert (error <= 5 * stats.sem(weights * taken, axis=1) + 1e-7).all()
