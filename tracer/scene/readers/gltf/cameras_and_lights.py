"""Cameras, and the lights of KHR_lights_punctual. Both look along -z of their node, whatever its scale."""

import math
from typing import Any

import numpy as np

from tracer.scene.camera import MAX_SIDE, Camera, Film
from tracer.scene.lights import DirectionalLight, Light, PointLight, SpotLight
from tracer.scene.readers.gltf.entries import GltfEntry
from tracer.scene.readers.gltf.support import blender_version
from tracer.scene.transforms import look_at, scale, translate

LIGHTS = "KHR_lights_punctual"
FILM_HEIGHT = 288
"""16:9, 3:2 and 4:3 all give it a whole width."""


def _aimed(node: GltfEntry, matrix: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(matrix[:3, :3], axis=0)
    if not (lengths[1:] > 0).all():
        raise node.error("It has a scale of 0, so it points nowhere. Give it a scale of 1.")
    _, up, backwards = (matrix[:3, :3] / lengths).T
    return translate(matrix[:3, 3]) @ look_at((0, 0, 0), -backwards, up)


def read_camera(node: GltfEntry, matrix: np.ndarray) -> tuple[Camera, Film]:
    entry = node.follow("camera", "cameras")
    kind = entry.choice("type", {kind: kind for kind in ("perspective", "orthographic")})
    lens, transform = entry.child(kind), _aimed(node, matrix)
    given: dict[str, Any] = {"type": kind, "near_clip": lens.number("znear", 0, least=0)}
    if "zfar" in lens:
        given["far_clip"] = lens.number("zfar")
    if kind == "perspective":
        aspect = lens.number("aspectRatio", 0, least=0)
        if not 0 < (angle := lens.number("yfov")) < math.pi:
            raise lens.error(f"Expected an angle between 0 and π, got {angle:g}. Give it in radians.", "yfov")
        given |= {"transform": transform, "fov": math.degrees(angle), "fov_axis": "y"}
    else:
        across, down = abs(lens.number("xmag")), abs(lens.number("ymag"))
        if not across or not down:
            raise lens.error("It sees nothing. Give it an xmag and a ymag above 0.")
        aspect, given["transform"] = across / down, transform @ scale((across, across, 1))
    width = min(max(round(FILM_HEIGHT * aspect), 1), MAX_SIDE)
    return Camera.model_validate(given), Film(width=width, height=FILM_HEIGHT) if aspect else Film()


def read_light(node: GltfEntry, matrix: np.ndarray, lumens_per_watt: float) -> Light:
    entry = node.extension(LIGHTS).follow("light", "lights", node.root.extension(LIGHTS))
    kind = entry.choice("type", {kind: kind for kind in ("point", "spot", "directional")})
    strength = entry.numbers("color", (1, 1, 1)) * entry.number("intensity", 1, least=0) / lumens_per_watt
    if "range" in entry and kind != "directional":
        entry.note("It is not used: light falls with the square of the distance, without end.", "range")
    if kind == "point":
        return PointLight.model_validate({"position": matrix[:3, 3], "intensity": strength})
    transform = _aimed(node, matrix)
    if kind == "directional":
        return DirectionalLight.model_validate({"direction": transform[:3, 2], "irradiance": strength})
    outer = math.degrees(entry.child("spot").number("outerConeAngle", math.pi / 4))
    inner = min(math.degrees(entry.child("spot").number("innerConeAngle", 0)), outer)
    falloff = "squared"
    if blender_version(node.root) and outer > 0:
        # Blender exports its blend as a share of the angle, but Cycles takes it as a share of the cosine.
        blend, rim = 1 - inner / outer, math.cos(math.radians(outer))
        inner, falloff = min(math.degrees(math.acos(min(rim + blend * (1 - rim), 1))), outer), "smoothstep"
    cone = {"cutoff_angle": outer, "beam_width": inner, "falloff": falloff}
    return SpotLight.model_validate({"transform": transform, "intensity": strength, **cone})
