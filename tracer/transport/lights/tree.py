"""Choosing among many lamps by what each may bring to one point (Conty Estevez and Kulla 2018).

One number is rescaled at each level of the tree, so a sampler's strata survive.
"""

from typing import NamedTuple

import numpy as np

from tracer.lanes import (
    Bundle,
    Float,
    Int,
    Mask,
    Plugin,
    Record,
    Table,
    Vec2,
    Vec3,
    clamp,
    dot,
    kernel,
    length,
    maximum,
    safe_sqrt,
    select,
    sqrt,
    square,
)
from tracer.transport.geometry.building import Box, binary_tree
from tracer.transport.geometry.rays import ROUNDING
from tracer.transport.warps import rescale

SOFTENING = 0.5
"""A cluster's squared radius, times this and over the root of its lamps, is added to a squared distance."""
SHARPNESS = 0.003
"""Cosines take only this share of that. Above a street of lamps, they are what tells near from far."""


class Glows(NamedTuple):
    """Bounds on the light of some lamps or clusters, a row for each."""

    lower: np.ndarray
    upper: np.ndarray
    axis: np.ndarray
    spread: np.ndarray
    """The angle within which their normals lie around the axis."""
    reach: np.ndarray
    """The angle beyond a normal up to which they shine."""
    intensity: np.ndarray


class LampCluster(Record):
    centre: Vec3
    half_size: Vec3
    softening: Float
    """Added to a squared distance."""
    axis: Vec3
    depth: Float
    """How far its lamps may lie behind the centre, along the axis."""
    spread: Vec2
    """Its cosine and sine."""
    cos_beam: Float
    """Zero, unless all its light stays within a narrower cone than a hemisphere."""
    intensity: Float
    link: Int
    """A fork, or ~n for part n."""


class Fork(Record):
    left: LampCluster
    right: LampCluster


class TreeData(Bundle):
    forks: Table[Fork]
    splits: Table[Int]
    """For each fork, the rank of the first part on its right."""
    ranks: Table[Int]
    """Of each part, counted from the left of the tree."""


class TreeQuery(Record):
    origin: Vec3
    facing: Vec3
    u: Float
    part: Int
    """The one whose probability is wanted, or negative to choose one."""
    active: Mask


class TreeChoice(Record):
    part: Int
    probability: Float
    u: Float


LightTree = Plugin[TreeQuery, TreeChoice]


def _merged(a: Glows, b: Glows) -> Glows:
    axis = a.axis + b.axis
    norm = np.linalg.norm(axis, axis=1, keepdims=True)
    axis = np.where(norm > 1e-6, axis / (norm + 1e-300), a.axis)
    spreads = (np.arccos((axis * part.axis).sum(axis=1).clip(-1, 1)) + part.spread for part in (a, b))
    return Glows(
        np.minimum(a.lower, b.lower),
        np.maximum(a.upper, b.upper),
        axis,
        np.minimum(np.maximum(*spreads), np.pi),
        np.maximum(a.reach, b.reach),
        a.intensity + b.intensity,
    )


def _rows(glows: Glows, rows: np.ndarray) -> Glows:
    return Glows(*(column[rows] for column in glows))


def build_tree(glows: Glows | None, parts: np.ndarray) -> LightTree:
    """Over the `parts`, which are rows of `glows`."""
    if glows is None:
        nothing = Table.zeros(Int, 0)
        return Plugin(no_tree, TreeData(Table.zeros(Fork, 0), nothing, nothing))
    boxes = Table.zeros(Box, len(parts))
    boxes.array["lower"], boxes.array["upper"] = glows.lower[parts], glows.upper[parts]
    table, order = binary_tree(boxes, leaf_size=1)
    spans, ranked = table.array, parts[order]
    is_fork, bounds = spans["children"] > 0, _rows(glows, ranked[spans["start"]])
    for level in reversed(range(spans["level"].max())):
        parents = np.flatnonzero(is_fork & (spans["level"] == level))
        left = spans["first_child"][parents]
        for column, merged in zip(bounds, _merged(_rows(bounds, left), _rows(bounds, left + 1)), strict=True):
            column[parents] = merged

    clusters = Table.zeros(LampCluster, len(spans)).array
    clusters["centre"], clusters["axis"] = (bounds.lower + bounds.upper) / 2, bounds.axis
    half = (bounds.upper - bounds.lower) / 2 + ROUNDING * np.maximum(-bounds.lower, bounds.upper)
    clusters["half_size"] = half
    clusters["softening"] = SOFTENING * np.square(half).sum(axis=1) / np.sqrt(spans["count"]) + 1e-20
    clusters["depth"] = (abs(bounds.axis) * half).sum(axis=1)
    clusters["cos_beam"] = np.cos(bounds.spread + bounds.reach).clip(0) * (bounds.spread < np.pi / 2)
    clusters["intensity"] = bounds.intensity / bounds.intensity[0]
    clusters["spread"] = np.column_stack([np.cos(bounds.spread), np.sin(bounds.spread)])
    clusters["link"] = np.where(is_fork, np.cumsum(is_fork) - 1, ~ranked[spans["start"]])
    forks, left = Table.zeros(Fork, int(is_fork.sum())), spans["first_child"][is_fork]
    forks.array["left"], forks.array["right"] = clusters[left], clusters[left + 1]
    ranks = np.zeros(len(glows.intensity), np.int32)
    ranks[ranked] = np.arange(len(ranked))
    return Plugin(
        descend_tree,
        TreeData(forks.frozen(), Table(spans["start"][left + 1]).frozen(), Table(ranks).frozen()),
    )


@kernel
def _cosine_beyond(cosine: Float, margin: Vec2) -> Float:
    """That of an angle less a margin, or 1 if the margin covers it."""
    return select(cosine >= margin.x, 1.0, cosine * margin.x + safe_sqrt(1 - cosine * cosine) * margin.y)


@kernel
def _importance(cluster: LampCluster, origin: Vec3, facing: Vec3) -> Float:
    """Intensity times two cosines over a squared distance. It is zero only where no light can arrive.

    It goes by the nearest point of the box, not by a sphere around it: most light comes from the near side.
    """
    offset, half = origin - cluster.centre, cluster.half_size
    gap = maximum(abs(offset) - half, 0.0)
    nearness = 1 / sqrt(dot(gap, gap) + SHARPNESS * cluster.softening)
    ahead, above = dot(cluster.axis, offset) + cluster.depth, dot(abs(facing), half) - dot(facing, offset)
    farthest = abs(offset) + half
    leaving = _cosine_beyond(ahead * select(ahead > 0, nearness, 1 / length(farthest)), cluster.spread)
    in_beam = square(ahead) >= square(cluster.cos_beam) * dot(gap, gap)
    arriving = select(dot(facing, facing) > 0, clamp(above * nearness, 0.0, 1.0), 1.0)
    return (
        cluster.intensity
        * select(in_beam, clamp(leaving, 0.0, 1.0), 0.0)
        * arriving
        / (dot(gap, gap) + cluster.softening)
    )


@kernel
def descend_tree(tree: TreeData, query: TreeQuery) -> TreeChoice:
    link, probability, u, going = 0, 1.0, query.u, query.active
    is_given = query.part >= 0
    while any(going):
        fork = tree.forks[link]
        left, right = (
            _importance(fork.left, query.origin, query.facing),
            _importance(fork.right, query.origin, query.facing),
        )
        share = left / (left + right)
        goes_left = u < share
        if any(is_given):
            goes_left = select(is_given, tree.ranks[query.part] < tree.splits[link], goes_left)
        chance = select(left + right > 0, select(goes_left, share, 1 - share), 0.0)
        u = select(going, rescale(u, select(goes_left, 0.0, share), chance), u)
        probability = select(going, probability * chance, probability)
        link = select(going, select(goes_left, fork.left.link, fork.right.link), link)
        going &= (link >= 0) & (probability > 0)
    return TreeChoice(~link, probability, u)


@kernel
def no_tree(tree: TreeData, query: TreeQuery) -> TreeChoice:
    """Spares a scene with one lamp the wait for `descend_tree` to compile."""
    return TreeChoice(0, 1.0, query.u)
