"""Running a user's sampler file apart from all others, and reporting its mistakes at their line."""

import hashlib
import importlib
import pkgutil
import re
import site
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from tracer.basics.errors import TracerError
from tracer.basics.files import read_bytes
from tracer.basics.sources import PACKAGE
from tracer.basics.timing import untimed

MAX_SOURCE_BYTES = 256 << 20
_imports = threading.RLock()
"""Python has one table of modules, so only one user's file can have it at a time."""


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


@cache
def _installed_folders() -> list[Path]:
    return [
        Path(sysconfig.get_path("stdlib")),
        *map(Path, (*site.getsitepackages(), site.getusersitepackages())),
        PACKAGE,
    ]


def _lies_in(module: ModuleType, folders: list[Path]) -> bool:
    names = getattr(module, "__dict__", {})
    places = [names["__file__"]] if names.get("__file__") else names.get("__path__", ())
    return any(Path(place).absolute().is_relative_to(folder) for place in places for folder in folders)


class UserFile:
    """A file that has been run. Like a script, it can import the modules beside it.

    Those modules are its own: they are in `sys.modules` only while its code is `running`. So two files can
    each have a `helper.py`, and running a file again reads its helpers again.
    """

    def __init__(self, path: Path) -> None:
        self.name, self.source = path.name, read_bytes(path, MAX_SOURCE_BYTES)
        self.helpers: dict[str, bytes] = {}
        """The source of each module of its own."""
        self._folder = path.absolute().parent
        self._search_path = [str(self._folder)]
        importlib.invalidate_caches()
        beside = {module.name for module in pkgutil.iter_modules([str(self._folder)])}
        # A file called scipy.py that imports scipy does not mean itself.
        self._beside = beside - sys.stdlib_module_names - {path.stem, "tracer", "__main__"}

        self.module = ModuleType(f"tracer_sampler_{hashlib.sha256(self.source).hexdigest()[:16]}")
        self.module.__file__ = str(path.absolute())
        self._modules = {self.module.__name__: self.module}
        with self.running():
            exec(compile(self.source, self.module.__file__, "exec"), vars(self.module))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """As a finder on `sys.meta_path`: a module beside the file comes before any other of its name."""
        return PathFinder.find_spec(name, [str(self._folder)]) if name in self._beside else None

    def _namesakes(self) -> list[str]:
        """Modules from elsewhere that the program has imported already, and that would pass for ours."""
        known = [self._folder, *_installed_folders()]
        roots = {name for name in self._beside & sys.modules.keys() if not _lies_in(sys.modules[name], known)}
        return [name for name in list(sys.modules) if name.partition(".")[0] in roots] if roots else []

    def _take_back(self, before: set[str]) -> None:
        folders = [Path(folder).absolute() for folder in self._search_path]
        new = {name: sys.modules[name] for name in sys.modules.keys() - before - self._modules.keys()}
        for name, module in new.items():
            if _lies_in(module, folders) and not _lies_in(module, _installed_folders()):
                self._modules[name] = module
                file = Path(vars(module).get("__file__") or "")
                self.helpers[name] = file.read_bytes() if file.is_file() else b""
        for name in self._modules:
            sys.modules.pop(name, None)

    @contextmanager
    def _own_imports(self) -> Iterator[None]:
        search_path, writes_no_bytecode = sys.path[:], sys.dont_write_bytecode
        hidden = {
            name: sys.modules.pop(name) for name in {*self._namesakes(), *self._modules} & set(sys.modules)
        }
        before = set(sys.modules)
        sys.modules.update(self._modules)
        sys.path += self._search_path
        sys.meta_path.insert(0, self)
        # Python would trust the bytecode of a helper that a sweep rewrites within the second.
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            added = (folder for folder in sys.path if folder not in search_path)
            self._search_path = list(dict.fromkeys([*added, str(self._folder)]))
            self._take_back(before)
            sys.modules.update(hidden)
            sys.meta_path.remove(self)
            sys.path[:], sys.dont_write_bytecode = search_path, writes_no_bytecode

    @contextmanager
    def running(self) -> Iterator[None]:
        """Surrounds every call into the file."""
        with ExitStack() as stack:
            with untimed():
                stack.enter_context(_imports)
                if self not in sys.meta_path:
                    stack.enter_context(self._own_imports())
            with users_code(self.name):
                yield
