"""A glTF model as the shapes that one `mesh` of a TOML scene stands for."""

from dataclasses import replace
from typing import Any

import numpy as np

from tracer.scene.readers.gltf.assembly import GltfModel
from tracer.scene.readers.gltf.cameras_and_lights import LIGHTS
from tracer.scene.shapes import Group, Instance, Mesh
from tracer.scene.textures import attributes_in

OWN_KEYS = {"type", "filename", "transform", "end_transform", "data", "flip_tex_coords"}
"""The other keys of the `mesh` are passed on to each shape."""


def _changed(part: Mesh, changes: dict[str, Any], needs_colors: bool) -> Mesh:
    if needs_colors and part.triangles.colors is None:  # White, as glTF has them where they are absent.
        changes = changes | {"data": replace(part.triangles, colors=np.ones_like(part.triangles.positions))}
    return part.model_copy(update=changes)


def placed_model(
    model: GltfModel, mesh: Mesh, in_group: bool, instanced: bool = True
) -> list[Mesh | Instance]:
    """With the model's materials unless `mesh` has a material or an emission. Groups hold no instances."""
    if "shape_index" in mesh.model_fields_set or any(attributes_in(mesh)):
        raise model.root.error(
            "A glTF model has no shape_index, and no attribute but its colours. Leave that out."
        )
    dressed = mesh.material is None and mesh.emission is None
    instanced &= not in_group and mesh.emission is None
    shapes = model.shapes(mesh.transform, instanced=instanced, dressed=dressed)
    model.remarks.settle()

    changes = {key: getattr(mesh, key) for key in mesh.model_fields_set - OWN_KEYS}
    changes["flip_tex_coords"] = mesh.flip_tex_coords
    if mesh.max_smooth_angle is not None:
        changes["face_normals"] = mesh.face_normals
    if in_group and any(isinstance(shape, Mesh) and shape.emission is not None for shape in shapes):
        model.root.note("It does not glow: shapes in a group cannot emit light.")
        changes |= {"emission": None, "emits_both_sides": False}
    if any(node.extension(LIGHTS) for node, _ in model.nodes):
        model.root.note("Its lights are left out where a scene places it. Add [[lights]] to the scene.")
    model.remarks.warn()

    needs_colors, groups = bool(attributes_in(mesh)), dict[int, Group]()
    for number, shape in enumerate(shapes):
        if isinstance(shape, Mesh):
            shapes[number] = _changed(shape, changes, needs_colors)
            continue
        if id(shape.group) not in groups:
            parts = (part for part in shape.group.shapes if isinstance(part, Mesh))
            groups[id(shape.group)] = Group(
                shapes=tuple(_changed(part, changes, needs_colors) for part in parts)
            )
        shapes[number] = shape.model_copy(update={"group": groups[id(shape.group)]})
    return shapes
