"""Texture look-ups. They are a plugin, so that every material shares one compiled copy."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tracer import scene as model
from tracer.lanes import (
    Bundle,
    Color,
    Float,
    Int,
    Mask,
    Plugin,
    Record,
    Table,
    UInt,
    Vec2,
    Vec3,
    clamp,
    dot,
    floor,
    kernel,
    lerp,
    minimum,
    select,
    sqrt,
    to_float,
    to_int,
)
from tracer.scene.assets.images import linear_pixels
from tracer.scene.base import LUMINANCE

PLAIN, CHECKERBOARD, SRGB_BYTES, RAW_BYTES, FLOATS = range(5)
REPEAT, MIRROR, CLAMP = range(3)
WRAP_MODES = {"repeat": REPEAT, "mirror": MIRROR, "clamp": CLAMP}
CONSTANT = -1
LUMINANCE_WEIGHTS = Vec3(*LUMINANCE)


class Parameter(Record):
    """A colour or number: `value` itself, or the output of a texture."""

    value: Color
    texture: Int = CONSTANT


class Lookup(Record):
    texture: Int
    uv: Vec2


class Texel(Record):
    color: Color
    gradient: Vec2
    """Of the luminance, per unit of u and v."""


Textures = Plugin[Lookup, Texel]


class Texture(Record):
    kind: Int
    scale: Color
    u_axis: Vec2 = Vec2(1, 0)
    v_axis: Vec2 = Vec2(0, 1)
    offset: Vec2 = Vec2(0, 0)
    size: Vec2 = Vec2(1, 1)
    first: Int = 0
    """The first texel of a bitmap, or the texture in a checkerboard's even squares."""
    second: Int = 0
    wrap: Int = REPEAT
    smooth: Mask = False


class TextureData(Bundle):
    textures: Table[Texture]
    bytes: Table[UInt]
    """8-bit pictures stay 8-bit: a third of the memory, and of the cache misses."""
    floats: Table[Color]


class TextureSet:
    """Packs every texture among the parts of a scene."""

    def __init__(self, parts: Iterable[Any] = ()) -> None:
        self._rows: list[Texture] = []
        self._numbers: dict[int, int] = {}
        self._pools: dict[bool, list[np.ndarray]] = {
            True: [np.zeros(1, np.uint32)],
            False: [np.zeros((1, 3), np.float32)],
        }
        self._starts: dict[tuple[int, bool], int] = {}
        self._means: dict[int, float] = {}
        for part in parts:
            if isinstance(part, model.Bitmap | model.Checkerboard):
                self._add(part)
        data = TextureData(
            Table.of(Texture, self._rows), *(Table(np.concatenate(p)) for p in self._pools.values())
        )
        self._pools.clear()
        self.plugin: Textures = Plugin(look_up if self._rows else look_up_nothing, data)
        self.in_use = bool(self._rows)

    def _store(self, bitmap: model.Bitmap) -> int:
        key, is_bytes = (id(bitmap.pixels), bitmap.raw), bitmap.pixels.dtype == np.uint8
        if key not in self._starts:
            self._starts[key] = sum(map(len, self._pools[is_bytes]))
            if is_bytes:
                texels = np.zeros((bitmap.pixels.size // 3, 4), np.uint8)
                for channel in range(3):
                    texels[:, channel] = bitmap.pixels[..., channel].ravel()
                self._pools[True].append(texels.view("<u4").ravel())
            else:
                self._pools[False].append(linear_pixels(bitmap.pixels, bitmap.raw).reshape(-1, 3))
        return self._starts[key]

    def _add(self, texture: Any) -> int:
        if id(texture) not in self._numbers:
            if isinstance(texture, tuple):
                row = Texture(PLAIN, Color(*texture))
            else:
                u_axis, v_axis, _, offset = (Vec2(*column) for column in texture.to_uv[:2].T)
                if isinstance(texture, model.Checkerboard):
                    even, odd = self._add(texture.color0), self._add(texture.color1)
                    row = Texture(
                        CHECKERBOARD, Color(1, 1, 1), u_axis, v_axis, offset, first=even, second=odd
                    )
                else:
                    height, width, _ = texture.pixels.shape
                    kind = (
                        FLOATS
                        if texture.pixels.dtype != np.uint8
                        else RAW_BYTES
                        if texture.raw
                        else SRGB_BYTES
                    )
                    row = Texture(
                        kind,
                        Color(*[texture.scale] * 3),
                        u_axis,
                        v_axis,
                        offset,
                        Vec2(width, height),
                        self._store(texture),
                        wrap=WRAP_MODES[texture.wrap_mode],
                        smooth=texture.filter_type == "bilinear",
                    )
            self._numbers[id(texture)] = len(self._rows)
            self._rows.append(row)
        return self._numbers[id(texture)]

    def parameter(self, value: Any) -> Parameter:
        if isinstance(value, tuple | list):
            return Parameter(Color(*value))
        return Parameter(Color(0, 0, 0), self._numbers[id(value)])

    def mean(self, value: Any) -> float:
        """The average over texture space and channels, for steering samples."""
        if isinstance(value, tuple):
            return sum(value) / 3
        if id(value) not in self._means:
            if isinstance(value, model.Checkerboard):
                self._means[id(value)] = (self.mean(value.color0) + self.mean(value.color1)) / 2
            else:
                self._means[id(value)] = value.scale * float(
                    np.abs(linear_pixels(value.pixels, value.raw)).mean(dtype=float)
                )
        return self._means[id(value)]


@kernel
def decode_srgb(encoded: Color) -> Color:
    """x^2.4 as x² times a polynomial in the fourth root of x, fitted to a relative error below 1e-5."""
    x = (encoded + 0.055) * (1 / 1.055)
    root = sqrt(sqrt(x))
    curve = (
        x
        * x
        * (-0.02109419 + root * (0.30190682 + root * (0.90227780 + root * (-0.22601367 + root * 0.04292516))))
    )
    linear = encoded * (1 / 12.92)
    return Color(
        select(encoded.x <= 0.04045, linear.x, curve.x),
        select(encoded.y <= 0.04045, linear.y, curve.y),
        select(encoded.z <= 0.04045, linear.z, curve.z),
    )


@kernel
def _wrapped(position: Float, size: Float, mode: Int) -> Int:
    period = select(mode == MIRROR, 2 * size, size)
    repeated = position - period * floor((position + 0.5) / period)
    folded = select(mode == MIRROR, minimum(repeated, period - 1 - repeated), repeated)
    return to_int(clamp(select(mode == CLAMP, position, folded), 0.0, size - 1))


@kernel
def _decoded(word: UInt, is_srgb: Mask) -> Color:
    word = to_int(word)
    color = Color(to_float(word & 255), to_float(word >> 8 & 255), to_float(word >> 16 & 255)) * (1 / 255)
    return select(is_srgb, decode_srgb(color), color)


@kernel
def _texels(
    data: TextureData, kind: Int, a: Int, b: Int, c: Int, d: Int
) -> tuple[Color, Color, Color, Color]:
    """Four at once, so that their cache misses overlap."""
    words, is_srgb = (data.bytes[a], data.bytes[b], data.bytes[c], data.bytes[d]), kind == SRGB_BYTES
    first, second = _decoded(words[0], is_srgb), _decoded(words[1], is_srgb)
    third, fourth = _decoded(words[2], is_srgb), _decoded(words[3], is_srgb)
    if any(kind == FLOATS):
        first, second = (
            select(kind == FLOATS, data.floats[a], first),
            select(kind == FLOATS, data.floats[b], second),
        )
        third, fourth = (
            select(kind == FLOATS, data.floats[c], third),
            select(kind == FLOATS, data.floats[d], fourth),
        )
    return first, second, third, fourth


@kernel
def _transformed(texture: Texture, uv: Vec2) -> Vec2:
    return texture.offset + texture.u_axis * uv.x + texture.v_axis * uv.y


@kernel
def look_up(data: TextureData, lookup: Lookup) -> Texel:
    wanted = lookup.texture != CONSTANT
    number = lookup.texture
    texture = data.textures[number]
    while any(wanted & (texture.kind == CHECKERBOARD)):
        square = to_int(floor(2 * _transformed(texture, lookup.uv).x)) + to_int(
            floor(2 * _transformed(texture, lookup.uv).y)
        )
        number = select(
            texture.kind == CHECKERBOARD, select((square & 1) == 0, texture.first, texture.second), number
        )
        texture = data.textures[number]
    is_bitmap = wanted & (texture.kind >= SRGB_BYTES)
    if not any(is_bitmap):
        return Texel(texture.scale, Vec2(0, 0))

    position = select(
        is_bitmap, _transformed(texture, lookup.uv) * texture.size - select(texture.smooth, 0.5, 0.0), 0.0
    )
    corner = floor(position)
    blend = select(texture.smooth, position - corner, 0.0)
    left, right = (
        _wrapped(corner.x, texture.size.x, texture.wrap),
        _wrapped(corner.x + 1, texture.size.x, texture.wrap),
    )
    width = to_int(texture.size.x)
    upper = texture.first + width * _wrapped(corner.y, texture.size.y, texture.wrap)
    lower = texture.first + width * _wrapped(corner.y + 1, texture.size.y, texture.wrap)
    upper_left, upper_right, lower_left, lower_right = _texels(
        data, texture.kind, upper + left, upper + right, lower + left, lower + right
    )

    top, bottom = lerp(upper_left, upper_right, blend.x), lerp(lower_left, lower_right, blend.x)
    across = lerp(upper_right - upper_left, lower_right - lower_left, blend.y)
    slope = Vec2(luminance(across), luminance(bottom - top)) * texture.size * texture.scale.x
    gradient = Vec2(
        slope.x * texture.u_axis.x + slope.y * texture.u_axis.y,
        slope.x * texture.v_axis.x + slope.y * texture.v_axis.y,
    )
    color = select(is_bitmap, lerp(top, bottom, blend.y), 1.0) * texture.scale
    return Texel(color, select(is_bitmap & texture.smooth, gradient, 0.0))


@kernel
def look_up_nothing(data: TextureData, lookup: Lookup) -> Texel:
    """Spares a scene without textures the wait for `look_up` to compile."""
    return Texel(Color(0, 0, 0), Vec2(0, 0))


@kernel
def luminance(color: Color) -> Float:
    return dot(color, LUMINANCE_WEIGHTS)


@kernel
def as_number(color: Color) -> Float:
    """The luminance, in a form that is exact for greys."""
    return color.y + luminance(color - color.y)


@kernel
def color_at(textures: Textures, parameter: Parameter, uv: Vec2) -> Color:
    if any(parameter.texture != CONSTANT):
        return select(
            parameter.texture != CONSTANT, textures(Lookup(parameter.texture, uv)).color, parameter.value
        )
    return parameter.value


@kernel
def number_at(textures: Textures, parameter: Parameter, uv: Vec2) -> Float:
    return as_number(color_at(textures, parameter, uv))
