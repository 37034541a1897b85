"""The real command, in a process of its own."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import COMMAND
from makers import write_image

import tracer

TINY = ["--size", "12x8", "--spp", "3"]


def test_render_names_its_files_and_prints_only_the_record(run, tmp_path):
    done = run(
        "render",
        "cornell",
        *TINY,
        "--sampler",
        "qmc",
        "--seed",
        7,
        "--max-depth",
        -1,
        "--filter",
        "tent",
        "--json",
    )
    record = json.loads(done.stdout)
    expected = {
        "sampler": "sobol",
        "spp": 3,
        "replicates": 8,
        "seed": 7,
        "width": 12,
        "height": 8,
        "max_depth": -1,
        "filter": "tent",
    }
    assert expected.items() <= record.items()
    assert min(record["load_seconds"], record["render_seconds"]) > 0
    stem = tmp_path / "renders" / "cornell-sobol-3spp-seed7"
    assert {path.name for path in stem.parent.iterdir()} == {
        stem.name + end for end in (".png", ".mean.png", ".variance.png", ".exr")
    }
    same = tracer.render("cornell", "sobol", 3, seed=7, size=(12, 8), max_depth=-1, filter="tent")
    np.testing.assert_array_equal(tracer.load_result(stem).variance, same.variance)
    assert "first of 8 independent replicates" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("render cornel", "Did you mean 'cornell'"),
        ("render cornell --spp 0", "spp"),
        ("render cornell --size 12x", "640x480"),
        ("render cornell --crop 250,0,10,10", "does not fit"),
        ("render shadows -D lmap=1", "Did you mean 'lamp'"),
        ("render cornell --spp 1000000 -o sky.exr/x", "cannot write"),
        ("render lit.toml -o sky", "would replace it"),
        ("render cornell --adaptive --spp 4", "at least 8"),
        ("compare cornell --spp 4 --time 1", "not both"),
        ("diff sky.exr gone.exr", "no such file"),
        ("samplers --check sobol:scramble=none --spp 16", "failed: "),
    ],
)
def test_bad_input_gets_one_message(run, tmp_path, arguments, message):
    write_image(tmp_path / "sky.exr", np.ones((4, 8, 3), np.float32))
    (tmp_path / "lit.toml").write_text(
        'version = 1\n[camera]\n[[lights]]\ntype = "envmap"\nfilename = "sky.exr"'
    )
    lines = [
        line for line in run(*arguments.split(), fails=True).stderr.splitlines() if "Compiling" not in line
    ]
    assert len(lines) == 1
    assert message in lines[0]


def test_listings(run):
    assert all(name in run("scenes").stdout for name in ("cornell", "furnace"))
    assert "radius=0.72" in run("samplers").stdout
    assert json.loads(run("info", "cornell", "--json").stdout)["shapes"] == {"rectangle": 6, "cube": 2}


def test_info_mentions_motion_and_media_only_where_there_are_some(run):
    rows = dict(line.split(maxsplit=1) for line in run("info", "billiards").stdout.splitlines())
    assert (rows["moving"], "media" in rows) == ("4", False)


def test_points_are_exported(run, tmp_path):
    run("points", "halton:scramble=none", "-n", 4, "--export", "p.txt")
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "p.txt") * (4, 9), [(0, 0), (2, 3), (1, 6), (3, 1)], atol=1e-6
    )


def test_a_compiled_render_imports_nothing_heavy(run, tmp_path):
    run("render", "cornell", *TINY)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "render", "cornell", *TINY],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "matplotlib", "scipy"}


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_stops_it(tmp_path):
    ours, theirs = pytest.importorskip("pty", reason="Windows has no such terminals").openpty()
    process = subprocess.Popen(
        [*COMMAND, "render", "cornell", "--spp", "1000000"],
        cwd=tmp_path,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    )
    try:
        shown, deadline = b"", time.monotonic() + 120
        while b"million paths/s" not in shown and time.monotonic() < deadline:
            shown += os.read(ours, 4096) if select.select([ours], [], [], 1)[0] else b""
        process.send_signal(signal.SIGINT)
        assert (b"left" in shown, process.wait(30)) == (True, 130)
    finally:
        process.kill()
    assert not list(tmp_path.glob("renders/*.png"))


def test_help_names_no_python_types():
    from typer.testing import CliRunner

    from tracer.cli.main import app

    for command in [], *([command.callback.__name__] for command in app.registered_commands):
        shown = CliRunner().invoke(app, [*command, "--help"])
        assert shown.exit_code == 0 and "--help" in shown.output
        assert re.findall(r"<\w.*?>|None|[{}]", shown.output) == []
