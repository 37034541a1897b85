"""Knowing that a folder already holds the report of a study, so that it need not be drawn again."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from tracer.basics.files import write_text
from tracer.basics.sources import PACKAGE, source_stamp
from tracer.report.exports import as_json
from tracer.study.folder import ALWAYS, StudyFiles
from tracer.study.outcome import Study

PAGE_SUFFIXES = (".html", ".css", ".js")


def _seal(study: Study, folder: Path) -> str:
    """A digest of all that the report is made from, and of its files as they are now."""
    names = StudyFiles.holding(study.scenes).varying
    views = [(s.shown_level, s.metric, s.layouts, s.precision, s.has_range) for s in study.scenes]
    code = source_stamp("analysis", "report", "study", "samplers"), version("matplotlib")
    digest = hashlib.sha256(repr((study.exposure, study.sheet_rows, views, code)).encode())
    digest.update(as_json(study.scenes, study.summary, names).encode())
    for scene in study.scenes:
        digest.update(scene.reference.image.tobytes())
    templates = sorted(p for p in (PACKAGE / "report" / "page").rglob("*") if p.suffix in PAGE_SUFFIXES)
    for path in *templates, *(folder / name for name in (*ALWAYS, *names)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def save_if_changed(study: Study, folder: Path, seal: Path) -> None:
    with suppress(OSError):
        if seal.read_bytes() == _seal(study, folder).encode():
            return
    study.save(folder)
    with suppress(OSError):  # A report that cannot be read back is only drawn again next time.
        write_text(seal, _seal(study, folder))
