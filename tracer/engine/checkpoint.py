"""Saving a render under way: at intervals, and when it is interrupted or fails."""

import json
import logging
import signal
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tracer.engine.film import Film
from tracer.engine.records import differences
from tracer.errors import TracerError
from tracer.files import atomic

CHECKPOINT_VERSION = 1
ARRAYS = ("first", "mean", "variance", "partial", "counts")
NUMBERS = ("replicate", "units", "non_finite", "seconds", "work")
log = logging.getLogger(__name__)


def check_resumable(path: Path, stored: dict[str, Any], started: int, wanted: dict[str, Any]) -> None:
    """`started` is how many replicates the stored render has begun."""
    found = differences(stored, wanted)
    if started > wanted["replicates"]:
        found.append(f"it already has {started} replicates, not {wanted['replicates']}")
    if found:
        raise TracerError(
            f"{path}: cannot resume, since {'; '.join(found)}. Restore that, "
            "or delete the file to start over."
        )


class Checkpoint:
    """A NumPy .npz archive of a film and its record. The archive's checksums reveal damage."""

    def __init__(self, path: Path, interval: float, resume: bool) -> None:
        if not interval > 0:
            raise TracerError(f"checkpoint_every: Should be more than 0 seconds, got {interval}.")
        if path.exists() and not resume:
            raise TracerError(
                f"{path} holds an unfinished render. Pass --resume to go on with it, "
                "or delete it to start over."
            )
        self.path, self._interval = path, interval
        self._changing, self._signal, self._due = False, 0, 0.0

    def load(self) -> tuple[Film, dict[str, Any]] | None:
        if not self.path.exists():
            return None
        try:
            with self.path.open("rb") as file, np.load(file) as archive:
                state = json.loads(archive["state"].tobytes())
                if state["format_version"] > CHECKPOINT_VERSION:
                    raise TracerError(f"{self.path}: a newer release wrote it. Upgrade tracer to resume.")
                arrays = {name: archive[name] for name in ARRAYS if name in archive}
                return Film(**arrays, **{name: state[name] for name in NUMBERS}), state["record"]
        except (
            OSError,
            ValueError,
            KeyError,
            TypeError,
            EOFError,
            NotImplementedError,
            RuntimeError,
            zipfile.BadZipFile,
        ):
            raise TracerError(f"{self.path}: the checkpoint is damaged. Delete it to start over.") from None

    def _save(self) -> None:
        film = self._film
        if isinstance(film.kept, np.memmap):
            film.kept.flush()
        numbers = {name: getattr(film, name) for name in NUMBERS}
        state = {"format_version": CHECKPOINT_VERSION, "record": self._record, **numbers}
        arrays = {name: array for name in ARRAYS if (array := getattr(film, name)) is not None}
        with atomic(self.path, durable=True) as scratch:
            np.savez(scratch, state=np.frombuffer(json.dumps(state).encode(), np.uint8), **arrays)
        self._due = time.monotonic() + self._interval

    def _on_signal(self, number: int, frame: Any = None) -> None:
        self._signal = number
        if not self._changing:
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Holds back signals while the film is half updated."""
        self._changing = True
        yield
        if time.monotonic() > self._due:
            self._save()
        self._changing = False
        if self._signal:
            self._on_signal(self._signal)

    @contextmanager
    def protecting(self, film: Film, record: dict[str, Any]) -> Iterator[None]:
        """The checkpoint is deleted only once the block, which should store the result, has succeeded."""
        self._film = film
        self._record = record
        self._due = time.monotonic() + self._interval
        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in signal.SIGINT, signal.SIGTERM:
                    handlers.callback(signal.signal, number, signal.signal(number, self._on_signal))
            try:
                yield
            except BaseException:
                if film.units and not self._changing:
                    self._changing = True  # A second Ctrl-C must not cut the save short.
                    self._save()
                    log.info(
                        f"The work so far is in {self.path}. Run the same command with --resume to go on."
                    )
                raise
        self.path.unlink(missing_ok=True)
