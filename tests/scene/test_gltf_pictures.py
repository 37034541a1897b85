"""glTF's materials and lights as they are rendered, against Cycles and the specification's formulas."""

from pathlib import Path

import numpy as np
import pytest
from gltf_maker import SQUARE_UVS, Gltf

import tracer
from tracer.lanes import Vec2, Vec3, apply
from tracer.scene import MetallicRoughness
from tracer.scene.assets.images import read_image
from tracer.transport.materials import METALLIC_ROUGHNESS
from tracer.transport.materials.base import Query
from tracer.transport.texture_set import TextureSet
from tracer.transport.textures import Site

FOLDER = Path(__file__).parent / "gltf"
MATTE = {
    "pbrMetallicRoughness": {"metallicFactor": 0},
    "extensions": {"KHR_materials_specular": {"specularFactor": 0}},
}


def seen(gltf, folder, size=2, spp=16, **parameters):
    """The square, filling the picture."""
    gltf["cameras"] = [
        {"type": "orthographic", "orthographic": {"xmag": 1, "ymag": 1, "znear": 0, "zfar": 9}}
    ]
    gltf.add("nodes", {"camera": 0, "translation": [0, 0, 3]})
    return tracer.render(gltf.save(folder), spp=spp, replicates=1, size=size, parameters=parameters).mean


def lit(gltf, node, **light):
    gltf["extensions"] = {"KHR_lights_punctual": {"lights": [light]}}
    gltf.add("nodes", node | {"extensions": {"KHR_lights_punctual": {"light": 0}}})
    return gltf


def test_a_blender_export_looks_as_cycles_shows_it():
    ours = tracer.render(FOLDER / "still_life.glb", spp=256, replicates=1, size=96).mean
    cycles = read_image(FOLDER / "still_life.exr")
    np.testing.assert_allclose(ours.mean(axis=(0, 1)), cycles.mean(axis=(0, 1)), rtol=0.01)
    blocks = [image.reshape(16, 4, 24, 4, 3).mean(axis=(1, 3)) for image in (ours, cycles)]
    np.testing.assert_allclose(*blocks, rtol=0.06, atol=0.006)


def test_a_picture_is_upright_and_wraps_as_its_sampler_says(tmp_path):
    gltf = Gltf(
        emissiveFactor=[1, 0.5, 0], extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 4}}
    )
    gltf.attributes |= {"TEXCOORD_0": gltf.accessor([(0, 0)] * 4), "TEXCOORD_1": 1}
    transform = {"KHR_texture_transform": {"scale": [2, 2], "texCoord": 1}}
    texture = gltf.texture([[255, 0], [0, 188]], wrapS=33648, wrapT=33071)
    gltf.material["emissiveTexture"] = texture | {"extensions": transform}
    expected = np.array([[1, 0, 0, 1], *[[0, 0.503, 0.503, 0]] * 3])[..., None] * (4, 2, 0)
    np.testing.assert_allclose(seen(gltf, tmp_path, 4), expected, atol=0.005)


@pytest.mark.parametrize(
    ("mode", "cover"), [("OPAQUE", [1, 1]), ("MASK", [0, 1]), ("BLEND", [0.8 * 0.4, 0.8 * 0.6])]
)
def test_alpha_modes_cover_both_the_sky_and_the_glow(tmp_path, mode, cover):
    gltf = Gltf(alphaMode=mode, alphaCutoff=0.35, extensions={"KHR_materials_unlit": {}})
    texture = gltf.texture([[(255, 0, 0, 102), (255, 0, 0, 153)]])
    gltf.material["pbrMetallicRoughness"] = {"baseColorTexture": texture, "baseColorFactor": [0.5, 1, 1, 0.8]}
    expected = 1 + np.outer(cover, (-0.5, -1, -1))
    np.testing.assert_allclose(seen(gltf, tmp_path, spp=1024)[0], expected, atol=0.01)


@pytest.mark.parametrize("both", [False, True])
def test_only_a_double_sided_surface_glows_backwards(tmp_path, both):
    gltf = Gltf(emissiveFactor=[1, 1, 1], doubleSided=both)
    gltf["nodes"][0]["rotation"] = [0, 1, 0, 0]
    np.testing.assert_allclose(seen(gltf, tmp_path), float(both))


@pytest.mark.parametrize("strength", [0.5, 1, 2])
@pytest.mark.parametrize("mirror", ["none", "node", "u", "v", "tangent"])
def test_red_points_along_u_and_green_up_the_picture(tmp_path, mirror, strength):
    gltf = Gltf(**MATTE)
    gltf.material["normalTexture"] = gltf.texture([[(150, 160, 249)]]) | {"scale": strength}
    flips = {"none": (1, 1), "node": (-1, 1), "u": (-1, 1), "v": (1, -1), "tangent": (1, -1)}[mirror]
    if mirror == "node":
        gltf["nodes"][0]["scale"] = [-1, 1, 1]
    elif mirror == "tangent":
        gltf.attributes |= {
            "NORMAL": gltf.accessor([(0, 0, 1)] * 4),
            "TANGENT": gltf.accessor([(1, 0, 0, -1)] * 4),
        }
    else:
        gltf.attributes["TEXCOORD_0"] = gltf.accessor(np.multiply(SQUARE_UVS, flips))
    # The light's +z, from which it shines, is turned to (0.48, 0.64, 0.6).
    lit(gltf, {"rotation": [-0.64, 0.48, 0, 1.6]}, type="directional", intensity=np.pi)
    normal = (np.array([150, 160, 249]) / 127.5 - 1) * (*np.multiply(flips, strength), 1)
    np.testing.assert_allclose(
        seen(gltf, tmp_path), normal @ (0.48, 0.64, 0.6) / np.linalg.norm(normal), rtol=0.04
    )


def test_a_spot_fades_as_its_extension_says(tmp_path):
    cone = {"innerConeAngle": 0.2, "outerConeAngle": 0.5}
    gltf = lit(Gltf(**MATTE), {"translation": [0, 0, 2]}, type="spot", intensity=10, spot=cone)
    y, x = (np.mgrid[:256, :256] + 0.5) / 128 - 1
    cosine = 2 / np.sqrt(4 + x**2 + y**2)
    fade = np.clip((cosine - np.cos(0.5)) / (np.cos(0.2) - np.cos(0.5)), 0, 1) ** 2
    expected = (10 / np.pi * fade * cosine**3 / 4).reshape(8, 32, 8, 32).mean(axis=(1, 3))
    np.testing.assert_allclose(seen(gltf, tmp_path, 8, 256)[..., 0], expected, atol=0.005)


def scatter(material, wo, wi=(0, 0, 1), count=1):
    u = np.random.default_rng(0).random((3, count), np.float32)
    query = Query(0, Site(Vec2(0, 0)), Vec3(*wo), Vec3(*wi), Vec2(u[0], u[1]), u[2])
    return apply(METALLIC_ROUGHNESS.scatter, METALLIC_ROUGHNESS.pack([material], TextureSet()), query)


@pytest.mark.parametrize("roughness", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize(
    "settings", [{}, {"metallic": 0}, {"metallic": 0.3, "transmission": 0.6, "clearcoat": 1}], ids=str
)
def test_a_white_surface_keeps_its_light(settings, roughness):
    for cosine in 1, 0.5, 0.1, -0.7:
        wo = np.sqrt(1 - cosine**2), 0, cosine
        bounce = scatter(MetallicRoughness(roughness=roughness, **settings), wo, count=40_000).bounce
        assert bounce.weight.x.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("metallic", [0, 1])
def test_a_glossy_surface_is_within_3_percent_of_appendix_b(metallic):
    wo, color, alpha2 = np.array([0.6, 0, 0.8]), 0.5, 0.3**4
    for wi in np.array([(-0.6, 0, 0.8), (0, 0.6, 0.8), (-0.8, 0, 0.6)]):
        half = (wo + wi) / np.linalg.norm(wo + wi)
        facets = alpha2 / (np.pi * (half[2] ** 2 * (alpha2 - 1) + 1) ** 2)
        visible = np.prod([1 / (w[2] + np.sqrt(alpha2 + (1 - alpha2) * w[2] ** 2)) for w in (wo, wi)])
        head_on = color if metallic else 0.04
        fresnel = head_on + (1 - head_on) * (1 - wo @ half) ** 5
        expected = fresnel * facets * visible + (1 - metallic) * (1 - fresnel) * color / np.pi
        found = scatter(MetallicRoughness(base_color=color, metallic=metallic, roughness=0.3), wo, wi)
        assert found.evaluation.value.x == pytest.approx(expected * wi[2], rel=0.03)


@pytest.mark.parametrize(("solid", "sine"), [(False, 0.6), (True, 0.4)])
def test_only_solid_glass_bends_light(solid, sine):
    glass = MetallicRoughness(metallic=0, roughness=0, transmission=1, solid=solid)
    wi = scatter(glass, (0.6, 0, 0.8), count=10_000).bounce.wi
    assert (wi.z < 0).mean() == pytest.approx(0.958, abs=0.01)
    np.testing.assert_allclose(wi.x[wi.z < 0], -sine, atol=1e-6)
