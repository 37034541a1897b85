"""`tracer.integrand`."""

from pathlib import Path
from typing import Unpack

from tracer.basics.models import validated
from tracer.engine.integrand import Pixel, PixelIntegrand, checked_pixel
from tracer.engine.renderer import Renderer
from tracer.engine.request import Hardware
from tracer.scene import Scene
from tracer.scene.oversights import warn_of_oversights
from tracer.scene.staging import View, staged


def integrand(
    scene: Scene | str | Path, pixel: Pixel, *, threads: int | None = None, **view: Unpack[View]
) -> PixelIntegrand:
    """One pixel as a function of a path's random numbers: the renderer's own estimator.

    Parameters
    ----------
    scene
        A model, a scene file, or the name of a built-in scene.
    pixel
        Its column and its row in the image, counted from 0 at the top left.
    threads
        None is all cores.
    **view
        Changes to the scene, as for `render`: `size`, `max_depth`, `filter`, `crop`, `parameters`,
        `integrator`, `light_selection`, `light_sampling`, `origin`, `target`, `up` and `fov`.

    Examples
    --------
    >>> f = integrand("cornell", (40, 90), max_depth=2)
    >>> f.dimensions, f([[0.5] * 6]).shape
    (['film.x', 'film.y', 'light1.x', 'light1.y', 'bounce1.x', 'bounce1.y'], (1, 3))
    """
    hardware, loaded = validated(Hardware, {"threads": threads}), staged(scene, view)
    warn_of_oversights(loaded)
    return PixelIntegrand(Renderer(loaded, hardware), checked_pixel(pixel, loaded))
