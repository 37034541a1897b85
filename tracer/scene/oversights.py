"""What is valid in a scene, but seldom meant."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tracer.scene.base import parts_of
from tracer.scene.materials import DiffuseTransmission
from tracer.scene.model import Scene
from tracer.scene.shapes import Mesh
from tracer.scene.textures import Bitmap

NARROWEST_FOV = 2
"""In degrees. Fields of view in radians lie below this."""
log = logging.getLogger(__name__)


def _triangles_lacking_normals(mesh: Mesh) -> int:
    normals = mesh.triangles.normals
    if normals is None or mesh.face_normals or mesh.max_smooth_angle is not None:
        return 0
    is_zero = np.einsum("ij,ij->i", normals, normals) == 0
    return int(is_zero[mesh.triangles.faces].any(axis=1).sum()) if is_zero.any() else 0


def _of_mesh(mesh: Mesh, file: Path) -> Iterator[str]:
    if mesh.triangles.uvs is None and any(isinstance(part, Bitmap) for part in parts_of([mesh])):
        yield f"{file} has no texture coordinates, so its picture repeats on each triangle. Export them."
    is_grey_obj = mesh.material is None and mesh.emission is None and file.suffix.lower() == ".obj"
    if is_grey_obj and file.with_suffix(".mtl").is_file():
        yield f"{file} is grey: it does not read its MTL file. Give the shape a material."
    if lacking := _triangles_lacking_normals(mesh):
        yield (
            f"{file}: {lacking:,} triangles have a normal that is missing or not a number, and are "
            "shaded without it. Export the mesh again, or set max_smooth_angle."
        )


def _creates_light(sheet: DiffuseTransmission) -> bool:
    colors = [color for color in (sheet.reflectance, sheet.transmittance) if isinstance(color, tuple)]
    return bool(np.max(np.sum(colors, axis=0)) > 1.001)


def oversights(scene: Scene) -> Iterator[str]:
    if scene.camera.fov is not None and scene.camera.fov < NARROWEST_FOV:
        yield f"{scene.name} has a field of view of only {scene.camera.fov:g}°. Angles are in degrees."
    sheets = (part for part in scene.parts() if isinstance(part, DiffuseTransmission))
    if any(map(_creates_light, sheets)):
        yield f"{scene.name} has a sheet that creates light: its two colours add up to more than 1."
    if any(shape.emits_both_sides and shape.emission is None for shape in scene.surfaces()):
        yield f"{scene.name} has a shape with emits_both_sides but no emission."
    for shape in scene.surfaces():
        if isinstance(shape, Mesh) and shape.filename:
            yield from _of_mesh(shape, shape.filename)


def warn_of_oversights(scene: Scene) -> None:
    for text in oversights(scene):
        log.warning(text)
