"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class TracerError(Exception):
    """Bad input or a failed operation. The message names the place, the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt name to the right one, or lists the choices."""
    choices = sorted(known)
    close = get_close_matches(name.lower(), choices, n=1, cutoff=0.7)
    close = close or [choice for choice in choices if sorted(choice) == sorted(name.lower())]
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is nothing to choose from here."
