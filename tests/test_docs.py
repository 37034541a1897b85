"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest
from conftest import ROOT

import tracer
from tracer.samplers import SAMPLERS
from tracer.scene import builtin_scenes

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:sh|python|toml)")], ids=lambda page: page.name
)
def test_examples(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    for command in "".join(blocks(page, "sh")).splitlines():
        run(*shlex.split(command)[1:])
    for code in blocks(page, "python"):
        exec(code, {})
    for text in blocks(page, "toml"):
        (tmp_path / "first.toml").write_text(text)
        assert tracer.render("first.toml", spp=1, size=(16, 10)).mean.mean() > 0.05


def test_links():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_sampler_is_in_the_manual():
    assert [
        name for name in SAMPLERS if f"`{name}`" not in (ROOT / "docs/samplers.md").read_text("utf-8")
    ] == []


@pytest.mark.parametrize("name", builtin_scenes())
def test_built_in_scenes(name):
    result = tracer.render(name, spp=4, size=(32, 20))
    assert (result.record["non_finite_samples"], result.mean.mean() > 0.05) == (0, True)
