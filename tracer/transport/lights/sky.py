"""Light from infinitely far away.

A constant sky is left to BSDF sampling, which already matches it perfectly and costs no shadow ray.
An environment map is sampled in proportion to its brightness (Pharr and Humphreys 2004).
"""

import numpy as np

from tracer import scene as model
from tracer.basics.memory import check_fits
from tracer.lanes import (
    PI,
    Affine,
    Bundle,
    Color,
    Float,
    Frame,
    Int,
    Mask,
    Plugin,
    Record,
    Table,
    Vec2,
    Vec3,
    atan2,
    clamp,
    dot,
    floor,
    kernel,
    lerp,
    maximum,
    minimum,
    normalize,
    sqrt,
    square,
    to_float,
    to_int,
    to_world,
    unit_circle,
)
from tracer.scene.assets.images import linear_pixels
from tracer.scene.base import LUMINANCE
from tracer.transport.distributions import Distributions, bands, pack_distributions, pick, shares_of
from tracer.transport.warps import octahedral_to_square, square_to_octahedral

BYTES_PER_TEXEL = 28
FLOOR = 0.02
"""Every cell gets this share of the mean brightness, so that none is too rare for a float32 to choose."""


class SkyQuery(Record):
    direction: Vec3
    u: Vec2
    sampling: Mask
    """Draw a direction from `u` instead of using the one given."""


class SkyLight(Record):
    direction: Vec3
    radiance: Color
    pdf: Float


Sky = Plugin[SkyQuery, SkyLight]


class Uniform(Bundle):
    radiance: Color


class SkyTexel(Record):
    radiance: Color
    density: Float
    """Per unit of uv, in the cell to the right of and below this texel."""


class Panorama(Bundle):
    texels: Table[SkyTexel]
    """With the first column repeated at the end, so that interpolation never wraps."""
    rows: Distributions
    columns: Distributions
    width: Int
    height: Int
    """In cells, which lie between the texels."""
    axes: Frame
    inverse_axes: Frame
    volume: Float
    """The determinant of `inverse_axes`."""


def pack_sky(light: model.ConstantSky | model.EnvironmentMap | None) -> tuple[Sky, float]:
    """The sky, and its mean radiance if it is to be sampled as a light."""
    if not isinstance(light, model.EnvironmentMap):
        return Plugin(constant_sky, Uniform(Color(*light.radiance) if light else Color(0, 0, 0))), 0.0
    rows_given, width = light.pixels.shape[:2]
    height = rows_given if light.equal_area else max(rows_given, 3) - 1
    check_fits(
        BYTES_PER_TEXEL * height * width, f"Sampling a sky of {width}x{rows_given}", "Use a smaller picture."
    )
    texels = Table.zeros(SkyTexel, (height + 1) * (width + 1))
    grid = texels.array.reshape(height + 1, width + 1)
    # A band of rows at a time, since a copy of a large map takes gigabytes.
    for band in bands(rows_given, width):
        grid["radiance"][band, :-1] = linear_pixels(light.pixels[band]) * np.float32(light.scale)
    grid["radiance"][rows_given:] = grid["radiance"][rows_given - 1]
    grid["radiance"][:, -1] = grid["radiance"][:, 0].copy()

    weights, areas = grid["density"][:-1, :-1], np.ones(height, np.float32)
    if not light.equal_area:
        areas = np.sin((np.arange(height, dtype=np.float32) + 0.5) * np.pi / height)
    for band in bands(height, width):
        bright = np.abs(grid["radiance"][band.start : band.stop + 1]) @ np.array(LUMINANCE, np.float32)
        blended = (bright[:-1, :-1] + bright[1:, :-1] + bright[:-1, 1:] + bright[1:, 1:]) / 4
        weights[band] = bright[:-1, :-1] if light.equal_area else blended
    mean = float(weights.mean(axis=1, dtype=float) @ areas / height / areas.mean())
    for band in bands(height, width):
        # BSDF sampling finds light of average brightness well, so aim at the excess (Karlík et al. 2019).
        excess = np.maximum(weights[band] - np.float32(mean), 0) + (FLOOR * mean or 1)
        weights[band] = excess * areas[band, None]
    rows, columns = pack_distributions(weights.sum(axis=1)[None]), pack_distributions(weights)
    for band in bands(height, width):
        weights[band] = shares_of(rows)[:, band].T * shares_of(columns, band) * (width * height)
    inverse = np.linalg.inv(light.transform)
    axes = Affine.of(light.transform).axes, Affine.of(inverse).axes, abs(np.linalg.det(inverse))
    lookup = equal_area_map if light.equal_area else environment_map
    return Plugin(lookup, Panorama(texels, rows, columns, width, height, *axes)), mean


@kernel
def _stretch(sky: Panorama, direction: Vec3) -> Float:
    """Solid angle in the map over that in the world: 1 for a rotation."""
    unturned = to_world(sky.inverse_axes, direction)
    return sky.volume / (dot(unturned, unturned) * sqrt(dot(unturned, unturned)))


@kernel
def constant_sky(sky: Uniform, query: SkyQuery) -> SkyLight:
    return SkyLight(query.direction, sky.radiance, 0.0)


@kernel
def environment_map(sky: Panorama, query: SkyQuery) -> SkyLight:
    """Texel centres lie half a texel in from the seam, and on the poles, as in Mitsuba."""
    direction = query.direction
    if any(query.sampling):
        row, down = pick(sky.rows, 0, query.u.y)
        column, across = pick(sky.columns, row, query.u.x)
        around = unit_circle((column + across + 0.5) / sky.width)
        polar = unit_circle((row + down) / (2 * sky.height))
        direction = normalize(to_world(sky.axes, Vec3(around.y * polar.y, polar.x, -around.x * polar.y)))
        sine = polar.y
    else:
        local = normalize(to_world(sky.inverse_axes, direction))
        sine = sqrt(square(local.x) + square(local.z))
        turns = atan2(local.x, -local.z) * (0.5 / PI) - 0.5 / sky.width
        x, y = (turns - floor(turns)) * sky.width, atan2(sine, local.y) * (1 / PI) * sky.height
        column, row = minimum(to_int(x), sky.width - 1), minimum(to_int(y), sky.height - 1)
        across = clamp(x - to_float(column), 0.0, 1.0)
        down = clamp(y - to_float(row), 0.0, 1.0)

    first, below = row * (sky.width + 1) + column, sky.width + 1
    texel = sky.texels[first]
    top = lerp(texel.radiance, sky.texels[first + 1].radiance, across)
    bottom = lerp(sky.texels[first + below].radiance, sky.texels[first + below + 1].radiance, across)
    pdf = texel.density * _stretch(sky, direction) / (2 * PI * PI * maximum(sine, 1e-7))
    return SkyLight(direction, lerp(top, bottom, down), pdf)


@kernel
def equal_area_map(sky: Panorama, query: SkyQuery) -> SkyLight:
    """Each texel is a cell of even radiance, as in pbrt."""
    direction = query.direction
    if any(query.sampling):
        row, down = pick(sky.rows, 0, query.u.y)
        column, across = pick(sky.columns, row, query.u.x)
        local = square_to_octahedral(Vec2(column + across, row + down) / sky.width)
        direction = normalize(to_world(sky.axes, local))
    else:
        place = octahedral_to_square(normalize(to_world(sky.inverse_axes, direction))) * sky.width
        column, row = minimum(to_int(place.x), sky.width - 1), minimum(to_int(place.y), sky.width - 1)
    texel = sky.texels[row * (sky.width + 1) + column]
    return SkyLight(direction, texel.radiance, texel.density * _stretch(sky, direction) * (0.25 / PI))
