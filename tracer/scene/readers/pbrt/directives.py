"""Running the statements: the graphics state, and a record of what is to be built under it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tracer.basics.errors import suggest
from tracer.scene.base import MAX_COORDINATE
from tracer.scene.readers.pbrt.colors import COLOR_SPACES
from tracer.scene.readers.pbrt.parameters import Abandoned, Parameters, Source
from tracer.scene.readers.pbrt.syntax import Declared, Statement
from tracer.scene.transforms import IDENTITY, look_at, rotate, scale, translate

SETTINGS = ("Camera", "Film", "PixelFilter", "Sampler", "Integrator", "Accelerator")
TARGETS = {"Shape": "shape", "LightSource": "light", "AreaLightSource": "light", "Material": "material"}
TARGETS |= {"MakeNamedMaterial": "material", "MakeNamedMedium": "medium", "Texture": "texture"}
"""What `Attribute` calls each directive."""
TIMES = {"All": (True, True), "StartTime": (True, False), "EndTime": (False, True)}
STEPS: dict[str, Callable[[Any], np.ndarray]] = {
    "Translate": translate,
    "Scale": scale,
    "Rotate": lambda numbers: rotate(numbers[1:], numbers[0]) if numbers[0] else IDENTITY,
    "LookAt": lambda numbers: np.linalg.inv(look_at(numbers[:3], numbers[3:6], numbers[6:])),
    "ConcatTransform": lambda numbers: np.reshape(numbers, (4, 4)).T,
    "Transform": lambda numbers: np.reshape(numbers, (4, 4)).T,
    "Identity": lambda numbers: IDENTITY,
}
Keys = tuple[np.ndarray, ...]
"""A transform at the start and at the end of its motion."""


@dataclass(frozen=True)
class GraphicsState:
    keys: Keys = (IDENTITY, IDENTITY)
    active: tuple[bool, bool] = (True, True)
    material: Parameters | None = None
    lamp: Parameters | None = None
    is_reversed: bool = False
    media: tuple[str, str] = ("", "")
    """Inside and outside."""
    color_space: str = "srgb"
    defaults: dict[str, dict[str, Declared]] = field(default_factory=dict)

    @property
    def transform(self) -> np.ndarray:
        return self.keys[0]

    @property
    def moves(self) -> bool:
        return self.keys[0].tolist() != self.keys[1].tolist()


Placed = tuple[Parameters, GraphicsState]


@dataclass
class Description:
    """Nothing is built before the end, since a name may be used before it is defined."""

    settings: dict[str, Placed] = field(default_factory=dict)
    options: list[Parameters] = field(default_factory=list)
    key_times: tuple[float, float] = (0.0, 1.0)
    shapes: list[Placed] = field(default_factory=list)
    """Instances too."""
    objects: dict[Parameters, list[Placed]] = field(default_factory=dict)
    lights: list[Placed] = field(default_factory=list)


class _Runner:
    def __init__(self, source: Source) -> None:
        self.source, self.description, self.state = source, Description(), GraphicsState()
        self.blocks: list[tuple[Statement, GraphicsState, list[Parameters]]] = []
        self.systems: dict[str, Keys] = {}
        self.shapes, self.in_world = self.description.shapes, False

    def _change(self, **changes: Any) -> None:
        self.state = replace(self.state, **changes)

    def _transform(self, statement: Statement, found: Parameters) -> None:
        if max(map(abs, statement.arguments), default=0) > MAX_COORDINATE:
            raise self.source.complain(
                found.place, f"{found.directive}: a number is past {MAX_COORDINATE:g}. Scale the scene down."
            )
        starts_anew, keys = found.directive in ("Transform", "Identity"), self.state.keys
        try:
            with np.errstate(all="ignore"):
                step = STEPS[found.directive](statement.arguments)
                moved = [step if starts_anew else key @ step for key in keys]
        except ValueError as error:
            raise self.source.complain(found.place, f"{found.directive}: {error}.") from None
        self._change(keys=tuple(moved[n] if on else keys[n] for n, on in enumerate(self.state.active)))

    def _define(self, kind: str, name: str, found: Parameters) -> None:
        known = self.source.named.setdefault((kind, name), [])
        if known and self.source.version == 4 and known[0].place != found.place:
            raise self.source.complain(
                found.place, f"The {kind} {name!r} is already defined at {known[0].place}. Rename one."
            )
        known.append(found)
        if self.blocks and self.source.version == 3 and kind not in ("object", "medium"):
            self.blocks[-1][2].append(found)

    def _end_block(self, found: Parameters) -> None:
        opener = found.directive.replace("End", "Begin")
        if not self.blocks or (self.blocks[-1][0].directive == "ObjectBegin") != (opener == "ObjectBegin"):
            raise self.source.complain(
                found.place, f"This {found.directive} has no {opener}. Remove it, or add one."
            )
        _, before, names = self.blocks.pop()
        if opener == "TransformBegin" and self.source.version == 3:
            self._change(keys=before.keys, active=before.active)
            return
        for definition in names:
            definition.end = found.start
        self.state = before
        if opener == "ObjectBegin":
            self.shapes = self.description.shapes

    def _one_of(self, found: Parameters, table: Any) -> str:
        if found.type not in table:
            raise found.fail(f"There is no such name. {suggest(found.type, table)}")
        return found.type

    def _set_up(self, found: Parameters) -> None:
        if self.in_world:
            raise found.fail("It belongs before WorldBegin. Move it there.")
        state = self.state
        if found.directive == "Camera":
            try:
                state = replace(state, keys=tuple(map(np.linalg.inv, state.keys)))
            except np.linalg.LinAlgError:
                raise found.fail("Its transform flattens space. Look for a scale of 0 before it.") from None
            self.systems["camera"] = state.keys
        self.description.settings[found.directive] = found, state

    def _place(self, found: Parameters) -> None:
        if not self.in_world:
            raise self.source.complain(
                found.place, f"{found.directive} belongs after WorldBegin. Move it there."
            )
        if found.directive == "ObjectInstance" and self.shapes is not self.description.shapes:
            raise found.fail("An object cannot hold an instance. Move it out.")
        (self.description.lights if found.directive == "LightSource" else self.shapes).append(
            (found, self.state)
        )

    def run(self, statement: Statement, number: int) -> None:
        directive, names, state = statement.directive, statement.arguments, self.state
        defaults = state.defaults.get(TARGETS.get(directive, ""), {})
        kind = str(names[-1]) if names else ""
        found = Parameters(
            self.source,
            directive,
            kind,
            statement.place,
            statement.parameters,
            defaults,
            state.color_space,
            number,
        )
        if statement.parameters and directive not in (*SETTINGS, *TARGETS, "Attribute", "Option"):
            self.source.complain(found.place, f"{directive} takes no parameters. Remove them.")
        match directive:
            case _ if directive in STEPS:
                self._transform(statement, found)
            case _ if directive in SETTINGS:
                self._set_up(found)
            case "Shape" | "ObjectInstance" | "LightSource":
                self._place(found)
            case "AttributeBegin" | "TransformBegin":
                self.blocks.append((statement, state, []))
            case "ObjectBegin":
                self.blocks.append((statement, state, []))
                if self.shapes is not self.description.shapes:
                    raise found.fail("An object cannot hold another. Close the first with ObjectEnd.")
                self.shapes = self.description.objects[found] = []
                self._define("object", kind, found)
            case "AttributeEnd" | "TransformEnd" | "ObjectEnd":
                self._end_block(found)
            case "WorldBegin":
                self._change(keys=(IDENTITY, IDENTITY), active=(True, True))
                self.systems["world"], self.in_world = self.state.keys, True
            case "CoordinateSystem":
                self.systems[kind] = state.keys
            case "CoordSysTransform":
                self._change(keys=self.systems[self._one_of(found, self.systems)])
            case "ActiveTransform":
                self._change(active=TIMES[self._one_of(found, TIMES)])
            case "TransformTimes":
                self.description.key_times = names[0], names[1]
            case "ReverseOrientation":
                self._change(is_reversed=not state.is_reversed)
            case "ColorSpace":
                self._change(color_space=self._one_of(found, COLOR_SPACES))
            case "Attribute":
                earlier = state.defaults.get(self._one_of(found, set(TARGETS.values())), {})
                self._change(defaults=state.defaults | {kind: earlier | statement.parameters})
            case "Material" | "NamedMaterial":
                self._change(material=found)
            case "AreaLightSource":
                self._change(lamp=found)
            case "MediumInterface":
                self._change(media=(names[0], names[-1]))
            case "MakeNamedMaterial" | "MakeNamedMedium":
                self._define(TARGETS[directive], kind, found)
                if not found.has("type"):
                    found.built = Abandoned
                    raise found.fail('It needs a "string type". Add one.')
                found.type = found.text("type")
            case "Texture":
                self._define("float texture" if names[1] == "float" else "spectrum texture", names[0], found)
            case "Option":
                self.description.options.append(found)


def run(statements: list[Statement], source: Source) -> Description:
    runner = _Runner(source)
    for number, statement in enumerate(statements):
        with suppress(Abandoned):
            runner.run(statement, number)
    for statement, _, _ in runner.blocks:
        text = f"This {statement.directive} is never ended. Is the file cut short?"
        (source.note if source.version == 3 else source.complain)(statement.place, text)
    if not runner.in_world:
        source.complain(str(source.path), "There is no WorldBegin. Name the scene's main file.")
    return runner.description
