"""The values that kernels compute with.

Inside a kernel a `Float` holds one number for each SIMD lane, or a single *uniform* number that spreads to
all lanes when the two meet. Python literals take the type of the other operand, so float32 never turns into
float64 and `UInt` hashes wrap. A `Record` is a group of such values with named fields.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from enum import Enum
from functools import cache
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    TypeAlias,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
)

import numpy as np

T = TypeVar("T")


class Kind(Enum):
    """The element type of a lane. In arithmetic the later kind wins."""

    MASK = 0
    INT = 1
    UINT = 2
    FLOAT = 3
    DOUBLE = 4


Mask: TypeAlias = Annotated[Any, Kind.MASK]
Int: TypeAlias = Annotated[Any, Kind.INT]
UInt: TypeAlias = Annotated[Any, Kind.UINT]
Float: TypeAlias = Annotated[Any, Kind.FLOAT]
Double: TypeAlias = Annotated[Any, Kind.DOUBLE]

STORAGE = {Kind.MASK: "i4", Kind.INT: "i4", Kind.UINT: "u4", Kind.FLOAT: "f4", Kind.DOUBLE: "f8"}


def make_frozen(group: type) -> None:
    """Turn it into a dataclass whose fields have types, also under `from __future__ import annotations`."""
    group.__annotations__ = inspect.get_annotations(group, eval_str=True)
    dataclass(frozen=True, eq=False)(group)


@dataclass_transform(frozen_default=True)
class Record:
    """Base of immutable groups of lane values. Subclasses list their fields like a dataclass."""

    def __init_subclass__(cls) -> None:
        make_frozen(cls)


class Vector(Record):
    """A record of floats on which operators act component by component."""

    if TYPE_CHECKING:

        def __add__(self, other: Any) -> Any: ...
        def __neg__(self) -> Any: ...
        def __abs__(self) -> Any: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__


class Vec2(Vector):
    x: Float
    y: Float


class Vec3(Vector):
    x: Float
    y: Float
    z: Float


class Thread(Record):
    """An entry kernel with a parameter of this type runs once for each of `count` threads."""

    number: Int
    count: Int


Color = Vec3
Layout: TypeAlias = Kind | type[Record]


def memoised(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """`functools.cache` for a function of a class, which type checkers do not accept as a key."""
    return cache(function)


def layout_of(annotation: Any) -> Any:
    """Strip `Float` and its siblings down to their `Kind`; other annotations pass through."""
    return get_args(annotation)[1] if get_origin(annotation) is Annotated else annotation


def is_layout(layout: Any) -> bool:
    return isinstance(layout, Kind) or (isinstance(layout, type) and issubclass(layout, Record))


@memoised
def members(group: Any) -> dict[str, Any]:
    """The layout of each field of a record or bundle class."""
    return {field.name: layout_of(field.type) for field in fields(group)}


@memoised
def kinds(layout: Layout) -> tuple[Kind, ...]:
    """The kinds of a layout's numbers, with nested records flattened."""
    if isinstance(layout, Kind):
        return (layout,)
    return tuple(kind for member in members(layout).values() for kind in kinds(member))


@memoised
def row_dtype(layout: Layout) -> np.dtype:
    """How NumPy sees one value in memory. Vectors are plain rows, so that they take array arithmetic."""
    if isinstance(layout, Kind):
        return np.dtype(STORAGE[layout])
    if issubclass(layout, Vector):
        return np.dtype(("f4", len(kinds(layout))))
    return np.dtype([(name, row_dtype(member)) for name, member in members(layout).items()])


@memoised
def dotted_names(layout: Layout) -> tuple[str, ...]:
    """The attribute path to each of a record's numbers, in the order of `kinds`."""
    if isinstance(layout, Kind):
        return ("",)
    pairs = members(layout).items()
    return tuple(f"{name}.{rest}".rstrip(".") for name, member in pairs for rest in dotted_names(member))


def numbers(value: Any) -> Iterator[Any]:
    """The numbers of a value on the Python side, in the order of `kinds`."""
    if isinstance(value, Record):
        for name in members(type(value)):
            yield from numbers(getattr(value, name))
    else:
        yield value


def assemble(layout: Layout, source: Iterator[Any]) -> Any:
    """The inverse of `numbers`."""
    if isinstance(layout, Kind):
        return next(source)
    return layout(*(assemble(member, source) for member in members(layout).values()))


def as_row(value: Any) -> Any:
    """A value in the form that NumPy assigns to a row of `row_dtype`."""
    if isinstance(value, Record):
        return tuple(as_row(getattr(value, name)) for name in members(type(value)))
    return value
