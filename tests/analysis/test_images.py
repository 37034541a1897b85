"""The fast measures of images against slow and obvious ones."""

import numpy as np
import pytest
from scipy import ndimage

from tracer.analysis.bias import mean_error
from tracer.analysis.difference import image_error
from tracer.analysis.filters import filtered
from tracer.analysis.flip import flip_maps
from tracer.analysis.metrics import Reference, squared_error


@pytest.mark.parametrize("shape", [(1, 1), (5, 70), (75, 2100)])
def test_flip_is_that_of_its_authors(shape):
    oracle, rng = pytest.importorskip("flip_evaluator"), np.random.default_rng(0)
    truth = np.kron(rng.integers(0, 256, (10, 300, 3)), np.ones((8, 8, 1), int))[: shape[0], : shape[1]]
    pictures = [(truth + rng.integers(-n, n + 1, truth.shape)).clip(0, 255) for n in (0, 3, 255)]
    maps = flip_maps([one.astype(np.uint8) for one in pictures], truth.astype(np.uint8), threads=2)
    assert not maps[0].any()
    for found, picture in zip(maps, pictures, strict=True):
        pair = (np.ascontiguousarray(one / 255, np.float32) for one in (truth, picture))
        expected = oracle.evaluate(*pair, "LDR", applyMagma=False)[0]
        assert found == pytest.approx(expected.reshape(shape), abs=2e-4)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5, 70), (65, 32)])
@pytest.mark.parametrize("count", [1, 5, 81])
def test_a_filter_is_a_correlation(shape, count):
    rng = np.random.default_rng(0)
    planes, taps = rng.random(shape), rng.random(count)
    down = ndimage.correlate1d(planes, taps, -2, mode="constant")
    assert np.allclose(filtered(planes, taps), ndimage.correlate1d(down, taps, -1, mode="constant"))


def test_the_error_of_an_image_in_bands_is_that_of_the_whole():
    image, truth, noise = np.random.default_rng(0).random((3, 600, 500, 3), np.float32)
    reference = Reference(truth * 2, noise / 10)
    found = image_error(image, reference, threads=2)
    expected = [squared_error(image[None], reference, relative).value for relative in (False, True)]
    assert [found.mse, found.rel_mse] == pytest.approx(expected, rel=1e-5)
    assert found.bias == pytest.approx(mean_error(image[None], reference).value, rel=1e-5)
