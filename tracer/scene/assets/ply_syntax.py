"""The tables of a Stanford PLY file: ASCII, or binary of either byte order."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass, field

import numpy as np

NUMBER_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
NUMBER_TYPES |= {"float": "f4", "double": "f8"}
NUMBER_TYPES |= {np.dtype(code).name: code for code in NUMBER_TYPES.values()}
BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
CUT_SHORT = "the file ends before all its data. Is it cut short? Fetch or export it again"


@dataclass
class Element:
    count: int
    properties: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """The type of each property's length, if it is a list, and of its values."""
    values: dict[str, np.ndarray] = field(default_factory=dict)
    lengths: dict[str, np.ndarray] = field(default_factory=dict)


def _parse_header(header: str) -> tuple[str, dict[str, Element]]:
    order, elements, current = None, {}, Element(0)
    for number, line in enumerate(header.splitlines(), 1):
        match line.split():
            case ["format", name, _] if name in BYTE_ORDERS:
                order = BYTE_ORDERS[name]
            case ["element", name, count] if count.isdecimal():
                current = elements[name] = Element(int(count))
            case ["property", "list", length, kind, name] if length in NUMBER_TYPES and kind in NUMBER_TYPES:
                current.properties[name] = NUMBER_TYPES[length], NUMBER_TYPES[kind]
            case ["property", kind, name] if kind in NUMBER_TYPES:
                current.properties[name] = None, NUMBER_TYPES[kind]
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"line {number}: {line[:60]!r} is not valid in a PLY header")
    if order is None:
        raise ValueError("the header has no 'format' line")
    return order, elements


class _Body:
    """ASCII numbers are first turned into doubles, so that one reader serves all three formats."""

    def __init__(self, content: bytes, start: int, order: str) -> None:
        self.order, self.content, self.position = order, content, start
        if not order:
            try:
                self.content = np.fromstring(content[start:], sep=" ").tobytes()
                self.position = 0
            except ValueError:
                raise ValueError("the data holds something that is not a number") from None

    def _type(self, code: str) -> str:
        return self.order + code if self.order else "f8"

    def _take(self, dtype: np.dtype, count: float) -> np.ndarray:
        if not 0 <= count * dtype.itemsize <= len(self.content) - self.position:
            raise ValueError(CUT_SHORT)
        values = np.frombuffer(self.content, dtype, int(count), self.position)
        self.position += values.nbytes
        return values

    def _row(self, element: Element) -> list[np.ndarray]:
        return [
            self._take(
                np.dtype(self._type(kind)),
                float(self._take(np.dtype(self._type(length)), 1)[0]) if length else 1,
            )
            for length, kind in element.properties.values()
        ]

    def _read_uniform(self, element: Element) -> bool:
        """Read all rows at once, if their lists are as long as those of the first row."""
        start, fields, sizes = self.position, [], {}
        for (name, (length, kind)), values in zip(
            element.properties.items(), self._row(element), strict=True
        ):
            if length:
                fields.append((f"{name} length", self._type(length), (1,)))
                sizes[name] = len(values)
            fields.append((name, self._type(kind), (len(values),)))
        self.position = start
        if sizes and np.dtype(fields).itemsize * element.count > len(self.content) - start:
            return False
        rows = self._take(np.dtype(fields), element.count)
        if any((rows[f"{name} length"] != size).any() for name, size in sizes.items()):
            self.position = start
            return False
        element.values = {name: rows[name].ravel() for name in element.properties}
        element.lengths = {name: np.full(element.count, size) for name, size in sizes.items()}
        return True

    def read(self, element: Element) -> None:
        if element.count and element.properties and not self._read_uniform(element):
            columns = zip(*(self._row(element) for _ in range(element.count)), strict=True)
            for name, column in zip(element.properties, columns, strict=True):
                element.values[name] = np.concatenate(column)
                element.lengths[name] = np.array([len(values) for values in column])


def parse_elements(content: bytes) -> tuple[dict[str, Element], bytes]:
    """The elements with their values, and the header."""
    content = content.removeprefix(BOM_UTF8)
    end = re.search(rb"[\r\n]\s*end_header[ \t]*(\r\n|\n|\r)", content)
    if not content.lstrip().startswith(b"ply") or end is None:
        raise ValueError("this is not a PLY file: it must start with 'ply' and have an 'end_header' line")
    header = content[: end.start()]
    order, elements = _parse_header(header.decode("latin-1"))
    body = _Body(content, end.end(), order)
    for element in elements.values():
        body.read(element)
    return elements, header
