"""`tracer render` and `tracer merge`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tracer.cli import options as o
from tracer.cli.terminal import progress_bar, say


def _explanation(record: dict[str, Any], chosen: bool) -> str:
    count = f"{record['spp']} sample{'s' * (record['spp'] > 1)} per pixel{' on average' * record['adaptive']}"
    sampler = record["sampler"] + ("" if chosen else " (the default sampler)")
    speed = f"{record['render_seconds']:.2f} s, {record['paths_per_second'] / 1e6:.1f} million paths/s"
    head = f"{record['scene']}, {record['width']}x{record['height']}, {sampler}, {count}: {speed}."
    if not record["randomised"]:
        return (
            f"{head}\nThis sampler is not randomised, so it has no variance. "
            "`tracer compare` measures its error."
        )
    if record["replicates"] == 1:
        return f"{head}\nOne replicate gives the image alone; a variance map needs more."
    return (
        f"{head}\nThe image is the first of {record['replicates']} independent replicates. "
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
    replicates: o.Replicates = 8,
    seed: o.Seed = 0,
    adaptive: Annotated[
        bool, Option("--adaptive", help="Spend the same samples where the noise is.")
    ] = False,
    crop: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Render only this part, from the top left.")
    ] = None,
    exposure: o.Exposure = 0.0,
    threads: o.Threads = None,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="STEM", help="By default, under renders/.")
    ] = None,
    as_json: o.Json = False,
    **shared: Any,
) -> None:
    """Render a scene: an image, the mean of its replicates, a variance map, and an EXR of all three."""
    window = o.numbers(crop, "--crop", "0,0,64,64")
    from tracer import rendering
    from tracer.files import slug

    def default_stem(record: dict[str, Any]) -> Path:
        name = f"{slug(record['scene'])}-{slug(record['sampler'])}{'+adaptive' * adaptive}"
        return Path("renders") / f"{name}-{record['spp']}spp-seed{seed}"

    stem = default_stem if output is None else output
    with progress_bar() as progress:
        result = rendering.render(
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
    say(_explanation(result.record, sampler is not None))
    written = result.paths(default_stem(result.record) if output is None else output)
    say("Wrote " + ", ".join(map(str, written.values())))
    if as_json:
        print(json.dumps(result.record))


def merge(
    results: Annotated[list[Path], Argument(metavar="EXR...", help="Runs that differ only in their seeds.")],
    output: Annotated[str, Option("-o", "--output", metavar="STEM")] = "renders/merged",
    exposure: o.Exposure = 0.0,
    as_json: o.Json = False,
) -> None:
    """Pool the replicates of separate runs."""
    from tracer import merging

    result = merging.merge(results)
    result.save(output, exposure)
    say(
        f"Pooled {result.record['replicates']} replicates. "
        f"Wrote {', '.join(map(str, result.paths(output).values()))}"
    )
    if as_json:
        print(json.dumps(result.record))
