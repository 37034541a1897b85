"""The table of dimensions is what the renderer reads."""

import itertools
import json

import numpy as np
import pytest

from tracer.lanes import Int, apply, current_target, kernel, lane
from tracer.samplers import get_sampler
from tracer.samplers.base import randomise, raw_points
from tracer.samplers.layouts import Decision
from tracer.transport.dimensions import (
    Effects,
    SamplePoint,
    Sampling,
    VertexNumbers,
    camera_numbers,
    pack_dimensions,
    places_in_use,
    vertex_numbers,
)
from tracer.transport.switches import MEDIA, MOTION

LAYOUTS = [
    "paired",
    "sequential",
    "film+lens+light1+bounce1",
    "roulette+bounce2+film",
    "light5+film+roulette",
    "bounce4",
    "time+distance2+film+distance1",
    "distance6+lens+time",
]
EFFECTS = list(itertools.starmap(Effects, itertools.product([False, True], repeat=3)))


@kernel
def numbers_at(sampling: Sampling, point: SamplePoint, vertex: Int) -> VertexNumbers:
    return vertex_numbers(sampling, point, lane(vertex, 0))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("effects", EFFECTS, ids=lambda on: "+".join(itertools.compress(on._fields, on)))
def test_every_decision_gets_the_dimensions_of_the_table(effects, layout):
    depth, sampler = 24, randomise(get_sampler("sobol"), 8, 0)
    sampling = Sampling(sampler, pack_dimensions(layout, effects, True))
    target = current_target().with_switches([MOTION] * effects.motion + [MEDIA] * effects.media)
    u = apply(camera_numbers, sampling, SamplePoint(5, np.arange(8)), target=target)
    got = {Decision("film"): [u.film.x, u.film.y], Decision("roulette"): [u.roulette]}
    got |= {Decision("lens"): [u.lens.x, u.lens.y]} if effects.lens else {}
    got |= {Decision("time"): [u.time]} if effects.motion else {}
    for vertex in range(1, depth):
        got |= {Decision("distance", vertex): [u.distance]} if effects.media else {}
        u = apply(numbers_at, sampling, SamplePoint(5, np.arange(8), u.held), vertex, target=target)
        got |= {
            Decision("light", vertex): [u.light.x, u.light.y],
            Decision("bounce", vertex): [u.bounce.x, u.bounce.y],
        }

    points, starts = raw_points(sampler, 8, 160, 5).T, places_in_use(layout, effects, depth)
    assert got.keys() == starts.keys()
    for decision, start in starts.items():
        np.testing.assert_array_equal(got[decision], points[start : start + decision.size])
    used = [start + n for decision, start in starts.items() for n in range(decision.size)]
    assert len(set(used)) == len(used)
    if layout == "sequential":
        assert used == list(range(len(used)))


@pytest.mark.parametrize("lens", [False, True])
def test_a_light_shares_its_slot_with_the_point_in_the_medium_that_it_shines_on(lens):
    slots = {d: start // 4 for d, start in places_in_use("paired", Effects(lens, True, True), 12).items()}
    assert [slots[Decision("distance", v)] - slots[Decision("light", v)] for v in range(1, 12)] == [0] * 11


def test_the_command_lists_what_the_scene_uses(run):
    def listed(*arguments):
        rows = json.loads(run("info", *arguments, "--dimensions", "--json").stdout)["dimensions"]
        return {row["decision"]: row["dimensions"] for row in rows}

    assert listed("cornell", "--max-depth", 2) == {"film": [0, 1], "light1": [2, 3], "bounce1": [8, 9]}
    lens = listed("focus", "--max-depth", 4)
    assert (lens["lens"], lens["roulette"], lens["light1"], lens["light3"]) == ([2, 3], [4], [6, 7], [14, 15])
    whole = listed("cornell", "--max-depth", 2, "--sampler", "sobol:dimensions=32")
    assert whole == {"film": [0, 1], "light1": [2, 3], "bounce1": [4, 5]}
    assert "without end" in run("info", "cornell", "--max-depth", -1, "--dimensions").stdout
