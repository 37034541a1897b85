"""The shape that docs/architecture.md draws, and the promises that go with it."""

import ast
import graphlib
import inspect
import re
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions

import pytest
from conftest import ROOT

import tracer

MAY_IMPORT = {"basics": set(), "lanes": {"basics"}, "scene": {"basics"}, "samplers": {"basics", "lanes"}}
MAY_IMPORT["transport"] = {*MAY_IMPORT}
for later in "engine", "analysis", "report", "study", "api", "__init__", "cli":
    MAY_IMPORT[later] = {*MAY_IMPORT}
CONFINED = {
    "numba": "lanes",
    "llvmlite": "lanes",
    "cuda": "lanes",
    "matplotlib": "report",
    "typer": "cli",
    "rich": "cli",
    "distributed": "engine",
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in (ROOT / "tracer").rglob("*.py")
}


def home(module):
    return (module + ".__init__").split(".")[1]


def imported_by(tree):
    """Anywhere in the file, inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            inner = (f"{node.module}.{name.name}" for name in node.names)
            yield from (name if name in MODULES else node.module for name in inner)


IMPORTS = {module: set(imported_by(tree)) for module, tree in MODULES.items()}
OURS = {module: names & MODULES.keys() for module, names in IMPORTS.items()}
LIBRARIES = {
    (home(module), name.split(".")[0]) for module, names in IMPORTS.items() for name in names - OURS[module]
}


def test_every_module_has_a_home_and_imports_point_backwards():
    assert {home(module) for module in MODULES} == MAY_IMPORT.keys()
    pairs = [(module, name) for module, names in OURS.items() for name in names]
    assert len(pairs) > 400
    forwards = [(a, b) for a, b in pairs if home(b) not in {home(a), *MAY_IMPORT[home(a)]}]
    assert forwards == []


def test_imports_run_in_no_circle():
    assert len(list(graphlib.TopologicalSorter(OURS).static_order())) == len(MODULES)


def test_heavy_libraries_stay_in_their_package():
    assert [(package, name) for package, name in LIBRARIES if CONFINED.get(name, package) != package] == []


def test_every_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *extras["cluster"], *extras["cuda"]]
    declared = {name.lower() for text in wanted for name in re.findall(r"[A-Za-z][\w-]+", text)}
    providers = {"cuda": ["cuda-bindings"]} | packages_distributions()  # It cannot be installed on macOS.
    names = {name for _, name in LIBRARIES} - sys.stdlib_module_names
    assert [n for n in names if not {p.lower().replace("_", "-") for p in providers[n]} & declared] == []


def test_nothing_reads_private_attributes_of_scipy():
    users = [
        MODULES[module] for module, names in IMPORTS.items() if any(n.startswith("scipy") for n in names)
    ]
    read = [node for tree in users for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    assert users and [n.attr for n in read if n.attr.startswith("_") and ast.unparse(n.value) != "self"] == []


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name for tree in MODULES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def public_functions():
    from tracer.api.diff import Difference
    from tracer.api.integrate import IntegralStudy
    from tracer.api.points import PointStudy
    from tracer.engine.integrand import PixelIntegrand
    from tracer.study.explanation import Explanation

    for module in tracer, tracer.scene, tracer.samplers:
        yield from filter(inspect.isfunction, (getattr(module, name) for name in module.__all__))
    for kind in (
        Explanation,
        PixelIntegrand,
        tracer.Result,
        tracer.Study,
        Difference,
        IntegralStudy,
        PointStudy,
    ):
        yield from (
            value for name, value in vars(kind).items() if inspect.isfunction(value) and name[0] != "_"
        )
    yield from (tracer.Scene.replace, tracer.scene.MeshData.checked, tracer.samplers.Sampler.prepare)


@pytest.mark.parametrize("function", dict.fromkeys(public_functions()), ids=lambda f: f.__qualname__)
def test_public_functions_document_every_argument(function):
    section = (inspect.getdoc(function) or "").partition("Parameters\n")[2]
    documented = {
        name
        for line in re.findall(r"^[*\w, ]+$", section, re.M)
        for name in re.findall(r"\w+", line)
        if line[0] != " "
    }
    arguments = inspect.signature(function).parameters.keys() - {"self"}
    assert arguments <= documented
    if "view" in arguments:
        assert [key for key in tracer.scene.staging.View.__annotations__ if f"`{key}`" not in section] == []
