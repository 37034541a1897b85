"""Scenes of one feature each, against the pictures that pbrt-v4 (commit 5f7a6068) made of them."""

from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest

import tracer

FOLDER = Path(__file__).parent / "pbrt"
REPLICATES, BLOCK = 8, 8


def reference(path):
    """The mean over several seeds, and the variance of that mean."""
    image = oiio.ImageBuf(str(path))
    names, pixels = image.spec().channelnames, image.get_pixels(oiio.FLOAT)
    return [pixels[..., [names.index(layer + channel) for channel in "RGB"]] for layer in ("", "variance.")]


def blocks(image):
    return image.reshape(len(image) // BLOCK, BLOCK, -1, BLOCK, 3).mean(axis=(1, 3))


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.exr")))
def test_a_scene_looks_as_pbrt_shows_it(name):
    """Within noise and 1%. With a coat it is 8%, as pbrt's own estimates of one differ by that much."""
    ours = tracer.render(FOLDER / f"{name}.pbrt", spp=64, replicates=REPLICATES)
    theirs, variance = reference(FOLDER / f"{name}.exr")
    noise = np.sqrt(blocks(variance + ours.variance / REPLICATES)) / BLOCK
    level = blocks(theirs).max(axis=-1, keepdims=True) + 1e-3 * theirs.mean()
    excess = (abs(blocks(ours.mean - theirs)) - 4.5 * noise) / level
    assert excess.max() < (0.08 if "coated" in name else 0.01)
    assert ours.record["non_finite_samples"] == 0
