"""Builds every plugin of a document, following references, and gathers all problems before refusing."""

from contextlib import suppress
from typing import Any

import numpy as np

from tracer.basics.errors import suggest
from tracer.basics.models import refuse
from tracer.scene import shapes
from tracer.scene.assets.limits import MAX_NESTING
from tracer.scene.camera import Camera, Film, Filter
from tracer.scene.materials import Diffuse, Null
from tracer.scene.media import Medium
from tracer.scene.model import Scene
from tracer.scene.readers.mitsuba import appearance, legacy_meshes, media
from tracer.scene.readers.mitsuba.document import Document, Node
from tracer.scene.readers.mitsuba.properties import Failed, Properties
from tracer.scene.readers.mitsuba.values import VALUE_TAGS, value_of

SHAPES: dict[str, Any] = {"rectangle": shapes.Rectangle, "disk": shapes.Disk, "cube": shapes.Cube}
SHAPES |= {"sphere": shapes.Sphere, "cylinder": shapes.Cylinder}
SHAPES |= dict.fromkeys(("obj", "ply", "serialized"), shapes.Mesh)
PATH_TRACERS = ("path", "volpath", "volpathmis", "volpath_simple", "prb", "prb_basic", "prbvolpath")
SUPPORTED: dict[str, Any] = {
    "bsdf": appearance.MATERIALS,
    "texture": appearance.TEXTURES,
    "spectrum": appearance.SPECTRA,
    "emitter": ("area", *appearance.LIGHTS),
    "shape": (*SHAPES, "shapegroup", "instance", "merge"),
    "sensor": ("perspective", "thinlens", "orthographic"),
    "film": ("hdrfilm", "ldrfilm", "tiledhdrfilm", "mfilm"),
    "rfilter": ("box", "tent", "gaussian", "mitchell", "catmullrom", "lanczos"),
    "integrator": (*PATH_TRACERS, "direct", "moment", "aov"),
    "medium": ("homogeneous",),
    "phase": media.PHASES,
}
REFUSED = {
    "volume": "Give the medium one colour instead.",
    "subsurface": "Use a medium inside a dielectric.",
    "animation": "Use one transform, or write the scene in TOML, which has motion.",
}
DEFAULT_MATERIAL = Diffuse(two_sided=False)
DEFAULT_FILM: dict[str, Any] = {"width": 768, "height": 576, "filter": "gaussian"}
DEFAULT_CLIPPING = {"near_clip": 1e-2, "far_clip": 1e4}
DEFAULT_SAMPLES, PRB_DEPTH = 4, 6
STRATEGIES = {"emitter_samples", "bsdf_samples", "shading_samples"}


def _shape(found: Properties) -> Any:
    kind = found.node.type
    if kind in ("shapegroup", "merge"):
        members = [part for child in found.take_children("shape", most=None) for part in _flatten(child)]
        if kind == "merge":
            found.finish()
            return members
        return found.build(shapes.Group, shapes=members)
    if kind == "instance":
        groups = found.take_children("shape", 1)
        return found.build(shapes.Instance, group=next(iter(groups), None))
    emitters = found.take_children("emitter")
    if emitters and not isinstance(emitters[0], dict):
        raise found.fail("Only an area emitter can sit on a shape. Move this one out into the scene.")
    given: dict[str, Any] = emitters[0] if emitters else {"emission": None}
    sides = media.sides_of(found)
    # In 0.x a shape that holds a medium is invisible by default.
    usual = Null() if sides and found.node.legacy else DEFAULT_MATERIAL
    given = given | sides | {"material": None if emitters else usual}
    if kind == "obj" and found.node.legacy:
        return legacy_meshes.obj_parts(found, given)
    given["material"] = next(iter(found.take_children("bsdf")), given["material"])
    if kind in ("cube", "rectangle"):
        found.take("face_normals")
    if kind == "ply" and found.node.legacy:
        found.take("srgb")
    shape = found.build(SHAPES[kind], **given)
    if kind == "sphere" and found.node.legacy:
        # 0.x takes the scale out of toWorld and gives it to the radius alone.
        size = float(np.linalg.norm(shape.transform[:3, 0]))
        return shape.model_copy(update={"center": tuple(part / size for part in shape.center)})
    if kind == "sphere" and np.linalg.det(shape.transform) < 0:  # In Mitsuba 3 a mirror turns it inside out.
        return shape.model_copy(update={"flip_normals": not shape.flip_normals})
    return legacy_meshes.facing_outward(shape) if kind == "serialized" and found.node.legacy else shape


def _flatten(shape: Any) -> list[Any]:
    return shape if isinstance(shape, list) else [shape]


def _film(found: Properties) -> Film:
    given = DEFAULT_FILM | {key: found.take(key, DEFAULT_FILM[key], int) for key in ("width", "height")}
    given["filter"] = next(iter(found.take_children("rfilter")), given["filter"])
    whole = {
        "crop_offset_x": 0,
        "crop_offset_y": 0,
        "crop_width": given["width"],
        "crop_height": given["height"],
    }
    crop = [found.take(key, default) for key, default in whole.items()]
    return found.build(Film, crop=None if crop == list(whole.values()) else crop, **given)


def _sensor(found: Properties) -> dict[str, Any]:
    film = next(iter(found.take_children("film")), Film.model_validate(DEFAULT_FILM))
    spp = next(iter(found.take_children("sampler")), DEFAULT_SAMPLES)
    found.values = DEFAULT_CLIPPING | found.values
    if isinstance(found.values.get("focal_length"), str):
        found.values["focal_length"] = found.values["focal_length"].removesuffix("mm")
    if isinstance(found.values.get("fov_axis"), str):
        found.values["fov_axis"] = found.values["fov_axis"].lower()
    is_lens = found.node.type == "thinlens"
    if is_lens:
        found.values.setdefault("focus_distance", found.values["far_clip"])
    kind = "perspective" if is_lens else found.node.type
    return {
        "medium": next(iter(found.take_children("medium")), None),
        "camera": found.build(Camera, [] if is_lens else ["aperture_radius"], type=kind),
        "film": film,
        "spp": spp,
    }


def _integrator(found: Properties, kind: str) -> dict[str, Any]:
    if kind in ("moment", "aov"):
        inner = found.take_children("integrator", 1)
        found.finish()
        return dict(inner[0])
    depth = 2 if kind == "direct" else found.take("max_depth", PRB_DEPTH if kind.startswith("prb") else -1)
    settings = {"max_depth": depth, "hide_emitters": found.take("hide_emitters", False)}
    settings["crossings_count"] = "volpath" not in kind
    if kind == found.node.type:  # What a replaced integrator was told does not concern its replacement.
        for key in sorted(STRATEGIES & found.values.keys()):
            if found.values[key] == 0:
                found.note(f"With {key} at 0 Mitsuba may miss some light. Here all of it is found.", key)
        found.finish()
    return settings


def _names_volpath(node: Node) -> bool:
    return any(c.tag == "integrator" and ("volpath" in c.type or _names_volpath(c)) for c in node.children)


class SceneBuilder:
    def __init__(self, document: Document, integrator: str | None = None) -> None:
        self.document = document
        self.problems = document.problems
        self.integrator = integrator
        self.by_id: dict[str, Node] = {}
        self.built: dict[Node, Any] = {}
        self.under_way: list[Node] = []
        self.referenced: set[Node] = set()
        self._index(document.root)
        self.shows_media = bool(integrator) or _names_volpath(document.root)
        self.has_media = False

    def _report(self, node: Node, text: str) -> Failed:
        self.problems.append(f"{node.place}: {text}")
        return Failed()

    def _index(self, node: Node) -> None:
        name = node.attributes.get("as" if node.tag == "alias" else "id") if node.tag != "ref" else None
        if name in self.by_id:
            self._report(node, f"The id {name!r} is already used at {self.by_id[name].place}. Rename one.")
        elif name is not None:
            self.by_id[name] = node
        for child in node.children:
            self._index(child)

    def _follow(self, node: Node) -> Node:
        for _ in range(MAX_NESTING):
            if node.tag not in ("ref", "alias"):
                return node
            if (name := node.attributes.get("id", "")) not in self.by_id:
                raise self._report(
                    node, f"Nothing has the id {name!r}. {suggest(name, list(self.by_id)[:999])}"[:400]
                )
            node = self.by_id[name]
            self.referenced.add(node)
        raise self._report(node, "This alias stands for itself.")

    def _add(self, found: Properties, child: Node) -> None:
        emitted = found.node.tag == "emitter"
        target = self._follow(child)
        if target.tag in VALUE_TAGS and not target.type:
            try:
                value = value_of(target, emitted, self.document.assets)
            except ValueError as error:
                raise self._report(target, f"{target.label}: {str(error).rstrip('.')}.") from None
        else:
            value = self._plugin(target, emitted)
        is_side = (found.node.tag, target.tag) == ("shape", "medium")
        if target.tag not in (*VALUE_TAGS, "texture") and not is_side:
            found.children.append((target.tag, value))
            if target.tag == "bsdf":
                found.material_names.append(child.attributes.get("name", ""))
        elif found.node.tag != "scene" or (target.tag != "texture" and "id" not in target.attributes):
            if child.name in found.values:
                raise self._report(child, f"The property {child.name!r} is given twice. Remove one.")
            found.values[child.name], found.places[child.name] = value, child.place

    def _properties(self, node: Node) -> Properties:
        found = Properties(node, self.problems, self.document.assets)
        for child in node.children:
            try:
                # What the scene merely declares is built when something refers to it, if ever.
                is_declaration = node.tag == "scene" and child.tag in ("bsdf", "texture") and child.type
                if child.tag not in ("alias", "null") and not is_declaration:
                    self._add(found, child)
            except Failed:
                found.sound = False
        return found

    def _construct(self, node: Node, emitted: bool) -> Any:
        kind = self.integrator if node.tag == "integrator" and self.integrator else node.type
        if node.tag in REFUSED:
            raise self._report(node, f"{node.label} is not supported. {REFUSED[node.tag]}")
        if node.tag not in (*SUPPORTED, "sampler"):
            known = (*SUPPORTED, *VALUE_TAGS, "sampler", "ref", "alias", "include", "default", "path")
            raise self._report(node, f"Unknown element <{node.tag}>. {suggest(node.tag, known)}")
        if node.tag != "sampler" and kind not in SUPPORTED[node.tag]:
            remedy = (
                "Pass --integrator path." if node.tag == "integrator" else suggest(kind, SUPPORTED[node.tag])
            )
            self._report(node, f"{node.label} is unknown or not supported. {remedy}")
            self._properties(node)
            raise Failed
        found = self._properties(node)
        match node.tag:
            case "bsdf":
                return appearance.material(found)
            case "texture":
                return appearance.texture(found)
            case "spectrum":
                return appearance.spectrum(found, emitted)
            case "medium":
                return self._medium(found)
            case "phase":
                return media.phase(found)
            case "emitter":
                found.take_children("medium")  # Only paths that start at the light need it.
                return appearance.emitter(found)
            case "shape":
                return _shape(found)
            case "sensor":
                return _sensor(found)
            case "film":
                return _film(found)
            case "rfilter":
                return found.build(
                    Filter, type=kind, **{k.lower(): found.take(k) for k in "BC" if k in found.values}
                )
            case "integrator":
                return _integrator(found, kind)
        return found.take("sample_count", DEFAULT_SAMPLES)

    def _medium(self, found: Properties) -> Medium | None:
        built = media.medium(found)
        if not self.shows_media and not self.has_media:
            found.note("Media are left out, as Mitsuba does unless the integrator is volpath.", "")
        self.has_media = True
        return built if self.shows_media else None

    def _plugin(self, node: Node, emitted: bool) -> Any:
        if node in self.under_way or len(self.under_way) > MAX_NESTING:
            raise self._report(node, f"{node.label} contains itself, or nests past {MAX_NESTING} levels.")
        if node not in self.built:
            self.under_way.append(node)
            result: Any = Failed
            with suppress(Failed):
                result = self._construct(node, emitted)
            self.built[self.under_way.pop()] = result
        if self.built[node] is Failed:
            raise Failed
        return self.built[node]

    def scene(self) -> Scene:
        root = self.document.root
        found = self._properties(root)
        for node in root.children:
            if node.tag == "emitter" and node.type == "area" and node not in self.referenced:
                self._report(node, "An area emitter needs a shape. Move it inside one.")
        for declared in "bsdf", "sampler", "film", "rfilter", "medium", "phase":
            found.take_children(declared, most=None)
        sensor = next(
            iter(found.take_children("sensor", most=None)),
            {"film": Film(**DEFAULT_FILM), "spp": DEFAULT_SAMPLES},
        )
        usual = {"crossings_count": True, "max_depth": 2 if root.legacy and not self.integrator else -1}
        settings = next(iter(found.take_children("integrator")), usual) | sensor
        if self.has_media and self.shows_media:
            settings["crossings_count"] = False
        members = (part for shape in found.take_children("shape", most=None) for part in _flatten(shape))
        settings["shapes"] = [shape for shape in members if not isinstance(shape, shapes.Group)]
        settings["lights"] = [e for e in found.take_children("emitter", most=None) if not isinstance(e, dict)]
        with suppress(Failed):
            scene = found.build(Scene, hidden=Scene.model_fields, **settings)
            if not self.problems:
                return scene
        raise refuse(self.problems)
