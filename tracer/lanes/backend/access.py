"""Rules for reading and writing bundles, tables, queues and blocks, and for calling plugins."""

import operator
from typing import Any, get_args, get_origin

from llvmlite import ir
from numba.core import cgutils

from tracer.lanes import primitives
from tracer.lanes.backend.emitter import Emitter, rule, width_of
from tracer.lanes.backend.shuffles import (
    QUAD,
    WORD,
    can_permute,
    compress,
    gather_rows,
    gather_words,
    permute_lanes,
    spill_lanes,
    write_rows,
)
from tracer.lanes.backend.types import ELEMENTS, I32, I64, POINTER, Handle, Value, common_width, lanes_of
from tracer.lanes.containers import CACHE_LINE, QUEUE_LENGTH, Blocks, Queue, Table
from tracer.lanes.convention import struct_dtype
from tracer.lanes.switches import switches_of
from tracer.lanes.values import Kind, Layout, is_layout, kinds, layout_of, members, row_dtype

ADDRESS = 8
ENTRY_TYPE = ir.FunctionType(ir.VoidType(), [POINTER, I64])


def _to_memory(emit: Emitter, kind: Kind, part: ir.Value) -> ir.Value:
    return emit.convert(part, kind, Kind.INT) if kind is Kind.MASK else part


def _from_memory(emit: Emitter, kind: Kind, word: ir.Value) -> ir.Value:
    if kind is Kind.MASK:
        return emit.builder.icmp_unsigned("!=", word, ir.Constant(word.type, 0))
    return emit.builder.bitcast(word, lanes_of(ELEMENTS[kind], width_of(word)))


def _words(emit: Emitter, value: Value) -> list[ir.Value]:
    pairs = zip(kinds(value.layout), value.parts, strict=True)
    return [emit.builder.bitcast(_to_memory(emit, *pair), lanes_of(I32, value.width)) for pair in pairs]


def read(
    emit: Emitter,
    address: ir.Value,
    layout: Layout,
    width: int,
    stride: Any = None,
    constant: bool = False,
    alignment: int = WORD,
) -> Value:
    """Load a value whose fields lie `stride` bytes apart, by default end to end."""
    parts = []
    for kind in kinds(layout):
        stored = lanes_of(I32 if kind is Kind.MASK else ELEMENTS[kind], width)
        parts.append(_from_memory(emit, kind, emit.load(address, stored, constant, alignment)))
        address = emit.offset(address, row_dtype(kind).itemsize * width if stride is None else stride)
    return Value(layout, width, parts)


def write(emit: Emitter, address: ir.Value, value: Value, stride: Any = None) -> None:
    for kind, part in zip(kinds(value.layout), value.parts, strict=True):
        emit.builder.store(_to_memory(emit, kind, part), address, align=WORD)
        address = emit.offset(address, row_dtype(kind).itemsize * value.width if stride is None else stride)


def member(emit: Emitter, bundle: Handle, name: str) -> Value | Handle:
    layout = members(bundle.layout)[name]
    fields: Any = struct_dtype(bundle.layout).fields
    address = emit.offset(bundle.address, fields[name][1])
    return read(emit, address, layout, 1, constant=True) if is_layout(layout) else Handle(layout, address)


def _handle_part(emit: Emitter, handle: Handle, position: int, llvm_type: ir.Type) -> ir.Value:
    return emit.load(
        emit.offset(handle.address, position * ADDRESS), llvm_type, constant=True, alignment=ADDRESS
    )


class _Opened:
    """A container's element layout, address and length."""

    def __init__(self, emit: Emitter, container: Handle) -> None:
        self.emit = emit
        self.family = get_origin(container.layout)
        self.layout = layout_of(get_args(container.layout)[0])
        self.data = _handle_part(emit, container, 0, POINTER)
        self.length = _handle_part(emit, container, 1, I64)
        self.columns = _handle_part(emit, container, 2, POINTER)
        self.width = emit.target.node_width if self.family is Blocks else 1
        self.step = WORD if self.family is Queue else struct_dtype(self.layout).itemsize * self.width
        self.stride = QUEUE_LENGTH * WORD if self.family is Queue else None

    def at(self, index: Value) -> ir.Value:
        return self.emit.offset(self.data, self.emit.builder.mul(self.emit.index(index), I64(self.step)))

    def carried(self, index: Value) -> dict[int, ir.Value]:
        """The address in a queue of each number that is not switched off."""
        first, wanted = self.at(index), (None, *self.emit.target.switches)
        needs = enumerate(switches_of(self.layout))
        return {n: self.emit.offset(first, n * QUEUE_LENGTH * WORD) for n, need in needs if need in wanted}

    def clamp(self, index: Value) -> Value:
        emit = self.emit
        last = emit.intrinsic("usub.sat", I32, emit.builder.trunc(self.length, I32), I32(1))
        wanted = emit.cast(index, Kind.UINT, index.width).only
        return Value(
            Kind.UINT,
            index.width,
            [emit.intrinsic("umin", wanted.type, wanted, emit.spread(last, index.width))],
        )

    def rows(self, index: Value) -> list[ir.Value]:
        """The address of each lane's row."""
        if self.family is not Table:
            raise TypeError("only a Table takes a different index in each lane")
        return [self.at(Value(Kind.UINT, 1, [lane])) for lane in spill_lanes(self.emit, index.only)]

    def gather(self, index: Value) -> list[ir.Value]:
        count = len(kinds(self.layout))
        if self.family is Queue or count == 1:
            columns = (self.emit.offset(self.data, field * (self.stride or 0)) for field in range(count))
            return [gather_words(self.emit, column, index) for column in columns]
        return gather_rows(self.emit, self.rows(index), count)

    def look_up(self, index: Value) -> list[ir.Value]:
        """A table that fits in a vector takes one permutation for each field instead of a gather."""
        emit, builder, vector = self.emit, self.emit.builder, index.only.type
        if self.family is not Table or index.width != emit.target.width or not can_permute(emit):
            return self.gather(index)
        with builder.if_else(builder.icmp_unsigned("!=", builder.ptrtoint(self.columns, I64), I64(0))) as (
            small,
            large,
        ):
            with small:
                offsets = (field * WORD * index.width for field in range(len(kinds(self.layout))))
                columns = (
                    emit.load(emit.offset(self.columns, offset), vector, constant=True) for offset in offsets
                )
                quick = [permute_lanes(emit, column, index.only) for column in columns], builder.block
            with large:
                slow = self.gather(index), builder.block
        words = [builder.phi(vector) for _ in quick[0]]
        for values, block in quick, slow:
            for word, value in zip(words, values, strict=True):
                word.add_incoming(value, block)
        return words


@rule(len)
def _length(emit: Emitter, container: Handle) -> Value:
    return Value(Kind.INT, 1, [_Opened(emit, container).length], plain=True)


@rule(operator.getitem)
def _get(emit: Emitter, container: Handle, index: Value) -> Value | Handle:
    opened = _Opened(emit, container)
    if opened.family is list:
        return Handle(opened.layout, opened.at(index))
    if index.width > 1 or (opened.family is Table and not index.plain):
        index = opened.clamp(index)
    if index.width == 1:
        alignment = QUAD * WORD if opened.family is Blocks else WORD
        return read(emit, opened.at(index), opened.layout, opened.width, opened.stride, alignment=alignment)
    parts = [
        _from_memory(emit, *pair) for pair in zip(kinds(opened.layout), opened.look_up(index), strict=True)
    ]
    return Value(opened.layout, index.width, parts)


@rule(operator.setitem)
def _set(emit: Emitter, container: Handle, index: Value, value: Value) -> None:
    opened = _Opened(emit, container)
    write(emit, opened.at(index), emit.cast(value, opened.layout, opened.width), opened.stride)


@rule(primitives.store_rows)
def _store_rows(emit: Emitter, table: Handle, index: Value, value: Value, mask: Value) -> None:
    builder, opened = emit.builder, _Opened(emit, table)
    width = common_width(index.width, value.width, mask.width)
    index, mask = emit.cast(index, Kind.UINT, width), emit.cast(mask, Kind.MASK, width)
    value = emit.cast(value, opened.layout, width)
    if width == 1:
        with builder.if_then(mask.only):
            write(emit, opened.at(index), value)
    else:
        write_rows(emit, _masked(emit, opened, index, mask), _words(emit, value))


def _masked(emit: Emitter, opened: _Opened, index: Value, mask: Value) -> list[ir.Value]:
    """Row addresses, with idle lanes sent to a waste row so that no branch is needed."""
    builder, waste, bits = emit.builder, emit.scratch(opened.step), emit.mask_bits(mask)
    wanted = (builder.icmp_unsigned("!=", builder.and_(bits, I32(1 << n)), I32(0)) for n in range(mask.width))
    return [builder.select(keep, row, waste) for keep, row in zip(wanted, opened.rows(index), strict=True)]


@rule(primitives.push)
def _push(emit: Emitter, queue: Handle, count: Value, value: Value, mask: Value) -> Value:
    opened, width = _Opened(emit, queue), common_width(value.width, mask.width)
    mask, words = emit.cast(mask, Kind.MASK, width), _words(emit, emit.cast(value, opened.layout, width))
    places = opened.carried(count)
    for word, address in zip(compress(emit, [words[n] for n in places], mask), places.values(), strict=True):
        emit.builder.store(word, address, align=WORD)
    added = emit.intrinsic("ctpop", I32, emit.mask_bits(mask))
    return Value(Kind.INT, 1, [emit.builder.add(emit.cast(count, Kind.INT, 1).only, added)])


@rule(primitives.batch_at)
def _batch_at(emit: Emitter, queue: Handle, start: Value) -> Value:
    opened = _Opened(emit, queue)
    places, width = opened.carried(start), emit.target.width
    parts = [
        read(emit, places[n], kind, width).only
        if n in places
        else ir.Constant(lanes_of(ELEMENTS[kind], width), None)
        for n, kind in enumerate(kinds(opened.layout))
    ]
    return Value(opened.layout, width, parts)


@rule(primitives.store_batch)
def _store_batch(emit: Emitter, queue: Handle, start: Value, value: Value) -> None:
    opened = _Opened(emit, queue)
    words = _words(emit, emit.cast(value, opened.layout, emit.target.width))
    for n, address in opened.carried(start).items():
        emit.builder.store(words[n], address, align=WORD)


@rule(primitives.prefetch)
def _prefetch(emit: Emitter, container: Handle, index: Value) -> None:
    opened = _Opened(emit, container)
    for_reading, keep_close, as_data = I32(0), I32(3), I32(1)
    for row in [opened.at(index)] if index.width == 1 else opened.rows(index):
        for distance in range(0, opened.step, CACHE_LINE):
            line = emit.offset(row, distance)
            emit.intrinsic(
                "prefetch.p0", ir.VoidType(), line, for_reading, keep_close, as_data, overloaded=False
            )


def dispatcher(module: ir.Module, question: Any) -> ir.Function:
    """`void (arguments, number)`, which calls the built-in plugin with that number. Its body comes last."""
    return cgutils.get_or_insert_function(module, ENTRY_TYPE, f"dispatch.{question.__name__}")


def call_plugin(emit: Emitter, plugin: Handle, question: Value) -> Value:
    """Call another entry kernel, passing one batch through the stack."""
    builder, width = emit.builder, emit.target.width
    asked, answered = (layout_of(layout) for layout in get_args(plugin.layout))
    question_at, answer_at = (
        emit.scratch(row_dtype(layout).itemsize * width) for layout in (asked, answered)
    )
    write(emit, question_at, emit.cast(question, asked, width))
    data = _handle_part(emit, plugin, 1, POINTER)
    arguments = emit.scratch(3 * ADDRESS)
    for position, address in enumerate((data, question_at, answer_at)):
        builder.store(address, emit.offset(arguments, position * ADDRESS))
    if emit.target.linked:
        builder.call(dispatcher(builder.module, asked), [arguments, _handle_part(emit, plugin, 0, I64)])
    else:
        builder.call(_handle_part(emit, plugin, 0, ENTRY_TYPE.as_pointer()), [arguments, I64(1)])
    return read(emit, answer_at, answered, width)
