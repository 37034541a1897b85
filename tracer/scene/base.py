"""What every part of the scene model shares: its base class, the basic value types, and finding files."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo
from pydantic_core import ErrorDetails

from tracer.basics.errors import TracerError
from tracer.basics.models import Model, Place
from tracer.scene import hints

T = TypeVar("T")

MAX_COORDINATE = 1e9
"""Squared distances and areas must fit a float32 with room to spare."""
MAX_COLOR = 1e15


_KINDS_OF_PART: set[type] = set()
"""Far quicker to ask than `isinstance`, which counts when every field of every shape is asked."""


class Part(Model):
    """A part of a scene. Its messages know the mistakes that newcomers make in scene files."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _KINDS_OF_PART.add(cls)

    @classmethod
    def hint_for_key(cls, key: str, known: Collection[str]) -> str:
        return hints.for_key(key, known)

    @classmethod
    def sentence_for(cls, failure: ErrorDetails, place: Place) -> str:
        return hints.for_failure(failure, place) or super().sentence_for(failure, place)


def parts_of(roots: Iterable[Part]) -> Iterator[Part]:
    """These models and all that they hold, once each."""
    seen = set[int]()

    for root in roots:
        waiting = [root]
        while waiting:
            if id(part := waiting.pop()) not in seen:
                seen.add(id(part))
                yield part
                waiting += [inner for inner in reversed(vars(part).values()) if type(inner) in _KINDS_OF_PART]


def _three(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple) or len(value) != 3:
        hint = hints.for_triple(value)
        raise ValueError(f"expected three numbers such as [1, 0.5, 0.2], got {value!r:.60}{hint}")
    return value


def _one_or_three(value: Any) -> Any:
    return (value,) * 3 if isinstance(value, int | float | np.number) else _three(value)


Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Length = Annotated[float, Field(gt=0, le=MAX_COORDINATE)]
Channel = Annotated[float, Field(ge=0, le=MAX_COLOR)]
Point = Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(_three)]
Factors = Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(_one_or_three)]
Rgb = Annotated[tuple[Channel, Channel, Channel], BeforeValidator(_one_or_three)]
"""Linear sRGB. One number stands for grey."""

LUMINANCE = (0.212671, 0.715160, 0.072169)


def grey_rgb(level: float) -> tuple[float, float, float]:
    return level, level, level


class Assets:
    """Finds the files that a scene names, and reads each of them once."""

    def __init__(self, folder: Path) -> None:
        self.folders = [folder]
        self._ahead: dict[Any, Future[Any]] = {}
        self._found: dict[Any, Path] = {}
        self._loaded: dict[Any, Any] = {}

    @staticmethod
    def of(info: ValidationInfo) -> "Assets":
        return info.context or Assets(Path())

    def find(self, name: str | Path) -> Path:
        if (key := (str(name), *self.folders)) not in self._found:
            self._found[key] = self._search(name)
        return self._found[key]

    def _search(self, name: str | Path) -> Path:
        if re.search(r"[\b\t\n\f\r]", str(name)):
            raise TracerError(f"In {str(name)!r:.80} a backslash was read as an escape. Write paths with /.")
        relative = str(name).replace("\\", "/")
        try:
            for folder in self.folders:
                if (folder / relative).is_file():
                    return folder / relative
        except (OSError, ValueError) as error:
            raise TracerError(f"{relative!r:.80} is not a usable file name ({error}).") from None
        wanted = self.folders[-1] / relative
        nearby = [path.name for path in wanted.parent.glob("*") if path.name.lower() == wanted.name.lower()]
        hint = f"Did you mean {nearby[0]!r}?" if nearby else "Paths are relative to the scene file."
        raise TracerError(f"There is no file {wanted}. {hint}")

    @contextmanager
    def reading_ahead(
        self, reader: Callable[..., Any], names: Iterable[str], *options: Any
    ) -> Iterator[None]:
        """Meanwhile another thread reads these files. A failure shows only if `load` asks for that file."""
        thread = ThreadPoolExecutor(1)
        try:
            for name in names:
                with suppress(TracerError):
                    if (key := (reader, self.find(name), options)) not in self._ahead:
                        self._ahead[key] = thread.submit(reader, key[1], *options)
            yield
        finally:
            thread.shutdown(cancel_futures=True)
            self._ahead.clear()

    def load(self, reader: Callable[..., T], name: str | Path, *options: Any) -> T:
        """Called from validators, where problems are reported as ValueError."""
        try:
            key = reader, self.find(name), options
            if key not in self._loaded:
                ahead = self._ahead.get(key)
                self._loaded[key] = ahead.result() if ahead else reader(key[1], *options)
        except TracerError as error:
            raise ValueError(str(error)) from None
        return self._loaded[key]
