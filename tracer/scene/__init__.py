"""The scene model, which is also the way to build a scene in Python, and its file readers."""

from tracer.scene.assets.meshdata import MeshData
from tracer.scene.camera import Camera, Film, Filter
from tracer.scene.lights import ConstantSky, DirectionalLight, EnvironmentMap, PointLight, SpotLight
from tracer.scene.materials import (
    Blend,
    BumpMap,
    Conductor,
    Dielectric,
    Diffuse,
    Masked,
    MetallicRoughness,
    NormalMap,
    Null,
    Plastic,
    Principled,
    RoughConductor,
    RoughDielectric,
    RoughPlastic,
    ThinDielectric,
    TwoSided,
)
from tracer.scene.model import Scene
from tracer.scene.readers import builtin_scenes, load_scene
from tracer.scene.shapes import Cube, Cylinder, Disk, Group, Instance, Mesh, Rectangle, Sphere
from tracer.scene.textures import Bitmap, Checkerboard, VertexColors
from tracer.scene.transforms import look_at, rotate, scale, translate

__all__ = [
    "Bitmap",
    "Blend",
    "BumpMap",
    "Camera",
    "Checkerboard",
    "Conductor",
    "ConstantSky",
    "Cube",
    "Cylinder",
    "Dielectric",
    "Diffuse",
    "DirectionalLight",
    "Disk",
    "EnvironmentMap",
    "Film",
    "Filter",
    "Group",
    "Instance",
    "Masked",
    "Mesh",
    "MeshData",
    "MetallicRoughness",
    "NormalMap",
    "Null",
    "Plastic",
    "PointLight",
    "Principled",
    "Rectangle",
    "RoughConductor",
    "RoughDielectric",
    "RoughPlastic",
    "Scene",
    "Sphere",
    "SpotLight",
    "ThinDielectric",
    "TwoSided",
    "VertexColors",
    "builtin_scenes",
    "load_scene",
    "look_at",
    "rotate",
    "scale",
    "translate",
]
