"""From an entry kernel to an optimised LLVM module.

Numba's default pipeline optimises every callee again at each call level. Here Numba types and lowers all
kernels into one module, and LLVM optimises it once.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils, compiler, funcdesc, lowering, postproc, typed_passes, types, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.targetconfig import ConfigStack

from tracer.lanes.backend import access
from tracer.lanes.backend.contexts import LoweringContext, TypingContext
from tracer.lanes.backend.emitter import Emitter
from tracer.lanes.backend.pruning import prune
from tracer.lanes.backend.types import I32, I64, POINTER, Handle, Value, pack, type_of, unpack
from tracer.lanes.convention import ENTRY_SYMBOL, signature
from tracer.lanes.digests import digest_of
from tracer.lanes.kernel import Kernel
from tracer.lanes.target import Target
from tracer.lanes.values import Thread, is_layout, row_dtype

READING = (untyped_passes.ExtractByteCode, untyped_passes.TranslateByteCode, untyped_passes.FixupArgs)
TYPING = (
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
)


class _Lower(lowering.Lower):
    """Numba's lowering, less the Python objects that kernels never have."""

    def emit_environment_object(self) -> None:
        pass

    def incref(self, numba_type: types.Type, value: ir.Value) -> None:
        pass

    decref = incref


class _Program:
    """Stands in for Numba's code library: all functions go into one module."""

    def __init__(self) -> None:
        self.module = ir.Module()
        self.functions: dict[Any, ir.Function] = {}
        self.pending: list[tuple[Kernel, Any, Any]] = []

    def create_ir_module(self, name: str) -> ir.Module:
        return self.module


@contextmanager
def _every_batch(emit: Emitter, batches: ir.Value) -> Iterator[ir.Value]:
    with cgutils.for_range(emit.builder, batches) as loop:
        yield loop.index


@contextmanager
def _own_batch(emit: Emitter, batches: ir.Value) -> Iterator[ir.Value]:
    """On a GPU each thread runs one batch, and the last block may have threads to spare."""
    builder = emit.builder
    block, size, within = (
        emit.intrinsic(f"nvvm.read.ptx.sreg.{name}.x", I32, overloaded=False)
        for name in ("ctaid", "ntid", "tid")
    )
    batch = builder.zext(builder.add(builder.mul(block, size), within), I64)
    with builder.if_then(builder.icmp_unsigned("<", batch, batches)):
        yield batch


def _question(plugin: Kernel) -> Any:
    (_, question), _ = signature(plugin)
    return question


class _Compiler:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.typing = TypingContext(target, lambda *call: self._typed(*call).return_type)
        self.lowering = LoweringContext(self.typing, self._declare)
        self.typing.refresh()
        self.lowering.refresh()
        self._states: dict[Any, Any] = {}
        self._digests: dict[Kernel, str] = {}
        self._program = _Program()

    def is_current(self) -> bool:
        """Typing a kernel fixes the globals that it reads, and they may have changed since."""
        return all(digest_of(kernel) == digest for kernel, digest in self._digests.items())

    def _typed(self, kernel: Kernel, arguments: tuple[types.Type, ...]) -> Any:
        if (kernel, arguments) not in self._states:
            self._digests[kernel] = digest_of(kernel)
            state = compiler.StateDict(
                typingctx=self.typing,
                targetctx=self.lowering,
                func_id=compiler.bytecode.FunctionIdentity.from_function(kernel.function),
                args=arguments,
                flags=compiler.Flags(),
                status=compiler._CompileStatus(can_fallback=False),
                locals={},
                metadata={},
                return_type=None,
            )
            for step in READING:
                step().run_pass(state)
            prune(state.func_ir, self.target.switches)
            for step in TYPING:
                step().run_pass(state)
            postproc.PostProcessor(state.func_ir).run()
            self._states[kernel, arguments] = state
        return self._states[kernel, arguments]

    def _declare(self, kernel: Kernel, arguments: tuple[types.Type, ...]) -> ir.Function:
        """The LLVM function for one specialisation of a kernel. Its body is written later."""
        program = self._program
        if (kernel, arguments) not in program.functions:
            state = self._typed(kernel, arguments)
            name = f"{kernel.function.__name__}.{len(program.functions)}"
            descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
                state.func_ir,
                state.typemap,
                state.return_type,
                state.calltypes,
                lambda *a, **k: name,
                inline=False,
                noalias=False,
                abi_tags=(),
            )
            program.functions[kernel, arguments] = self.lowering.declare_function(program.module, descriptor)
            program.pending.append((kernel, state, descriptor))
        return program.functions[kernel, arguments]

    def _write_entry(self, kernel: Kernel, name: str, is_launched: bool) -> ir.Function:
        """Lane arguments and the result are arrays of batches; everything else is a reference."""
        entry = ir.Function(self._program.module, access.ENTRY_TYPE, name)
        builder = ir.IRBuilder(entry.append_basic_block())
        emit, width = Emitter(builder, self.target), self.target.width
        addresses, batches = entry.args
        parameters, result = signature(kernel)

        def locate(position: int, layout: Any, batch: ir.Value) -> ir.Value:
            address = emit.load(emit.offset(addresses, position * access.ADDRESS), POINTER)
            step = row_dtype(layout).itemsize * width if is_layout(layout) else 0
            return emit.offset(address, builder.mul(batch, I64(step)))

        def operand(position: int, layout: Any, batch: ir.Value) -> Value | Handle:
            if layout is Thread:
                return Value(Thread, 1, [builder.trunc(batch, I32), builder.trunc(batches, I32)])
            at = locate(position, layout, batch)
            return access.read(emit, at, layout, width) if is_layout(layout) else Handle(layout, at)

        with (_own_batch if is_launched and self.target.is_gpu else _every_batch)(emit, batches) as batch:
            operands = [operand(position, layout, batch) for position, layout in enumerate(parameters)]
            arguments = tuple(map(type_of, operands))
            returned = self._typed(kernel, arguments).return_type
            _, value = self.lowering.call_conv.call_function(
                builder,
                self._declare(kernel, arguments),
                returned,
                arguments,
                [pack(builder, o) for o in operands],
            )
            if result is not None:
                answer: Any = unpack(builder, returned, value)
                access.write(emit, locate(len(parameters), result, batch), emit.cast(answer, result, width))
        builder.ret_void()
        return entry

    def _write_dispatcher(self, question: Any, plugins: list[Kernel]) -> None:
        function = access.dispatcher(self._program.module, question)
        function.linkage = "internal"
        arguments, number = function.args
        cases = [function.append_basic_block() for _ in range(len(plugins) + 1)]
        switch = ir.IRBuilder(cases.pop(0)).switch(number, cases[0])
        for plugin, case in zip(plugins, cases, strict=True):
            entry = self._write_entry(plugin, f"plugin.{plugin.function.__name__}", is_launched=False)
            entry.linkage = "internal"
            switch.add_case(I64(plugin.number), case)
            builder = ir.IRBuilder(case)
            builder.call(entry, [arguments, I64(1)])
            builder.ret_void()

    def module_text(self, entry: Kernel, plugins: Sequence[Kernel]) -> str:
        program = self._program = _Program()
        launched = self._write_entry(entry, ENTRY_SYMBOL, is_launched=True)
        launched.calling_convention = "ptx_kernel" if self.target.is_gpu else ""
        for question in dict.fromkeys(map(_question, plugins)):
            self._write_dispatcher(question, [plugin for plugin in plugins if _question(plugin) is question])
        while program.pending:
            kernel, state, descriptor = program.pending.pop()
            lower = _Lower(self.lowering, program, descriptor, state.func_ir, metadata={})
            lower.generator_info = lower.genlower = None
            with self.lowering.push_code_library(program):
                lower.lower_normal_function(descriptor)
            lower.function.linkage = "internal"
            lower.function.attributes.add("alwaysinline" if kernel.inline else "noinline")
        return str(program.module)


_compilers: dict[Target, _Compiler] = {}


def _compiler_for(target: Target) -> _Compiler:
    if target not in _compilers or not _compilers[target].is_current():
        _compilers[target] = _Compiler(target)
    return _compilers[target]


def optimised_module(kernel: Kernel, target: Target, plugins: Sequence[Kernel] = ()) -> Any:
    """The LLVM module that exports `kernel` as `ENTRY_SYMBOL`. `target` need not be this machine."""
    with global_compiler_lock, ConfigStack().enter(compiler.Flags()):
        module = llvm.parse_assembly(_compiler_for(target).module_text(kernel, plugins))
    machine = target.machine()
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # Kernels are already vectors, and their loops are long or few.
    tuning.loop_vectorization = tuning.loop_unrolling = False
    tuning.slp_vectorization = not target.is_gpu
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def compile_program(kernel: Kernel, target: Target, plugins: Sequence[Kernel]) -> bytes:
    machine, module = target.machine(), optimised_module(kernel, target, plugins)
    return bytes(machine.emit_assembly(module).encode() if target.is_gpu else machine.emit_object(module))
