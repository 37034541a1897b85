"""Timing a render without what is no part of its cost."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_left_out = 0.0


@contextmanager
def untimed() -> Iterator[None]:
    """For compiling kernels, loading them, and running a user's Python."""
    global _left_out
    started = time.perf_counter()
    yield
    _left_out += time.perf_counter() - started


class Stopwatch:
    """Wall time, less what is `untimed`."""

    def __init__(self) -> None:
        self._start = time.perf_counter() - _left_out

    @property
    def seconds(self) -> float:
        return time.perf_counter() - _left_out - self._start
