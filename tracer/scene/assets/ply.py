"""Stanford PLY as a mesh: polygons or triangle strips, with values on vertices, faces or corners."""

import re
from dataclasses import replace

import numpy as np

from tracer.scene.assets.images import decode_srgb
from tracer.scene.assets.meshdata import NO_COLORS, MeshData, mend_normals
from tracer.scene.assets.mtl import decoded
from tracer.scene.assets.ply_syntax import Element, parse_elements
from tracer.scene.assets.polygons import triangulate

UV_NAMES = ("u", "v"), ("s", "t"), ("texture_u", "texture_v"), ("texture_s", "texture_t")
COLOR_NAMES = ("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue")
SUFFIXES = (*COLOR_NAMES[:2], "xyz", "012", "123", "xxx", "rrr", "000", "111")
"""Mitsuba gathers `heat_x`, `heat_y` and `heat_z` into the attribute `heat`. One alone is a grey."""
PICTURE = re.compile(rb"(?i)[\r\n]comment[ \t]+TextureFile[ \t]+([^\r\n]+)")


def _names(element: Element, *choices: tuple[str, ...]) -> tuple[str, ...] | None:
    """The first choice whose properties all hold one number."""
    numbers = {name for name in element.values if element.properties[name][0] is None}
    return next((names for names in choices if set(names) <= numbers), None)


def _columns(element: Element, *choices: tuple[str, ...]) -> np.ndarray | None:
    names = _names(element, *choices)
    return None if names is None else np.column_stack([element.values[name] for name in names])


def _colors(element: Element) -> np.ndarray | None:
    """As in pictures, whole numbers are sRGB-encoded and fractions are linear."""
    if (names := _names(element, *COLOR_NAMES)) is None:
        return None
    values, kind = np.column_stack([element.values[name] for name in names]), element.properties[names[0]][1]
    if kind.startswith("f") and not (values.max() > 1 and (values == np.floor(values)).all()):
        return values
    return decode_srgb(np.maximum(values / (65535 if kind == "u2" or values.max() > 255 else 255), 0))


def _vertex_lists(element: Element) -> tuple[np.ndarray, np.ndarray]:
    """All the vertex numbers, and how many each row has."""
    name = next((name for name in ("vertex_indices", "vertex_index") if name in element.lengths), None)
    if name is None:
        return np.empty(0, np.int32), np.empty(0, np.int64)
    indices = element.values[name]
    if indices.dtype.kind == "f" and not ((indices == np.floor(indices)) & (abs(indices) < 2**32)).all():
        raise ValueError("a face has a vertex number that is not a whole number")
    return indices.astype(np.int32 if indices.dtype == np.int32 else np.int64, copy=False), element.lengths[
        name
    ]


def _unstrip(indices: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """-1 restarts a strip, and every second triangle of a strip is wound the other way."""
    indices = np.insert(indices, np.cumsum(lengths), -1)
    position = np.arange(len(indices))
    odd = ((position - np.maximum.accumulate(np.where(indices == -1, position, -1))) % 2 == 0)[:-2]
    a, b, c = indices[:-2], indices[1:-1], indices[2:]
    faces = np.column_stack([np.where(odd, b, a), np.where(odd, a, b), c])
    return faces[(faces != -1).all(axis=1)]


def _with_corner_values(mesh: MeshData, field: str, values: np.ndarray) -> MeshData:
    """Set `uvs` or `colors` from a row for each corner. A vertex whose corners disagree is split."""
    vertices, values = mesh.faces.flatten(), values.astype(np.float32)
    usual = np.zeros((len(mesh.positions), values.shape[1]), np.float32)
    usual[vertices] = values
    differs = (usual[vertices] != values).any(axis=1)
    pairs = np.column_stack([vertices[differs], values[differs]])
    copies, numbers = np.unique(pairs, axis=0, return_inverse=True)
    vertices[differs] = len(usual) + numbers.ravel()
    origins = np.concatenate([np.arange(len(usual)), copies[:, 0]]).astype(np.int32)
    rows = {name: getattr(mesh, name) for name in ("positions", "normals", "uvs", "colors")}
    rows = {name: None if old is None else old[origins] for name, old in rows.items()}
    split = MeshData.checked(
        faces=vertices.reshape(-1, 3), **rows | {field: np.vstack([usual, copies[:, 1:]])}
    )
    if mesh.twins is not None:
        return replace(split, twins=mesh.twins[origins])
    return replace(split, twins=origins if len(copies) else None)


class PlyFile:
    """Raises ValueError."""

    def __init__(self, content: bytes) -> None:
        elements, header = parse_elements(content)
        self.vertex, self.face, strips = (
            elements.get(name, Element(0)) for name in ("vertex", "face", "tristrips")
        )
        self.pictures = [decoded(name).strip().strip('"') for name in PICTURE.findall(header)]
        if (positions := _columns(self.vertex, ("x", "y", "z"))) is None:
            raise ValueError("the file has no vertices with x, y and z")
        self.positions, self.strips = positions, _unstrip(*_vertex_lists(strips)).astype(np.int64)
        self.vertices, self.corner_counts = _vertex_lists(self.face)

    def _per_corner(self, values: np.ndarray) -> np.ndarray:
        if len(self.strips):
            raise ValueError("triangle strips cannot be mixed with values on faces. Export only faces")
        return np.repeat(values, self.corner_counts, axis=0)

    def _corner_uvs(self) -> np.ndarray | None:
        """MeshLab's `texcoord` lists. A face without a picture may have an empty one."""
        if "texcoord" not in self.face.lengths or not self.face.values["texcoord"].any():
            return None
        lengths = self.face.lengths["texcoord"]
        if (wrong := (lengths != 0) & (lengths != 2 * self.corner_counts)).any():
            raise ValueError(
                f"face {wrong.argmax()} needs two texcoord numbers for each corner. Export it again"
            )
        uvs = np.zeros((len(self.vertices), 2), np.float32)
        with np.errstate(over="ignore"):
            uvs[self._per_corner(lengths != 0)] = self.face.values["texcoord"].reshape(-1, 2)
        return uvs

    def has_colors(self) -> bool:
        return any(_names(element, *COLOR_NAMES) for element in (self.vertex, self.face))

    def _attribute(self, attribute: str) -> tuple[Element, np.ndarray]:
        """By Mitsuba's name for it, such as `face_color`, or "" for whichever colours there are."""
        if not attribute:
            if not self.has_colors():
                raise ValueError(NO_COLORS)
            attribute = "vertex_color" if _names(self.vertex, *COLOR_NAMES) else "face_color"
        owner, _, name = attribute.partition("_")
        element = self.face if owner == "face" else self.vertex
        choices = [tuple(f"{name}_{suffix}" for suffix in suffixes) for suffixes in SUFFIXES]
        values = _colors(element) if name == "color" else None
        if values is None and (values := _columns(element, *choices, (name,) * 3)) is None:
            raise ValueError(
                f"the mesh has no {attribute}. Its {owner} properties are {list(element.properties)}"
            )
        return element, values

    def faces_by_picture(self) -> dict[str, np.ndarray | None]:
        """A mask over the faces, or None for all, for each `TextureFile`. "" stands for no picture."""
        if not self.pictures or (self._corner_uvs() is None and not _names(self.vertex, *UV_NAMES)):
            return {"": None}
        if not _names(self.face, ("texnumber",)):
            return {self.pictures[0]: None}
        numbers = self.face.values["texnumber"]
        known = np.isin(numbers, np.arange(len(self.pictures)))
        names = np.array([*self.pictures, ""])[np.where(known, numbers, -1).astype(int)]
        return {str(name): names == name for name in np.unique(names)}

    def mesh(self, wanted_faces: np.ndarray | None = None, attribute: str | None = None) -> MeshData:
        corners = triangulate(self.corner_counts, self.vertices, self.positions)
        if wanted_faces is not None:
            corners = corners[self._per_corner(wanted_faces)[corners[:, 0]]]
        faces = self.vertices[corners]
        owner, colors = (None, None) if attribute is None else self._attribute(attribute)
        mesh = MeshData.checked(
            self.positions,
            np.concatenate([faces, self.strips]) if len(self.strips) else faces,
            mend_normals(_columns(self.vertex, ("nx", "ny", "nz"))),
            _columns(self.vertex, *UV_NAMES),
            colors if owner is self.vertex else None,
        )
        if (uvs := self._corner_uvs()) is not None:
            mesh = _with_corner_values(mesh, "uvs", uvs[corners.ravel()])
        if colors is not None and owner is self.face:
            mesh = _with_corner_values(mesh, "colors", self._per_corner(colors)[corners.ravel()])
        return mesh
