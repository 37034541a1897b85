"""Options that several commands share, and turning their text into values."""

import re
from collections.abc import Callable, Iterable
from functools import partial, wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tracer.api import defaults
from tracer.basics.errors import TracerError

SCENE_HELP = "A .toml, Mitsuba .xml, .pbrt, .gltf, .glb, .obj or .ply file, or a name from `tracer scenes`."
SPEC_HELP = "name or name:key=value,key=value (see `tracer samplers`), or a file: code, points or generators."
FIGURE_TYPES = (".png", ".pdf", ".svg")


Command = Callable[..., None]
_scene_option = partial(Option, rich_help_panel="Changes to the scene", show_default=False)
_long_run_option = partial(Option, rich_help_panel="Long runs")

SceneName = Annotated[str, Argument(metavar="SCENE", help=SCENE_HELP, show_default=False)]
Replicates = Annotated[
    int, Option(metavar="R", help="Independent renders, across which variance is measured.")
]
Seed = Annotated[int, Option(metavar="S", help="The same seed gives the same bits.")]
Exposure = Annotated[float, Option(metavar="STOPS", help="Brightens the pictures, not the EXR.")]
Threads = Annotated[int | None, Option(metavar="T", help="By default, all cores.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on stdout.")]
Open = Annotated[bool, Option("--open", help="Open the page in a browser.")]
Defines = Annotated[
    list[str] | None, _scene_option("-D", metavar="NAME=VALUE", help="Set a $name of the scene file.")
]
Integrator = Annotated[
    str | None, _scene_option(metavar="NAME", help="path or direct, in place of the scene's own.")
]


def parse_numbers(
    text: str | None, option: str, example: str, kind: Callable[[str], Any] = int, any_length: bool = False
) -> Any:
    """A tuple as long as the example's, or None for an option that was not given."""
    if text is None:
        return None
    separator = r"\s*[,xX×]\s*|\s+"
    try:
        values = tuple(map(kind, re.split(separator, text.strip())))
    except ValueError:
        values = ()
    if not values or not (any_length or len(values) == len(re.split(separator, example))):
        raise TracerError(f"{option} {text}: expected something like {option} {example}.")
    return values


def as_text(values: Iterable[object]) -> str:
    """A default, as it would be typed."""
    return ",".join(map(str, values))


def parameters(defines: list[str] | None) -> dict[str, str]:
    for define in defines or ():
        if "=" not in define:
            raise TracerError(f"-D {define}: expected -D name=value.")
    return {name.strip(): value for name, _, value in (define.partition("=") for define in defines or ())}


def scene_changes(
    size: Annotated[
        str | None, _scene_option(metavar="WxH", help="Image size. A width alone keeps the shape.")
    ] = None,
    max_depth: Annotated[
        int | None, _scene_option(metavar="D", help="1 shows emitters, 2 is direct light, -1 is unlimited.")
    ] = None,
    filter: Annotated[
        str | None,
        _scene_option(metavar="NAME", help="box, tent, gaussian, mitchell, catmullrom or lanczos."),
    ] = None,
    defines: Defines = None,
    integrator: Integrator = None,
    light_selection: Annotated[
        str | None,
        _scene_option(metavar="tree|power", help="Choose lamps by a tree (the default), or by power."),
    ] = None,
    light_sampling: Annotated[
        str | None,
        _scene_option(
            metavar="solid-angle|area", help="Sample flat lamps by solid angle (the default), or by area."
        ),
    ] = None,
    origin: Annotated[str | None, _scene_option(metavar="X,Y,Z", help="Move the camera here.")] = None,
    target: Annotated[str | None, _scene_option(metavar="X,Y,Z", help="Point the camera at this.")] = None,
    up: Annotated[
        str | None, _scene_option(metavar="X,Y,Z", help="The camera's up. +y if the camera is moved.")
    ] = None,
    fov: Annotated[float | None, _scene_option(metavar="DEGREES", help="The field of view.")] = None,
) -> dict[str, Any]:
    return {
        "size": int(size) if size and size.isdecimal() else parse_numbers(size, "--size", "640x480"),
        "max_depth": max_depth,
        "filter": filter,
        "parameters": parameters(defines),
        "integrator": integrator,
        "light_selection": light_selection,
        "light_sampling": light_sampling,
        "origin": parse_numbers(origin, "--origin", "0,1,3.5", float),
        "target": parse_numbers(target, "--target", "0,1,3.5", float),
        "up": parse_numbers(up, "--up", "0,1,0", float),
        "fov": fov,
    }


def long_runs(
    resume: Annotated[
        bool,
        _long_run_option(
            "--resume", help="Go on with an unfinished run, or add replicates to a finished one."
        ),
    ] = False,
    checkpoint_every: Annotated[
        float, _long_run_option(metavar="SECONDS", help="How often the work so far is saved.")
    ] = defaults.CHECKPOINT_SECONDS,
    scheduler: Annotated[
        str | None, _long_run_option(metavar="ADDRESS", help="Render on this Dask cluster.")
    ] = None,
    device: Annotated[
        str, _long_run_option(metavar="NAME", help="cpu, or cuda for an NVIDIA GPU.")
    ] = defaults.DEVICE,
) -> dict[str, Any]:
    return {"resume": resume, "checkpoint_every": checkpoint_every, "scheduler": scheduler, "device": device}


def taking(*groups: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command the options of these functions. What they return becomes its `**shared`."""

    def extend(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        options = [*own, *(option for group in groups for option in signature(group).parameters.values())]

        @wraps(command)
        def run(**given: Any) -> None:
            for group in groups:
                given |= group(**{name: given.pop(name) for name in signature(group).parameters})
            command(**given)

        run.__signature__ = Signature(options)  # type: ignore[attr-defined]
        run.__annotations__ = {option.name: option.annotation for option in options}
        return run

    return extend


def figure_path(path: Path) -> Path:
    """Checked before the work is done. Without an extension it becomes a PNG file."""
    from tracer.report.style import check_figure_path

    if not path.suffix and not path.is_dir():
        path = path.with_suffix(".png")
    if path.suffix.lower() not in FIGURE_TYPES:
        raise TracerError(f"{path}: name a figure that ends in {', '.join(FIGURE_TYPES)}.")
    check_figure_path(path)
    return path
