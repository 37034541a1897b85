"""`tracer.render`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from tracer.engine.adaptive import pilot_plan
from tracer.engine.renderer import Renderer, Stopwatch, Tally
from tracer.engine.settings import Hardware, Sampling, View, staged
from tracer.errors import TracerError
from tracer.files import check_writable
from tracer.lanes import current_target
from tracer.report.exr import FORMAT_VERSION
from tracer.result import SUFFIXES, Result, check_exposure, output_path
from tracer.samplers import Sampler, SamplerLike, get_sampler
from tracer.scene import Scene
from tracer.scene.problems import validated
from tracer.scene.textures import Picture
from tracer.version import __version__

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
"""Called with the paths traced so far, and the paths in all."""


class Meter:
    """Turns the renderer's reports of single units into totals."""

    def __init__(self, progress: Progress | None, total: int = 0) -> None:
        self._progress, self.done, self.total = progress, 0, total

    def __call__(self, paths: int) -> None:
        self.done += paths
        if self._progress:
            self._progress(self.done, self.total)


def plan(sampler: Sampler, spp: int, replicates: int, seed: int, adaptive: bool) -> Sampling:
    """Check the settings against each other before any work is done."""
    sampling = validated(Sampling, {"spp": spp, "replicates": replicates, "seed": seed, "adaptive": adaptive})
    sampler.check_count(sampling.spp)
    if adaptive:
        pilot_plan(sampling.spp)
    return sampling if sampler.randomised else sampling.model_copy(update={"replicates": 1})


def describe(scene: Scene, scene_hash: str, sampler: Sampler, sampling: Sampling) -> dict[str, Any]:
    """The part of the run record that determines the pixels."""
    _, _, width, height = scene.film.window
    return {
        "format_version": FORMAT_VERSION,
        "tracer_version": __version__,
        "scene": scene.name,
        "scene_hash": scene_hash,
        "sampler": sampler.spec,
        "sampler_hash": sampler.fingerprint(sampling.spp),
        "randomised": sampler.randomised,
        **sampling.model_dump(),
        "width": width,
        "height": height,
        "film_size": [scene.film.width, scene.film.height],
        "crop": scene.film.crop and list(scene.film.crop),
        "max_depth": scene.max_depth,
        "filter": scene.film.filter.type,
    }


def _result(record: dict[str, Any], tally: Tally) -> Result:
    shape, film = (record["height"], record["width"], 3), tally.film
    image = film.first.reshape(shape)
    counts = None if tally.counts is None else tally.counts.reshape(shape[:2])
    if record["replicates"] == 1:
        return Result(record, image, image, None, counts)
    mean, variance = film.mean_and_variance(record["replicates"])
    return Result(record, image, mean.reshape(shape), variance.reshape(shape), counts)


def warn_of_non_finite(count: int) -> None:
    if count:
        log.warning(
            f"{count:,} samples were NaN or infinite, and count as black. "
            "Look for extreme values in the scene."
        )


def _check_destination(stem: str | Path, scene: Scene) -> None:
    paths = [output_path(stem, suffix) for suffix in (".exr", *SUFFIXES.values())]
    check_writable(*paths)
    inputs = {
        part.filename.resolve() for part in scene.parts() if isinstance(part, Picture) and part.filename
    }
    for path in paths:
        if path.resolve() in inputs:
            raise TracerError(
                f"{path}: the scene uses this picture, and the render would replace it. Choose another -o."
            )


def render(
    scene: Scene | str | Path,
    sampler: SamplerLike | None = None,
    spp: int | None = None,
    replicates: int = 8,
    seed: int = 0,
    *,
    adaptive: bool = False,
    threads: int | None = None,
    output: str | Path | Callable[[dict[str, Any]], Path] | None = None,
    exposure: float = 0.0,
    progress: Progress | None = None,
    **view: Unpack[View],
) -> Result:
    """Render independent replicates of a scene, each with exactly `spp` samples per pixel.

    `scene` is a model, a file or a built-in name, and `view` changes its size, depth, filter, crop or camera.
    `sampler` is a spec such as "stratified:strata=4", a file, or a function `points(n, dimensions, rng)`.
    With `output`, a stem or a function from the run record to one, the destination is checked first and the
    result is saved there. A sampler that is not randomised renders one replicate: all would be alike.
    """
    watch, sampler, hardware = Stopwatch(), get_sampler(sampler), validated(Hardware, {"threads": threads})
    check_exposure(exposure)
    scene = staged(scene, view)
    if not scene.lights and all(shape.emission is None for shape in scene.surfaces()):
        log.warning(f"{scene.name} has no lights, so it is black. Add a light, or give a shape an emission.")
    sampling = plan(sampler, scene.spp if spp is None else spp, replicates, seed, adaptive)
    record = describe(scene, scene.fingerprint(), sampler, sampling)
    output = output(record) if callable(output) else output
    if output is not None:
        _check_destination(output, scene)
    paths = record["width"] * record["height"] * sampling.spp * sampling.replicates
    with Renderer(scene, hardware, Meter(progress, paths)) as renderer:
        record |= {
            "threads": renderer.workers.count,
            "lanes": current_target().width,
            "load_seconds": watch.seconds,
        }
        tally = renderer.render(sampler, sampling)
    watch = Stopwatch()
    result = _result(record, tally)
    seconds = tally.seconds + watch.seconds
    record |= {
        "render_seconds": seconds,
        "paths_per_second": paths / seconds,
        "non_finite_samples": tally.film.non_finite,
    }
    warn_of_non_finite(tally.film.non_finite)
    if output is not None:
        result.save(output, exposure)
    return result
