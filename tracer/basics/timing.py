"""Timing a render without what is no part of its cost."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Clock(threading.local):
    """Each thread has its own, so that one render's pause takes nothing from another's time."""

    left_out = 0.0

    def now(self) -> float:
        return time.perf_counter() - self.left_out


_clock = _Clock()


@contextmanager
def untimed() -> Iterator[None]:
    """Stop this thread's clock: for compiling kernels, loading them, and running a user's Python."""
    stopped_at = _clock.now()
    try:
        yield
    finally:
        _clock.left_out = time.perf_counter() - stopped_at


class Stopwatch:
    """Wall time, less what is `untimed`. Read it on the thread that started it."""

    def __init__(self) -> None:
        self._start = _clock.now()

    @property
    def seconds(self) -> float:
        return _clock.now() - self._start
