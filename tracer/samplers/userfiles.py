"""Running a user's sampler file, and reporting its mistakes at their line."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from tracer.errors import TracerError
from tracer.scene.assets.limits import MAX_SCENE_BYTES, read_bytes


@contextmanager
def users_code(label: str) -> Iterator[None]:
    try:
        yield
    except TracerError:
        raise
    except (Exception, SystemExit) as error:
        frames = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename.endswith(label)
        ]
        # The compiler names lines in its message, innermost first.
        compiled = re.findall(rf'{re.escape(label)}(?:", line | \()(\d+)', str(error))
        line = next(iter([*compiled, *reversed(frames)]), getattr(error, "lineno", None))
        line = None if compiled and "NameError" in str(error) else line  # That line would be the caller's.
        cause = re.sub(r"\x1b\[\d*m", "", str(error)).strip().partition("\n")[0]
        raise TracerError(f"{label}{f':{line}' if line else ''}: {type(error).__name__}: {cause}") from error


def run_file(path: Path) -> dict[str, Any]:
    """The names that the file defines. Like a script, it can import the modules beside it."""
    source = read_bytes(path, MAX_SCENE_BYTES)
    module = ModuleType(f"tracer_sampler_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__, sys.modules[module.__name__] = str(path.absolute()), module
    vars(module)["__source__"] = source
    sys.path.append(folder := str(path.absolute().parent))
    try:
        with users_code(path.name):
            exec(compile(source, module.__file__, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
    return vars(module)


def source_of(function: Any) -> bytes:
    """The file that `run_file` took the function from, or nothing if it came from elsewhere."""
    return bytes(function.__globals__.get("__source__", b""))
