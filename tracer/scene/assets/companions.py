"""Finding the files that a model names, by paths that were often written on another machine."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

PICTURE_FOLDERS = ("textures", "texture", "maps", "images", "tex")
log = logging.getLogger(__name__)


def _in_any_case(folder: Path, steps: Sequence[str]) -> Path | None:
    found = folder
    for step in steps:
        if not (found / step).exists() and found.is_dir():
            step = min(
                (path.name for path in found.iterdir() if path.name.lower() == step.lower()), default=step
            )
        found /= step
    return found if found.is_file() else None


def find_companion(folder: Path, name: str, place: str) -> Path | None:
    """The file as named, or else the longest end of its path that exists under `folder`, with a warning."""
    written = name.replace("\\", "/")
    with suppress(OSError, ValueError):
        # On Windows, asking for //server/share would wait for the network.
        if not written.startswith("//") and (folder / written).is_file():
            return folder / written
    steps = [step for step in written.split("/") if step and not step.endswith(":")]
    ends = [steps[start:] for start in range(len(steps))]
    for candidate in ends + [[inner, *steps[-1:]] for inner in PICTURE_FOLDERS]:
        with suppress(OSError, ValueError):
            if found := _in_any_case(folder, candidate):
                log.warning(f"{place}: there is no {name}, so {found} is used.")
                return found
    return None
