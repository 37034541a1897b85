"""The tables of docs/performance.md. Run it on an idle machine.

Usage: python benchmarks/speed.py PUBLIC_SCENES [SECTION...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import suite

import tracer
from tracer.analysis.metrics import relative_variance
from tracer.engine.renderer import Renderer
from tracer.engine.request import Hardware, RenderRequest
from tracer.lanes import current_target
from tracer.report.tables import measured
from tracer.samplers import SAMPLERS, get_sampler
from tracer.scene.staging import staged

SPP, TIMED_SIZE, NOISE_SIZE, NOISE_REPLICATES = 64, (256, 256), (96, 96), 8
TIMED_PATHS = TIMED_SIZE[0] * TIMED_SIZE[1] * SPP
TEXTBOOK = {"light_selection": "power", "light_sampling": "area"}
PBRT_LEAD_ON_TOWN = 4.5
"""Over Mitsuba, in time to equal error. pbrt-v4 is not packaged, so this was measured apart."""
COMMAND = str(Path(sys.executable).with_name("tracer"))
MEASURE = """import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(time.perf_counter() - started, usage.ru_maxrss, sep="\\n")
sys.exit(status > 0)"""
"""A small parent, because a child inherits its parent's peak of memory."""
Rows = Iterator[list[Any]]
Files = Callable[[str], Path]


def timed(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_times(contenders: list[Callable[[], Any]], rounds: int = 2) -> list[float]:
    """After a warm-up, and taking turns, so that a noisy moment hurts all alike."""
    return np.min([[timed(work) for work in contenders] for _ in range(1 + rounds)][1:], axis=0).tolist()


def geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.log(values).mean()))


def our_render(
    path: Path | str, sampler: str | None = None, spp: int = SPP, threads: int | None = None, **view: Any
) -> Callable[[], Any]:
    """One image from a scene that is already loaded, as Mitsuba's is."""
    scene = staged(path, {"size": TIMED_SIZE, "filter": "box", **view})
    request = RenderRequest.checked(scene, sampler=get_sampler(sampler), spp=spp, replicates=1)
    renderer = Renderer(scene, Hardware(threads=threads))
    renderer.render(request.varied(spp=1))
    return partial(renderer.render, request)


def their_noise(
    path: Path, size: tuple[int, int], reference: np.ndarray, replicates: int, **parameters: Any
) -> dict[str, float]:
    import peer

    scene, found = peer.load(path, size, **parameters), {}
    for name in peer.SAMPLERS[1:]:
        sensor = peer.with_sampler(scene, name, SPP)
        images = [peer.render(scene, sensor, 7919 * number + 1) for number in range(replicates)]
        found[name] = relative_variance(np.var(images, axis=0, ddof=1), reference)
    return found


def equal_error(files: Files) -> Rows:
    import peer

    yield ["Scene", "Mitsuba's best sampler", "Its time over ours", "Its variance over ours", "Their product"]
    gains = {}
    for name in suite.TIMED:
        path = files(name)
        scene = staged(path, {"size": NOISE_SIZE, "filter": "box"})
        reference = tracer.render(scene, spp=1024, replicates=1, seed=99).image
        ours = relative_variance(
            tracer.render(scene, spp=SPP, replicates=NOISE_REPLICATES).variance, reference
        )
        noise = their_noise(path, NOISE_SIZE, reference, NOISE_REPLICATES)
        best, theirs = min(noise, key=lambda sampler: noise[sampler]), peer.load(path, TIMED_SIZE)
        with_best = partial(peer.render, theirs, peer.with_sampler(theirs, best, SPP), 1)
        their_time, own_time = best_times([with_best, our_render(path)])
        gains[name] = their_time / own_time * noise[best] / ours
        yield [name, best, their_time / own_time, noise[best] / ours, gains[name]]
    others = [gain for name, gain in gains.items() if name != "town"]
    yield ["geometric mean without town", "", "", "", geometric_mean(others)]
    yield [
        "with town, divided by pbrt's lead",
        "",
        "",
        "",
        geometric_mean([*others, gains["town"] / PBRT_LEAD_ON_TOWN]),
    ]


def paths_per_second(files: Files) -> Rows:
    import peer

    yield ["Scene", "Mitsuba, M paths/s", "tracer", "Ratio"]
    for name in suite.TIMED + suite.FOGGY:
        theirs = peer.load(files(name), TIMED_SIZE)
        plain = partial(peer.render, theirs, peer.with_sampler(theirs, "independent", SPP), 1)
        their_time, own_time = best_times([plain, our_render(files(name), **TEXTBOOK)])
        yield [name, TIMED_PATHS / their_time / 1e6, TIMED_PATHS / own_time / 1e6, their_time / own_time]


def scaling(files: Files) -> Rows:
    yield ["Scene", "AVX2 over AVX-512", "Two threads over one"]
    for name in "cornell-box", "staircase", "million":
        narrow_only = patch.dict(os.environ, TRACER_AVX2="1")
        narrow = narrow_only(our_render)(files(name), spp=16)
        both, one, avx2 = best_times(
            [*(our_render(files(name), spp=16, threads=n) for n in (2, 1)), narrow_only(narrow)]
        )
        yield [name, both / avx2 if current_target().has("avx512f") else "no AVX-512 here", one / both]


def _peak_of_command(*arguments: Any, **environment: str) -> tuple[float, float, dict[str, Any]]:
    """Seconds, peak megabytes and the JSON output of a whole process."""
    command = [sys.executable, "-S", "-c", MEASURE, COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)
    *output, seconds, kilobytes = done.stdout.splitlines()
    return float(seconds), int(kilobytes) / 1024, json.loads(output[0]) if "--json" in arguments else {}


def _tiny(scene: Any, *more: Any, **environment: str) -> tuple[float, float, dict[str, Any]]:
    return _peak_of_command(
        "render", scene, "--size", "16x16", "--spp", 1, "--json", "-o", "tiny", *more, **environment
    )


def loading(files: Files) -> Rows:
    yield ["Scene", "Triangles", "Mitsuba, s", "tracer, s", "Peak MB"]
    for name in "cornell-box", "veach-ajar", "staircase", "million", "ten-million":
        path = files(name)
        summary = _peak_of_command("info", path, "--json")[2]
        _, megabytes, record = min((_tiny(path) for _ in range(2)), key=lambda run: run[2]["load_seconds"])
        script = (
            "import peer, pathlib, timeit; print(min(timeit.repeat(lambda: "
            f"peer.load(pathlib.Path({str(path)!r}), (16, 16)), number=1, repeat=2)))"
        )
        theirs = float(subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent))
        yield [name, f"{summary['triangles']:,}", theirs, record["load_seconds"], round(megabytes)]


def starting(files: Files) -> Rows:
    yield ["A tiny render, whole process", "Seconds"]
    fresh = {"TRACER_CACHE_DIR": str(Path("fresh-cache").absolute())}
    yield ["On a new install", _tiny("cornell", **fresh)[0]]
    yield ["Once compiled", min(_tiny("cornell", **fresh)[0] for _ in range(3))]
    yield [
        "First use of another sampler, the slowest",
        max(_tiny("cornell", "--sampler", name, **fresh)[0] for name in SAMPLERS),
    ]


def samplers(files: Files) -> Rows:
    yield ["Sampler", "Gain at 16", "at 23", "at 64", "Speed at 64", "at 23", "Tables for 4,096, s"]
    sources = [*map(files, suite.PUBLIC), "cornell", "shadows", "focus", "glossy", "cup"]
    study = tracer.compare(sources, list(SAMPLERS), [16, 23, 64], size=(48, 48), filter="box")
    gains = {(overall.sampler, overall.level): overall.gain.value for overall in study.summary}
    times = [
        best_times([our_render(files("cornell-box"), name, spp) for name in SAMPLERS], 3) for spp in (64, 23)
    ]
    for number, name in enumerate(SAMPLERS):
        tables = timed(partial(get_sampler(name).prepare, 4096, np.random.default_rng(0)))
        yield [
            name,
            *(gains[name, spp] for spp in (16, 23, 64)),
            *(row[0] / row[number] for row in times),
            tables,
        ]


def default_sampler(files: Files) -> Rows:
    """On scenes that its vectors were not fitted to."""
    yield ["Scene", "Gain over `lattice` at 64", "at 256"]
    names, counts = suite.TIMED, [64, 256]
    study = tracer.compare(
        [*map(files, names)], "pathlattice", counts, 16, baseline="lattice", size=(48, 48), filter="box"
    )
    for name, scene in zip(names, study.scenes, strict=True):
        yield [name, *(measured(entry.statistics["gain"]).text for entry in scene.of("pathlattice"))]
    yield [
        "geometric mean",
        *(measured(one.gain).text for one in study.summary if one.sampler == "pathlattice"),
    ]


def adaptive(files: Files) -> Rows:
    yield ["Scene", "Gain at equal samples", "Gain at equal time"]
    for name in "cup", "shadows", "cornell", "glossy":
        plain, steered = (tracer.render(name, adaptive=flag) for flag in (False, True))
        gain = relative_variance(plain.variance, plain.mean) / relative_variance(steered.variance, plain.mean)
        yield [name, gain, gain * plain.record["render_seconds"] / steered.record["render_seconds"]]


def wide(files: Files) -> Rows:
    yield ["Command", "Seconds", "Peak MB", "From Python, s"]
    small, large = {"size": (16, 16), "spp": 65536, "replicates": 1}, {"size": (3840, 2160), "spp": 1}
    jobs: dict[str, Callable[[], Any]] = {
        "render cornell --size 16x16 --spp 65536 --replicates 1": partial(tracer.render, "cornell", **small),
        "render cornell --size 3840x2160 --spp 1 -o 4k": partial(tracer.render, "cornell", **large),
        "render cup --adaptive --size 1920x1080 --spp 16 --replicates 2": partial(
            tracer.render, "cup", None, 16, 2, adaptive=True, size=(1920, 1080)
        ),
        "render lights.xml --spp 4 --replicates 1": partial(tracer.render, files("lights"), None, 4, 1),
        "render instances.xml --spp 4 --replicates 1": partial(tracer.render, files("instances"), None, 4, 1),
        "info instances.xml": partial(tracer.load_scene, files("instances")),
        "render glowing.xml --spp 4 --replicates 1": partial(tracer.render, files("glowing"), None, 4, 1),
        "render swarm.toml --spp 4 --replicates 1": partial(tracer.render, files("swarm"), None, 4, 1),
        "render billiards --replicates 1": partial(tracer.render, "billiards", replicates=1),
        "render sunbeams --replicates 1": partial(tracer.render, "sunbeams", replicates=1),
        "info inline.pbrt": partial(tracer.load_scene, files("inline")),
        "explain cornell -o explained": partial(tracer.explain, "cornell"),
        "compare cornell -o study": partial(tracer.compare, "cornell"),
        "compare cornell -o study --threads 2": partial(tracer.compare, "cornell", output="study"),
        "diff 4k.exr 4k.exr": partial(tracer.diff, "4k.exr", "4k.exr"),
        "points independent poisson sobol lattice -n 4096": partial(
            tracer.points, ["independent", "poisson", "sobol", "lattice"], 4096
        ),
        "integrate independent stratified poisson sobol": partial(
            tracer.integrate, ["independent", "stratified", "poisson", "sobol"]
        ),
    }
    for command, call in jobs.items():
        seconds, megabytes, _ = _peak_of_command(*command.split())
        script_seconds = timed(call)
        yield [
            f"`{command.replace(' --threads 2', '')}`{', again' * ('--threads' in command)}",
            seconds,
            round(megabytes),
            script_seconds,
        ]
    for name, scene in (
        ("cornell", "cornell"),
        ("a loaded veach-bidir", tracer.load_scene(files("veach-bidir"))),
    ):
        yield [
            f"100 renders of {name} at 32x32, 4 spp",
            "",
            "",
            timed(
                lambda scene=scene: [tracer.render(scene, spp=4, seed=n, size=(32, 32)) for n in range(100)]
            ),
        ]


def cluster(files: Files) -> Rows:
    """The scheduler and the client share this process, so its CPU time is all that does not scale."""
    from distributed import Client, LocalCluster

    yield [
        "cornell",
        "Two threads, s",
        "Two workers, s",
        "Speed",
        "Scheduler and merging, CPU s",
        "Threads fed",
    ]
    jobs = {"256x256, 8 x 512 spp": (512, (256, 256))}
    for name, (spp, size) in jobs.items():
        job = partial(tracer.render, "cornell", spp=spp, size=size)
        local = timed(partial(job, threads=2))
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as workers,
            Client(workers) as client,
        ):
            job(scheduler=client, spp=1, size=(8, 8))
            before = time.process_time()
            remote = timed(partial(job, scheduler=client))
            central = time.process_time() - before
        yield [name, local, remote, local / remote, central, round(2 * local / central)]


SECTIONS = (
    loading,
    starting,
    wide,
    equal_error,
    paths_per_second,
    scaling,
    samplers,
    default_sampler,
    adaptive,
    cluster,
)

if __name__ == "__main__":
    public = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for section in (
            section for section in SECTIONS if section.__name__ in (sys.argv[2:] or [section.__name__])
        ):
            print(f"\n## {section.__name__}\n")
            for number, row in enumerate(
                section(partial(suite.scene_file, public=public, folder=Path(scratch)))
            ):
                print(
                    "|",
                    " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row),
                    "|",
                    flush=True,
                )
                if number == 0:
                    print("|---" * len(row) + "|")
