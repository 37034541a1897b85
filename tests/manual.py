"""Running the examples on a page of the manual."""

import re
import shlex
import shutil

import tracer


def blocks(page, language="(?:sh|python|toml|figure)"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def run_examples(page, examples, run, folder, monkeypatch):
    monkeypatch.chdir(folder)
    shutil.copytree(examples, "docs/examples")
    for command in "".join(blocks(page, "(?:sh|figure)")).splitlines():
        run(*shlex.split(command)[1:])
    for code in blocks(page, "python"):
        exec(code, {})
    for text in blocks(page, "toml"):
        (folder / "first.toml").write_text(text)
        assert tracer.render("first.toml", spp=1, size=(16, 10)).mean.mean() > 0.05
