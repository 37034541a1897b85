"""Running a user's sampler file apart from all others, and reporting its mistakes at their line."""

import hashlib
import importlib
import re
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.abc import Loader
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


def _places(module: ModuleType) -> list[str]:
    names = getattr(module, "__dict__", {})
    if isinstance(file := names.get("__file__"), str):
        return [file]
    # Without __init__.py, a package has only its folders. Asking for them needs its parent to be imported.
    with suppress(KeyError, AttributeError, TypeError):
        return list(names["__path__"])
    return []


@cache
def _is_installed(place: str) -> bool:
    path, homes = Path(place).absolute(), (Path(sysconfig.get_path("stdlib")), PACKAGE)
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(map(path.is_relative_to, homes))


def _loose_modules() -> dict[str, ModuleType]:
    """Those of `sys.modules` that lie outside any installation, as a script's helpers do."""
    modules = list(sys.modules.items())
    return {
        name: module
        for name, module in modules
        if name != "__main__" and not all(map(_is_installed, _places(module)))
    }


def _comes_from(module: ModuleType, file: str | None) -> bool:
    return bool(file) and [Path(place).absolute() for place in _places(module)] == [
        Path(str(file)).absolute()
    ]


class _Lender(Loader):
    """Answers an import with a module that has been run already."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self._module


class UserFile:
    """A file that has been run. Like a script, it can import the modules beside it.

    Those modules are its own: they are in `sys.modules` only while its code is `running`. So two files can
    each have a `helper.py`, and running a file again reads its helpers again. Only a module that the program
    itself has imported from the very same file is shared, so that a script can set its values.
    """

    def __init__(self, path: Path) -> None:
        self.name, self.source = path.name, read_bytes(path, MAX_SOURCE_BYTES)
        self.helpers: dict[str, bytes] = {}
        """The source of each module of its own."""
        self._stem, self._folder = path.stem, str(path.absolute().parent)
        self._search_path = [self._folder]
        self._hidden: dict[str, ModuleType] = {}
        importlib.invalidate_caches()

        self.module = ModuleType(f"tracer_sampler_{hashlib.sha256(self.source).hexdigest()[:16]}")
        self.module.__file__ = str(path.absolute())
        self._modules = {self.module.__name__: self.module}
        with self.running():
            exec(compile(self.source, self.module.__file__, "exec"), vars(self.module))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """As a finder on `sys.meta_path`."""
        if name in sys.stdlib_module_names or name == self._stem:
            # A sampler called random.py or scipy.py must not stand in for the library.
            path = [folder for folder in sys.path if folder != self._folder]
        spec, known = PathFinder.find_spec(name, path), self._hidden.get(name)
        if known and (spec is None or _comes_from(known, spec.origin)):
            return ModuleSpec(name, _Lender(known))
        if spec and spec.submodule_search_locations is not None:
            # A package without __init__.py would otherwise follow every later change of sys.path.
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec

    def _take_back(self) -> None:
        for name, module in _loose_modules().items():
            places = [Path(place).absolute() for place in _places(module)]
            is_own = any(
                place.is_relative_to(Path(folder).absolute())
                for place in places
                for folder in self._search_path
            )
            if is_own and name not in self._modules and module is not self._hidden.get(name):
                self._modules[name] = module
                self.helpers[name] = places[0].read_bytes() if places[0].is_file() else b""
        for name in self._modules:
            sys.modules.pop(name, None)

    @contextmanager
    def _own_imports(self) -> Iterator[None]:
        search_path, writes_no_bytecode = sys.path[:], sys.dont_write_bytecode
        self._hidden = {name: sys.modules.pop(name) for name in _loose_modules()}
        sys.modules.update(self._modules)
        sys.path[:0] = self._search_path
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        # Python would trust the bytecode of a helper that a sweep rewrites within the second.
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            added = (folder for folder in sys.path if folder not in search_path or folder == self._folder)
            self._search_path = list(dict.fromkeys(added))
            self._take_back()
            sys.modules.update(self._hidden)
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
