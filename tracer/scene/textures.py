"""Values that vary over a surface. Wherever a `Texture` is expected, a number or an RGB triple will do."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, ValidationInfo, model_validator

from tracer.scene.assets.images import check_pixels, read_image
from tracer.scene.base import Assets, Channel, Part, Rgb, grey_rgb, parts_of
from tracer.scene.transforms import IDENTITY, UvTransform


class Picture(Part):
    """Pixels from `filename`, or given as an array of shape (height, width, 3), top row first."""

    filename: Path | None = None
    layer: str | None = None
    """Which layer or part of an EXR file. By default, its finished picture."""
    pixels: np.ndarray = Field(default_factory=lambda: np.empty(0), repr=False)
    """Integers are sRGB-encoded fractions of their largest value; floats are linear."""

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        if not self.pixels.size:
            if self.filename is None:
                raise ValueError("the key 'filename' is missing")
            assets, channel = Assets.of(info), getattr(self, "channel", None)
            pixels = assets.load(read_image, self.filename, channel, self.layer, getattr(self, "raw", False))
            self.__dict__.update(pixels=pixels, filename=assets.find(self.filename))
        elif self.filename is None:
            if self.layer is not None:
                raise ValueError("an array has no layers. Leave out layer, or give a filename")
            self.__dict__["pixels"] = check_pixels(self.pixels)
        return self


class Bitmap(Picture):
    type: Literal["bitmap"] = "bitmap"
    channel: Literal["r", "g", "b", "a"] | None = None
    """Use one channel of the file as grey."""
    raw: bool = False
    """Take integer pixels as they are, not as sRGB. For bump maps, normal maps and roughness."""
    filter_type: Literal["bilinear", "nearest"] = "bilinear"
    wrap_mode: Literal["repeat", "mirror", "clamp"] = "repeat"
    to_uv: UvTransform = IDENTITY
    scale: Channel = 1.0


class Checkerboard(Part):
    """Two by two squares over the unit square of texture coordinates."""

    type: Literal["checkerboard"] = "checkerboard"
    color0: "Texture" = grey_rgb(0.4)
    color1: "Texture" = grey_rgb(0.2)
    to_uv: UvTransform = IDENTITY


class VertexColors(Part):
    """The colours of a mesh's vertices, blended across each triangle."""

    type: Literal["vertex_colors"] = "vertex_colors"
    attribute: str | None = Field(None, pattern="^(vertex|face)_.")
    """Other values from a PLY file, by Mitsuba's name for them, such as "face_color" or "vertex_heat"."""
    scale: Channel = 1.0


def attributes_in(part: Part) -> set[str]:
    """Which values of a mesh its textures read. "" stands for its colours."""
    return {inner.attribute or "" for inner in parts_of([part]) if isinstance(inner, VertexColors)}


def _texture_kind(value: Any) -> str | None:
    return value.get("type") if isinstance(value, dict) else getattr(value, "type", "rgb")


Texture = Annotated[
    Annotated[Rgb, Tag("rgb")]
    | Annotated[Bitmap, Tag("bitmap")]
    | Annotated[Checkerboard, Tag("checkerboard")]
    | Annotated[VertexColors, Tag("vertex_colors")],
    Discriminator(_texture_kind),
]
