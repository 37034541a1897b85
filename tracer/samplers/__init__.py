"""Samplers. To add one, write a file with a `Sampler` subclass and list it in `registry`."""

from tracer.samplers.base import Count, Request, Sample, Sampler
from tracer.samplers.registry import DEFAULT_SAMPLER, HEADLINE_SAMPLERS, SAMPLERS, SamplerLike, get_sampler

__all__ = [
    "DEFAULT_SAMPLER",
    "HEADLINE_SAMPLERS",
    "SAMPLERS",
    "Count",
    "Request",
    "Sample",
    "Sampler",
    "SamplerLike",
    "get_sampler",
]
