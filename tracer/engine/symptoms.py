"""Warnings about an image: why it is black, and samples that were not numbers."""

import logging

import numpy as np

from tracer.engine.renderer import Renderer
from tracer.engine.request import Hardware, RenderRequest
from tracer.samplers import get_sampler
from tracer.scene import ConstantSky, Scene

log = logging.getLogger(__name__)


def _sees_a_surface(scene: Scene) -> bool:
    """Against a white sky, anything in view is a silhouette."""
    probe = scene.replace(lights=[ConstantSky()], max_depth=1, hide_emitters=False)
    with Renderer(probe, Hardware()) as renderer:
        request = RenderRequest.checked(probe, sampler=get_sampler(None), spp=1, replicates=1)
        return bool((renderer.render(request).mean == 0).any())


def _cause(scene: Scene) -> str:
    if not scene.lights and all(shape.emission is None for shape in scene.surfaces()):
        return "It has no lights. Add a light, or give a shape an emission."
    if scene.max_depth in (0, 1):
        return f"At max_depth {scene.max_depth} nothing is lit. Direct light needs 2."
    if scene.medium and min(np.add(scene.medium.sigma_a, scene.medium.sigma_s)) > 0:
        return (
            "Its medium fills all space, so the sky never gets through. Put the medium inside a large shape, "
            "as its interior, or make it thinner."
        )
    if not _sees_a_surface(scene):
        return (
            f"Nothing is in view of the camera, {scene.camera.pose}. "
            "Aim it with an origin and a target, in the file or with --origin and --target."
        )
    return (
        "No light reaches what the camera sees. Check that neither the camera nor a light is inside a shape, "
        "that lamps face the scene (they shine from their front only), "
        "and that a directional light's direction is the way that its light travels."
    )


def warn_of_non_finite(count: int) -> None:
    if count:
        log.warning(
            f"{count:,} samples were NaN or infinite, and count as black. "
            "Look for extreme values in the scene."
        )


def warn_if_black(scene: Scene, image: np.ndarray) -> None:
    if not image.any():
        log.warning(f"{scene.name} came out black. {_cause(scene)}")
