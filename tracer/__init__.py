"""A path tracer that tells you which sampler is better on a scene, by how much, and where.

The names below are the public API; `tracer.scene` has the model for building scenes in code.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracer.errors import TracerError
from tracer.version import __version__

if TYPE_CHECKING:
    from tracer.comparing import compare
    from tracer.diffing import diff
    from tracer.lab import check_sampler, integrate, points
    from tracer.merging import merge
    from tracer.rendering import render
    from tracer.result import Result, load_result
    from tracer.scene import Scene, load_scene
    from tracer.study import Study

# Imported on first use, so that each command starts with only what it needs.
_HOMES = {
    "merge": "merging",
    "render": "rendering",
    "Result": "result",
    "load_result": "result",
    "Scene": "scene",
    "load_scene": "scene",
    "compare": "comparing",
    "Study": "study",
    "diff": "diffing",
    "check_sampler": "lab",
    "integrate": "lab",
    "points": "lab",
}

__all__ = [
    "Result",
    "Scene",
    "Study",
    "TracerError",
    "__version__",
    "check_sampler",
    "compare",
    "diff",
    "integrate",
    "load_result",
    "load_scene",
    "merge",
    "points",
    "render",
]


def __getattr__(name: str) -> Any:
    if name in ("scene", "samplers", "lanes"):
        return import_module(f"tracer.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'tracer' has no attribute {name!r}")
    return getattr(import_module(f"tracer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
