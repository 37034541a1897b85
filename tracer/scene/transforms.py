"""Affine transforms as 4x4 matrices that act on column vectors. Compose them with `@`."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PlainValidator, model_validator

from tracer.scene.base import MAX_COORDINATE, Coordinate, Factors, Part, Point


def translate(offset: ArrayLike) -> np.ndarray:
    """A 4x4 matrix that moves.

    Parameters
    ----------
    offset
        Along x, y and z.
    """
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def scale(factors: ArrayLike) -> np.ndarray:
    """A 4x4 matrix that scales.

    Parameters
    ----------
    factors
        One factor, or one for each axis.
    """
    return np.diag([*np.broadcast_to(factors, 3), 1.0])


def _unit(vector: ArrayLike, complaint: str) -> np.ndarray:
    norm = np.linalg.norm(vector)
    if not norm > 1e-12:
        raise ValueError(complaint)
    return np.asarray(vector) / norm


def rotate(axis: ArrayLike, degrees: float) -> np.ndarray:
    """Anticlockwise when the axis points at the viewer (Rodrigues' formula).

    Parameters
    ----------
    axis
        Three numbers, of any length.
    degrees
        The angle.
    """
    turn = np.cross(np.eye(3), _unit(axis, "the axis of a rotation cannot be zero"))
    angle = np.radians(degrees)
    matrix = np.eye(4)
    matrix[:3, :3] += np.sin(angle) * turn + (1 - np.cos(angle)) * turn @ turn
    return matrix


def tangents(direction: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Two axes across a direction (Duff et al. 2017). Mitsuba uses them wherever it is free to choose."""
    x, y, z = _unit(direction, "origin and target are the same point; move one")
    sign = np.copysign(1, z)
    skew = -x * y / (sign + z)
    first = np.array([1 - sign * x * x / (sign + z), sign * skew, -sign * x])
    return first, np.array([skew, sign - y * y / (sign + z), -y])


def look_at(origin: ArrayLike, target: ArrayLike, up: ArrayLike | None = None) -> np.ndarray:
    """A 4x4 matrix that places and aims a camera, a light or a shape.

    Parameters
    ----------
    origin
        Where it moves to.
    target
        What its +z turns towards.
    up
        By default +y, or +z when looking along y.
    """
    forward = _unit(
        np.subtract(target, origin, dtype=float), "origin and target are the same point; move one"
    )
    if up is None:
        up = (0, 1, 0) if abs(forward[1]) < 1 - 1e-9 else (0, 0, 1)
    left = _unit(
        np.cross(np.asarray(up), forward), "up is parallel to the viewing direction; choose another up"
    )
    matrix = translate(origin)
    matrix[:3, :3] = np.column_stack([left, np.cross(forward, left), forward])
    return matrix


class TransformStep(Part):
    """A transform as scene files write it. Its parts apply in the order of these fields."""

    scale: Factors = (1, 1, 1)
    rotate: Point = (0, 0, 0)
    """Degrees about x, then y, then z."""
    axis: Point | None = None
    angle: Coordinate | None = None
    origin: Point | None = None
    target: Point | None = None
    up: Point | None = None
    translate: Point = (0, 0, 0)

    def matrix(self) -> np.ndarray:
        matrix = scale(self.scale)
        for axis, degrees in zip(np.eye(3), self.rotate, strict=True):
            matrix = rotate(axis, degrees) @ matrix if degrees else matrix
        if self.axis is not None or self.angle is not None:
            if self.axis is None or self.angle is None:
                raise ValueError("axis and angle go together; give both")
            matrix = rotate(self.axis, self.angle) @ matrix
        if self.origin or self.target or self.up:
            if self.origin is None or self.target is None:
                raise ValueError("origin and target go together; give both")
            matrix = look_at(self.origin, self.target, self.up) @ matrix
        return translate(self.translate) @ matrix


def _as_matrix(given: Any) -> np.ndarray:
    steps = [given] if isinstance(given, dict) else given
    if isinstance(steps, list) and all(isinstance(step, dict) for step in steps):
        matrix = np.eye(4)
        for step in steps:
            matrix = TransformStep.model_validate(step).matrix() @ matrix
    else:
        try:
            matrix = np.array(given, float).reshape(4, 4)
        except (TypeError, ValueError):
            raise ValueError("expected a table such as { translate = [0, 1, 0] }, or a 4x4 matrix") from None
    if not np.abs(matrix).max() <= MAX_COORDINATE:
        raise ValueError(f"every entry must be a number no larger than {MAX_COORDINATE:g}")
    if matrix[3].tolist() != [0, 0, 0, 1] and np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-6:
        raise ValueError("the last row of the matrix must be 0 0 0 1; is it transposed?")
    matrix.flags.writeable = False
    return matrix


def _with_third_axis(step: Any) -> Any:
    if not isinstance(step, dict):
        return step
    unchanged = {"scale": 1, "translate": 0}
    pairs = (key for key in unchanged if isinstance(step.get(key), list | tuple) and len(step[key]) == 2)
    return step | {key: [*step[key], unchanged[key]] for key in pairs}


def _uv_matrix(given: Any) -> np.ndarray:
    """Texture space has two axes, so two numbers will do."""
    if isinstance(given, list):
        return _as_matrix([_with_third_axis(step) for step in given])
    return _as_matrix(_with_third_axis(given))


def determinant(matrix: np.ndarray) -> float:
    """Of an affine matrix. For just one, plain Python is several times faster than NumPy."""
    (a, b, c), (d, e, f), (g, h, i) = matrix[:3, :3].tolist()
    return float(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))


def _invertible(given: Any) -> np.ndarray:
    matrix = _as_matrix(given)
    lengths = list(map(math.hypot, *matrix[:3, :3].tolist()))
    if min(lengths) < 1 / MAX_COORDINATE or abs(determinant(matrix)) < 1e-9 * math.prod(lengths):
        raise ValueError("the transform is singular: it flattens space. Look for a scale of 0")
    return matrix


def is_similarity(axes: np.ndarray) -> bool:
    """Whether these columns are at right angles and equally long."""
    gram = axes.T @ axes
    return bool(np.abs(gram / gram[0, 0] - np.eye(len(gram))).max() < 1e-3)


Transform = Annotated[np.ndarray, PlainValidator(_invertible)]
UvTransform = Annotated[np.ndarray, PlainValidator(_uv_matrix)]
IDENTITY = _as_matrix([])


class Movable(Part):
    """Subclasses declare `transform` themselves, since stored digests follow the order of the fields."""

    if TYPE_CHECKING:
        transform: Transform = IDENTITY
    end_transform: Transform | None = None
    """Where it is at time 1, if it moves. `transform` is then where it is at time 0."""

    @property
    def moves(self) -> bool:
        return self.end_transform is not None and not np.array_equal(self.transform, self.end_transform)

    @model_validator(mode="after")
    def _keeps_its_hand(self) -> Self:
        if self.end_transform is not None and np.linalg.det(self.transform @ self.end_transform) < 0:
            raise ValueError("it cannot turn into its mirror image. Mirror both transforms, or neither")
        return self
