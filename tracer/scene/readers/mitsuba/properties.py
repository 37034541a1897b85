"""The contents of one plugin element, and the checks that nothing in it is dropped unnoticed."""

import logging
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tracer.basics.errors import suggest
from tracer.scene.base import Assets, Part
from tracer.scene.readers.mitsuba.document import Node

M = TypeVar("M", bound=BaseModel)
log = logging.getLogger(__name__)

HARMLESS = {
    "integrator": "rr_depth block_size samples_per_pass timeout strict_normals emitter_samples bsdf_samples "
    "shading_samples aovs",
    "sensor": "shutter_open shutter_close",
    "film": "file_format pixel_format component_format sample_border compensate banner attach_log "
    "high_quality_edges gamma exposure tonemap_method key burn channel_names",
    "bsdf": "sample_visible ensure_energy_conservation main_specular_sampling_rate clearcoat_sampling_rate "
    "diffuse_reflectance_sampling_rate",
    "medium": "sample_emitters has_spectral_extinction strategy medium_sampling_weight monochromatic",
    "texture": "accel max_anisotropy cache format",
    "emitter": "sampling_weight mis_compensation cache",
    "shape": "silhouette_sampling_weight collapse",
    "scene": "embree_use_robust_intersections allow_thread_reordering",
}
"""Settings that steer only noise, speed or the output file. Those that do more at 0 get a warning there."""


class Failed(Exception):
    """A plugin could not be built, and the reason is already on the list of problems."""


class Properties:
    def __init__(self, node: Node, problems: list[str], assets: Assets) -> None:
        self.node, self._problems, self.assets = node, problems, assets
        self.values: dict[str, Any] = {}
        self.places: dict[str, str] = {}
        self.children: list[tuple[str, Any]] = []
        """Nested plugins that are not textures, with their tags."""
        self.material_names: list[str] = []
        """The `name` of each nested <bsdf>, as written."""
        self.sound = True
        self._asked = set(HARMLESS.get(node.tag, "").split())
        self._ignored = set(self._asked)

    def fail(self, text: str, key: str = "") -> Failed:
        self.sound = False
        self._problems.append(f"{self.places.get(key, self.node.place)}: {self.node.label}: {text}")
        return Failed()

    def note(self, text: str, key: str) -> None:
        log.warning(f"{self.places.get(key, self.node.place)}: {self.node.label}: {text}")

    def take(self, key: str, default: Any = None, kind: Any = object) -> Any:
        self._asked.add(key)
        if key in self.values and not isinstance(self.values[key], kind):
            raise self.fail(f"{key} has the wrong kind of value.", key)
        return self.values.pop(key, default)

    def take_children(self, tag: str, least: int = 0, most: int | None = 1) -> list[Any]:
        found = [child for kind, child in self.children if kind == tag]
        self.children = [pair for pair in self.children if pair[0] != tag]
        if self.sound and not least <= len(found) <= (most or len(found)):
            wanted = str(least) if least == most else f"{least} to {most}"
            self.fail(f"It needs {wanted} nested <{tag}>, but has {len(found)}.")
        return found

    def finish(self) -> None:
        """Refuse whatever nobody has taken."""
        for key in sorted(self.values.keys() - self._ignored):
            if not key.startswith(("label[", "metadata[", "kd_")):
                self.fail(
                    f"The property {key!r} is unknown or not supported. {suggest(key, self._asked)}", key
                )
        for tag, _ in self.children:
            self.fail(f"It cannot hold a nested <{tag}>.")
        if not self.sound:
            raise Failed

    def build(self, model: type[M], hidden: Iterable[str] = (), **given: Any) -> M:
        """The remaining properties fill the model's fields of the same name, except the `hidden` ones."""
        fields = model.model_fields.keys() - {"type", "pixels", "data", "two_sided", *hidden, *given}
        names = {"to_world" if field == "transform" else field: field for field in fields}
        self._asked |= names.keys()
        given |= {field: self.values.pop(name) for name, field in names.items() if name in self.values}
        self.finish()
        try:
            return model.model_validate(given, context=self.assets)
        except ValidationError as error:
            for place, text in Part.explain(error, given):
                key = str(place[0]).replace("transform", "to_world") if place else ""
                self.fail(f"{key}: {text}" if key else text, key or "filename")
            raise Failed from None
