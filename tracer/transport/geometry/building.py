"""Builds a binary bounding volume hierarchy, top down, by the binned surface area heuristic (Wald 2007)."""

import numpy as np

from tracer.lanes import (
    INFINITY,
    Bundle,
    Float,
    Int,
    Record,
    Table,
    Vec3,
    clamp,
    dot,
    kernel,
    launch,
    maximum,
    minimum,
    replace,
    routine,
    select,
    to_float,
    to_int,
)

BINS = 32
NOTICEABLE = 1e-4
"""A range with this share of the root's area is split to the end, since smaller leaves may pay there."""
MAX_HEURISTIC_LEVEL = 64
"""Below this level ranges are simply halved, so that no input makes the tree arbitrarily deep."""


class Box(Record):
    """Laid out as two groups of four, so that merging boxes takes two vector instructions."""

    lower: Vec3
    lower_padding: Float
    upper: Vec3
    upper_padding: Float


EMPTY = Box(Vec3(INFINITY, INFINITY, INFINITY), 0.0, Vec3(-INFINITY, -INFINITY, -INFINITY), 0.0)


class Span(Record):
    """A range of the items: a leaf, or a node whose children are consecutive spans."""

    box: Box
    start: Int
    count: Int
    level: Int
    first_child: Int = 0
    children: Int = 0


class Split(Record):
    axis: Vec3
    """Maps the sum of an item's corners to its bin, together with `shift`."""
    shift: Float
    bin: Int
    cost: Float


class Builder(Bundle):
    boxes: Table[Box]
    order: Table[Int]
    spans: Table[Span]
    span_count: Table[Int]
    bins: Table[Box]
    bin_counts: Table[Int]
    costs_above: Table[Float]
    leaf_size: Int


@kernel
def _merged(a: Box, b: Box) -> Box:
    return Box(
        minimum(a.lower, b.lower),
        minimum(a.lower_padding, b.lower_padding),
        maximum(a.upper, b.upper),
        maximum(a.upper_padding, b.upper_padding),
    )


@kernel
def half_area(box: Box) -> Float:
    size = box.upper - box.lower
    return size.x * size.y + size.y * size.z + size.z * size.x


@kernel
def _cost(builder: Builder, box: Box, count: Int) -> Float:
    """A leaf costs the same however full it is."""
    return half_area(box) * to_float((count + builder.leaf_size - 1) // builder.leaf_size)


@routine
def _span(builder: Builder, start: Int, count: Int, level: Int) -> Span:
    box = EMPTY
    for item in range(start, start + count):
        box = _merged(box, builder.boxes[item])
    return Span(box, start, count, level)


@kernel
def _bin_of(position: Float) -> int:
    return int(to_int(clamp(position, 0.0, BINS - 1.0)))


@kernel
def _add_to_bin(builder: Builder, index: int, box: Box) -> None:
    builder.bins[index] = _merged(builder.bins[index], box)
    builder.bin_counts[index] += 1


@kernel
def _best_split(builder: Builder, span: Span) -> Split:
    low, high = EMPTY.lower, EMPTY.upper
    for item in range(span.start, span.start + span.count):
        centre = builder.boxes[item].lower + builder.boxes[item].upper
        low, high = minimum(low, centre), maximum(high, centre)
    scale = minimum(BINS / (high - low), 1e25)
    shift = -low * scale

    for index in range(3 * BINS):
        builder.bins[index], builder.bin_counts[index] = EMPTY, 0
    for item in range(span.start, span.start + span.count):
        box = builder.boxes[item]
        position = (box.lower + box.upper) * scale + shift
        _add_to_bin(builder, _bin_of(position.x), box)
        _add_to_bin(builder, _bin_of(position.y) + BINS, box)
        _add_to_bin(builder, _bin_of(position.z) + 2 * BINS, box)

    best = Split(Vec3(0, 0, 0), 0.0, 0, INFINITY)
    for axis in range(3):
        first, box, count = axis * BINS, EMPTY, to_int(0)
        for step in range(1, BINS):
            box = _merged(box, builder.bins[first + BINS - step])
            count = count + builder.bin_counts[first + BINS - step]
            builder.costs_above[BINS - step] = _cost(builder, box, count)
        box, count, along = EMPTY, to_int(0), Vec3(axis == 0, axis == 1, axis == 2)
        for edge in range(1, BINS):
            box = _merged(box, builder.bins[first + edge - 1])
            count = count + builder.bin_counts[first + edge - 1]
            cost = _cost(builder, box, count) + builder.costs_above[edge]  # NaN if a side is empty.
            best = select(cost < best.cost, Split(along * scale, dot(along, shift), edge, cost), best)
    return best


@kernel
def _partition(builder: Builder, span: Span) -> Int:
    """Reorder the span's items into two groups, and return the size of the first."""
    if span.level > MAX_HEURISTIC_LEVEL:
        return span.count >> 1
    split, boundary = _best_split(builder, span), int(span.start)
    for item in range(span.start, span.start + span.count):
        box, number = builder.boxes[item], builder.order[item]
        builder.boxes[item] = builder.boxes[boundary]
        builder.order[item] = builder.order[boundary]
        builder.boxes[boundary], builder.order[boundary] = box, number
        boundary += int(to_int(dot(box.lower + box.upper, split.axis) + split.shift < split.bin))
    below = boundary - span.start
    return select((below == 0) | (below == span.count), span.count >> 1, below)


@kernel
def build_binary_tree(builder: Builder) -> None:
    root = builder.spans[0] = _span(builder, to_int(0), to_int(len(builder.order)), to_int(0))
    current, count = 0, 1
    while current < count:
        span = builder.spans[current]
        is_large = half_area(span.box) > NOTICEABLE * half_area(root.box)
        if span.count > select(is_large, 1, builder.leaf_size):
            below = _partition(builder, span)
            builder.spans[count] = _span(builder, span.start, below, span.level + 1)
            builder.spans[count + 1] = _span(builder, span.start + below, span.count - below, span.level + 1)
            builder.spans[current] = replace(span, first_child=count, children=2)
            count += 2
        current += 1
    builder.span_count[0] = count


def binary_tree(boxes: Table[Box], leaf_size: int) -> tuple[Table[Span], np.ndarray]:
    """The spans, parents first, and the order of the items. `boxes` is used as scratch space."""
    builder = Builder(
        boxes=boxes,
        order=Table(np.arange(len(boxes), dtype=np.int32)),
        spans=Table.zeros(Span, 2 * len(boxes)),  # The worst case. Untouched pages cost nothing.
        span_count=Table.zeros(Int, 1),
        bins=Table.zeros(Box, 3 * BINS),
        bin_counts=Table.zeros(Int, 3 * BINS),
        costs_above=Table.zeros(Float, BINS),
        leaf_size=leaf_size,
    )
    launch(build_binary_tree, builder)
    return Table(builder.spans.array[: builder.span_count.array[0]]), builder.order.array
