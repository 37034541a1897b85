"""Digests of kernels and their data, as they are in memory.

A user's file says too little: it may have been edited since it was run, and its kernels may read globals
that come from other files or from the environment. The compiler turns each of those into a constant.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from types import CodeType, ModuleType
from typing import Any, get_args, get_origin

import numpy as np

from tracer.lanes.kernel import Kernel


def _names_in(code: CodeType) -> tuple[str, ...]:
    """Of the globals and attributes that it reads."""
    inner = (name for part in code.co_consts if isinstance(part, CodeType) for name in _names_in(part))
    return (*code.co_names, *inner)


def _read_by(kernel: Kernel) -> dict[str, Any]:
    """The values of a kernel's globals and closure, and of any attributes that it may take from them."""
    function = kernel.function
    names = _names_in(function.__code__)
    found = {name: function.__globals__[name] for name in names if name in function.__globals__}
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    found |= zip(function.__code__.co_freevars, cells, strict=True)
    waiting, opened = list(found.items()), set[int]()
    while waiting:
        path, holder = waiting.pop()
        if isinstance(holder, ModuleType | type) and id(holder) not in opened:
            opened.add(id(holder))
            inner = {f"{path}.{name}": getattr(holder, name) for name in names if hasattr(holder, name)}
            found |= inner
            waiting += inner.items()
    return found


def _name_of(kernel: Kernel) -> str:
    return f"{kernel.function.__module__}.{kernel.function.__qualname__}"


def _parts(value: Any) -> Iterator[Any]:
    """Bytes that describe a value, and the values inside it."""
    if isinstance(value, Kernel) and value.is_built_in:
        yield _name_of(value).encode()
    elif isinstance(value, Kernel):
        function = value.function
        yield from (value.inline, function.__code__, function.__defaults__, function.__annotations__)
        yield _read_by(value)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_freevars)
    elif isinstance(value, ModuleType):
        yield b"module"
    elif isinstance(value, type):
        yield from (value.__name__, [base.__name__ for base in value.__bases__])
        for field in fields(value) if is_dataclass(value) else ():
            yield field.name, field.type, getattr(value, field.name, None)
    elif get_origin(value) is not None:
        yield from (get_origin(value), get_args(value))
    elif is_dataclass(value):
        yield from (type(value), [getattr(value, field.name) for field in fields(value)])
    elif isinstance(array := getattr(value, "array", value), np.ndarray):
        yield from (f"{array.dtype}{array.shape}".encode(), array.tobytes())
    elif isinstance(value, tuple | list | dict):
        yield repr(getattr(value, "_fields", ())).encode()
        yield from value.items() if isinstance(value, dict) else value
    else:
        yield repr(value).encode()


def _digest(value: Any, seen: dict[int, tuple[Any, bytes]]) -> bytes:
    if isinstance(value, bytes):
        return hashlib.sha256(value).digest()
    if id(value) not in seen:
        seen[id(value)] = value, b"itself"  # Kept alive, so that no other value takes its id.
        parts = b"".join(_digest(part, seen) for part in _parts(value))
        seen[id(value)] = value, hashlib.sha256(parts).digest()
    return seen[id(value)][1]


def digest_of(value: Any) -> str:
    """Of a kernel, a plugin or a code object. Built-in kernels count by name: `source_stamp` covers them."""
    if isinstance(value, Kernel) and value.is_built_in:
        return _name_of(value)  # Every launch asks.
    return _digest(value, {}).hex()
