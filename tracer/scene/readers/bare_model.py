"""An OBJ or PLY file as a whole scene: its own materials, a camera that frames it, and light."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from tracer.basics.errors import TracerError, suggest
from tracer.scene.camera import Camera
from tracer.scene.lights import ConstantSky
from tracer.scene.materials import Diffuse
from tracer.scene.model import Scene
from tracer.scene.readers.own_materials import blaming, model_shapes
from tracer.scene.shapes import Instance, Mesh, Rectangle
from tracer.scene.transforms import IDENTITY, look_at, rotate, scale, translate

Shapes = Sequence[Mesh | Instance]
PARAMETERS: dict[str, tuple[str, ...]] = {"stage": ("sky", "studio"), "up": ("y", "z")}
"""The values that `-D` accepts. The first is the default."""
FIELD_OF_VIEW = 35.0
MARGIN = 1.15
MAX_COPIED_POINTS = 2_000_000

# The studio is measured from the model's centre, in radii of the sphere around it.
TOWARDS_CAMERA = np.array([0.5, 0.45, 1.0])
LAMP_PLACE, LAMP_SIZE, LAMP_RADIANCE = np.array([-3.0, 4.0, 2.0]), 1.0, 22.0
FLOOR_SIZE, FLOOR_GAP, FILL_RADIANCE = 30.0, 1e-3, 0.15


def _framing(points: np.ndarray, centre: np.ndarray, backwards: np.ndarray) -> Camera:
    """With +y up, and just far enough along the unit vector `backwards` to see everything."""
    seen = (points - centre) @ look_at((0, 0, 0), backwards)[:3, :3]
    reach = np.abs(seen[:, :2]).max(axis=1) * MARGIN / math.tan(math.radians(FIELD_OF_VIEW / 2))
    distance = max((seen[:, 2] + reach).max(), np.linalg.norm(np.ptp(points, axis=0)), 1e-6)
    return Camera(
        transform=look_at(centre + backwards * distance, centre), fov=FIELD_OF_VIEW, fov_axis="smaller"
    )


def _under_a_sky(shapes: Shapes, points: np.ndarray, centre: np.ndarray, is_lit: bool) -> Scene:
    """From +z, as modelling tools export."""
    lights = () if is_lit else (ConstantSky(),)
    return Scene(camera=_framing(points, centre, np.array([0, 0, 1.0])), shapes=tuple(shapes), lights=lights)


def _in_a_studio(shapes: Shapes, points: np.ndarray, centre: np.ndarray) -> Scene:
    """A floor and a broad lamp give soft shadows and bounced light, on which samplers differ.

    Under an even sky, a convex matte model has almost no noise to compare.
    """
    radius = max(float(np.linalg.norm(points - centre, axis=1).max()), 1e-6)
    ground = centre[0], points[:, 1].min() - FLOOR_GAP * radius, centre[2]
    floor = Rectangle(
        transform=translate(ground) @ rotate((1, 0, 0), -90) @ scale(FLOOR_SIZE * radius),
        material=Diffuse(reflectance=(0.4, 0.4, 0.4)),
    )
    lamp = Rectangle(
        transform=look_at(centre + LAMP_PLACE * radius, centre) @ scale(LAMP_SIZE * radius),
        emission=(LAMP_RADIANCE,) * 3,
    )
    return Scene(
        camera=_framing(points, centre, TOWARDS_CAMERA / np.linalg.norm(TOWARDS_CAMERA)),
        shapes=(*shapes, floor, lamp),
        lights=(ConstantSky(radiance=(FILL_RADIANCE,) * 3),),
    )


def _points(shapes: Shapes) -> np.ndarray:
    """Every vertex in the world. Where instances make too many, the corners of their boxes stand in."""
    placed = [
        (mesh.triangles, shape.transform)
        for shape in shapes
        for mesh in (shape.group.shapes if isinstance(shape, Instance) else (shape,))
        if isinstance(mesh, Mesh)
    ]
    copies, outlines = Counter(data for data, _ in placed), {}
    are_many = sum((count - 1) * len(data.positions) for data, count in copies.items()) > MAX_COPIED_POINTS
    for data, count in copies.items():
        box = zip(data.positions.min(axis=0), data.positions.max(axis=0), strict=True)
        outlines[data] = np.array(list(product(*box))) if are_many and count > 1 else data.positions
    return np.concatenate([outlines[data] @ matrix[:3, :3].T + matrix[:3, 3] for data, matrix in placed])


def on_stage(shapes: Shapes, parameters: dict[str, str], is_lit: bool) -> Scene:
    """A model that `is_lit` needs no sky."""
    points = _points(shapes)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    if parameters.get("stage") == "studio":
        return _in_a_studio(shapes, points, centre)
    return _under_a_sky(shapes, points, centre, is_lit)


def upright(parameters: dict[str, str]) -> np.ndarray:
    return rotate((1, 0, 0), -90).round() if parameters.get("up") == "z" else IDENTITY


def check_parameters(path: Path, parameters: dict[str, str], known: Mapping[str, tuple[str, ...]]) -> None:
    """A parameter with no values listed may have any."""
    for name, value in parameters.items():
        if name not in known:
            raise TracerError(
                f"{path}: -D {name}: a bare model has no such parameter. {suggest(name, known)}"
            )
        if known[name] and value not in known[name]:
            raise TracerError(f"{path}: -D {name}={value}: unknown value. {suggest(value, known[name])}")


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    check_parameters(path, parameters, PARAMETERS)
    shapes = [shape.model_copy(update={"transform": upright(parameters)}) for shape in model_shapes(path)]
    with blaming(path):
        return on_stage(shapes, parameters, is_lit=any(shape.emission is not None for shape in shapes))
