"""A path tracer that tells you which sampler is better on a scene, by how much, and where.

The names below are the public API; `tracer.scene` has the model for building scenes in code.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracer.basics.errors import TracerError
from tracer.basics.version import __version__

if TYPE_CHECKING:
    from tracer.api.check_sampler import check_sampler
    from tracer.api.compare import compare
    from tracer.api.diff import diff
    from tracer.api.explain import explain
    from tracer.api.integrand import integrand
    from tracer.api.integrate import integrate
    from tracer.api.merge import merge
    from tracer.api.points import points
    from tracer.api.render import render
    from tracer.report.result import Result, load_result
    from tracer.scene import Scene, load_scene
    from tracer.study.outcome import Study

# Imported on first use, so that each command starts with only what it needs.
_FUNCTIONS = (
    "check_sampler",
    "compare",
    "diff",
    "explain",
    "integrand",
    "integrate",
    "merge",
    "points",
    "render",
)
_HOMES = {name: f"api.{name}" for name in _FUNCTIONS} | {
    "Result": "report.result",
    "load_result": "report.result",
    "Scene": "scene",
    "load_scene": "scene",
    "Study": "study.outcome",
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
    "explain",
    "integrand",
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
