"""`tracer.explain`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

import numpy as np
from pydantic import Field

from tracer.analysis.diagnosis import Diagnosis
from tracer.api import defaults
from tracer.api.compare import compare
from tracer.basics.errors import TracerError
from tracer.basics.models import Model, validated
from tracer.engine.integrand import Pixel, checked_pixel
from tracer.engine.progress import Meter, Progress
from tracer.engine.renderer import Renderer
from tracer.engine.request import Hardware
from tracer.engine.units import SAMPLE_BLOCK
from tracer.engine.workers import available_cores
from tracer.samplers import Sampler
from tracer.scene import Scene
from tracer.scene.staging import View, staged
from tracer.study.contenders import Entrants, entered, line_up
from tracer.study.explanation import Explanation, check_folder
from tracer.study.probing import COARSE, FINE, Prober, grid_of

MOST_PIXELS, MOST_SAMPLERS = 32, 24
STUDY_PATHS, MOST_REPLICATES = 1 << 20, 32
"""A small image gets more replicates."""
PAGE_POINTS = 400
"""For each pixel, over all samplers and counts. It keeps the page small."""


class _Scope(Model):
    spp: int = Field(ge=1, le=SAMPLE_BLOCK)
    pixels: list[Pixel] = Field(max_length=MOST_PIXELS)


def _lined_up(samplers: Entrants) -> dict[str, Sampler]:
    field = line_up(
        list(entered(samplers)),
        defaults.BASELINE,
        False,
        lambda one: one.sampler.spec if one.sampler.is_built_in else one,
    )
    if any(contender.adaptive for contender in field):
        raise TracerError("An explanation is of a fixed count in every pixel. Leave out +adaptive.")
    if len(field) > MOST_SAMPLERS:
        raise TracerError(
            f"An explanation shows at most {MOST_SAMPLERS} samplers, not {len(field)}. Name fewer."
        )
    return {contender.label: contender.sampler for contender in field}


def _page_draws(samplers: dict[str, Sampler], spp: int) -> dict[tuple[str, int], Sampler]:
    """The count that was asked for and the usual ones, as far as they fit."""
    counts, draws = list[int](), {}
    for count in dict.fromkeys([spp, *defaults.PAGE_COUNTS]):
        if (sum(counts) + count) * len(samplers) <= PAGE_POINTS:
            counts.append(count)
    for name, sampler in samplers.items():
        for count in counts:
            with suppress(TracerError), sampler.running():
                if sampler.nearest_count(count) == count:
                    sampler.check_count(count)
                    draws[name, count] = sampler
    return draws


def explain(
    scene: Scene | str | Path,
    samplers: Entrants = defaults.EXPLAINED_SAMPLERS,
    spp: int = defaults.EXPLAINED_COUNT,
    pixels: Sequence[Pixel] | Pixel = (),
    seed: int = defaults.SEED,
    *,
    threads: int | None = None,
    output: str | Path | None = None,
    exposure: float = defaults.EXPOSURE,
    progress: Progress | None = None,
    **view: Unpack[View],
) -> Explanation:
    """Which decisions make a scene's noise, what stratifying them could win, and what samplers get of that.

    Parameters
    ----------
    scene
        A model, a scene file, or the name of a built-in scene.
    samplers
        One or several, as for `compare`. "independent" always takes part.
    spp
        The count at which they are measured and drawn.
    pixels
        One or several (column, row), whose integrands are drawn. By default, a few that differ most.
    seed
        The same seed gives the same figures, and the points of `render` with that seed.
    threads
        None is all cores.
    output
        A folder for the table, the figures and the page.
    exposure
        Stops by which the image is brightened.
    progress
        Called with the paths traced so far and the paths in all.
    **view
        Changes to the scene, as for `render`: `size`, `max_depth`, `filter`, `crop`, `parameters`,
        `integrator`, `light_selection`, `light_sampling`, `origin`, `target`, `up` and `fov`.

    Examples
    --------
    >>> [row["decision"] for row in explain("shadows", size=16).rows]
    ['film', 'light1', 'bounce1']
    """
    hardware, field, loaded = (
        validated(Hardware, {"threads": threads}),
        _lined_up(samplers),
        staged(scene, view),
    )
    is_single = len(pixels) > 0 and np.ndim(pixels[0]) == 0
    asked = dict.fromkeys(checked_pixel(pixel, loaded) for pixel in ([pixels] if is_single else pixels))
    scope = validated(_Scope, {"spp": spp, "pixels": list(asked)})
    if output is not None:
        check_folder(Path(output), scope.pixels)
    _, _, width, height = loaded.film.window
    replicates = min(max(STUDY_PATHS // (width * height * scope.spp), defaults.REPLICATES), MOST_REPLICATES)
    (study,) = compare(
        loaded, field, scope.spp, replicates, seed, threads=threads, exposure=exposure, progress=progress
    ).scenes

    meter = Meter(progress)
    with Renderer(loaded, hardware) as renderer:
        prober = Prober(renderer, study, seed, meter, threads or available_cores())
        shares, maps = prober.of_the_image()
        chosen = scope.pixels or maps.telling_pixels()
        portraits = prober.portraits(chosen, {(name, scope.spp): one for name, one in field.items()}, FINE)
        everywhere = list(dict.fromkeys([*chosen, *grid_of(renderer.width, renderer.height)]))
        grid = prober.portraits(everywhere, _page_draws(field, scope.spp), COARSE)
        explanation = Explanation(Diagnosis(study, shares, maps, portraits, grid), exposure)
    if output is not None:
        explanation.save(output)
    return explanation
