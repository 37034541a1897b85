"""Switches, which let a feature cost neither time nor compile time in a program that lacks it.

In a kernel, `if SWITCH:` is decided before anything is typed, by the `switches` of the target. Plugins are
compiled once for all settings, so only the entry kernel and what it calls directly may ask.
"""

from dataclasses import dataclass, field, fields
from typing import Any

from tracer.lanes.values import Kind, Layout, kinds, members, memoised


@dataclass(frozen=True)
class Switch:
    name: str

    def field(self, default: Any) -> Any:
        """A record's field that queues carry only while this is on. Otherwise they give back zeros."""
        return field(default=default, metadata={"switch": self.name})


@memoised
def switches_of(layout: Layout) -> tuple[str | None, ...]:
    """What each of a layout's numbers needs, in the order of `kinds`."""
    if isinstance(layout, Kind):
        return (None,)
    needs: list[str | None] = []
    for declared in fields(layout):  # type: ignore[arg-type]
        member, name = members(layout)[declared.name], declared.metadata.get("switch")
        needs += [name] * len(kinds(member)) if name else switches_of(member)
    return tuple(needs)
