"""Fitting long names into figures."""

from collections import defaultdict
from collections.abc import Iterable


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length // 2] + "…" + text[-(length - length // 2 - 1) :]


def _shared_letters(name: str, other: str) -> int:
    differing = (n for n, (ours, theirs) in enumerate(zip(name, other, strict=False)) if ours != theirs)
    return next(differing, min(len(name), len(other)))


def _around_the_difference(name: str, alike: list[str], length: int) -> str:
    """Its beginning, and the stretch where it parts from the most similar of the others."""
    parting = max(_shared_letters(name, other) for other in alike if other != name)
    head = (length - 2) // 3
    window = length - 2 - head
    start = min(parting - window // 2, len(name) - window - 1)
    if start <= head:
        return name[: length - 1] + "…"
    rest = name[start:]
    return f"{name[:head]}…{rest if len(rest) <= window + 1 else rest[:window] + '…'}"


def _clashes(short: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, label in short.items():
        groups[label].append(name)
    return [group for group in groups.values() if len(group) > 1]


def shortened_apart(names: Iterable[str], length: int) -> dict[str, str]:
    """A label for each name, no two alike. Where no stretch of them tells names apart, they are numbered."""
    short = {name: shortened(name, length) for name in names}
    for group in _clashes(short):
        short |= {name: _around_the_difference(name, group, length) for name in group if len(name) > length}
    for group in _clashes(short):
        short |= {name: f"{shortened(short[name], length - 4)} ({n})" for n, name in enumerate(group, 1)}
    return short
