"""Imports follow the flow of data, as docs/architecture.md draws it."""

import ast

from conftest import ROOT

BASICS = {"errors", "files", "timing", "version"}
MAY_IMPORT = {"lanes": set(), "scene": set(), "samplers": {"lanes", "scene"}}
for later, earlier in (
    ("transport", "samplers"),
    ("engine", "transport"),
    ("analysis", "engine"),
    ("report", "analysis"),
):
    MAY_IMPORT[later] = MAY_IMPORT[earlier] | {earlier}
CONFINED = {
    "numba": "lanes",
    "llvmlite": "lanes",
    "cuda": "lanes",
    "matplotlib": "report",
    "typer": "cli",
    "rich": "cli",
    "distributed": "engine",
}


def imports():
    for path in (ROOT / "tracer").rglob("*.py"):
        home = path.relative_to(ROOT / "tracer").parts[0]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, home, (prefix + name.name).split(".")) for name in node.names)


def test_imports_point_backwards():
    inner = [
        (file, home, name[1]) for file, home, name in imports() if name[0] == "tracer" and home in MAY_IMPORT
    ]
    assert len(inner) > 100
    assert [row for row in inner if row[2] not in MAY_IMPORT[row[1]] | BASICS | {row[1]}] == []


def test_heavy_libraries_stay_in_their_package():
    assert [(file, name[0]) for file, home, name in imports() if CONFINED.get(name[0], home) != home] == []
