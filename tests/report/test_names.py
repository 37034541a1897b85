"""Long names stay distinct in figures, and the user's own samplers stand out."""

import pytest
from conftest import ROOT

import tracer
from tracer.report.curves import convergence_figure
from tracer.report.names import shortened_apart
from tracer.report.sheet import sheet_figure
from tracer.report.style import line_styles

LONG = "my-antithetic-sampler-with-variant-{}-and-a-very-long-ending-to-its-name"


@pytest.mark.parametrize("length", [15, 24, 40])
def test_labels_keep_the_part_that_differs(length):
    short = shortened_apart([LONG.format("A"), LONG.format("B"), "sobol"], length)
    assert "-A-" in short[LONG.format("A")] and "-B-" in short[LONG.format("B")] and short["sobol"] == "sobol"
    assert max(map(len, short.values())) <= length


def test_names_that_differ_in_several_places_still_get_a_label_each():
    names = [f"{'x' * 20}{a}{'y' * 30}{b}{'z' * 20}" for a in "ab" for b in "cd"]
    labels = set(shortened_apart(names, 20).values())
    assert len(labels) == 4 and max(map(len, labels)) <= 20


def test_printed_figures_tell_own_samplers_apart_and_make_them_heavy():
    own = {LONG.format(letter): str(ROOT / "docs/examples/antithetic.py") for letter in "AB"}
    (scene,) = tracer.compare("shadows", own, [4, 16], size=(16, 8)).scenes
    legend = convergence_figure([scene]).axes[0].get_legend()
    baseline, first, second = legend.get_texts()
    assert "-A-" in first.get_text() and "-B-" in second.get_text()
    assert (baseline.get_fontweight(), first.get_fontweight()) == ("normal", "bold")
    thin, heavy, _ = (line.get_linewidth() for line in legend.get_lines())
    assert heavy > 2 * thin
    headings = [text.get_text() for text in sheet_figure(scene, 0, ["image"]).texts]
    assert len({heading for heading in headings if heading.startswith("my-")}) == 2


def test_no_two_of_a_few_curves_share_a_marker():
    styles = line_styles(["independent", "stratified", "poisson", "sobol", "pathlattice", "A", "B"], "AB")
    assert len({style["marker"] for style in styles.values()}) == 7
