"""The containers through which Python hands data to kernels. Kernels never allocate."""

import itertools
import math
import mmap
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar, dataclass_transform

import numpy as np

from tracer.lanes.digests import digest_of
from tracer.lanes.kernel import Kernel
from tracer.lanes.values import STORAGE, dotted_names, kinds, layout_of, make_frozen, row_dtype

T = TypeVar("T")
Answer = TypeVar("Answer")

CACHE_LINE, HUGE_PAGE = 64, 1 << 21
QUEUE_LENGTH = (1 << 17) + 80
"""All queues are this long, so that their fields lie at constant offsets. An odd number of cache lines keeps
the fields of one batch out of each other's cache sets."""
QUEUE_CAPACITY = QUEUE_LENGTH - CACHE_LINE
"""Less than the length, because `push` writes a whole vector past the end."""
_queue_starts = itertools.count(0, 23 * CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that a full vector never straddles two.

    Large ones start on a huge page, which NumPy asks the system for once an array spans two of them.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    alignment = HUGE_PAGE if size > HUGE_PAGE // 8 else CACHE_LINE
    raw = np.zeros(size + 2 * alignment, np.uint8)
    return np.ndarray(shape, dtype, raw.data, -raw.ctypes.data % alignment)


class Container(Generic[T]):
    """A contiguous NumPy array with one of the three arrangements below."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = np.ascontiguousarray(array)

    def __len__(self) -> int:
        return len(self.array)

    def __getstate__(self) -> tuple[np.ndarray, bool]:
        return self.array, self.array.flags.writeable

    def __setstate__(self, state: tuple[np.ndarray, bool]) -> None:
        """Pickling keeps neither the alignment nor the promise not to change."""
        self.array = aligned_zeros(state[0].shape, state[0].dtype)
        self.array[...], self.array.flags.writeable = state

    if TYPE_CHECKING:

        def __getitem__(self, index: Any) -> T: ...
        def __setitem__(self, index: Any, value: T) -> None: ...


class Table(Container[T]):
    """Rows of values, for random access: `table[index]` fetches one row for each lane.

    A lane's index is clamped to the table, so idle lanes and bad input cannot read out of bounds.
    A plain Python int, such as a loop counter or `int(index)`, is trusted.
    """

    @staticmethod
    def zeros(layout: Any, length: int) -> "Table[Any]":
        return Table(aligned_zeros((length,), row_dtype(layout_of(layout))))

    @staticmethod
    def of(layout: Any, values: Iterable[Any]) -> "Table[Any]":
        """From records."""
        rows = list(map(attrgetter(*dotted_names(layout)), values))
        table = Table.zeros(layout, len(rows))
        if rows:
            table.array.reshape(-1).view([("", STORAGE[kind]) for kind in kinds(layout)])[:] = rows
        return table.frozen()

    def frozen(self) -> "Table[T]":
        """Promise that the table will not change. One that fits in a vector is then far faster to read."""
        self.array.flags.writeable = False
        return self


class Queue(Container[T]):
    """Values stored field by field, for streaming: see `push`, `batch_at` and `store_batch`."""

    @staticmethod
    def zeros(layout: Any, capacity: int) -> "Queue[Any]":
        if capacity > QUEUE_CAPACITY:
            raise ValueError(f"a queue cannot hold {capacity} entries")
        fields = len(kinds(layout_of(layout)))
        # Fresh pages from the system cost nothing until they are touched.
        pages = mmap.mmap(-1, fields * QUEUE_LENGTH * 4 + mmap.PAGESIZE)
        # A load waits for any earlier store at the same offset in its page, so queues start staggered.
        return Queue(np.ndarray((fields, QUEUE_LENGTH), np.int32, pages, next(_queue_starts) % mmap.PAGESIZE))

    def __len__(self) -> int:
        return QUEUE_LENGTH


class Blocks(Container[T]):
    """Groups of `Target.node_width` values: `blocks[index]` is a whole group, one value in each lane."""

    @staticmethod
    def zeros(layout: Any, length: int, width: int) -> "Blocks[Any]":
        return Blocks(aligned_zeros((length, len(kinds(layout_of(layout))), width), np.float32))


@dataclass_transform(frozen_default=True)
class Bundle:
    """Base of groups of containers and uniform settings. Kernels receive bundles by reference."""

    def __init_subclass__(cls) -> None:
        make_frozen(cls)


@dataclass(frozen=True)
class Plugin(Generic[T, Answer]):
    """A kernel `(data, question) -> answer` bound to its data.

    It is compiled on its own and called through a pointer, so swapping it does not recompile its caller.
    """

    kernel: Kernel
    data: Bundle
    digest: str = field(init=False)
    """Of the kernel, with the values that its globals had when it was bound."""

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError("a Plugin takes a function marked @kernel, and its data")
        object.__setattr__(self, "digest", digest_of(self.kernel))

    if TYPE_CHECKING:

        def __call__(self, question: T) -> Answer: ...
