"""The JSON of a glTF file. Each value is checked as it is taken, and each complaint names its place."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tracer.basics.errors import TracerError
from tracer.basics.models import MAX_LISTED, refuse
from tracer.scene.readers.own_materials import blaming

T = TypeVar("T")
LARGEST_NUMBER = float(np.finfo(np.float32).max)
REMEDY = "Export the model again."
log = logging.getLogger(__name__)


@dataclass
class Remarks:
    """What is wrong with a file or left out of it, gathered so that all of it is said at once."""

    problems: list[str] = field(default_factory=list)
    notes: dict[str, list[str]] = field(default_factory=dict)
    """The places to which each warning applies."""

    @contextmanager
    def gathering(self, place: str) -> Iterator[None]:
        """Keep a failure for later, and go on after the block."""
        try:
            with blaming(place), np.errstate(all="ignore"):  # The scene model refuses what is not finite.
                yield
        except TracerError as error:
            self.problems.append(str(error))
            if len(self.problems) > 10 * MAX_LISTED:
                self.settle()

    def settle(self) -> None:
        if self.problems:
            raise refuse(self.problems)

    def warn(self) -> None:
        for text, places in self.notes.items():
            others = len(set(places)) - 1
            log.warning(f"{places[0]}{f' and {others} more' if others else ''}: {text}")
        self.notes.clear()


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= LARGEST_NUMBER


@dataclass(frozen=True)
class GltfEntry:
    """One JSON object. It is false if it is absent or empty, and then gives every default."""

    values: dict[str, Any]
    path: str
    """Such as "meshes[2].primitives[0]"."""
    file: Path
    top: dict[str, Any]
    remarks: Remarks

    def __bool__(self) -> bool:
        return bool(self.values)

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    @property
    def name(self) -> str:
        return str(self.values.get("name") or "")

    def _path_of(self, key: str) -> str:
        return f"{self.path}.{key}".strip(".")

    def place(self, key: str = "") -> str:
        return f"{self.file}: {self._path_of(key)}".removesuffix(": ")

    def error(self, text: str, key: str = "") -> TracerError:
        return TracerError(f"{self.place(key)}: {text}")

    def note(self, text: str, key: str = "") -> None:
        self.remarks.notes.setdefault(text, []).append(self.place(key))

    def _unexpected(self, key: str, expected: str, value: Any) -> TracerError:
        if value is None:
            return self.error(f"It is missing. {REMEDY}", key)
        shown = "an object" if isinstance(value, dict) else f"{json.dumps(value):.60}"
        return self.error(f"Expected {expected}, got {shown}. {REMEDY}", key)

    def _get(self, key: str, default: Any) -> Any:
        return self.values[key] if key in self else default

    def _typed(self, key: str, default: Any, kind: type[T], expected: str) -> T:
        if not isinstance(value := self._get(key, default), kind):
            raise self._unexpected(key, expected, value)
        return value

    def text(self, key: str, default: str | None = None) -> str:
        return self._typed(key, default, str, "text")

    def flag(self, key: str, default: bool = False) -> bool:
        return self._typed(key, default, bool, "true or false")

    def items(self, key: str) -> list[Any]:
        return self._typed(key, [], list, "a list")

    def _whole(self, key: str, value: Any) -> int:
        if not _is_number(value) or value < 0 or value != int(value):
            raise self._unexpected(key, "a whole number from 0 up", value)
        return int(value)

    def whole(self, key: str, default: int | None = None) -> int:
        return self._whole(key, self._get(key, default))

    def number(self, key: str, default: float | None = None, least: float = -np.inf) -> float:
        if not _is_number(value := self._get(key, default)) or value < least:
            raise self._unexpected(key, "a number" + f" from {least:g} up" * (least > -np.inf), value)
        return float(value)

    def numbers(self, key: str, default: tuple[float, ...]) -> np.ndarray:
        """As many as the default has."""
        value = self._get(key, list(default))
        if not isinstance(value, list) or len(value) != len(default) or not all(map(_is_number, value)):
            raise self._unexpected(key, f"{len(default)} numbers", value)
        return np.array(value, float)

    def choice(self, key: str, meanings: Mapping[Any, T], default: Any = None) -> T:
        value = self._get(key, default)
        if isinstance(value, list | dict) or value not in meanings:
            raise self._unexpected(key, f"one of {', '.join(map(str, meanings))}", value)
        return meanings[value]

    def _entry(self, path: str, value: Any) -> "GltfEntry":
        entry = GltfEntry(value, path, self.file, self.top, self.remarks)
        if not isinstance(value, dict):
            raise entry._unexpected("", "an object", value)
        return entry

    def child(self, key: str) -> "GltfEntry":
        return self._entry(self._path_of(key), self._get(key, {}))

    def children(self, key: str) -> list["GltfEntry"]:
        return [self._entry(self._path_of(f"{key}[{n}]"), value) for n, value in enumerate(self.items(key))]

    def extension(self, name: str) -> "GltfEntry":
        if "extensions" not in self.values:
            return self._entry(self._path_of(f"extensions.{name}"), {})
        return self.child("extensions").child(name)

    @property
    def root(self) -> "GltfEntry":
        return self._entry("", self.top)

    def _index(self, key: str, value: Any, table: str, owner: "GltfEntry") -> int:
        if (index := self._whole(key, value)) >= (count := len(owner.items(table))):
            raise self.error(f"There is no {table}[{index}]: the file has {count}. {REMEDY}", key)
        return index

    def indices(self, key: str, table: str) -> list[int]:
        root = self.root
        return [self._index(f"{key}[{n}]", value, table, root) for n, value in enumerate(self.items(key))]

    def follow(self, key: str, table: str, owner: "GltfEntry | None" = None) -> "GltfEntry":
        """The entry whose number is under `key`, from a list of `owner`, by default the top of the file."""
        owner = self.root if owner is None else owner
        index = self._index(key, self.values.get(key), table, owner)
        return self._entry(owner._path_of(f"{table}[{index}]"), owner.items(table)[index])
