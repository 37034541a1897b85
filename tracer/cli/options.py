"""Options that several commands share, and turning their text into values."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tracer.errors import TracerError

if TYPE_CHECKING:
    from tracer.engine.settings import View

SCENE_HELP = "A .toml, Mitsuba .xml, .obj or .ply file, or a name from `tracer scenes`."
SPEC_HELP = (
    "name or name:key=value,key=value (see `tracer samplers`), or a .py, .npy or .txt file of your own."
)
FIGURE_TYPES = (".png", ".pdf", ".svg")


def _scene_option(*names: str, metavar: str, help: str) -> Any:
    return Option(
        *names, metavar=metavar, help=help, rich_help_panel="Changes to the scene", show_default=False
    )


SceneName = Annotated[str, Argument(metavar="SCENE", help=SCENE_HELP, show_default=False)]
Replicates = Annotated[
    int, Option(metavar="R", help="Independent renders, across which variance is measured.")
]
Seed = Annotated[int, Option(metavar="S", help="The same seed gives the same bits.")]
Exposure = Annotated[float, Option(metavar="STOPS", help="Brightens the pictures, not the EXR.")]
Threads = Annotated[int | None, Option(metavar="T", help="By default, all cores.")]
Resume = Annotated[
    bool,
    Option(
        "--resume",
        help="Go on with an unfinished run, or add replicates to a finished one.",
        rich_help_panel="Long runs",
    ),
]
CheckpointEvery = Annotated[
    float, Option(metavar="SECONDS", help="How often the work so far is saved.", rich_help_panel="Long runs")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Render on this Dask cluster.", rich_help_panel="Long runs")
]
Device = Annotated[
    str, Option(metavar="NAME", help="cpu, or cuda for an NVIDIA GPU.", rich_help_panel="Long runs")
]
Json = Annotated[bool, Option("--json", help="Print only JSON on stdout.")]
Size = Annotated[
    str | None, _scene_option(metavar="WxH", help="Image size. The field of view keeps its axis.")
]
MaxDepth = Annotated[
    int | None, _scene_option(metavar="D", help="1 shows emitters, 2 is direct light, -1 is unlimited.")
]
Filter = Annotated[
    str | None, _scene_option(metavar="NAME", help="box, tent, gaussian, mitchell, catmullrom or lanczos.")
]
Defines = Annotated[
    list[str] | None, _scene_option("-D", metavar="NAME=VALUE", help="Set a $name of the scene file.")
]
Integrator = Annotated[
    str | None, _scene_option(metavar="NAME", help="path or direct, in place of the scene's own.")
]
Origin = Annotated[str | None, _scene_option(metavar="X,Y,Z", help="Move the camera here.")]
Target = Annotated[str | None, _scene_option(metavar="X,Y,Z", help="Point the camera at this.")]
Up = Annotated[str | None, _scene_option(metavar="X,Y,Z", help="The camera's up. +y if the camera is moved.")]
Fov = Annotated[float | None, _scene_option(metavar="DEGREES", help="The field of view.")]


def numbers(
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


def parameters(defines: list[str] | None) -> dict[str, str]:
    for define in defines or ():
        if "=" not in define:
            raise TracerError(f"-D {define}: expected -D name=value.")
    return {name.strip(): value for name, _, value in (define.partition("=") for define in defines or ())}


def scene_changes(given: dict[str, Any]) -> "View":
    """From a command's arguments."""
    origin, target, up = (
        numbers(given[key], f"--{key}", "0,1,3.5", float) for key in ("origin", "target", "up")
    )
    return {
        "size": numbers(given["size"], "--size", "640x480"),
        "max_depth": given["max_depth"],
        "filter": given["filter"],
        "parameters": parameters(given["defines"]),
        "integrator": given["integrator"],
        "origin": origin,
        "target": target,
        "up": up,
        "fov": given["fov"],
    }


def figure_path(path: Path) -> Path:
    """Checked before the work is done. Without an extension it becomes a PNG file."""
    from tracer.files import check_writable

    if not path.suffix and not path.is_dir():
        path = path.with_suffix(".png")
    if path.suffix.lower() not in FIGURE_TYPES:
        raise TracerError(f"{path}: name a figure that ends in {', '.join(FIGURE_TYPES)}.")
    check_writable(path)
    return path
