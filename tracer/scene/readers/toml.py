"""Our own format: the scene model written as TOML, plus named parts and parameters (docs/scenes.md)."""

import logging
import math
import re
import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tracer.basics.errors import suggest
from tracer.basics.models import Place, dotted, refuse
from tracer.scene.assets.limits import MAX_NESTING
from tracer.scene.base import Part
from tracer.scene.materials import MATERIAL_TYPES, Material
from tracer.scene.media import Medium
from tracer.scene.model import Scene
from tracer.scene.readers.dressing import ModelAssets, with_own_materials
from tracer.scene.readers.toml_syntax import parse
from tracer.scene.shapes import Group

SCENE_VERSION = 1
NAMED = {"materials": Material, "groups": Group, "media": Medium}
STAND_INS = {"materials": {"type": "diffuse"}, "groups": {"shapes": []}, "media": {}}
"""For a part that is wrong, so that the rest of the file is still checked."""
REFERENCES = {"material": "materials", "back": "materials", "other": "materials", "group": "groups"}
REFERENCES |= dict.fromkeys(("medium", "interior", "exterior"), "media")
log = logging.getLogger(__name__)
_adapter = cache(TypeAdapter)
"""Building one takes far longer than using it."""


class _Reported(Exception):
    """The problem is already on the list."""


def _looks_like_radians(angle: Any) -> bool:
    """A multiple of π/12 up to a whole turn, as people round it."""
    if not isinstance(angle, float) or angle.is_integer() or not 0.5 < abs(angle) < 6.3:
        return False
    return abs(math.remainder(angle, math.pi / 12)) < 0.005


class _Reader:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.lines, self.assets = path, text.splitlines(), ModelAssets(path.parent)
        self.problems: list[str] = []
        self.tables: dict[str, dict[str, Any]] = {}
        self.built: dict[Place, Any] = {}
        self.failed: set[Place] = set()

    def line_of(self, place: Place) -> int | None:
        """tomllib keeps no positions, so follow the keys down the text as far as they can be found."""
        found = None
        for depth, step in enumerate(place):
            if isinstance(step, int):
                header = re.compile(rf"\s*\[\[\s*{re.escape(dotted(place[:depth]))}\s*\]\]")
                entries = [number for number, line in enumerate(self.lines) if header.match(line)]
                found = entries[step] if step < len(entries) else found
            else:
                key = re.compile(rf"""(^|[\[{{,.])\s*["']?{re.escape(step)}["']?\s*[=.\]]""")
                later = range(found or 0, len(self.lines))
                found = next((number for number in later if key.search(self.lines[number])), found)
        return None if found is None else found + 1

    def located(self, place: Place, text: str) -> str:
        line = self.line_of(place)
        where = f"{self.path}:{line}" if line else str(self.path)
        return ": ".join(filter(None, (where, dotted(place), text)))

    def report(self, place: Place, text: str) -> _Reported:
        self.problems.append(self.located(place, text))
        return _Reported()

    def expand(self, value: Any, place: Place, depth: int) -> Any:
        """Replace parameters and names with what they stand for."""
        if depth > MAX_NESTING:
            self.failed.add(place[:2])
            raise self.report(
                place[:2], f"It contains itself, or nests past the limit of {MAX_NESTING} levels."
            )
        if isinstance(value, dict):
            return {key: self.expand(inner, (*place, key), depth + 1) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.expand(inner, (*place, n), depth + 1) for n, inner in enumerate(value)]
        if isinstance(value, str) and re.fullmatch(r"\$\w+", value):
            if value[1:] not in self.tables["parameters"]:
                raise self.report(place, f"{value} is not set. Give it a default under [parameters].")
            value = self.tables["parameters"][value[1:]]
        if ("rotate" in place[-2:] or "angle" in place[-2:]) and _looks_like_radians(value):
            hint = f"Angles are in degrees. Did you mean {math.degrees(value):.0f}?"
            log.warning(self.located(place, hint))
        if isinstance(value, str) and (table := REFERENCES.get(str(place[-1]))):
            if value not in self.tables[table]:
                hint = suggest(value, self.tables[table]) if self.tables[table] else "Add that table."
                if table == "materials" and value in MATERIAL_TYPES:
                    hint = f'For a material of that type, write {{ type = "{value}" }}.'
                self.report(place, f"There is no [{table}.{value}]. {hint}")
                return STAND_INS[table]
            with suppress(_Reported):
                return self.build(NAMED[table], self.tables[table][value], (table, value), depth + 1)
            return STAND_INS[table]
        return value

    def build(self, model: Any, given: Any, place: Place, depth: int = 0) -> Any:
        if place in self.failed:
            raise _Reported
        if place not in self.built:
            given = self.expand(given, place, depth)
            try:
                self.built[place] = _adapter(model).validate_python(given, context=self.assets)
            except ValidationError as error:
                for inner, text in Part.explain(error, given):
                    self.report((*place, *inner), text)
                self.failed.add(place)
                raise _Reported from None
        return self.built[place]

    def set_parameters(self, parameters: dict[str, str]) -> None:
        known = self.tables["parameters"]
        for name, text in parameters.items():
            if name not in known:
                raise self.report((), f"-D {name}: the scene has no such parameter. {suggest(name, known)}")
            try:
                known[name] = (
                    text if isinstance(known[name], str) else tomllib.loads(f"value = {text}")["value"]
                )
            except tomllib.TOMLDecodeError:
                raise self.report((), f"-D {name}={text}: expected a value such as {known[name]}.") from None

    def scene(self, document: dict[str, Any], parameters: dict[str, str]) -> Scene:
        version = document.pop("version", None)
        if version is None:
            raise self.report(
                (), f"The format version is missing. Start the file with: version = {SCENE_VERSION}"
            )
        if version != SCENE_VERSION:
            raise self.report(("version",), f"This release reads version {SCENE_VERSION}, not {version!r}.")
        for table in ("parameters", *NAMED):
            self.tables[table] = document.pop(table, {})
            if not isinstance(self.tables[table], dict):
                raise self.report((table,), f"Expected named entries, as in [{table}.name].")
        known = {*Scene.model_fields, *self.tables, "version"}
        for key in sorted(set(document) - known):
            self.report((key,), f"Unknown key {key!r}. {suggest(key, known)}")
            del document[key]
        self.set_parameters(parameters)
        for table, model in NAMED.items():
            for name, given in self.tables[table].items():
                with suppress(_Reported):
                    self.build(model, given, (table, name))
        if "camera" not in document:
            self.report(
                (),
                "There is no [camera]. Add one, with transform = { origin = [0, 1, 5], target = [0, 0, 0] }.",
            )
        scene: Scene = self.build(Scene, document, ())
        return scene


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    text, document = parse(path)
    reader = _Reader(path, text)
    try:
        scene = reader.scene(document, parameters)
    except _Reported:
        raise refuse(reader.problems) from None
    if reader.problems:
        raise refuse(reader.problems)
    return with_own_materials(scene, reader.assets)
