"""Telling one copy of the package's code from another."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
SUFFIXES_OF_SOURCES = (".py", ".csv", ".json", ".npy", ".npz")


def source_stamp(*folders: str, without: str = "") -> str:
    """A digest of the code and data in these folders, as they are on disk now, `without` one file's name.

    Line ends do not count, since a checkout on Windows may change them.
    """
    digest = hashlib.sha256()
    paths = (path for folder in folders for path in (PACKAGE / folder).rglob("*"))
    for path in sorted(paths, key=Path.as_posix):
        if path.suffix in SUFFIXES_OF_SOURCES and path.name != without:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
