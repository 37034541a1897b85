"""`tracer explain`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import tracer
from tracer.api import defaults
from tracer.cli import options as o
from tracer.cli.terminal import open_in_browser, print_paragraph, print_table, progress_bar, say


@o.taking(o.scene_changes)
def explain(
    scene: o.SceneName,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="For the figures and the page.")
    ] = Path("renders/explain"),
    sampler: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help=f"Repeat for each. {o.SPEC_HELP} By default {', '.join(defaults.EXPLAINED_SAMPLERS)}, "
            f"and always {defaults.BASELINE}.",
        ),
    ] = None,
    spp: Annotated[int, Option(metavar="N", help="Samples per pixel.")] = defaults.EXPLAINED_COUNT,
    pixel: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="A pixel to draw. Repeat for more. By default, a few that differ most."),
    ] = None,
    seed: o.Seed = defaults.SEED,
    exposure: o.Exposure = defaults.EXPOSURE,
    threads: o.Threads = None,
    open_page: o.Open = False,
    as_json: o.Json = False,
    **view: Any,
) -> None:
    """Show why a scene is noisy: each decision's share, what a sampler could win, and pixels' integrands."""
    pixels = [o.parse_numbers(text, "--pixel", "40,90") for text in pixel or ()]
    from tracer.report.exports import without_nan

    with progress_bar() as progress:
        found = tracer.explain(
            scene,
            sampler or defaults.EXPLAINED_SAMPLERS,
            spp,
            pixels,
            seed,
            threads=threads,
            output=output,
            exposure=exposure,
            progress=progress,
            **view,
        )
    if as_json:
        document = {"verdict": found.verdict, "reach": vars(found.reach), "shares": found.rows}
        print(json.dumps(without_nan(document | {"samplers": found.sampler_rows, "pixels": found.pixels})))
    else:
        print_paragraph(found.verdict)
        for table in found.tables():
            print_table(table)
        print_paragraph(found.note)
    portraits = ", ".join("pixel-{}-{}".format(*pixel) for pixel in found.pixels)
    say(f"Wrote {output / 'index.html'}, and beside it shares.csv, and maps, {portraits} (.png, .pdf).")
    if open_page:
        open_in_browser(output / "index.html")
