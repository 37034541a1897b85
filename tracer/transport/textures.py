"""Texture look-ups. They are a plugin, so that every material shares one compiled copy."""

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
from tracer.scene.base import LUMINANCE
from tracer.transport.geometry.rays import SurfacePoint

PLAIN, CHECKERBOARD, VERTEX_COLORS, SRGB_BYTES, RAW_BYTES, FLOATS = range(6)
REPEAT, MIRROR, CLAMP = range(3)
CONSTANT = -1
LUMINANCE_WEIGHTS = Vec3(*LUMINANCE)


class Parameter(Record):
    """A colour or number: `value` itself, or the output of a texture."""

    value: Color
    texture: Int = CONSTANT


class Site(Record):
    """All that a texture knows of a point on a surface."""

    uv: Vec2
    vertex_color: Color = Color(0, 0, 0)


class Lookup(Record):
    texture: Int
    site: Site


class TextureValue(Record):
    color: Color
    gradient: Vec2
    """Of the luminance, per unit of u and v."""


Textures = Plugin[Lookup, TextureValue]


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
    wrap_u: Int = REPEAT
    wrap_v: Int = REPEAT
    smooth: Mask = False


class TextureData(Bundle):
    textures: Table[Texture]
    bytes: Table[UInt]
    """8-bit pictures stay 8-bit: a third of the memory, and of the cache misses."""
    floats: Table[Color]


@kernel
def site_of(surface: SurfacePoint) -> Site:
    return Site(surface.uv, surface.vertex_color)


@kernel
def decode_srgb(encoded: Color) -> Color:
    """x^2.4 as x² times a polynomial in the fourth root of x, fitted to a relative error below 1e-5."""
    x = (encoded + 0.055) * (1 / 1.055)
    root = sqrt(sqrt(x))
    power = -0.02109419 + root * (0.30190682 + root * (0.90227780 + root * (-0.22601367 + root * 0.04292516)))
    curve = x * x * power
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
    words = (data.bytes[a], data.bytes[b], data.bytes[c], data.bytes[d])
    is_srgb = kind == SRGB_BYTES
    first, second = _decoded(words[0], is_srgb), _decoded(words[1], is_srgb)
    third, fourth = _decoded(words[2], is_srgb), _decoded(words[3], is_srgb)
    if any(kind == FLOATS):
        first = select(kind == FLOATS, data.floats[a], first)
        second = select(kind == FLOATS, data.floats[b], second)
        third = select(kind == FLOATS, data.floats[c], third)
        fourth = select(kind == FLOATS, data.floats[d], fourth)
    return first, second, third, fourth


@kernel
def _transformed(texture: Texture, uv: Vec2) -> Vec2:
    return texture.offset + texture.u_axis * uv.x + texture.v_axis * uv.y


@kernel
def look_up(data: TextureData, lookup: Lookup) -> TextureValue:
    wanted = lookup.texture != CONSTANT
    number = lookup.texture
    texture = data.textures[number]
    while any(wanted & (texture.kind == CHECKERBOARD)):
        square = floor(2 * _transformed(texture, lookup.site.uv))
        is_even = ((to_int(square.x) + to_int(square.y)) & 1) == 0
        number = select(texture.kind == CHECKERBOARD, select(is_even, texture.first, texture.second), number)
        texture = data.textures[number]
    is_bitmap = wanted & (texture.kind >= SRGB_BYTES)
    unmapped = select(texture.kind == VERTEX_COLORS, lookup.site.vertex_color, 1.0)
    if not any(is_bitmap):
        return TextureValue(unmapped * texture.scale, Vec2(0, 0))

    position = select(
        is_bitmap,
        _transformed(texture, lookup.site.uv) * texture.size - select(texture.smooth, 0.5, 0.0),
        0.0,
    )
    corner = floor(position)
    blend = select(texture.smooth, position - corner, 0.0)
    left = _wrapped(corner.x, texture.size.x, texture.wrap_u)
    right = _wrapped(corner.x + 1, texture.size.x, texture.wrap_u)
    width = to_int(texture.size.x)
    upper = texture.first + width * _wrapped(corner.y, texture.size.y, texture.wrap_v)
    lower = texture.first + width * _wrapped(corner.y + 1, texture.size.y, texture.wrap_v)
    upper_left, upper_right, lower_left, lower_right = _texels(
        data, texture.kind, upper + left, upper + right, lower + left, lower + right
    )

    top = lerp(upper_left, upper_right, blend.x)
    bottom = lerp(lower_left, lower_right, blend.x)
    across = lerp(upper_right - upper_left, lower_right - lower_left, blend.y)
    slope = Vec2(luminance(across), luminance(bottom - top)) * texture.size * texture.scale.x
    gradient = Vec2(
        slope.x * texture.u_axis.x + slope.y * texture.u_axis.y,
        slope.x * texture.v_axis.x + slope.y * texture.v_axis.y,
    )
    color = select(is_bitmap, lerp(top, bottom, blend.y), unmapped) * texture.scale
    return TextureValue(color, select(is_bitmap & texture.smooth, gradient, 0.0))


@kernel
def look_up_nothing(data: TextureData, lookup: Lookup) -> TextureValue:
    """Spares a scene without textures the wait for `look_up` to compile."""
    return TextureValue(Color(0, 0, 0), Vec2(0, 0))


@kernel
def luminance(color: Color) -> Float:
    return dot(color, LUMINANCE_WEIGHTS)


@kernel
def as_number(color: Color) -> Float:
    """The luminance, in a form that is exact for greys."""
    return color.y + luminance(color - color.y)


@kernel
def color_at(textures: Textures, parameter: Parameter, site: Site) -> Color:
    if any(parameter.texture != CONSTANT):
        return select(
            parameter.texture != CONSTANT, textures(Lookup(parameter.texture, site)).color, parameter.value
        )
    return parameter.value


@kernel
def number_at(textures: Textures, parameter: Parameter, site: Site) -> Float:
    return as_number(color_at(textures, parameter, site))
