"""What an entry of an MTL file means, as a material and an emission."""

import logging
import math
from typing import Any

import numpy as np

from tracer.scene.assets.images import decode_srgb
from tracer.scene.assets.mtl import MapStatement, MtlEntry
from tracer.scene.base import Assets
from tracer.scene.readers.mtl_maps import holds_normals, read_map, remapped, with_strength
from tracer.scene.textures import Bitmap, VertexColors

MIRROR_MODELS, GLASS_MODELS = (3, 5, 8), (4, 6, 7, 9)
UNSUPPORTED_MAPS = ("disp", "decal")
PRINCIPLED_KEYS = {"metallic": "pm", "sheen": "ps", "clearcoat": "pc", "anisotropic": "aniso"}
KNOWN_MAPS = {f"map_{key}" for key in ("ka", "kd", "ks", "ke", "ns", "d", "pr", *PRINCIPLED_KEYS.values())}
log = logging.getLogger(__name__)


def leaves_color_open(entry: MtlEntry) -> bool:
    """Exporters put a grey beside vertex colours only because the format asks for one."""
    return "map_kd" not in entry.lines and bool(np.ptp(entry.numbers("kd", 0.5)) == 0)


class MtlMaterial:
    """With `srgb`, `Kd` and `Ks` are sRGB-encoded. With `painted`, vertex colours take the place of `Kd`."""

    def __init__(self, entry: MtlEntry, assets: Assets, srgb: bool = False, painted: bool = False) -> None:
        self.entry, self.lines, self.assets = entry, entry.lines, assets
        self.srgb, self.painted = srgb, painted
        self.has_metal_map = "refl" in self.lines and "blender" in entry.exporter

    def _warn(self, text: str) -> None:
        log.warning(f"{self.entry.place}: {text}")

    def _map(self, key: str, raw: bool = True) -> Bitmap:
        return read_map(self.entry, key, self.assets, raw)

    def _color(self, key: str, default: float, raw: bool = False) -> Any:
        """A map replaces its colour, as exporters that write both intend."""
        if f"map_{key}" in self.lines:
            return self._map(f"map_{key}", raw)
        values = self.entry.numbers(key, default)
        if key == "ke":
            return tuple(values.tolist())
        if values.max() > 1.001:
            excess = f"{key.title()} {self.lines[key]} would reflect more light than arrives"
            if key != "ks":  # 3ds Max multiplies Ks by a specular level, which may pass 100%.
                raise ValueError(f"{excess}. Keep it within 1")
            self._warn(f"{excess}, so it is scaled down to 1.")
            values = values / values.max()
        if self.srgb and not raw and key in self.lines:
            values = decode_srgb(np.maximum(values, 0))
        return tuple(np.minimum(values, 1).tolist())

    def _roughness(self) -> Any:
        if "map_ns" not in self.lines:
            return self._color("pr", 0.5, raw=True)
        # Blender writes its roughness texture there, and 3ds Max its glossiness.
        texture = self._map("map_ns")
        return remapped(texture, 1, -1) if "3ds max" in self.entry.exporter else texture

    def _principled(self, base_color: Any) -> dict[str, Any]:
        numbers = {name: self._color(key, 0, raw=True) for name, key in PRINCIPLED_KEYS.items()}
        if self.has_metal_map:
            numbers["metallic"] = self._map("refl")
        front = {"type": "principled", "base_color": base_color, "roughness": self._roughness(), **numbers}
        return {"type": "twosided", "material": front}

    def _scattering(self) -> dict[str, Any]:
        entry = self.entry
        model, index = entry.number("illum", 2), entry.number("ni", 1.5)
        diffuse = VertexColors() if self.painted else self._color("kd", 0.5)
        shine = self._color("ks", 0)
        # Some exporters write the glass models for everything, with an index of 0 or 1, or with a texture.
        if model in GLASS_MODELS and index > 1 and "map_kd" not in self.lines:
            return {"type": "dielectric", "int_ior": index, "ext_ior": 1}
        if self.has_metal_map or {"pr", "pm", "map_pr", "map_pm", "map_ns"} & self.lines.keys():
            return self._principled(diffuse)
        if model < 2 or shine == (0, 0, 0):
            return {"type": "diffuse", "reflectance": diffuse}
        if model in MIRROR_MODELS and entry.numbers("ks", 0).max() > entry.numbers("kd", 0.5).max():
            return {"type": "conductor", "specular_reflectance": shine}
        alpha = math.sqrt(2 / (max(entry.number("ns", 10), 0) + 2))  # Walter et al. 2007, section 5.2.
        return {
            "type": "roughplastic",
            "diffuse_reflectance": diffuse,
            "specular_reflectance": shine,
            "alpha": alpha,
        }

    def _with_relief(self, material: dict[str, Any]) -> dict[str, Any]:
        """Blender writes its normal maps as bump maps, so the picture must tell which it is."""
        for key in filter(self.lines.__contains__, ("bump", "norm")):
            texture = self._map(key)
            statement = MapStatement.parse(self.lines[key])
            (strength,) = statement.numbers("bm", 1)
            is_color = statement.filename == MapStatement.parse(self.lines.get("map_kd", "")).filename
            if key == "bump" and (is_color or not holds_normals(texture)):
                material = {"type": "bumpmap", "material": material, "texture": texture, "scale": strength}
            elif key == "norm" or "norm" not in self.lines:
                normals = with_strength(texture, strength)
                material = {"type": "normalmap", "material": material, "texture": normals}
        return material

    def _cut_out(self) -> Bitmap | None:
        if "map_d" not in self.lines:
            return None
        texture = self._map("map_d")
        # Blender names the colour picture here to mean its alpha, even if it has none.
        if texture.channel is None and self.lines["map_d"] == self.lines.get("map_kd"):
            self._warn("map_d names the colour picture, which has no alpha channel, so it cuts nothing out.")
            return None
        return texture

    def _opacity(self) -> float:
        if "d" in self.lines:
            return self.entry.number("d", 1)
        transparency = self.entry.number("tr", 0)
        if transparency == 1:
            self._warn("Tr 1 is read as opaque, as older MeshLab means it. For invisible, write d 0.")
        return 1 if transparency == 1 else 1 - transparency

    def surface(self) -> dict[str, Any]:
        """The `material` and `emission` of a shape, not yet validated."""
        if unsupported := [key for key in UNSUPPORTED_MAPS if key in self.lines]:
            raise ValueError(f"{', '.join(unsupported)} is not supported. Remove that line")
        for key in sorted(self.lines.keys() - KNOWN_MAPS):
            if key.startswith("map_") or (key == "refl" and not self.has_metal_map):
                self._warn(f"{key} is not used.")
        scattering = self._scattering()
        material = self._with_relief(scattering)
        if cut_out := self._cut_out():
            material = {"type": "mask", "material": material, "opacity": cut_out}
        elif scattering["type"] != "dielectric" and (opacity := self._opacity()) < 1:
            material = {"type": "mask", "material": material, "opacity": opacity}
        emission = self._color("ke", 0)
        return {"material": material, "emission": None if emission == (0, 0, 0) else emission}
