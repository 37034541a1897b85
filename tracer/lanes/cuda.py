"""Running kernels on an NVIDIA GPU, one lane to a thread. LLVM writes the PTX; the driver does the rest."""

import ctypes
import weakref
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from tracer.basics.errors import TracerError
from tracer.basics.timing import untimed
from tracer.lanes.cache import machine_code
from tracer.lanes.containers import Plugin, Table
from tracer.lanes.convention import ENTRY_SYMBOL
from tracer.lanes.kernel import Kernel
from tracer.lanes.native import Memory, Struct
from tracer.lanes.switches import Switch
from tracer.lanes.target import CUDA

try:
    from cuda.bindings import driver
except ImportError:
    raise TracerError(
        "Device cuda needs an NVIDIA GPU with its driver, and tracer's extra: pip install '.[cuda]'."
    ) from None

BLOCK = 128
"""Threads in a block. Few, because a path tracer's thread needs many registers."""
REMEDY = "Render with --device cpu instead."
ADVICE = {
    "CUDA_ERROR_NO_DEVICE": "This machine shows no NVIDIA GPU.",
    "CUDA_ERROR_OUT_OF_MEMORY": "The scene does not fit in the GPU's free memory.",
    "CUDA_ERROR_NO_BINARY_FOR_GPU": "The GPU is too old: it needs compute capability 7.5.",
    "CUDA_ERROR_INVALID_PTX": "The GPU may be too old: it needs compute capability 7.5.",
}


def _checked(status: Any, value: Any = None) -> Any:
    """Every call to the driver returns a status, and then perhaps a value."""
    if status != 0:
        raise TracerError(
            " ".join(filter(None, (f"CUDA failed with {status.name}.", ADVICE.get(status.name), REMEDY)))
        )
    return value


@cache
def _context() -> Any:
    try:
        _checked(*driver.cuInit(0))
    except RuntimeError:
        raise TracerError(f"No NVIDIA driver was found. {REMEDY}") from None
    return _checked(*driver.cuDevicePrimaryCtxRetain(_checked(*driver.cuDeviceGet(0))))


def connect() -> None:
    """Make the first visible GPU this thread's, or say why there is none."""
    _checked(*driver.cuCtxSetCurrent(_context()))


def _free(copies: dict[int, tuple[np.ndarray, int]]) -> None:
    connect()
    for _, address in copies.values():
        driver.cuMemFree(address)


class DeviceMemory(Memory):
    """Copies of arrays on the GPU, which last as long as this does."""

    def __init__(self) -> None:
        super().__init__(CUDA)
        self.plugins: dict[str, Kernel] = {}
        """By their digests."""
        self._copies: dict[int, tuple[np.ndarray, int]] = {}
        weakref.finalize(self, _free, self._copies).atexit = False

    def address_of(self, array: np.ndarray) -> int:
        if id(array) not in self._copies:
            address = int(_checked(*driver.cuMemAlloc(max(array.nbytes, 1))))
            self._copies[id(array)] = array, address
            _checked(*driver.cuMemcpyHtoD(address, array.ctypes.data, array.nbytes))
        return self._copies[id(array)][1]

    def code_of(self, plugin: Plugin[Any, Any]) -> int:
        self.plugins[plugin.digest] = plugin.kernel
        return plugin.kernel.number

    def fetch(self, table: Table[Any]) -> None:
        """Wait for the kernels, and bring back what they have written to a table."""
        _checked(
            *driver.cuMemcpyDtoH(table.array.ctypes.data, self.address_of(table.array), table.array.nbytes)
        )


class DeviceStruct(Struct):
    """A bundle, copied to the GPU."""

    memory: DeviceMemory

    def __init__(self, value: Any) -> None:
        connect()
        super().__init__(value, DeviceMemory())


@cache
def _function(kernel: Kernel, plugins: frozenset[tuple[str, Kernel]], switches: frozenset[Switch]) -> Any:
    with untimed():
        code = machine_code(kernel, CUDA.with_switches(switches), dict(plugins).values())
        module = _checked(*driver.cuModuleLoadData(code + b"\0"))
    return _checked(*driver.cuModuleGetFunction(module, ENTRY_SYMBOL.encode()))


def launch_threads(
    kernel: Kernel, threads: int, *arguments: DeviceStruct, switches: Iterable[Switch] = ()
) -> None:
    """Run `kernel(*arguments, thread)` for each `Thread`, with the arguments' plugins built in."""
    connect()
    plugins = frozenset(pair for argument in arguments for pair in argument.memory.plugins.items())
    function = _function(kernel, plugins, frozenset(switches))
    memory = DeviceMemory()
    addresses = memory.address_of(np.array([*(argument.address for argument in arguments), 0], np.uint64))
    parameters = (addresses, threads), (ctypes.c_uint64, ctypes.c_int64)
    _checked(*driver.cuLaunchKernel(function, -(-threads // BLOCK), 1, 1, BLOCK, 1, 1, 0, 0, parameters, 0))
    _checked(*driver.cuCtxSynchronize())
