"""Telling tracer's own files from other people's, since only its own may be replaced.

Pictures carry a signature in their metadata, and the other files are known by how they begin.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from PIL import Image

from tracer.basics.errors import TracerError
from tracer.basics.files import check_writable
from tracer.report.exr import has_record

SIGNATURE = "tracer"
Beginnings = dict[str, tuple[bytes, ...]]
"""For each suffix: the first bytes, and any that follow soon after."""
OF_A_STUDY: Beginnings = {
    ".csv": (b"scene,sampler,spp,replicates,rank,tied,",),
    ".json": (b'{\n "format_version": ', b'\n "definition": "Relative variance'),
    ".tex": (rb"% Needs \usepackage{booktabs}.", b"tab:samplers-1"),
    ".html": (b"<!doctype html>", b'<link rel="icon" href="data:,">\n  <title>Samplers on '),
}
OF_AN_EXPLANATION: Beginnings = {
    ".csv": (b"decision,alone,alone_low,alone_high,total,",),
    ".html": (b"<!doctype html>", b'<link rel="icon" href="data:,">\n  <title>The noise of '),
}
HEAD_BYTES = 1 << 14
RELEASED_DPI, POINTS_PER_INCH = 200, 72


def _png_info(path: Path) -> dict:
    with (
        suppress(OSError, ValueError, Image.DecompressionBombError),
        Image.open(path, formats=["PNG"]) as png,
    ):
        return png.info | {"size": png.size}
    return {}


def _is_figure_by(path: Path, program: str) -> bool:
    match path.suffix.lower():
        case ".png":
            return str(_png_info(path).get("Software")).split()[:1] == [program]
        case ".pdf":
            return f"/Creator ({program}".encode() in path.read_bytes()
        case ".svg":
            return f"<dc:title>{program}".encode() in path.read_bytes()
    return False


def is_signed(path: Path, beginnings: Beginnings = OF_A_STUDY) -> bool:
    """Whether the file itself shows that tracer wrote it."""
    suffix = path.suffix.lower()
    with suppress(OSError):
        if suffix in beginnings:
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
            return head.startswith(beginnings[suffix][0]) and all(part in head for part in beginnings[suffix])
        return has_record(path) if suffix == ".exr" else _is_figure_by(path, SIGNATURE)
    return False


def unsigned_figure_inches(path: Path) -> tuple[float, float] | None:
    """The size of a figure with the settings of the first release, which signed none."""
    with suppress(OSError):
        if not _is_figure_by(path, "Matplotlib"):
            return None
        if info := _png_info(path):
            width, height = info["size"]
            is_ours = round(info.get("dpi", (0,))[0]) == RELEASED_DPI
            return (width / RELEASED_DPI, height / RELEASED_DPI) if is_ours else None
        if box := re.search(rb'(?:/MediaBox \[ |viewBox=")0 0 ([\d.]+) ([\d.]+)', path.read_bytes()):
            return float(box[1]) / POINTS_PER_INCH, float(box[2]) / POINTS_PER_INCH
    return None


def is_released_figure(path: Path) -> bool:
    """Whether it also has a size that the first release gave to those of `points`, `diff` or `integrate`."""
    if not (inches := unsigned_figure_inches(path)):
        return False
    width, height = inches

    def is_multiple(length: float, step: float) -> bool:
        return abs(length - step * round(length / step)) < 0.011

    of_points = is_multiple(width - 0.4, 1.9) and any(
        is_multiple(height - rest, 1.85) for rest in (0.5, 4.33)
    )
    of_integrals = any(is_multiple(width, panel) for panel in (4.6, 6.4)) and is_multiple(height, 3.6)
    return of_points or of_integrals or (is_multiple(width, 2.6) and 5 < width < 8)


def bare_png_size(path: Path) -> tuple[int, int] | None:
    """The size of a PNG file with no metadata at all, which is how the first release wrote a render's."""
    info = _png_info(path)
    return info["size"] if list(info) == ["size"] else None


def check_replaceable(paths: Iterable[Path], is_ours: Callable[[Path], bool]) -> None:
    """Fail unless each can be written, and is either new or `is_ours`."""
    paths = list(paths)
    check_writable(*paths)
    # An empty file holds nothing to lose, and is what a caller gets who asks for a temporary name.
    foreign = [str(path) for path in paths if path.is_file() and path.stat().st_size and not is_ours(path)]
    if foreign:
        them = "them" if len(foreign) > 1 else "it"
        raise TracerError(
            f"{', '.join(foreign)}: tracer did not write {them}, and will not replace {them}. "
            f"Choose another destination, or move {them} away."
        )
