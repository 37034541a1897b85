"""`tracer compare` and `tracer diff`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracer
from tracer.api import defaults
from tracer.cli import options as o
from tracer.cli.terminal import open_in_browser, print_paragraph, print_table, progress_bar, say


@o.taking(o.long_runs, o.scene_changes)
def compare(
    scenes: Annotated[list[str], Argument(metavar="SCENE...", help=o.SCENE_HELP, show_default=False)],
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="Renders already here are reused.")
    ] = Path("renders/compare"),
    sampler: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help=f"Repeat for each. {o.SPEC_HELP} End it in +adaptive to sample adaptively, or start it "
            "with NAME= to name it in figures. all stands for every built-in one. "
            f"By default {', '.join(defaults.STUDY_SAMPLERS)}.",
        ),
    ] = None,
    baseline: Annotated[
        str, Option(metavar="SPEC", help="The sampler that gains are measured against.")
    ] = defaults.BASELINE,
    spp: Annotated[
        str | None,
        Option(
            metavar="N,N,...",
            help=f"Sample counts, or a range such as 1-256. By default {o.as_text(defaults.STUDY_COUNTS)}.",
        ),
    ] = None,
    metric: Annotated[
        str, Option(metavar="NAME", help="What is ranked: variance, mse, rel_mse, flip or blurred.")
    ] = defaults.METRIC,
    blur: Annotated[
        float, Option(metavar="PIXELS", help="The Gaussian's standard deviation, for blurred.")
    ] = defaults.BLUR,
    replicates: o.Replicates = defaults.REPLICATES,
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="Equal time for one image, in place of equal counts.")
    ] = None,
    precision: Annotated[
        str | None,
        Option(metavar="P%", help="Add replicates until every gain is known this well, such as 2%."),
    ] = None,
    time_limit: Annotated[
        float | None,
        Option(
            metavar="SECONDS", help=f"When --precision gives up. By default {defaults.PRECISION_SECONDS}."
        ),
    ] = None,
    adaptive: Annotated[bool, Option("--adaptive", help="Add an adaptive twin of each sampler.")] = False,
    crop: Annotated[
        list[str] | None,
        Option(metavar="X,Y,W,H", help="A region to enlarge. By default, where samplers differ most."),
    ] = None,
    sheet_rows: Annotated[
        str, Option(metavar="NAME,...", help="The rows of sheet.png. For a slide, try image,crop.")
    ] = o.as_text(defaults.SHEET_ROWS),
    sheet_spp: Annotated[
        int | None, Option(metavar="N", help="The count that sheet.png shows. By default the highest.")
    ] = None,
    reference: Annotated[
        Path | None, Option(metavar="FILE", help="An EXR or PFM to use instead of rendering one.")
    ] = None,
    layer: Annotated[
        str | None, Option(metavar="NAME", help="The reference's layer. By default, its finished picture.")
    ] = None,
    seed: o.Seed = defaults.SEED,
    exposure: o.Exposure = defaults.EXPOSURE,
    threads: o.Threads = None,
    open_page: o.Open = False,
    as_json: o.Json = False,
    **shared: Any,
) -> None:
    """Compare samplers: ranked tables with intervals, figures and LaTeX for a paper, and a web page."""
    crops = [o.parse_numbers(text, "--crop", "0,0,32,32") for text in crop or ()]
    from tracer.report.tables import notes_on

    with progress_bar() as progress:
        study = tracer.compare(
            scenes,
            sampler or defaults.STUDY_SAMPLERS,
            spp,
            replicates,
            seed,
            baseline=baseline,
            metric=metric,
            blur=blur,
            time=time,
            precision=precision,
            time_limit=time_limit,
            adaptive=adaptive,
            crops=crops,
            sheet_rows=sheet_rows.replace(",", " ").split(),
            sheet_spp=sheet_spp,
            reference=reference,
            layer=layer,
            threads=threads,
            output=output,
            exposure=exposure,
            progress=progress,
            **shared,
        )
    if as_json:
        print((output / "results.json").read_text("utf-8"))
    else:
        print_paragraph(study.verdict)
        for table in study.tables():
            print_table(table)
        print_paragraph(notes_on(study.scenes))
    beside = "sheet and convergence (.png, .pdf) and results (.csv, .json, .tex)"
    say(f"Wrote {output / 'index.html'}, and beside it {beside}.")
    if open_page:
        open_in_browser(output / "index.html")


def diff(
    a: Annotated[Path, Argument(metavar="A", help="An EXR or PFM image from any renderer.")],
    b: Annotated[Path, Argument(metavar="B", help="Another. Without --reference, it is the reference.")],
    reference: Annotated[Path | None, Option(metavar="C", help="Measure both against this image.")] = None,
    layer: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="An EXR's layer or part: once for all images, or once for each. "
            "By default, the finished picture.",
        ),
    ] = None,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The figure.")] = Path(
        "renders/diff.png"
    ),
    exposure: o.Exposure = defaults.EXPOSURE,
    as_json: o.Json = False,
) -> None:
    """Measure the error of images from any renderer, and map it."""
    from tracer.report.exports import without_nan

    output = o.figure_path(output)
    difference = tracer.diff(a, b, reference, layer=layer, exposure=exposure)
    difference.save(output)
    if as_json:
        print(json.dumps(without_nan(difference.rows)))
    else:
        print_table(difference.table())
    say(f"Wrote {output}")
