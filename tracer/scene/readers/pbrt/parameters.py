"""The parameters of one statement, and the checks that nothing in them is dropped unnoticed."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from tracer.basics.errors import TracerError, suggest
from tracer.basics.models import MAX_LISTED, dotted, refuse
from tracer.scene.assets.limits import MAX_NESTING
from tracer.scene.base import Assets, Part
from tracer.scene.readers.pbrt.syntax import Declared

T = TypeVar("T")
MAX_PARTS = 256
"""The materials and textures within one, each counted as often as it is used."""
OWN_NAMES = {"width": "xresolution", "height": "yresolution", "spp": "pixelsamples", "subdivisions": "levels"}
OWN_NAMES |= {
    "int_ior": "eta",
    "coat_ior": "eta",
    "aperture_radius": "lensradius",
    "cutoff_angle": "coneangle",
}
"""What pbrt calls the keys of the model."""
log = logging.getLogger(__name__)


class Abandoned(Exception):
    """Something could not be built, and the reason is already on the list of problems."""


@dataclass
class Source:
    """What all statements of a scene share."""

    path: Path
    assets: Assets
    version: int
    problems: dict[str, list[str]] = field(default_factory=dict)
    """The places of each complaint."""
    notes: set[str] = field(default_factory=set)
    named: dict[tuple[str, str], list["Parameters"]] = field(default_factory=dict)
    """The definitions of each name, by what it names."""
    missing: dict[tuple[str, str], str] = field(default_factory=dict)
    """A hint for each name that has none."""
    building: list["Parameters"] = field(default_factory=list)
    """From the outermost inwards."""

    def complain(self, place: str, text: str) -> Abandoned:
        self.problems.setdefault(text, []).append(place)
        return Abandoned()

    def note(self, place: str, text: str) -> None:
        if text not in self.notes:
            self.notes.add(text)
            log.warning(f"{place}: {text}")

    def check(self) -> None:
        if self.problems:
            more = {
                text: f" (And in {len(at) - 1:,} more place{'s' * (len(at) > 2)}.)" * (len(at) > 1)
                for text, at in self.problems.items()
            }
            raise refuse([f"{places[0]}: {text}{more[text]}" for text, places in self.problems.items()])


@dataclass(eq=False)
class Parameters:
    source: Source
    directive: str
    type: str
    place: str
    declared: dict[str, Declared] = field(default_factory=dict)
    defaults: dict[str, Declared] = field(default_factory=dict)
    """From the directive `Attribute`."""
    color_space: str = "srgb"
    start: int = 0
    end: float = np.inf
    """Between which statements its name holds. Only version 3 ends that with its block."""
    asked: set[str] = field(default_factory=set)
    built: Any = None
    parts: int = 1
    levels: int = 1

    @property
    def label(self) -> str:
        return f'{self.directive} "{self.type}"' if self.type else self.directive

    def fail(self, text: str, name: str = "") -> Abandoned:
        place = self.declared[name].place if name in self.declared else self.place
        return self.source.complain(place, f"{self.label}: {text}")

    def note(self, text: str) -> None:
        self.source.note(self.place, f"{self.label}: {text}")

    def choice(
        self, table: Collection[str], unsupported: str = "", remedy: str = "Remove or replace it."
    ) -> str:
        """Its type, if that is in the table. `unsupported` lists pbrt's others."""
        if self.type in unsupported.split():
            raise self.fail(f"It is not supported. {remedy}")
        if self.type not in table:
            raise self.fail(f"There is no such type. {suggest(self.type, filter(None, table))}")
        return self.type

    def find(self, name: str, *kinds: str) -> Declared | None:
        self.asked.add(name)
        found = self.declared.get(name) or self.defaults.get(name)
        if found is not None and found.kind not in kinds:
            raise self.fail(f'Declare {name} as "{kinds[0]} {name}", not as {found.kind}.', name)
        return found

    def has(self, name: str) -> bool:
        return name in self.declared or name in self.defaults

    def ignore(self, names: str) -> None:
        self.asked.update(names.split())

    def numbers(self, name: str, kinds: str, columns: int = 1, rows: int | None = None) -> Any:
        """An array of rows, or None if it is not given."""
        if (found := self.find(name, *kinds.split())) is None:
            return None
        size = len(found.values)
        if (
            isinstance(found.values, list)
            or not size
            or size % columns
            or rows not in (None, size // columns)
        ):
            wanted = f"a multiple of {columns}" if rows is None else rows * columns
            raise self.fail(
                f"{name} needs {wanted} number{'s' * (wanted != 1)}, without quotes. It has {size} values.",
                name,
            )
        if found.kind == "integer" and ((found.values % 1).any() or abs(found.values).max() >= 2**31):
            raise self.fail(f"{name} needs whole numbers, below 2³¹.", name)
        return found.values.astype(np.int32 if found.kind == "integer" else float, copy=False).reshape(
            -1, columns
        )

    def number(self, name: str, default: Any) -> Any:
        found = self.numbers(name, "float integer", rows=1)
        return default if found is None else float(found.item())

    def integer(self, name: str, default: int) -> int:
        found = self.numbers(name, "integer", rows=1)
        return default if found is None else int(found.item())

    def point(self, name: str, default: tuple[float, float, float]) -> np.ndarray:
        found = self.numbers(name, "point3", 3, 1)
        return np.array(default, float) if found is None else found[0]

    def texts(self, name: str, count: int, kind: str = "string") -> list[str] | None:
        found = self.find(name, kind)
        if found is not None and not (isinstance(found.values, list) and len(found.values) == count):
            raise self.fail(f"{name} needs {count} value{'s' * (count > 1)} in quotes.", name)
        return None if found is None else found.values

    def text(self, name: str, default: str = "", kind: str = "string") -> str:
        return (self.texts(name, 1, kind) or [default])[0]

    def flag(self, name: str, default: bool) -> bool:
        if (text := self.text(name, str(default).lower(), "bool")) not in ("true", "false"):
            raise self.fail(f"{name} must be true or false.", name)
        return text == "true"

    def refuse_if(self, condition: object, name: str, remedy: str = "Leave it out.") -> None:
        """The rest of the statement is still checked."""
        self.asked.add(name)
        if condition:
            self.fail(f"This {name} is not supported. {remedy}", name)

    def finish(self) -> None:
        """As in pbrt, a parameter that nothing reads is an error in version 4, and a warning in version 3."""
        for name in sorted(self.declared.keys() - self.asked):
            if self.source.version == 3:
                self.note(f"The parameter {name!r} is not used.")
            else:
                self.fail(
                    f"The parameter {name!r} is unknown or not supported. {suggest(name, self.asked)}", name
                )

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Whatever goes wrong in the block is put down to this statement."""
        try:
            with np.errstate(all="ignore"):  # The model refuses what is not finite.
                yield
        except ValidationError as error:
            for failure, (_, text) in zip(error.errors(), Part.explain(error, {}), strict=True):
                name = OWN_NAMES.get(key := dotted(failure["loc"][:1]), key)
                self.fail(f"{name}: {text}" if name else text, name or "filename")
            raise Abandoned from None
        except (ValueError, ArithmeticError, TracerError) as error:
            text = str(error)
            raise self.fail(text if text.endswith((".", "?")) else f"{text}.", "filename") from None

    def build(self, builder: Callable[["Parameters"], T]) -> T:
        """Once, however often it is used."""
        building = self.source.building
        if self in building or len(building) + self.levels > MAX_NESTING:
            raise self.fail(
                f"It contains itself, or nests past the limit of {MAX_NESTING} levels. Simplify it."
            )
        if self.built is None:
            building.append(self)
            try:
                with self.blamed():
                    self.built = builder(self)
                self.finish()
            except Abandoned:
                self.built = Abandoned
            building.pop()
        if self.built is Abandoned:
            raise Abandoned
        for outer in building[-1:]:
            outer.parts, outer.levels = outer.parts + self.parts, max(outer.levels, self.levels + 1)
            if outer.parts > MAX_PARTS:
                raise outer.fail(f"It is past the limit of {MAX_PARTS} materials and textures. Simplify it.")
        return self.built

    def definition(self, kind: str, name: str) -> "Parameters":
        """The one in force at this statement, or else the nearest."""
        known, missing = self.source.named.get((kind, name)), self.source.missing
        if not known:
            if (kind, name) not in missing and len(missing) < MAX_LISTED:
                others = [other for group, other in self.source.named if group == kind][:999]
                missing[kind, name] = suggest(name, others)[:300] if others else "Define it first."
            hint = missing.get((kind, name), "")
            raise self.source.complain(self.place, f"There is no {kind} named {name!r}. {hint}")
        earlier = reversed(range(bisect_left(known, self.start, key=lambda found: found.start)))
        return known[next((index for index in earlier if self.start < known[index].end), 0)]
