"""Shading normals for meshes that bring none."""

import numpy as np

FACES_AT_ONCE = 1 << 16
"""Faces handled at once, which bounds temporary memory and keeps it in the cache."""
FEW_CORNERS = 64
"""Up to this many corners at a vertex, comparing every pair is fastest."""
FEW_PAIRS = 1 << 14


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-30)[..., None]


def _face_normals_and_angles(positions: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b, c = (positions.take(corner, axis=0) for corner in faces.T)
    ab, bc, ca = b - a, c - b, a - c
    normals = np.cross(ab, bc)
    twice_area = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    angles = [
        np.arctan2(twice_area, -np.einsum("ij,ij->i", *pair)) for pair in ((ab, ca), (bc, ab), (ca, bc))
    ]
    return normals / np.maximum(twice_area, 1e-30)[:, None], np.column_stack(angles)


def smooth_normals(positions: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Face normals weighted by their angle at the vertex (Thürmer and Wüthrich 1998), as in Mitsuba."""
    sums = np.zeros((3, len(positions)), np.float32)
    for start in range(0, len(faces), FACES_AT_ONCE):
        some = faces[start : start + FACES_AT_ONCE]
        normals, angles = _face_normals_and_angles(positions, some)
        for axis in range(3):
            np.add.at(sums[axis], some.ravel(), (angles * normals[:, axis, None]).ravel())
    return sums.T


def _sums_within(queries: np.ndarray, normals: np.ndarray, values: np.ndarray, chord: float) -> np.ndarray:
    """For each query, the sum of the values whose normals lie within the distance `chord` of it.

    Most normals are near all of a tight cluster of queries, or near none. Only the rest go on to its halves.
    """
    if len(queries) * len(normals) <= FEW_PAIRS or len(queries) == 1:
        return np.asarray((np.linalg.norm(queries[:, None] - normals, axis=2) <= chord) @ values)
    low, high = queries.min(axis=0), queries.max(axis=0)
    distances, radius = np.linalg.norm(normals - (low + high) / 2, axis=1), np.linalg.norm(high - low) / 2
    near_all = distances + radius <= chord
    undecided = ~near_all & (distances - radius <= chord)
    sums = np.tile(values[near_all].sum(axis=0), (len(queries), 1))
    for half in np.array_split(np.argsort(queries[:, (high - low).argmax()]), 2):
        sums[half] += _sums_within(queries[half], normals[undecided], values[undecided], chord)
    return sums


def creased_normals(positions: np.ndarray, faces: np.ndarray, degrees: float) -> np.ndarray:
    """A normal for each corner, averaged over the faces around it that lie within `degrees` of its own."""
    normals, angles = _face_normals_and_angles(positions, faces)
    place = np.unique(positions, axis=0, return_inverse=True)[1].ravel()[faces.ravel()]
    order = np.argsort(place, kind="stable")
    place, own, weights = place[order], normals[order // 3], angles.ravel()[order, None]
    sums, counts = own * weights, np.bincount(place)
    is_hub, chord = counts > FEW_CORNERS, 2 * np.sin(np.radians(degrees) / 2) + 1e-6
    for end, count in zip(np.cumsum(counts)[is_hub], counts[is_hub], strict=True):
        around = own[end - count : end].astype(float)
        sums[end - count : end] = _sums_within(around, around, sums[end - count : end].astype(float), chord)
    first, gap = np.flatnonzero(~is_hub[place[:-1]]), 1
    while len(first := first[place[first] == place[first + gap]]):
        near = first[np.einsum("ij,ij->i", own[first], own[first + gap]) >= np.cos(np.radians(degrees))]
        sums[near] += own[near + gap] * weights[near + gap]
        sums[near + gap] += own[near] * weights[near]
        gap += 1
        first = first[first + gap < len(order)]
    return sums[np.argsort(order)]
