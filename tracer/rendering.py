"""`tracer.render`."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tracer.engine.adaptive import pilot_plan
from tracer.engine.checkpoint import Checkpoint, check_resumable
from tracer.engine.darkness import warn_if_black
from tracer.engine.film import Film
from tracer.engine.records import describe
from tracer.engine.renderer import Renderer
from tracer.engine.repacking import pack_or_reuse
from tracer.engine.settings import Hardware, Sampling, View, staged
from tracer.errors import TracerError
from tracer.files import check_writable
from tracer.lanes import current_target
from tracer.result import SUFFIXES, Result, check_exposure, load_result, output_path
from tracer.samplers import Sampler, SamplerLike, get_sampler
from tracer.scene import Scene
from tracer.scene.oversights import warn_of_oversights
from tracer.scene.problems import validated
from tracer.scene.textures import Picture
from tracer.timing import Stopwatch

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


def _result(record: dict[str, Any], film: Film) -> Result:
    shape = record["height"], record["width"]
    first, mean, variance = (array.reshape(*shape, 3) for array in (film.first, film.mean, film.variance))
    counts = None if film.counts is None else film.counts.reshape(shape)
    return Result(record, first, mean, variance if record["replicates"] > 1 else None, counts)


def _earlier_work(checkpoint: Checkpoint, exr: Path, record: dict[str, Any]) -> Film | None:
    """What there is to resume: an unfinished render, or else a finished one."""
    if found := checkpoint.load():
        check_resumable(checkpoint.path, found[1], found[0].replicate + 1, record)
        return found[0]
    if not exr.exists():
        return None
    done = load_result(exr)
    if "seeds" in done.record:
        raise TracerError(
            f"{exr}: a merged result cannot be resumed. Render with a new seed, and merge that too."
        )
    check_resumable(exr, done.record, done.record["replicates"], record)
    variance = np.zeros_like(done.image) if done.variance is None else done.variance
    first, mean, variance = (array.reshape(-1, 3).copy() for array in (done.image, done.mean, variance))
    film = Film(first, mean, variance, counts=done.counts, replicate=done.record["replicates"])
    film.non_finite = done.record["non_finite_samples"]
    film.seconds = done.record["render_seconds"]
    film.work = [0.0] * film.replicate
    return film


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
    resume: bool = False,
    checkpoint_every: float = 60.0,
    scheduler: Any = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **view: Unpack[View],
) -> Result:
    """Render independent replicates of a scene, each with exactly `spp` samples per pixel.

    `scene` is a model, a file or a built-in name, and `view` changes its size, depth, filter, crop or camera.
    `sampler` is a spec such as "stratified:strata=4", a file, or a function `points(n, dimensions, rng)`.
    With `output`, a stem or a function from the run record to one, the destination is checked first and the
    result is saved there. A sampler that is not randomised renders one replicate: all would be alike.

    With `output`, work under way is checkpointed, and `resume` goes on from there or from a finished result.
    `scheduler` is a Dask client or address, and `device` is "cpu" or "cuda".
    """
    watch, sampler = Stopwatch(), get_sampler(sampler)
    hardware = validated(Hardware, {"threads": threads, "scheduler": scheduler, "device": device})
    check_exposure(exposure)
    source, scene = scene, staged(scene, view)
    warn_of_oversights(scene)
    sampling = plan(sampler, scene.spp if spp is None else spp, replicates, seed, adaptive)
    hashes = scene.fingerprints()
    record = describe(scene, hashes, sampler, sampling)
    output = output(record) if callable(output) else output
    pixels, film, checkpoint = record["width"] * record["height"], None, None
    if output is not None:
        _check_destination(output, scene)
        checkpoint = Checkpoint(output_path(output, ".checkpoint.npz"), checkpoint_every, resume)
        film = _earlier_work(checkpoint, output_path(output, ".exr"), record) if resume else None
    elif resume:
        raise TracerError(
            "There is nothing to resume without an output. Pass the stem of the earlier render."
        )
    film, paths = film or Film.blank(pixels), pixels * sampling.spp * sampling.replicates

    pack = partial(pack_or_reuse, hashes=hashes, owner=source if isinstance(source, Scene) else scene)
    with Renderer(scene, hardware, Meter(progress, paths), pack) as renderer:
        record |= {
            "threads": renderer.start().count,
            "device": device,
            "lanes": current_target().width if device == "cpu" else 1,
            "load_seconds": watch.seconds,
        }
        with checkpoint.protecting(film, record) if checkpoint else nullcontext():
            renderer.render(sampler, sampling, film, guard=checkpoint.changing if checkpoint else nullcontext)
            record |= {
                "render_seconds": film.seconds,
                "paths_per_second": paths / film.seconds,
                "non_finite_samples": film.non_finite,
            }
            result = _result(record, film)
            if output is not None:
                result.save(output, exposure)
    warn_of_non_finite(film.non_finite)
    warn_if_black(scene, result.mean)
    return result
