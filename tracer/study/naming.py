"""Telling samplers apart by name."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from tracer.basics.errors import TracerError
from tracer.basics.models import listed
from tracer.samplers import Sampler, SamplerLike, get_sampler
from tracer.samplers.bank import FEWEST_SETS
from tracer.samplers.functions import FunctionSampler
from tracer.samplers.registry import split_spec


class HasSpec(Protocol):
    @property
    def spec(self) -> str: ...


Method = TypeVar("Method", bound=HasSpec)


def unique_name(name: str, taken: Collection[str]) -> str:
    candidates = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 3)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _is_a_file(given: SamplerLike) -> bool:
    return isinstance(given, str | Path) and bool(Path(split_spec(str(given))[0]).suffix)


def telling_specs(samplers: Sequence[tuple[SamplerLike, str]]) -> list[str]:
    """From each sampler as it was given, and its spec. Files that share a name go by their paths."""
    paths = [str(given) if _is_a_file(given) else spec for given, spec in samplers]
    namesakes = Counter(spec for _, spec in set(zip(paths, (spec for _, spec in samplers), strict=True)))
    return [path if namesakes[spec] > 1 else spec for path, (_, spec) in zip(paths, samplers, strict=True)]


def labelled(
    given: SamplerLike | Sequence[SamplerLike], load: Callable[[SamplerLike], Method]
) -> dict[str, Method]:
    """Every one of them, each under a name of its own."""
    if not (entrants := listed(given)):
        raise TracerError("Name at least one sampler. `tracer samplers` lists them.")
    methods, found = list(map(load, entrants)), dict[str, Method]()
    names = telling_specs([(entrant, method.spec) for entrant, method in zip(entrants, methods, strict=True)])
    for name, method in zip(names, methods, strict=True):
        found[unique_name(name, found)] = method
    return found


def small_sampler(spec: SamplerLike) -> Sampler:
    """For looking at only a few pixels, where a small bank serves."""
    sampler = get_sampler(spec)
    return (
        sampler.model_copy(update={"most_sets": FEWEST_SETS})
        if isinstance(sampler, FunctionSampler)
        else sampler
    )
