"""Moving between two transforms as pbrt does (Shoemake and Duff 1992).

Each is split into a stretch, a rotation and a translation. The rotation turns evenly, the short way, and the
other two change linearly.
"""

import itertools

import numpy as np

from tracer.lanes import Affine, Float, Frame, Record, Vec2, Vec3, cross, dot, kernel, to_world, unit_circle

BOUNDING_STEPS = 64


class Motion(Record):
    start: Affine
    change: Affine
    """From the start to the end, with the turn between them undone."""
    axis: Vec3
    turns: Float


def _rotation_in(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix[:3, :3])
    return np.asarray(left @ right)


def _turn_between(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Its matrix, its axis and its angle."""
    turn = _rotation_in(end) @ _rotation_in(start).T
    axis = np.linalg.svd(turn - np.eye(3))[2][-1]
    sine = axis @ (turn - turn.T)[[2, 0, 1], [1, 2, 0]] / 2
    angle = float(np.arctan2(sine, (np.trace(turn) - 1) / 2))
    return turn, axis, angle if abs(angle) > 1e-9 else 0.0


def pack_motion(start: np.ndarray, end: np.ndarray) -> Motion:
    turn, axis, angle = _turn_between(start, end)
    change = np.column_stack([turn.T @ end[:3, :3], end[:3, 3]]) - start[:3]
    return Motion(Affine.of(start), Affine.of(change), Vec3(*axis), angle / (2 * np.pi))


def swept_bounds(bounds: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The lower and upper corner of all that a box passes through."""
    turn, axis, angle = _turn_between(start, end)
    corners, time = np.array(list(itertools.product(*bounds.T))), np.linspace(0, 1, BOUNDING_STEPS + 1)
    time = time[:, None, None]
    points = (1 - time) * (corners @ start[:3, :3].T) + time * (corners @ end[:3, :3].T @ turn)
    along = points @ np.outer(axis, axis)
    points = along + np.cos(angle * time) * (points - along) + np.sin(angle * time) * np.cross(axis, points)
    # Between two steps a corner strays from the chord by far less than this.
    margin = np.linalg.norm(np.diff(points, axis=0), axis=-1).max() / 2
    points += (1 - time) * start[:3, 3] + time * end[:3, 3]
    margin += 1e-5 * abs(points).max()
    return np.array([points.min(axis=(0, 1)) - margin, points.max(axis=(0, 1)) + margin])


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
