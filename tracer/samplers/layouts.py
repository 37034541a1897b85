"""The names of a path's decisions, and of the orders in which they take a sampler's dimensions."""

import re
import string
from collections import Counter
from typing import NamedTuple

from tracer.basics.errors import suggest

PAIRED, SEQUENTIAL = "paired", "sequential"
DEEPEST_LISTED = 64


class Decision(NamedTuple):
    kind: str
    vertex: int = 0
    """Counted from 1; 0 is the camera."""

    @property
    def name(self) -> str:
        return f"{self.kind}{self.vertex or ''}"

    @property
    def size(self) -> int:
        """How many dimensions it takes."""
        return 1 if self.kind in ("roulette", "time", "distance") else 2


FILM, LENS, TIME, ROULETTE = map(Decision, ("film", "lens", "time", "roulette"))
VERTEX_KINDS = ("distance", "light", "bounce")
_BY_NAME = {
    decision.name: decision
    for decision in (
        FILM,
        LENS,
        TIME,
        ROULETTE,
        *(Decision(kind, vertex) for vertex in range(1, DEEPEST_LISTED + 1) for kind in VERTEX_KINDS),
    )
}


DEEPER = "deeper"
"""The name of all decisions past some vertex, where they are taken as one."""
MEANINGS = {
    "film": "the point in the pixel",
    "lens": "the point on the lens",
    "time": "the moment while the shutter is open",
    "distance": "how far the ray goes through a medium, to vertex {}",
    "roulette": "where Russian roulette ends the path",
    "light": "the light and the point on it, at vertex {}",
    "bounce": "the lobe and the direction, at vertex {}",
    DEEPER: "all later vertices, and the roulette",
}


def meaning_of(name: str) -> str:
    kind = name.rstrip(string.digits)
    return MEANINGS[kind].format(name.removeprefix(kind))


def listed_decisions(layout: str) -> list[Decision]:
    """Those that a checked layout names one by one."""
    return [] if layout in (PAIRED, SEQUENTIAL) else [_BY_NAME[name] for name in layout.split("+")]


def checked_layout(text: str) -> str:
    layout = re.sub(r"\s", "", text).lower()
    if layout in (PAIRED, SEQUENTIAL):
        return layout
    for name, times in Counter(layout.split("+")).items():
        if name not in _BY_NAME:
            hint = suggest(
                name,
                [PAIRED, SEQUENTIAL, "film", "lens", "time", "roulette", "distance1", "light1", "bounce1"],
            )
            raise ValueError(
                f"expected {PAIRED}, {SEQUENTIAL}, or decisions up to vertex {DEEPEST_LISTED} such as "
                f"film+lens+light1+bounce1, but got {name!r}. {hint}"
            )
        if times > 1:
            raise ValueError(f"{name} is listed {times} times. Each decision has one place")
    return layout
