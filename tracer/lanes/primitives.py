"""The operations that kernels use besides Python's operators. `backend` holds their instructions."""

# mypy: disable-error-code="empty-body"

from typing import Any

from tracer.lanes.containers import Queue, Table
from tracer.lanes.kernel import primitive
from tracer.lanes.values import Double, Float, Int, Mask, UInt

# Lane by lane. Given a vector or record, these act on each of its numbers.


@primitive
def select(mask: Mask, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `mask` holds, and `no` in the others."""


@primitive
def minimum(a: Any, b: Any) -> Any:
    """The smaller value; `b` if either is NaN."""


@primitive
def maximum(a: Any, b: Any) -> Any:
    """The larger value; `b` if either is NaN."""


@primitive
def sqrt(x: Any) -> Any:
    """The square root."""


@primitive
def floor(x: Any) -> Any:
    """The largest whole number not above `x`, as a float."""


@primitive
def copysign(magnitude: Any, sign: Any) -> Any:
    """`magnitude` with the sign bit of `sign`."""


@primitive
def fused_multiply_add(a: Float, b: Float, c: Float) -> Float:
    """`a * b + c`, in one instruction wherever the machine has it."""


@primitive
def rounded_product(a: Float, b: Float) -> Float:
    """`a * b`, never fused with a following sum, for tests that must be exactly antisymmetric."""


@primitive
def to_float(x: Any) -> Float:
    """The nearest float32."""


@primitive
def to_double(x: Any) -> Double:
    """The same number as a float64."""


@primitive
def to_int(x: Any) -> Int:
    """Truncate a float towards zero (out of range gives some integer), or reinterpret an integer."""


@primitive
def to_uint(x: Any) -> UInt:
    """Reinterpret an integer as unsigned."""


@primitive
def bits_of(x: Float) -> UInt:
    """The bit pattern of a float."""


@primitive
def from_bits(bits: UInt) -> Float:
    """The float with this bit pattern."""


@primitive
def multiply_high(a: UInt, b: UInt) -> UInt:
    """The upper 32 bits of the product. It maps random bits `a` evenly to 0 .. b - 1."""


@primitive
def reverse_bits(x: UInt) -> UInt:
    """Mirror the 32 bits."""


@primitive
def leading_zeros(x: UInt) -> UInt:
    """The number of zero bits above the highest one bit."""


@primitive
def replace(record: Any, **changes: Any) -> Any:
    """A copy of `record` with some fields changed."""


# Across lanes. The built-in `any` and `all` belong here too.


@primitive
def lane_count() -> int:
    """How many paths run side by side."""


@primitive
def lane_index() -> Int:
    """0, 1, 2, ... across the lanes."""


@primitive
def node_index() -> Int:
    """0, 1, 2, ... across the values of one entry of `Blocks`."""


@primitive
def lane(value: Any, index: Int) -> Any:
    """The value in one lane, as a uniform."""


@primitive
def first_lane(mask: Mask) -> Int:
    """The index of the first lane where `mask` holds; some valid lane if it holds in none."""


@primitive
def lowest(x: Any) -> Any:
    """The smallest value in any lane, as a uniform. Floats must not be negative."""


# Memory. Indexing and `len` belong here too.


@primitive
def push(queue: Queue[Any], count: Int, value: Any, mask: Mask) -> Int:
    """Append the masked lanes, in order, after the first `count` entries. Returns the new count."""


@primitive
def batch_at(queue: Queue[Any], start: Int) -> Any:
    """`lane_count()` consecutive entries."""


@primitive
def store_batch(queue: Queue[Any], start: Int, value: Any) -> None:
    """Overwrite `lane_count()` consecutive entries."""


@primitive
def store_rows(table: Table[Any], index: Int, value: Any, mask: Mask) -> None:
    """Write one row for each masked lane. The indices of those lanes are trusted."""


@primitive
def prefetch(container: Any, index: Int) -> None:
    """Start fetching one row of a table, or one entry of `Blocks`, into the cache."""
