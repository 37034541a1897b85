"""Lights that are not shapes. For an area light, give a shape an `emission`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tracer.scene.base import Channel, Part, Point, Rgb, grey_rgb
from tracer.scene.textures import Picture, Texture, attributes_in
from tracer.scene.transforms import IDENTITY, Transform


class PointLight(Part):
    type: Literal["point"] = "point"
    position: Point = (0, 0, 0)
    intensity: Rgb = grey_rgb(1)


class SpotLight(Part):
    """Shines along +z of its transform, fading from `beam_width` to `cutoff_angle`."""

    type: Literal["spot"] = "spot"
    transform: Transform = IDENTITY
    intensity: Rgb = grey_rgb(1)
    cutoff_angle: float = Field(20.0, gt=0, le=180)
    beam_width: float | None = Field(None, ge=0)
    """By default three quarters of the cutoff angle."""
    texture: Texture = grey_rgb(1)
    falloff: Literal["smoothstep", "squared", "quartic"] | None = None
    """A curve in the cosine, as in pbrt-v4, glTF and pbrt-v3. By default the fade is linear in the angle."""

    @model_validator(mode="after")
    def _beam_inside_cone(self) -> Self:
        if self.beam_width is not None and self.beam_width > self.cutoff_angle:
            raise ValueError("beam_width cannot exceed cutoff_angle")
        if attributes_in(self):
            raise ValueError("only a mesh has vertex colours. Use another texture")
        return self


class DirectionalLight(Part):
    type: Literal["directional"] = "directional"
    direction: Point = (0, 0, 1)
    """The way the light travels."""
    irradiance: Rgb = grey_rgb(1)

    @model_validator(mode="after")
    def _points_somewhere(self) -> Self:
        if max(map(abs, self.direction)) < 1e-12:
            raise ValueError("direction cannot be zero")
        return self


class ConstantSky(Part):
    type: Literal["constant"] = "constant"
    radiance: Rgb = grey_rgb(1)


class EnvironmentMap(Picture):
    """A latitude-longitude picture with +y up."""

    type: Literal["envmap"] = "envmap"
    scale: Channel = 1.0
    transform: Transform = IDENTITY
    equal_area: bool = False
    """It is pbrt's square octahedral map instead, with +z at its centre."""

    @model_validator(mode="after")
    def _square_if_equal_area(self) -> Self:
        height, width = self.pixels.shape[:2]
        if self.equal_area and width != height:
            raise ValueError(
                f"an equal-area map is square, and this one is {width}x{height}. "
                "Convert it with pbrt's `imgtool makeequiarea`"
            )
        return self


Light = Annotated[
    PointLight | SpotLight | DirectionalLight | ConstantSky | EnvironmentMap, Field(discriminator="type")
]
