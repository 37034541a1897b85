"""`tracer.check_sampler`."""

from collections.abc import Sequence

from tracer.analysis.conformance import Check, run_checks
from tracer.api import defaults
from tracer.basics.errors import TracerError
from tracer.basics.models import listed
from tracer.samplers import SamplerLike
from tracer.study.naming import small_sampler

MAX_COUNT, LARGEST_WHOLE_SET = 4096, 1024


def check_sampler(sampler: SamplerLike, counts: Sequence[int] | None = None) -> dict[int, list[Check]]:
    """The conformance checks on a sampler's raw points, for each count.

    Parameters
    ----------
    sampler
        As for `render`.
    counts
        None is a few small ones, or for a short file of points the size of its sets.
    """
    sampler = small_sampler(sampler)
    usual = sorted(set(map(sampler.nearest_count, defaults.CHECK_COUNTS)))
    if sampler.set_size and sampler.set_size <= LARGEST_WHOLE_SET:
        usual = [sampler.set_size]
    elif sampler.set_size:
        usual = [count for count in usual if count <= MAX_COUNT] or [sampler.set_size]
    counts = listed(counts) if counts else usual
    for count in counts:
        if not 1 <= count <= MAX_COUNT:
            raise TracerError(f"The checks take counts from 1 to {MAX_COUNT}, not {count}.")
    return {count: run_checks(sampler, count) for count in counts}
