"""From the bytes of pbrt files to one list of statements, with every include in its place."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tracer.basics.errors import TracerError, suggest
from tracer.basics.files import read_inflated
from tracer.scene.assets.limits import MAX_ELEMENTS, MAX_INCLUDES, MAX_NESTING, MAX_SCENE_BYTES
from tracer.scene.base import Assets

STRING, COMMENT = rb'"(?:[^"\\\r\n]|\\.)*+"', rb"#[^\r\n]*+"
TOKEN = re.compile(
    rb'%s|%s|\[(?:[^\[\]"#]++|%s|%s)*+\]|[^\s"\[\]#]++|\S' % (COMMENT, STRING, STRING, COMMENT)
)
"""A list in brackets is one token, so that a million numbers cost one step."""
NOT_A_NUMBER = re.compile(rb"(?<!\S)(?![-+]?(?:\d{1,30}+\.?+\d*+|\.\d++)(?:[eE][-+]?\d\d?)?(?!\S))\S+")
MAX_TOKENS = 1000
"""In one statement."""
DECLARATION = re.compile(rb'"\s*(\w+)\s+([^\s"]+)\s*"')

NUMBERS = {
    "Translate": 3,
    "Scale": 3,
    "Rotate": 4,
    "LookAt": 9,
    "Transform": 16,
    "ConcatTransform": 16,
    "TransformTimes": 2,
}
NAMES = {"Texture": 3, "Option": 0, "MediumInterface": 2}
NAMES |= dict.fromkeys(
    [
        "Accelerator",
        "ActiveTransform",
        "AreaLightSource",
        "Attribute",
        "Camera",
        "ColorSpace",
        "CoordinateSystem",
        "CoordSysTransform",
        "Film",
        "Import",
        "Include",
        "Integrator",
        "LightSource",
        "MakeNamedMaterial",
        "MakeNamedMedium",
        "Material",
        "NamedMaterial",
        "ObjectBegin",
        "ObjectInstance",
        "PixelFilter",
        "Sampler",
        "Shape",
    ],
    1,
)
NAMES |= dict.fromkeys(
    [
        "AttributeBegin",
        "AttributeEnd",
        "Identity",
        "ObjectEnd",
        "ReverseOrientation",
        "TransformBegin",
        "TransformEnd",
        "WorldBegin",
        "WorldEnd",
    ],
    0,
)
"""How many numbers or names follow each directive."""
SYNONYMS = {"point": "point3", "vector": "vector3", "normal3": "normal", "color": "rgb"}
KINDS = [
    "float",
    "integer",
    "bool",
    "string",
    "texture",
    "spectrum",
    "rgb",
    "xyz",
    "blackbody",
    "point2",
    "point3",
    "vector2",
    "vector3",
    "normal",
]


class Token(NamedTuple):
    text: bytes
    place: str

    def refusal(self, complaint: str) -> TracerError:
        return TracerError(f"{self.place}: {complaint}")

    @property
    def shown(self) -> str:
        return repr(self.text[:40].decode(errors="replace"))


class Declared(NamedTuple):
    """One parameter. Its values are numbers in an array, or else a list of strings."""

    kind: str
    values: Any
    place: str


@dataclass
class Statement:
    directive: str
    place: str
    arguments: list[Any] = field(default_factory=list)
    parameters: dict[str, Declared] = field(default_factory=dict)


def _tokens(path: Path) -> Iterator[Token]:
    content = read_inflated(path, MAX_SCENE_BYTES).removeprefix(codecs.BOM_UTF8)
    if b"\0" in content:
        raise TracerError(f"{path}: this is not UTF-8 text. Save it as UTF-8.")
    name, line, counted, ending = str(path), 1, 0, b"\n" if b"\n" in content else b"\r"
    for match in TOKEN.finditer(content):
        line, counted = line + content.count(ending, counted, match.start()), match.start()
        token = Token(match[0], f"{name}:{line}")
        if token.text in (b'"', b"[", b"]"):
            raise token.refusal(
                f"This {token.text.decode()} has no partner. Close each string on its line, and each list."
            )
        if not token.text.startswith(b"#"):
            yield token


def _unquoted(text: bytes) -> str:
    return (
        re.sub(rb'\\(["\\])', rb"\1", text[1:-1]).decode(errors="surrogateescape")
        if text[:1] == b'"'
        else text.decode(errors="replace")
    )


def _values(token: Token) -> Any:
    inside = token.text[1:-1] if token.text[:1] == b"[" else token.text
    if b"#" in inside:
        inside = re.sub(b"(%s)|%s" % (STRING, COMMENT), rb"\1", inside)
    if re.match(rb'\s*("|true|false)', inside):
        return [_unquoted(word[0]) for word in islice(TOKEN.finditer(inside), MAX_TOKENS)]
    with suppress(ValueError):
        if np.isfinite(numbers := np.fromstring(inside.strip(), sep=" ")).all():
            return numbers
    culprit = token._replace(text=(NOT_A_NUMBER.search(inside) or [inside])[0])
    raise token.refusal(
        f"{culprit.shown} is not a finite number. Part numbers with spaces, and put text in straight quotes."
    )


def _arguments(statement: Statement, tokens: list[Token]) -> list[Token]:
    """Take the directive's own numbers or names. Returns the tokens that are left."""
    name = statement.directive
    if name in NUMBERS:
        numbers = _values(
            Token(b" ".join(token.text.strip(b"[]") + b"\n" for token in tokens), statement.place)
        )
        if isinstance(numbers, list) or len(numbers) != NUMBERS[name]:
            raise TracerError(f"{statement.place}: {name} takes {NUMBERS[name]} numbers, and nothing else.")
        statement.arguments = numbers.tolist()
        return []
    count = 1 if name == "MediumInterface" and len(tokens) == 1 else NAMES[name]
    is_quoted = all(token.text[:1] == b'"' for token in tokens[:count]) or name == "ActiveTransform"
    if len(tokens) < count or not is_quoted:
        raise TracerError(
            f'{statement.place}: {name} takes {count} name{"s" * (count > 1)} in "straight quotes".'
        )
    statement.arguments = [_unquoted(token.text) for token in tokens[:count]]
    return tokens[count:]


def _statement(first: Token, tokens: list[Token]) -> Statement:
    statement = Statement(first.text.decode(errors="replace"), first.place)
    if statement.directive not in NAMES and statement.directive not in NUMBERS:
        hint = suggest(statement.directive[:40], [name.lower() for name in (*NAMES, *NUMBERS)])
        spelt = [name for name in (*NAMES, *NUMBERS) if f"'{name.lower()}'" in hint]
        remedy = f"Did you mean {spelt[0]}?" if spelt else "Comments start with #."
        raise first.refusal(f"{first.shown} is not a directive of pbrt. {remedy}")
    rest = iter(_arguments(statement, tokens))
    for token in rest:
        declared, value = DECLARATION.fullmatch(token.text), next(rest, None)
        if declared is None or value is None:
            raise token.refusal(f'{token.shown} is out of place. Write a parameter as "float radius" [ 1 ].')
        kind, name = (part.decode(errors="replace") for part in declared.groups())
        if SYNONYMS.get(kind, kind) not in KINDS:
            raise token.refusal(f"{kind!r} is not a type of parameter. {suggest(kind, KINDS)}")
        if name in statement.parameters:
            raise token.refusal(f"The parameter {name!r} is given twice. Remove one.")
        statement.parameters[name] = Declared(SYNONYMS.get(kind, kind), _values(value), token.place)
    return statement


def _statements(path: Path) -> Iterator[Statement]:
    pending: list[Token] = []
    for token in _tokens(path):
        is_value = token.text in (b"true", b"false", b"All", b"StartTime", b"EndTime", b"nan", b"inf")
        if pending and token.text[:1].isalpha() and not is_value:
            yield _statement(pending[0], pending[1:])
            pending = []
        if len(pending) == MAX_TOKENS:
            raise pending[0].refusal(
                f"This statement is past the limit of {MAX_TOKENS:,} words. Put each list in [ brackets ]."
            )
        pending.append(token)
    if pending:
        yield _statement(pending[0], pending[1:])


def read_statements(main: Path, assets: Assets) -> list[Statement]:
    """An `Import` keeps its state to itself, so it gets a block of its own."""
    statements, parsed, includes = list[Statement](), dict[Path, list[Statement]](), 0

    def add(path: Path, within: tuple[Path, ...]) -> None:
        nonlocal includes
        if path not in parsed:
            parsed[path] = list(islice(_statements(path), MAX_ELEMENTS + 1))
        for statement in parsed[path]:
            if max(len(statements) + 1, len(parsed[path])) > MAX_ELEMENTS or includes > MAX_INCLUDES:
                raise TracerError(
                    f"{statement.place}: the scene is past the limit of {MAX_ELEMENTS:,} statements "
                    f"and {MAX_INCLUDES:,} includes. Use instances for what repeats."
                )
            if statement.directive not in ("Include", "Import"):
                statements.append(statement)
                continue
            try:
                inner, includes = assets.find(statement.arguments[0]), includes + 1
            except TracerError as error:
                raise TracerError(f"{statement.place}: {error}") from None
            if inner.resolve() in within or len(within) > MAX_NESTING:
                raise TracerError(
                    f"{statement.place}: {inner} includes itself, or files nest past {MAX_NESTING} levels. "
                    "Remove this line."
                )
            is_sealed = statement.directive == "Import"
            statements.extend([Statement("AttributeBegin", statement.place)] * is_sealed)
            add(inner, (*within, inner.resolve()))
            statements.extend([Statement("AttributeEnd", statement.place)] * is_sealed)

    add(main, (main.resolve(),))
    return statements
