"""Checkpoints, merging and clusters. Each must give the bits, or the statistics, of a plain run."""

import os
import random
import signal
import socket
import subprocess
import time

import numpy as np
import pytest
from conftest import COMMAND, ROOT, thorough
from distributed import Client, LocalCluster
from makers import write_image

import tracer
from tracer import TracerError


def assert_same(a, b):
    for layer in "image", "mean", "variance", "counts":
        np.testing.assert_array_equal(getattr(a, layer), getattr(b, layer))


def stop_after(fraction, signal_number=signal.SIGINT):
    def progress(done, total):
        if done >= fraction * total:
            signal.raise_signal(signal_number)

    return progress


@pytest.mark.parametrize(
    "settings",
    [{"spp": 40_000, "size": (3, 2), "replicates": 3}, {"spp": 64, "size": (48, 48), "adaptive": True}],
)
def test_interruptions_change_no_bit(tmp_path, settings):
    stem = tmp_path / "a"
    for fraction, number, raised in (
        (0.05, signal.SIGINT, KeyboardInterrupt),
        (0.6, signal.SIGTERM, SystemExit),
    ):
        with pytest.raises(raised):
            tracer.render("cup", output=stem, resume=True, progress=stop_after(fraction, number), **settings)
    reports = []
    tracer.render(
        "cup", output=stem, resume=True, threads=3, progress=lambda *r: reports.append(r), **settings
    )
    assert_same(tracer.load_result(stem), tracer.render("cup", **settings))
    assert reports[-1][0] == reports[-1][1]
    assert not list(tmp_path.glob("*.npz"))


@pytest.mark.parametrize("command", ["render", thorough("compare")])
def test_killing_the_process_at_random_moments(tmp_path, command):
    arguments = [
        *COMMAND,
        command,
        "cornell",
        "--size",
        "48x48",
        "--spp",
        "1024",
        "--sampler",
        "sobol",
        "-o",
        "a",
        "--resume",
        "--checkpoint-every",
        "0.02",
    ]
    checkpoint, rng = (
        tmp_path / ("a.checkpoint.npz" if command == "render" else "a/checkpoint.npz"),
        random.Random(0),
    )
    if command == "compare":
        arguments += ["--reference", write_image(tmp_path / "grey.exr", np.ones((48, 48, 3), np.float32))]

    def stamp():
        return (
            max(
                (entry.inode() for entry in os.scandir(checkpoint.parent) if entry.name == checkpoint.name),
                default=0,
            )
            if checkpoint.parent.exists()
            else 0
        )

    for _ in range(3):
        before, process = stamp(), subprocess.Popen(arguments, cwd=tmp_path)
        while stamp() in (before, 0) and process.poll() is None:
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        assert process.wait() == (1 if os.name == "nt" else -signal.SIGKILL)
    subprocess.run(arguments, cwd=tmp_path, check=True)
    plain = tracer.render("cornell", "sobol" if command == "render" else "independent", 1024, size=(48, 48))
    if command == "render":
        assert_same(tracer.load_result(tmp_path / "a"), plain)
    else:
        resumed = tracer.load_result(tmp_path / "a/images/independent-1024.exr")
        np.testing.assert_array_equal(resumed.image, plain.image)
        np.testing.assert_allclose(resumed.mean, plain.mean, rtol=1e-6)


def test_replicates_can_be_added_to_a_finished_render(tmp_path):
    for replicates in 1, 3, 3, 7:
        tracer.render("focus", spp=5, replicates=replicates, size=(9, 9), output=tmp_path / "a", resume=True)
    assert_same(tracer.load_result(tmp_path / "a"), tracer.render("focus", spp=5, replicates=7, size=(9, 9)))


def test_a_checkpoint_is_never_misused_or_lost(tmp_path):
    scene, checkpoint = tmp_path / "s.toml", tmp_path / "a.checkpoint.npz"
    scene.write_text('version = 1\n[camera]\n[[lights]]\ntype = "envmap"\nfilename = "sky.exr"')
    write_image(tmp_path / "sky.exr", np.ones((4, 8, 3), np.float32))

    def render(**changes):
        return tracer.render(
            scene, **{"spp": 4, "size": (8, 8), "output": tmp_path / "a", "resume": True} | changes
        )

    def refused(message, **changes):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(TracerError, match=message):
            render(**changes)
        assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}

    render(replicates=2)
    with pytest.raises(KeyboardInterrupt):
        render(progress=stop_after(0.5))
    refused("Pass --resume .* or delete it", resume=False)
    refused("its spp is 4, not 5", spp=5)
    refused("already has 4 replicates", replicates=3)
    write_image(tmp_path / "sky.exr", np.full((4, 8, 3), 2, np.float32))
    refused("differs in the pictures")
    damaged = bytearray(checkpoint.read_bytes())
    damaged[damaged.index(b"mean.npy") + 400] ^= 1
    checkpoint.write_bytes(damaged)
    refused("damaged")


def test_a_checkpoint_that_does_not_fit_does_not_stop_the_render(tmp_path, monkeypatch, caplog):
    def no_space(file):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    settings = {"spp": 4, "size": (8, 8), "checkpoint_every": 1e-9}
    tracer.render("cup", output=tmp_path / "a", **settings)
    assert caplog.text.count("No space left") == 1
    assert_same(tracer.load_result(tmp_path / "a"), tracer.render("cup", **settings))
    with pytest.raises(KeyboardInterrupt):
        tracer.render("cup", output=tmp_path / "b", progress=stop_after(0.5), **settings)
    assert "could not be kept" in caplog.text


def test_another_renderers_replicates_are_never_pooled(tmp_path, monkeypatch, caplog):
    settings = {"spp": 4, "size": (8, 8), "resume": True}
    with monkeypatch.context() as earlier:
        earlier.setattr("tracer.engine.request.RENDERER", "0")
        old = tracer.render("cup", replicates=4, output=tmp_path / "finished", **settings)
        with pytest.raises(KeyboardInterrupt):
            tracer.render("cup", output=tmp_path / "stopped", progress=stop_after(0.5), **settings)
        with pytest.raises(KeyboardInterrupt):
            tracer.compare("cup", [], output=tmp_path / "study", progress=stop_after(0.5), **settings)
    with pytest.raises(TracerError, match="another renderer made it"):
        tracer.merge([old, tracer.render("cup", spp=4, size=(8, 8), seed=1)])
    assert tracer.render("cup", output=tmp_path / "finished", **settings).record["renderer"] != "0"
    assert_same(tracer.load_result(tmp_path / "finished.earlier.exr"), old)

    fresh = tracer.render("cup", output=tmp_path / "stopped", **settings)
    assert "4 finished replicates are now" in caplog.text
    assert_same(tracer.load_result(tmp_path / "stopped.earlier.exr"), old)
    assert fresh.record["renderer"] != "0"
    tracer.compare("cup", [], output=tmp_path / "study", **settings)
    assert tracer.load_result(tmp_path / "study/earlier.exr").record["renderer"] == "0"


def test_a_python_function_is_the_same_as_itself_and_no_other(tmp_path):
    def sampler_with(power):
        return lambda n, dimensions, rng: rng.random((n, dimensions)) ** power

    settings = {"spp": 4, "size": (8, 8), "output": tmp_path / "a", "resume": True}
    tracer.render("cup", sampler_with(1), replicates=2, **settings)
    longer = tracer.render("cup", sampler_with(1), replicates=3, **settings)
    assert_same(longer, tracer.render("cup", sampler_with(1), 4, 3, size=(8, 8)))
    assert (
        tracer.merge([longer, tracer.render("cup", sampler_with(1), 4, 2, 1, size=(8, 8))]).run.replicates
        == 5
    )
    with pytest.raises(TracerError, match="code or points differ"):
        tracer.render("cup", sampler_with(1.01), **settings)


def test_an_interrupted_study_goes_on_to_the_same_figures(tmp_path):
    settings = {"samplers": ["sobol", "sobol+adaptive"], "spp": 32, "replicates": 3, "size": (40, 30)}
    for fraction in 0.01, 0.05, 0.3:
        with pytest.raises(KeyboardInterrupt):
            tracer.compare("cup", output=tmp_path, resume=True, progress=stop_after(fraction), **settings)
    with pytest.raises(TracerError, match="its seed is 0, not 1"):
        tracer.compare("cup", output=tmp_path, resume=True, seed=1, **settings)
    resumed, whole = (
        tracer.compare("cup", output=tmp_path, resume=True, **settings),
        tracer.compare("cup", **settings),
    )
    assert [row["rel_variance"] for row in resumed.rows] == [row["rel_variance"] for row in whole.rows]


def test_merging_pools_replicates(run, tmp_path):
    runs = [
        tracer.render("focus", spp=2, replicates=1, seed=seed, size=(9, 9), output=tmp_path / f"{seed}")
        for seed in range(5)
    ]
    run("merge", "0.exr", "1.exr", "2.exr", "-o", "some")
    merged, images = (
        tracer.merge([tmp_path / "some.exr", tracer.merge(runs[3:])]),
        np.array([r.image for r in runs], float),
    )
    np.testing.assert_allclose(
        [merged.mean, merged.variance],
        [images.mean(axis=0), images.var(axis=0, ddof=1)],
        rtol=1e-4,
        atol=1e-10,
    )
    assert (merged.record["replicates"], merged.record["seeds"]) == (5, [0, 1, 2, 3, 4])
    assert "repeats the seed 1" in run("merge", "some.exr", "1.exr", fails=True).stderr
    with pytest.raises(TracerError, match="its spp is 3, not 2"):
        tracer.merge([merged, tracer.render("focus", spp=3, seed=9, size=(9, 9))])


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("sampler", ["poisson", "antithetic.py", "kronecker.py"])
def test_a_cluster_gives_the_local_bits(client, sampler):
    settings = {
        "sampler": ROOT / "docs/examples" / sampler if "." in sampler else sampler,
        "spp": 16,
        "replicates": 2,
        "size": (40, 30),
        "adaptive": sampler == "poisson",
    }
    assert_same(
        tracer.render("showpiece", scheduler=client, **settings), tracer.render("showpiece", **settings)
    )


def test_a_kernels_helpers_and_globals_reach_the_cluster(client, tmp_path, monkeypatch):
    monkeypatch.setenv("STEP", "0x91E10DA6")
    (tmp_path / "helper.py").write_text("import os\nSTEP = int(os.environ['STEP'], 16)")
    source = (ROOT / "docs/examples/kronecker.py").read_text("utf-8")
    (tmp_path / "mine.py").write_text(
        "import helper\n" + source.replace("n * STEP_Y", "n * helper.STEP"), "utf-8"
    )
    settings = {"scene": "cornell", "spp": 4, "size": (8, 8)}
    assert_same(
        tracer.render(sampler=tmp_path / "mine.py", scheduler=client, **settings),
        tracer.render(sampler=ROOT / "docs/examples/kronecker.py", **settings),
    )


def test_a_killed_worker_changes_no_bit(client):
    victims = [min(client.run(os.getpid).values())]

    def kill_one(done, total):
        if victims and done > total / 4:
            os.kill(victims.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    settings = {"spp": 256, "size": (64, 64)}
    remote = tracer.render("cornell", scheduler=client.scheduler.address, progress=kill_one, **settings)
    assert not victims
    assert_same(remote, tracer.render("cornell", **settings))


def test_cluster_errors(client, run, monkeypatch):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Ours, and not listening.
        assert (
            "no Dask scheduler answers"
            in run(
                "render", "cornell", "--scheduler", f"127.0.0.1:{ours.getsockname()[1]}", fails=True
            ).stderr
        )
    monkeypatch.setattr("tracer.engine.cluster.SOURCES", "other")
    with pytest.raises(TracerError, match="Install the same on all"):
        tracer.render("cornell", scheduler=client)
