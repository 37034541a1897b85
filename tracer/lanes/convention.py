"""The calling convention, which Python and the compiled code must agree on."""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from tracer.lanes.containers import Bundle
from tracer.lanes.kernel import Kernel
from tracer.lanes.values import is_layout, layout_of, members, memoised, row_dtype

ENTRY_SYMBOL = "tracer_entry"
ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
DESCRIPTOR = np.dtype([("first", "u8"), ("second", "u8"), ("columns", "u8")], align=True)
"""A container's address and length, or a plugin's code and data. A small frozen table also has a copy of
itself with one vector for each field."""


@memoised
def struct_dtype(layout: Any) -> np.dtype:
    """The memory layout of anything that a bundle can hold."""
    if is_layout(layout):
        return row_dtype(layout)
    if isinstance(layout, type) and issubclass(layout, Bundle):
        return np.dtype([(name, struct_dtype(member)) for name, member in members(layout).items()], True)
    return DESCRIPTOR


@cache
def signature(kernel: Kernel) -> tuple[tuple[Any, ...], Any]:
    """The layouts of an entry kernel's parameters, and of its result or None."""
    layouts = {name: layout_of(hint) for name, hint in kernel.annotations.items()}
    result = layouts.pop("return", None)
    return tuple(layouts.values()), result
