"""Mitsuba's `.serialized` meshes, as laid out in its plugin reference: zlib streams and a closing index."""

import os
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tracer.scene.assets.limits import MAX_MESH_BYTES
from tracer.scene.assets.meshdata import NO_COLORS, MeshData, mend_normals

MAGIC = 0x041C
HAS_NORMALS, HAS_UVS, HAS_COLORS, IS_DOUBLE = 0x1, 0x2, 0x8, 0x2000
DAMAGED = "the file is damaged or cut short. Fetch or export it again"
MAX_NAME = 4096


class _Inflater:
    """Inflates no more than is asked for, so a small file cannot expand without bound."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.stream = file, zlib.decompressobj()

    def take(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            compressed = self.stream.unconsumed_tail or self.file.read(1 << 16)
            more = self.stream.decompress(compressed, size - len(data))
            if not more and (self.stream.eof or not compressed):
                raise ValueError(DAMAGED)
            data += more
        return data

    def rows(self, count: int, columns: int, code: str) -> np.ndarray:
        return np.frombuffer(self.take(count * columns * np.dtype(code).itemsize), code).reshape(
            count, columns
        )


def _seek_mesh(file: BinaryIO, index: int) -> int:
    """Move to the compressed data of one mesh, and return the format version."""
    magic, version = struct.unpack("<HH", file.read(4))
    if magic != MAGIC or version not in (3, 4):
        raise ValueError("this is not a Mitsuba .serialized file of version 3 or 4")
    if index > 0:
        entry = struct.Struct("<Q" if version == 4 else "<I")
        end = file.seek(-4, os.SEEK_END)
        (count,) = struct.unpack("<I", file.read(4))
        if count * entry.size > end:
            raise ValueError(DAMAGED)
        if index >= count:
            raise ValueError(f"shape_index is {index}, but the file's meshes run from 0 to {count - 1}")
        file.seek(end - (count - index) * entry.size)
        file.seek(min(entry.unpack(file.read(entry.size))[0] + 4, end))
    return int(version)


def parse_serialized(path: Path, index: int, attribute: str | None) -> MeshData:
    try:
        with path.open("rb") as file:
            version, data = _seek_mesh(file, index), _Inflater(file)
            (flags,) = struct.unpack("<I", data.take(4))
            if version == 4 and not any(data.take(1) == b"\0" for _ in range(MAX_NAME)):
                raise ValueError(DAMAGED)
            vertices, triangles = struct.unpack("<QQ", data.take(16))
            real = "<f8" if flags & IS_DOUBLE else "<f4"
            widths = [
                3,
                3 * bool(flags & HAS_NORMALS),
                2 * bool(flags & HAS_UVS),
                3 * bool(flags & HAS_COLORS),
            ]
            if vertices * sum(widths) * np.dtype(real).itemsize + triangles * 12 > MAX_MESH_BYTES:
                raise ValueError(f"the mesh would inflate past the limit of {MAX_MESH_BYTES >> 20} MB")
            positions, normals, uvs, colors = (
                data.rows(vertices, width, real) if width else None for width in widths
            )
            if attribute is not None and (colors is None or attribute not in ("", "vertex_color")):
                raise ValueError(f"the mesh has no {attribute}" if attribute else NO_COLORS)
            faces, colors = data.rows(triangles, 3, "<u4"), None if attribute is None else colors
            return MeshData.checked(positions, faces, mend_normals(normals), uvs, colors)
    except (struct.error, zlib.error):
        raise ValueError(DAMAGED) from None
