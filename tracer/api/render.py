"""`tracer.render`."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from tracer.api import defaults
from tracer.basics.errors import TracerError
from tracer.basics.memory import check_fits
from tracer.basics.models import validated
from tracer.basics.timing import Stopwatch
from tracer.engine.checkpoint import Checkpoint
from tracer.engine.progress import Meter, Progress
from tracer.engine.renderer import Guard, Renderer, unguarded
from tracer.engine.repacking import pack_or_reuse
from tracer.engine.request import Hardware, RenderRequest
from tracer.engine.symptoms import warn_if_black, warn_of_non_finite
from tracer.engine.tally import Tally
from tracer.lanes import current_target
from tracer.report.result import (
    SUFFIXES,
    Result,
    check_exposure,
    check_stem,
    files_of,
    layer_names,
    lock_on,
    output_path,
)
from tracer.report.resuming import as_it_began, earlier_work
from tracer.samplers import SamplerLike, get_sampler
from tracer.scene import Scene
from tracer.scene.oversights import warn_of_oversights
from tracer.scene.staging import View, staged
from tracer.scene.textures import Picture

RENDERED_BYTES, SAVED_BYTES = 36, 48
"""For each pixel."""
log = logging.getLogger(__name__)


def _check_destination(stem: str | Path, request: RenderRequest) -> None:
    pictures = (part for part in request.scene.parts() if isinstance(part, Picture))
    inputs = {picture.filename.resolve() for picture in pictures if picture.filename}
    for path in files_of(stem, SUFFIXES).values():
        if path.resolve() in inputs:
            raise TracerError(
                f"{path}: the scene uses this picture, and the render would replace it. Choose another -o."
            )
    check_stem(stem, layer_names(request.record))


def render(
    scene: Scene | str | Path,
    sampler: SamplerLike | None = None,
    spp: int | None = None,
    replicates: int = defaults.REPLICATES,
    seed: int = defaults.SEED,
    *,
    adaptive: bool = False,
    threads: int | None = None,
    output: str | Path | Callable[[dict[str, Any]], Path] | None = None,
    exposure: float = defaults.EXPOSURE,
    resume: bool = False,
    checkpoint_every: float = defaults.CHECKPOINT_SECONDS,
    scheduler: Any = None,
    device: str = defaults.DEVICE,
    progress: Progress | None = None,
    **view: Unpack[View],
) -> Result:
    """Render independent replicates of a scene: an image, their mean, and a variance map.

    Parameters
    ----------
    scene
        A model, a scene file, or the name of a built-in scene.
    sampler
        A spec such as "stratified:strata=4", a file, a `Sampler`, or a function
        `points(n, dimensions, rng)`. None is the default sampler.
    spp
        Samples per pixel in each replicate, exactly. None is the scene's own count.
    replicates
        Independent renders. A sampler that is not randomised renders one, since all would be alike.
    seed
        The same seed gives the same bits.
    adaptive
        Spend the same samples where the noise is.
    threads
        None is all cores.
    output
        A stem, or a function from the run record to one. It is checked first, work under way is
        checkpointed beside it, and the result is saved there.
    exposure
        Stops by which the saved PNG files are brightened.
    resume
        Go on from the checkpoint at `output`, or add replicates to the finished result there.
    checkpoint_every
        Seconds between checkpoints.
    scheduler
        A Dask client or address, to render on its cluster.
    device
        "cpu" or "cuda".
    progress
        Called with the paths traced so far and the paths in all.
    **view
        Changes to the scene. `size` is (width, height), or a width that keeps the shape. `max_depth` is 1
        for emitters, 2 for direct light and -1 for no limit. `filter` names a pixel filter. `crop` is
        (left, top, width, height). `parameters` sets a scene file's `$name` values, and `integrator`
        replaces its own with "path" or "direct". `origin`, `target`, `up` and `fov` move the camera.
        `light_selection` is "tree" or "power", and `light_sampling` "solid-angle" or "area". The second
        of each make the textbook estimator.

    Examples
    --------
    >>> render("cornell", "sobol", spp=4, size=32).variance.shape
    (32, 32, 3)
    """
    watch, names_sampler, sampler = Stopwatch(), sampler is not None, get_sampler(sampler)
    hardware = validated(Hardware, {"threads": threads, "scheduler": scheduler, "device": device})
    check_exposure(exposure)
    if resume and output is None:
        raise TracerError(
            "There is nothing to resume without an output. Pass the stem of the earlier render."
        )
    source, scene = scene, staged(scene, view)
    warn_of_oversights(scene)
    spp = scene.spp if spp is None else spp
    request = RenderRequest.checked(
        scene, sampler=sampler, spp=spp, replicates=replicates, seed=seed, adaptive=adaptive
    )
    record = request.record
    needed = (RENDERED_BYTES if output is None else SAVED_BYTES) * request.pixels
    check_fits(needed, f"An image of {record.width}x{record.height}", "Lower --size, or render in crops.")
    pack = partial(
        pack_or_reuse, hashes=request.scene_hashes, owner=source if isinstance(source, Scene) else scene
    )
    meter = Meter(progress, request.paths_per_replicate * request.replicates)

    def run(request: RenderRequest, tally: Tally | None, guard: Guard) -> Result:
        with Renderer(request.scene, hardware, meter, pack) as renderer:
            machine = {
                "threads": renderer.start().count,
                "device": device,
                "lanes": current_target().width if device == "cpu" else 1,
                "load_seconds": watch.seconds,
            }
            tally = renderer.render(request, tally, guard)
        return Result.of(request.record.model_copy(update=machine), tally, request.replicates)

    if output is None:
        result = run(request, None, unguarded)
    else:
        stem = output(record.as_dict()) if callable(output) else output
        with lock_on(stem):
            _check_destination(stem, request)
            checkpoint = Checkpoint(output_path(stem, ".checkpoint.npz"), checkpoint_every, resume)
            continued = as_it_began(checkpoint, stem, request, names_sampler) if resume else request
            earlier = earlier_work(checkpoint, stem, continued) if resume else None
            if earlier and (changes := continued.identity.differences(request.identity)):
                log.warning(f"{stem} goes on as it began: {'; '.join(changes)}.")
            with checkpoint.protecting():
                result = run(continued if earlier else request, earlier, checkpoint.changing)
                result.save(stem, exposure)
    warn_of_non_finite(result.run.non_finite_samples)
    warn_if_black(scene, result.mean)
    return result
