"""From the lights and glowing shapes of a scene to its `Lighting`."""

import dataclasses
import math
from typing import Any

import numpy as np

from tracer import scene as model
from tracer.lanes import Plugin, Table, Vec3
from tracer.scene.shapes import AnySurface
from tracer.transport.distributions import pack_distributions
from tracer.transport.geometry.analytic import FORMS, analytic_area, analytic_bounds
from tracer.transport.geometry.rays import NOTHING, ROUNDING
from tracer.transport.geometry.world import Geometry, World
from tracer.transport.lights.base import AREA, DIRECTIONAL, SKY, LightRow
from tracer.transport.lights.flat import (
    NOT_FLAT,
    Flat,
    FlatData,
    flats_of,
    join_rectangles,
    no_flats,
    sample_flat,
)
from tracer.transport.lights.glows import glows_of
from tracer.transport.lights.lighting import IN_TREE, Lighting, LightPart
from tracer.transport.lights.punctual import pack_punctual
from tracer.transport.lights.sky import pack_sky
from tracer.transport.lights.tree import build_tree
from tracer.transport.texture_set import TextureSet

EVEN_SHARE = 0.2
"""The share of samples spread evenly over the lights, so that a dim lamp near a surface is not starved."""


@dataclasses.dataclass(frozen=True)
class _Source:
    row: LightRow
    power: float
    brightness: float = 0.0
    """Its mean radiance, or its intensity."""
    primitives: range = range(NOTHING, 0)
    areas: np.ndarray = dataclasses.field(default_factory=lambda: np.ones(1))


def _area_source(shape: AnySurface, primitives: range, geometry: Geometry, textures: TextureSet) -> _Source:
    matrix, radius = shape.placement(), 0.0
    if isinstance(shape, model.Mesh):
        first = primitives.start - len(geometry.analytic)
        triangles = geometry.triangles.array[first : first + len(primitives)]
        a, b, c = (geometry.vertices.array["position"][triangles[corner]].astype(float) for corner in "abc")
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    else:
        areas = np.array([analytic_area(FORMS[shape.type], matrix)])
        radius = float(np.linalg.norm(matrix[:3, 0])) if isinstance(shape, model.Sphere) else 0.0
    radiance, both_sides = textures.mean(shape.emission), shape.emits_both_sides
    row = LightRow(
        textures.parameter(shape.emission),
        AREA,
        radius=radius,
        position=Vec3(*matrix[:3, 3]),
        both_sides=both_sides,
    )
    return _Source(row, math.pi * areas.sum() * radiance * (1 + both_sides), radiance, primitives, areas)


def _punctual_source(
    light: model.PointLight | model.SpotLight | model.DirectionalLight, textures: TextureSet, radius: float
) -> _Source:
    row, power = pack_punctual(light, textures, radius)
    return _Source(row, power, (row.intensity.x + row.intensity.y + row.intensity.z) / 3)


def _rows_by_power(sources: list[_Source]) -> Table[LightRow]:
    """Their probabilities are those of choosing mostly by power."""
    power = np.array([source.power for source in sources])
    lit, rows = power > 0, Table.zeros(LightRow, len(sources))
    rows.array[:] = Table.of(LightRow, (source.row for source in sources)).array
    rows.array["probability"] = (1 - EVEN_SHARE) * power / (power.sum() or 1) + EVEN_SHARE * lit / max(
        lit.sum(), 1
    )
    counts = lit * [len(source.primitives) for source in sources]
    rows.array["first_piece"] = np.cumsum(counts) - counts - [source.primitives.start for source in sources]
    return rows.frozen()


def _box_around(geometry: Geometry, primitives: np.ndarray) -> dict[str, Vec3]:
    first_triangle = len(geometry.analytic)
    triangles = geometry.triangles.array[primitives[primitives >= first_triangle] - first_triangle]
    points = np.concatenate(
        [
            *analytic_bounds(geometry.analytic.array[primitives[primitives < first_triangle]]),
            *(geometry.vertices.array["position"][triangles[corner]] for corner in "abc"),
        ]
    )
    lower, upper = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.ones(3), -np.ones(3))
    half = (upper - lower) / 2 + 4 * ROUNDING * abs(points).max(initial=0)
    return {"lamps_centre": Vec3(*(lower + upper) / 2), "lamps_half_size": Vec3(*half)}


def _lighting(
    scene: model.Scene, sources: list[_Source], geometry: Geometry, textures: TextureSet
) -> dict[str, Any]:
    lights, lit = (
        _rows_by_power(sources),
        [number for number, source in enumerate(sources) if source.power > 0],
    )
    light = np.repeat(lit, [len(sources[number].primitives) for number in lit]).astype(int)
    primitive = np.concatenate([np.arange(0), *(sources[number].primitives for number in lit)])
    pieces = primitive[primitive != NOTHING]
    area = np.concatenate([np.zeros(0), *(sources[number].areas for number in lit)])
    by_solid_angle, by_tree = scene.light_sampling != "area", scene.light_selection != "power"
    flats, is_second = Table.zeros(Flat, 0).array, np.zeros(len(light), bool)
    if by_solid_angle or by_tree:
        flats = flats_of(geometry, primitive, lights.array["radiance"]["texture"][light] >= 0)
    if by_solid_angle:
        is_second = join_rectangles(flats, light)
        flats = flats[~is_second]
    part_of = np.cumsum(~is_second) - 1
    light, primitive, area = light[~is_second], primitive[~is_second], np.bincount(part_of, area)

    rows, parts = lights.array[light], Table.zeros(LightPart, len(light))
    probability = rows["probability"] * area / np.bincount(light, area)[light]
    shares, entries, local = probability, np.arange(len(light)), np.arange(0)
    if by_tree and (is_local := ~np.isin(rows["kind"], (DIRECTIONAL, SKY))).sum() > 1:
        local = np.flatnonzero(is_local & (area > 0))
    strengths = area * np.array([source.brightness for source in sources])[light]
    tree = build_tree(glows_of(geometry, flats, rows, strengths) if len(local) > 1 else None, local)
    if len(local) > 1:
        shares = np.append(probability[local].sum(), probability[~is_local])
        entries, probability[local] = np.append(IN_TREE, entries[~is_local]), shares[0]

    parts.array["light"], parts.array["primitive"], parts.array["probability"] = light, primitive, probability
    parts.array["inverse_area"] = 1 / np.maximum(area, 1e-30)
    parts.array["is_flat"] = by_solid_angle and flats["form"] != NOT_FLAT
    flat_table = Table.zeros(Flat, len(flats) * by_solid_angle)
    flat_table.array[:] = flats[: len(flat_table)]
    flat_data = FlatData(flat_table.frozen(), lights, geometry, textures.plugin)
    return {
        "lights": lights,
        "parts": parts.frozen(),
        "part_of": Table(part_of.astype(np.int32)).frozen(),
        "shares": pack_distributions(shares[None] if len(shares) else np.ones((1, 1))),
        "entries": Table(entries.astype(np.int32)).frozen(),
        "tree": tree,
        "has_tree": len(local) > 1,
        "flat": Plugin(sample_flat if parts.array["is_flat"].any() else no_flats, flat_data),
        **_box_around(geometry, pieces),
        "sky_probability": lights.array["probability"][-1],
    }


def pack_lighting(
    scene: model.Scene, shapes: list[AnySurface], world: World, textures: TextureSet
) -> Lighting:
    """The shapes that emit become the first lights, in order, and the sky the last."""
    sources = [
        _area_source(shape, primitives, world.geometry, textures)
        for shape, primitives in zip(shapes, world.primitives, strict=False)
        if shape.emission is not None
    ]
    backdrop = None
    for light in scene.lights:
        if isinstance(light, model.ConstantSky | model.EnvironmentMap):
            backdrop = light
        else:
            sources.append(_punctual_source(light, textures, world.radius))
    sky, sky_radiance = pack_sky(backdrop)
    sources.append(
        _Source(LightRow(textures.parameter((0, 0, 0)), SKY), math.pi**2 * world.radius**2 * sky_radiance)
    )
    return Lighting(
        **_lighting(scene, sources, world.geometry, textures),
        sky=sky,
        has_sky=backdrop is not None,
        textures=textures.plugin,
        sun_distance=2 * world.radius,
    )
