"""Finished renders on disk with all their replicates, found again by what determines them."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tracer.files import atomic, write_text
from tracer.lanes import current_target
from tracer.lanes.cache import source_stamp


@cache
def renderer_stamp() -> str:
    """Changes with any code that could change a pixel."""
    package = Path(__file__).parents[1]
    paths = sorted(
        path for folder in ("engine", "scene", "transport") for path in (package / folder).rglob("*.py")
    )
    return hashlib.sha256(source_stamp().encode() + b"".join(path.read_bytes() for path in paths)).hexdigest()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path_for(self, settings: dict[str, Any], suffix: str) -> Path:
        """The scene's name is no part of the key, since it changes no pixel."""
        key = json.dumps(
            [settings | {"scene": None}, renderer_stamp(), repr(current_target())], sort_keys=True
        )
        return self.folder / (hashlib.sha256(key.encode()).hexdigest()[:24] + suffix)

    def record(self, settings: dict[str, Any]) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, TypeError):
            return json.loads(self.path_for(settings, ".json").read_bytes()) | {"scene": settings["scene"]}
        return None

    def remember(self, settings: dict[str, Any], findings: dict[str, Any]) -> dict[str, Any]:
        write_text(self.path_for(settings, ".json"), json.dumps(settings | findings, indent=1))
        return settings | findings

    def load(self, settings: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray] | None:
        """The record and the replicates, or None if either is missing or damaged."""
        with suppress(OSError, ValueError, EOFError):
            if record := self.record(settings):
                return record, np.asarray(np.load(self.path_for(settings, ".npy"), mmap_mode="r"))
        return None

    def fill(self, settings: dict[str, Any], render: Callable[[np.ndarray], dict[str, Any]]) -> None:
        """`render` writes the replicates into the array that it is given, and returns its timings."""
        shape = settings["replicates"], settings["height"], settings["width"], 3
        with atomic(self.path_for(settings, ".npy")) as scratch:
            # A mapped file that outgrows the disk kills the process, with no error to catch.
            if shutil.disk_usage(self.folder).free < 4 * np.prod(shape, dtype=float) + (1 << 20):
                raise OSError(
                    f"the disk has no room for {4 * np.prod(shape, dtype=float) / 1e6:.0f} MB of replicates"
                )
            replicates = np.lib.format.open_memmap(scratch, "w+", np.float32, shape)
            findings = render(np.asarray(replicates).reshape(shape[0], -1, 3))
            del replicates
        self.remember(settings, findings)
