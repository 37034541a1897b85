"""The count that each contender renders in a given time."""

import numpy as np

from tracer.engine.progress import Meter
from tracer.engine.renderer import Renderer, Turn
from tracer.engine.request import RenderRequest
from tracer.engine.tally import Tally
from tracer.scene.model import MAX_SAMPLES

ROUNDS = 3
LONGEST_PROBE = 0.2
"""In seconds. Longer ones would say no more."""
GROWTH = 8


def _seconds_of(probes: list[RenderRequest], renderer: Renderer, meter: Meter) -> np.ndarray:
    """For one image of each. They take turns, so that a busy moment falls on all alike."""
    for probe in probes:
        renderer.warm_up(probe)
    meter.total += ROUNDS * sum(probe.paths_per_replicate for probe in probes)
    finished = renderer.take_turns(Turn(probe, Tally.blank(probe.pixels)) for probe in probes * ROUNDS)
    times = np.reshape([turn.tally.seconds for turn in finished], (ROUNDS, len(probes)))
    # Their best times compare them, since load only ever adds. The whole says how busy the machine is.
    best = times.min(axis=0)
    return best * (times.mean(axis=0).sum() / best.sum())


def _fitting(least: RenderRequest, count: float) -> int:
    return least.sampler.nearest_count(min(max(count, least.spp), MAX_SAMPLES // 2))


def counts_that_fit(
    least: list[RenderRequest], seconds: float, renderer: Renderer, meter: Meter
) -> list[float]:
    """By ever longer renders, from each contender's request for its `least` count."""
    probes, long_enough = least, min(seconds, LONGEST_PROBE)
    while True:
        taken = _seconds_of(probes, renderer, meter)
        rates = np.array([probe.spp for probe in probes]) / taken
        longer = [
            _fitting(first, min(rate * long_enough, GROWTH * probe.spp))
            for first, probe, rate in zip(least, probes, rates, strict=True)
        ]
        if all(count < 2 * probe.spp for count, probe in zip(longer, probes, strict=True)):
            return [_fitting(first, rate * seconds) for first, rate in zip(least, rates, strict=True)]
        probes = [
            first.varied(spp=max(count, probe.spp))
            for first, probe, count in zip(least, probes, longer, strict=True)
        ]
