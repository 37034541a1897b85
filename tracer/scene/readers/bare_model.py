"""An OBJ or PLY file as a whole scene: its own materials, a camera that frames it, and light."""

import math
from pathlib import Path

import numpy as np

from tracer.basics.errors import TracerError, suggest
from tracer.scene.camera import Camera
from tracer.scene.lights import ConstantSky
from tracer.scene.materials import Diffuse
from tracer.scene.model import Scene
from tracer.scene.readers.own_materials import blaming, model_shapes
from tracer.scene.shapes import Mesh, Rectangle
from tracer.scene.transforms import look_at, rotate, scale, translate

PARAMETERS = {"stage": ("sky", "studio"), "up": ("y", "z")}
"""The values that `-D` accepts. The first is the default."""
FIELD_OF_VIEW = 35.0
MARGIN = 1.15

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


def _under_a_sky(shapes: list[Mesh], points: np.ndarray, centre: np.ndarray) -> Scene:
    """From +z, as modelling tools export."""
    lights = () if any(shape.emission is not None for shape in shapes) else (ConstantSky(),)
    return Scene(camera=_framing(points, centre, np.array([0, 0, 1.0])), shapes=tuple(shapes), lights=lights)


def _in_a_studio(shapes: list[Mesh], points: np.ndarray, centre: np.ndarray) -> Scene:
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


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    for name, value in parameters.items():
        if name not in PARAMETERS:
            raise TracerError(
                f"{path}: -D {name}: a bare model has no such parameter. {suggest(name, PARAMETERS)}"
            )
        if value not in PARAMETERS[name]:
            raise TracerError(f"{path}: -D {name}={value}: unknown value. {suggest(value, PARAMETERS[name])}")
    shapes = model_shapes(path)
    points = np.concatenate([shape.triangles.positions for shape in shapes]).astype(float)
    if parameters.get("up") == "z":
        upright = rotate((1, 0, 0), -90).round()
        shapes = [shape.model_copy(update={"transform": upright}) for shape in shapes]
        points = points @ upright[:3, :3].T
    stage = _in_a_studio if parameters.get("stage") == "studio" else _under_a_sky
    with blaming(path):
        return stage(shapes, points, (points.min(axis=0) + points.max(axis=0)) / 2)
