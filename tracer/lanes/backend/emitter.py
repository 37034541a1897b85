"""An LLVM instruction builder that knows about lanes, and the registry of rules written with it.

A rule writes the instructions of one operation. Its result type is found by running it once into a
scratch function, so typing and lowering cannot disagree.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from tracer.lanes.backend.types import (
    ELEMENTS,
    I8,
    I32,
    I64,
    POINTER,
    Value,
    common_layout,
    common_width,
    lanes_of,
)
from tracer.lanes.target import Target
from tracer.lanes.values import Kind, Layout, kinds

RULES: dict[Any, Callable[..., Any]] = {}
FLOATS = (Kind.FLOAT, Kind.DOUBLE)


def rule(operation: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register `function(emit, *operands)` for a primitive, an operator or a built-in function."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        RULES[operation] = function
        return function

    return register


def width_of(value: ir.Value) -> int:
    return value.type.count if isinstance(value.type, ir.VectorType) else 1


def _mangled(llvm_type: ir.Type) -> str:
    if isinstance(llvm_type, ir.VectorType):
        return f"v{llvm_type.count}{_mangled(llvm_type.element)}"
    return str(llvm_type.intrinsic_name)


class Emitter:
    def __init__(self, builder: ir.IRBuilder, target: Target) -> None:
        self.builder, self.target = builder, target

    def intrinsic(
        self, name: str, result: ir.Type, *arguments: ir.Value, overloaded: bool = True
    ) -> ir.Value:
        """Call an LLVM intrinsic, by default the variant for the type of its first argument."""
        name = f"llvm.{name}.{_mangled(arguments[0].type)}" if overloaded else f"llvm.{name}"
        function_type = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, function_type, name), arguments
        )

    def shuffle(self, first: ir.Value, second: ir.Value, order: Sequence[int]) -> ir.Value:
        return self.builder.shuffle_vector(
            first, second, ir.Constant(ir.VectorType(I32, len(order)), list(order))
        )

    def spread(self, part: ir.Value, width: int) -> ir.Value:
        if width_of(part) == width:
            return part
        if width_of(part) != 1:
            raise TypeError("a value that varies across lanes is used where a uniform one is needed")
        empty = ir.Constant(ir.VectorType(part.type, width), ir.Undefined)
        return self.shuffle(self.builder.insert_element(empty, part, I32(0)), empty, [0] * width)

    def convert(self, part: ir.Value, source: Kind, kind: Kind) -> ir.Value:
        builder, result = self.builder, lanes_of(ELEMENTS[kind], width_of(part))
        if part.type == result:
            return part
        if kind is Kind.MASK:
            raise TypeError("a number is used as a mask; compare it with something")
        if source in FLOATS:
            if kind not in FLOATS:
                raise TypeError("a float is used as an integer; use to_int")
            return (builder.fptrunc if kind is Kind.FLOAT else builder.fpext)(part, result)
        if kind in FLOATS:
            return (builder.sitofp if source is Kind.INT else builder.uitofp)(part, result)
        return (builder.zext if source is Kind.MASK else builder.trunc)(part, result)

    def cast(self, value: Value, layout: Layout, width: int) -> Value:
        """Convert and spread. A single number fills every field of a record."""
        if isinstance(value.layout, Kind):
            source = value.layout
            made = {
                k: self.spread(self.convert(value.only, source, k), width)
                for k in dict.fromkeys(kinds(layout))
            }
            return Value(layout, width, [made[kind] for kind in kinds(layout)])
        if value.layout is not layout:
            raise TypeError(f"expected {layout}, got {value.layout}")
        return Value(layout, width, [self.spread(part, width) for part in value.parts])

    def unite(self, *values: Value, at_least: Kind = Kind.MASK, width: int = 1) -> list[Value]:
        """Bring operands to one layout and width."""
        start: Layout = at_least
        layout = reduce(common_layout, (value.layout for value in values), start)
        width = common_width(width, *(value.width for value in values))
        return [self.cast(value, layout, width) for value in values]

    def each(self, instruction: Callable[..., ir.Value], *values: Value, at_least: Kind = Kind.MASK) -> Value:
        """Apply `instruction(kind, *parts)` to each number of the united operands."""
        united = self.unite(*values, at_least=at_least)
        layout = united[0].layout
        columns = zip(kinds(layout), *(value.parts for value in united), strict=True)
        return Value(layout, united[0].width, [instruction(*column) for column in columns])

    def index(self, value: Value) -> ir.Value:
        """A uniform integer as 64 bits."""
        if value.width != 1 or value.layout not in (Kind.INT, Kind.UINT):
            raise TypeError("expected a uniform integer")
        extend = self.builder.sext if value.layout is Kind.INT else self.builder.zext
        return value.only if value.only.type == I64 else extend(value.only, I64)

    def mask_bits(self, mask: Value) -> ir.Value:
        """One bit for each lane, in an i32."""
        if mask.layout is not Kind.MASK:
            raise TypeError("expected a mask")
        return self.builder.zext(self.builder.bitcast(mask.only, ir.IntType(mask.width)), I32)

    def offset(self, address: ir.Value, distance: ir.Value | int) -> ir.Value:
        step = I64(distance) if isinstance(distance, int) else distance
        return self.builder.gep(address, [step], source_etype=I8)

    def load(
        self, address: ir.Value, llvm_type: ir.Type, constant: bool = False, alignment: int = 4
    ) -> ir.Value:
        loaded = self.builder.load(address, typ=llvm_type, align=alignment)
        if constant:
            loaded.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return loaded

    def scratch(self, size: int) -> ir.Value:
        """Stack space, reserved once however often the instruction runs."""
        with self.builder.goto_entry_block():
            space = self.builder.alloca(ir.ArrayType(I8, size))
            space.align = 64
            space.type = POINTER
        return space
