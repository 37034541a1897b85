"""Textures that scale and mix others. Each is multiplied out to a sum of products, so no kernel recurses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tracer import scene as model
from tracer.lanes import (
    ONE,
    ZERO,
    Bundle,
    Color,
    Float,
    Int,
    Mask,
    Record,
    Table,
    Vec2,
    kernel,
    maximum,
    select,
)
from tracer.scene.base import parts_of
from tracer.transport.textures import CONSTANT, Lookup, TextureData, TextureValue, as_number, look_up

WHITE, BLACK = (1, 1, 1), (0, 0, 0)


class Product(NamedTuple):
    coefficient: np.ndarray
    factors: tuple[tuple[Any, bool], ...] = ()
    """Plain textures, and whether it is one less the texture that counts."""


def is_combined(texture: Any) -> bool:
    """Whether `look_up` alone cannot find its value."""
    parts = () if isinstance(texture, tuple) else parts_of([texture])
    return any(
        isinstance(p, model.ScaledTexture | model.MixedTexture) or getattr(p, "cutoff", 0) for p in parts
    )


def _times(first: list[Product], second: list[Product]) -> list[Product]:
    products = (Product(a.coefficient * b.coefficient, a.factors + b.factors) for a in first for b in second)
    return [product for product in products if product.coefficient.any()]


def _one_less(texture: Any) -> list[Product]:
    if isinstance(texture, tuple):
        return [Product(1 - np.array(texture))]
    if isinstance(texture, model.Bitmap) or not is_combined(texture):
        return [Product(np.ones(3), ((texture, True),))]
    return [Product(np.ones(3)), *_times([Product(-np.ones(3))], multiplied_out(texture))]


def multiplied_out(texture: Any) -> list[Product]:
    if isinstance(texture, tuple):
        return [Product(np.array(texture))]
    if isinstance(texture, model.Bitmap) or not is_combined(texture):
        return [Product(np.ones(3), ((texture, False),))]
    if isinstance(texture, model.ScaledTexture):
        return _times(multiplied_out(texture.texture), multiplied_out(texture.factor))
    is_mix = isinstance(texture, model.MixedTexture)
    weight = texture.weight if is_mix else texture.model_copy(update={"color0": BLACK, "color1": WHITE})
    first, second = multiplied_out(texture.color0), multiplied_out(texture.color1)
    return _times(first, _one_less(weight)) + _times(second, multiplied_out(weight))


class Operand(Record):
    texture: Int
    """For `look_up`, or CONSTANT for the number 1."""
    is_complement: Mask
    cutoff: Float
    coefficient: Color
    """Of the product that this operand ends. Zero if the product goes on."""
    is_last: Mask


def operands_of(products: list[Product], number_of: Any) -> Iterator[Operand]:
    """`number_of` gives a plain texture's row."""
    products = products or [Product(np.zeros(3))]
    for product in products:
        factors = product.factors or ((None, False),)
        for count, (texture, is_complement) in enumerate(factors, 1):
            ends = count == len(factors)
            yield Operand(
                CONSTANT if texture is None else number_of(texture),
                is_complement,
                getattr(texture, "cutoff", None) or 0.0,
                Color(*product.coefficient * ends),
                ends and product is products[-1],
            )


class SumData(Bundle):
    operands: Table[Operand]
    plain: TextureData


@kernel
def _value_of(data: SumData, operand: Operand, lookup: Lookup, wanted: Mask) -> TextureValue:
    found = look_up(data.plain, Lookup(select(wanted, operand.texture, CONSTANT), lookup.site))
    stepped = TextureValue(select(as_number(found.color) >= operand.cutoff, ONE, ZERO), Vec2(0, 0))
    found = select(operand.cutoff > 0, stepped, found)
    found = select(operand.is_complement, TextureValue(maximum(1 - found.color, 0.0), -found.gradient), found)
    return select(operand.texture == CONSTANT, TextureValue(ONE, Vec2(0, 0)), found)


@kernel
def look_up_sum(data: SumData, lookup: Lookup) -> TextureValue:
    """Here a texture's number is that of its first operand."""
    total, product = TextureValue(ZERO, Vec2(0, 0)), TextureValue(ONE, Vec2(0, 0))
    row, going = lookup.texture, lookup.texture != CONSTANT
    while any(going):
        operand = data.operands[row]
        found, scale = _value_of(data, operand, lookup, going), select(going, operand.coefficient, 0.0)
        slope = product.gradient * as_number(found.color) + found.gradient * as_number(product.color)
        product = TextureValue(product.color * found.color, slope)
        total = TextureValue(total.color + product.color * scale, total.gradient + slope * as_number(scale))
        ends = (scale.x != 0) | (scale.y != 0) | (scale.z != 0) | ~going
        product = select(ends, TextureValue(ONE, Vec2(0, 0)), product)
        row, going = row + 1, going & ~operand.is_last
    return total
