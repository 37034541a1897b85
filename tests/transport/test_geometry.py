"""The trees, and both ways down them, against brute force in float64."""

import numpy as np
import pytest

from tracer import scene as model
from tracer.lanes import Bundle, Int, Queue, Table, kernel, launch
from tracer.transport.geometry.descent import Stacks, new_stacks, trace_alone
from tracer.transport.geometry.rays import NOTHING, Hit, Ray
from tracer.transport.geometry.tracing import Tracing, new_tracing, trace
from tracer.transport.geometry.triangles import BLOCKED
from tracer.transport.geometry.world import Geometry
from tracer.transport.packing import pack_scene

RAYS = 1000


class Questions(Bundle):
    rays: Table[Ray]
    queue: Queue[Ray]
    nearest: Table[Hit]
    shadows: Table[Hit]
    count: Int


@kernel
def all_at_once(geometry: Geometry, work: Tracing, asked: Questions) -> None:
    for n in range(asked.count):
        asked.queue[n] = asked.rays[n]
    trace(geometry, work, asked.queue, asked.count, False)
    for n in range(asked.count):
        asked.nearest[n] = work.hits[n]
    trace(geometry, work, asked.queue, asked.count, True)
    for n in range(asked.count):
        asked.shadows[n] = work.hits[n]


@kernel
def one_by_one(geometry: Geometry, stacks: Stacks, asked: Questions) -> None:
    for n in range(asked.count):
        asked.nearest[n] = trace_alone(geometry, stacks, 0, asked.rays[n], False)
        asked.shadows[n] = trace_alone(geometry, stacks, 0, asked.rays[n], True)


def to_triangles(origins, directions, corners):
    """Möller and Trumbore 1997, for every ray and triangle."""
    a, first, second = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    offset, across = origins[:, None] - a, np.cross(directions[:, None], second)
    turned, volume = np.cross(offset, first), (first * across).sum(axis=-1)
    u, v = (offset * across).sum(axis=-1) / volume, (directions[:, None] * turned).sum(axis=-1) / volume
    distance = (second * turned).sum(axis=-1) / volume
    return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (distance > 0), distance, np.inf).min(axis=1)


def to_spheres(origins, directions, centres, radius):
    offset = centres - origins[:, None]
    middle = (offset * directions[:, None]).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        half = np.sqrt(radius**2 - np.square(offset).sum(axis=-1) + middle**2)
    both = np.hstack([middle - half, middle + half])
    return np.where(both > 0, both, np.inf).min(axis=1, initial=np.inf)


def soup(rng, count, size):
    return rng.uniform(-1, 1, (count, 1, 3)) + rng.normal(0, size, (count, 3, 3))


def mesh_of(corners):
    return model.Mesh(
        data=model.MeshData.checked(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))
    )


@pytest.mark.parametrize("way", [all_at_once, one_by_one], ids=lambda way: way.__name__)
@pytest.mark.parametrize(
    ("triangles", "size", "spheres", "instances", "nearest_first"),
    [(3, 1, 0, 0, False), (300, 0.05, 5, 0, False), (3000, 0.3, 0, 0, True), (50, 0.1, 80, 40, False)],
)
def test_trees_find_what_brute_force_finds(way, triangles, size, spheres, instances, nearest_first):
    rng = np.random.default_rng(triangles)
    own, shared, centres = soup(rng, triangles, size), soup(rng, 30, 0.3), rng.uniform(-1, 1, (spheres, 3))
    group = model.Group(shapes=[mesh_of(shared)])
    places = [
        model.translate(rng.uniform(-1, 1, 3))
        @ model.rotate(rng.normal(size=3), 70)
        @ model.scale((0.2, -0.1, 0.3))
        for _ in range(instances)
    ]
    shapes = [mesh_of(own), *(model.Sphere(center=centre, radius=0.08) for centre in centres)]
    shapes += [model.Instance(group=group, transform=place) for place in places]
    geometry = pack_scene(model.Scene(shapes=shapes)).geometry
    assert new_tracing(geometry).triangles.walk.nearest_first == nearest_first

    origins, limits = rng.uniform(-1.5, 1.5, (RAYS, 3)), rng.choice([1, 2, 100], RAYS)
    directions = rng.uniform(-1, 1, (RAYS, 3)) - origins
    directions[::10] = np.eye(3)[rng.integers(3, size=RAYS // 10)]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    rays = Table.zeros(Ray, RAYS)
    for name, values in (
        ("origin", origins),
        ("direction", directions),
        ("limit", limits),
        ("source", NOTHING),
    ):
        rays.array[name] = values
    asked = Questions(rays, Queue.zeros(Ray, RAYS), Table.zeros(Hit, RAYS), Table.zeros(Hit, RAYS), RAYS)
    launch(way, geometry, new_tracing(geometry) if way is all_at_once else new_stacks(geometry, 1), asked)

    corners = np.concatenate([own, *(shared @ place[:3, :3].T + place[:3, 3] for place in places)])
    truth = np.minimum(
        to_triangles(origins, directions, corners), to_spheres(origins, directions, centres, 0.08)
    )
    struck = truth < limits
    assert 0.02 < struck.mean() < 0.98
    np.testing.assert_array_equal(asked.nearest.array["primitive"] != NOTHING, struck)
    np.testing.assert_array_equal(asked.shadows.array["distance"] == BLOCKED, struck)
    np.testing.assert_allclose(asked.nearest.array["distance"][struck], truth[struck], rtol=1e-3, atol=1e-5)
