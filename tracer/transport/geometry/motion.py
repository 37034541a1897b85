"""Moving between two transforms as pbrt does (Shoemake and Duff 1992).

Each is split into a stretch, a rotation and a translation. The rotation turns evenly, the short way, and the
other two change linearly.
"""

import itertools

import numpy as np

from tracer.lanes import (
    Affine,
    Float,
    Frame,
    Record,
    Table,
    Vec2,
    Vec3,
    cross,
    dot,
    kernel,
    to_world,
    unit_circle,
)

BOUNDING_STEPS = 16


class Motion(Record):
    start: Affine
    change: Affine
    """From the start to the end, with the turn between them undone."""
    axis: Vec3
    turns: Float


def _rotations_in(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices[:, :3, :3])
    return np.asarray(left @ right)


def pack_motions(starts: np.ndarray, ends: np.ndarray) -> Table[Motion]:
    """From two arrays of 4x4 matrices."""
    undo = _rotations_in(starts) @ _rotations_in(ends).swapaxes(1, 2)
    axes = np.linalg.svd(undo - np.eye(3))[2][:, -1]
    sines = (axes * (undo.swapaxes(1, 2) - undo)[:, [2, 0, 1], [1, 2, 0]]).sum(axis=1) / 2
    turns = np.arctan2(sines, (np.trace(undo, axis1=1, axis2=2) - 1) / 2) / (2 * np.pi)
    changes = np.dstack([undo @ ends[:, :3, :3], ends[:, :3, 3]]) - starts[:, :3]
    motions = Table.zeros(Motion, len(starts))
    for name, matrices in ("start", starts), ("change", changes):
        motions.array[name]["origin"] = matrices[:, :3, 3]
        for column, axis in enumerate("xyz"):
            motions.array[name]["axes"][axis] = matrices[:, :3, column]
    motions.array["axis"], motions.array["turns"] = axes, turns * (abs(turns) > 1e-10)
    return motions.frozen()


def swept_bounds(bounds: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """The lower and upper corner of all that each box passes through, given its row of `Motion`."""
    corners = bounds[:, list(itertools.product((0, 1), repeat=3)), [0, 1, 2]]
    start, change = (
        corners @ np.stack([motions[name]["axes"][axis] for axis in "xyz"], axis=1)
        for name in ("start", "change")
    )
    axis, time = (
        motions["axis"][:, None].astype(float),
        np.linspace(0, 1, BOUNDING_STEPS + 1)[:, None, None, None],
    )
    points, angle = start + time * change, 2 * np.pi * time * motions["turns"][:, None, None]
    along = axis * (axis * points).sum(axis=-1, keepdims=True)
    points = along + np.cos(angle) * (points - along) + np.sin(angle) * np.cross(axis, points)
    # Between two steps a curve strays from its chord by an eighth of its second difference.
    margin = np.linalg.norm(np.diff(points, 2, axis=0), axis=-1).max(axis=(0, 2))[:, None] / 4
    points += motions["start"]["origin"][:, None] + time * motions["change"]["origin"][:, None]
    margin = margin + 1e-5 * abs(points).max(axis=(0, 2, 3))[:, None]
    return np.stack([points.min(axis=(0, 2)) - margin, points.max(axis=(0, 2)) + margin], axis=1)


@kernel
def _turned(v: Vec3, axis: Vec3, turn: Vec2) -> Vec3:
    """Rodrigues' formula."""
    return v * turn.x + cross(axis, v) * turn.y + axis * (dot(axis, v) * (1 - turn.x))


@kernel
def pose_at(motion: Motion, time: Float) -> Affine:
    start, change, axis = motion.start.axes, motion.change.axes, motion.axis
    axes = Frame(start.x + change.x * time, start.y + change.y * time, start.z + change.z * time)
    if any(motion.turns != 0):
        turn = unit_circle(motion.turns * time)
        axes = Frame(_turned(axes.x, axis, turn), _turned(axes.y, axis, turn), _turned(axes.z, axis, turn))
    return Affine(axes, motion.start.origin + motion.change.origin * time)


@kernel
def inverse_of(axes: Frame) -> Frame:
    x, y, z = cross(axes.y, axes.z), cross(axes.z, axes.x), cross(axes.x, axes.y)
    factor = 1 / dot(axes.x, x)
    return Frame(Vec3(x.x, y.x, z.x) * factor, Vec3(x.y, y.y, z.y) * factor, Vec3(x.z, y.z, z.z) * factor)


@kernel
def composed(outer: Frame, inner: Frame) -> Frame:
    return Frame(to_world(outer, inner.x), to_world(outer, inner.y), to_world(outer, inner.z))
