"""How much light passes straight through a material: the weight of every way to a `null` among its layers."""

from collections.abc import Iterator
from typing import Any

from tracer import scene as model
from tracer.lanes import (
    ONE,
    ZERO,
    Bundle,
    Color,
    Int,
    Mask,
    Plugin,
    Record,
    Table,
    clamp,
    kernel,
    select,
)
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Parameter, Site, Textures, as_number, color_at

WEIGHT, REST, FRONT, BACK, END = range(5)
"""A factor is a blend's weight, one less that, or one side. END closes a way."""
NO_WAY = -1
Way = tuple[tuple[int, Any, bool], ...]


class Factor(Record):
    kind: Int
    parameter: Parameter
    by_channel: Mask
    is_last: Mask


class GapQuery(Record):
    first: Int
    """The material's first factor, or NO_WAY."""
    site: Site
    from_front: Mask


class GapData(Bundle):
    factors: Table[Factor]
    textures: Textures


def _ways(material: Any, before: Way = ()) -> Iterator[Way]:
    match material:
        case model.Null():
            yield (*before, (END, (0, 0, 0), False))
        case model.Masked():
            yield from _ways(model.Null(), (*before, (REST, material.opacity, material.by_channel)))
            yield from _ways(material.material, (*before, (WEIGHT, material.opacity, material.by_channel)))
        case model.Blend(adds=True):
            yield from (*_ways(material.material, before), *_ways(material.other, before))
        case model.Blend():
            yield from _ways(material.material, (*before, (REST, material.weight, False)))
            yield from _ways(material.other, (*before, (WEIGHT, material.weight, False)))
        case model.TwoSided():
            yield from _ways(material.material, (*before, (FRONT, (0, 0, 0), False)))
            yield from _ways(material.back or material.material, (*before, (BACK, (0, 0, 0), False)))
        case model.BumpMap() | model.NormalMap():
            yield from _ways(material.material, before)


class GapSet:
    def __init__(self, textures: TextureSet) -> None:
        self._textures, self._factors, self._firsts = textures, list[Factor](), dict[int, int]()

    def __bool__(self) -> bool:
        return bool(self._factors)

    def first_factor(self, material: Any) -> int:
        if id(material) not in self._firsts:
            steps = [step for way in _ways(material) for step in way]
            self._firsts[id(material)] = len(self._factors) if steps else NO_WAY
            self._factors += [
                Factor(kind, self._textures.parameter(value), by_channel, number == len(steps))
                for number, (kind, value, by_channel) in enumerate(steps, 1)
            ]
        return self._firsts[id(material)]

    def plugin(self) -> Plugin[GapQuery, Color]:
        data = GapData(Table.of(Factor, self._factors), self._textures.plugin)
        return Plugin(transparency if self else no_transparency, data)


@kernel
def transparency(data: GapData, query: GapQuery) -> Color:
    total, product, row, going = ZERO, ONE, query.first, query.first != NO_WAY
    while any(going):
        factor = data.factors[row]
        color = color_at(data.textures, factor.parameter, query.site)
        weight = clamp(select(factor.by_channel, color, ONE * as_number(color)), 0.0, 1.0)
        side = select(query.from_front, factor.kind == FRONT, factor.kind == BACK)
        total += select(going & (factor.kind == END), product, 0.0)
        product *= select(
            factor.kind == WEIGHT, weight, select(factor.kind == REST, 1 - weight, select(side, ONE, ZERO))
        )
        product = select(factor.kind == END, ONE, product)
        row, going = row + 1, going & ~factor.is_last
    return total


@kernel
def no_transparency(data: GapData, query: GapQuery) -> Color:
    """Spares a scene without gaps the wait for `transparency` to compile."""
    return ZERO
