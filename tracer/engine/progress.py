"""Telling the caller how far a render has got."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the paths traced so far, and the paths in all."""


class Meter:
    def __init__(self, progress: Progress | None = None, total: int = 0) -> None:
        self._progress, self.done, self.total = progress, 0, total

    def add(self, paths: int) -> None:
        self.done += paths
        if self._progress:
            self._progress(self.done, self.total)
