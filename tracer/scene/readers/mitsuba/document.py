"""The XML of a scene as one tree, with includes, defaults and `$name` values already worked in."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.sax import ContentHandler, SAXParseException

from defusedxml import DefusedXmlException, sax

from tracer.basics.errors import TracerError, suggest
from tracer.basics.files import read_bytes
from tracer.basics.models import refuse
from tracer.scene.assets.limits import MAX_ELEMENTS, MAX_INCLUDES, MAX_NESTING, MAX_SCENE_BYTES
from tracer.scene.base import Assets


@dataclass(eq=False)
class Node:
    tag: str
    attributes: dict[str, str]
    place: str
    """File and line."""
    legacy: bool = False
    """From a file written for Mitsuba 0.x."""
    children: list["Node"] = field(default_factory=list)

    @property
    def type(self) -> str:
        return self.attributes.get("type", "")

    @property
    def name(self) -> str:
        name = self.attributes.get("name", "")
        return re.sub(r"(?<=[a-z])([A-Z])", r"_\1", name).lower() if self.legacy else name

    @property
    def label(self) -> str:
        detail = self.type or self.attributes.get("name")
        return f"{self.tag} {detail!r}" if detail else f"<{self.tag}>"


class _TreeBuilder(ContentHandler):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.open = path, [Node("", {}, "")]

    def setDocumentLocator(self, locator: Any) -> None:
        self.locator = locator

    def startElement(self, name: str, attrs: Any) -> None:
        node = Node(name.lower(), dict(attrs), f"{self.path}:{self.locator.getLineNumber()}")
        if len(self.open) > MAX_NESTING:
            raise TracerError(f"{node.place}: elements nest past the limit of {MAX_NESTING} levels.")
        self.open[-1].children.append(node)
        self.open.append(node)

    def endElement(self, name: str) -> None:
        self.open.pop()


def _parse(path: Path) -> Node:
    builder = _TreeBuilder(path)
    try:
        sax.parseString(read_bytes(path, MAX_SCENE_BYTES), builder)
    except SAXParseException as error:
        remedy = (
            "Is it cut short?" if re.match("no element|unclosed", error.getMessage()) else "Mend it there."
        )
        raise TracerError(
            f"{path}:{error.getLineNumber()}: not valid XML ({error.getMessage()}). {remedy}"
        ) from None
    except DefusedXmlException:
        raise TracerError(
            f"{path}: XML entities are not expanded. Use <default> and $name instead."
        ) from None
    except (LookupError, ValueError) as error:
        raise TracerError(
            f"{path}: its declared encoding cannot be read ({error}). Save it as UTF-8."
        ) from None
    return builder.open[0].children[0]


class Document:
    def __init__(self, path: Path, parameters: dict[str, str]) -> None:
        self.assets = Assets(path.parent)
        self.problems: list[str] = []
        self._values, self._known = dict(parameters), set[str]()
        self._elements = self._includes = 0
        root = _parse(path)
        if root.tag != "scene" or not re.match(r"[0-3]\.", root.attributes.get("version", "")):
            raise TracerError(
                f'{root.place}: not a Mitsuba scene, which starts like <scene version="3.0.0">.'
            )
        (self.root,) = self._expand(root, False, (path.resolve(),), 0)
        for name in sorted(set(parameters) - self._known):
            self.problems.append(
                f"{path}: -D {name}: the scene has no such parameter. {suggest(name, self._known)}"
            )
        if self.problems:
            raise refuse(self.problems)

    def _substitute(self, text: str, place: str) -> str:
        def value(match: re.Match[str]) -> str:
            # As in Mitsuba, a name need not end at a word boundary: $res_x.png may mean $res.
            name = max((name for name in self._values if match[1].startswith(name)), key=len, default=None)
            if name is None:
                self.problems.append(
                    f"{place}: {match[0]} is not set. Pass -D {match[1]}=VALUE, or add a <default>."
                )
                return ""
            self._known.add(name)
            return self._values[name] + match[1][len(name) :]

        if "$" in text and len(text := re.sub(r"\$(\w+)", value, text)) > 1 << 20:
            raise TracerError(f"{place}: $name values expand past the limit of 1 MB for one attribute.")
        return text

    def _expand(self, source: Node, legacy: bool, files: tuple[Path, ...], depth: int) -> list[Node]:
        self._elements += 1
        if self._elements > MAX_ELEMENTS or depth > MAX_NESTING:
            raise TracerError(
                f"{source.place}: past the limit of {MAX_ELEMENTS:,} elements or {MAX_NESTING} levels."
            )
        attributes = {key: self._substitute(text, source.place) for key, text in source.attributes.items()}
        legacy = attributes["version"].startswith(("0.", "1.")) if "version" in attributes else legacy
        node = Node(source.tag, attributes, source.place, legacy)
        needed = {"default": ("name", "value"), "path": ("value",), "include": ("filename",)}.get(
            node.tag, ()
        )
        if not all(key in attributes for key in needed):
            self.problems.append(f"{node.place}: <{node.tag}> needs the attributes {' and '.join(needed)}.")
        elif node.tag == "default":
            self._known.add(attributes["name"])
            self._values.setdefault(attributes["name"], attributes["value"])
        elif node.tag == "path":
            self.assets.folders.insert(0, files[-1].parent / attributes["value"].replace("\\", "/"))
        elif node.tag == "include":
            return self._include(node, files, depth)
        else:
            node.children = [
                n for child in source.children for n in self._expand(child, legacy, files, depth + 1)
            ]
            return [node]
        return []

    def _include(self, node: Node, files: tuple[Path, ...], depth: int) -> list[Node]:
        self._includes += 1
        if self._includes > MAX_INCLUDES:
            raise TracerError(f"{node.place}: past the limit of {MAX_INCLUDES:,} includes.")
        try:
            path = self.assets.find(node.attributes["filename"])
            source = self.assets.load(_parse, node.attributes["filename"])
        except (TracerError, ValueError) as error:
            self.problems.append(f"{node.place}: include: {error}")
            return []
        if path.resolve() in files:
            raise TracerError(f"{node.place}: {path.name} includes itself. Remove this <include>.")
        nodes = self._expand(source, node.legacy, (*files, path.resolve()), depth + 1)
        return nodes[0].children if source.tag == "scene" else nodes
