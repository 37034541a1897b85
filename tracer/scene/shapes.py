"""Geometry. Every shape has a transform and a material, and may emit light from its front."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from tracer.scene.assets.meshdata import NO_COLORS
from tracer.scene.assets.meshes import MeshData, read_mesh
from tracer.scene.assets.subdivision import subdivided
from tracer.scene.base import MAX_COORDINATE, Assets, Length, Part, Point
from tracer.scene.materials import Material, Null
from tracer.scene.media import Medium
from tracer.scene.textures import Texture, attributes_in
from tracer.scene.transforms import (
    IDENTITY,
    Movable,
    Transform,
    is_similarity,
    look_at,
    scale,
    tangents,
    translate,
)


class Surface(Movable):
    transform: Transform = IDENTITY
    material: Material | None = None
    """By default grey and diffuse, black if the shape emits, and invisible if it holds a medium."""
    emission: Texture | None = None
    """Radiance leaving the side that the normal points to."""
    flip_normals: bool = False
    emits_both_sides: bool = False
    interior: Medium | None = None
    """What fills the shape, which must be closed, with its normals pointing out."""
    exterior: Medium | None = None
    """By default, whatever the shape stands in."""

    @property
    def parts_media(self) -> bool:
        return self.interior is not None or self.exterior is not None

    def placement(self) -> np.ndarray:
        """The matrix that takes the shape's unit form to the world."""
        return self.transform

    @model_validator(mode="after")
    def _lamps_stand_still(self) -> Self:
        if self.emission is not None and self.moves:
            raise ValueError("a moving lamp is not supported. Remove its end_transform, or its emission")
        return self

    @model_validator(mode="after")
    def _shows_only_its_medium(self) -> Self:
        if self.parts_media and self.material is None and self.emission is None:
            self.__dict__["material"] = Null()
            self.model_fields_set.add("material")
        return self

    @model_validator(mode="after")
    def _has_what_its_textures_read(self) -> Self:
        if not isinstance(self, Mesh) and attributes_in(self):
            raise ValueError("only a mesh has vertex colours. Use another texture")
        return self


class Rectangle(Surface):
    """From -1 to 1 in x and y, facing +z."""

    type: Literal["rectangle"] = "rectangle"


class Disk(Surface):
    """Of radius 1 in the xy plane, facing +z."""

    type: Literal["disk"] = "disk"


class Cube(Surface):
    """From -1 to 1 on each axis."""

    type: Literal["cube"] = "cube"


class Sphere(Surface):
    type: Literal["sphere"] = "sphere"
    center: Point = (0, 0, 0)
    radius: Length = 1.0

    def placement(self) -> np.ndarray:
        return self.transform @ translate(self.center) @ scale(self.radius)

    @model_validator(mode="after")
    def _stays_round(self) -> Self:
        if self.radius * np.linalg.norm(self.transform[:3, 0]) < MAX_COORDINATE**-2:
            raise ValueError(f"its radius is below the limit of {MAX_COORDINATE**-2:g}. Enlarge it")
        if not is_similarity(self.transform[:3, :3]):
            raise ValueError("a sphere cannot be stretched or sheared. Scale it evenly, or use a mesh")
        return self


class Cylinder(Surface):
    """An open tube from `p0` to `p1`."""

    type: Literal["cylinder"] = "cylinder"
    p0: Point = (0, 0, 0)
    p1: Point = (0, 0, 1)
    radius: Length = 1.0

    def placement(self) -> np.ndarray:
        axis = np.subtract(self.p1, self.p0, dtype=float)
        height = float(np.linalg.norm(axis))
        _, up = tangents(axis)
        return self.transform @ look_at(self.p0, self.p1, up) @ scale((self.radius, self.radius, height))

    @model_validator(mode="after")
    def _stays_round(self) -> Self:
        if self.p0 == self.p1:
            raise ValueError("p0 and p1 are the same point; move one")
        axes = self.placement()[:3, :3]
        if not is_similarity(axes / np.linalg.norm(axes, axis=0)[[0, 0, 2]]):
            raise ValueError("a cylinder cannot be flattened or sheared. Use a mesh")
        return self


def _mesh_data(given: Any) -> Any:
    if isinstance(given, dict):
        if not {"positions", "faces"} <= set(given) <= {"positions", "faces", "normals", "uvs", "colors"}:
            raise ValueError("expected the keys positions and faces, and perhaps normals, uvs and colors")
        return MeshData.checked(**given)
    return given


class Mesh(Surface):
    """Triangles from an OBJ, PLY or Mitsuba `.serialized` file, or given as `data`."""

    type: Literal["mesh"] = "mesh"
    filename: Path | None = None
    shape_index: int = Field(0, ge=0)
    """Which mesh of a `.serialized` file. If it is given, also which group of an OBJ file."""
    data: Annotated[MeshData | None, BeforeValidator(_mesh_data)] = Field(None, repr=False)
    face_normals: bool = False
    """Shade each triangle flat. Otherwise normals are interpolated, and computed if the file has none."""
    max_smooth_angle: float | None = Field(None, ge=0, le=180)
    """Compute normals afresh, keeping a crease wherever faces meet at more than this many degrees."""
    flip_tex_coords: bool | None = None
    """Use 1 - v for v. By default true for OBJ files only."""
    subdivisions: int | None = Field(None, ge=0, le=13)
    """Levels of Loop subdivision."""
    weighted_normals: bool = False
    """Blend the given normals at the lengths that they have after the transform, as pbrt does."""

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        attributes = attributes_in(self)
        attribute = min(attributes, default=None)
        if len(attributes) > 1:
            raise ValueError(
                "the textures of a mesh can read only one of its attributes. Name the same in all"
            )
        lacks_colors = attribute is not None and (self.data is None or self.data.colors is None)
        if self.data is None or (lacks_colors and self.filename is not None):
            if self.filename is None:
                raise ValueError("the key 'filename' is missing")
            assets = Assets.of(info)
            self.__dict__.update(
                data=assets.load(read_mesh, self.filename, self.chosen_index, attribute),
                filename=assets.find(self.filename),
            )
        elif lacks_colors:
            raise ValueError(NO_COLORS)
        if self.flip_tex_coords is None:
            self.__dict__["flip_tex_coords"] = str(self.filename).lower().endswith(".obj")
        if np.abs(self.transform[:3, :3]).max() * self.triangles.reach > MAX_COORDINATE:
            raise ValueError(f"the mesh reaches beyond {MAX_COORDINATE:g} units. Scale the scene down")
        return self

    @property
    def chosen_index(self) -> int | None:
        return self.shape_index if "shape_index" in self.model_fields_set else None

    @property
    def triangles(self) -> MeshData:
        assert self.data is not None
        return self.data if self.subdivisions is None else subdivided(self.data, self.subdivisions)


AnySurface = Rectangle | Disk | Cube | Sphere | Cylinder | Mesh


class Group(Part):
    """Shapes to be placed many times by `Instance`. Their triangles are stored once."""

    shapes: tuple[Annotated[AnySurface, Field(discriminator="type")], ...]

    @model_validator(mode="after")
    def _dark_and_still(self) -> Self:
        if any(shape.emission is not None for shape in self.shapes):
            raise ValueError("shapes in a group cannot emit light. Place the lamp as a shape of its own")
        if any(shape.moves for shape in self.shapes):
            raise ValueError("shapes in a group cannot move. Give the instance an end_transform")
        return self


class Instance(Movable):
    type: Literal["instance"] = "instance"
    group: Group
    transform: Transform = IDENTITY


Shape = Annotated[AnySurface | Instance, Field(discriminator="type")]
