"""What a scene holds, in a few lines."""

from collections import Counter
from typing import Any

from tracer.scene.materials import AnyMaterial
from tracer.scene.media import VACUUM
from tracer.scene.model import Scene
from tracer.scene.shapes import Instance, Mesh
from tracer.scene.textures import AnyTexture, Picture


def _triangles(shape: Any) -> int:
    if isinstance(shape, Instance):
        return sum(map(_triangles, shape.group.shapes))
    return len(shape.triangles.faces) if isinstance(shape, Mesh) else 0


def describe_scene(scene: Scene) -> dict[str, Any]:
    surfaces, parts = list(scene.surfaces()), list(scene.parts())
    lamps = ["area" for shape in surfaces if shape.emission is not None]
    film, camera = scene.film, scene.camera
    return {
        "name": scene.name,
        "film": f"{film.width}x{film.height}, {film.filter.type} filter"
        + (f", crop {film.crop}" if film.crop else ""),
        "camera": f"{'thin lens' if camera.aperture_radius else camera.type} {camera.pose}",
        "spp": scene.spp,
        "max_depth": scene.max_depth,
        "shapes": Counter(shape.type for shape in scene.shapes),
        "triangles": sum(map(_triangles, scene.shapes)),
        "triangles_stored": sum(map(_triangles, surfaces)),
        "materials": Counter(part.type for part in parts if isinstance(part, AnyMaterial)),
        "textures": Counter(part.type for part in parts if isinstance(part, AnyTexture)),
        "picture_pixels": sum(
            {id(p.pixels): p.pixels.size // 3 for p in parts if isinstance(p, Picture)}.values()
        ),
        "lights": Counter(lamps + [light.type for light in scene.lights]),
        "moving": sum(part.moves for part in (camera, *scene.shapes)),
        "media": len(
            {scene.medium, *(m for s in surfaces for m in (s.interior, s.exterior))} - {None, VACUUM}
        ),
        "hash": scene.fingerprint(),
    }
