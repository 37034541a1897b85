"""How surfaces scatter light. Names, parameters and defaults follow Mitsuba 3's plugin reference."""

import json
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tracer.basics.errors import suggest
from tracer.scene import hints
from tracer.scene.base import Coordinate, Part, grey_rgb
from tracer.scene.textures import Bitmap, MixedTexture, ScaledTexture, Texture

SMOOTH = 1e-3
"""In pbrt's materials, an alpha below this is a mirror's."""

# At 589 nm, as tabulated in Mitsuba 3's reference for the dielectric plugin (after Hecht, "Optics").
REFRACTIVE_INDICES = {
    "vacuum": 1.0, "helium": 1.000036, "hydrogen": 1.000132, "air": 1.000277, "carbon dioxide": 1.00045,
    "water": 1.333, "acetone": 1.36, "ethanol": 1.361, "carbon tetrachloride": 1.461, "glycerol": 1.4729,
    "benzene": 1.501, "silicone oil": 1.52045, "bromine": 1.661, "water ice": 1.31, "fused quartz": 1.458,
    "pyrex": 1.47, "acrylic glass": 1.49, "polypropylene": 1.49, "bk7": 1.5046, "sodium chloride": 1.544,
    "amber": 1.55, "pet": 1.575, "diamond": 2.419,
}  # fmt: skip


@cache
def metals() -> dict[str, dict[str, list[float]]]:
    return dict(json.loads((files("tracer.scene") / "data" / "metals.json").read_bytes())["metals"])


def _named_index(value: Any) -> Any:
    if isinstance(value, str) and value.lower() in REFRACTIVE_INDICES:
        return REFRACTIVE_INDICES[value.lower()]
    if isinstance(value, str) and not value[:1].isdigit():
        raise ValueError(f"unknown substance {value!r}. {suggest(value, REFRACTIVE_INDICES)}")
    return value


def _named_metal(name: str) -> str:
    if name not in metals():
        raise ValueError(f"unknown metal {name!r}. {suggest(name, metals())}")
    return name


def _at_most_one(value: Any) -> Any:
    if isinstance(value, tuple) and max(value) > 1:
        is_bytes = all(channel in range(256) for channel in value) and len(set(value)) > 1
        hint = f". {hints.for_bytes(value)}" if is_bytes else ""
        raise ValueError(f"must lie between 0 and 1, got {max(value):g}{hint}")
    return value


RefractiveIndex = Annotated[float, Field(ge=0.01, le=100), BeforeValidator(_named_index)]
Fraction = Annotated[Texture, AfterValidator(_at_most_one)]


class Opaque(Part):
    two_sided: bool = True
    """If false, the back of the surface is black."""


class Rough(Part):
    distribution: Literal["beckmann", "ggx"] = "beckmann"
    alpha: Texture = grey_rgb(0.1)
    alpha_u: Texture | None = None
    alpha_v: Texture | None = None
    height_correlated: bool = False
    """Shadow and mask the facets together, as pbrt does (Heitz 2014, section 6.3)."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        both_ways = self.alpha_u is not None and "alpha" in self.model_fields_set
        if both_ways or (self.alpha_u is None) != (self.alpha_v is None):
            raise ValueError("give either alpha, or both alpha_u and alpha_v")
        return self


class Metallic(Opaque):
    metal: Annotated[str, AfterValidator(_named_metal)] = "none"
    """A chemical symbol such as "Au"; "none" is a perfect mirror."""
    eta: Texture | None = None
    k: Texture | None = None
    specular_reflectance: Fraction = grey_rgb(1)

    @model_validator(mode="after")
    def _named_or_given(self) -> Self:
        if self.metal != "none" and (self.eta is not None or self.k is not None):
            raise ValueError("give either the name of a metal, or eta and k")
        return self


class Interface(Part):
    int_ior: RefractiveIndex = REFRACTIVE_INDICES["bk7"]
    ext_ior: RefractiveIndex = REFRACTIVE_INDICES["air"]
    specular_reflectance: Fraction = grey_rgb(1)


class Glassy(Interface):
    specular_transmittance: Fraction = grey_rgb(1)


class Coated(Opaque, Interface):
    int_ior: RefractiveIndex = REFRACTIVE_INDICES["polypropylene"]
    diffuse_reflectance: Fraction = grey_rgb(0.5)
    nonlinear: bool = False
    """Let scattering under the coat deepen the colour."""


class Diffuse(Opaque):
    type: Literal["diffuse"] = "diffuse"
    reflectance: Fraction = grey_rgb(0.5)


class Conductor(Metallic):
    type: Literal["conductor"] = "conductor"


class RoughConductor(Metallic, Rough):
    type: Literal["roughconductor"] = "roughconductor"


class Dielectric(Glassy):
    type: Literal["dielectric"] = "dielectric"


class ThinDielectric(Glassy):
    type: Literal["thindielectric"] = "thindielectric"


class RoughDielectric(Glassy, Rough):
    type: Literal["roughdielectric"] = "roughdielectric"

    @model_validator(mode="after")
    def _bends_light(self) -> Self:
        if self.int_ior == self.ext_ior:
            raise ValueError("int_ior and ext_ior must differ")
        return self


class Plastic(Coated):
    type: Literal["plastic"] = "plastic"


class RoughPlastic(Coated):
    type: Literal["roughplastic"] = "roughplastic"
    distribution: Literal["beckmann", "ggx"] = "beckmann"
    alpha: float = Field(0.1, ge=0, le=10)


class UnderCoat(Opaque):
    """A base under a clear coat with GGX facets, as in pbrt-v4. Each `alpha` below 0.001 is smooth."""

    coat_ior: RefractiveIndex = 1.5
    coat_alpha: Texture = grey_rgb(0)
    coat_alpha_v: Texture | None = None
    """If the roughness along v is not that along u."""
    thickness: float = Field(0.01, ge=0, le=1e3)
    """The coat's optical depth: crossing it head-on dims light by exp(-thickness)."""
    inner_bounces: int = Field(5, ge=1, le=1000)
    """How often light may meet the base before it is lost."""


class CoatedDiffuse(UnderCoat):
    type: Literal["coateddiffuse"] = "coateddiffuse"
    reflectance: Fraction = grey_rgb(0.5)


class CoatedConductor(Metallic, UnderCoat):
    type: Literal["coatedconductor"] = "coatedconductor"
    alpha: Texture = grey_rgb(0)
    alpha_v: Texture | None = None


class DiffuseTransmission(Part):
    """A thin sheet, such as paper or a leaf, that scatters evenly to both sides."""

    type: Literal["diffusetransmission"] = "diffusetransmission"
    reflectance: Fraction = grey_rgb(0.25)
    transmittance: Fraction = grey_rgb(0.25)


class Substrate(Opaque):
    """Ashikhmin and Shirley 2000, with GGX facets, as in pbrt-v3."""

    type: Literal["substrate"] = "substrate"
    diffuse_reflectance: Fraction = grey_rgb(0.5)
    specular_reflectance: Fraction = grey_rgb(0.5)
    """Head-on."""
    alpha: Texture = grey_rgb(0.1)
    alpha_v: Texture | None = None


class Principled(Part):
    """Burley 2012 and 2015."""

    type: Literal["principled"] = "principled"
    base_color: Fraction = grey_rgb(0.5)
    roughness: Fraction = grey_rgb(0.5)
    anisotropic: Fraction = grey_rgb(0)
    metallic: Fraction = grey_rgb(0)
    spec_trans: Fraction = grey_rgb(0)
    specular: float = Field(0.5, ge=0, le=12)
    eta: RefractiveIndex | None = None
    """Replaces `specular`."""
    spec_tint: Fraction = grey_rgb(0)
    sheen: Texture = grey_rgb(0)
    sheen_tint: Fraction = grey_rgb(0)
    flatness: Fraction = grey_rgb(0)
    clearcoat: Texture = grey_rgb(0)
    clearcoat_gloss: Fraction = grey_rgb(0)

    @model_validator(mode="after")
    def _one_index(self) -> Self:
        if self.eta is not None and "specular" in self.model_fields_set:
            raise ValueError("give either eta or specular")
        return self


class MetallicRoughness(Part):
    """The material of glTF 2.0, with its defaults. It is not one of Mitsuba's."""

    type: Literal["metallic_roughness"] = "metallic_roughness"
    base_color: Fraction = grey_rgb(1)
    metallic: Fraction = grey_rgb(1)
    roughness: Fraction = grey_rgb(1)
    ior: RefractiveIndex = 1.5
    specular: Fraction = grey_rgb(1)
    specular_color: Texture = grey_rgb(1)
    transmission: Fraction = grey_rgb(0)
    solid: bool = False
    """Refract what is transmitted. Otherwise the surface is a thin wall."""
    clearcoat: Fraction = grey_rgb(0)
    clearcoat_roughness: Fraction = grey_rgb(0)


class Null(Part):
    """Lets light straight through."""

    type: Literal["null"] = "null"


class TwoSided(Part):
    """Shows the front of a material on both sides, or a second material on the back."""

    type: Literal["twosided"] = "twosided"
    material: "Material"
    back: "Material | None" = None


class Masked(Part):
    type: Literal["mask"] = "mask"
    material: "Material"
    opacity: Fraction = grey_rgb(0.5)
    by_channel: bool = False
    """Apply a coloured opacity to each channel, in place of its luminance."""
    lines_up: bool = False
    """If it is outermost, its gaps line up along a ray with those of others like it, as pbrt's alpha does."""


class Blend(Part):
    """`material` where the weight is 0, and `other` where it is 1."""

    type: Literal["blendbsdf"] = "blendbsdf"
    material: "Material"
    other: "Material"
    weight: Texture = grey_rgb(0.5)
    adds: bool = False
    """Add both in full. The weight is then only how often `other` is sampled."""

    @model_validator(mode="after")
    def _samples_both(self) -> Self:
        if self.adds and not (
            isinstance(self.weight, tuple) and 0 < min(self.weight) <= max(self.weight) < 1
        ):
            raise ValueError("with adds, the weight must be a number above 0 and below 1")
        return self


class Perturbed(Part):
    material: "Material"
    flip_invalid_normals: bool = True
    """Mirror a normal that faces away from the viewer (Schüssler et al. 2017)."""
    use_shadowing_function: bool = True
    """Soften the terminator (Estevez et al. 2019)."""
    lets_light_around: bool = False
    """Take light from beneath the true surface if the tilted normal faces it, as pbrt does."""


class BumpMap(Perturbed):
    type: Literal["bumpmap"] = "bumpmap"
    texture: Bitmap | ScaledTexture | MixedTexture
    scale: Coordinate = 1.0


class NormalMap(Perturbed):
    type: Literal["normalmap"] = "normalmap"
    texture: Texture


AnyMaterial = (
    Diffuse
    | Conductor
    | RoughConductor
    | Dielectric
    | ThinDielectric
    | RoughDielectric
    | Plastic
    | RoughPlastic
    | CoatedDiffuse
    | CoatedConductor
    | DiffuseTransmission
    | Substrate
    | Principled
    | MetallicRoughness
    | Null
    | TwoSided
    | Masked
    | Blend
    | BumpMap
    | NormalMap
)
Material = Annotated[AnyMaterial, Field(discriminator="type")]

MATERIAL_TYPES = {model.model_fields["type"].default: model for model in get_args(AnyMaterial)}


def has_a_grain(material: object) -> bool:
    """Whether it tells one direction along the surface from another."""
    fields = getattr(material, "__dict__", {})  # Asking a model for a field that it lacks is slow.
    is_brushed = bool(fields.get("alpha_v") or fields.get("coat_alpha_v"))
    is_anisotropic = fields.get("anisotropic", (0, 0, 0)) != (0, 0, 0)
    return is_brushed or is_anisotropic or isinstance(material, BumpMap | NormalMap)
