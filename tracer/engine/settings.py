"""What a render is asked to do, beyond what the scene says."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

import numpy as np
from pydantic import Field, model_validator

from tracer.errors import TracerError, suggest
from tracer.scene import Instance, Mesh, Scene, load_scene, look_at
from tracer.scene.base import Model, Point
from tracer.scene.model import MAX_SAMPLES
from tracer.scene.problems import edited, validated

Triple = tuple[float, float, float]
MAX_THREADS = 4096


class View(TypedDict, total=False):
    """Changes to a scene. Whatever is left out, or None, stays as the scene has it."""

    size: tuple[int, int] | int | None
    """Width and height, or a width that keeps the film's shape. The field of view keeps its axis."""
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


class _Geometry(Model):
    size: tuple[int, int] | None
    origin: Point | None
    target: Point | None
    up: Point | None


class Sampling(Model):
    spp: int = Field(ge=1, le=MAX_SAMPLES)
    replicates: int = Field(8, ge=1, le=100_000)
    seed: int = Field(0, ge=0, lt=1 << 128)
    adaptive: bool = False


class Hardware(Model):
    threads: int | None = Field(None, ge=1, le=MAX_THREADS)
    scheduler: Any = None
    """The address of a Dask scheduler, or a client."""
    device: Literal["cpu", "cuda"] = "cpu"

    @model_validator(mode="after")
    def _one_kind_of_worker(self) -> Self:
        if self.device == "cuda" and (self.threads or self.scheduler is not None):
            raise ValueError("device cuda renders on this machine's GPU. Leave out threads and scheduler")
        return self


def _moved_camera(scene: Scene, view: _Geometry, fov: float | None) -> Scene:
    camera = scene.camera
    if view.origin or view.target or view.up:
        _, _, forward, position = camera.transform[:3].T
        target = view.target or position + forward * _distance_to_subject(scene)
        try:
            camera = edited(camera, transform=look_at(view.origin or position, target, view.up))
        except ValueError as error:
            raise TracerError(f"Camera: {error}.") from None
    if fov is not None:
        camera = edited(camera.model_copy(update={"focal_length": None}), fov=fov)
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
    given: dict[str, Any] = {key: view.get(key) for key in _Geometry.model_fields}
    only_width = given["size"] if isinstance(given["size"], int) else None
    # Before the scene, which may take long to load.
    geometry = validated(_Geometry, given if only_width is None else given | {"size": None})
    if isinstance(source, Scene):
        if view.get("parameters") or view.get("integrator"):
            raise TracerError("parameters and integrator apply to scene files. Pass them to load_scene.")
        scene = source
    else:
        scene = load_scene(source, view.get("parameters"), view.get("integrator"))
    width, height = geometry.size or (None, None)
    if only_width is not None:
        width, height = only_width, max(only_width * scene.film.height // scene.film.width, 1)
    film = edited(scene.film, width=width, height=height, filter=view.get("filter"), crop=view.get("crop"))
    depth = edited(Scene(max_depth=scene.max_depth), max_depth=view.get("max_depth")).max_depth
    return _moved_camera(
        scene.model_copy(update={"film": film, "max_depth": depth}), geometry, view.get("fov")
    )


def listed(given: Any) -> list[Any]:
    """One value stands for a list of one."""
    is_list = isinstance(given, list | tuple | range) or (isinstance(given, np.ndarray) and given.ndim == 1)
    return list(given) if is_list else [given]
