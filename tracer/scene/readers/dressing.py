"""Giving the meshes of a scene that have no material those of their own files."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tracer.basics.errors import TracerError
from tracer.scene.assets.meshes import MeshData, read_mesh
from tracer.scene.base import Assets
from tracer.scene.model import Scene
from tracer.scene.readers.gltf.assembly import SUFFIXES, GltfModel
from tracer.scene.readers.gltf.placing import placed_model
from tracer.scene.readers.own_materials import own_shapes
from tracer.scene.shapes import Group, Instance, Mesh
from tracer.scene.transforms import IDENTITY

STAND_IN = MeshData.checked([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])
log = logging.getLogger(__name__)


class ModelAssets(Assets):
    """Lets a mesh name a glTF model. It holds a stand-in until `with_own_materials` makes it many shapes."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.models: dict[Path, GltfModel] = {}

    def load(self, reader: Callable[..., Any], name: str | Path, *options: Any) -> Any:
        if reader is read_mesh and Path(name).suffix.lower() in SUFFIXES:
            model = super().load(GltfModel, name)
            self.models[self.find(name)] = model
            return STAND_IN
        return super().load(reader, name, *options)


def _checked_for_lamps(mesh: Mesh, parts: list[Any]) -> list[Any]:
    if mesh.moves and any(part.emission is not None for part in parts):
        raise TracerError(
            f"{mesh.filename}: part of it emits light, and a moving lamp is not supported. "
            "Remove its end_transform, or give it a material."
        )
    return parts


def _moving(mesh: Mesh, model: GltfModel) -> Instance:
    """All of a model moves as one."""
    still = mesh.model_copy(update={"transform": IDENTITY, "end_transform": None})
    parts = _checked_for_lamps(mesh, placed_model(model, still, in_group=False, instanced=False))
    return Instance(
        group=Group(shapes=tuple(parts)), transform=mesh.transform, end_transform=mesh.end_transform
    )


class _Wardrobe:
    """Reads each file once, and keeps a group shared among its instances."""

    def __init__(self, assets: ModelAssets) -> None:
        self.assets = assets
        self.parts: dict[tuple[Path, int | None], list[Mesh]] = {}
        self.groups: dict[int, Group] = {}

    def _parts(self, path: Path, shape_index: int | None) -> list[Mesh]:
        if (path, shape_index) not in self.parts:
            try:
                self.parts[path, shape_index] = own_shapes(path, self.assets, shape_index)
            except TracerError as error:
                # The scene itself is sound, and never asked for these materials.
                log.warning(f"{path} is grey, as its own materials cannot be read. {error}")
                self.parts[path, shape_index] = []
        return self.parts[path, shape_index]

    def _mesh(self, mesh: Mesh, in_group: bool) -> list[Mesh]:
        if mesh.filename is None or mesh.material is not None or mesh.emission is not None:
            return [mesh]
        parts = self._parts(mesh.filename, mesh.chosen_index)
        taken = {"data", "material", "emission"} | ({"flip_tex_coords"} - mesh.model_fields_set)
        if in_group and any(part.emission is not None for part in parts):
            log.warning(f"{mesh.filename} does not glow: shapes in a group cannot emit light.")
            taken.remove("emission")
        return [mesh.model_copy(update={key: getattr(part, key) for key in taken}) for part in parts] or [
            mesh
        ]

    def _instance(self, instance: Instance) -> Instance:
        group = instance.group
        if id(group) not in self.groups:
            self.groups[id(group)] = group.model_copy(update={"shapes": self.shapes(group.shapes, True)})
        return instance.model_copy(update={"group": self.groups[id(group)]})

    def shapes(self, shapes: tuple[Any, ...], in_group: bool) -> tuple[Any, ...]:
        dressed: list[Any] = []
        for shape in shapes:
            if isinstance(shape, Mesh) and shape.data is STAND_IN and shape.filename:
                model = self.assets.models[shape.filename]
                if shape.moves:
                    dressed.append(_moving(shape, model))
                else:
                    dressed += placed_model(model, shape, in_group)
            elif isinstance(shape, Mesh):
                dressed += _checked_for_lamps(shape, self._mesh(shape, in_group))
            else:
                dressed.append(self._instance(shape) if isinstance(shape, Instance) else shape)
        return tuple(dressed)


def with_own_materials(scene: Scene, assets: ModelAssets) -> Scene:
    return scene.model_copy(update={"shapes": _Wardrobe(assets).shapes(scene.shapes, False)})
