"""A study measures exactly the samplers that it is given."""

import importlib
import os
import sys

import numpy as np
import pytest
from conftest import ROOT

import tracer
from tracer.engine.request import RenderRequest
from tracer.samplers import get_sampler
from tracer.samplers.independent import Independent
from tracer.samplers.lattice import Lattice
from tracer.samplers.sobol import Sobol

SMALL = {"spp": 4, "size": (12, 8), "replicates": 3}
KRONECKER = (ROOT / "docs/examples/kronecker.py").read_text("utf-8")
WHITE = "def make(n, d, rng): return rng.random((n, d))"
MIRRORED = "def make(n, d, rng): return (1 - rng.random((n, d))) % 1"


def images(samplers, **settings):
    study = tracer.compare("cornell", samplers, **SMALL | settings)
    return {entry.sampler: entry.image for entry in study.scenes[0].entries}


def image(sampler):
    return tracer.render("cornell", sampler, **SMALL).image


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("source", "helper"),
    [
        ("from helper import make as points", "helper.py"),
        ("def points(*given):\n    import helper\n    return helper.make(*given)", "helper.py"),
        ("from tools.helper import make as points", "tools/helper.py"),
        (
            "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/lib')\n"
            "from helper import make as points",
            "lib/helper.py",
        ),
    ],
)
def test_each_file_has_its_own_helpers(tmp_path, monkeypatch, source, helper):
    monkeypatch.chdir(tmp_path)
    write(
        tmp_path,
        {"v1/mine.py": source, "v2/mine.py": source, f"v1/{helper}": WHITE, f"v2/{helper}": MIRRORED},
    )
    write(tmp_path, {"white.py": WHITE + "\npoints = make", "mirrored.py": MIRRORED + "\npoints = make"})
    search_path, found = sys.path[:], images(["v1/mine.py:sets=9", "v2/mine.py:sets=9"])
    np.testing.assert_array_equal(found["v1/mine.py:sets=9"], image("white.py:sets=9"))
    np.testing.assert_array_equal(found["v2/mine.py:sets=9"], image("mirrored.py:sets=9"))
    assert sys.path == search_path and not {"helper", "tools"} & sys.modules.keys()


def test_the_programs_own_module_of_that_name_is_neither_used_nor_lost(tmp_path, monkeypatch):
    write(
        tmp_path,
        {
            "helper.py": WHITE,
            "v2/helper.py": MIRRORED,
            "v2/scipy.py": "import scipy.stats\nfrom helper import make as points",
        },
    )
    write(tmp_path, {"mirrored.py": MIRRORED + "\npoints = make"})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "helper", own := __import__("helper"))
    np.testing.assert_array_equal(image(tmp_path / "v2/scipy.py"), image(tmp_path / "mirrored.py"))
    assert sys.modules.pop("helper") is own


@pytest.mark.parametrize("module", ["tools.helper", "helper"])
def test_a_script_in_one_folder_shares_its_helper_with_that_folder_alone(tmp_path, monkeypatch, module):
    source = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/src')\n"
    source += f"import {module} as h\npoints = h.make"
    for folder, helper in ("v1", WHITE), ("v2", MIRRORED):
        write(tmp_path / folder, {"mine.py": source, "tools/helper.py": helper, "src/helper.py": helper})
    monkeypatch.syspath_prepend(tmp_path / "v1"), monkeypatch.syspath_prepend(tmp_path / "v1/src")
    importlib.import_module(module).make = lambda n, d, rng: rng.random((n, d)) / 2
    try:
        first, second = (tracer.points(tmp_path / f"{v}/mine.py", 64).reports[0].points for v in ("v1", "v2"))
    finally:
        for name in "helper", "tools", "tools.helper":
            sys.modules.pop(name, None)
    assert first.max() < 0.5 < second.max()


def test_postponed_annotations_and_a_class_in_place_of_an_instance(tmp_path):
    own = "from tracer.lanes import Bundle\nclass Count(Bundle):\n    count: UInt\n@kernel\ndef r2_pair"
    write(
        tmp_path,
        {"late.py": "from __future__ import annotations\n" + KRONECKER.replace("@kernel\ndef r2_pair", own)},
    )
    np.testing.assert_array_equal(image(tmp_path / "late.py"), image(ROOT / "docs/examples/kronecker.py"))
    np.testing.assert_array_equal(image(Sobol), image("sobol"))


def test_adaptive_renders_tell_functions_apart_at_every_count():
    def mirrored_below(limit):
        return lambda n, d, rng: (rng.random((n, d)) * (-1 if n < limit else 1)) % 1

    first, second = (
        RenderRequest.checked(
            tracer.load_scene("cup"),
            sampler=get_sampler(mirrored_below(limit)),
            spp=8,
            replicates=1,
            adaptive=True,
        )
        for limit in (2, 8)
    )
    assert first.identity.differences(second.identity) == ["its sampler's code or points differ"]


def test_two_copies_of_a_file_both_take_part_and_a_name_cannot_be_empty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"a/k.py": KRONECKER, "b/k.py": KRONECKER})
    assert list(images(["a/k.py", "b/k.py", "a/k.py"])) == ["independent", "a/k.py", "b/k.py"]
    with pytest.raises(tracer.TracerError, match="is empty"):
        images([" =sobol"])


@pytest.mark.thorough
def test_a_sweep_over_a_kernels_global_is_neither_cached_nor_reused(run, tmp_path, monkeypatch):
    swept = "import os\nfrom helper import SHIFT\n" + KRONECKER.replace(
        "0xC13FA9A9", "int(os.environ['STEP']) + SHIFT"
    )
    seen = set()
    for step, shift in (1, 1), (2**31, 1), (2**31, 9**9):
        write(tmp_path, {"mine.py": swept, "helper.py": f"SHIFT = {shift:>10}"})
        os.utime(tmp_path / "helper.py", (0, 0))
        monkeypatch.setenv("STEP", str(step))
        run(
            "compare",
            "cornell",
            "--sampler",
            "mine.py",
            "--spp",
            4,
            "--size",
            "12x8",
            "--sheet-rows",
            "image",
        )
        stored = tracer.load_result(tmp_path / "renders/compare/images/mine.py-4.exr").image
        write(tmp_path, {"plain.py": KRONECKER.replace("0xC13FA9A9", str(step + shift))})
        np.testing.assert_array_equal(stored, image(tmp_path / "plain.py"))
        seen.add(stored.tobytes())
    assert len(seen) == 3


def test_editing_a_file_changes_neither_the_loaded_sampler_nor_the_cache(tmp_path):
    before, after = (KRONECKER.replace("0xC13FA9A9", step) for step in ("0x71234567", "0x31234567"))
    write(tmp_path, {"mine.py": before, "other.py": before})
    loaded = tracer.samplers.get_sampler(tmp_path / "mine.py")
    write(tmp_path, {"mine.py": after})
    first = image(loaded)
    assert (first != image(tmp_path / "mine.py")).any()
    np.testing.assert_array_equal(first, image(tmp_path / "other.py"))


class Halved(Lattice):
    def prepare(self, count, rng):
        return super().prepare(2 * count, rng)


class Impostor(Halved):
    name = "independent"


class Unchanged(Independent):
    pass


def test_a_subclass_is_not_its_parent():
    found = images(["lattice", Halved(), Unchanged(), Impostor()])
    assert list(found) == ["independent", "lattice", "Halved", "Unchanged", "independent (2)"]
    assert (found["lattice"] != found["Halved"]).any()
    np.testing.assert_array_equal(found["independent (2)"], found["Halved"])
    rows = tracer.compare("cornell", "sobol", baseline=Impostor(), **SMALL).rows
    assert np.isnan(rows[1]["equivalent_spp"])
    with pytest.raises(tracer.TracerError, match="cannot merge"):
        tracer.merge(
            [tracer.render("cornell", s, seed=n, **SMALL) for n, s in enumerate(["independent", Impostor()])]
        )


def test_every_name_gets_a_row_and_a_file(tmp_path):
    names = ["A", "B", "a", "Ours", "Ours*", "x" * 70 + "1", "x" * 70 + "2"]
    specs = ["sobol", "sobol", "cmj", "lhs", "halton", "sz", "stratified"]
    found = images([*map("{}={}".format, names, specs), "sobol", "qmc", "A=sobol"], output=tmp_path)
    assert list(found) == ["independent", *names, "sobol"]
    files = list((tmp_path / "images").iterdir())
    assert len({path.name.casefold() for path in files}) == len(found)
    assert sorted(tracer.load_result(path).record["sampler"] for path in files) == sorted(
        [*specs, "sobol", "independent"]
    )
    assert tracer.load_result(tmp_path / "images/Ours-4.exr").record["sampler"] == "lhs"


def test_points_and_integrals_tell_namesakes_apart(tmp_path):
    functions = [lambda n, d, rng: rng.random((n, d)), lambda n, d, rng: rng.random((n, d)) ** 2]
    assert len(set(tracer.points(functions, 4).export(tmp_path / "p.txt"))) == 2
    assert len({r.sampler for r in tracer.integrate(functions, ["disk"], [4], trials=48).results}) == 2


def test_a_merged_reference_may_share_no_seed_with_the_study():
    reference = tracer.merge(tracer.render("cornell", seed=seed, **SMALL) for seed in (5, 0))
    with pytest.raises(tracer.TracerError, match="this study's seed, 0"):
        tracer.compare("cornell", reference=reference, **SMALL)
