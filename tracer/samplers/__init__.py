"""Samplers. To add one, write a file with a `Sampler` subclass and list it in `registry`."""

from tracer.samplers.base import Count, Request, Sample, Sampler
from tracer.samplers.registry import DEFAULT_SAMPLER, SAMPLERS, SamplerLike, get_sampler

__all__ = [
    "DEFAULT_SAMPLER",
    "SAMPLERS",
    "Count",
    "Request",
    "Sample",
    "Sampler",
    "SamplerLike",
    "get_sampler",
]
