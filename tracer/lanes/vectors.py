"""Vector algebra: products, frames and affine maps."""

from typing import Any

import numpy as np

from tracer.lanes.kernel import kernel
from tracer.lanes.primitives import copysign, maximum, minimum, sqrt
from tracer.lanes.values import Float, Record, Vec3

ZERO = Vec3(0.0, 0.0, 0.0)
ONE = Vec3(1.0, 1.0, 1.0)
UP = Vec3(0.0, 0.0, 1.0)


class Frame(Record):
    """Three axes. For shading they are orthonormal, and `z` is the normal."""

    x: Vec3
    y: Vec3
    z: Vec3


class Affine(Record):
    axes: Frame
    origin: Vec3

    @staticmethod
    def of(matrix: Any) -> "Affine":
        """From a 4x4 matrix that acts on column vectors."""
        x, y, z, origin = (Vec3(*column) for column in np.asarray(matrix)[:3].T.tolist())
        return Affine(Frame(x, y, z), origin)


@kernel
def dot(a: Vec3, b: Vec3) -> Float:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel
def cross(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@kernel
def length(v: Vec3) -> Float:
    return sqrt(dot(v, v))


@kernel
def normalize(v: Vec3) -> Vec3:
    """The zero vector stays zero."""
    return v / sqrt(maximum(dot(v, v), 1e-37))


@kernel
def largest(v: Vec3) -> Float:
    return maximum(maximum(v.x, v.y), v.z)


@kernel
def smallest(v: Vec3) -> Float:
    return minimum(minimum(v.x, v.y), v.z)


@kernel
def average(v: Vec3) -> Float:
    return (v.x + v.y + v.z) * (1 / 3)


@kernel
def frame_around(normal: Vec3) -> Frame:
    """Duff et al. 2017, "Building an orthonormal basis, revisited"."""
    sign = copysign(1.0, normal.z)
    a = -1 / (sign + normal.z)
    b = normal.x * normal.y * a
    return Frame(
        Vec3(1 + sign * normal.x * normal.x * a, sign * b, -sign * normal.x),
        Vec3(b, sign + normal.y * normal.y * a, -normal.y),
        normal,
    )


@kernel
def to_world(frame: Frame, v: Vec3) -> Vec3:
    return frame.x * v.x + frame.y * v.y + frame.z * v.z


@kernel
def to_local(frame: Frame, v: Vec3) -> Vec3:
    """The transpose of `to_world`: its inverse if the frame is orthonormal."""
    return Vec3(dot(frame.x, v), dot(frame.y, v), dot(frame.z, v))


@kernel
def transform_point(transform: Affine, point: Vec3) -> Vec3:
    axes = transform.axes
    return transform.origin + axes.x * point.x + axes.y * point.y + axes.z * point.z
