"""A glTF material as the `material` and `emission` of a shape."""

from typing import Any

import numpy as np

from tracer.scene.materials import Diffuse, Masked, MetallicRoughness, NormalMap
from tracer.scene.readers.gltf.entries import GltfEntry
from tracer.scene.readers.gltf.pictures import Pictures, coordinate_set
from tracer.scene.textures import ScaledTexture, VertexColors

ALPHA_MODES = {mode: mode for mode in ("OPAQUE", "MASK", "BLEND")}
WHITE, BLACK = (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)
LARGEST_IOR = 100.0
"""Stands for an index of 0, by which KHR_materials_ior means an endless one."""


def _product(*factors: Any) -> Any:
    """Of textures and colours, with no more look-ups than it needs."""
    constant, product = np.ones(3), None
    for factor in factors:
        if isinstance(factor, tuple | float | np.ndarray):
            constant = constant * factor
        else:
            product = factor if product is None else ScaledTexture(texture=product, factor=factor)
    color = tuple(constant.tolist())
    if product is None or color == BLACK:
        return color
    return product if color == WHITE else ScaledTexture(texture=product, factor=color)


def _clamped(entry: GltfEntry, key: str, values: Any) -> Any:
    if np.min(values) < 0 or np.max(values) > 1.001:
        entry.note("It must lie between 0 and 1, and is brought into that range.", key)
    return np.clip(values, 0.0, 1.0)


def _fraction(entry: GltfEntry, key: str, default: float) -> float:
    return float(_clamped(entry, key, entry.number(key, default)))


class GltfMaterial:
    """For primitives that have the `coordinate_sets`, and perhaps vertex colours."""

    def __init__(
        self,
        entry: GltfEntry,
        pictures: Pictures,
        coordinate_sets: frozenset[int],
        painted: bool,
        solid: bool,
    ) -> None:
        self._entry, self._pictures, self._coordinate_sets = entry, pictures, coordinate_sets
        self.coordinate_set: int | None = None
        """A mesh keeps one set: that of the first texture read."""
        self.is_unlit = "KHR_materials_unlit" in entry.child("extensions")
        self.alpha_mode = entry.choice("alphaMode", ALPHA_MODES, "OPAQUE")

        pbr = entry.child("pbrMetallicRoughness")
        for key in ("baseColorFactor", "baseColorTexture", "metallicFactor", "roughnessFactor"):
            if key in entry:
                entry.note("It is not used here. It belongs inside pbrMetallicRoughness.", key)
        factor = _clamped(pbr, "baseColorFactor", pbr.numbers("baseColorFactor", (1, 1, 1, 1)))
        color = _product(
            self._color(pbr, "baseColorTexture", factor[:3]), VertexColors() if painted else WHITE
        )
        self._opacity = self._coverage(pbr, float(factor[3]))
        self._base = Diffuse(reflectance=BLACK) if self.is_unlit else self._scattering(pbr, color, solid)
        self.normal_map = None if self.is_unlit else self._reference(entry, "normalTexture")
        emission = _product(color if self.is_unlit else self._emission(), self._opacity)
        self.emission = None if emission == BLACK else emission
        self._surfaces: dict[bool, dict[str, Any]] = {}

    def _reference(self, owner: GltfEntry, key: str) -> GltfEntry | None:
        if not (reference := owner.child(key)):
            return None
        wanted = coordinate_set(reference)
        if wanted not in self._coordinate_sets:
            reference.note(f"The texture is left out where a mesh has no TEXCOORD_{wanted}. Export its UVs.")
        elif self.coordinate_set not in (None, wanted):
            reference.note(
                f"The texture is left out: it reads TEXCOORD_{wanted}, and the rest of its material "
                f"TEXCOORD_{self.coordinate_set}. Bake them to one UV map."
            )
        else:
            self.coordinate_set = wanted
            return reference
        return None

    def _color(self, owner: GltfEntry, key: str, factor: np.ndarray) -> Any:
        reference = self._reference(owner, key) if factor.any() else None
        return _product(self._pictures.color(reference) if reference else WHITE, factor)

    def _number(self, owner: GltfEntry, name: str, default: float, channel: str, key: str = "") -> Any:
        """The fraction `name` + "Factor", times a channel of the texture `name` + "Texture" or `key`."""
        factor = _fraction(owner, f"{name}Factor", default)
        reference = self._reference(owner, key or f"{name}Texture") if factor else None
        return self._pictures.channel(reference, channel, factor) if reference else factor

    def _coverage(self, pbr: GltfEntry, alpha: float) -> Any:
        cutoff = self._entry.number("alphaCutoff", 0.5, least=0) if self.alpha_mode == "MASK" else 0
        if self.alpha_mode == "OPAQUE" or (self.alpha_mode == "MASK" and cutoff == 0):
            return 1.0
        reference = self._reference(pbr, "baseColorTexture") if alpha >= cutoff else None
        opacity = self._pictures.channel(reference, "a", alpha, cutoff) if reference else alpha
        return float(opacity >= cutoff) if cutoff and isinstance(opacity, float) else opacity

    def _emission(self) -> Any:
        entry = self._entry
        strength = entry.extension("KHR_materials_emissive_strength").number("emissiveStrength", 1, least=0)
        factor = entry.numbers("emissiveFactor", BLACK) * strength
        if factor.any() and entry.child("emissiveTexture") and not self._reference(entry, "emissiveTexture"):
            return BLACK  # The texture tells which parts glow, and without it all would.
        return self._color(entry, "emissiveTexture", factor)

    def _scattering(self, pbr: GltfEntry, color: Any, solid: bool) -> MetallicRoughness:
        specular, coat, volume, transmission, ior = (
            self._entry.extension(f"KHR_materials_{name}")
            for name in ("specular", "clearcoat", "volume", "transmission", "ior")
        )
        if "attenuationDistance" in volume and volume.numbers("attenuationColor", WHITE).min() < 1:
            volume.note("Its glass refracts, but absorbs nothing on the way. Tint it with the base colour.")
        if "clearcoatNormalTexture" in coat:
            coat.note("It is left out: the coat follows the normals of its base.", "clearcoatNormalTexture")
        given = {
            "base_color": color,
            "metallic": self._number(pbr, "metallic", 1, "b", "metallicRoughnessTexture"),
            "roughness": self._number(pbr, "roughness", 1, "g", "metallicRoughnessTexture"),
            "ior": min(ior.number("ior", 1.5, least=0) or LARGEST_IOR, LARGEST_IOR),
            "specular": self._number(specular, "specular", 1, "a"),
            "specular_color": self._color(
                specular, "specularColorTexture", specular.numbers("specularColorFactor", WHITE)
            ),
            "transmission": self._number(transmission, "transmission", 0, "r"),
            "solid": solid or volume.number("thicknessFactor", 0) > 0,
            "clearcoat": self._number(coat, "clearcoat", 0, "r"),
            "clearcoat_roughness": self._number(coat, "clearcoatRoughness", 0, "g"),
        }
        return MetallicRoughness.model_validate(given)

    def surface(self, is_mirrored: bool) -> dict[str, Any]:
        """Settings for a shape. `is_mirrored` is how its triangles show the normal map."""
        if is_mirrored not in self._surfaces:
            material: Any = self._base
            if self.normal_map:
                material = NormalMap(
                    material=material, texture=self._pictures.normals(self.normal_map, is_mirrored)
                )
            if self._opacity != 1.0:
                material = Masked(material=material, opacity=self._opacity)
            self._surfaces[is_mirrored] = {
                "material": material,
                "emission": self.emission,
                "emits_both_sides": self.emission is not None and self._entry.flag("doubleSided"),
            }
        return self._surfaces[is_mirrored]
