"""Running kernels from Python: bundles become plain structs, and the call releases the GIL."""

import ctypes
from collections.abc import Iterator
from typing import Any, get_args, get_origin

import numpy as np

from tracer.lanes.cache import entry_address
from tracer.lanes.containers import Bundle, Container, Plugin, Table, aligned_zeros
from tracer.lanes.convention import ENTRY, signature, struct_dtype
from tracer.lanes.kernel import Kernel
from tracer.lanes.target import Target, current_target
from tracer.lanes.values import (
    STORAGE,
    as_row,
    assemble,
    is_layout,
    kinds,
    layout_of,
    members,
    numbers,
    row_dtype,
)

_EMPTY_ROW = np.zeros(4096, np.uint8)  # What a clamped index finds in an empty table.


class Memory:
    """Where a kernel finds its data and plugins: here, in this process, without any copy."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._alive: list[np.ndarray] = []

    def address_of(self, array: np.ndarray) -> int:
        self._alive.append(array)
        return int(array.ctypes.data)

    def code_of(self, plugin: Plugin[Any, Any]) -> int:
        return entry_address(plugin.kernel, self.target, plugin.digest)


class Struct:
    """A bundle or container as a kernel sees it. Build it once for data that many launches share."""

    def __init__(self, value: Any, memory: Memory, layout: Any = None) -> None:
        self.memory = memory
        self.address = self._store(layout or type(value), value)

    def _store(self, layout: Any, *values: Any) -> int:
        rows = [self._encode(layout, value) for value in values]
        return self.memory.address_of(np.array(rows, struct_dtype(layout)))

    def _columns(self, table: Container[Any]) -> int:
        width = self.memory.target.width
        if not isinstance(table, Table) or table.array.flags.writeable or not 0 < len(table) <= width:
            return 0
        words = table.array.view(np.int32).reshape(len(table), -1)
        columns = aligned_zeros((words.shape[1], width), np.int32)
        columns[:, : len(table)] = words.T
        return self.memory.address_of(columns)

    def _encode(self, layout: Any, value: Any) -> Any:
        if isinstance(value, Bundle):
            return tuple(self._encode(inner, getattr(value, name)) for name, inner in members(layout).items())
        if isinstance(value, Container):
            if isinstance(value, Table):
                row = row_dtype(layout_of(get_args(layout)[0]))
                if value.array.dtype != row.base or value.array.shape[1:] != row.shape:
                    raise TypeError(f"{layout} cannot hold {value.array.dtype} of shape {value.array.shape}")
            address = self.memory.address_of(value.array if len(value) else _EMPTY_ROW)
            return address, len(value), self._columns(value)
        if isinstance(value, Plugin):
            return self.memory.code_of(value), self._store(type(value.data), value.data), 0
        if get_origin(layout) is list:
            return self._store(Plugin, *value), len(value), 0
        return as_row(value)


def _call(kernel: Kernel, target: Target, addresses: list[int], batches: int) -> None:
    ENTRY(entry_address(kernel, target))((ctypes.c_void_p * len(addresses))(*addresses), batches)


def _struct(layout: Any, value: Any, target: Target) -> Struct:
    return value if isinstance(value, Struct) else Struct(value, Memory(target), layout)


def precompile(kernel: Kernel, target: Target | None = None) -> None:
    """Have a kernel ready, so that its first launch can be timed."""
    entry_address(kernel, target or current_target())


def launch(kernel: Kernel, *arguments: Any, target: Target | None = None) -> None:
    """Run a kernel whose parameters are all bundles or containers."""
    target = target or current_target()
    pairs = zip(signature(kernel)[0], arguments, strict=True)
    structs = [_struct(layout, value, target) for layout, value in pairs]
    _call(kernel, target, [struct.address for struct in structs], 1)


def apply(kernel: Kernel, *arguments: Any, target: Target | None = None) -> Any:
    """Evaluate a kernel on NumPy arrays, one element in each lane.

    Pass arrays, or records of arrays, for its lane parameters; they broadcast to one shape. The result has
    the form of the kernel's return annotation.
    """
    target = target or current_target()
    parameters, result = signature(kernel)
    pairs = list(zip(parameters, arguments, strict=True))
    shape = np.broadcast_shapes(
        *(np.shape(part) for layout, value in pairs if is_layout(layout) for part in numbers(value))
    )
    size = int(np.prod(shape))
    batches = -(-size // target.width)

    def interleave(layout: Any, value: Any) -> np.ndarray:
        fields = np.zeros((len(kinds(layout)), batches * target.width), np.int32)
        for field, kind, part in zip(fields, kinds(layout), numbers(value), strict=True):
            field.view(STORAGE[kind])[:size].reshape(shape)[...] = part
        return np.ascontiguousarray(fields.reshape(len(fields), batches, target.width).swapaxes(0, 1))

    def separate(output: np.ndarray) -> Iterator[np.ndarray]:
        for index, kind in enumerate(kinds(result)):
            yield output[:, index].reshape(-1)[:size].view(STORAGE[kind]).reshape(shape)

    buffers = [interleave(*pair) if is_layout(pair[0]) else _struct(*pair, target) for pair in pairs]
    buffers.append(output := np.zeros((batches, len(kinds(result)), target.width), np.int32))
    _call(kernel, target, [b.address if isinstance(b, Struct) else b.ctypes.data for b in buffers], batches)
    return assemble(result, separate(output))
