"""Lane operations against NumPy and SciPy, at every width."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from tracer import lanes
from tracer.lanes import (
    Bundle,
    Float,
    Int,
    Mask,
    Plugin,
    Queue,
    Record,
    Table,
    UInt,
    Vec2,
    Vec3,
    apply,
    kernel,
)

RNG = np.random.default_rng(0)


@pytest.fixture(params=[1, 4, 8, 16])
def target(request):
    return replace(lanes.current_target(), width=request.param)


@pytest.mark.parametrize(
    ("function", "truth", "inputs", "relative", "absolute"),
    [
        (lanes.exp, np.exp, np.linspace(-80, 80, 9999), 3e-7, 0),
        (lanes.log, np.log, np.geomspace(1e-30, 1e30, 9999), 3e-7, 1e-7),
        (lanes.erf, special.erf, np.linspace(-6, 6, 9999), 0, 6e-7),
        (lanes.inverse_erf, special.erfinv, np.linspace(-0.999999, 0.999999, 9999), 1e-6, 0),
    ],
)
def test_elementary_functions(function, truth, inputs, relative, absolute):
    inputs = inputs.astype(np.float32)
    np.testing.assert_allclose(apply(function, inputs), truth(inputs.astype(float)), relative, absolute)


def test_angles(target):
    turns = np.linspace(-2, 2, 9999, dtype=np.float32)
    point = apply(lanes.unit_circle, turns, target=target)
    np.testing.assert_allclose(point.x + 1j * point.y, np.exp(2j * np.pi * turns.astype(float)), atol=2e-7)
    y, x = RNG.normal(size=(2, 9999)).astype(np.float32)
    np.testing.assert_allclose(apply(lanes.atan2, y, x, target=target), np.arctan2(y, x), atol=5e-7)


@kernel
def mix_integers(a: UInt, b: UInt) -> UInt:
    return lanes.reverse_bits(lanes.reverse_bits(a * 0x9E3779B9 >> 3)) ^ (a // b + a % b)


def test_unsigned_integers_wrap_and_divide_exactly(target):
    a = RNG.integers(0, 2**32, 999, np.uint32)
    b = (RNG.integers(0, 2**32, 999, np.uint32) >> RNG.integers(0, 32, 999, np.uint32)) | 1
    expected = (a * np.uint32(0x9E3779B9) >> 3) ^ (a // b + a % b)
    np.testing.assert_array_equal(apply(mix_integers, a, b, target=target), expected)


class Row(Record):
    position: Vec3
    flag: Mask
    uv: Vec2
    number: Int = 7


@kernel
def fetch(table: Table[Row], index: Int) -> Row:
    return lanes.replace(table[index], uv=table[index].uv * 2)


def test_gathers_match_numpy_and_stay_in_bounds(target):
    table = Table.of(Row, [Row(Vec3(n, -n, 0.5), n % 2, Vec2(n, 1), n * n) for n in range(50)])
    index = np.append(RNG.integers(0, 50, 100), [-1, 50, 2**31 - 1])
    rows, expected = apply(fetch, table, index, target=target), np.append(index[:100], [49] * 3)
    np.testing.assert_array_equal(
        [rows.position.y, rows.flag, rows.uv.x, rows.number],
        [-expected, expected % 2, 2 * expected, expected**2],
    )


class Work(Bundle):
    queue: Queue[Row]
    output: Table[Row]
    scale: Plugin[Float, Float]


class Factor(Bundle):
    factor: Float


@kernel
def scale_by(data: Factor, x: Float) -> Float:
    return data.factor * x


@kernel
def keep_multiples_of_three(work: Work) -> None:
    count = 0
    for start in range(0, 100, lanes.lane_count()):
        n = start + lanes.lane_index()
        row = Row(Vec3(n, 0, work.scale(n)), n > 50, uv=Vec2(1, 2))
        count = lanes.push(work.queue, count, row, (n < 100) & (n % 3 == 0))
    for start in range(0, count, lanes.lane_count()):
        n = start + lanes.lane_index()
        lanes.store_rows(work.output, n, lanes.batch_at(work.queue, start), n < count)


def test_push_scatter_and_plugins(target):
    work = Work(Queue.zeros(Row, 100), Table.zeros(Row, 40), Plugin(scale_by, Factor(0.5)))
    lanes.launch(keep_multiples_of_three, work, target=target)
    kept = np.arange(0, 100, 3)
    np.testing.assert_array_equal(work.output.array["position"][:34], np.outer(kept, [1, 0, 0.5]))
    np.testing.assert_array_equal(work.output.array["flag"][:34], kept > 50)
    np.testing.assert_array_equal(work.output.array["number"], [7] * 34 + [0] * 6)
