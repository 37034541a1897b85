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

from tracer.basics.errors import TracerError
from tracer.basics.files import atomic
from tracer.engine.record import RunRecord
from tracer.engine.request import RenderRequest
from tracer.engine.tally import Tally
from tracer.transport.jobs import IMAGE

CHECKPOINT_VERSION = 2
ARRAYS, LAYERED = ("mean", "variance", "counts"), ("first", "partial")
NUMBERS = ("start", "replicate", "units", "pixels", "non_finite", "seconds")
DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile)
"""What NumPy and zipfile raise on a file that is not a whole archive of ours."""
log = logging.getLogger(__name__)


def _from_version_1(state: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """It had only the image's layer, and began at the first replicate."""
    state |= {"start": 0, "pixels": 0}
    arrays |= {f"{name}.{IMAGE}": arrays.pop(name) for name in LAYERED}


def _tally_from(state: dict[str, Any], arrays: dict[str, np.ndarray]) -> Tally:
    tally = Tally(
        arrays["mean"],
        arrays["variance"],
        counts=arrays.get("counts"),
        **{name: state[name] for name in NUMBERS},
    )
    for key, array in arrays.items():
        name, _, layer = key.partition(".")
        if name in LAYERED:
            getattr(tally, name)[layer] = array
    return tally


class Checkpoint:
    """A NumPy .npz archive of a tally and its record. The archive's checksums reveal damage."""

    def __init__(self, path: Path, interval: float, resume: bool) -> None:
        if not interval > 0:
            raise TracerError(f"checkpoint_every: Should be more than 0 seconds, got {interval}.")
        self.path, self._interval = path, interval
        self._latest: tuple[RenderRequest, Tally] | None = None
        self._changing, self._has_failed, self._signal, self._due = False, False, 0, 0.0
        self.found = self._load() if path.exists() else None
        """The work that an earlier run left unfinished."""
        if self.found and not resume:
            raise TracerError(
                f"{path} holds an unfinished render. Pass --resume to go on with it, "
                "or delete it to start over."
            )

    def _load(self) -> tuple[RunRecord, Tally]:
        try:
            with self.path.open("rb") as file, np.load(file) as archive:
                state = json.loads(archive["state"].tobytes())
                if state["format_version"] > CHECKPOINT_VERSION:
                    raise TracerError(f"{self.path}: a newer release wrote it. Upgrade tracer to resume.")
                arrays = dict(archive)
            if state["format_version"] == 1:
                _from_version_1(state, arrays)
            return RunRecord.from_dict(state["record"]), _tally_from(state, arrays)
        except DAMAGE:
            raise TracerError(
                f"{self.path}: the checkpoint is damaged, or tracer did not write it. "
                "Move it away to start over, or choose another -o."
            ) from None

    def _save(self, request: RenderRequest, tally: Tally) -> None:
        numbers = {name: getattr(tally, name) for name in NUMBERS}
        state = {"format_version": CHECKPOINT_VERSION, "record": request.record.as_dict(), **numbers}
        arrays = {name: array for name in ARRAYS if (array := getattr(tally, name)) is not None}
        arrays |= {
            f"{name}.{layer}": array for name in LAYERED for layer, array in getattr(tally, name).items()
        }
        with atomic(self.path, durable=True) as scratch:
            np.savez(scratch, state=np.frombuffer(json.dumps(state).encode(), np.uint8), **arrays)

    def _save_if_possible(self, request: RenderRequest, tally: Tally) -> None:
        """The result is smaller than a checkpoint, and may well fit where that does not."""
        try:
            self._save(request, tally)
        except TracerError as error:
            if not self._has_failed:
                log.warning(f"The render goes on without a new checkpoint. {error}")
            self._has_failed = True
        self._due = time.monotonic() + self._interval

    def _on_signal(self, number: int, frame: Any = None) -> None:
        self._signal = number
        if not self._changing:
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    @contextmanager
    def changing(self, request: RenderRequest, tally: Tally) -> Iterator[None]:
        """Holds back signals while the tally is half updated."""
        self._changing, self._latest = True, (request, tally)
        yield
        if time.monotonic() > self._due:
            self._save_if_possible(request, tally)
        self._changing = False
        if self._signal:
            self._on_signal(self._signal)

    def _save_at_the_end(self, request: RenderRequest, tally: Tally) -> None:
        self._changing = True  # A second Ctrl-C must not cut the save short.
        try:
            self._save(request, tally)
        except TracerError as error:
            log.warning(f"The latest work could not be kept. {error}")
        else:
            log.info(f"The work so far is in {self.path}. Run the same command with --resume to go on.")

    @contextmanager
    def protecting(self) -> Iterator[None]:
        """The checkpoint is deleted only once the block, which should store the result, has succeeded."""
        self._latest, self._due = None, time.monotonic() + self._interval
        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in signal.SIGINT, signal.SIGTERM:
                    handlers.callback(signal.signal, number, signal.signal(number, self._on_signal))
            try:
                yield
            except BaseException:
                if self._latest and not self._changing:
                    self._save_at_the_end(*self._latest)
                raise
        self.path.unlink(missing_ok=True)
