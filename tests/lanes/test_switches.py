"""A switch is settled when a kernel is compiled."""

import numpy as np
import pytest

from tracer import lanes
from tracer.lanes import Bundle, Float, Queue, Record, Switch, Vec2, apply, current_target, kernel

DOUBLING, EXTRA = Switch("doubling"), Switch("extra")


@kernel
def doubled(x: Float) -> Float:
    if DOUBLING:
        return 2 * x
    return x


@kernel
def switched(x: Float) -> Float:
    if EXTRA and any(x > 0):
        x += 100
    return doubled(x) + lanes.select((x > 0) & EXTRA, 0.5, 0.0)


@pytest.mark.parametrize(
    ("switches", "expected"), [([], 1), ([DOUBLING], 2), ([EXTRA], 101.5), ([EXTRA, DOUBLING], 202.5)]
)
def test_each_setting_has_code_of_its_own(switches, expected):
    assert apply(switched, np.ones(1), target=current_target().with_switches(switches)) == expected


@kernel
def wrong_if_on(x: Float) -> Float:
    if EXTRA:
        return x.no_such_field
    return x


def test_a_branch_that_is_off_is_not_even_typed():
    assert apply(wrong_if_on, np.ones(1)) == 1
    with pytest.raises(Exception, match="no_such_field"):
        apply(wrong_if_on, np.ones(1), target=current_target().with_switches([EXTRA]))


class Parcel(Record):
    first: Float
    extra: Vec2 = EXTRA.field(Vec2(0, 0))
    last: Float = 0.0


class Post(Bundle):
    pushed: Queue[Parcel]
    stored: Queue[Parcel]


@kernel
def posted(post: Post, parcel: Parcel) -> Parcel:
    lanes.push(post.pushed, 0, parcel, parcel.first >= 0)
    lanes.store_batch(post.stored, 0, lanes.batch_at(post.pushed, 0))
    return lanes.batch_at(post.stored, 0)


@pytest.mark.parametrize("is_on", [False, True])
def test_queues_carry_a_field_only_while_its_switch_is_on(is_on):
    x, post = np.arange(16.0), Post(Queue.zeros(Parcel, 16), Queue.zeros(Parcel, 16))
    target = current_target().with_switches([EXTRA] * is_on)
    got = apply(posted, post, Parcel(x, Vec2(x + 1, x + 2), x + 3), target=target)
    np.testing.assert_array_equal([got.first, got.last], [x, x + 3])
    np.testing.assert_array_equal([got.extra.x, got.extra.y], np.array([x + 1, x + 2]) * is_on)
