"""Digests of kernels and their data, as they are in memory.

A user's file says too little: it may have been edited since it was run, and its kernels may read globals
that come from other files or from the environment. The compiler turns each of those into a constant.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_args, get_origin

import numpy as np

from tracer.lanes.kernel import Kernel


def _names_in(code: CodeType) -> tuple[str, ...]:
    """Of the globals and attributes that it reads."""
    inner = (name for part in code.co_consts if isinstance(part, CodeType) for name in _names_in(part))
    return (*code.co_names, *inner)


def _name_of(function: Any) -> str:
    return f"{function.__module__}.{function.__qualname__}"


class _Walk:
    """One pass over a value and all that it leads to."""

    def __init__(self, attributes: set[str]) -> None:
        self._attributes = sorted(attributes)
        """What is looked up in each module or class that is met. Any kernel may be handed one."""
        self.names_read: set[str] = set()
        self._seen: dict[int, tuple[Any, bytes]] = {}

    def _parts_of_kernel(self, kernel: Kernel) -> Iterator[Any]:
        function = kernel.function
        self.names_read.update(names := _names_in(function.__code__))
        yield from (kernel.inline, function.__code__, function.__defaults__, kernel.annotations)
        yield {name: function.__globals__[name] for name in names if name in function.__globals__}
        yield [cell.cell_contents for cell in function.__closure__ or ()]

    def _parts_of_namespace(self, space: ModuleType | type) -> Iterator[Any]:
        if isinstance(space, ModuleType):
            yield {name: vars(space)[name] for name in self._attributes if name in vars(space)}
            return
        yield from (space.__name__, [base.__name__ for base in space.__bases__])
        yield {name: getattr(space, name) for name in self._attributes if hasattr(space, name)}
        for field in fields(space) if is_dataclass(space) else ():
            yield field.name, field.type, getattr(space, field.name, None)

    def _parts(self, value: Any) -> Iterator[Any]:
        """Bytes that describe a value, and the values inside it."""
        if isinstance(value, Kernel):
            yield from [_name_of(value.function)] if value.is_built_in else self._parts_of_kernel(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_freevars)
        elif isinstance(value, FunctionType):
            yield _name_of(value)  # A kernel cannot call it.
        elif isinstance(value, ModuleType | type):
            yield from self._parts_of_namespace(value)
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

    def digest(self, value: Any) -> bytes:
        if isinstance(value, bytes):
            return hashlib.sha256(value).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, b"itself"  # Kept alive, so that no other value takes its id.
            parts = b"".join(map(self.digest, self._parts(value)))
            self._seen[id(value)] = value, hashlib.sha256(parts).digest()
        return self._seen[id(value)][1]


def digest_of(value: Any) -> str:
    """Of a kernel, a plugin or a code object. Built-in kernels count by name: `source_stamp` covers them."""
    if isinstance(value, Kernel) and value.is_built_in:
        return _name_of(value.function)  # Every launch asks.
    attributes = set[str]()
    while True:  # An attribute may lead to more kernels, which read more attributes.
        digest = (walk := _Walk(attributes)).digest(value)
        if walk.names_read <= attributes:
            return digest.hex()
        attributes |= walk.names_read
