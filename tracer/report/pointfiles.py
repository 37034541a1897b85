"""A set of points as a file for other programs."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np

from tracer.basics.files import atomic
from tracer.report.authorship import check_replaceable


def _delimiter(path: Path) -> str:
    return "," if path.suffix.lower() == ".csv" else " "


def _encoded(path: Path, points: np.ndarray) -> bytes:
    content = io.BytesIO()
    if path.suffix.lower() == ".npy":
        np.save(content, points)
    else:
        np.savetxt(content, points, "%.17g", _delimiter(path))
    return content.getvalue()


def _is_ours(path: Path) -> bool:
    """There is no room for a signature. Ours are float32 points that would be written again byte for byte."""
    with suppress(OSError, ValueError, EOFError, AttributeError):
        is_binary = path.suffix.lower() == ".npy"
        points = (
            np.load(path)
            if is_binary
            else np.loadtxt(path, delimiter=_delimiter(path), ndmin=2, encoding="utf-8")
        )
        is_a_set = points.ndim == 2 and points.shape[1] > 1 and ((points >= 0) & (points < 1)).all()
        return bool(is_a_set) and _encoded(path, points.astype(np.float32)) == path.read_bytes()
    return False


def write_points(files: dict[Path, np.ndarray]) -> None:
    check_replaceable(files, _is_ours)
    for path, points in files.items():
        with atomic(path) as scratch:
            scratch.write_bytes(_encoded(path, points))
