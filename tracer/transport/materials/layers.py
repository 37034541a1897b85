"""Materials that wrap others: they choose between two, or turn the shading frame.

Peeling them off before shading leaves one plain material for each lane.
"""

from tracer.lanes import (
    ONE,
    Bundle,
    Color,
    Float,
    Frame,
    Int,
    Mask,
    Record,
    Table,
    Vec2,
    Vec3,
    clamp,
    cross,
    dot,
    frame_around,
    kernel,
    maximum,
    normalize,
    replace,
    select,
    sqrt,
    square,
    to_local,
    to_world,
)
from tracer.transport.geometry.rays import SurfacePoint
from tracer.transport.textures import Lookup, Parameter, Textures, as_number, site_of
from tracer.transport.warps import choose

LAYERED = -1
TWO_SIDED, BLEND, BUMP_MAP, NORMAL_MAP = range(4)


class MaterialLink(Record):
    kind: Int
    """The plugin that shades it, or LAYERED."""
    row: Int
    two_sided: Mask = False


class Layer(Record):
    action: Int
    inner: MaterialLink
    other: MaterialLink
    parameter: Parameter
    scale: Float = 1.0
    flips_invalid: Mask = False
    softens: Mask = False
    by_channel: Mask = False
    adds: Mask = False


class Shading(Record):
    material: MaterialLink
    frame: Frame
    u: Vec2
    tilted: Mask = False
    softened: Mask = False
    tint: Color = ONE
    """A blend's weight in each channel, over the chance with which its part was chosen."""


class Peeling(Record):
    shading: Shading
    surface: SurfacePoint
    wo: Vec3
    active: Mask


class LayerData(Bundle):
    layers: Table[Layer]
    textures: Textures


@kernel
def frame_along(normal: Vec3, tangent: Vec3) -> Frame:
    """An orthonormal frame whose x follows `tangent`, where that is possible."""
    x = tangent - normal * dot(normal, tangent)
    usable = dot(x, x) > 1e-6 * dot(tangent, tangent) + 1e-30
    x = select(usable, normalize(x), frame_around(normal).x)
    return Frame(x, cross(normal, x), normal)


@kernel
def facing(frame: Frame, wo: Vec3, two_sided: Mask) -> Frame:
    return replace(frame, z=select(two_sided & (dot(frame.z, wo) < 0), -frame.z, frame.z))


@kernel
def _bumped_normal(surface: SurfacePoint, slope: Vec2) -> Vec3:
    """Blinn 1978, in the coordinates of the shading frame."""
    normal = surface.shading_normal
    dp_du = surface.dp_du + normal * (slope.x - dot(normal, surface.dp_du))
    dp_dv = surface.dp_dv + normal * (slope.y - dot(normal, surface.dp_dv))
    bumped = to_local(frame_along(normal, surface.dp_du), normalize(cross(dp_du, dp_dv)))
    return select(bumped.z < 0, -bumped, bumped)


@kernel
def peel_layers(data: LayerData, job: Peeling) -> Shading:
    shading, surface, wo = job.shading, job.surface, job.wo
    while any(job.active & (shading.material.kind == LAYERED)):
        layer = data.layers[shading.material.row]
        texel = data.textures(Lookup(layer.parameter.texture, site_of(surface)))
        color = select(layer.parameter.texture < 0, layer.parameter.value, texel.color)
        chance = clamp(as_number(color), 0.0, 1.0)
        second, rest = choose(shading.u, chance)
        tint = select(second, clamp(color, 0.0, 1.0) / chance, (1 - clamp(color, 0.0, 1.0)) / (1 - chance))
        tint = select(layer.adds, ONE / select(second, chance, 1 - chance), tint)
        second = select(
            layer.action == BLEND, second, (layer.action == TWO_SIDED) & (dot(shading.frame.z, wo) < 0)
        )
        frame = facing(shading.frame, wo, layer.action == TWO_SIDED)

        tilts = layer.action >= BUMP_MAP
        normal = select(
            layer.action == BUMP_MAP,
            _bumped_normal(surface, texel.gradient * layer.scale),
            normalize(2 * color - 1),
        )
        view = to_local(frame, wo)
        normal = select(
            layer.flips_invalid & (view.z * dot(view, normal) <= 0),
            Vec3(-normal.x, -normal.y, normal.z),
            normal,
        )
        turn = frame_along(normal, Vec3(1, 0, 0))
        turned = Frame(to_world(frame, turn.x), to_world(frame, turn.y), to_world(frame, turn.z))

        peeled = Shading(
            select(second, layer.other, layer.inner),
            select(tilts, turned, frame),
            select(layer.action == BLEND, rest, shading.u),
            shading.tilted | tilts,
            shading.softened | (tilts & layer.softens),
            select(layer.by_channel | layer.adds, shading.tint * tint, shading.tint),
        )
        shading = select(shading.material.kind == LAYERED, peeled, shading)
    return shading


@kernel
def peel_nothing(data: LayerData, job: Peeling) -> Shading:
    """Spares a scene without layers the wait for `peel_layers` to compile."""
    return job.shading


@kernel
def terminator(shading: Shading, normal: Vec3, wi: Vec3) -> Float:
    """How much light along `wi` reaches a tilted frame, given the untilted `normal`.

    None does if the two disagree about its side; and the rest may be shadowed softly (Estevez et al. 2019).
    """
    agreement, cosine = dot(shading.frame.z, normal), dot(normal, wi)
    alpha2 = clamp(0.125 * (1 / maximum(square(agreement), 1e-12) - 1), 0.0, 1.0)
    soft = 2 / (1 + sqrt(1 + alpha2 * (1 / maximum(square(cosine), 1e-12) - 1)))
    same_side = agreement * cosine * dot(shading.frame.z, wi) > 0
    return select(shading.tilted, select(same_side, select(shading.softened, soft, 1.0), 0.0), 1.0)
