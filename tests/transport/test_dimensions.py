"""The table of dimensions is what the renderer reads."""

import json

import numpy as np
import pytest

from tracer.lanes import Int, apply, kernel, lane
from tracer.samplers import get_sampler
from tracer.samplers.base import Randomisation, randomise, raw_points
from tracer.transport.dimensions import (
    Decision,
    PackedDimensions,
    SamplePoint,
    VertexNumbers,
    camera_numbers,
    pack_dimensions,
    pairs_in_use,
    vertex_numbers,
)


@kernel
def numbers_at(
    table: PackedDimensions, sampler: Randomisation, point: SamplePoint, vertex: Int
) -> VertexNumbers:
    return vertex_numbers(table, sampler, point, lane(vertex, 0))


@pytest.mark.parametrize("has_lens", [False, True])
def test_every_decision_gets_the_dimensions_of_the_table(has_lens):
    depth, table = 12, pack_dimensions(has_lens, True)
    sampler = randomise(get_sampler("sobol"), 8, 0)
    u = apply(camera_numbers, table, sampler, SamplePoint(5, np.arange(8)))
    got = {Decision("film"): [u.film.x, u.film.y], Decision("roulette"): [u.roulette]}
    got |= {Decision("lens"): [u.lens.x, u.lens.y]} if has_lens else {}
    for vertex in range(1, depth):
        u = apply(numbers_at, table, sampler, SamplePoint(5, np.arange(8), u.held), vertex)
        got |= {
            Decision("light", vertex): [u.light.x, u.light.y],
            Decision("bounce", vertex): [u.bounce.x, u.bounce.y],
        }

    points, pairs = raw_points(sampler, 8, 64, 5).T, pairs_in_use(has_lens, depth)
    assert got.keys() == pairs.keys() and len(set(pairs.values())) == len(pairs)
    for decision, pair in pairs.items():
        np.testing.assert_array_equal(got[decision], points[2 * pair : 2 * pair + decision.size])


def test_the_command_lists_what_the_scene_uses(run):
    def listed(*arguments):
        rows = json.loads(run("info", *arguments, "--dimensions", "--json").stdout)["dimensions"]
        return {row["decision"]: row["dimensions"] for row in rows}

    assert listed("cornell", "--max-depth", 2) == {"film": [0, 1], "light1": [2, 3], "bounce1": [8, 9]}
    lens = listed("focus", "--max-depth", 4)
    assert (lens["lens"], lens["roulette"], lens["light1"], lens["light3"]) == ([2, 3], [4], [6, 7], [14, 15])
    assert "without end" in run("info", "cornell", "--max-depth", -1, "--dimensions").stdout
