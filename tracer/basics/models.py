"""Validated settings, whose failures become sentences that name the place, the cause and the remedy."""

import re
from collections.abc import Collection, Iterator
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from tracer.basics.errors import TracerError, suggest

M = TypeVar("M", bound="Model")
Place = tuple[str | int, ...]
MAX_LISTED = 40


def _place(location: Place, given: Any) -> Place:
    """Keep the steps that exist in the input. Pydantic adds the names of union members between them."""
    steps = []
    for step in location:
        in_table = isinstance(given, dict) and step in given
        if in_table or (isinstance(given, list) and isinstance(step, int) and step < len(given)):
            steps.append(step)
            given = given[step]
    return tuple(steps)


class Model(BaseModel):
    """Immutable, and strict about keys."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, given: Any) -> Any:
        unknown = [key for key in given if key not in cls.model_fields] if isinstance(given, dict) else []
        if unknown:
            known = set(cls.model_fields) - {"type"}
            pairs = ((f"Unknown key {key!r}.", cls.hint_for_key(str(key), known)) for key in unknown)
            text = " ".join(dict.fromkeys(sentence for pair in pairs for sentence in pair))
            raise PydanticCustomError("unknown_key", "{text}", {"text": text, "key": unknown[0]})
        return given

    def __eq__(self, other: object) -> bool:
        """Pydantic's own comparison cannot cope with arrays."""
        return _same(self, other)

    @classmethod
    def hint_for_key(cls, key: str, known: Collection[str]) -> str:
        return suggest(key, known)

    @classmethod
    def sentence_for(cls, failure: ErrorDetails, place: Place) -> str:
        match failure["type"]:
            case "unknown_key":
                return failure["msg"]
            case "missing" if isinstance(failure["loc"][-1], int):
                return f"Too few numbers in {failure['input']!r:.60}."
            case "missing":
                return f"The key {failure['loc'][-1]!r} is missing."
            case "value_error":
                return str(failure["ctx"]["error"])
            case "model_type" | "model_attributes_type":
                return f"Expected a table of keys, got {failure['input']!r:.60}."
        return f"{failure['msg'].replace('Input should', 'Should')}, got {failure['input']!r:.60}."

    @classmethod
    def explain(cls, error: ValidationError, given: Any) -> Iterator[tuple[Place, str]]:
        """For each failure, the keys that lead to it in `given` and a sentence about it."""
        for failure in error.errors():
            place = _place(failure["loc"], given)
            if failure["type"] == "unknown_key":
                place = (*place, failure["ctx"]["key"])
            text = cls.sentence_for(failure, place)
            starts_with_file = re.match(r"\S*[./\\]\S", text)
            text = text if starts_with_file else text[0].upper() + text[1:]
            yield place, text if text.endswith((".", "?")) else f"{text}."


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b or (isinstance(a, int | float) and a == b)
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b)
    if isinstance(a, BaseModel) or is_dataclass(a):
        a, b = tuple(vars(a).values()), tuple(vars(b).values())
    return len(a) == len(b) and all(map(_same, a, b)) if isinstance(a, tuple) else bool(a == b)


def dotted(place: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")


def refuse(problems: list[str]) -> TracerError:
    """One error that lists every distinct problem."""
    distinct = list(dict.fromkeys(problems))
    if len(distinct) == 1:
        return TracerError(distinct[0])
    rest = [f"... and {len(distinct) - MAX_LISTED} more."] if len(distinct) > MAX_LISTED else []
    return TracerError("\n  ".join([f"{len(distinct)} problems:", *distinct[:MAX_LISTED], *rest]))


def validated(model: type[M], given: dict[str, Any], subject: str = "") -> M:
    """Build a model from settings that did not come from a file."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        found = model.explain(error, given)
        raise refuse(
            [": ".join(filter(None, (subject, dotted(place[:1]), text))) for place, text in found]
        ) from None


def edited(original: M, **changes: Any) -> M:
    """A validated copy with the changes that are not None."""
    changes = {key: value for key, value in changes.items() if value is not None}
    kept = {key: getattr(original, key) for key in original.model_fields_set}
    return validated(type(original), kept | changes) if changes else original


def listed(given: Any) -> list[Any]:
    """One value stands for a list of one."""
    is_list = isinstance(given, list | tuple | range) or (isinstance(given, np.ndarray) and given.ndim == 1)
    return list(given) if is_list else [given]
