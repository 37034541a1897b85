"""The decorators that mark a function as lane code. Nothing is compiled until it is launched."""

import inspect
import zlib
from collections.abc import Callable
from functools import update_wrapper
from typing import Any


class Kernel:
    """A function that runs on lanes. Call it from another kernel, or use `launch` or `apply`."""

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        update_wrapper(self, function)
        self.function = function
        self.inline = inline
        self.number = zlib.crc32(function.__name__.encode())
        """Stands for its address in a program that has it built in."""

    @property
    def annotations(self) -> dict[str, Any]:
        """As types, also under `from __future__ import annotations`."""
        try:
            return inspect.get_annotations(self.function, eval_str=True)
        except NameError:  # Only an entry kernel's are needed, and those of others may name anything.
            return inspect.get_annotations(self.function)

    @property
    def is_built_in(self) -> bool:
        return str(self.function.__module__).startswith("tracer.")

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Ours are pickled by name. A user's travels whole, which takes cloudpickle."""
        return self.function.__qualname__ if self.is_built_in else (Kernel, (self.function, self.inline))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self.function.__name__} is lane code: call it from a kernel, or use lanes.apply")


class Primitive(Kernel):
    """An operation whose instructions the back end writes itself."""


def kernel(function: Callable[..., Any]) -> Kernel:
    """Mark lane code that is inlined into its callers."""
    return Kernel(function, inline=True)


def routine(function: Callable[..., Any]) -> Kernel:
    """Mark lane code that stays a function, because it is large or has many callers."""
    return Kernel(function, inline=False)


def primitive(function: Callable[..., Any]) -> Primitive:
    return Primitive(function, inline=True)
