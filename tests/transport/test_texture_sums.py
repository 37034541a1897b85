"""Textures that scale and mix others, seen on a lamp that fills the picture, against plain arithmetic."""

import numpy as np
import pytest
from pydantic import ValidationError

import tracer
from tracer import scene as model
from tracer.scene import Checkerboard, MixedTexture, ScaledTexture

TINT = (0.5, 0, 2)
A, B, C = (
    model.Bitmap(pixels=pixels, filter_type="nearest")
    for pixels in np.random.default_rng(0).uniform(0, 1, (3, 4, 4, 3)).astype(np.float32)
)


def seen(texture):
    camera = model.Camera(type="orthographic", transform=model.look_at((0, 0, 1), (0, 0, 0)))
    scene = model.Scene(
        camera=camera, film=model.Film(width=4, height=4), shapes=[model.Rectangle(emission=texture)]
    )
    return tracer.render(scene, spp=1, replicates=1).mean


def value(texture):
    match texture:
        case tuple():
            return np.array(texture)
        case ScaledTexture():
            return value(texture.texture) * value(texture.factor)
        case MixedTexture():
            weight = value(texture.weight)
        case Checkerboard():
            weight = seen(Checkerboard(color0=0, color1=1))
        case _:
            return seen(texture)
    return value(texture.color0) * (1 - weight) + value(texture.color1) * weight


@pytest.mark.parametrize(
    "texture",
    [
        ScaledTexture(texture=A, factor=ScaledTexture(texture=B, factor=TINT)),
        MixedTexture(color0=A, color1=B, weight=C),
        MixedTexture(color0=A, color1=0, weight=0.25),
        MixedTexture(color0=TINT, color1=A, weight=MixedTexture(color0=B, color1=0.5, weight=C)),
        Checkerboard(color0=ScaledTexture(texture=A, factor=B), color1=TINT),
    ],
)
def test_a_combination_is_that_of_its_parts(texture):
    expected = value(texture)
    assert len(np.unique(expected)) > 16
    np.testing.assert_allclose(seen(texture), expected, atol=1e-5)


def test_a_cutoff_is_a_step():
    grey = np.repeat(A.pixels[..., :1], 3, axis=2)
    plain, stepped = (model.Bitmap(pixels=grey, filter_type="nearest", cutoff=level) for level in (None, 0.5))
    np.testing.assert_array_equal(seen(stepped), seen(plain) >= 0.5)


def test_a_picture_can_be_black_outside():
    given = {"pixels": np.ones((2, 2, 3), np.float32), "filter_type": "nearest", "wrap_mode": "black"}
    picture = seen(model.Bitmap(to_uv=model.translate((-0.5, -0.5, 0)) @ model.scale(2), **given))
    np.testing.assert_array_equal(picture[..., 0], np.pad(np.ones((2, 2)), 1))


def test_too_many_terms_are_refused():
    texture = A
    with pytest.raises(ValidationError, match="more than 64 terms"):
        for _ in range(7):
            texture = MixedTexture(color0=texture, color1=texture)
