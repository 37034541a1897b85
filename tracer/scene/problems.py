"""Turning validation failures into sentences that name the place, the cause and the remedy."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tracer.errors import TracerError
from tracer.scene import hints

M = TypeVar("M", bound=BaseModel)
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


def explain(error: ValidationError, given: Any) -> Iterator[tuple[Place, str]]:
    """For each failure, the keys that lead to it in `given` and a sentence about it."""
    for detail in error.errors():
        place, context = _place(detail["loc"], given), detail.get("ctx", {})
        match detail["type"]:
            case "unknown_key":
                place, text = (*place, context["key"]), detail["msg"]
            case "union_tag_invalid" if context["tag"] == "area":
                text = "For an area light, give a shape an emission, such as emission = 10."
            case "float_type" if isinstance(detail["input"], dict | BaseModel):
                text = "This must be a number; a texture is not supported here."
            case "missing" if isinstance(detail["loc"][-1], int):
                text = f"Too few numbers in {detail['input']!r:.60}."
            case "union_tag_invalid":
                known = set(re.findall(r"'(\w+)'", context["expected_tags"])) - {"rgb"}
                text = f"Unknown type {context['tag']!r}. {hints.for_name(context['tag'], known)}"
            case "union_tag_not_found":
                text = 'The key "type" is missing.'
            case "missing":
                text = f"The key {detail['loc'][-1]!r} is missing."
            case "value_error":
                text = str(context["error"])
            case "tuple_type" if isinstance(detail["input"], dict):
                text = f"Expected a list. In TOML, head each entry with double brackets: [[{place[-1]}]]."
            case "model_type" if isinstance(detail["input"], list) and len(place) == 1:
                text = f"There can be only one. In TOML, head it with single brackets: [{place[-1]}]."
            case "model_type" | "model_attributes_type":
                text = f"Expected a table of keys, got {detail['input']!r:.60}."
            case _:
                text = f"{detail['msg'].replace('Input should', 'Should')}, got {detail['input']!r:.60}."
        starts_with_file = re.match(r"\S*[./\\]\S", text)
        yield (
            place,
            (text if starts_with_file else text[0].upper() + text[1:])
            + ("" if text.endswith((".", "?")) else "."),
        )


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
        found = explain(error, given)
        raise refuse(
            [": ".join(filter(None, (subject, dotted(place[:1]), text))) for place, text in found]
        ) from None


def edited(original: M, **changes: Any) -> M:
    """A validated copy with the changes that are not None."""
    changes = {key: value for key, value in changes.items() if value is not None}
    kept = {key: getattr(original, key) for key in original.model_fields_set}
    return validated(type(original), kept | changes) if changes else original
