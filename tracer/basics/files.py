"""Files, written so that a crash, a full disk or a second run never leaves half of a result behind."""

import gzip
import itertools
import os
import re
import shutil
import tempfile
import threading
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracer.basics.errors import TracerError

PIECE = 1 << 24
_held_locks: set[tuple[int, Path]] = set()
"""With the thread that holds each."""


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if (size := path.stat().st_size) > limit:
            raise TracerError(
                f"{path}: its {size >> 20} MB are past the limit of {limit >> 20} MB. Split it."
            )
        return path.read_bytes()
    except OSError as error:
        raise TracerError(f"{path}: cannot read it ({error.strerror}).") from None


def read_inflated(path: Path, limit: int) -> bytes:
    """Like `read_bytes`, but a .gz file is inflated, and held to the limit too."""
    if path.suffix.lower() != ".gz":
        return read_bytes(path, limit)
    pieces: list[bytes] = []
    try:
        with gzip.open(path) as file:
            while piece := file.read(PIECE):
                pieces.append(piece)
                if len(pieces) * PIECE > limit:
                    raise TracerError(f"{path}: it inflates past the limit of {limit >> 20} MB. Split it.")
    except (OSError, EOFError, zlib.error) as error:
        raise TracerError(f"{path}: cannot inflate it ({error}). Fetch or compress it again.") from None
    return b"".join(pieces)


def cannot_write(path: Path, error: OSError) -> TracerError:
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
        raise cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def _swap(arrivals: dict[Path, Path], departures: list[Path], attic: Path) -> None:
    """Move the `departures` to the attic, and each arrival to its place. If one move fails, undo all."""
    moves = [(path, attic / str(number)) for number, path in enumerate(departures) if os.path.lexists(path)]
    done = []
    try:
        for source, destination in (*moves, *arrivals.items()):
            destination.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(done):
            if not os.path.lexists(source):
                destination.replace(source)
        raise


@contextmanager
def together(folder: Path, name: str, obsolete: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch folder. Once the block succeeds its files move to `folder`, and the `obsolete` go.

    If anything fails, `folder` stays as it was. The caller holds the lock on `name`.
    """
    scratch = folder / f".{name}.saving"
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        (fresh := scratch / "new").mkdir(parents=True)
        yield fresh
        arrivals = {path: folder / path.relative_to(fresh) for path in fresh.rglob("*") if path.is_file()}
        _swap(arrivals, [*arrivals.values(), *obsolete], scratch / "old")
    except OSError as error:
        raise cannot_write(folder, error) from None
    except TracerError as error:
        raise TracerError(str(error).replace(f"{fresh}{os.sep}", str(folder / "_")[:-1])) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def locked(folder: Path, name: str, subject: Path) -> Iterator[None]:
    """Keep other processes and threads from `subject`. The system frees the lock of one that is killed."""
    from filelock import FileLock, Timeout

    path = folder / f".{name}.lock"
    if (key := (threading.get_ident(), path.resolve())) in _held_locks:
        yield
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (lock := FileLock(path)).acquire(blocking=False)
    except Timeout:
        raise TracerError(
            f"{subject}: another run is writing there. Wait for it to finish, or choose another -o."
        ) from None
    except OSError as error:
        raise cannot_write(subject, error) from None
    _held_locks.add(key)
    try:
        yield
    finally:
        _held_locks.remove(key)
        with suppress(OSError):
            path.unlink()
        lock.release()


def check_writable(*paths: Path) -> None:
    """Fail now rather than after the work is done."""
    for path in paths:
        try:
            if path.is_dir():
                raise OSError("it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise cannot_write(path, error) from None


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace", newline="\n")


def slug(text: str) -> str:
    """Part of a file name that is safe everywhere."""
    return re.sub(r"[^\w=+.-]+", "_", text).strip("._")[:60] or "unnamed"


def distinct_slugs(texts: Iterable[str]) -> dict[str, str]:
    """A slug for each text. No two name one file, even where the file system ignores case."""
    slugs: dict[str, str] = {}
    # A text that is its own slug keeps it.
    for text in sorted(dict.fromkeys(texts), key=lambda text: slug(text) != text):
        candidates = (f"{slug(text)}~{n}" if n > 1 else slug(text) for n in itertools.count(1))
        taken = {other.casefold() for other in slugs.values()}
        slugs[text] = next(candidate for candidate in candidates if candidate.casefold() not in taken)
    return slugs
