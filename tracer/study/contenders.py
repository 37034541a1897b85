"""Who takes part in a study, and under what name."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tracer.basics.errors import TracerError
from tracer.basics.models import listed
from tracer.samplers import SAMPLERS, Sampler, SamplerLike, get_sampler
from tracer.study.naming import telling_specs, unique_name

ADAPTIVE = "+adaptive"
REFERENCE_LABEL = "reference"
Entrants = SamplerLike | Sequence[SamplerLike] | Mapping[str, SamplerLike]


@dataclass(frozen=True, eq=False)
class Contender:
    given: SamplerLike
    """As the user gave it."""
    sampler: Sampler
    adaptive: bool = False
    name: str | None = None

    @property
    def label(self) -> str:
        return self.name or self.sampler.spec + ADAPTIVE * self.adaptive


Identify = Callable[[Contender], Hashable]
"""The identities of the renders that a contender would get."""


def _contender(given: SamplerLike, name: str | None = None) -> Contender:
    if name is not None and not name.strip():
        raise TracerError(f"The name given to {given} is empty. Write NAME=SPEC, or leave the name out.")
    if isinstance(given, str) and given.endswith(ADAPTIVE):
        return replace(_contender(given.removesuffix(ADAPTIVE), name), adaptive=True)
    return Contender(given, get_sampler(given), name=name)


def entered(entrants: Entrants) -> Iterator[Contender]:
    if isinstance(entrants, Mapping):
        yield from (_contender(spec, str(name)) for name, spec in entrants.items())
        return
    for spec in listed(entrants):
        if not isinstance(spec, str):
            yield _contender(spec)
        elif spec == "all":
            yield from map(_contender, SAMPLERS)
        elif (match := re.fullmatch(r"([^:=]+)=(.+)", spec)) and not Path(spec.partition(":")[0]).is_file():
            yield _contender(match[2], match[1].strip())
        else:
            yield _contender(spec)


def _with_adaptive_twins(field: list[Contender]) -> Iterator[Contender]:
    for contender in field:
        yield contender
        if not contender.adaptive:
            yield replace(contender, adaptive=True, name=contender.name and contender.name + ADAPTIVE)


def _baseline_among(field: list[Contender], baseline: SamplerLike, identify: Identify) -> Contender:
    """The contender of that name, or else the first that is the same sampler, or else a new one."""
    if named := [
        contender for contender in field if isinstance(baseline, str) and contender.name == baseline
    ]:
        return named[0]
    wanted = _contender(baseline)
    alike = [contender for contender in field if identify(contender) == identify(wanted)]
    return min(alike, key=lambda contender: contender.name is not None, default=wanted)


def _without_repeats(field: list[Contender], identify: Identify) -> list[Contender]:
    """One sampler under two names is two contenders, and so are two files with the same contents."""
    specs = telling_specs([(contender.given, contender.sampler.spec) for contender in field])
    distinct: dict[tuple[str, bool, Hashable], Contender] = {}
    for contender, spec in zip(field, specs, strict=True):
        distinct.setdefault((contender.name or spec, contender.adaptive, identify(contender)), contender)
    return list(distinct.values())


def _named_apart(field: list[Contender]) -> list[Contender]:
    """The names that the user chose come first, then those of the built-in samplers."""
    unnamed = [contender for contender in field if contender.name is None]
    specs = telling_specs([(contender.given, contender.sampler.spec) for contender in unnamed])
    wishes = {contender: contender.name for contender in field if contender.name}
    for contender, spec in sorted(
        zip(unnamed, specs, strict=True), key=lambda pair: not pair[0].sampler.is_built_in
    ):
        wishes[contender] = spec + ADAPTIVE * contender.adaptive
    names: dict[Contender, str] = {}
    for contender, wish in wishes.items():
        names[contender] = unique_name(wish, [REFERENCE_LABEL, *names.values()])
    return [replace(contender, name=names[contender]) for contender in field]


def line_up(
    field: list[Contender], baseline: SamplerLike, adaptive_twins: bool, identify: Identify
) -> list[Contender]:
    """The baseline comes first, asked for or not, and every contender has a label of its own."""
    field = list(_with_adaptive_twins(field)) if adaptive_twins else field
    first = _baseline_among(field, baseline, identify)
    if not first.sampler.randomised:
        raise TracerError(
            f"{first.label} is not randomised, so its gains would have no intervals. Choose another baseline."
        )
    return _named_apart(_without_repeats([first, *field], identify))
