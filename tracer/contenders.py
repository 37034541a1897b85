"""Who takes part in a study, and under what name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracer.engine.settings import listed
from tracer.errors import TracerError
from tracer.samplers import SAMPLERS, Sampler, SamplerLike, get_sampler

ADAPTIVE = "+adaptive"
Entrants = SamplerLike | Sequence[SamplerLike] | Mapping[str, SamplerLike]


@dataclass(frozen=True)
class Contender:
    label: str
    sampler: Sampler
    adaptive: bool


def unique_name(name: str, taken: Sequence[str]) -> str:
    candidates = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 3)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _identity(spec: SamplerLike, sampler: Sampler) -> Any:
    """Two functions or files may share a name and still differ."""
    if sampler.name in SAMPLERS:
        return sampler.spec
    return spec if isinstance(spec, str | Path) else id(spec)


def _named(entrants: Entrants) -> Iterator[tuple[str | None, SamplerLike]]:
    if isinstance(entrants, Mapping):
        yield from ((str(name), spec) for name, spec in entrants.items())
        return
    for spec in listed(entrants):
        if not isinstance(spec, str):
            yield None, spec
        elif spec == "all":
            yield from ((None, name) for name in SAMPLERS)
        elif (match := re.fullmatch(r"([^:=]+)=(.+)", spec)) and not Path(spec.partition(":")[0]).is_file():
            yield match[1].strip(), match[2]
        else:
            yield None, spec


def contenders(entrants: Entrants, baseline: SamplerLike, with_adaptive_twins: bool) -> list[Contender]:
    """The baseline comes first, asked for or not. It may be given by its name among the entrants."""
    named = list(_named(entrants))
    first = [pair for pair in named if isinstance(baseline, str) and pair[0] == baseline] or _named(
        [baseline]
    )
    found: dict[tuple[Any, bool], Contender] = {}
    for name, spec in (*first, *named):
        marked = isinstance(spec, str) and spec.endswith(ADAPTIVE)
        sampler = get_sampler(str(spec).removesuffix(ADAPTIVE) if marked else spec)
        has_twin = with_adaptive_twins and bool(found)
        for adapts in sorted({marked, marked or has_twin}):
            key = _identity(spec, sampler), adapts
            if name or key not in found:
                label = (
                    name + ADAPTIVE * (adapts and not marked) if name else sampler.spec + ADAPTIVE * adapts
                )
                taken = ["reference", *(other.label for own, other in found.items() if own != key)]
                found[key] = Contender(unique_name(label, taken), sampler, adapts)
    rivals = list(found.values())
    if not rivals[0].sampler.randomised:
        raise TracerError(
            f"{rivals[0].label} has no variance to measure gains against. Choose another baseline."
        )
    return rivals
