"""Accessors as arrays: strides, sparse values and normalised integers (glTF 2.0, section 3.6.2)."""

import numpy as np

from tracer.basics.memory import check_fits
from tracer.scene.assets.limits import MAX_MESH_BYTES
from tracer.scene.readers.gltf.container import GltfFile
from tracer.scene.readers.gltf.entries import REMEDY, GltfEntry

INDEX_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4"}
COMPONENT_TYPES = {5120: "i1", 5122: "<i2", 5126: "<f4", **INDEX_TYPES}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MAX_UNSTORED = 1 << 24
"""Elements of an accessor with no buffer view, whose count the size of the file does not bound."""


class Accessors:
    def __init__(self, file: GltfFile) -> None:
        self._file = file
        self._arrays: dict[str, np.ndarray] = {}
        self._bytes = 0

    def _stored(self, entry: GltfEntry, count: int, width: int, component: np.dtype) -> np.ndarray:
        view = entry.follow("bufferView", "bufferViews")
        content, start, size = self._file.view(view), entry.whole("byteOffset", 0), width * component.itemsize
        stride = view.whole("byteStride", 0) or size
        if not size <= stride <= 252:
            raise view.error(f"{entry.path} needs {size} to 252 bytes, not {stride}. {REMEDY}", "byteStride")
        if count == 0:
            return np.empty((0, width), component)
        if (end := start + stride * (count - 1) + size) > len(content):
            raise entry.error(
                f"Its {count:,} elements end at byte {end:,}, but {view.path} has {len(content):,}. {REMEDY}"
            )
        return np.ndarray((count, width), component, content, start, (stride, component.itemsize))

    def _with_sparse_values(self, rows: np.ndarray, sparse: GltfEntry) -> np.ndarray:
        count, indices = sparse.whole("count"), sparse.child("indices")
        changed = self._stored(indices, count, 1, np.dtype(indices.choice("componentType", INDEX_TYPES)))
        if count and changed.max() >= len(rows):
            raise indices.error(f"It names element {changed.max()} of only {len(rows):,}. {REMEDY}")
        rows = rows.copy()
        rows[changed[:, 0]] = self._stored(sparse.child("values"), count, rows.shape[1], rows.dtype)
        return rows

    def _decode(self, accessor: GltfEntry) -> np.ndarray:
        count, width = accessor.whole("count"), accessor.choice("type", WIDTHS)
        component = np.dtype(accessor.choice("componentType", COMPONENT_TYPES))
        if "bufferView" in accessor:
            rows = self._stored(accessor, count, width, component)
        elif count <= MAX_UNSTORED:
            rows = np.zeros((count, width), component)
        else:
            raise accessor.error(
                f"{count:,} elements with no data are past the limit of {MAX_UNSTORED:,}. {REMEDY}"
            )
        self.spend(accessor, 4 * rows.size)
        if sparse := accessor.child("sparse"):
            rows = self._with_sparse_values(rows, sparse)
        if accessor.flag("normalized") and component.kind != "f":
            return np.maximum(rows / np.float32(np.iinfo(component).max), np.float32(-1))
        return rows

    def spend(self, entry: GltfEntry, size: int) -> None:
        """Count bytes that are about to be made. A small file can name the same data any number of times."""
        self._bytes += size
        if self._bytes > MAX_MESH_BYTES:
            raise entry.root.error(f"It unpacks past the limit of {MAX_MESH_BYTES >> 30} GB. Split it.")
        check_fits(4 * size, entry.place(), "Simplify the model.")

    def rows(self, owner: GltfEntry, key: str, *widths: int, count: int | None = None) -> np.ndarray:
        """The accessor that `key` names, with a row for each element. It must not be changed."""
        accessor = owner.follow(key, "accessors")
        if accessor.path not in self._arrays:
            self._arrays[accessor.path] = self._decode(accessor)
        rows = self._arrays[accessor.path]
        if rows.shape[1] not in widths:
            wanted = " or ".join(name for name, width in WIDTHS.items() if width in widths)
            raise owner.error(f"{accessor.path} is {accessor.text('type')}, not {wanted}. {REMEDY}", key)
        if count not in (None, len(rows)):
            raise owner.error(f"{accessor.path} has {len(rows):,} elements, not {count:,}. {REMEDY}", key)
        return rows

    def indices(
        self, owner: GltfEntry, key: str, width: int, limit: int, count: int | None = None
    ) -> np.ndarray:
        """Rows of whole numbers below `limit`."""
        rows = self.rows(owner, key, width, count=count)
        if rows.dtype.kind != "u":
            raise owner.error(f"Its accessor must hold unsigned integers. {REMEDY}", key)
        if rows.size and rows.max() >= limit:
            raise owner.error(f"It holds the index {rows.max()}, but there are only {limit:,}. {REMEDY}", key)
        return rows
