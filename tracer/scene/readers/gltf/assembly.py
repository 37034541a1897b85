"""The meshes of a glTF scene, placed: as instances where nodes share them, and otherwise as shapes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tracer.scene.assets.limits import MAX_TRIANGLES
from tracer.scene.base import MAX_COORDINATE
from tracer.scene.readers.gltf.accessors import Accessors
from tracer.scene.readers.gltf.container import GltfFile
from tracer.scene.readers.gltf.entries import REMEDY, GltfEntry
from tracer.scene.readers.gltf.materials import GltfMaterial
from tracer.scene.readers.gltf.nodes import NodeTree, copies
from tracer.scene.readers.gltf.pictures import Pictures
from tracer.scene.readers.gltf.primitives import MIRROR, Patch, flattened, read_patch
from tracer.scene.readers.gltf.support import blender_version, check_support
from tracer.scene.shapes import Group, Instance, Mesh

SUFFIXES = (".gltf", ".glb")
MAX_PLACED = 1_000_000
"""Shapes and instances."""
BLENDER_PLAIN = {
    "pbrMetallicRoughness": {
        "baseColorFactor": [0.8, 0.8, 0.8, 1],
        "metallicFactor": 0,
        "roughnessFactor": 0.5,
    }
}
"""How Cycles shows a mesh with no material. In glTF that is rough white metal."""
Piece = tuple[GltfEntry, Patch, GltfMaterial | None]
"""A primitive, its triangles and its material."""


def _dimensions(matrices: np.ndarray) -> np.ndarray:
    """How many of the three are left after each matrix."""
    sizes = np.linalg.svd(matrices[:, :3, :3], compute_uv=False)
    return np.asarray((sizes > np.maximum(1e-7 * sizes[:, :1], 1 / MAX_COORDINATE)).sum(axis=1))


class GltfModel:
    def __init__(self, path: Path) -> None:
        file = GltfFile(path)
        self.root, self.remarks = file.root, file.root.remarks
        check_support(self.root)
        with np.errstate(all="ignore"):  # A matrix that overflows is refused where it is used.
            self.tree = NodeTree(self.root)
        self._accessors, self._pictures = Accessors(file), Pictures(file)
        self._materials: dict[tuple[Any, ...], GltfMaterial] = {}
        self._pieces: dict[tuple[Any, ...], list[Piece]] = {}
        self._has_joints: dict[str, bool] = {}
        self._placed = self._triangles = 0
        self._plain = replace(self.root, values=BLENDER_PLAIN if blender_version(self.root) else {})
        self.scene = self._default_scene()
        self.has_solid_glass = bool(blender_version(self.root))
        """Blender's glass refracts, and is exported with nothing to say so."""

    def _default_scene(self) -> GltfEntry | None:
        if "scene" in self.root:
            return self.root.follow("scene", "scenes")
        return next(iter(self.root.children("scenes")), None)

    @property
    def emissions(self) -> list[Any]:
        """Those of the materials read so far that are meant as light."""
        return [m.emission for m in self._materials.values() if m.emission is not None and not m.is_unlit]

    @cached_property
    def nodes(self) -> list[tuple[GltfEntry, np.ndarray]]:
        """Those of the scene, each with its matrix. Choose the scene first."""
        return [(self.tree.nodes[n], self.tree.matrices[n]) for n in self.tree.shown(self.scene)]

    def _material(self, primitive: GltfEntry) -> GltfMaterial:
        attributes = primitive.child("attributes")
        entry = primitive.follow("material", "materials") if "material" in primitive else self._plain
        found = (
            re.fullmatch(r"TEXCOORD_([1-9]?[0-9])", key) for key in attributes.values if key in attributes
        )
        kind = frozenset(int(match[1]) for match in found if match), "COLOR_0" in attributes
        if (key := (entry.path, *kind)) not in self._materials:
            with self.remarks.gathering(entry.place()):
                self._materials[key] = GltfMaterial(entry, self._pictures, *kind, self.has_solid_glass)
            if key not in self._materials:  # So that the rest of the file is still checked.
                self._materials[key] = GltfMaterial(self._plain, self._pictures, *kind, False)
        return self._materials[key]

    def _is_skinned(self, node: GltfEntry) -> bool:
        if "skin" not in node:
            return False
        if (mesh := node.follow("mesh", "meshes")).path not in self._has_joints:
            parts = mesh.children("primitives")
            self._has_joints[mesh.path] = all("JOINTS_0" in part.child("attributes") for part in parts)
        return self._has_joints[mesh.path]

    def _joints(self, skin: GltfEntry) -> np.ndarray:
        joints = self.tree.matrices[skin.indices("joints", "nodes")]
        if "inverseBindMatrices" not in skin:
            return joints
        binding = self._accessors.rows(skin, "inverseBindMatrices", 16)
        if len(binding) < len(joints):
            raise skin.error(f"It has {len(joints)} joints, but {len(binding)} matrices. {REMEDY}")
        return np.asarray(joints @ binding[: len(joints)].reshape(-1, 4, 4).swapaxes(1, 2))

    def _piece(
        self, primitive: GltfEntry, node: GltfEntry, mesh: GltfEntry, dressed: bool
    ) -> Iterator[Piece]:
        material, wanted = self._material(primitive) if dressed else None, {"COLOR_0": "COLOR_0"}
        if material is None or material.coordinate_set is not None:
            wanted["TEXCOORD"] = f"TEXCOORD_{material.coordinate_set if material else 0}"
        if material and material.normal_map:
            wanted["TANGENT"] = "TANGENT"
        weighted = node if "weights" in node else mesh
        weights = weighted.numbers("weights", (0,) * len(weighted.items("weights")))
        joints = self._joints(node.follow("skin", "skins")) if self._is_skinned(node) else None
        if patch := read_patch(primitive, self._accessors, wanted, weights, joints):
            alpha = patch.attributes.get("COLOR_0", np.empty((0, 0)))[:, 3:]
            if material and material.alpha_mode != "OPAQUE" and (alpha < 0.999).any():
                primitive.note("The alpha of its vertex colours is left out. Bake it into a texture.")
            yield primitive, patch, material

    def _pieces_of(self, node: GltfEntry, dressed: bool) -> list[Piece]:
        """The same list for all nodes that show the same triangles."""
        mesh = node.follow("mesh", "meshes")
        key = mesh.path, repr(node.values.get("weights")), repr(node.values.get("skin")), dressed
        if key not in self._pieces:
            self._pieces[key] = []
            for primitive in mesh.children("primitives"):
                self._count(primitive, 1, 0)
                with self.remarks.gathering(primitive.place()):
                    self._pieces[key] += self._piece(primitive, node, mesh, dressed)
        return self._pieces[key]

    def _count(self, entry: GltfEntry, shapes: int, triangles: int) -> None:
        self._placed, self._triangles = self._placed + shapes, self._triangles + triangles
        if self._placed > MAX_PLACED or self._triangles > MAX_TRIANGLES:
            raise entry.error(
                f"The model is past the limit of {MAX_PLACED:,} shapes or {MAX_TRIANGLES:,} triangles. "
                "Split it."
            )

    def _meshes(self, pieces: list[Piece], baked: np.ndarray | None) -> list[Mesh]:
        """With a mirror, or a matrix that flattens, worked into their vertices."""
        meshes = []
        for primitive, patch, material in pieces:
            if baked is not None:
                self._accessors.spend(primitive, 16 * patch.faces.size)
                patch = patch.moved(baked) if baked is MIRROR else flattened(patch, baked)
            sides = patch.by_handedness(primitive) if material and material.normal_map else {False: patch}
            for is_mirrored, side in sides.items():
                with self.remarks.gathering(primitive.place()):
                    data, surface = side.data(), material.surface(is_mirrored) if material else {}
                    meshes.append(Mesh(data=data, face_normals=data.normals is None, **surface))
        return meshes

    def _place(self, node: GltfEntry, meshes: list[Mesh], matrices: np.ndarray, instanced: bool) -> list[Any]:
        shared = [mesh for mesh in meshes if instanced and len(matrices) > 1 and mesh.emission is None]
        apart = [mesh for mesh in meshes if not shared or mesh.emission is not None]
        triangles = [sum(len(mesh.triangles.faces) for mesh in some) for some in (shared, apart)]
        self._count(
            node, len(matrices) * (len(apart) + bool(shared)), triangles[0] + len(matrices) * triangles[1]
        )
        reach = max((mesh.triangles.reach for mesh in meshes), default=0)
        if np.abs(matrices[:, :3, :3]).max() * reach > MAX_COORDINATE:
            raise node.error(f"Its mesh reaches beyond {MAX_COORDINATE:g} units. Scale the model down.")
        shapes: list[Any] = [m.model_copy(update={"transform": matrix}) for matrix in matrices for m in apart]
        if shared:
            group = Group(shapes=tuple(shared))
            shapes += [Instance.model_construct(group=group, transform=matrix) for matrix in matrices]
        return shapes

    def _uses(
        self, transform: np.ndarray, dressed: bool
    ) -> Iterator[tuple[GltfEntry, list[Piece], np.ndarray]]:
        """For each mesh, the first node that shows it, its pieces, and the matrices of all its copies."""
        found: dict[int, tuple[GltfEntry, list[Piece], list[np.ndarray]]] = {}
        for node, matrix in self.nodes:
            if "mesh" in node:
                pieces = self._pieces_of(node, dressed)
                # Joints place a skinned mesh, and its own node does not (section 3.7.3.2).
                own = np.eye(4) if self._is_skinned(node) else matrix
                matrices = transform @ own @ copies(node, self._accessors)
                if not (np.abs(matrices) <= MAX_COORDINATE).all():
                    raise node.error(f"It lies beyond {MAX_COORDINATE:g} units. Scale the model down.")
                found.setdefault(id(pieces), (node, pieces, []))[2].append(matrices)
        return ((node, pieces, np.concatenate(matrices)) for node, pieces, matrices in found.values())

    def shapes(
        self, transform: np.ndarray, instanced: bool = True, dressed: bool = True
    ) -> list[Mesh | Instance]:
        """Without instances unless `instanced`, and without materials unless `dressed`."""
        shapes = []
        with np.errstate(all="ignore"):  # The scene model refuses what is not finite.
            for node, pieces, matrices in self._uses(transform, dressed):
                dimensions, is_mirrored = _dimensions(matrices), np.linalg.det(matrices) < 0
                if len(plain := matrices[(dimensions == 3) & ~is_mirrored]):
                    shapes += self._place(node, self._meshes(pieces, None), plain, instanced)
                if len(mirrored := matrices[(dimensions == 3) & is_mirrored]):
                    shapes += self._place(node, self._meshes(pieces, MIRROR), mirrored @ MIRROR, instanced)
                for matrix in matrices[dimensions == 2]:
                    shapes += self._place(node, self._meshes(pieces, matrix), np.eye(4)[None], instanced)
                if (dimensions < 2).any():
                    node.follow("mesh", "meshes").note("It is left out where a node scales it to nothing.")
        if not shapes and not self.remarks.problems:
            self.remarks.warn()
            raise self.root.error("Its scene has no triangles to show. Export it with a visible mesh.")
        return shapes
