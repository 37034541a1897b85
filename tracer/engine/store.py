"""Finished renders on disk with all their replicates, found again by what determines them."""

import hashlib
import json
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tracer.engine.film import Film
from tracer.errors import TracerError
from tracer.files import atomic, write_text
from tracer.lanes import current_target


@cache
def renderer_stamp() -> str:
    """Changes with any code that could change a pixel."""
    package = Path(__file__).parents[1]
    folders = ("engine", "lanes", "samplers", "scene", "transport")
    paths = sorted(path.as_posix() for folder in folders for path in (package / folder).rglob("*.py"))
    return hashlib.sha256("".join(Path(path).read_text("utf-8") for path in paths).encode()).hexdigest()


def _shape(settings: dict[str, Any]) -> tuple[int, int, int]:
    return settings["replicates"], settings["height"] * settings["width"], 3


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, settings: dict[str, Any], suffix: str) -> Path:
        """Neither the scene's name nor the number of replicates changes a replicate."""
        key = [settings | {"scene": None, "replicates": None}, renderer_stamp(), repr(current_target())]
        return self.folder / (
            hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:24] + suffix
        )

    def findings(self, settings: dict[str, Any]) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, TypeError, KeyError):
            return dict(json.loads(self._path(settings, ".json").read_bytes())["findings"])
        return None

    def remember(self, settings: dict[str, Any], findings: dict[str, Any]) -> dict[str, Any]:
        write_text(
            self._path(settings, ".json"), json.dumps({"settings": settings, "findings": findings}, indent=1)
        )
        return findings

    def _finished(self, settings: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray]:
        """As many of the wanted replicates as there are. A damaged file has none."""
        with suppress(OSError, ValueError, EOFError):
            if findings := self.findings(settings):
                seconds = findings["replicate_seconds"][: settings["replicates"]]
                replicates = np.load(self._path(settings, ".npy"), mmap_mode="r")[: len(seconds)]
                findings |= {"replicate_seconds": seconds, "render_seconds": sum(seconds)}
                return findings, np.asarray(replicates)
        none = np.empty((0, settings["height"], settings["width"], 3))
        return {"replicate_seconds": [], "non_finite_samples": 0}, none

    def load(self, settings: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray] | None:
        """The record and the replicates, if all of them are there."""
        findings, replicates = self._finished(settings)
        return (settings | findings, replicates) if len(replicates) == settings["replicates"] else None

    def _allocate(self, path: Path, settings: dict[str, Any], earlier: np.ndarray) -> np.ndarray:
        count, pixels, _ = _shape(settings)
        with atomic(path) as scratch:
            # A mapped file that outgrows the disk kills the process, with no error to catch.
            if shutil.disk_usage(self.folder).free < 12 * count * pixels + (1 << 20):
                raise OSError(f"the disk has no room for {12e-6 * count * pixels:.0f} MB of replicates")
            mapped = np.lib.format.open_memmap(scratch, "w+", np.float32, (count, *earlier.shape[1:]))
            mapped[: len(earlier)] = earlier
            del mapped  # Windows cannot rename a mapped file.
        return np.load(path, mmap_mode="r+").reshape(_shape(settings))

    def film(self, settings: dict[str, Any], resumed: Film | None) -> Film:
        """One that keeps its replicates here, starting after those that are already finished."""
        path = self._path(settings, ".unfinished.npy")
        if resumed is not None:
            try:
                # A copy, because the file is about to be replaced.
                earlier = np.array(np.load(path, mmap_mode="r")[: resumed.replicate + 1])
            except (OSError, ValueError, EOFError):
                raise TracerError(
                    f"{self.folder}: the checkpoint's replicates are gone, "
                    "or came from another version or thread count. "
                    "Delete the checkpoint to render them again."
                ) from None
            resumed.kept = self._allocate(path, settings, earlier)
            return resumed
        findings, earlier = self._finished(settings)
        film = Film.blank(_shape(settings)[1], self._allocate(path, settings, earlier))
        film.replicate = len(earlier)
        film.work = findings["replicate_seconds"][: len(earlier)]
        film.non_finite = findings["non_finite_samples"]
        return film

    def finish(self, settings: dict[str, Any], film: Film) -> None:
        earlier = self._finished(settings)[0]["replicate_seconds"]
        added = film.work[len(earlier) :]
        # Replicates overlap on the workers, so the wall time is shared out by the work that each took.
        seconds = earlier + [film.seconds * work / sum(added) for work in added]
        film.kept = None
        self._path(settings, ".unfinished.npy").replace(self._path(settings, ".npy"))
        self.remember(settings, {"replicate_seconds": seconds, "non_finite_samples": film.non_finite})
