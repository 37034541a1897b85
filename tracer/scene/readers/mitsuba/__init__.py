"""Mitsuba scenes, versions 0.4 to 3: XML elements, then their values, then plugins as the scene model."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tracer.scene.assets.images import read_image
from tracer.scene.assets.meshes import read_mesh
from tracer.scene.model import Scene
from tracer.scene.readers.mitsuba.document import Document, Node
from tracer.scene.readers.mitsuba.plugins import SceneBuilder


def _plugins(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.type:
            yield child
            yield from _plugins(child)


def _plain_files(plugins: list[Node], *kinds: str) -> Iterator[str]:
    """Those that plugins of these kinds read whole, and in the usual way."""
    for node in (node for node in plugins if node.type in kinds):
        given = {child.name: child.attributes.get("value", "") for child in node.children}
        if "filename" in given and given.keys().isdisjoint(
            {"raw", "gamma", "channel", "layer", "shape_index"}
        ):
            yield given["filename"]


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    """Meshes are parsed first, while pictures are decoded beside them. The builder reports any failure."""
    document = Document(path, parameters)
    assets, plugins = document.assets, list(_plugins(document.root))
    with assets.reading_ahead(read_image, _plain_files(plugins, "bitmap"), None, None, False):
        if all(node.type != "mesh_attribute" for node in plugins):
            for name in _plain_files(plugins, "obj", "ply"):
                with suppress(ValueError):
                    assets.load(read_mesh, name, None, None)
        return SceneBuilder(document, "path" if any_integrator else None).scene()
