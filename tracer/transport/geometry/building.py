"""Builds a wide bounding volume hierarchy, top down, by the binned surface area heuristic (Wald 2007)."""

from dataclasses import dataclass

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

BINS = 16
MAX_HEURISTIC_LEVEL = 20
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
    node_width: Int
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
def _half_area(box: Box) -> Float:
    size = box.upper - box.lower
    return size.x * size.y + size.y * size.z + size.z * size.x


@kernel
def _cost(builder: Builder, box: Box, count: Int) -> Float:
    """A leaf costs the same however full it is."""
    return _half_area(box) * to_float((count + builder.leaf_size - 1) // builder.leaf_size)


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
            box, count = (
                _merged(box, builder.bins[first + BINS - step]),
                count + builder.bin_counts[first + BINS - step],
            )
            builder.costs_above[BINS - step] = _cost(builder, box, count)
        box, count, along = EMPTY, to_int(0), Vec3(axis == 0, axis == 1, axis == 2)
        for edge in range(1, BINS):
            box, count = (
                _merged(box, builder.bins[first + edge - 1]),
                count + builder.bin_counts[first + edge - 1],
            )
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
        builder.boxes[item], builder.order[item] = builder.boxes[boundary], builder.order[boundary]
        builder.boxes[boundary], builder.order[boundary] = box, number
        boundary += int(to_int(dot(box.lower + box.upper, split.axis) + split.shift < split.bin))
    below = boundary - span.start
    return select((below == 0) | (below == span.count), span.count >> 1, below)


@kernel
def _open(builder: Builder, parent: Span, first: int) -> int:
    """Keep splitting the largest child until the node is full (Wald et al. 2008). Returns how many it has."""
    builder.spans[first] = replace(parent, level=parent.level + 1)
    for end in range(first + 1, first + builder.node_width):
        chosen, widest = -1, to_float(-1)
        for child in range(first, end):
            candidate = builder.spans[child]
            if candidate.count > builder.leaf_size and _half_area(candidate.box) > widest:
                chosen, widest = child, _half_area(candidate.box)
        if chosen < 0:
            return end - first
        span = builder.spans[chosen]
        below = _partition(builder, span)
        builder.spans[chosen] = _span(builder, span.start, below, span.level)
        builder.spans[end] = _span(builder, span.start + below, span.count - below, span.level)
    return int(builder.node_width)


@kernel
def build_hierarchy(builder: Builder) -> None:
    builder.spans[0] = _span(builder, to_int(0), to_int(len(builder.order)), to_int(0))
    current, count = 0, 1
    while current < count:
        span = builder.spans[current]
        if current == 0 or span.count > builder.leaf_size:
            children = _open(builder, span, count)
            builder.spans[current] = replace(span, first_child=count, children=children)
            count += children
        current += 1
    builder.span_count[0] = count


@dataclass(frozen=True)
class Hierarchy:
    spans: np.ndarray
    """Rows of `Span`, the root first."""
    order: np.ndarray
    """The items, arranged so that every span is a range."""

    @property
    def levels(self) -> int:
        return int(self.spans["level"].max())

    def crowding(self, leaf_cost: float = 1.0) -> float:
        """The most boxes that a random line through any large node can expect to meet (Cauchy's formula)."""
        spans = self.spans
        x, y, z = (spans["box"]["upper"].astype(float) - spans["box"]["lower"]).T
        area = x * y + y * z + z * x
        beneath = np.where(spans["children"] > 0, area, area * leaf_cost)
        for level in reversed(range(self.levels)):
            parents = np.flatnonzero((spans["level"] == level) & (spans["children"] > 0))
            beneath[parents] += np.add.reduceat(
                beneath * (spans["level"] == level + 1), spans["first_child"][parents]
            )
        return float((beneath / np.maximum(area, 1e-60))[spans["count"] >= len(self.order) // 2].max())


def build(boxes: Table[Box], node_width: int, leaf_size: int) -> Hierarchy:
    """`boxes` is used as scratch space."""
    builder = Builder(
        boxes=boxes,
        order=Table(np.arange(len(boxes), dtype=np.int32)),
        spans=Table.zeros(Span, 2 * len(boxes) + 1),  # The worst case. Untouched pages cost nothing.
        span_count=Table.zeros(Int, 1),
        bins=Table.zeros(Box, 3 * BINS),
        bin_counts=Table.zeros(Int, 3 * BINS),
        costs_above=Table.zeros(Float, BINS),
        node_width=node_width,
        leaf_size=leaf_size,
    )
    launch(build_hierarchy, builder)
    return Hierarchy(builder.spans.array[: builder.span_count.array[0]].copy(), builder.order.array)
