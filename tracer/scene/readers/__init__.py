"""One reader for each scene format. All of them produce the same model."""

import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from tracer.basics.errors import TracerError, suggest
from tracer.scene.model import Scene

READERS = {
    ".toml": "toml",
    ".xml": "mitsuba",
    ".pbrt": "pbrt",
    ".gltf": "gltf",
    ".glb": "gltf",
    ".obj": "bare_model",
    ".ply": "bare_model",
    ".ply.gz": "bare_model",
}
"""The module, with a function `read`, for each file extension."""


def format_of(path: Path) -> str:
    """The extension in lower case, with the one before it if that is .gz."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix


def builtin_scenes() -> dict[str, Path]:
    """A wheel carries the scenes inside the package; a checkout has them beside it."""
    package = Path(__file__).parents[2]
    folder = package / "scenes" if (package / "scenes").is_dir() else package.parent / "scenes"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def _locate(source: str | Path) -> Path:
    path = Path(source)
    try:
        if path.is_file():
            return path
        if str(source) in builtin_scenes():
            return builtin_scenes()[str(source)]
        if path.is_dir():
            inside = [str(file) for file in sorted(path.iterdir()) if format_of(file) in READERS][:3]
            raise TracerError(
                f"{path} is a folder. Name a scene file{', such as ' * bool(inside)}{', '.join(inside)}."
            )
    except OSError as error:
        raise TracerError(f"{path}: cannot read it ({error.strerror}).") from None
    if path.suffix or len(path.parts) > 1:
        raise TracerError(f"{path}: there is no such file. `tracer scenes` lists the built-in scenes.")
    files = [f"{source}{suffix}" for suffix in READERS if Path(f"{source}{suffix}").is_file()]
    hint = f"Did you mean {files[0]}?" if files else suggest(str(source), builtin_scenes())
    raise TracerError(f"{source!r} is neither a file nor a built-in scene. {hint}")


def load_scene(
    source: str | Path,
    parameters: Mapping[str, object] | None = None,
    integrator: str | None = None,
    needs_camera: bool = True,
) -> Scene:
    """Read a scene into the model.

    Parameters
    ----------
    source
        A TOML, Mitsuba XML, pbrt, glTF, OBJ or PLY file, or the name of a built-in scene.
    parameters
        Values for the file's `$name`, like `-D name=value`.
    integrator
        "path" or "direct", in place of the one that a Mitsuba or pbrt scene names.
    needs_camera
        False accepts a Mitsuba scene with no sensor, to which you will give a camera.
    """
    if integrator not in (None, "path", "direct"):
        raise TracerError(f"Unknown integrator {integrator!r}. Choose path or direct.")
    path = _locate(source)
    if (suffix := format_of(path)) not in READERS:
        raise TracerError(f"{path}: not a scene format that can be read. Use {', '.join(READERS)}.")
    reader = import_module(f"{__name__}.{READERS[suffix]}")
    texts = {name: str(value) for name, value in (parameters or {}).items()}
    scene: Scene = reader.read(path, texts, any_integrator=integrator is not None)
    if needs_camera and suffix == ".xml" and "camera" not in scene.model_fields_set:
        raise TracerError(
            f"{path}: the scene has no <sensor>. Add one, or place a camera with --origin and --target."
        )
    if integrator == "direct":
        scene = scene.model_copy(update={"max_depth": 2})
    # Published scenes are nearly all called scene.xml or scene-v4.pbrt, and their folder tells them apart.
    stem = path.name[: -len(suffix)]
    usual = re.fullmatch(r"scene([-_]v[\d.]+)?", stem, re.IGNORECASE)
    name = path.absolute().parent.name + (usual[1] or "") if usual else stem
    return scene if "name" in scene.model_fields_set else scene.model_copy(update={"name": name or stem})
