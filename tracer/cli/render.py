"""`tracer render` and `tracer merge`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import tracer
from tracer.api import defaults
from tracer.cli import options as o
from tracer.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from tracer.engine.record import RunRecord


def _explanation(run: "RunRecord", chosen: bool) -> str:
    count = f"{run.spp} sample{'s' * (run.spp > 1)} per pixel{' on average' * run.adaptive}"
    sampler = run.sampler + ("" if chosen else " (the default sampler)")
    speed = f"{run.render_seconds:.2f} s, {(run.paths_per_second or 0) / 1e6:.1f} million paths/s"
    head = f"{run.scene}, {run.width}x{run.height}, {sampler}, {count}: {speed}."
    if not run.randomised:
        return (
            f"{head}\nThis sampler is not randomised, so it has no variance. "
            "`tracer compare` measures its error."
        )
    if run.replicates == 1:
        return f"{head}\nOne replicate gives the image alone; a variance map needs more."
    return (
        f"{head}\nThe image is the first of {run.replicates} independent replicates. "
        "The variance map is "
        "that of one such image, measured across them; the mean is of them all."
    )


@o.taking(o.long_runs, o.scene_changes)
def render(
    scene: o.SceneName,
    sampler: Annotated[
        str | None, Option(metavar="SPEC", help=f"{o.SPEC_HELP} By default, the best one.")
    ] = None,
    spp: Annotated[
        int | None, Option(metavar="N", help="Samples per pixel in each replicate. By default, the scene's.")
    ] = None,
    replicates: o.Replicates = defaults.REPLICATES,
    seed: o.Seed = defaults.SEED,
    adaptive: Annotated[
        bool, Option("--adaptive", help="Spend the same samples where the noise is.")
    ] = False,
    crop: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Render only this part, from the top left.")
    ] = None,
    exposure: o.Exposure = defaults.EXPOSURE,
    threads: o.Threads = None,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="STEM", help="By default, under renders/.")
    ] = None,
    as_json: o.Json = False,
    **shared: Any,
) -> None:
    """Render a scene: an image, the mean of its replicates, a variance map, and an EXR of all three."""
    window = o.parse_numbers(crop, "--crop", "0,0,64,64")
    from tracer.basics.files import slug

    def default_stem(record: dict[str, Any]) -> Path:
        name = f"{slug(record['scene'])}-{slug(record['sampler'])}{'+adaptive' * adaptive}"
        return Path("renders") / f"{name}-{record['spp']}spp-seed{seed}"

    stem = default_stem if output is None else output
    with progress_bar() as progress:
        result = tracer.render(
            scene,
            sampler,
            spp,
            replicates,
            seed,
            adaptive=adaptive,
            crop=window,
            threads=threads,
            output=stem,
            exposure=exposure,
            progress=progress,
            **shared,
        )
    say(_explanation(result.run, sampler is not None))
    written = result.paths(default_stem(result.record) if output is None else output)
    say("Wrote " + ", ".join(map(str, written.values())))
    if as_json:
        print(json.dumps(result.record))


def merge(
    results: Annotated[list[Path], Argument(metavar="EXR...", help="Runs that differ only in their seeds.")],
    output: Annotated[
        str, Option("-o", "--output", metavar="STEM", help="The start of the files' names.")
    ] = "renders/merged",
    exposure: o.Exposure = defaults.EXPOSURE,
    as_json: o.Json = False,
) -> None:
    """Pool the replicates of separate runs."""

    result = tracer.merge(results)
    result.save(output, exposure)
    say(
        f"Pooled {result.run.replicates} replicates. "
        f"Wrote {', '.join(map(str, result.paths(output).values()))}"
    )
    if as_json:
        print(json.dumps(result.record))
