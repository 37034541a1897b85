"""From the scene model to the flat arrays that kernels read."""

import dataclasses
from typing import Any

from tracer import scene as model
from tracer.lanes import Bundle, Int, Mask, Record, Table, current_target, kernel
from tracer.scene.shapes import AnySurface
from tracer.transport.camera import PackedCamera, pack_camera
from tracer.transport.geometry.grading import details_of
from tracer.transport.geometry.meshes import cube_as_mesh
from tracer.transport.geometry.rays import NOTHING, Hit
from tracer.transport.geometry.world import Geometry, pack_world
from tracer.transport.lights.lighting import Lighting, pack_lighting
from tracer.transport.materials.layers import LAYERED, MaterialLink
from tracer.transport.materials.library import MaterialLibrary, Materials
from tracer.transport.texture_set import TextureSet

GREY, BLACK = model.Diffuse(), model.Diffuse(reflectance=(0, 0, 0))
UNLIMITED = (1 << 31) - 1


class Appearance(Record):
    material: MaterialLink
    light: Int
    takes_light: Mask
    first_gap_factor: Int
    lines_up: Mask


class PackedScene(Bundle):
    camera: PackedCamera
    geometry: Geometry
    materials: Materials
    lighting: Lighting
    appearances: Table[Appearance]
    """Of each shape."""
    routes: Table[Int]
    """For each primitive: `queue_of` and `is_lamp` in one word, since a scene may have millions."""
    queue_count: Int
    max_depth: Int
    hide_emitters: Mask
    has_gaps: Mask
    crossings_count: Mask


@kernel
def queue_of(scene: PackedScene, hit: Hit) -> Int:
    """Hits with the same kind of material share a queue."""
    return scene.routes[hit.primitive] >> 1


@kernel
def is_lamp(scene: PackedScene, hit: Hit) -> Mask:
    return (scene.routes[hit.primitive] & 1) != 0


def _flatten(scene: model.Scene) -> tuple[list[AnySurface], list[range], list]:
    """The shapes, the range that each group has in them, and each instance's group and matrix."""
    shapes = [shape for shape in scene.shapes if not isinstance(shape, model.Instance)]
    groups, numbers, instances = [range(len(shapes))], dict[int, int](), []
    for instance in scene.shapes:
        if isinstance(instance, model.Instance):
            if id(instance.group) not in numbers:
                numbers[id(instance.group)] = len(groups)
                groups.append(range(len(shapes), len(shapes) + len(instance.group.shapes)))
                shapes.extend(instance.group.shapes)
            instances.append((numbers[id(instance.group)], instance.transform))
    return shapes, groups, instances


def _view(scene: model.Scene) -> dict[str, Any]:
    max_depth = UNLIMITED if scene.max_depth < 0 else scene.max_depth
    return {
        "camera": pack_camera(scene.camera, scene.film),
        "max_depth": max_depth,
        "hide_emitters": scene.hide_emitters,
        "crossings_count": scene.crossings_count,
    }


def pack_scene(scene: model.Scene, node_width: int | None = None) -> PackedScene:
    shapes, groups, instances = _flatten(scene)
    textures = TextureSet(scene.parts())
    library, rows, lights = MaterialLibrary(textures), [], 0
    for shape in shapes:
        emits = shape.emission is not None
        material = shape.material or (BLACK if emits else GREY)
        link, light = library.link(material), lights if emits else NOTHING
        gap_factor, lines_up = library.gaps.first_factor(material), getattr(material, "lines_up", False)
        rows.append(Appearance(link, light, library.takes_light(material), gap_factor, lines_up))
        lights += emits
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
        routes=Table(routes[world.shape_of_primitive]).frozen(),
        has_gaps=bool(library.gaps),
        queue_count=len(materials.kinds) + 1,
        **_view(scene),
    )


def with_view(packed: PackedScene, scene: model.Scene) -> PackedScene:
    """The same shapes and lights, seen as `scene` sees its own."""
    return dataclasses.replace(packed, **_view(scene))
