"""The manual's examples run, and its links lead somewhere."""

import doctest
import re

import pytest
from conftest import ROOT, thorough
from manual import blocks, run_examples

import tracer
from tracer.samplers import SAMPLERS
from tracer.scene import builtin_scenes

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        thorough(page) if page.name in ("tour.md", "constructions.md") else page
        for page in PAGES
        if blocks(page)
    ],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path, monkeypatch):
    run_examples(page, ROOT / "docs/examples", tmp_path, monkeypatch)


@pytest.mark.parametrize(
    "function", [tracer.render, tracer.compare, tracer.integrand, tracer.explain], ids=lambda f: f.__name__
)
def test_docstring_examples(function):
    (examples,) = doctest.DocTestFinder().find(function)
    assert examples.examples and doctest.DocTestRunner().run(examples) == (0, len(examples.examples))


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
