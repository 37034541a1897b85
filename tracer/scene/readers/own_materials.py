"""A mesh file as one shape for each of its own materials: from an MTL file, a picture or vertex colours."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from tracer.basics.errors import TracerError, suggest
from tracer.basics.files import read_bytes, read_inflated
from tracer.basics.models import refuse
from tracer.scene.assets.companions import find_companion
from tracer.scene.assets.limits import MAX_MESH_BYTES
from tracer.scene.assets.mtl import MtlEntry, decoded, read_library
from tracer.scene.assets.obj import COLORED_VERTEX, ObjFile
from tracer.scene.assets.ply import PlyFile
from tracer.scene.base import Assets, Part
from tracer.scene.materials import Diffuse
from tracer.scene.readers import format_of
from tracer.scene.readers.mtl_materials import MtlMaterial, leaves_color_open
from tracer.scene.shapes import Mesh
from tracer.scene.textures import Bitmap, VertexColors

NO_MATERIAL = ("", "(null)", "None")
log = logging.getLogger(__name__)


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Turn a failure into a message that starts with this place."""
    try:
        yield
    except ValidationError as error:
        raise refuse([f"{place}: {text}" for _, text in Part.explain(error, {})]) from None
    except ValueError as error:
        raise TracerError(f"{place}: {error}.") from None


class ObjModel:
    """An OBJ file with its MTL files."""

    def __init__(
        self, path: Path, assets: Assets, shape_index: int | None = None, with_mtl: bool = True
    ) -> None:
        self.path, self.assets = path, assets
        with blaming(path):
            self.file = ObjFile(read_bytes(path, MAX_MESH_BYTES))
            self.parts = self.file.faces_by_material(shape_index)
        self.entries: dict[str, MtlEntry] = {}
        for line in dict.fromkeys(self.file.statements(b"mtllib")) if with_mtl else ():
            for name in re.split(r"(?i)(?<=\.mtl)\"?\s+", decoded(line).strip()):
                if not name or name.startswith("#"):
                    break
                self._add_library(name.strip('"'))

    def _add_library(self, name: str) -> None:
        if found := find_companion(self.path.parent, name, str(self.path)):
            self.entries |= (entries := self.assets.load(read_library, found.absolute()))
            if not entries:
                log.warning(
                    f"{found}: it has no newmtl, so its materials are grey. Is it empty, or not UTF-8?"
                )
        else:
            log.warning(
                f"{self.path}: there is no {name}, so its materials are grey. Put it beside the model."
            )

    def _entry(self, name: str) -> MtlEntry:
        if self.entries and name not in (*self.entries, *NO_MATERIAL):
            hint = suggest(name, self.entries)
            log.warning(
                f"{self.path}: usemtl {name} is grey: the MTL file has no such material. {hint}"[:400]
            )
        return self.entries.get(name, MtlEntry(str(self.path), self.path.parent))

    def _shape(self, name: str, faces: np.ndarray, legacy: bool, material: Any) -> Mesh:
        entry = self._entry(name) if material is None else MtlEntry(str(self.path), self.path.parent)
        with blaming(entry.place):
            has_colors = not legacy and self.file.has_colors(faces)
            painted = has_colors and leaves_color_open(entry)
            if has_colors and not painted:
                log.info(f"{entry.place}: its own colour is used, and not the vertex colours.")
            surface = MtlMaterial(entry, self.assets, srgb=legacy, painted=painted).surface()
        with blaming(self.path):
            data = self.file.mesh(faces, "" if painted else None)
        given = {"data": data, "face_normals": data.normals is None, "flip_tex_coords": True, **surface}
        with blaming(entry.place):
            return Mesh.model_validate(given | ({"material": material} if material else {}))

    def shapes(self, legacy: bool = False, replacements: Mapping[str, Any] | None = None) -> list[Mesh]:
        """`legacy` reads colours as Mitsuba 0.x does. `replacements` are materials by `usemtl` name."""
        shapes, problems = [], []
        for name, faces in self.parts.items():
            try:
                shapes.append(self._shape(name, faces, legacy, (replacements or {}).get(name)))
            except TracerError as error:
                problems.append(str(error))
        if problems:
            raise refuse(problems)
        return shapes


def _ply_shapes(path: Path, assets: Assets) -> list[Mesh]:
    """A mesh for each picture that the header names. Faces without one show their colours."""
    file, shapes = PlyFile(read_inflated(path, MAX_MESH_BYTES)), []
    for name, faces in file.faces_by_picture().items():
        picture = find_companion(path.parent, name, str(path)) if name else None
        if name and picture is None:
            log.warning(f"{path}: there is no {name}, so it has no picture. Put that beside the model.")
        if picture:
            bitmap = Bitmap.model_validate({"filename": picture.absolute()}, context=assets)
            # The programs that name a picture here count v upwards.
            shapes.append(
                Mesh(data=file.mesh(faces), material=Diffuse(reflectance=bitmap), flip_tex_coords=True)
            )
        elif file.has_colors():
            shapes.append(Mesh(data=file.mesh(faces, ""), material=Diffuse(reflectance=VertexColors())))
        else:
            shapes.append(Mesh(data=file.mesh(faces)))
    return shapes


def model_shapes(path: Path) -> list[Mesh]:
    """The shapes of an OBJ or PLY file."""
    assets = Assets(path.parent)
    with blaming(path):
        shapes = (
            ObjModel(path, assets).shapes() if path.suffix.lower() == ".obj" else _ply_shapes(path, assets)
        )
    return [shape.model_copy(update={"filename": path}) for shape in shapes]


def _may_have_a_look(path: Path) -> bool:
    """A glance, which spares a plain mesh from being parsed a second time."""
    if format_of(path) not in (".obj", ".ply", ".ply.gz"):
        return False
    content = read_inflated(path, MAX_MESH_BYTES)
    if format_of(path) != ".obj":
        return bool(re.search(rb"(?i)TextureFile|[\s_](?:red|r)\s", content[: content.find(b"end_header")]))
    return b"mtllib" in content or bool(COLORED_VERTEX.search(b"\n" + content))


def own_shapes(path: Path, assets: Assets, shape_index: int | None) -> list[Mesh]:
    """Like `model_shapes`, but none at all if the file says nothing of its look."""
    if not _may_have_a_look(path):
        return []
    with blaming(path):
        if path.suffix.lower() == ".obj":
            model = ObjModel(path, assets, shape_index)
            return model.shapes() if model.entries or model.file.has_colors() else []
        shapes = _ply_shapes(path, assets)
    return shapes if any(shape.material for shape in shapes) else []
