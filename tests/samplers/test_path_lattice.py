"""The default sampler is one lattice over its first slots, and `lattice` wherever it has no vector."""

import numpy as np
import pytest

import tracer
from tracer.analysis.metrics import relative_variance
from tracer.samplers import get_sampler
from tracer.samplers.base import randomise, raw_points
from tracer.samplers.pathlattice import JOINT_DIMENSIONS, searched_vectors


def points(spec, count):
    return raw_points(randomise(get_sampler(spec), count, 0), count, JOINT_DIMENSIONS + 8, np.arange(3))


def test_it_is_the_default_in_the_layout_that_it_was_searched_for():
    assert (get_sampler(None).spec, get_sampler(None).layout_in_use) == ("pathlattice", "paired")
    assert get_sampler("pathlattice:layout=sequential").layout_in_use == "sequential"


def test_every_vector_is_whole_and_moves_along_every_axis():
    for count, vector in searched_vectors().items():
        assert len(vector) == JOINT_DIMENSIONS
        assert all(0 < step < count for step in vector)


@pytest.mark.parametrize("count", [64, 101, 256, 4096])
def test_the_first_slots_share_an_index_and_later_ones_are_padded(count):
    joint, later = np.split(points("pathlattice", count), [JOINT_DIMENSIONS], axis=-1)
    expected = np.outer(range(count), searched_vectors()[count]) / count
    assert abs((joint - joint[:, :1] - expected + 0.5) % 1 - 0.5).max() < 1e-6
    np.testing.assert_array_equal(later, points("lattice", count)[..., JOINT_DIMENSIONS:])


@pytest.mark.parametrize("count", [1, 23, 5000, 65_536])
def test_other_counts_take_the_padded_lattice(count):
    np.testing.assert_array_equal(points("pathlattice", count), points("lattice", count))


def test_it_beats_the_padded_lattice():
    joint, padded = (
        tracer.render("billiards", name, 256, 8, size=(32, 32), filter="box")
        for name in ("pathlattice", "lattice")
    )
    reference = (joint.mean + padded.mean) / 2
    assert relative_variance(joint.variance, reference) < 0.9 * relative_variance(padded.variance, reference)
