"""The `tracer` command."""

import os
import sys
from typing import Annotated

import typer

from tracer.cli import compare, lab, render, scenes
from tracer.cli.terminal import say, show_messages
from tracer.errors import TracerError
from tracer.version import __version__

INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    render.render,
    compare.compare,
    compare.diff,
    scenes.scenes,
    scenes.info,
    lab.samplers,
    lab.points,
    lab.integrate,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def tracer(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Which sampler is better on this scene, by how much, and where? Try: tracer compare cornell --open"""
    show_messages()


def main() -> None:
    # Arithmetic here is on small arrays. BLAS threads would only spin beside the render's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except TracerError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Lower --size, or render in crops.")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            say("Stopped.")
            os._exit(INTERRUPTED)  # Without waiting for the compiler, which cannot be interrupted.
        raise
