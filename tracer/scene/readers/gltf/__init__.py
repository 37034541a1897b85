"""glTF 2.0, as .gltf or .glb (docs/gltf.md). Section numbers are those of Khronos' specification."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from tracer.basics.errors import TracerError, suggest
from tracer.scene.base import MAX_COLOR
from tracer.scene.lights import ConstantSky, Light
from tracer.scene.model import Scene
from tracer.scene.readers import bare_model
from tracer.scene.readers.gltf.assembly import GltfModel
from tracer.scene.readers.gltf.cameras_and_lights import LIGHTS, read_camera, read_light
from tracer.scene.readers.gltf.entries import GltfEntry
from tracer.scene.readers.gltf.support import blender_version
from tracer.scene.readers.own_materials import blaming

PARAMETERS = bare_model.PARAMETERS | {
    "glass": ("thin", "solid"),
    **dict.fromkeys(("camera", "scene", "sky", "lumens_per_watt"), ()),
}
BLENDER_LUMENS_PER_WATT, FIRST_BLENDER_IN_LUMENS = 683.0, (3, 4)
AUTOMATIC = "auto"
log = logging.getLogger(__name__)


def _amount(path: Path, parameters: dict[str, str], name: str, least: float) -> float | None:
    if name not in parameters:
        return None
    try:
        amount = float(parameters[name])
    except ValueError:
        amount = math.nan
    if not least <= amount <= MAX_COLOR:
        raise TracerError(f"{path}: -D {name}={parameters[name]}: expected a number from {least:g} up.")
    return amount


def _chosen(path: Path, kind: str, wanted: str | None, names: list[list[str]], default: int = 0) -> int:
    """Which camera or scene is meant. Each goes by any of its `names`, or else by its number."""
    labels = [next(filter(None, own), str(number)) for number, own in enumerate(names)]
    if wanted is None:
        if len(names) > 1:
            log.info(
                f"{path}: using the {kind} {labels[default]}. -D {kind}=NAME takes any of "
                f"{', '.join(labels):.300}."
            )
        return default
    for candidates in names, [[str(number)] for number in range(len(names))]:
        for number, own in enumerate(candidates):
            if wanted and wanted in own:
                return number
    raise TracerError(f"{path}: -D {kind}={wanted}: there is no such {kind}. {suggest(wanted, labels)}")


def _choose_scene(model: GltfModel, wanted: str | None) -> None:
    scenes = model.root.children("scenes")
    if scenes or wanted is not None:
        names = [[scene.name] for scene in scenes]
        model.scene = scenes[_chosen(model.root.file, "scene", wanted, names, model.root.whole("scene", 0))]


def _view(model: GltfModel, transform: np.ndarray, wanted: str | None) -> dict[str, Any]:
    """The camera and film of the file. Empty if the model is to be framed."""
    found = [(node, matrix) for node, matrix in model.nodes if "camera" in node]
    if wanted == AUTOMATIC or (wanted is None and not found):
        return {}
    names = [[node.name, node.follow("camera", "cameras").name] for node, _ in found]
    node, matrix = found[_chosen(model.root.file, "camera", wanted, names)]
    with model.remarks.gathering(node.follow("camera", "cameras").place()):
        return dict(zip(("camera", "film"), read_camera(node, transform @ matrix), strict=True))
    return {}


def _lights(model: GltfModel, transform: np.ndarray, lumens_per_watt: float | None) -> list[Light]:
    lights, usual = [], lumens_per_watt or _usual_lumens_per_watt(model.root)
    for node, matrix in model.nodes:
        if node.extension(LIGHTS):
            with model.remarks.gathering(node.place()):
                lights.append(read_light(node, transform @ matrix, usual))
    if lights and lumens_per_watt is None:
        other = 1 if usual > 1 else BLENDER_LUMENS_PER_WATT
        log.info(
            f"{model.root.file}: its lights are read at {usual:g} lm/W. "
            f"If they are far too {'dim' if usual > 1 else 'bright'}, add -D lumens_per_watt={other:g}."
        )
    return lights


def _usual_lumens_per_watt(root: GltfEntry) -> float:
    """glTF gives lights and emission in one system of units. Blender converts only its lights to it."""
    return BLENDER_LUMENS_PER_WATT if blender_version(root) >= FIRST_BLENDER_IN_LUMENS else 1.0


def _glows_enough(model: GltfModel, has_camera: bool) -> bool:
    """On a lone model, an emissive picture is a dial or a visor, which would leave the rest in the dark."""
    return any(has_camera or isinstance(emission, tuple) for emission in model.emissions)


def read(path: Path, parameters: dict[str, str], any_integrator: bool) -> Scene:
    bare_model.check_parameters(path, parameters, PARAMETERS)
    sky, lumens_per_watt = (
        _amount(path, parameters, "sky", 0),
        _amount(path, parameters, "lumens_per_watt", 1e-6),
    )
    model, transform = GltfModel(path), bare_model.upright(parameters)
    _choose_scene(model, parameters.get("scene"))
    if "glass" in parameters:
        model.has_solid_glass = parameters["glass"] == "solid"
    elif model.has_solid_glass and "KHR_materials_transmission" in model.root.items("extensionsUsed"):
        log.info(f"{path}: its glass refracts, as in Blender. -D glass=thin gives it glTF's thin walls.")
    in_studio = parameters.get("stage") == "studio"
    view = _view(model, transform, parameters.get("camera", AUTOMATIC if in_studio else None))
    lights, shapes = _lights(model, transform, lumens_per_watt), model.shapes(transform)
    model.remarks.settle()
    model.remarks.warn()

    glows = _glows_enough(model, bool(view))
    if glows and not lights and not in_studio and sky is None:
        log.info(f"{path}: only its own emission lights it. -D sky=1 adds a white sky.")
    with blaming(path):
        stage = bare_model.on_stage(shapes, parameters, is_lit=glows or bool(lights))
    skies = stage.lights if sky is None else (ConstantSky(radiance=(sky, sky, sky)),) * (sky > 0)
    return stage.model_copy(update={"lights": (*lights, *skies), **view})
