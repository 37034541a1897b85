"""The `tracer` command."""

import gc
import os
import sys
from typing import Annotated

import typer

from tracer.basics.errors import TracerError
from tracer.basics.version import __version__
from tracer.cli import compare, explain, lab, render, scenes
from tracer.cli.help import MainCommand, Subcommand
from tracer.cli.terminal import say, show_messages, tolerate_any_encoding

INTERRUPTED = 130, 143
"""The exit codes of Ctrl-C and of SIGTERM."""

app = typer.Typer(
    cls=MainCommand,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    render.render,
    compare.compare,
    explain.explain,
    compare.diff,
    render.merge,
    scenes.scenes,
    scenes.info,
    lab.samplers,
    lab.points,
    lab.integrate,
):
    app.command(cls=Subcommand)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback(invoke_without_command=True)
def tracer(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Which sampler is better on this scene, by how much, and where? Try: tracer compare cornell --open"""
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(2)
    show_messages()


def main() -> None:
    # Arithmetic here is on small arrays. BLAS threads would only spin beside the render's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up and loading make many objects and little garbage.
    gc.set_threshold(200_000)
    tolerate_any_encoding()
    try:
        app()
    except TracerError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Lower --size, or use smaller meshes and pictures.")
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code in INTERRUPTED:
            say("Stopped.")
            os._exit(stop.code)  # Without waiting for the compiler, which cannot be interrupted.
        raise
