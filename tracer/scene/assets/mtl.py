"""The syntax of MTL files (Ramey, Rose and Tyerman 1995), with the liberties that exporters take."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tracer.basics.files import read_bytes
from tracer.scene.assets.limits import MAX_SCENE_BYTES

NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
ARGUMENTS = {
    "bm|boost|texres": rf"\s+{NUMBER}",
    "mm": rf"(?:\s+{NUMBER}){{1,2}}",
    "o|s|t": rf"(?:\s+{NUMBER}){{1,3}}",
    "blendu|blendv|cc|clamp": r"\s+(?:on|off)",
    "imfchan|type|colorspace": r"\s+\w+",
}
OPTION = re.compile(
    rf"(?<!\S)-(?:{'|'.join(f'(?:{names}){rest}' for names, rest in ARGUMENTS.items())})(?!\S)", re.I
)
UNKNOWN_OPTION = re.compile(rf"-\w+(?:\s+(?:{NUMBER}|on|off))+\s+", re.I)
LARGEST_OPTION = 1e9
SYNONYMS = {"map_bump": "bump", "map_refl": "refl", "map_disp": "disp", "map_opacity": "map_d"}
SYNONYMS |= dict.fromkeys(("map_kn", "map_norm", "map_normal"), "norm")


def decoded(name: bytes) -> str:
    """Older Windows programs write names in their code page."""
    try:
        return name.decode("utf-8-sig")
    except UnicodeDecodeError:
        return name.decode("cp1252", "replace")


def _numbers(words: list[str]) -> np.ndarray:
    """Some exporters follow the machine's locale, and write decimal commas."""
    return np.array([word.rstrip(",").replace(",", ".") for word in words], float)


@dataclass(frozen=True)
class MapStatement:
    filename: str
    options: dict[str, list[str]]

    @staticmethod
    def parse(text: str) -> "MapStatement":
        """Options may stand before or after the file's name, which may hold spaces and quotes."""
        text = re.sub(r"(\.\w+(?:\s.*?)?)\s+#.*", r"\1", text)
        found, name = OPTION.findall(text), OPTION.sub("", text).strip()
        while unknown := UNKNOWN_OPTION.match(name):
            found, name = [*found, unknown[0]], name[unknown.end() :]
        options = {words[0][1:]: words[1:] for words in (option.lower().split() for option in found)}
        return MapStatement(name.strip('"'), options)

    def numbers(self, option: str, *defaults: float) -> list[float]:
        given = _numbers(self.options.get(option, [])).tolist()
        if not all(abs(number) < LARGEST_OPTION for number in given):
            raise ValueError(
                f"-{option} {' '.join(self.options[option])} is out of range. Use smaller numbers"
            )
        return [*given, *defaults[len(given) :]][: len(defaults)]

    def word(self, option: str) -> str | None:
        return self.options[option][0] if option in self.options else None


@dataclass
class MtlEntry:
    """One `newmtl` block. Keywords are in lower case."""

    place: str
    folder: Path
    exporter: str = ""
    """The comments that open the file, in lower case. The meaning of some keywords depends on it."""
    lines: dict[str, str] = field(default_factory=dict)

    def numbers(self, key: str, default: float) -> np.ndarray:
        words = self.lines.get(key, str(default)).partition("#")[0].removeprefix("-halo").split()
        try:
            return np.broadcast_to(_numbers(words), 3)
        except ValueError:
            raise ValueError(f"{key} needs one or three numbers, not {self.lines[key]!r}") from None

    def number(self, key: str, default: float) -> float:
        return float(self.numbers(key, default)[0])


def read_library(path: Path) -> dict[str, MtlEntry]:
    entries, current, exporter = dict[str, MtlEntry](), MtlEntry("", path.parent), ""
    for number, line in enumerate(map(decoded, read_bytes(path, MAX_SCENE_BYTES).splitlines()), 1):
        key, rest = [*line.strip().split(maxsplit=1), "", ""][:2]
        key = SYNONYMS.get(key.lower(), key.lower())
        if key.startswith("#"):
            exporter += "" if entries else line.lower()
        elif key == "newmtl":
            current = entries[rest] = MtlEntry(f"{path}:{number}: material {rest!r}", path.parent, exporter)
        elif rest:  # Exporters write the keyword of an empty slot alone.
            current.lines[key] = rest
    return entries
