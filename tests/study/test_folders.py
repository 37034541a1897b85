"""Nothing is lost, and nothing damaged is trusted."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND
from makers import write_image
from matplotlib.figure import Figure
from PIL import Image

import tracer
from tracer import TracerError

STUDY = {"scenes": "cornell", "samplers": "sobol", "spp": 4, "size": (32, 32), "sheet_rows": ["image"]}
RENDER = {"scene": "cornell", "spp": 1, "size": (8, 8)}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("function", "settings"), [(tracer.compare, STUDY), (tracer.render, RENDER)])
def test_a_second_run_in_one_place_is_refused(tmp_path, function, settings):
    refusals = []

    def intrude(done, total):
        if not refusals:
            command = [*COMMAND, function.__name__, "cup", "--spp", "1", "--size", "4", "-o", "a"]
            refusals.append(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr)
            with ThreadPoolExecutor(1) as pool:
                refusals.append(str(pool.submit(function, output=tmp_path / "a", **settings).exception()))

    function(output=tmp_path / "a", progress=intrude, **settings)
    assert ["another run is writing there" in text for text in refusals] == [True, True]
    assert not list(tmp_path.rglob(".*"))


def test_damaged_replicates_are_rendered_again(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(tracer.Study, "save", lambda *arguments: None)

    def figures():
        return [(row["gain"], row["mse"]) for row in tracer.compare(output=tmp_path, **STUDY).rows]

    whole = figures()
    for path in sorted((tmp_path / "replicates").rglob("*.*"))[:4]:
        for start in 10, path.stat().st_size // 2:
            with path.open("r+b") as file:
                file.seek(start)
                file.write(bytes(8192))
            caplog.clear()
            assert figures() == whole
            assert " damaged" in caplog.text or path.suffix == ".txt"  # A cap is only worked out again.
    caplog.clear()
    assert figures() == whole and " damaged" not in caplog.text


def someones(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".exr":
        write_image(path, np.ones((8, 8, 3), np.float32))
    elif path.stem in ("convergence", "a") and path.suffix in (".png", ".pdf", ".svg"):
        Figure((4.6, 3.6) if path.stem == "convergence" else None).savefig(path, dpi=200)
    elif path.suffix == ".png":
        Image.new("RGB", (8, 8)).save(path)
    else:
        path.write_text("0.25 0.1\n")


@pytest.mark.parametrize(
    "name",
    [
        "index.html",
        "results.csv",
        "results.json",
        "results.tex",
        "convergence.png",
        "sheet.pdf",
        "images/sobol-4.exr",
        "checkpoint.npz",
    ],
)
def test_a_study_replaces_no_file_of_another_author(tmp_path, name):
    someones(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(TracerError, match="tracer did not write it"):
        tracer.compare(output=tmp_path, resume=True, **STUDY)
    # The names of the images are known only from the plan, whose notes are kept.
    assert {path: data for path, data in contents(tmp_path).items() if path.suffix != ".txt"} == before


@pytest.mark.parametrize("beside_a_result", [False, True])
@pytest.mark.parametrize("name", ["photo.png", "photo.variance.png", "photo.exr"])
def test_a_render_replaces_no_file_of_another_author(tmp_path, name, beside_a_result):
    result = tracer.render(output=tmp_path / "photo" if beside_a_result else None, **RENDER)
    someones(tmp_path / name)
    before = contents(tmp_path)
    for write in result.save, lambda stem: tracer.render(output=stem, progress=lambda *_: 1 / 0, **RENDER):
        with pytest.raises(TracerError, match="tracer did not write"):
            write(tmp_path / "photo")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["a.png", "a.pdf", "a.svg", "a.txt", "a.csv", "a.npy"])
def test_figures_and_points_replace_only_their_own_kind(tmp_path, name):
    study = tracer.points("sobol", 4)
    write = study.save if name.endswith(("png", "pdf", "svg")) else study.export
    write(tmp_path / name), write(tmp_path / name)
    someones(tmp_path / name)
    with pytest.raises(TracerError, match="tracer did not write it"):
        write(tmp_path / name)


def fail_once(monkeypatch, ending, in_scratch):
    replace, failed = Path.replace, []

    def failing(source, destination):
        if destination.name.endswith(ending) and ("saving" in str(destination)) == in_scratch and not failed:
            failed.append(destination)
            raise OSError(28, "No space left on device")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", failing)


@pytest.mark.parametrize("in_scratch", [True, False], ids=["writing", "moving"])
def test_a_failed_save_leaves_the_earlier_files_as_they_were(tmp_path, monkeypatch, in_scratch):
    for first, second, ending in (
        (*(tracer.render(seed=n, replicates=2 - n, **RENDER) for n in (0, 1)), ".exr"),
        (*(tracer.compare(**STUDY | {"spp": spp}) for spp in (1, 2)), ".html"),
    ):
        first.save(tmp_path / "a")
        before = contents(tmp_path)
        with monkeypatch.context() as patch, pytest.raises(TracerError, match="No space left") as failure:
            fail_once(patch, ending, in_scratch)
            second.save(tmp_path / "a")
        assert contents(tmp_path) == before and ".saving" not in str(failure.value)


def test_a_report_is_drawn_again_only_if_it_would_change(tmp_path, monkeypatch):
    saved, save = [], tracer.Study.save
    monkeypatch.setattr(tracer.Study, "save", lambda *given: saved.append(save(*given)))

    def is_drawn(**changes):
        saved.clear()
        tracer.compare(**STUDY | changes, output=tmp_path)
        return bool(saved)

    assert [is_drawn(), is_drawn()] == [True, False]
    whole = (tmp_path / "sheet.png").read_bytes()
    (tmp_path / "sheet.png").write_bytes(whole[:-20])
    assert is_drawn() and (tmp_path / "sheet.png").read_bytes() == whole
    (tmp_path / "images" / "sobol-4.exr").unlink()
    assert is_drawn()
    changes = {}
    for key, value in {"exposure": 0.001, "sheet_rows": ["gain"], "crops": [(1, 1, 4, 4)], "blur": 1}.items():
        changes[key] = value
        assert is_drawn(**changes)
