"""What a render is asked to do, beyond what the scene says."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

import numpy as np
from pydantic import Field

from tracer.errors import TracerError, suggest
from tracer.scene import Instance, Mesh, Scene, load_scene, look_at
from tracer.scene.base import Model
from tracer.scene.model import MAX_SAMPLES
from tracer.scene.problems import edited

Triple = tuple[float, float, float]
MAX_THREADS = 4096


class View(TypedDict, total=False):
    """Changes to a scene. Whatever is left out, or None, stays as the scene has it."""

    size: tuple[int, int] | None
    """Width and height. The field of view keeps its axis."""
    max_depth: int | None
    filter: str | None
    crop: tuple[int, int, int, int] | None
    """Left, top, width and height, in pixels."""
    parameters: Mapping[str, object] | None
    """Values for a scene file's `$name`."""
    integrator: str | None
    origin: Triple | None
    target: Triple | None
    up: Triple | None
    fov: float | None


class Sampling(Model):
    spp: int = Field(ge=1, le=MAX_SAMPLES)
    replicates: int = Field(8, ge=1, le=1 << 24)
    seed: int = Field(0, ge=0, lt=1 << 128)
    adaptive: bool = False


class Hardware(Model):
    threads: int | None = Field(None, ge=1, le=MAX_THREADS)


def _moved_camera(scene: Scene, view: View) -> Scene:
    camera = scene.camera
    if any(view.get(key) is not None for key in ("origin", "target", "up")):
        _, _, forward, position = camera.transform[:3].T
        target = view.get("target") or position + forward * _distance_to_subject(scene)
        try:
            camera = edited(camera, transform=look_at(view.get("origin") or position, target, view.get("up")))
        except ValueError as error:
            raise TracerError(f"Camera: {error}.") from None
    if view.get("fov") is not None:
        camera = edited(camera.model_copy(update={"focal_length": None}), fov=view["fov"])
    return scene.model_copy(update={"camera": camera})


def _distance_to_subject(scene: Scene) -> float:
    """How far ahead of the camera the middle of the scene lies."""
    _, _, forward, position = scene.camera.transform[:3].T
    depths = []
    for shape in scene.shapes:
        matrix = shape.transform if isinstance(shape, Instance) else shape.placement()
        points = shape.triangles.positions if isinstance(shape, Mesh) else np.zeros((1, 3))
        along = points @ (forward @ matrix[:3, :3]) + forward @ (matrix[:3, 3] - position)
        depths += [along.min(), along.max()]
    middle = (min(depths, default=0) + max(depths, default=0)) / 2
    return float(middle) if middle > 0 else 1.0


def staged(source: Scene | str | Path, view: View) -> Scene:
    """Load a scene if need be, and apply the changes."""
    for key in view.keys() - View.__annotations__.keys():
        raise TypeError(f"Unknown setting {key!r}. {suggest(key, View.__annotations__)}")
    if isinstance(source, Scene):
        if view.get("parameters") or view.get("integrator"):
            raise TracerError("parameters and integrator apply to scene files. Pass them to load_scene.")
        scene = source
    else:
        scene = load_scene(source, view.get("parameters"), view.get("integrator"))
    width, height = view.get("size") or (None, None)
    film = edited(scene.film, width=width, height=height, filter=view.get("filter"), crop=view.get("crop"))
    depth = edited(Scene(max_depth=scene.max_depth), max_depth=view.get("max_depth")).max_depth
    return _moved_camera(scene.model_copy(update={"film": film, "max_depth": depth}), view)
