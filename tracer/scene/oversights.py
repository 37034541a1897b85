"""What is valid in a scene, but seldom meant."""

import logging
from collections.abc import Iterator
from pathlib import Path

from tracer.scene.model import Scene, parts_of
from tracer.scene.shapes import Mesh
from tracer.scene.textures import Bitmap

NARROWEST_FOV = 2
"""In degrees. Fields of view in radians lie below this."""
log = logging.getLogger(__name__)


def _of_mesh(mesh: Mesh, file: Path) -> Iterator[str]:
    if mesh.triangles.uvs is None and any(isinstance(part, Bitmap) for part in parts_of([mesh])):
        yield f"{file} has no texture coordinates, so its picture repeats on each triangle. Export them."
    if mesh.material is None and mesh.emission is None and file.with_suffix(".mtl").is_file():
        yield f"{file} is grey: a mesh in a scene does not read its MTL file. Give the shape a material."


def oversights(scene: Scene) -> Iterator[str]:
    if scene.camera.fov is not None and scene.camera.fov < NARROWEST_FOV:
        yield f"{scene.name} has a field of view of only {scene.camera.fov:g}°. Angles are in degrees."
    for shape in scene.surfaces():
        if isinstance(shape, Mesh) and shape.filename:
            yield from _of_mesh(shape, shape.filename)


def warn_of_oversights(scene: Scene) -> None:
    for text in oversights(scene):
        log.warning(text)
