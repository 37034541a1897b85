"""Wavefront OBJ, parsed in bulk with NumPy.

The mesh libraries either reorder and drop the file's normals or are too slow for scenes of hundreds of
files, and none of them names the line that is wrong.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cached_property

import numpy as np

from tracer.scene.assets.meshdata import MeshData, triangulate

ATTRIBUTES = {b"v": ("vertex", 3), b"vt": ("texture coordinate", 2), b"vn": ("normal", 3)}
CORNERS = re.compile(rb"(?:-?\d{1,18}(?:/(?:-?\d{1,18})?){0,2}(?:\s+|$)){3,}")


def _statement(keyword: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"\n" + keyword + rb"[ \t]+(.*)")


class ObjFile:
    """Raises ValueError with a line number."""

    def __init__(self, content: bytes) -> None:
        text = b"\n" + content.removeprefix(BOM_UTF8)
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\0" in text:
            raise ValueError("this is not plain text. Save it as UTF-8")
        if b"\\\n" in text:
            text = text.replace(b"\\\n", b" ")
        self.text = re.sub(rb"\n[ \t]+", b"\n", text) if b"\n " in text or b"\n\t" in text else text
        self._read_faces()

    def statements(self, keyword: bytes) -> list[bytes]:
        return _statement(keyword).findall(self.text)

    def _offsets(self, keyword: bytes) -> np.ndarray:
        return np.fromiter((match.start() for match in _statement(keyword).finditer(self.text)), np.int64)

    def _fault(self, keyword: bytes, ordinal: int, complaint: str) -> ValueError:
        line = self.text.count(b"\n", 0, self._offsets(keyword)[ordinal] + 1)
        shown = (keyword + b" " + self.statements(keyword)[ordinal][:60]).decode(errors="replace")
        return ValueError(f"line {line}: {shown!r} {complaint}")

    def _first_failing(
        self, keyword: bytes, is_sound: Callable[[bytes], object], complaint: str
    ) -> ValueError:
        lines = (line.partition(b"#")[0].strip() for line in self.statements(keyword))
        return self._fault(
            keyword, next((n for n, line in enumerate(lines) if not is_sound(line)), 0), complaint
        )

    def _numbers(self, keyword: bytes) -> np.ndarray:
        lines, (name, columns) = self.statements(keyword), ATTRIBUTES[keyword]
        if keyword == b"vt" and lines and len(lines[0].split()) == 1:
            lines = [line + b" 0" for line in lines]

        def parse(rows: list[bytes]) -> np.ndarray | None:
            try:
                values = np.loadtxt([b"0 0 0", *rows], np.float32, usecols=range(columns), ndmin=2)[1:]
            except ValueError:
                return None
            return values if len(values) == len(rows) and np.isfinite(values).all() else None

        values = parse(lines)
        if values is None:
            complaint = f"is not a {name}: it needs {columns} finite numbers, with points for decimals"
            raise self._first_failing(keyword, lambda line: parse([line]) is not None, complaint)
        return values

    def _read_faces(self) -> None:
        """Sets `corners`, rows of the file's v/vt/vn numbers with 0 for none, and `corner_counts`."""
        lines = self.statements(b"f")
        if not lines:
            raise ValueError("the mesh has no faces. Export it with its triangles")
        text = b" " + b"\n".join(lines) + b"\n"
        text = re.sub(rb"#.*", b"", text) if b"#" in text else text
        text = text.replace(b"//", b"/0/").replace(b"/ ", b"/0 ").replace(b"/\n", b"/0\n")
        characters = np.frombuffer(text, np.uint8)
        blank = characters <= ord(" ")
        starts = np.flatnonzero(blank[:-1] & ~blank[1:]) + 1
        self.corner_counts = np.diff(
            np.searchsorted(starts, np.flatnonzero(characters == ord("\n"))), prepend=0
        )
        try:
            numbers = np.fromstring(text.replace(b"/", b" "), np.int64, sep=" ")
            parts = np.add.reduceat(characters == ord("/"), starts, dtype=np.int32) + 1
            sound = self.corner_counts.min() >= 3 and parts.max() <= 3 and parts.sum() == len(numbers)
        except ValueError:
            sound = False
        if not sound:
            complaint = "is not a face: it needs three or more corners such as 1, 1/2 or 1/2/3"
            raise self._first_failing(b"f", CORNERS.fullmatch, complaint)
        self.corners = np.zeros((len(starts), 3), np.int64)
        self.corners[np.arange(3) < parts[:, None]] = numbers

    @cached_property
    def _face_of_corner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.corner_counts)), self.corner_counts)

    @cached_property
    def _attributes(self) -> list[tuple[np.ndarray, np.ndarray] | None]:
        """For positions, uvs and normals: the values after a row of zeros, and each corner's row in them."""
        found: list[tuple[np.ndarray, np.ndarray] | None] = []
        for keyword, rows in zip(ATTRIBUTES, self.corners.T, strict=True):
            if keyword != b"v" and not rows.any():
                found.append(None)
                continue
            values, absent = self._numbers(keyword), (rows == 0) & (keyword != b"v")
            if rows.min() < 0:
                so_far = np.searchsorted(self._offsets(keyword), self._offsets(b"f"))[self._face_of_corner]
                rows = np.where(rows < 0, so_far + rows + 1, rows)
            if (wrong := ((rows < 1) & ~absent) | (rows > len(values))).any():
                complaint = f"uses a {ATTRIBUTES[keyword][0]} that does not exist: the file has {len(values)}"
                raise self._fault(b"f", self._face_of_corner[wrong.argmax()], complaint)
            found.append((np.vstack([np.zeros_like(values[:1]), values]), rows))
        return found

    def mesh(self, wanted_faces: np.ndarray | None = None) -> MeshData:
        """Corners that agree in position, uv and normal become one vertex."""
        corners = triangulate(self.corner_counts)
        if wanted_faces is not None:
            corners = corners[wanted_faces[self._face_of_corner[corners[:, 0]]]]
        corners = corners.ravel()
        present = [attribute for attribute in self._attributes if attribute is not None]
        key, size = present[0][1][corners], len(present[0][0])
        for values, rows in present[1:]:
            if not np.array_equal(rows, present[0][1]):
                distinct, key = np.unique(key * len(values) + rows[corners], return_inverse=True)
                size = len(distinct)
        example = np.full(size, -1)
        example[key] = corners
        used = example >= 0
        positions, uvs, normals = (a and a[0][a[1][example[used]]] for a in self._attributes)
        return MeshData.checked(positions, (np.cumsum(used) - 1)[key].reshape(-1, 3), normals, uvs)

    def faces_by_material(self) -> dict[bytes, np.ndarray]:
        """A mask over the faces for each `usemtl` name in use. Faces before the first have the name b""."""
        names = [b"", *(name.strip() for name in self.statements(b"usemtl"))]
        distinct, numbers = np.unique(names, return_inverse=True)
        current = numbers[np.searchsorted(self._offsets(b"usemtl"), self._offsets(b"f"))]
        return {bytes(distinct[number]): current == number for number in np.unique(current)}
