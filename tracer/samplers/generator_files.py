"""Reading published generators: LDData's lattices and nets, Joe and Kuo's numbers, MatBuilder's matrices.

docs/constructions.md has each format.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tracer.basics.errors import TracerError
from tracer.samplers.constructions import Construction, GivenLattice, GivenNet
from tracer.samplers.custom import LARGEST_BASE, checked_base
from tracer.samplers.digits import digit_count
from tracer.samplers.joe_kuo import by_recurrence
from tracer.samplers.nets import BITS
from tracer.samplers.padding import MAX_DIMENSIONS

JOE_KUO_HEADING = r"d\W+s\W+a\W+m"
UNSUPPORTED = ("plattice", "sobol", "shiftmod1", "dshift", "nuscramble", "lmscramble")
"""LDData's other formats."""
MOST_DIGITS = 64
Described = tuple[type[Construction], dict[str, Any]]


class Line(NamedTuple):
    place: str
    numbers: list[int]
    follows_a_gap: bool

    def refuse(self, cause: str) -> TracerError:
        return TracerError(f"{self.place}: {cause}.")

    def alone(self, what: str, least: int, most: int) -> int:
        if len(self.numbers) != 1 or not least <= self.numbers[0] <= most:
            found = " ".join(map(str, self.numbers))[:40]
            raise self.refuse(f"expected {what}, as one number from {least} to {most}, got {found}")
        return self.numbers[0]


def _without_comments(text: str) -> str:
    return re.sub(r"#.*", "", text).strip()


def holds_generators(text: str) -> bool:
    """Points are fractions, with at least two to a line."""
    data = _without_comments(text)
    if re.match(rf"{JOE_KUO_HEADING}|\d+[ \t\r]*(\n|$)", data, re.IGNORECASE):
        return True
    return not re.search(r"[^\d\s,;\"]", data) and bool(re.search("[1-9]", data))


def _lines(text: str, path: Path) -> list[Line]:
    lines, gap = list[Line](), False
    for number, line in enumerate(text.splitlines(), 1):
        words = re.findall(r"[^\s,;\"]+", line.partition("#")[0])
        if words and not (not lines and re.match(JOE_KUO_HEADING, " ".join(words), re.IGNORECASE)):
            if wrong := [word for word in words if not re.fullmatch(r"[0-9]{1,40}", word)]:
                raise TracerError(
                    f"{path}:{number}: expected whole numbers from 0 up, got {wrong[0][:40]!r}. "
                    "Start comments with #."
                )
            lines.append(Line(f"{path}:{number}", list(map(int, words)), gap))
        gap = not words
    return lines


def _body(lines: list[Line], heading: int, dimensions: Line, what: str) -> list[Line]:
    """One line for each dimension."""
    count, body = dimensions.alone("the dimensions", 2, MAX_DIMENSIONS), lines[heading:]
    if len(body) != count:
        cause = "Is the file cut short" if len(body) < count else "Is that number right"
        raise TracerError(
            f"{dimensions.place}: it promises {count} dimensions, but {len(body)} {what} follow. {cause}?"
        )
    return body


def _lattice(lines: list[Line]) -> Described:
    modulus = lines[1].alone("the modulus", 2, 1 << BITS)
    vector = [line.alone("a component", 0, 1 << 62) for line in _body(lines, 2, lines[0], "components")]
    return GivenLattice, {"generators": np.array(vector, np.int64) % modulus, "modulus": modulus}


def _digital_net(lines: list[Line]) -> Described:
    try:
        base = checked_base(lines[0].alone("the base", 2, LARGEST_BASE))
    except ValueError as error:
        raise lines[0].refuse(str(error)) from None
    stated, rows = lines[2].alone("the columns", 1, 1 << 128), lines[3].alone("the digits", 1, MOST_DIGITS)
    body = _body(lines, 4, lines[1], "matrices")
    # The public files give the number of points in place of the columns.
    columns = (
        stated
        if stated == len(body[0].numbers) or stated != base ** digit_count(stated - 1, base)
        else digit_count(stated - 1, base)
    )
    for line in body:
        if len(line.numbers) != columns:
            raise line.refuse(
                f"expected the {columns} columns that the heading promises, got {len(line.numbers)}"
            )
        if max(line.numbers) >= base**rows:
            raise line.refuse(
                f"{max(line.numbers)} has more than the {rows} digits that the heading promises"
            )
    kept = min(rows, digit_count((1 << BITS) - 1, base))
    words = np.array([[n // base ** (rows - kept) for n in line.numbers[:BITS]] for line in body], np.int64)
    return GivenNet, {"generators": _matrices_of(words, base, kept), "stated_base": base}


def _matrices_of(columns: np.ndarray, base: int, rows: int) -> np.ndarray:
    """Row 0 is each column's most significant digit."""
    return np.stack([(columns // base**power % base).astype(np.uint8) for power in range(rows)[::-1]], axis=1)


def _direction_numbers(lines: list[Line]) -> Described:
    lines = lines[: MAX_DIMENSIONS - 1]
    polynomials, initial = np.ones(len(lines) + 1, np.uint32), np.zeros((BITS, len(lines) + 1), np.uint32)
    for axis, line in enumerate(lines, 1):
        dimension, degree, inner, *numbers = line.numbers + [0] * (3 - len(line.numbers))
        if dimension != axis + 1:
            raise line.refuse(f"expected the line of dimension {axis + 1}, got {dimension}")
        if not 0 < degree < BITS or len(numbers) != degree or inner >> degree - 1:
            raise line.refuse("expected d, a degree s, a polynomial a below 2^(s-1), and then s numbers")
        if wrong := [m for place, m in enumerate(numbers, 1) if m % 2 == 0 or m >> place]:
            raise line.refuse(f"the number m_i must be odd and below 2^i, but one is {wrong[0]}")
        polynomials[axis], initial[:degree, axis] = 1 << degree | inner << 1 | 1, numbers
    return GivenNet, {
        "generators": _matrices_of(by_recurrence(polynomials, initial), 2, BITS),
        "stated_base": 2,
    }


def _square_matrices(lines: list[Line]) -> Described:
    size = len(lines[0].numbers)
    for row, line in enumerate(lines):
        if len(line.numbers) != size or size > MOST_DIGITS or max(line.numbers) >= LARGEST_BASE:
            raise line.refuse(
                f"expected a row of a matrix: {min(size, MOST_DIGITS)} digits. "
                "Points must be fractions below 1"
            )
        if line.follows_a_gap and row % size:
            raise line.refuse(f"the matrix above has {size} columns but {row % size} rows. It must be square")
    if len(lines) % size or not 2 <= len(lines) // size <= MAX_DIMENSIONS:
        raise lines[-1].refuse(
            f"expected two or more matrices of {size} rows each, but there are {len(lines)} rows"
        )
    matrices = np.array([line.numbers for line in lines], np.uint8).reshape(-1, size, size)
    return GivenNet, {"generators": matrices, "stated_base": None}


def read_generators(text: str, path: Path) -> Described:
    """The kind of sampler that a file describes, and the fields that it sets."""
    lines, title = _lines(text, path), re.match(r"\s*#\s*(\w+)", text)
    keyword = title[1].lower() if title else None
    if not lines:
        raise TracerError(f"{path}: it has a heading, but no numbers.")
    if len(lines[0].numbers) > 1:
        has_heading = re.match(JOE_KUO_HEADING, _without_comments(text), re.IGNORECASE)
        is_joe_kuo = (
            has_heading
            or keyword == "soboljk"
            or (lines[0].numbers == [2, 1, 0, 1] and [len(line.numbers) for line in lines[1:2]] != [4])
        )
        return (_direction_numbers if is_joe_kuo else _square_matrices)(lines)
    readers = {"lattice": (_lattice, 2), "dnet": (_digital_net, 4)}
    if keyword not in readers:
        found = (
            f"LDData's format {keyword!r} is not supported"
            if keyword in UNSUPPORTED
            else "it does not say what it holds"
        )
        raise TracerError(f"{path}:1: {found}. The first line must be '# lattice' or '# dnet'.")
    read, heading = readers[keyword]
    if len(lines) <= heading:
        raise lines[-1].refuse("the file ends within its heading")
    return read(lines)
