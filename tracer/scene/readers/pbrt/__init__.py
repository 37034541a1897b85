"""Scene files of pbrt, versions 3 and 4 (docs/pbrt.md)."""

from pathlib import Path

from tracer.basics.errors import TracerError
from tracer.scene.base import Assets
from tracer.scene.model import Scene
from tracer.scene.readers.pbrt.assembly import assemble
from tracer.scene.readers.pbrt.directives import run
from tracer.scene.readers.pbrt.parameters import Source
from tracer.scene.readers.pbrt.syntax import read_statements


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    for name in parameters:
        raise TracerError(f"{path}: -D {name}: a pbrt scene has no parameters. Leave it out.")
    assets = Assets(path.parent)
    statements = read_statements(path, assets)
    films = [statement.arguments for statement in statements if statement.directive == "Film"]
    is_old = ["image"] in films if films else any(s.directive == "WorldEnd" for s in statements)
    source = Source(path, assets, version=3 if is_old else 4)
    return assemble(run(statements, source), source, any_integrator)
