"""Why an image is black."""

import logging

import numpy as np

from tracer.engine.renderer import Renderer
from tracer.engine.settings import Hardware, Sampling
from tracer.samplers import get_sampler
from tracer.scene import ConstantSky, Scene

log = logging.getLogger(__name__)


def _sees_a_surface(scene: Scene) -> bool:
    """Against a white sky, anything in view is a silhouette."""
    probe = scene.replace(lights=[ConstantSky()], max_depth=1, hide_emitters=False)
    with Renderer(probe, Hardware()) as renderer:
        return bool((renderer.render(get_sampler(None), Sampling(spp=1, replicates=1)).first == 0).any())


def _cause(scene: Scene) -> str:
    if not scene.lights and all(shape.emission is None for shape in scene.surfaces()):
        return "It has no lights. Add a light, or give a shape an emission."
    if scene.max_depth in (0, 1):
        return f"At max_depth {scene.max_depth} nothing is lit. Direct light needs 2."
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


def warn_if_black(scene: Scene, image: np.ndarray) -> None:
    if not image.any():
        log.warning(f"{scene.name} came out black. {_cause(scene)}")
