"""Wavefront OBJ, parsed in bulk with NumPy.

The mesh libraries either reorder and drop the file's normals or are too slow for scenes of hundreds of
files, and none of them names the line that is wrong.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tracer.scene.assets.images import decode_srgb
from tracer.scene.assets.meshdata import NO_COLORS, MeshData, mend_normals
from tracer.scene.assets.mtl import decoded
from tracer.scene.assets.polygons import triangulate

ATTRIBUTES = {b"v": ("vertex", 3), b"vt": ("texture coordinate", 2), b"vn": ("normal", 3)}
CORNERS = re.compile(rb"(?:-?\d{1,18}(?:/(?:-?\d{1,18})?){0,2}(?:\s+|$)){3,}")
COLORED_VERTEX = re.compile(rb"\nv(?:[ \t]++[^\s#]++){6}")
UNPAINTED = 0.5
IS_BLANK = np.isin(np.arange(256), list(b" \t"))


def _table(lines: list[bytes], columns: range) -> np.ndarray:
    """Those columns of each line, whose keyword is column 0, with NaN where they cannot be read."""
    if not lines:
        return np.empty((0, len(columns)), np.float32)
    with suppress(ValueError):
        return np.loadtxt(lines, np.float32, usecols=columns, ndmin=2)
    values = np.full((len(lines), len(columns)), np.nan, np.float32)
    for row, line in zip(values, lines, strict=True):
        words = line.partition(b"#")[0].split()
        if len(words) >= columns.stop:
            with suppress(ValueError), np.errstate(over="ignore"):
                row[:] = [float(words[column]) for column in columns]
    return values


class ObjFile:
    """Raises ValueError with a line number."""

    def __init__(self, content: bytes) -> None:
        text = b"\n" + content.removeprefix(BOM_UTF8)
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\0" in text:
            raise ValueError("this is not plain text. Save it as UTF-8")
        # One byte is found far faster than two, so each search starts with the rarer.
        if b"#" in text and b".#" in text:  # Older Windows programs print NaN as -1.#IND00.
            text = re.sub(rb"-?1\.#(?:IND|INF|QNAN|SNAN)\d*", b"nan", text)
        if b"\\" in text:
            text = text.replace(b"\\\n", b" ")
        self._index(text + b"\n")
        if IS_BLANK[self._initials].any():
            self._index(re.sub(rb"\n[ \t]+", b"\n", self.text))
        self._read_faces()

    def _index(self, text: bytes) -> None:
        self.text, self._characters = text, np.frombuffer(text, np.uint8)
        self._breaks = np.flatnonzero(self._characters == ord("\n"))
        self._initials = self._characters[self._breaks[:-1] + 1]

    def _line_numbers(self, keyword: bytes) -> np.ndarray:
        numbers = np.flatnonzero(self._initials == keyword[0])
        for place, letter in enumerate(keyword[1:], 2):
            numbers = numbers[self._characters[self._breaks[numbers] + place] == letter]
        return numbers[IS_BLANK[self._characters[self._breaks[numbers] + (len(keyword) + 1)]]]

    def _block(self, keyword: bytes) -> bytes:
        """Its whole lines, each after a line break. They come in long runs, which are copied in one step."""
        if not len(numbers := self._line_numbers(keyword)):
            return b""
        ends = np.flatnonzero(numbers[1:] != numbers[:-1] + 1).tolist()
        firsts, lasts = numbers[[0, *(end + 1 for end in ends)]], numbers[[*ends, -1]]
        runs = map(slice, self._breaks[firsts].tolist(), self._breaks[lasts + 1].tolist())
        return b"".join([self.text[run] for run in runs])

    def _lines(self, keyword: bytes) -> list[bytes]:
        return self._block(keyword).split(b"\n")[1:]

    def statements(self, keyword: bytes) -> list[bytes]:
        """What follows the keyword on each of its lines."""
        return [line[len(keyword) :].lstrip(b" \t") for line in self._lines(keyword)]

    def _offsets(self, keyword: bytes) -> np.ndarray:
        return self._breaks[self._line_numbers(keyword)]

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
        lines = self._lines(keyword)
        if keyword == b"vt" and lines and len(lines[0].split()) == 2:
            lines = [line + b" 0" for line in lines]
        return _table(lines, range(1, 1 + ATTRIBUTES[keyword][1]))

    def _read_faces(self) -> None:
        """Sets `corners`, rows of the file's v/vt/vn numbers with 0 for none, and `corner_counts`."""
        if not (block := self._block(b"f")):
            raise ValueError("the mesh has no faces. Export it with its triangles")
        text = block.replace(b"\nf", b"\n ")[1:] + b"\n"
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
        if parts.min() == parts.max():
            self.corners[:, : parts[0]] = numbers.reshape(len(starts), -1)
        else:
            self.corners[np.arange(3) < parts[:, None]] = numbers

    @cached_property
    def _face_of_corner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.corner_counts)), self.corner_counts)

    def _attribute(self, keyword: bytes, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The values after a row of zeros, and each corner's row in them."""
        if keyword != b"v" and not rows.any():
            return None
        (name, columns), values = ATTRIBUTES[keyword], self._numbers(keyword)
        if keyword != b"v" and not len(values):  # Stripping a file of them often leaves their numbers behind.
            return None
        absent = (rows == 0) & (keyword != b"v")
        if rows.min() < 0:
            so_far = np.searchsorted(self._offsets(keyword), self._offsets(b"f"))[self._face_of_corner]
            rows = np.where(rows < 0, so_far + rows + 1, rows)
        dangling = ((rows < 1) & ~absent) | (rows > len(values))
        values = np.concatenate([np.zeros((1, columns), np.float32), values])
        if keyword == b"vn":  # Normals can be computed, so bad ones are left for `mend_normals`.
            unknown = np.full((1, columns), np.nan, np.float32)
            return np.concatenate([values, unknown]), np.where(dangling, len(values), rows)
        if dangling.any():
            complaint = f"uses a {name} that does not exist: the file has {len(values) - 1}"
            raise self._fault(b"f", self._face_of_corner[dangling.argmax()], complaint)
        if not np.isfinite(values).all() and (unreadable := ~np.isfinite(values).all(axis=1)[rows]).any():
            complaint = f"is not a {name}: it needs {columns} finite numbers, with points for decimals"
            raise self._fault(keyword, rows[unreadable].min() - 1, complaint)
        return values, rows

    @cached_property
    def _attributes(self) -> list[Any]:
        """Positions, uvs and normals."""
        return [self._attribute(*pair) for pair in zip(ATTRIBUTES, self.corners.T, strict=True)]

    @cached_property
    def _triangles(self) -> np.ndarray:
        positions, vertices = self._attributes[0]
        return triangulate(self.corner_counts, vertices, positions)

    @cached_property
    def _colors(self) -> np.ndarray | None:
        """From `v x y z r g b`, in the rows of the positions. NaN for a vertex that has none."""
        if not COLORED_VERTEX.search(self.text):
            return None
        encoded = np.vstack([np.full((1, 3), np.nan), _table(self._lines(b"v"), range(4, 7))])
        # Exporters write the sRGB values that they display, a few of them as bytes.
        return decode_srgb(np.clip(encoded / (255 if (encoded >= 2).any() else 1), 0, 1))

    def has_colors(self, wanted_faces: np.ndarray | None = None) -> bool:
        if self._colors is None:
            return False
        vertices = self._attributes[0][1]
        used = vertices if wanted_faces is None else vertices[wanted_faces[self._face_of_corner]]
        return bool(np.isfinite(self._colors[used]).any())

    def mesh(self, wanted_faces: np.ndarray | None = None, attribute: str | None = None) -> MeshData:
        """Corners that agree in position, uv and normal become one vertex."""
        corners = self._triangles
        if wanted_faces is not None:
            corners = corners[wanted_faces[self._face_of_corner[corners[:, 0]]]]
        corners = corners.ravel()
        present = [pair for pair in self._attributes if pair is not None]
        key, size = present[0][1][corners], len(present[0][0])
        for values, rows in present[1:]:
            if not np.array_equal(rows, present[0][1]):
                distinct, key = np.unique(key * len(values) + rows[corners], return_inverse=True)
                size = len(distinct)
        example = np.full(size, -1)
        example[key] = corners
        used = example >= 0
        example = example[used]
        positions, uvs, normals = (a and a[0].take(a[1][example], axis=0) for a in self._attributes)
        colors = None
        if attribute is not None:
            if self._colors is None or attribute not in ("", "vertex_color"):
                raise ValueError(f"the mesh has no {attribute}" if attribute else NO_COLORS)
            colors = np.nan_to_num(self._colors[present[0][1][example]], nan=UNPAINTED)
        faces = (np.cumsum(used) - 1)[key].reshape(-1, 3)
        return MeshData.checked(positions, faces, mend_normals(normals), uvs, colors)

    def faces_of_group(self, index: int) -> np.ndarray:
        """A mask over the faces. As in Mitsuba 0.6, each `g` or `usemtl` after a face starts a new group."""
        starts = [match.start() for match in re.finditer(rb"\n(?:g|usemtl)(?=\s)", self.text)]
        groups, numbers = np.unique(np.searchsorted(starts, self._offsets(b"f")), return_inverse=True)
        if index >= len(groups):
            raise ValueError(f"shape_index is {index}, but the file's groups run from 0 to {len(groups) - 1}")
        return np.asarray(numbers == index)

    def faces_by_material(self, group: int | None = None) -> dict[str, np.ndarray]:
        """A mask over the faces for each `usemtl` name in use. Faces before the first have the name ""."""
        names = ["", *(decoded(name).strip() for name in self.statements(b"usemtl"))]
        distinct, numbers = np.unique(names, return_inverse=True)
        current = numbers[np.searchsorted(self._offsets(b"usemtl"), self._offsets(b"f"))]
        wanted = np.full(len(current), True) if group is None else self.faces_of_group(group)
        return {str(distinct[number]): wanted & (current == number) for number in np.unique(current[wanted])}
