"""`tracer samplers`, `tracer points` and `tracer integrate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import tracer
from tracer.api import defaults
from tracer.cli import options as o
from tracer.cli.terminal import print_rows, print_table, say

Specs = Annotated[list[str], Argument(metavar="SPEC...", help=o.SPEC_HELP, show_default=False)]
Figure = Annotated[Path, Option("-o", "--output", metavar="FILE", help="The figure: .png, .pdf or .svg.")]


def _list_samplers() -> None:
    from tracer.samplers.registry import DEFAULT_SAMPLER, SAMPLERS, parameters_of

    rows = [
        [
            name + " (default)" * (name == DEFAULT_SAMPLER),
            sampler.summary,
            "yes" if sampler().is_progressive(1) else "no",
            sampler.best_counts,
            "\n".join(
                f"{key}{'' if f.default is None else f'={f.default}'.lower()}: {f.description}"
                for key, f in parameters_of(sampler).items()
                if key != "layout"
            ),
        ]
        for name, sampler in SAMPLERS.items()
    ]
    print_rows(["sampler", "what it is", "progressive", "best counts", "parameters, with defaults"], rows)
    print(
        "\nA progressive sampler's first points do not depend on the count, so one render gives --spp 1-256."
        "\nAny sampler takes :layout=paired, sequential, or a list such as film+lens+light1+bounce1."
        "\n\nYour own, which --check tests:"
        "\n  a .py file whose points(n, dimensions, rng) returns an (n, dimensions) array in [0, 1)."
        "\n    It gets 4 dimensions unless you add :dimensions=32, and is progressive with :progressive=true;"
        "\n  points in a .npy or text file, with :randomize=shift, xor or owen. A long one is progressive;"
        "\n  an LDData lattice or net, Joe-Kuo direction numbers, or MatBuilder matrices with :base=3."
        "\n    These are progressive, but for a lattice whose size is no power of two."
    )


def samplers(
    check: Annotated[
        str | None, Option(metavar="SPEC", help="Run the conformance checks on this sampler.")
    ] = None,
    spp: Annotated[
        str | None,
        Option(
            metavar="N,N,...", help=f"The counts to check. By default {o.as_text(defaults.CHECK_COUNTS)}."
        ),
    ] = None,
) -> None:
    """List the samplers, or check that one is fit to render with."""
    if check is None:
        _list_samplers()
        return
    results = tracer.check_sampler(check, o.parse_numbers(spp, "--spp", "1,7,64", any_length=True))
    rows = [
        [str(n), c.name, "ok" if c.passed else "FAILED", c.detail]
        for n, checks in results.items()
        for c in checks
    ]
    print_rows(["count", "check", "result", "detail"], rows, check)
    if failed := dict.fromkeys(c.name for checks in results.values() for c in checks if not c.passed):
        say(f"{check} failed: {', '.join(failed)}.")
        raise Exit(1)


def points(
    specs: Specs,
    count: Annotated[
        int | None,
        Option(
            "-n", "--count", "--spp", metavar="N", help=f"Points in a set. By default {defaults.POINT_COUNT}."
        ),
    ] = None,
    dims: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="A projection to plot, counting from 0. Repeat for more."),
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Save the points as .npy, .csv or text.")
    ] = None,
    dimensions: Annotated[
        int | None, Option(metavar="D", help="How many to export, to put in the matrix, and to find t for.")
    ] = None,
    matrix: Annotated[
        bool, Option("--matrix", help="Draw every pair of dimensions, with its t-value.")
    ] = False,
    plain: Annotated[bool, Option("--plain", help="Draw the points alone, as for a slide.")] = False,
    seed: o.Seed = defaults.SEED,
    output: Figure = Path("renders/points.png"),
) -> None:
    """Plot samplers' points and power spectra, and measure their spacing and discrepancy."""

    output = o.figure_path(output)
    projections = [o.parse_numbers(pair, "--dims", "0,1") for pair in dims or ()] or defaults.PROJECTIONS
    study = tracer.points(specs, count, projections, dimensions=dimensions, matrix=matrix, seed=seed)
    exported = study.export(export) if export else []
    study.save(output, measures=not plain)
    print_table(study.table())
    print("Means over several sets. The distance is on the torus, as a fraction of the densest packing's.")
    if study.reports[0].base:
        print("t grades one set as a net, in the first pair and in the first dimensions together. 0 is best.")
    say("Wrote " + ", ".join(map(str, [output, *exported])))


@o.taking(o.scene_changes)
def integrate(
    specs: Specs,
    integrand: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="disk, step, gaussian, product, halves, or a scene. Repeat for more."),
    ] = None,
    pixel: Annotated[str | None, Option(metavar="X,Y", help="The pixel of the scene to integrate.")] = None,
    counts: Annotated[
        str, Option("-n", "--counts", "--spp", metavar="N,N,...", help="Sample counts.")
    ] = o.as_text(defaults.INTEGRAL_COUNTS),
    dimensions: Annotated[
        int, Option(metavar="D", help="Of the smooth product.")
    ] = defaults.INTEGRAL_DIMENSIONS,
    trials: Annotated[int, Option(metavar="T", help="Estimates at each count.")] = defaults.INTEGRAL_TRIALS,
    seed: o.Seed = defaults.SEED,
    output: Figure = Path("renders/integrate.png"),
    **view: Any,
) -> None:
    """Plot error against sample count on known integrals, or on a pixel of a scene.

    The extra sampler neyman:strata=M allocates samples by each stratum's deviation.
    """

    output = o.figure_path(output)
    numbers = o.parse_numbers(counts, "--counts", "16,64,256", any_length=True)
    study = tracer.integrate(
        specs,
        integrand or defaults.INTEGRANDS,
        numbers,
        dimensions=dimensions,
        trials=trials,
        seed=seed,
        pixel=o.parse_numbers(pixel, "--pixel", "40,90"),
        **view,
    )
    study.save(output)
    print_table(study.table())
    say(f"Wrote {output}")
