"""The scene: everything that determines a picture, as validated plain data."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tracer.basics.models import edited
from tracer.scene.assets.meshes import MeshData
from tracer.scene.base import Part, parts_of
from tracer.scene.camera import Camera, Film
from tracer.scene.lights import ConstantSky, EnvironmentMap, Light
from tracer.scene.materials import MATERIAL_TYPES, Masked, Null
from tracer.scene.media import Medium
from tracer.scene.shapes import AnySurface, Instance, Mesh, Shape
from tracer.scene.textures import Bitmap, Checkerboard, Picture

MAX_SAMPLES = 1 << 30
LightSelection = Literal["tree", "power"]
LightSampling = Literal["solid-angle", "area"]
NOT_FINGERPRINTED = ("name", "description", "filename", "layer", "spp")
IN_IDENTITY = ("crossings_count", "light_selection", "light_sampling")
"""Not fingerprinted either: a render's identity has them by name."""
IF_SET = (
    *("by_channel", "adds", "height_correlated", "wrap_mode_v", "cutoff", "emits_both_sides"),
    *("falloff", "equal_area", "pixel_aspect", "extent", "subdivisions"),
    *("weighted_normals", "lets_light_around", "lines_up"),
    *("end_transform", "shutter", "interior", "exterior", "medium"),
)
"""Settings that count only where they are on, so that stored work from before them keeps its digest."""


class Scene(Part):
    name: str = "scene"
    description: str = ""
    spp: int = Field(64, ge=1, le=MAX_SAMPLES)
    max_depth: int = Field(-1, ge=-1, lt=1 << 31)
    """Segments in a path: 1 shows emitters, 2 is direct light, -1 is unlimited."""
    hide_emitters: bool = False
    """Make lights invisible to the camera."""
    crossings_count: bool = False
    """Whether passing through a `mask` or `null` starts a new segment, as in Mitsuba's `path`."""
    light_selection: LightSelection | None = None
    """By a tree, which weighs lamps by where they are, or by their power alone. By default the first."""
    light_sampling: LightSampling | None = None
    """How a point on a rectangle or triangle is chosen. By default by solid angle."""
    camera: Camera = Field(default_factory=Camera)
    film: Film = Field(default_factory=Film)
    shapes: tuple[Shape, ...] = ()
    lights: tuple[Light, ...] = ()
    medium: Medium | None = None
    """What fills all space outside the shapes."""

    @classmethod
    def model_rebuild(cls, **options: Any) -> bool | None:
        """From the leaves up, or pydantic would work each material out anew for every kind of shape."""
        leaves: list[Any] = [Bitmap, Checkerboard, *MATERIAL_TYPES.values()]
        for model in leaves:
            model.model_rebuild()
        return super().model_rebuild(**options)

    @model_validator(mode="after")
    def _one_sky(self) -> Self:
        if sum(isinstance(light, ConstantSky | EnvironmentMap) for light in self.lights) > 1:
            raise ValueError("a scene can have only one sky (constant or envmap). Remove the others")
        return self

    def replace(self, **changes: Any) -> "Scene":
        """A copy with some fields changed, checked like a new scene.

        Parameters
        ----------
        **changes
            The new values. None leaves a field as it is.
        """
        return edited(self, **changes)

    @property
    def has_gaps(self) -> bool:
        """Whether light can pass straight through some surface."""
        return any(isinstance(part, Masked | Null) for part in self.parts())

    @property
    def has_motion(self) -> bool:
        return self.camera.moves or any(shape.moves for shape in self.shapes)

    @property
    def has_media(self) -> bool:
        return self.medium is not None or any(shape.parts_media for shape in self.surfaces())

    def parts(self) -> Iterator[Part]:
        """Every shape, light, material and texture, once each."""
        return parts_of([*self.surfaces(), *self.lights])

    def surfaces(self) -> Iterator[AnySurface]:
        """Every shape that is not an instance, with those of each group once."""
        groups = {id(shape.group): shape.group for shape in self.shapes if isinstance(shape, Instance)}
        yield from (shape for shape in self.shapes if not isinstance(shape, Instance))
        yield from (shape for group in groups.values() for shape in group.shapes)

    def fingerprints(self) -> dict[str, str]:
        """A digest of all that affects the picture, as "scene", and of its main parts alone.

        Meshes and pictures count by their contents. Names, paths and `spp` are left out.
        """
        surfaces, seen = list(self.surfaces()), dict[int, bytes]()
        parts = {
            "scene": self,
            "camera": self.camera,
            "meshes": [shape.data for shape in surfaces if isinstance(shape, Mesh)],
            "pictures": [part.pixels for part in self.parts() if isinstance(part, Picture)],
            "materials": [shape.material for shape in surfaces],
            "shapes": self.shapes,
            "lights": self.lights,
        } | ({"medium": self.medium} if self.medium else {})
        return {name: _digest(part, seen).hex() for name, part in parts.items()}

    def fingerprint(self) -> str:
        return _digest(self, {}).hex()


@lru_cache
def _heading(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    """NumPy takes longer to name a type than a small array takes to digest."""
    return f"{dtype}{shape}".encode()


def _fields(part: Any) -> dict[Any, Any]:
    if isinstance(part, MeshData):
        # A mesh without colours or twins keeps the digest that stored work has for it.
        unused = {key for key in ("colors", "twins") if getattr(part, key) is None}
        return {key: value for key, value in vars(part).items() if key not in unused}
    return vars(part) if isinstance(part, Part) else dict(enumerate(part))


_LEFT_OUT = frozenset(NOT_FINGERPRINTED + IN_IDENTITY)
_LABELS = {key: key.encode() for key in IF_SET}


def _digest(part: Any, seen: dict[int, bytes]) -> bytes:
    if part is None or isinstance(part, str):
        return repr(part).encode()
    if isinstance(part, (int, float)):
        return repr(float(part)).encode()
    if id(part) not in seen:
        if isinstance(part, np.ndarray):
            digest = hashlib.sha256(_heading(part.dtype, part.shape))
            digest.update(np.ascontiguousarray(part).data)
        else:
            kept = [
                _LABELS.get(key, b"") + _digest(value, seen)
                for key, value in _fields(part).items()
                if key not in _LEFT_OUT and not (key in _LABELS and (value is None or value is False))
            ]
            digest = hashlib.sha256(b",".join(kept))
        seen[id(part)] = digest.digest()
    return seen[id(part)]
