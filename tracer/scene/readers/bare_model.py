"""An OBJ or PLY file as a whole scene: materials from its MTL, a camera that frames it, and a sky."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from tracer.basics.errors import TracerError, suggest
from tracer.basics.files import read_bytes
from tracer.basics.models import refuse
from tracer.scene.assets.images import has_alpha
from tracer.scene.assets.limits import MAX_MESH_BYTES, MAX_SCENE_BYTES
from tracer.scene.assets.meshes import read_mesh
from tracer.scene.assets.obj import ObjFile
from tracer.scene.base import Assets, Part
from tracer.scene.camera import Camera
from tracer.scene.lights import ConstantSky
from tracer.scene.model import Scene
from tracer.scene.shapes import Mesh
from tracer.scene.transforms import look_at, scale, translate

FIELD_OF_VIEW = 35.0
MIRROR_MODELS, GLASS_MODELS = (3, 5, 8), (4, 6, 7, 9)
UNSUPPORTED_MAPS = ("disp", "decal")
MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+.\d]+|on|off|[rgbmlz])(?=\s))+)\s+")


class _Entry:
    """One `newmtl` block, read after the MTL specification (Ramey, Rose and Tyerman 1995)."""

    def __init__(self, place: str, assets: Assets) -> None:
        self.place, self.assets = place, assets
        self.lines: dict[str, str] = {}

    def numbers(self, key: str, default: float) -> np.ndarray:
        try:
            return np.broadcast_to(
                np.array(self.lines.get(key, str(default)).partition("#")[0].split(), float), 3
            )
        except ValueError:
            raise ValueError(f"{key} needs one or three numbers, not {self.lines[key]!r}") from None

    def bitmap(self, key: str, raw: bool = False) -> tuple[dict[str, Any], dict[str, list[str]]]:
        text, options = self.lines[key], {}
        while match := MAP_OPTION.match(text):
            options[match[1]], text = match[2].split(), text[match.end() :]
        size, offset = (
            np.array([*options.get(name, ()), rest, rest][:2], float) for name, rest in (("s", 1), ("o", 0))
        )
        # Meshes from OBJ files have v flipped, and so must the options that act on it.
        to_uv = translate((offset[0], 1 - size[1] - offset[1], 0)) @ scale((*size, 1))
        wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
        return {"type": "bitmap", "filename": text, "raw": raw, "to_uv": to_uv, "wrap_mode": wrap}, options

    def color(self, key: str, default: float, raw: bool = False) -> Any:
        """A map replaces its colour, as exporters that write both intend."""
        if f"map_{key}" in self.lines:
            return self.bitmap(f"map_{key}", raw)[0]
        values = self.numbers(key, default)
        if key != "ke" and values.max() > 1.001:
            raise ValueError(
                f"{key.title()} {self.lines[key]} would reflect more light than arrives. Keep it within 1"
            )
        return tuple((values if key == "ke" else np.minimum(values, 1)).tolist())

    def scattering(self) -> dict[str, Any]:
        model = self.numbers("illum", 2)[0]
        diffuse = self.color("kd", 0.5)
        shine = self.color("ks", 0)
        index = float(self.numbers("ni", 1.5)[0])
        # Some exporters write the glass models for everything, with an index of 0 or 1, or with a texture.
        if model in GLASS_MODELS and index > 1 and "map_kd" not in self.lines:
            return {"type": "dielectric", "int_ior": index, "ext_ior": 1}
        if {"pr", "pm", "map_pr", "map_pm", "map_ns"} & self.lines.keys():
            # The PBR extension. Blender writes its roughness texture as map_Ns.
            roughness = (
                self.bitmap("map_ns", raw=True)[0]
                if "map_ns" in self.lines
                else self.color("pr", 0.5, raw=True)
            )
            others = {"metallic": "pm", "sheen": "ps", "clearcoat": "pc", "anisotropic": "aniso"}
            numbers = {name: self.color(key, 0, raw=True) for name, key in others.items()}
            front = {"type": "principled", "base_color": diffuse, "roughness": roughness, **numbers}
            return {"type": "twosided", "material": front}
        if model < 2 or shine == (0, 0, 0):
            return {"type": "diffuse", "reflectance": diffuse}
        if model in MIRROR_MODELS and self.numbers("ks", 0).max() > self.numbers("kd", 0.5).max():
            return {"type": "conductor", "specular_reflectance": shine}
        alpha = math.sqrt(2 / (max(self.numbers("ns", 10)[0], 0) + 2))  # Walter et al. 2007, section 5.2.
        return {
            "type": "roughplastic",
            "diffuse_reflectance": diffuse,
            "specular_reflectance": shine,
            "alpha": alpha,
        }

    def surface(self) -> dict[str, Any]:
        if unsupported := [key for key in UNSUPPORTED_MAPS if key in self.lines]:
            raise ValueError(f"{', '.join(unsupported)} is not supported. Remove that line")
        material = self.scattering()
        opacity = (
            self.numbers("d", 1 - self.numbers("tr", 0)[0])[0] if material["type"] != "dielectric" else 1
        )
        # Exporters often write one height map under both of its names.
        bumps = [key for key in ("bump", "map_bump") if key in self.lines][:1]
        for key in bumps + ["norm"] * ("norm" in self.lines):
            texture, options = self.bitmap(key, raw=True)
            height = {"type": "bumpmap", "scale": options.get("bm", [1])[0]}
            material = {"material": material, "texture": texture} | (
                {"type": "normalmap"} if key == "norm" else height
            )
        if "map_d" in self.lines or opacity < 1:
            cut_out = self.bitmap("map_d", raw=True)[0] if "map_d" in self.lines else opacity
            if isinstance(cut_out, dict) and has_alpha(self.assets.find(cut_out["filename"])):
                cut_out["channel"] = "a"
            material = {"type": "mask", "material": material, "opacity": cut_out}
        emission = self.color("ke", 0)
        return {"material": material, "emission": None if emission == (0, 0, 0) else emission}


def _read_library(path: Path) -> dict[str, _Entry]:
    entries, assets = {}, Assets(path.parent)
    current = _Entry("", assets)
    for number, line in enumerate(
        read_bytes(path, MAX_SCENE_BYTES).decode("utf-8-sig", "replace").splitlines(), 1
    ):
        key, rest = [*line.strip().split(maxsplit=1), "", ""][:2]
        if key.lower() == "newmtl":
            current = entries[rest] = _Entry(f"{path}:{number}: material {rest!r}", assets)
        current.lines[key.lower()] = rest
    return entries


def obj_shapes(path: Path, needs_library: bool = True) -> list[Mesh]:
    """A mesh for each material. Without `needs_library`, none at all if there is no MTL file."""
    file, assets = ObjFile(read_bytes(path, MAX_MESH_BYTES)), Assets(path.parent)
    entries: dict[str, _Entry] = {}
    for line in file.statements(b"mtllib"):
        names = re.split(r"(?i)(?<=\.mtl)\s+", line.decode(errors="replace").strip())
        for name in names:
            try:
                entries |= assets.load(_read_library, name)
            except ValueError as error:
                if needs_library:
                    raise TracerError(
                        f"{path}: mtllib: {error} To render it in grey, remove that line."
                    ) from None
    if not entries and not needs_library:
        return []
    shapes, problems = [], []
    for label, faces in file.faces_by_material().items():
        name, data = label.decode(errors="replace"), file.mesh(faces)
        if entries and name not in (*entries, "", "(null)", "None"):
            problems.append(
                f"{path}: usemtl {name}: the MTL file has no such material. {suggest(name, entries)}"
            )
        entry = entries.get(name, _Entry(str(path), assets))
        given = {"data": data, "face_normals": data.normals is None, "flip_tex_coords": True}
        try:
            given |= entry.surface()
            shapes.append(Mesh.model_validate(given, context=entry.assets))
        except ValidationError as error:
            problems += [f"{entry.place}: {text}" for _, text in Part.explain(error, given)]
        except ValueError as error:
            problems.append(f"{entry.place}: {error}.")
    if problems:
        raise refuse(problems)
    return shapes


def _framing(shapes: list[Mesh]) -> Camera:
    """From +z with +y up, as modelling tools export, and just far enough back to see everything."""
    points = np.concatenate([shape.triangles.positions for shape in shapes]).astype(float)
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    reach = np.abs(points - centre)[:, :2].max(axis=1) * 1.15 / math.tan(math.radians(FIELD_OF_VIEW / 2))
    distance = max((points[:, 2] - centre[2] + reach).max(), np.linalg.norm(high - low), 1e-6)
    return Camera(
        transform=look_at(centre + np.array([0, 0, distance]), centre), fov=FIELD_OF_VIEW, fov_axis="smaller"
    )


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    if parameters:
        raise TracerError(f"{path}: a bare model has no parameters. Leave out -D.")
    try:
        shapes = obj_shapes(path) if path.suffix.lower() == ".obj" else [Mesh(data=read_mesh(path))]
        camera = _framing(shapes)
    except ValidationError as error:
        raise refuse([f"{path}: {text}" for _, text in Part.explain(error, {})]) from None
    except ValueError as error:
        raise TracerError(f"{path}: {error}.") from None
    lights = () if any(shape.emission is not None for shape in shapes) else (ConstantSky(),)
    return Scene(camera=camera, shapes=tuple(shapes), lights=lights)
