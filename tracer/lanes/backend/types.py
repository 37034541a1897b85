"""Lane values and references as Numba types, and as the operands that instructions are written with."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models, register_default
from numba.core.typeconv import Conversion

from tracer.lanes.values import Kind, Layout, Record, Vector, kinds

I1, I8, I32, I64 = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = ir.PointerType()
NUMBA_POINTER = I8.as_pointer()  # Numba still expects pointers to name what they point at.
ELEMENTS = {
    Kind.MASK: I1,
    Kind.INT: I32,
    Kind.UINT: I32,
    Kind.FLOAT: ir.FloatType(),
    Kind.DOUBLE: ir.DoubleType(),
}


def lanes_of(element: ir.Type, width: int) -> ir.Type:
    return element if width == 1 else ir.VectorType(element, width)


@dataclass
class Value:
    """A lane value while its instructions are being written: one LLVM value for each of its numbers."""

    layout: Layout
    width: int
    parts: list[ir.Value]
    plain: bool = False
    """A Python number or bool. It keeps 64 bits, and yields to the kind of whatever it meets."""

    @property
    def only(self) -> ir.Value:
        (part,) = self.parts
        return part


@dataclass
class Handle:
    """The address of a bundle, container or plugin."""

    layout: Any
    address: ir.Value


def common_layout(first: Layout, second: Layout) -> Layout:
    """The layout in which two operands meet: a record if either is one, else the stronger kind."""
    if isinstance(first, Kind) and isinstance(second, Kind):
        return max(first, second, key=lambda kind: kind.value)
    if isinstance(first, Kind) or isinstance(second, Kind) or first is second:
        return second if isinstance(first, Kind) else first
    raise TypeError(f"cannot combine {first.__name__} with {second.__name__}")


def common_width(*widths: int) -> int:
    if len(set(widths) - {1}) > 1:
        raise TypeError(f"cannot combine lanes of widths {widths}")
    return max(widths)


def plain_kind(numba_type: types.Type) -> Kind | None:
    for family, kind in (types.Boolean, Kind.MASK), (types.Integer, Kind.INT), (types.Float, Kind.FLOAT):
        if isinstance(numba_type, family):
            return kind
    return None


class ValueType(types.Type):
    def __init__(self, layout: Layout, width: int) -> None:
        self.layout, self.width = layout, width
        super().__init__(f"{layout.name.title() if isinstance(layout, Kind) else layout.__name__}x{width}")

    @property
    def key(self) -> Any:
        return self.layout, self.width

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        """A variable that is uniform on one branch and varies on another varies after both."""
        kind = plain_kind(other)
        other = other if kind is None else ValueType(kind, 1)
        if not isinstance(other, ValueType):
            return None
        layout = common_layout(self.layout, other.layout)
        if self.layout != other.layout and not (isinstance(layout, Kind) or issubclass(layout, Vector)):
            return None
        return ValueType(layout, common_width(self.width, other.width))

    def can_convert_to(self, context: Any, other: types.Type) -> Conversion | None:
        counts = self.key == (Kind.INT, 1) and other == types.int64  # For `range`.
        return Conversion.safe if counts else None


class HandleType(types.Type):
    def __init__(self, layout: Any) -> None:
        self.layout = layout
        super().__init__(getattr(layout, "__name__", "Handle"))

    @property
    def key(self) -> Any:
        return self.layout


def llvm_type(value_type: ValueType) -> ir.Type:
    parts = [lanes_of(ELEMENTS[kind], value_type.width) for kind in kinds(value_type.layout)]
    return parts[0] if isinstance(value_type.layout, Kind) else ir.LiteralStructType(parts)


@register_default(ValueType)
class ValueModel(models.PrimitiveModel):
    def __init__(self, manager: Any, value_type: ValueType) -> None:
        super().__init__(manager, value_type, llvm_type(value_type))


@register_default(HandleType)
class HandleModel(models.PrimitiveModel):
    def __init__(self, manager: Any, handle_type: HandleType) -> None:
        super().__init__(manager, handle_type, NUMBA_POINTER)


def type_of(operand: Value | Handle | None) -> types.Type:
    if operand is None:
        return types.none
    if isinstance(operand, Handle):
        return HandleType(operand.layout)
    if operand.plain:
        return types.boolean if operand.layout is Kind.MASK else types.int64
    return ValueType(operand.layout, operand.width)


def _retyped(builder: ir.IRBuilder, pointer: ir.Value, pointer_type: ir.Type) -> ir.Value:
    same = ir.instructions.CastInstr(builder.block, "bitcast", pointer, pointer_type)
    builder._insert(same)
    return same


def unpack(builder: ir.IRBuilder, numba_type: types.Type, value: ir.Value) -> Value | Handle:
    """From Numba's single LLVM value to an operand."""
    if isinstance(numba_type, HandleType):
        return Handle(numba_type.layout, _retyped(builder, value, POINTER))
    if (kind := plain_kind(numba_type)) is not None:
        return Value(kind, 1, [value], plain=True)
    if not isinstance(numba_type, ValueType):
        raise TypeError(f"kernels cannot compute with {numba_type}")
    if isinstance(numba_type.layout, Kind):
        return Value(numba_type.layout, numba_type.width, [value])
    parts = [builder.extract_value(value, index) for index in range(len(kinds(numba_type.layout)))]
    return Value(numba_type.layout, numba_type.width, parts)


def pack(builder: ir.IRBuilder, operand: Value | Handle | None) -> ir.Value:
    """The inverse of `unpack`."""
    if operand is None:
        return ir.Constant(NUMBA_POINTER, None)
    if isinstance(operand, Handle):
        return _retyped(builder, operand.address, NUMBA_POINTER)
    if isinstance(operand.layout, Kind):
        return operand.only
    assert issubclass(operand.layout, Record)
    whole = ir.Constant(llvm_type(ValueType(operand.layout, operand.width)), ir.Undefined)
    for index, part in enumerate(operand.parts):
        whole = builder.insert_value(whole, part, index)
    return whole
