"""Running the examples on a page of the manual."""

import logging
import re
import shlex
import shutil

from typer.testing import CliRunner

import tracer
from tracer.cli.main import app


def blocks(page, language="(?:sh|python|toml|figure)"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def run_here(arguments, monkeypatch):
    """In this process, which saves seconds each time. Integrals get fewer trials for the same reason."""
    logger = logging.getLogger("tracer")
    for name, value in ("handlers", []), ("propagate", logger.propagate), ("level", logger.level):
        monkeypatch.setattr(logger, name, value)
    done = CliRunner().invoke(app, arguments + ["--trials", "48"] * (arguments[0] == "integrate"))
    assert done.exit_code == 0, (arguments, done.output, done.exception)
    return done


def run_examples(page, examples, folder, monkeypatch):
    monkeypatch.chdir(folder)
    shutil.copytree(examples, "docs/examples")
    for command in "".join(blocks(page, "(?:sh|figure)")).splitlines():
        run_here(shlex.split(command)[1:], monkeypatch)
    for code in blocks(page, "python"):
        exec(code, {})
    for text in blocks(page, "toml"):
        (folder / "first.toml").write_text(text)
        assert tracer.render("first.toml", spp=1, size=(16, 10)).mean.mean() > 0.05
