"""Values that vary over a surface. Wherever a `Texture` is expected, a number or an RGB triple will do."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, ValidationInfo, model_validator

from tracer.scene.assets.images import check_pixels, read_image
from tracer.scene.base import Assets, Channel, Part, Rgb, grey_rgb, parts_of
from tracer.scene.transforms import IDENTITY, UvTransform

MAX_TERMS = 64
Wrap = Literal["repeat", "mirror", "clamp", "black"]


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
    wrap_mode: Wrap = "repeat"
    to_uv: UvTransform = IDENTITY
    scale: Channel = 1.0
    wrap_mode_v: Wrap | None = None
    """If v wraps another way than u."""
    cutoff: Channel | None = Field(None, gt=0)
    """Give 1 where the value reaches this, and 0 elsewhere. For cut-outs with sharp edges."""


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


class Combination(Part):
    @model_validator(mode="after")
    def _is_quick_to_look_up(self) -> Self:
        if _terms(self) > MAX_TERMS:
            raise ValueError(f"it multiplies out to more than {MAX_TERMS} terms. Bake some into a picture")
        return self


class ScaledTexture(Combination):
    """The product of two textures."""

    type: Literal["scale"] = "scale"
    texture: "Texture"
    factor: "Texture"


class MixedTexture(Combination):
    """`color0` where the weight is 0, and `color1` where it is 1, in each channel."""

    type: Literal["mix"] = "mix"
    color0: "Texture" = grey_rgb(0)
    color1: "Texture" = grey_rgb(1)
    weight: "Texture" = grey_rgb(0.5)


def _terms(texture: Any) -> int:
    """At most this many products and factors make up its value."""
    if isinstance(texture, ScaledTexture):
        first, second = _terms(texture.texture), _terms(texture.factor)
        return max(first * second, first + second)
    if isinstance(texture, MixedTexture | Checkerboard):
        return (_terms(texture.color0) + _terms(texture.color1)) * _terms(getattr(texture, "weight", None))
    return 1


AnyTexture = Bitmap | Checkerboard | VertexColors | ScaledTexture | MixedTexture


def attributes_in(part: Part) -> set[str]:
    """Which values of a mesh its textures read. "" stands for its colours."""
    return {inner.attribute or "" for inner in parts_of([part]) if isinstance(inner, VertexColors)}


def _texture_kind(value: Any) -> str | None:
    return value.get("type") if isinstance(value, dict) else getattr(value, "type", "rgb")


Texture = Annotated[
    Annotated[Rgb, Tag("rgb")]
    | Annotated[Bitmap, Tag("bitmap")]
    | Annotated[Checkerboard, Tag("checkerboard")]
    | Annotated[VertexColors, Tag("vertex_colors")]
    | Annotated[ScaledTexture, Tag("scale")]
    | Annotated[MixedTexture, Tag("mix")],
    Discriminator(_texture_kind),
]
