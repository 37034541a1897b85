"""Loading a scene, with changes to its size, depth, filter, crop or camera."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from tracer.basics.errors import TracerError, suggest
from tracer.basics.models import edited, validated
from tracer.scene.base import Part, Point
from tracer.scene.camera import Film
from tracer.scene.model import Scene
from tracer.scene.readers import load_scene
from tracer.scene.shapes import Instance, Mesh
from tracer.scene.transforms import look_at, scale

Triple = tuple[float, float, float]
ESTIMATOR_SETTINGS = ("max_depth", "light_selection", "light_sampling")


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
    light_selection: str | None
    light_sampling: str | None
    origin: Triple | None
    target: Triple | None
    up: Triple | None
    fov: float | None


class _Framing(Part):
    size: tuple[int, int] | None
    origin: Point | None
    target: Point | None
    up: Point | None


def _moved_camera(scene: Scene, view: _Framing, fov: float | None) -> Scene:
    camera = scene.camera
    if view.origin or view.target or view.up:
        _, _, forward, position = camera.transform[:3].T
        axes = camera.transform[:3, :3]
        target = view.target or position + forward * _distance_to_subject(scene)
        try:
            # What the camera's own transform does besides placing it, such as pbrt's mirror, stays.
            lens = scale(np.linalg.norm(axes, axis=0) * (np.sign(np.linalg.det(axes)), 1, 1))
            pose = look_at(view.origin or position, target, view.up) @ lens
            # A moving camera makes the same move from its new place.
            end = (
                pose @ np.linalg.solve(camera.transform, camera.end_transform)
                if camera.end_transform is not None
                else None
            )
            camera = edited(camera, transform=pose, end_transform=end)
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


def _resized_crop(film: Film, width: int | None, height: int | None) -> tuple[int, ...] | None:
    """The pixels that show the same part of the view at another size."""
    if film.crop is None or width is None or height is None or min(width, height) < 1:
        return None
    sizes, old, corner = np.array([width, height]), (film.width, film.height), np.array(film.crop[:2])
    start, end = corner * sizes // old, -(-(corner + film.crop[2:]) * sizes // old)
    return (*start.tolist(), *(end - start).tolist())


def staged(source: Scene | str | Path, view: View) -> Scene:
    """Load a scene if need be, and apply the changes."""
    for key in view.keys() - View.__annotations__.keys():
        raise TypeError(f"Unknown setting {key!r}. {suggest(key, View.__annotations__)}")
    given: dict[str, Any] = {key: view.get(key) for key in _Framing.model_fields}
    only_width = given["size"] if isinstance(given["size"], int) else None
    # Before the scene, which may take long to load.
    framing = validated(_Framing, given if only_width is None else given | {"size": None})
    checked = edited(Scene(), **{key: view.get(key) for key in ESTIMATOR_SETTINGS})
    changes = {key: getattr(checked, key) for key in ESTIMATOR_SETTINGS if view.get(key) is not None}
    if isinstance(source, Scene):
        if view.get("parameters") or view.get("integrator"):
            raise TracerError("parameters and integrator apply to scene files. Pass them to load_scene.")
        scene = source
    else:
        scene = load_scene(source, view.get("parameters"), view.get("integrator"), framing.origin is None)
    width, height = framing.size or (None, None)
    if only_width is not None:
        width, height = only_width, max(only_width * scene.film.height // scene.film.width, 1)
    crop = view.get("crop") or _resized_crop(scene.film, width, height)
    film = edited(scene.film, width=width, height=height, filter=view.get("filter"), crop=crop)
    return _moved_camera(scene.model_copy(update={"film": film, **changes}), framing, view.get("fov"))
