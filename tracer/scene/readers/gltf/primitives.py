"""The triangles of a primitive, posed as stored: with default morph weights, and joints at rest."""

from dataclasses import dataclass, replace
from itertools import count, takewhile

import numpy as np

from tracer.scene.assets.meshdata import MeshData, mend_normals
from tracer.scene.readers.gltf.accessors import Accessors
from tracer.scene.readers.gltf.entries import GltfEntry

MODES = dict(enumerate(("points", "lines", "lines", "lines", "triangles", "strip", "fan")))
MIRROR = np.diag([-1.0, 1, 1, 1])
BYTES_PER_CORNER = 16
"""Roughly, of an index and its share of a vertex."""


def _moved_normals(normals: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """By the inverse transpose, up to length. Cofactors serve even where `axes` flatten space."""
    x, y, z = np.moveaxis(axes, -1, 0)
    moved = (
        normals[:, :1] * np.cross(y, z) + normals[:, 1:2] * np.cross(z, x) + normals[:, 2:] * np.cross(x, y)
    )
    moved *= np.where(np.linalg.det(axes) < 0, -1, 1)[..., None]
    return moved / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-300)


@dataclass(frozen=True)
class Patch:
    """Triangles that share one material, with only the vertices that they use."""

    faces: np.ndarray
    attributes: dict[str, np.ndarray]
    """By their names in glTF, except that the one set of coordinates is TEXCOORD."""

    def only(self, faces: np.ndarray) -> "Patch":
        used, renumbered = _in_use(faces, len(self.attributes["POSITION"]))
        return Patch(renumbered, {name: rows[used] for name, rows in self.attributes.items()})

    def moved(self, matrix: np.ndarray) -> "Patch":
        """By one matrix, or one for each vertex. The front of a triangle stays its front in a mirror."""
        axes, moved = matrix[..., :3, :3], dict(self.attributes)
        is_mirrored = np.mean(np.linalg.det(axes) < 0) > 0.5
        moved["POSITION"] = np.einsum("...ij,...j->...i", axes, moved["POSITION"]) + matrix[..., :3, 3]
        if "NORMAL" in moved:
            moved["NORMAL"] = _moved_normals(moved["NORMAL"], axes)
        if (tangents := moved.get("TANGENT")) is not None:
            along = np.einsum("...ij,...j->...i", axes, tangents[:, :3])
            moved["TANGENT"] = np.column_stack([along, -tangents[:, 3] if is_mirrored else tangents[:, 3]])
        return Patch(self.faces[:, [0, 2, 1]] if is_mirrored else self.faces, moved)

    def data(self) -> MeshData:
        colors = self.attributes.get("COLOR_0")
        return MeshData.checked(
            self.attributes["POSITION"],
            self.faces,
            mend_normals(self.attributes.get("NORMAL")),
            self.attributes.get("TEXCOORD"),
            None if colors is None else np.clip(colors[:, :3], 0, 1),
        )

    def by_handedness(self, primitive: GltfEntry) -> dict[bool, "Patch"]:
        """Apart, under True, the triangles on which a picture is seen in a mirror.

        The renderer takes a normal map's green to lie anticlockwise of its red, and there it lies clockwise.
        """
        a, b, c = self.attributes["TEXCOORD"][self.faces.T]
        (u_b, v_b), (u_c, v_c) = (b - a).T, (c - a).T
        is_mirrored = u_b * v_c - v_b * u_c > 0  # Since v runs down the picture.
        if "TANGENT" in self.attributes and "NORMAL" in self.attributes:
            tangents = self.attributes["TANGENT"][self.faces[:, 0]]
            a, b, c = self.attributes["POSITION"][self.faces.T]
            along_u = ((b - a) * v_c[:, None] - (c - a) * v_b[:, None]) * np.where(is_mirrored, 1, -1)[
                :, None
            ]
            lengths = np.linalg.norm(along_u, axis=1) * np.linalg.norm(tangents[:, :3], axis=1)
            if np.mean((along_u * tangents[:, :3]).sum(axis=1) < 0.7 * lengths) > 0.25:
                primitive.note("Its tangents do not run along u, but its normal map is laid along u.")
            is_mirrored = tangents[:, 3] < 0
        if is_mirrored.all() or not is_mirrored.any():
            return {bool(is_mirrored[0]): self}
        return {side: self.only(self.faces[is_mirrored == side]) for side in (False, True)}


def _in_use(faces: np.ndarray, vertex_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices that these faces use, and the faces counted among those. Primitives may share a buffer."""
    if faces.size < vertex_count // 8:
        used, renumbered = np.unique(faces, return_inverse=True)
        return used, renumbered.reshape(-1, 3)
    is_used = np.zeros(vertex_count, bool)
    is_used[faces] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[faces]


def _faces(primitive: GltfEntry, mode: str, vertex_count: int, accessors: Accessors) -> np.ndarray:
    """glTF 2.0, section 3.7.2.1."""
    if "indices" in primitive:
        corners = accessors.indices(primitive, "indices", 1, vertex_count)[:, 0]
    else:
        corners = np.arange(vertex_count)
    accessors.spend(primitive, BYTES_PER_CORNER * len(corners) * (1 if mode == "triangles" else 3))
    if mode == "triangles":
        if len(corners) % 3:
            primitive.note("Its last triangle lacks a corner, and is left out.")
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    steps = np.arange(len(corners) - 2)
    if mode == "fan":
        return corners[np.column_stack([steps + 1, steps + 2, 0 * steps])]
    return corners[np.column_stack([steps, steps + 1 + steps % 2, steps + 2 - steps % 2])]


def _skinning(
    attributes: GltfEntry, joints: np.ndarray, used: np.ndarray, total: int, accessors: Accessors
) -> np.ndarray:
    """A matrix for each vertex: the blend of its joints' (section 3.7.3)."""
    blend = np.zeros((len(used), 4, 4))
    for number in takewhile(lambda n: n == 0 or f"JOINTS_{n}" in attributes, count()):
        accessors.spend(attributes, 32 * len(used))
        chosen = accessors.indices(attributes, f"JOINTS_{number}", 4, len(joints), total)[used]
        weights = accessors.rows(attributes, f"WEIGHTS_{number}", 4, count=total)[used]
        for slot in range(4):
            blend += joints[chosen[:, slot]] * weights[:, slot, None, None]
    blend[blend[:, 3, 3] == 0] = joints[0]
    return blend / blend[:, 3:, 3:]


def read_patch(
    primitive: GltfEntry,
    accessors: Accessors,
    wanted: dict[str, str],
    weights: np.ndarray,
    joints: np.ndarray | None,
) -> Patch | None:
    """`wanted` maps a `Patch`'s optional attributes to the file's. None if there are no triangles."""
    mode, attributes = primitive.choice("mode", MODES, 4), primitive.child("attributes")
    if mode in ("points", "lines"):
        primitive.note(f"It is made of {mode}, which have no surface and are left out.")
        return None
    total = len(accessors.rows(attributes, "POSITION", 3)) if "POSITION" in attributes else 0
    if not total or not len(faces := _faces(primitive, mode, total, accessors)):
        primitive.note("It has no triangles, and is left out.")
        return None
    used, faces = _in_use(faces, total)
    widths = {"POSITION": (3,), "NORMAL": (3,), "TANGENT": (4, 3), "TEXCOORD": (2,), "COLOR_0": (3, 4)}
    patch = Patch(faces, {})
    for name, key in ({"POSITION": "POSITION", "NORMAL": "NORMAL"} | wanted).items():
        if key not in attributes:
            continue
        own_widths = (4,) if name == "TANGENT" else widths[name]
        rows = accessors.rows(attributes, key, *own_widths, count=total)[used].astype(np.float32, copy=False)
        for target, weight in zip(primitive.children("targets"), weights, strict=False):
            if weight and key in target:
                accessors.spend(target, rows.size)
                change = accessors.rows(target, key, *widths[name], count=total)[used, : rows.shape[1]]
                rows[:, : change.shape[1]] += weight * change
        patch.attributes[name] = rows
    if joints is not None:
        return patch.moved(_skinning(attributes, joints, used, total, accessors))
    return patch


def flattened(patch: Patch, matrix: np.ndarray) -> Patch:
    """Moved by a matrix that has no inverse. What is left lies in a plane, so it is shaded flat."""
    kept = {name: rows for name, rows in patch.attributes.items() if name != "NORMAL"}
    return replace(patch, attributes=kept).moved(matrix)
