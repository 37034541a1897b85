"""What the commands show: messages and progress on stderr, tables on stdout."""

import codecs
import io
import logging
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracer.report.tables import TextTable

QUIET_SECONDS = 0.3
"""A render that ends sooner gets no progress bar."""
STAND_INS = {
    "×": "x",
    "−": "-",
    "–": "-",
    "±": "+-",
    "²": "^2",
    "³": "^3",
    "√": "sqrt",
    "π": "pi",
    "…": "...",
}
"""For the symbols in our own text."""


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Any other character becomes an escape, so that no name loses a letter."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    return STAND_INS.get(character) or character.encode("ascii", "backslashreplace").decode(), error.start + 1


def tolerate_any_encoding() -> None:
    """On Windows a pipe has the system's code page, which lacks many characters."""
    codecs.register_error("spell_out", _spell_out)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell_out")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def open_in_browser(page: Path) -> None:
    import webbrowser

    if not webbrowser.open(page.resolve().as_uri()):
        say("No browser could be started. Open the page by hand.")


class _Messages(logging.Handler):
    """Shows each of the library's messages once."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := "Warning: " * (record.levelno >= logging.WARNING) + record.getMessage()) not in self.seen:
            self.seen.add(text)
            say(text)


def show_messages() -> None:
    logger = logging.getLogger("tracer")
    logger.handlers[:], logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        "left",
        "{task.description}",
    )
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
    )
    task = bar.add_task("")

    def advance(done: int, total: int) -> None:
        if bar.tasks[0].completed == 0:
            bar.reset(task)  # Loading and compiling are over.
        if (bar.tasks[0].elapsed or 0) > QUIET_SECONDS:
            bar.start()
        bar.update(
            task,
            completed=done,
            total=total,
            description=f" {(bar.tasks[0].speed or 0) / 1e6:.1f} million paths/s",
        )

    try:
        yield advance
    finally:
        bar.stop()


def print_rows(headings: list[str], rows: list[list[str]], title: str = "", numeric: Any = ()) -> None:
    """Numbers are never cut short or wrapped, however narrow the terminal; prose wraps."""
    from rich import box, table
    from rich.console import Console
    from rich.text import Text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        grid.add_column(heading, justify="right" if number in numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() and not numeric else 400 if numeric else 120)
    if title:
        console.print(Text(title, "bold"))
    console.print(grid)


def print_paragraph(text: str) -> None:
    """On a terminal it breaks between words. In a pipe it is one line."""
    width = min(shutil.get_terminal_size().columns, 110)
    print(textwrap.fill(text, width, break_on_hyphens=False) if sys.stdout.isatty() else text, end="\n\n")


def print_table(table: "TextTable") -> None:
    numeric = [number for number, cell in enumerate(table.rows[0]) if not isinstance(cell.key, str)]
    print_rows(table.headings, [[cell.text for cell in row] for row in table.rows], table.title, numeric)
    print()
