"""Machine code for entry kernels, kept on disk so that Numba is imported only when something is new.

Numba's own cache misses edits to callees in other files, so entries here are keyed by all of our own lane
code at once, and by all that a user's kernel reads.
"""

import hashlib
import logging
import os
import sys
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from platformdirs import user_cache_path

from tracer.basics.errors import TracerError
from tracer.basics.files import atomic, slug
from tracer.basics.sources import source_stamp
from tracer.basics.timing import untimed
from tracer.lanes.convention import ENTRY_SYMBOL
from tracer.lanes.digests import digest_of
from tracer.lanes.kernel import Kernel
from tracer.lanes.target import Target

KERNEL_FOLDERS = ("lanes", "samplers", "scene", "transport")
"""Those with kernels, or with constants that kernels read."""
IMPORTED_SOURCES = source_stamp(*KERNEL_FOLDERS)
KEEP_SECONDS = 60 * 24 * 3600

_lock = threading.Lock()
_loaded: dict[tuple[str, Target], int] = {}
_engines: list[Any] = []  # Loaded code lives as long as its engine.
log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("TRACER_CACHE_DIR") or user_cache_path("tracer"))


def _cache_path(kernels: list[Kernel], target: Target) -> Path:
    compilers = version("numba"), llvm.llvm_version_info, sys.implementation.cache_tag
    key = hashlib.sha256(f"{IMPORTED_SOURCES} {compilers} {target} {digest_of(kernels)}".encode())
    return cache_folder() / f"{slug(kernels[0].function.__name__)}-{key.hexdigest()[:32]}.o"


def _compile(kernel: Kernel, target: Target, plugins: list[Kernel]) -> bytes:
    log.info("Compiling for this machine; later runs reuse the result.")
    from tracer.lanes.backend.compiler import compile_program

    # LLVM does not look at signals. On another thread it leaves this one free to notice Ctrl-C.
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(compile_program, kernel, target, plugins).result()
    finally:
        pool.shutdown(wait=False)


def machine_code(kernel: Kernel, target: Target, plugins: Iterable[Kernel] = ()) -> bytes:
    """An object file, or for a GPU its PTX. A `linked` target needs every plugin that may be called."""
    plugins = sorted(plugins, key=lambda plugin: plugin.number)
    path = _cache_path([kernel, *plugins], target)
    with suppress(OSError):
        stored = path.read_bytes()
        checksum, code = stored[:32], stored[32:]
        if hashlib.sha256(code).digest() == checksum:
            return code
    code = _compile(kernel, target, plugins)
    if source_stamp(*KERNEL_FOLDERS) != IMPORTED_SOURCES:
        return code  # The package was edited under us, and the back end may be newer than the key.
    # An unwritable cache costs time, not correctness.
    with suppress(TracerError, OSError):
        with atomic(path) as scratch:
            scratch.write_bytes(hashlib.sha256(code).digest() + code)
        for old in path.parent.glob(f"{slug(kernel.function.__name__)}-*.o"):
            if old.stat().st_mtime < time.time() - KEEP_SECONDS:
                old.unlink()
    return code


def load_object(code: bytes, target: Target) -> int:
    """The address of its `void entry(void **arguments, int64 batches)`."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return int(engine.get_function_address(ENTRY_SYMBOL))


def entry_address(kernel: Kernel, target: Target, digest: str | None = None) -> int:
    """Compiles the kernel if need be. `digest` asks for it as it was when that was taken."""
    if address := _loaded.get((digest or digest_of(kernel), target)):
        return address
    with untimed(), _lock:
        if (key := (digest_of(kernel), target)) not in _loaded:
            _loaded[key] = load_object(machine_code(kernel, target), target)
        return _loaded[key]
