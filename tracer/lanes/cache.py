"""Machine code for entry kernels, kept on disk so that Numba is imported only when something is new.

Numba's own cache misses edits to callees in other files, so entries here are keyed by all lane code at once.
"""

import hashlib
import inspect
import logging
import os
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from platformdirs import user_cache_path

from tracer.errors import TracerError
from tracer.files import atomic
from tracer.lanes.kernel import Kernel
from tracer.lanes.target import Target
from tracer.timing import untimed

ENTRY_SYMBOL = "tracer_entry"
PACKAGE = Path(__file__).parent.parent
KEEP_SECONDS = 60 * 24 * 3600

_lock = threading.Lock()
_engines: list[Any] = []  # Loaded code lives as long as its engine.
log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("TRACER_CACHE_DIR") or user_cache_path("tracer"))


@cache
def source_stamp() -> str:
    """A digest of every file of the package that uses lanes, and of the compiler's version."""
    digest = hashlib.sha256(f"{version('numba')} {llvm.llvm_version_info}".encode())
    for path in sorted(PACKAGE.rglob("*.py")):
        source = path.read_bytes()
        if b"tracer.lanes" in source or PACKAGE / "lanes" in path.parents:
            digest.update(source)
    return digest.hexdigest()


def _cache_path(kernels: list[Kernel], target: Target) -> Path | None:
    """None if a kernel is not determined by its file: a closure, or one typed at a prompt."""
    digest = hashlib.sha256(f"{source_stamp()} {target}".encode())
    for function in (kernel.function for kernel in kernels):
        source = Path(inspect.getfile(function))
        if function.__closure__ or not source.is_file():
            return None
        digest.update(
            f"{function.__qualname__} {function.__code__.co_firstlineno}".encode() + source.read_bytes()
        )
    return cache_folder() / f"{kernels[0].function.__name__}-{digest.hexdigest()[:32]}.o"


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
    if path is None:
        return _compile(kernel, target, plugins)
    with suppress(OSError):
        stored = path.read_bytes()
        checksum, code = stored[:32], stored[32:]
        if hashlib.sha256(code).digest() == checksum:
            return code
    code = _compile(kernel, target, plugins)
    # An unwritable cache costs time, not correctness.
    with suppress(TracerError, OSError):
        with atomic(path) as scratch:
            scratch.write_bytes(hashlib.sha256(code).digest() + code)
        for old in path.parent.glob(f"{kernel.function.__name__}-*.o"):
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


@cache
def _load(kernel: Kernel, target: Target) -> int:
    with untimed():
        return load_object(machine_code(kernel, target), target)


def entry_address(kernel: Kernel, target: Target) -> int:
    """Compiles the kernel if need be."""
    with _lock:
        return _load(kernel, target)
