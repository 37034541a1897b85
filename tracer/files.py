"""Writing files so that a crash or a full disk never leaves half of one behind."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracer.errors import TracerError


def _cannot_write(path: Path, error: OSError) -> TracerError:
    return TracerError(f"{path}: cannot write here ({error.strerror or error}). Choose another destination.")


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` once the block succeeds.

    A `durable` file is on the disk first, so that it also survives a power cut.
    """
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if durable:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def check_writable(*paths: Path) -> None:
    """Fail now rather than after the work is done."""
    for path in paths:
        try:
            if path.is_dir():
                raise OSError("it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise _cannot_write(path, error) from None


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace", newline="\n")


def slug(text: str) -> str:
    """Part of a file name that is safe everywhere."""
    return re.sub(r"[^\w=+.-]+", "_", text).strip("._")[:60] or "unnamed"
