"""From the bytes of a TOML file to its tables, or to a message that shows the line at fault."""

import re
import tomllib
from pathlib import Path
from typing import Any

from tracer.basics.errors import TracerError
from tracer.basics.files import read_bytes
from tracer.scene.assets.limits import MAX_NESTING, MAX_SCENE_BYTES

HINTS = {
    r"[“”‘’]": 'Use straight "quotes", not the curly ones of a word processor.',
    r"[\xa0\r]": "It holds a no-break space or an old Mac line ending. Retype it, or save it as plain text.",
    r"hex value|Unescaped": "Write paths with / or in 'single quotes'.",
    r"\n(.*\s)?//": "Comments start with #.",
    r"\n\s*\w+\s*:": "Write key = value, with an equals sign.",
    r"Cannot": "Give each key once, and head each shape or light with [[double brackets]].",
    r"\n[^\"']*=[^\"']*(\bpi\b|\d\s*[*/])": "TOML does no arithmetic. Write a number; angles in degrees.",
    r"inline table|\n[^#]*\{\s*$": "A table in { braces } must stay on one line.",
    r"initial character": "A table in { braces } must stay on one line, with no comma at its end.",
    r"": 'Text needs "quotes", lists need [a, b], and 0.5 needs its 0.',
}
"""For the first pattern found in tomllib's complaint, a line break and the start of the line."""


def _refusal(path: Path, text: str, error: ValueError) -> TracerError:
    complaint, _, position = str(error).partition(" (at ")
    lines = text.rstrip().split("\n")
    found = re.match(r"line (\d+)", position)
    number = min(int(found[1]), len(lines)) if found else len(lines)
    line = lines[number - 1].strip()[:100]
    hint = next(hint for sign, hint in HINTS.items() if re.search(sign, f"{complaint}\n{line}"))
    shown = line if line.isprintable() else repr(line)
    return TracerError(f"{path}:{number}: not valid TOML: {complaint}. {hint}\n    {shown}")


def parse(path: Path) -> tuple[str, dict[str, Any]]:
    """The text, and its tables."""
    try:
        text = read_bytes(path, MAX_SCENE_BYTES).decode("utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeDecodeError:
        raise TracerError(f"{path}: TOML files must be UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise _refusal(path, text, error) from None
    except RecursionError:
        raise TracerError(f"{path}: it nests past the limit of {MAX_NESTING} levels.") from None
