"""Turns a binary tree into the cheapest wide one, by dynamic programming (Ylitie, Karras and Laine 2017)."""

from dataclasses import dataclass

import numpy as np

from tracer.lanes import INFINITY, Bundle, Float, Int, Record, Table, kernel, launch, minimum, replace, select
from tracer.transport.geometry.building import Box, Span, binary_tree, half_area

LEAF_COST = 1.7
"""The time to visit a leaf, over that for a node."""
RENT = 1e-5
"""Each node and leaf counts as this much larger, in areas of the root, for the memory that it takes."""


class Division(Record):
    share: Int
    """The slots that go to the first of two children."""
    cost: Float


class Widening(Bundle):
    binary: Table[Span]
    costs: Table[Float]
    """For each binary span and each number of slots, the least cost of its items in at most that many."""
    wide: Table[Span]
    slots: Table[Int]
    """How many slots each wide span may still be divided into."""
    wide_count: Table[Int]
    node_width: Int
    leaf_size: Int


@kernel
def _place(work: Widening, span: Int, slots: Int) -> int:
    return int(span * work.node_width + slots - 1)


@kernel
def _best_division(work: Widening, span: Span, slots: Int) -> Division:
    best = Division(slots >> 1, INFINITY)
    for share in range(1, select(span.children > 0, slots, 0)):
        first = _place(work, span.first_child, share)
        second = _place(work, span.first_child + 1, slots - share)
        cost = work.costs[first] + work.costs[second]
        best = select(cost < best.cost, Division(share, cost), best)
    return best


@kernel
def _leaf_and_node_costs(work: Widening, span: Span) -> tuple[Float, Float]:
    size = half_area(span.box) / (half_area(work.binary[0].box) + 1e-30) + RENT
    as_leaf = select(span.count <= work.leaf_size, size * LEAF_COST, INFINITY)
    return as_leaf, size + _best_division(work, span, work.node_width).cost


@kernel
def _open(work: Widening, parent: Span, first: int) -> int:
    """Write the children of a node from `first` on. Returns where they end."""
    work.wide[first], work.slots[first] = parent, work.node_width
    child, end = first, first + 1
    while child < end:
        span, slots = work.wide[child], work.slots[child]
        division = _best_division(work, span, slots)
        as_leaf, as_node = _leaf_and_node_costs(work, span)
        overfull = span.count > work.leaf_size
        if division.cost < minimum(as_leaf, as_node) or (overfull and end == first + 1):
            work.wide[child] = work.binary[span.first_child]
            work.slots[child] = division.share
            work.wide[end] = work.binary[span.first_child + 1]
            work.slots[end] = slots - division.share
            end += 1
        else:
            work.wide[child] = replace(span, level=parent.level + 1, children=overfull | (as_node < as_leaf))
            child += 1
    return end


@kernel
def widen(work: Widening) -> None:
    for number in range(len(work.binary) - 1, -1, -1):
        span = work.binary[number]
        as_leaf, as_node = _leaf_and_node_costs(work, span)
        for slots in range(1, work.node_width + 1):
            work.costs[_place(work, number, slots)] = minimum(
                minimum(as_leaf, as_node), _best_division(work, span, slots).cost
            )

    work.wide[0] = work.binary[0]
    current, count = 0, 1
    while current < count:
        span = work.wide[current]
        if current == 0 or span.children > 0:
            end = _open(work, span, count)
            work.wide[current] = replace(span, first_child=count, children=end - count)
            count = end
        current += 1
    work.wide_count[0] = count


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
    binary, order = binary_tree(boxes, leaf_size)
    work = Widening(
        binary=binary,
        costs=Table.zeros(Float, len(binary) * node_width),
        wide=Table.zeros(Span, len(binary) + 1),
        slots=Table.zeros(Int, len(binary) + 1),
        wide_count=Table.zeros(Int, 1),
        node_width=node_width,
        leaf_size=leaf_size,
    )
    launch(widen, work)
    return Hierarchy(work.wide.array[: work.wide_count.array[0]], order)
