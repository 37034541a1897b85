"""The camera, its film and the pixel filter."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tracer.scene.base import MAX_COORDINATE, Coordinate, Length, Part
from tracer.scene.transforms import IDENTITY, Movable, Transform

MAX_SIDE = 32768
MAX_PIXELS = 1 << 27
FULL_FRAME_DIAGONAL = math.hypot(36, 24)
Reach = Annotated[float, Field(gt=0, le=100)]


class Camera(Movable):
    """Looks along +z of its transform, with +y up. An orthographic one sees from -1 to 1 in x."""

    type: Literal["perspective", "orthographic"] = "perspective"
    transform: Transform = IDENTITY
    fov: float | None = Field(None, gt=0, lt=180)
    """In degrees, along `fov_axis`."""
    fov_axis: Literal["x", "y", "diagonal", "smaller", "larger"] = "x"
    focal_length: float | None = Field(None, ge=1e-3, le=1e9)
    """In millimetres on 35 mm film. 50 if there is no `fov`."""
    aperture_radius: float = Field(0.0, ge=0, le=MAX_COORDINATE)
    """Above zero the camera is a thin lens."""
    focus_distance: Length | None = None
    near_clip: float = Field(0.0, ge=0, le=MAX_COORDINATE)
    far_clip: float = Field(1e30, gt=0)
    principal_point_offset_x: float = Field(0.0, ge=-1e3, le=1e3)
    principal_point_offset_y: float = Field(0.0, ge=-1e3, le=1e3)
    pixel_aspect: float | None = Field(None, ge=1e-3, le=1e3)
    """How much wider than high a pixel's view is, if it is not square."""
    shutter: tuple[Coordinate, Coordinate] | None = None
    """When it opens and closes: by default 0 and 1. Things rest before time 0 and after time 1."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.fov is not None and self.focal_length is not None:
            raise ValueError("give either fov or focal_length")
        if self.aperture_radius > 0 and (self.focus_distance is None or self.type != "perspective"):
            raise ValueError("an aperture_radius needs a perspective camera with a focus_distance")
        if self.near_clip >= self.far_clip:
            raise ValueError("near_clip must be smaller than far_clip")
        if self.shutter and self.shutter[0] > self.shutter[1]:
            raise ValueError("the shutter closes before it opens. Swap its two times")
        return self

    def half_width(self, aspect: float) -> float:
        """Half the width of the view, one unit in front of the camera."""
        if self.type == "orthographic":
            return 1.0
        if self.fov is None:
            axis, half = "diagonal", FULL_FRAME_DIAGONAL / (2 * (self.focal_length or 50))
        else:
            axis, half = self.fov_axis, math.tan(math.radians(self.fov) / 2)
        sides = {
            "x": aspect,
            "y": 1,
            "diagonal": math.hypot(aspect, 1),
            "smaller": min(aspect, 1),
            "larger": max(aspect, 1),
        }
        return half * aspect / sides[axis]

    @property
    def pose(self) -> str:
        """In words."""
        _, _, forward, position = self.transform[:3].T
        heading = forward.round(2) + 0.0
        return "at {:g},{:g},{:g}, looking along {:g},{:g},{:g}".format(*position, *heading)


class Filter(Part):
    type: Literal["box", "tent", "gaussian", "mitchell", "catmullrom", "lanczos"] = "box"
    radius: float = Field(1.0, gt=0, le=100)
    """Of the tent."""
    stddev: float = Field(0.5, gt=0, le=100)
    """Of the Gaussian, which is cut off at four times this."""
    b: float = Field(1 / 3, ge=-10, le=10)
    c: float = Field(1 / 3, ge=-10, le=10)
    """Of the Mitchell-Netravali filter."""
    lobes: int = Field(3, ge=1, le=100)
    """Of the Lanczos filter."""
    extent: tuple[Reach, Reach] | None = None
    """Its reach in x and y, in pixels. The Gaussian and Lanczos are cut off there, and others stretched."""

    @model_validator(mode="after")
    def _own_keys_only(self) -> Self:
        owners = {
            "radius": "tent",
            "stddev": "gaussian",
            "b": "mitchell",
            "c": "mitchell",
            "lobes": "lanczos",
        }
        for key in self.model_fields_set & set(owners):
            if owners[key] != self.type:
                raise ValueError(f"{key} belongs to the {owners[key]} filter, not to {self.type}")
        return self


def _named_filter(given: Any) -> Any:
    return {"type": given} if isinstance(given, str) else given


class Film(Part):
    width: int = Field(256, ge=1, le=MAX_SIDE)
    height: int = Field(256, ge=1, le=MAX_SIDE)
    filter: Annotated[Filter, BeforeValidator(_named_filter)] = Field(default_factory=Filter)
    crop: tuple[int, int, int, int] | None = None
    """Left, top, width and height of the part to render, in pixels."""

    @property
    def window(self) -> tuple[int, int, int, int]:
        return self.crop or (0, 0, self.width, self.height)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        x, y, width, height = self.window
        if min(x, y) < 0 or min(width, height) < 1 or x + width > self.width or y + height > self.height:
            raise ValueError(
                f"the crop {x},{y},{width},{height} (left, top, width, height) does not fit "
                f"in the {self.width}x{self.height} image"
            )
        if width * height > MAX_PIXELS:
            raise ValueError(
                f"{width}x{height} is past the limit of {MAX_PIXELS:,} pixels. Render it in crops"
            )
        return self
