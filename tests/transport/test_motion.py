"""Motion against SciPy's rotations, and blur against the time for which a thing is in the way."""

import itertools

import numpy as np
import pytest
from gltf_maker import SQUARE, Gltf
from scipy import linalg, stats
from scipy.spatial.transform import Rotation, Slerp

import tracer
from tracer import scene as model
from tracer.lanes import Affine, Float, Table, apply, kernel
from tracer.scene import rotate, scale, translate
from tracer.transport.geometry.motion import Motion, pack_motions, pose_at, swept_bounds

FALSE_ALARM = 1e-5
TIMES = np.linspace(0, 1, 301)


def random_pose(rng):
    matrix = np.eye(4)
    first, second = Rotation.from_quat(rng.normal(size=(2, 4))).as_matrix()
    matrix[:3] = np.column_stack([first * rng.uniform(0.3, 3, 3) @ second, rng.normal(size=3)])
    return matrix


POSES = {f"random {n}": tuple(map(random_pose, [np.random.default_rng(n)] * 2)) for n in range(4)} | {
    "slide": (scale(2), translate((1, 2, 3)) @ scale(2)),
    "stretch": (rotate((1, 1, 0), 30), rotate((1, 1, 0), 30) @ scale((1, 5, 0.2))),
    "slight turn": (np.eye(4), rotate((1, 2, 3), 0.01)),
    "almost half a turn": (np.eye(4), rotate((1, 2, 3), 179.9)),
    "the short way": (np.eye(4), rotate((0, 0, 1), 270)),
    "mirrored": (scale((-1, 1, 2)), rotate((1, 2, 3), 100) @ scale((1, -3, 1))),
}


def scipy_poses(start, end):
    """For each of the times, a 3x4 matrix."""
    hand, t = np.sign(np.linalg.det(start)), TIMES[:, None, None]
    (turn0, stretch0), (turn1, stretch1) = (linalg.polar(hand * m[:3, :3]) for m in (start, end))
    turns = Slerp([0, 1], Rotation.from_matrix([turn0, turn1]))(TIMES).as_matrix()
    axes = hand * turns @ ((1 - t) * stretch0 + t * stretch1)
    return np.concatenate([axes, (1 - t) * start[:3, 3:] + t * end[:3, 3:]], axis=2)


def motion_of(case):
    return pack_motions(*np.array(POSES[case])[:, None])


@kernel
def first_pose_at(motions: Table[Motion], time: Float) -> Affine:
    return pose_at(motions[0], time)


@pytest.mark.parametrize("case", POSES)
def test_poses_follow_the_polar_decomposition(case):
    pose = apply(first_pose_at, motion_of(case), TIMES)
    ours = np.array([[v.x, v.y, v.z] for v in (pose.axes.x, pose.axes.y, pose.axes.z, pose.origin)]).T
    np.testing.assert_allclose(ours, scipy_poses(*POSES[case]), atol=1e-5)


@pytest.mark.parametrize("case", POSES)
def test_swept_bounds_hold_the_whole_path_and_little_more(case):
    box = np.array([(1, -2, 0.5), (3, 1, 0.6)])
    corners = np.array([(*corner, 1) for corner in itertools.product(*box.T)])
    points = scipy_poses(*POSES[case]) @ corners.T
    tight = np.array([points.min(axis=(0, 2)), points.max(axis=(0, 2))])
    spare = (swept_bounds(box[None], motion_of(case).array)[0] - tight) * [[-1], [1]]
    assert spare.min() >= 0 and spare.max() < 0.05 * np.ptp(tight, axis=0).max()


BLACK, SKY = model.Diffuse(reflectance=0), [model.ConstantSky(radiance=1)]
ABOVE, SLIDE = model.look_at((0, 0, 9), (0, 0, 0)) @ scale((4, 4, 1)), translate((3, 0, 0))
QUAD = model.MeshData.checked(SQUARE, [(0, 1, 2), (0, 2, 3)])
COLUMNS, SAMPLES = 32, 1024
X = (np.arange(COLUMNS * 64) + 0.5) / (COLUMNS * 8) - 4


def strip(shapes, y=0.0, lights=SKY, **camera):
    """One row of pixels, which sees a line from x = -4 to 4."""
    return model.Scene(
        camera=model.Camera(
            type="orthographic", transform=translate((0, y, 0)) @ ABOVE, pixel_aspect=1e3, **camera
        ),
        film=model.Film(width=COLUMNS, height=1),
        shapes=shapes,
        lights=lights,
    )


def assert_hidden(scene, is_hidden, times=(0, 1), brightness=1):
    """Each sample is dark or bright, so the count of dark ones in a pixel is binomial."""
    time = np.clip(times[0] + (np.arange(1000)[:, None] + 0.5) / 1000 * (times[1] - times[0]), 0, 1)
    chances = is_hidden(X, time).mean(axis=0).reshape(COLUMNS, -1).mean(axis=1).clip(1e-4, 1 - 1e-4)
    image = tracer.render(scene, "independent", SAMPLES, 1).image[0, :, 0]
    dark = np.rint((1 - image / brightness) * SAMPLES)
    tails = np.minimum(stats.binom.cdf(dark, SAMPLES, chances), stats.binom.sf(dark - 1, SAMPLES, chances))
    assert tails.min() > FALSE_ALARM / COLUMNS, (dark / SAMPLES, chances)


def sliding(x, time):
    return abs(x - 3 * time) < 1


def group(shape):
    return model.Group(shapes=[shape])


MIRROR = scale((1, -1, 1))
CROWD = [model.Sphere(center=(n, 9, 0), radius=0.3) for n in range(30)]
SLIDERS = {
    "rectangle": [model.Rectangle(material=BLACK, end_transform=SLIDE)],
    "sphere": [model.Sphere(material=BLACK, end_transform=SLIDE)],
    "cube in a tree": [model.Cube(material=BLACK, end_transform=SLIDE), *CROWD],
    "mesh": [model.Mesh(data=QUAD, material=BLACK, end_transform=SLIDE)],
    "mirrored mesh": [model.Mesh(data=QUAD, material=BLACK, transform=MIRROR, end_transform=SLIDE @ MIRROR)],
    "instance of a mesh": [
        model.Instance(group=group(model.Mesh(data=QUAD, material=BLACK)), end_transform=SLIDE)
    ],
    "instance of a disk": [model.Instance(group=group(model.Disk(material=BLACK)), end_transform=SLIDE)],
}


@pytest.mark.parametrize("case", SLIDERS)
def test_a_sliding_shape(case):
    assert_hidden(strip(SLIDERS[case]), sliding)


def test_a_camera_that_slides_the_other_way():
    assert_hidden(strip([model.Disk(material=BLACK)], end_transform=translate((-3, 0, 0)) @ ABOVE), sliding)


@pytest.mark.parametrize("shutter", [(0.25, 0.5), (0.5, 0.5), (-1, 1.5)])
def test_the_shutter_sees_part_of_the_move_and_the_rest_around_it(shutter):
    assert_hidden(strip(SLIDERS["sphere"], shutter=shutter), sliding, shutter)


def test_a_growing_sphere():
    growing = model.Sphere(material=BLACK, end_transform=scale(3))
    assert_hidden(strip([growing], y=1.5), lambda x, time: np.hypot(x, 1.5) < 1 + 2 * time)


@pytest.mark.parametrize(
    "shape",
    [model.Mesh(data=QUAD, material=BLACK), model.Rectangle(material=BLACK)],
    ids=["mesh", "analytic"],
)
def test_a_blade_sweeps_an_arc_that_leaves_the_box_of_its_ends(shape):
    blade = group(shape.model_copy(update={"transform": translate((2, 0, 0)) @ scale((1.5, 0.4, 1))}))
    fan = model.Instance(group=blade, transform=rotate((0, 0, 1), 10), end_transform=rotate((0, 0, 1), 150))

    def is_hidden(x, time):
        point = (x + 2.5j) * np.exp(-1j * np.radians(10 + 140 * time))
        return (abs(point.real - 2) < 1.5) & (abs(point.imag) < 0.4)

    assert_hidden(strip([fan], y=2.5), is_hidden)


@pytest.mark.parametrize(
    "keys", [{"type": "rectangle"}, {"type": "mesh", "data": QUAD}], ids=["analytic", "mesh"]
)
def test_a_shadow_is_cast_at_the_time_of_its_path(keys):
    """A floor rises under a slanting sun, while a board out of view slides along."""
    board = translate((0, 5, 5)) @ scale((1, 3, 1))
    kind = model.Mesh if "data" in keys else model.Rectangle
    shapes = [
        kind(**keys, transform=scale(9), end_transform=translate((0, 0, 1)) @ scale(9)),
        kind(**keys, transform=board, end_transform=SLIDE @ board, material=BLACK),
    ]
    sun = model.DirectionalLight(direction=(0, -1, -1), irradiance=1)
    assert_hidden(strip(shapes, lights=[sun]), sliding, brightness=0.5 / np.pi / np.sqrt(2))


def test_a_gltf_model_moves_as_one(tmp_path):
    gltf = Gltf()
    gltf["nodes"] = [{"mesh": 0, "translation": [x, 0, 0], "scale": [0.5, 1, 1]} for x in (-0.5, 0.5)]
    gltf.save(tmp_path)
    (tmp_path / "a.toml").write_text("""
        version = 1
        camera = {}
        [[shapes]]
        type = "mesh"
        filename = "model.glb"
        material = { type = "diffuse", reflectance = 0 }
        end_transform = { translate = [3, 0, 0] }
    """)
    assert_hidden(strip(tracer.load_scene(tmp_path / "a.toml").shapes), sliding)
