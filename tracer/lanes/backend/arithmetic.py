"""Rules for operators, lane-by-lane functions, records and operations across lanes."""

import operator
from functools import partial
from typing import Any

from llvmlite import ir

from tracer.lanes import primitives
from tracer.lanes.backend.emitter import FLOATS, RULES, Emitter, rule, width_of
from tracer.lanes.backend.types import ELEMENTS, I1, I32, I64, Value, common_width, lanes_of
from tracer.lanes.values import Kind, kinds, members

# Fusing a product into a sum is the only liberty taken: NaN and infinity keep their meaning.
FLOAT_FLAGS = ("contract",)


def _arithmetic(name: str, emit: Emitter, a: Value, b: Value) -> Value:
    def instruction(kind: Kind, x: ir.Value, y: ir.Value) -> ir.Value:
        if kind in FLOATS:
            return getattr(emit.builder, "f" + name)(x, y, flags=FLOAT_FLAGS)
        return getattr(emit.builder, name)(x, y)

    return emit.each(instruction, a, b, at_least=Kind.INT)


def _require_integers(*values: Value) -> None:
    if any(kind in FLOATS for value in values for kind in kinds(value.layout)):
        raise TypeError("this operation is for integers, but it got a float; use to_int or floor")


def _bitwise(name: str, emit: Emitter, a: Value, b: Value) -> Value:
    _require_integers(a, b)
    return emit.each(lambda kind, x, y: getattr(emit.builder, name)(x, y), a, b)


def _compared(emit: Emitter, symbol: str, kind: Kind, x: ir.Value, y: ir.Value) -> ir.Value:
    builder = emit.builder
    if kind in FLOATS:
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, x, y)
    return (builder.icmp_signed if kind is Kind.INT else builder.icmp_unsigned)(symbol, x, y)


def _comparison(symbol: str, emit: Emitter, a: Value, b: Value) -> Value:
    result = emit.each(partial(_compared, emit, symbol), a, b)
    return Value(Kind.MASK, result.width, [result.only])


def _extreme(symbol: str, emit: Emitter, a: Value, b: Value) -> Value:
    return emit.each(lambda kind, x, y: emit.builder.select(_compared(emit, symbol, kind, x, y), x, y), a, b)


def _library(name: str, at_least: Kind, emit: Emitter, *values: Value) -> Value:
    return emit.each(lambda kind, *xs: emit.intrinsic(name, xs[0].type, *xs), *values, at_least=at_least)


@rule(operator.truediv)
def _divide(emit: Emitter, a: Value, b: Value) -> Value:
    if isinstance(b.layout, Kind) and not isinstance(a.layout, Kind):
        one = Value(Kind.INT, 1, [I32(1)])
        return _arithmetic("mul", emit, a, _divide(emit, one, b))
    return emit.each(lambda kind, x, y: emit.builder.fdiv(x, y), a, b, at_least=Kind.FLOAT)


@rule(operator.floordiv)
def _quotient(emit: Emitter, a: Value, b: Value) -> Value:
    """For integers that are not negative. No CPU divides integer vectors, but a double holds 32 bits."""

    def instruction(kind: Kind, x: ir.Value, y: ir.Value) -> ir.Value:
        builder = emit.builder
        y = emit.intrinsic("umax", y.type, y, ir.Constant(y.type, 1))  # An idle lane must not trap.
        if width_of(x) == 1:
            return builder.udiv(x, y)
        top, bottom = emit.convert(x, kind, Kind.DOUBLE), emit.convert(y, kind, Kind.DOUBLE)
        # Half a unit absorbs the rounding of the reciprocal, which repeated divisions then share.
        top = builder.fadd(top, ir.Constant(top.type, 0.5))
        ratio = builder.fmul(top, builder.fdiv(ir.Constant(top.type, 1.0), bottom))
        return (builder.fptosi if kind is Kind.INT else builder.fptoui)(ratio, x.type)

    _require_integers(a, b)
    return emit.each(instruction, a, b)


@rule(operator.mod)
def _remainder(emit: Emitter, a: Value, b: Value) -> Value:
    return _arithmetic("sub", emit, a, _arithmetic("mul", emit, _quotient(emit, a, b), b))


def _shift(left: bool, emit: Emitter, a: Value, b: Value) -> Value:
    def instruction(kind: Kind, x: ir.Value, y: ir.Value) -> ir.Value:
        builder = emit.builder
        shift = builder.shl if left else builder.ashr if kind is Kind.INT else builder.lshr
        return shift(x, builder.and_(y, ir.Constant(y.type, 31)))

    _require_integers(a, b)
    return emit.each(instruction, a, b, at_least=Kind.INT)


@rule(operator.neg)
def _negate(emit: Emitter, a: Value) -> Value:
    builder = emit.builder
    return emit.each(lambda k, x: builder.fneg(x, flags=FLOAT_FLAGS) if k in FLOATS else builder.neg(x), a)


@rule(operator.invert)
def _invert(emit: Emitter, a: Value) -> Value:
    return emit.each(lambda kind, x: emit.builder.not_(x), a)


@rule(abs)
def _absolute(emit: Emitter, a: Value) -> Value:
    if a.layout is Kind.INT:
        return _extreme(">", emit, a, _negate(emit, a))
    return _library("fabs", Kind.FLOAT, emit, a)


@rule(bool)
def _truth(emit: Emitter, mask: Value) -> Value:
    if mask.layout is not Kind.MASK or mask.width != 1:
        raise TypeError("only a uniform mask can steer a branch; use any, all or select")
    return Value(Kind.MASK, 1, mask.parts, plain=True)


@rule(operator.not_)
def _untruth(emit: Emitter, mask: Value) -> Value:
    return _truth(emit, _invert(emit, mask))


@rule(int)
def _plain_integer(emit: Emitter, a: Value) -> Value:
    return Value(Kind.INT, 1, [emit.index(a)], plain=True)


@rule(primitives.select)
def _select(emit: Emitter, mask: Value, yes: Value, no: Value) -> Value:
    yes, no = emit.unite(yes, no, width=mask.width)
    condition = emit.cast(mask, Kind.MASK, mask.width).only
    return emit.each(lambda kind, x, y: emit.builder.select(condition, x, y), yes, no)


@rule(primitives.rounded_product)
def _rounded_product(emit: Emitter, a: Value, b: Value) -> Value:
    return emit.each(lambda kind, x, y: emit.builder.fmul(x, y), a, b, at_least=Kind.FLOAT)


def _converted(kind: Kind, emit: Emitter, a: Value) -> Value:
    if a.layout in FLOATS and kind not in FLOATS:
        whole = emit.builder.fptosi(a.only, lanes_of(I32, a.width))
        # Out of range is "poison" to LLVM, which would let it drop the clamp on a table index.
        frozen = ir.instructions.Instruction(emit.builder.block, whole.type, "freeze", [whole])
        emit.builder._insert(frozen)
        return Value(kind, a.width, [frozen])
    return emit.cast(a, kind, a.width)


def _reinterpreted(source: Kind, kind: Kind, emit: Emitter, a: Value) -> Value:
    part = emit.cast(a, source, a.width).only
    return Value(kind, a.width, [emit.builder.bitcast(part, lanes_of(ELEMENTS[kind], a.width))])


@rule(primitives.multiply_high)
def _multiply_high(emit: Emitter, a: Value, b: Value) -> Value:
    def instruction(kind: Kind, x: ir.Value, y: ir.Value) -> ir.Value:
        builder, wide = emit.builder, lanes_of(I64, width_of(x))
        product = builder.mul(builder.zext(x, wide), builder.zext(y, wide))
        return builder.trunc(builder.lshr(product, ir.Constant(wide, 32)), x.type)

    return emit.each(instruction, a, b, at_least=Kind.UINT)


@rule(primitives.leading_zeros)
def _leading_zeros(emit: Emitter, a: Value) -> Value:
    return emit.each(lambda kind, x: emit.intrinsic("ctlz", x.type, x, I1(0)), a, at_least=Kind.UINT)


def construct(record: Any, emit: Emitter, *values: Value) -> Value:
    width = common_width(*(value.width for value in values))
    pairs = zip(members(record).values(), values, strict=True)
    return Value(record, width, [p for layout, value in pairs for p in emit.cast(value, layout, width).parts])


def fields_of(value: Value) -> dict[str, Value]:
    parts = iter(value.parts)
    return {
        name: Value(layout, value.width, [next(parts) for _ in kinds(layout)])
        for name, layout in members(value.layout).items()
    }


@rule(primitives.replace)
def _replace(emit: Emitter, record: Value, **changes: Value) -> Value:
    return construct(record.layout, emit, *(fields_of(record) | changes).values())


@rule(any)
def _any(emit: Emitter, mask: Value) -> Value:
    return Value(Kind.MASK, 1, [emit.builder.icmp_unsigned("!=", emit.mask_bits(mask), I32(0))], plain=True)


@rule(all)
def _all(emit: Emitter, mask: Value) -> Value:
    return _untruth(emit, _any(emit, _invert(emit, mask)))


@rule(primitives.lane_count)
def _lane_count(emit: Emitter) -> Value:
    return Value(Kind.INT, 1, [I64(emit.target.width)], plain=True)


def _ramp(width: int) -> Value:
    return Value(Kind.INT, width, [ir.Constant(lanes_of(I32, width), list(range(width)) if width > 1 else 0)])


@rule(primitives.lane)
def _lane(emit: Emitter, value: Value, index: Value) -> Value:
    if value.width == 1:
        return value
    return Value(value.layout, 1, [emit.builder.extract_element(p, emit.index(index)) for p in value.parts])


@rule(primitives.first_lane)
def _first_lane(emit: Emitter, mask: Value) -> Value:
    bits = emit.builder.or_(emit.mask_bits(mask), I32(1 << (mask.width - 1)))
    return Value(Kind.INT, 1, [emit.intrinsic("cttz", I32, bits, I1(1))])


@rule(primitives.lowest)
def _lowest(emit: Emitter, a: Value) -> Value:
    if a.width == 1:
        return a
    # Floats that are not negative sort like their bit patterns, and the integer minimum is the faster one.
    name = "vector.reduce.umin" if a.layout is Kind.UINT else "vector.reduce.smin"
    least = emit.intrinsic(name, I32, emit.builder.bitcast(a.only, lanes_of(I32, a.width)))
    return Value(a.layout, 1, [emit.builder.bitcast(least, a.only.type.element)])


RULES.update(
    {
        operator.add: partial(_arithmetic, "add"),
        operator.sub: partial(_arithmetic, "sub"),
        operator.mul: partial(_arithmetic, "mul"),
        operator.and_: partial(_bitwise, "and_"),
        operator.or_: partial(_bitwise, "or_"),
        operator.xor: partial(_bitwise, "xor"),
        operator.lshift: partial(_shift, True),
        operator.rshift: partial(_shift, False),
        operator.lt: partial(_comparison, "<"),
        operator.le: partial(_comparison, "<="),
        operator.gt: partial(_comparison, ">"),
        operator.ge: partial(_comparison, ">="),
        operator.eq: partial(_comparison, "=="),
        operator.ne: partial(_comparison, "!="),
        primitives.lane_index: lambda emit: _ramp(emit.target.width),
        primitives.node_index: lambda emit: _ramp(emit.target.node_width),
        primitives.minimum: partial(_extreme, "<"),
        primitives.maximum: partial(_extreme, ">"),
        primitives.sqrt: partial(_library, "sqrt", Kind.FLOAT),
        primitives.floor: partial(_library, "floor", Kind.FLOAT),
        primitives.copysign: partial(_library, "copysign", Kind.FLOAT),
        primitives.fused_multiply_add: partial(_library, "fmuladd", Kind.FLOAT),
        primitives.reverse_bits: partial(_library, "bitreverse", Kind.UINT),
        primitives.to_float: partial(_converted, Kind.FLOAT),
        primitives.to_double: partial(_converted, Kind.DOUBLE),
        primitives.to_int: partial(_converted, Kind.INT),
        primitives.to_uint: partial(_converted, Kind.UINT),
        primitives.bits_of: partial(_reinterpreted, Kind.FLOAT, Kind.UINT),
        primitives.from_bits: partial(_reinterpreted, Kind.UINT, Kind.FLOAT),
    }
)
for _name in "add", "sub", "mul", "truediv", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift":
    RULES[getattr(operator, "i" + _name.rstrip("_"))] = RULES[getattr(operator, _name)]
