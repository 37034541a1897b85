"""Mitsuba scenes, versions 0.4 to 3: XML elements, then their values, then plugins as the scene model."""

from pathlib import Path

from tracer.scene.model import Scene
from tracer.scene.readers.mitsuba.document import Document
from tracer.scene.readers.mitsuba.plugins import SceneBuilder


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    return SceneBuilder(Document(path, parameters), "path" if any_integrator else None).scene()
