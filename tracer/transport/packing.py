"""From the scene model to the flat arrays that kernels read."""

import dataclasses
from typing import Any

import numpy as np

from tracer import scene as model
from tracer.lanes import Bundle, Int, Mask, Record, Switch, Table, current_target, kernel
from tracer.scene.shapes import AnySurface
from tracer.transport.camera import PackedCamera, pack_camera
from tracer.transport.geometry.grading import details_of
from tracer.transport.geometry.meshes import cube_as_mesh
from tracer.transport.geometry.rays import NOTHING, Hit
from tracer.transport.geometry.world import Geometry, Placed, pack_world
from tracer.transport.lights.gathering import pack_lighting
from tracer.transport.lights.lighting import Lighting
from tracer.transport.materials.gaps import NO_WAY
from tracer.transport.materials.layers import LAYERED, MaterialLink
from tracer.transport.materials.library import MaterialLibrary, Materials, only_reflects
from tracer.transport.media import Boundary, Media, MediumSet
from tracer.transport.switches import GAPS, MEDIA, MOTION
from tracer.transport.texture_set import TextureSet

GREY, BLACK = model.Diffuse(), model.Diffuse(reflectance=(0, 0, 0))
UNLIMITED = (1 << 31) - 1


class Appearance(Record):
    material: MaterialLink
    light: Int
    takes_light: Mask
    only_reflects: Mask
    first_gap_factor: Int
    lines_up: Mask
    boundary: Boundary


class PackedScene(Bundle):
    camera: PackedCamera
    geometry: Geometry
    materials: Materials
    lighting: Lighting
    media: Media
    appearances: Table[Appearance]
    """Of each shape, and then of each medium."""
    routes: Table[Int]
    """For each primitive: `queue_of` and `is_lamp` in one word, since a scene may have millions."""
    queue_count: Int
    max_depth: Int
    hide_emitters: Mask
    has_gaps: Mask
    crossings_count: Mask
    has_motion: Mask

    @property
    def switches(self) -> list[Switch]:
        needs = {GAPS: self.has_gaps, MEDIA: len(self.media.rows), MOTION: self.has_motion}
        return [switch for switch, is_needed in needs.items() if is_needed]


@kernel
def queue_of(scene: PackedScene, hit: Hit) -> Int:
    """Hits with the same kind of material share a queue."""
    return scene.routes[hit.primitive] >> 1


@kernel
def is_lamp(scene: PackedScene, hit: Hit) -> Mask:
    return (scene.routes[hit.primitive] & 1) != 0


def _as_instance(shape: AnySurface) -> model.Instance:
    """A mirror stays with the shape, since it turns a mesh inside out and an instance not."""
    mirror = model.scale((1, 1, np.sign(np.linalg.det(shape.transform))))
    group = model.Group.model_construct(
        shapes=(shape.model_copy(update={"transform": mirror, "end_transform": None}),)
    )
    return model.Instance.model_construct(
        group=group, transform=shape.transform @ mirror, end_transform=shape.end_transform @ mirror
    )


def _flatten(scene: model.Scene) -> tuple[list[AnySurface], list[range], list[Placed]]:
    """The shapes, the range that each group has in them, and the instances. What moves is an instance."""
    parts = [_as_instance(s) if not isinstance(s, model.Instance) and s.moves else s for s in scene.shapes]
    shapes = [shape for shape in parts if not isinstance(shape, model.Instance)]
    groups, numbers, instances = [range(len(shapes))], dict[int, int](), []
    for instance in parts:
        if isinstance(instance, model.Instance):
            if id(instance.group) not in numbers:
                numbers[id(instance.group)] = len(groups)
                groups.append(range(len(shapes), len(shapes) + len(instance.group.shapes)))
                shapes.extend(instance.group.shapes)
            end = instance.end_transform if instance.moves else None
            instances.append(Placed(numbers[id(instance.group)], instance.transform, end))
    return shapes, groups, instances


def _view(scene: model.Scene) -> dict[str, Any]:
    max_depth = UNLIMITED if scene.max_depth < 0 else scene.max_depth
    return {
        "camera": pack_camera(scene.camera, scene.film),
        "max_depth": max_depth,
        "hide_emitters": scene.hide_emitters,
        "crossings_count": scene.crossings_count,
        "has_motion": scene.has_motion,
        "media": MediumSet(scene).packed(),
    }


def pack_scene(scene: model.Scene, node_width: int | None = None) -> PackedScene:
    shapes, groups, instances = _flatten(scene)
    textures = TextureSet(scene.parts())
    library, media, rows, lights = MaterialLibrary(textures), MediumSet(scene), [], 0
    for shape in shapes:
        emits = shape.emission is not None
        material = shape.material or (BLACK if emits else GREY)
        link, light = library.link(material), lights if emits else NOTHING
        gap_factor, lines_up = library.gaps.first_factor(material), getattr(material, "lines_up", False)
        rows.append(
            Appearance(
                link,
                light,
                library.takes_light(material),
                only_reflects(material),
                gap_factor,
                lines_up,
                media.boundary(shape),
            )
        )
        lights += emits
    no_boundary = Boundary(NOTHING, NOTHING)
    rows += [
        Appearance(library.link(m), NOTHING, True, False, NO_WAY, False, no_boundary) for m in media.members
    ]
    materials, appearances = library.packed(), Table.of(Appearance, rows)

    with_uv = textures.in_use or library.needs_tangents
    details = details_of(shapes[: len(groups[0])])
    for number, shape in enumerate(shapes):
        if isinstance(shape, model.Cube) and (
            with_uv or shape.emission is not None or number in details.vast
        ):
            shapes[number] = cube_as_mesh(shape)
    world = pack_world(shapes, groups, instances, details, with_uv, node_width or current_target().node_width)

    routes = 2 * (appearances.array["material"]["kind"] - LAYERED) + (appearances.array["light"] != NOTHING)
    return PackedScene(
        geometry=world.geometry,
        materials=materials,
        lighting=pack_lighting(scene, shapes, world, textures),
        appearances=appearances,
        routes=Table(np.append(routes[world.shape_of_primitive], routes[len(shapes) :])).frozen(),
        has_gaps=bool(library.gaps),
        queue_count=len(materials.kinds) + 1,
        **_view(scene),
    )


def with_view(packed: PackedScene, scene: model.Scene) -> PackedScene:
    """The same shapes and lights, seen as `scene` sees its own."""
    return dataclasses.replace(packed, **_view(scene))
