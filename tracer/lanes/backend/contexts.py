"""Numba's typing and lowering contexts, taught the lane rules.

They are private subclasses, so the rules never touch other Numba code in the same process.
"""

import inspect
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, get_args

from llvmlite import ir
from numba.core import callconv, cpu, types, typing
from numba.core.datamodel import default_manager, models, register_default
from numba.core.errors import TypingError

from tracer.lanes.backend import access, arithmetic
from tracer.lanes.backend.emitter import RULES, Emitter
from tracer.lanes.backend.types import (
    ELEMENTS,
    HandleType,
    Value,
    ValueType,
    pack,
    type_of,
    unpack,
)
from tracer.lanes.kernel import Kernel, Primitive
from tracer.lanes.primitives import replace
from tracer.lanes.target import Target
from tracer.lanes.values import Kind, Record, is_layout, kinds, layout_of, members, numbers

OURS = (ValueType, HandleType)


class Operation(types.Callable, types.Opaque):
    """The type of a kernel, a record class, a primitive, or a Python operator that has a lane rule."""

    def __init__(self, subject: Any, for_plain_numbers: types.Type | None = None) -> None:
        self.subject, self.for_plain_numbers = subject, for_plain_numbers
        super().__init__(subject.__name__)

    @property
    def key(self) -> Any:
        return self.subject

    def defers(self, arguments: tuple[types.Type, ...]) -> bool:
        """Whether this is ordinary Python arithmetic, such as on a loop counter, which Numba handles."""
        return self.for_plain_numbers is not None and not any(isinstance(a, OURS) for a in arguments)

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        if self.defers(arguments):
            return context.resolve_function_type(self.for_plain_numbers, arguments, keywords)
        return context.call_signature(self.subject, tuple(arguments), dict(keywords))

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self.subject


register_default(Operation)(models.OpaqueModel)


def _rule_for(subject: Any) -> Callable[..., Any]:
    return partial(arithmetic.construct, subject) if is_layout(subject) else RULES[subject]


def _is_compiled(subject: Any) -> bool:
    return isinstance(subject, Kernel) and not isinstance(subject, Primitive)


def _run_rule(emit: Emitter, subject: Any, signature: Any, values: list[ir.Value]) -> Any:
    operands = [unpack(emit.builder, *pair) for pair in zip(signature.args, values, strict=True)]
    if subject is replace:
        _, *names = signature.pysig.parameters
        return RULES[subject](emit, operands[0], **dict(zip(names, operands[1:], strict=True)))
    return _rule_for(subject)(emit, *operands)


class TypingContext(typing.Context):
    def __init__(self, target: Target, result_type: Callable[[Kernel, Any], types.Type]) -> None:
        self.lane_target, self._result_type = target, result_type
        self._signatures: dict[Any, Any] = {}
        self._operations: dict[Any, Operation] = {}
        super().__init__()

    def resolve_value_type(self, value: Any) -> types.Type:
        if isinstance(value, Record):
            return ValueType(type(value), 1)
        if isinstance(value, Kernel) or (isinstance(value, type) and issubclass(value, Record)):
            return Operation(value)
        if isinstance(value, Hashable) and value in RULES:
            if value not in self._operations:
                plain = super().resolve_value_type(value) if value not in (any, all) else None
                self._operations[value] = Operation(value, plain)
            return self._operations[value]
        return super().resolve_value_type(value)

    def resolve_getattr(self, owner: types.Type, name: str) -> types.Type | None:
        if not isinstance(owner, OURS):
            return super().resolve_getattr(owner, name)
        layout = None if isinstance(owner.layout, Kind) else members(owner.layout).get(name)
        if layout is None:
            return None
        if isinstance(owner, ValueType):
            return ValueType(layout, owner.width)
        return ValueType(layout, 1) if is_layout(layout) else HandleType(layout)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if isinstance(function, HandleType):
            answer = layout_of(get_args(function.layout)[1])
            return typing.signature(ValueType(answer, self.lane_target.width), *arguments, recvr=function)
        if isinstance(function, Hashable) and function in RULES:
            function = self.resolve_value_type(function)
        if isinstance(function, Operation):
            return function.get_call_type(self, arguments, keywords)
        return super().resolve_function_type(function, arguments, keywords)

    def call_signature(self, subject: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        key = subject, arguments, tuple(keywords.items())
        if key not in self._signatures:
            try:
                signature = self._bind(subject, arguments, keywords)
                self._signatures[key] = signature.replace(return_type=self._result_of(subject, signature))
            except TypeError as error:
                raise TypingError(f"{subject.__name__}{arguments}: {error}") from error
        return self._signatures[key]

    def _bind(self, subject: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """A signature with keywords and defaults put in their places, and no result yet."""
        python = None
        if subject is replace:
            names = ["record", *keywords]
            python = inspect.Signature(
                [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in names]
            )
        elif isinstance(subject, Kernel) or is_layout(subject):
            python = inspect.signature(subject)
        if python is not None:
            given = python.bind(*arguments, **keywords).arguments
            arguments = tuple(
                given[name] if name in given else self.resolve_value_type(parameter.default)
                for name, parameter in python.parameters.items()
            )
        single = ValueType(Kind.FLOAT, 1)
        arguments = tuple(
            single if isinstance(a, types.Float) and _is_compiled(subject) else types.unliteral(a)
            for a in arguments
        )
        return typing.signature(types.none, *arguments).replace(pysig=python)

    def _result_of(self, subject: Any, signature: Any) -> types.Type:
        if _is_compiled(subject):
            return self._result_type(subject, signature.args)
        inputs = [default_manager[argument].get_value_type() for argument in signature.args]
        scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), inputs), "scratch")
        emit = Emitter(ir.IRBuilder(scratch.append_basic_block()), self.lane_target)
        return type_of(_run_rule(emit, subject, signature, list(scratch.args)))


class LoweringContext(cpu.CPUContext):
    def __init__(self, typing_context: TypingContext, declare: Callable[[Kernel, Any], ir.Function]) -> None:
        super().__init__(typing_context)
        self.lane_target, self._declare = typing_context.lane_target, declare
        self.enable_nrt = False
        self.error_model = callconv.create_error_model("numpy", self)

    def load_additional_registries(self) -> None:
        """Kernels need integers, ranges and tuples. Skipping NumPy's implementations saves start-up time."""
        from numba.core.imputils import builtin_registry
        from numba.cpython import builtins, iterators, numbers, rangeobj, tupleobj  # noqa: F401

        self.install_registry(builtin_registry)

    def _emitter(self, builder: ir.IRBuilder) -> Emitter:
        return Emitter(builder, self.lane_target)

    def get_function(self, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        if isinstance(function, HandleType):
            return partial(self._call_plugin, function, signature)
        if not isinstance(function, Operation):
            return super().get_function(function, signature, _firstcall)
        if function.defers(signature.args):
            return super().get_function(function.for_plain_numbers, signature, _firstcall)
        return partial(self._call, function.subject, signature)

    def _call(
        self, subject: Any, signature: Any, builder: ir.IRBuilder, values: Any, loc: Any = None
    ) -> ir.Value:
        if _is_compiled(subject):
            callee = self._declare(subject, signature.args)
            return self.call_conv.call_function(
                builder, callee, signature.return_type, signature.args, values
            )[1]
        return pack(builder, _run_rule(self._emitter(builder), subject, signature, values))

    def _call_plugin(
        self, plugin: Any, signature: Any, builder: ir.IRBuilder, values: Any, loc: Any
    ) -> ir.Value:
        operands: Any = [
            unpack(builder, *pair) for pair in zip((plugin, *signature.args), values, strict=True)
        ]
        return pack(builder, access.call_plugin(self._emitter(builder), *operands))

    def get_getattr(self, owner: types.Type, name: str) -> Any:
        if not isinstance(owner, OURS):
            return super().get_getattr(owner, name)

        def attribute(
            context: Any, builder: ir.IRBuilder, owner: Any, value: ir.Value, name: str
        ) -> ir.Value:
            operand = unpack(builder, owner, value)
            if isinstance(operand, Value):
                return pack(builder, arithmetic.fields_of(operand)[name])
            return pack(builder, access.member(self._emitter(builder), operand, name))

        return attribute

    def get_constant_generic(self, builder: ir.IRBuilder, numba_type: types.Type, value: Any) -> ir.Value:
        if not isinstance(numba_type, ValueType):
            return super().get_constant_generic(builder, numba_type, value)
        pairs = zip(kinds(numba_type.layout), numbers(value), strict=True)
        parts = [
            ELEMENTS[kind](float(number) if kind is Kind.FLOAT else int(number)) for kind, number in pairs
        ]
        constant = Value(numba_type.layout, 1, parts)
        return pack(builder, self._emitter(builder).cast(constant, numba_type.layout, numba_type.width))

    def cast(
        self, builder: ir.IRBuilder, value: ir.Value, source: types.Type, wanted: types.Type
    ) -> ir.Value:
        if source == wanted or not (isinstance(source, ValueType) or isinstance(wanted, ValueType)):
            return super().cast(builder, value, source, wanted)
        operand: Any = unpack(builder, source, value)
        if isinstance(wanted, ValueType):
            return pack(builder, self._emitter(builder).cast(operand, wanted.layout, wanted.width))
        return super().cast(builder, self._emitter(builder).index(operand), types.int64, wanted)
