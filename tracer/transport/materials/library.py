"""All materials of a scene, and asking the right one about a surface."""

from typing import Any

from tracer import scene as model
from tracer.lanes import (
    Bundle,
    Color,
    Float,
    Int,
    Mask,
    Plugin,
    Table,
    Vec2,
    Vec3,
    first_lane,
    frame_around,
    kernel,
    lane,
    replace,
    select,
    to_local,
    to_world,
)
from tracer.scene.materials import Opaque, has_a_grain
from tracer.transport.geometry.rays import SurfacePoint
from tracer.transport.materials import KINDS
from tracer.transport.materials.base import BLACK, Bounce, MaterialKind, Query, Scattering
from tracer.transport.materials.gaps import GapQuery, GapSet
from tracer.transport.materials.layers import (
    BLEND,
    BUMP_MAP,
    LAYERED,
    NORMAL_MAP,
    TWO_SIDED,
    Layer,
    LayerData,
    MaterialLink,
    Peeling,
    Shading,
    facing,
    frame_along,
    peel_layers,
    peel_nothing,
    terminator,
)
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import site_of

KIND_OF_MODEL = {kind.model: kind for kind in KINDS}
GAP = model.Null()
ABSORBED = Scattering(BLACK, Bounce(Vec3(0, 0, 1), Color(0, 0, 0), 0.0))


class Materials(Bundle):
    kinds: list[Plugin[Query, Scattering]]
    peel: Plugin[Peeling, Shading]
    needs_tangents: Mask
    transparency: Plugin[GapQuery, Color]
    gap_kind: Int


def only_reflects(material: Any) -> bool:
    """Whether light from behind the shading normal never reaches the viewer's side by scattering."""
    match material:
        case model.Masked():
            return only_reflects(material.material)
        case model.Blend():
            return only_reflects(material.material) and only_reflects(material.other)
        case model.TwoSided():
            return only_reflects(material.material) and only_reflects(material.back or material.material)
        case model.Principled():
            return material.spec_trans == (0, 0, 0)
        case model.MetallicRoughness():
            return material.transmission == (0, 0, 0)
    return isinstance(material, Opaque)


class MaterialLibrary:
    """Collects the materials that shapes use. Only the kinds among them are ever compiled."""

    def __init__(self, textures: TextureSet) -> None:
        self._textures = textures
        self._members: dict[MaterialKind, list[Any]] = {}
        self._layers: list[Layer] = []
        self._links: dict[int, MaterialLink] = {}
        self.needs_tangents, self.gaps = False, GapSet(textures)

    def link(self, material: Any) -> MaterialLink:
        if id(material) not in self._links:
            if kind := KIND_OF_MODEL.get(type(material)):
                members = self._members.setdefault(kind, [])
                link = MaterialLink(
                    list(self._members).index(kind), len(members), getattr(material, "two_sided", False)
                )
                members.append(material)
            else:
                self._layers.append(self._layer(material))
                link = MaterialLink(LAYERED, len(self._layers) - 1)
            self._links[id(material)] = link
            self.needs_tangents |= has_a_grain(material)
        return self._links[id(material)]

    def _layer(self, material: Any) -> Layer:
        inner, parameter = self.link(material.material), self._textures.parameter
        match material:
            case model.TwoSided():
                return Layer(
                    TWO_SIDED, inner, self.link(material.back or material.material), parameter((0, 0, 0))
                )
            case model.Blend():
                return Layer(
                    BLEND, inner, self.link(material.other), parameter(material.weight), adds=material.adds
                )
            case model.Masked():
                return Layer(
                    BLEND, self.link(GAP), inner, parameter(material.opacity), by_channel=material.by_channel
                )
        action = BUMP_MAP if isinstance(material, model.BumpMap) else NORMAL_MAP
        options = (
            getattr(material, "scale", 1),
            material.flip_invalid_normals,
            material.use_shadowing_function,
            material.lets_light_around,
        )
        return Layer(action, inner, inner, parameter(material.texture), *options)

    @staticmethod
    def takes_light(material: Any) -> bool:
        """Whether sampling the lights can find anything."""
        kind = KIND_OF_MODEL.get(type(material))
        is_black = isinstance(material, model.Diffuse) and material.reflectance == (0, 0, 0)
        return not (kind and kind.is_delta) and not is_black

    def packed(self) -> Materials:
        layers = LayerData(Table.of(Layer, self._layers), self._textures.plugin)
        return Materials(
            [kind.plugin(members, self._textures) for kind, members in self._members.items()],
            Plugin(peel_layers if self._layers else peel_nothing, layers),
            self.needs_tangents,
            self.gaps.plugin(),
            [*self._members, KIND_OF_MODEL[model.Null]].index(KIND_OF_MODEL[model.Null]),
        )


@kernel
def shading_at(
    materials: Materials, material: MaterialLink, surface: SurfacePoint, wo: Vec3, u: Vec2, active: Mask
) -> Shading:
    """The one plain material that is left once `u` has chosen among the layers."""
    normal = surface.shading_normal
    shading = Shading(
        material, frame_along(normal, surface.dp_du) if materials.needs_tangents else frame_around(normal), u
    )
    if any(active & (material.kind == LAYERED)):
        shading = materials.peel(Peeling(shading, surface, wo, active))
    return shading


@kernel
def scatter(
    materials: Materials,
    material: MaterialLink,
    surface: SurfacePoint,
    wo: Vec3,
    wi: Vec3,
    u: Vec2,
    spare_u: Float,
    active: Mask,
) -> Scattering:
    """Evaluate the BSDF towards `wi`, and sample a bounce. All directions are in world space."""
    normal, shading = surface.shading_normal, shading_at(materials, material, surface, wo, u, active)
    frame = facing(shading.frame, wo, shading.material.two_sided)
    query = Query(
        shading.material.row, site_of(surface), to_local(frame, wo), to_local(frame, wi), shading.u, spare_u
    )

    # Paths arrive sorted by kind, so this runs once unless layers have mixed them again.
    found, waiting = ABSORBED, active
    while any(waiting):
        kind = lane(shading.material.kind, first_lane(waiting))
        alike = waiting & (shading.material.kind == kind)
        found = select(alike, materials.kinds[kind](query), found)
        waiting &= ~alike

    light, bounce = found.evaluation, replace(found.bounce, wi=to_world(frame, found.bounce.wi))
    if any(active & (material.kind == LAYERED)):
        light = replace(light, value=light.value * shading.tint * terminator(shading, normal, wi))
        bounce = replace(bounce, weight=bounce.weight * shading.tint * terminator(shading, normal, bounce.wi))
    return Scattering(light, bounce)
