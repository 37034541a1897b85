"""The checks pass every registered sampler and example, and catch samplers that are broken on purpose."""

import numpy as np
import pytest
from conftest import ROOT, thorough
from scipy.stats import qmc

import tracer
from tracer.lanes import Plugin, Vec2, kernel
from tracer.samplers import SAMPLERS, Count, Request, Sample, Sampler
from tracer.samplers.hashing import derive, permute, random_pair

EXAMPLES = ROOT / "docs" / "examples"
VARIANTS = [
    "stratified:strata=5",
    "stratified:strata=sqrt",
    "stratified:strata=100",
    "sobol:scramble=xor",
    "lattice:tent=true",
]
VARIANTS += [str(EXAMPLES / name) for name in ("antithetic.py", "kronecker.py", "scipy_sobol.py:sets=8")]
VARIANTS += [f"{EXAMPLES}/hammersley16.txt:randomize={way}" for way in ("shift", "xor", "owen")]


def failures(sampler, counts=None):
    return {
        check.name: check.detail
        for checks in tracer.check_sampler(sampler, counts).values()
        for check in checks
        if not check.passed
    }


@pytest.mark.parametrize(
    "spec",
    [thorough(spec) if spec == "halton" else spec for spec in [*SAMPLERS, *VARIANTS]],
    ids=lambda spec: spec.rpartition("/")[2],
)
def test_sound_samplers_pass(spec):
    assert failures(spec) == {}


@pytest.mark.parametrize("name", SAMPLERS)
def test_slots_stay_independent_at_large_counts(name):
    from tracer.samplers.base import randomise, raw_points

    for count in 4096, 5000:
        points = (
            raw_points(randomise(SAMPLERS[name](), count, 2**32 - 1), count, 16, np.arange(64) * 64) - 0.5
        )
        products = (points.swapaxes(1, 2) @ points) * 12 / np.sqrt(count)
        across = np.arange(16)[:, None] // 4 != np.arange(16) // 4
        # 1 for independent points. A nested shuffle keeps twins together, which can double that.
        assert np.square(products[:, across]).mean() < (2 if SAMPLERS[name]().is_progressive(count) else 1.25)


def reaches_one(n, dimensions, rng):
    return rng.integers(0, 257, (n, dimensions)) / 256


def crowds_the_border(n, dimensions, rng):
    return rng.beta(0.8, 0.8, (n, dimensions)) * 0.999999


def diagonal(n, dimensions, rng):
    return np.repeat(rng.random((n, 1)), dimensions, axis=1)


def skips_the_first_point(n, dimensions, rng):
    return (
        qmc.Sobol(dimensions, scramble=False).random(128)[1 : n + 1] + rng.random((n, dimensions)) / 128
    ) % 1


def misses_the_last_stratum(n, dimensions, rng):
    return (rng.permuted([range(n)] * dimensions, axis=1).T + rng.random((n, dimensions))) / (n + 1)


@kernel
def _ignores_slot(data: Count, request: Request) -> Sample:
    seed = derive(data.count, request.pixel)
    return Sample(random_pair(seed, request.index), random_pair(derive(seed, 1), request.index))


@kernel
def _shares_order(data: Count, request: Request) -> Sample:
    """Each slot shifts the same order of strata, so it is uniform, and uncorrelated on average."""
    shifted = (request.index + permute(request.slot * 0, data.count, request.seed)) % data.count
    u = random_pair(request.seed, request.index)
    return Sample(
        Vec2((shifted + u.x * 0.999) / data.count, u.y), random_pair(derive(request.seed, 1), request.index)
    )


class IgnoresSlot(Sampler):
    name = "ignores-slot"

    def prepare(self, count, rng):
        return Plugin(_ignores_slot, Count(rng.integers(1 << 32)))


class IgnoresSeed(Sampler):
    name = "ignores-seed"

    def prepare(self, count, rng):
        return Plugin(_ignores_slot, Count(0))


class SharesOrder(Sampler):
    name = "shares-order"

    def prepare(self, count, rng):
        return Plugin(_shares_order, Count(count))


@pytest.mark.parametrize(
    ("sampler", "check"),
    [
        (reaches_one, "range"),
        (crowds_the_border, "uniformity"),
        (misses_the_last_stratum, "uniformity"),
        (diagonal, "bias"),
        (skips_the_first_point, "bias"),
        (IgnoresSlot(), "slots"),
        (SharesOrder(), "slots"),
        (IgnoresSeed(), "replicates"),
        ("sobol:scramble=none", "replicates"),
    ],
)
def test_broken_samplers_fail(sampler, check):
    assert check in failures(sampler, [64])
