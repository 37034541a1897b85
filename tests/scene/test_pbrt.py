"""What pbrt's statements become in the model, above all those of version 3, which has no pictures."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from makers import write_image

import tracer
from tracer import scene as model
from tracer.scene import load_scene

FOLDER = Path(__file__).parent / "pbrt"
GGX = {"distribution": "ggx", "height_correlated": True}


@pytest.fixture
def read(tmp_path):
    def read_world(world, version=3, before=""):
        (tmp_path / "a.pbrt").write_text(f"{before}\nWorldBegin\n{world}\n" + "WorldEnd" * (version == 3))
        return load_scene(tmp_path / "a.pbrt")

    return read_world


def assert_same(part, expected):
    assert type(part) is type(expected)
    for key, value in vars(expected).items():
        if isinstance(value, model.base.Part):
            assert_same(getattr(part, key), value)
        else:
            assert getattr(part, key) == pytest.approx(value, abs=1e-4), key


def lobes(material):
    if not isinstance(material, model.Blend):
        return [material]
    assert material.adds
    return [*lobes(material.material), material.other]


def gloss(eta, strength, alpha=0.4618):
    """The usual alpha is version 3's for a roughness of 0.1."""
    return model.RoughConductor(eta=eta, k=0, specular_reflectance=strength, alpha=alpha, **GGX)


def glass(kind=model.Dielectric, index=1.5, reflects=1, transmits=1, **facets):
    return kind(
        int_ior=index, ext_ior=1, specular_reflectance=reflects, specular_transmittance=transmits, **facets
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"matte" "color Kd" [ -.1 .2 3 ]', [model.Diffuse(reflectance=(0, 0.2, 1))]),
        ('"matte" "spectrum Kd" [ 500 .3 510 .3 ]', [model.Diffuse(reflectance=0.3)]),
        ('"mirror"', [model.Conductor(specular_reflectance=0.9)]),
        ('"plastic"', [model.Diffuse(reflectance=0.25), gloss(1 / 1.5, 0.25)]),
        ('"plastic" "rgb Ks" [ 0 0 0 ]', [model.Diffuse(reflectance=0.25)]),
        (
            '"metal" "rgb eta" [ 1 2 3 ] "rgb k" [ 4 5 6 ] '
            '"float uroughness" .2 "bool remaproughness" "false"',
            [model.RoughConductor(eta=(1, 2, 3), k=(4, 5, 6), alpha_u=0.2, alpha_v=0.01, **GGX)],
        ),
        ('"glass" "float index" 1.33 "rgb Kt" [ 1 .5 0 ]', [glass(index=1.33, transmits=(1, 0.5, 0))]),
        ('"glass" "float roughness" .5', [glass()]),
        (
            '"glass" "float uroughness" 1 "float vroughness" 1',
            [glass(model.RoughDielectric, alpha=1.6214, **GGX)],
        ),
        (
            '"substrate" "rgb Ks" [ .04 .04 .04 ] "float roughness" .9',
            [model.Substrate(specular_reflectance=0.04, alpha=0.4618)],
        ),
        ('"uber" "float index" 1', [model.Diffuse(reflectance=0.25)]),
        (
            '"uber" "rgb Kd" [ 0 0 0 ] "rgb Kr" [ .5 .5 .5 ]',
            [gloss(1.5, 0.25), model.Conductor(eta=1.5, k=0, specular_reflectance=0.5)],
        ),
        (
            '"uber" "float eta" 2 "rgb Kt" [ .5 .5 .5 ]',
            [model.Diffuse(reflectance=0.25), gloss(2, 0.25), glass(index=2, reflects=0, transmits=0.5)],
        ),
        (
            '"uber" "rgb Ks" [ 0 0 0 ] "rgb opacity" [ 1 .5 0 ]',
            [model.Masked(material=model.Diffuse(reflectance=0.25), opacity=(1, 0.5, 0), by_channel=True)],
        ),
        (
            '"translucent" "rgb reflect" [ .2 .2 .2 ] "rgb Kd" [ 1 1 1 ]',
            [
                model.DiffuseTransmission(reflectance=0.2, transmittance=0.5),
                glass(model.RoughDielectric, reflects=0.05, transmits=0.125, alpha=0.4618, **GGX),
            ],
        ),
    ],
)
def test_an_old_material_is_the_sum_of_its_lobes(read, text, expected):
    material = read(f'Material {text} Shape "sphere"').shapes[0].material
    for lobe, wanted in zip(lobes(material), expected, strict=True):
        assert_same(lobe, wanted)


def test_the_amount_of_a_mix_changed_sides(read):
    named = (
        'MakeNamedMaterial "a" "string type" "{}" MakeNamedMaterial "b" "string type" "{}" Material "mix" '
    )
    old = '"string namedmaterial1" "a" "string namedmaterial2" "b" "rgb amount" [ .1 .1 .1 ] Shape "sphere"'
    new = '"string materials" [ "a" "b" ] "float amount" .1 Shape "sphere"'
    first = read(named.format("matte", "mirror") + old).shapes[0].material
    second = read(named.format("diffuse", "conductor") + new, 4).shapes[0].material
    assert (first.other.type, second.other.type) == ("diffuse", "conductor")
    assert first.weight == second.weight == (0.1,) * 3


def test_an_old_shape_overrides_its_material_and_old_names_end_with_their_block(read):
    scene = read("""
        Shape "sphere" "rgb Kd" [ .1 .1 .1 ]
        Texture "t" "color" "constant" "rgb value" [ .2 .2 .2 ]
        AttributeBegin
            Texture "t" "color" "constant" "rgb value" [ .3 .3 .3 ]
            Material "matte" "texture Kd" "t" Shape "sphere"
        AttributeEnd
        MakeNamedMaterial "m" "string type" "matte" "texture Kd" "t"
        TransformBegin NamedMaterial "m" TransformEnd
        Shape "sphere" "rgb Kd" [ .4 .4 .4 ]
        Shape "sphere"
    """)
    assert [shape.material.reflectance[0] for shape in scene.shapes] == [0.1, 0.3, 0.4, 0.2]


def test_old_lights(read):
    scene = read(
        """
        Translate 0 0 1
        LightSource "point" "rgb I" [ 1 2 3 ] "rgb scale" [ 3 2 1 ] "point from" [ 1 0 0 ]
        LightSource "distant" "point from" [ 0 2 0 ] "point to" [ 0 0 0 ]
        LightSource "spot" "float coneangle" 40 "float conedeltaangle" 10
        LightSource "infinite" "color L" [ 1 0 0 ]
        LightSource "infinite" "color L" [ 0 2 0 ]
        AreaLightSource "area" "blackbody L" [ 5200 10 ] "bool twosided" "true" Shape "disk"
        """,
        before='Film "image" "float scale" 2',
    )
    spot = {
        "transform": model.translate((0, 0, 1)),
        "cutoff_angle": 40,
        "beam_width": 30,
        "falloff": "quartic",
    }
    expected = [
        model.PointLight(position=(1, 0, 1), intensity=(6, 8, 6)),
        model.DirectionalLight(direction=(0, -2, 0), irradiance=2),
        model.SpotLight(intensity=2, **spot),
        model.ConstantSky(radiance=(2, 4, 0)),
    ]
    for light, wanted in zip(scene.lights, expected, strict=True):
        assert_same(light, wanted)
    # This black body peaks where the eye does, so its luminance is just under its scale.
    assert 19.4 < np.dot(scene.shapes[0].emission, model.base.LUMINANCE) < 20
    assert scene.shapes[0].emits_both_sides


@pytest.mark.parametrize(("towards", "row", "column"), [("1 1 1", 0, 0), ("-1 1 -1", 1, 1), ("1 -1 1", 0, 3)])
def test_an_old_sky_has_z_up_and_turns_from_x_to_y(read, tmp_path, towards, row, column):
    quarters = np.arange(1, 9, dtype=np.float32).reshape(2, 4)
    write_image(tmp_path / "sky.exr", np.kron(quarters, np.ones((4, 4), np.float32)))
    camera = f'LookAt 0 0 0 {towards} 0 0 1 Camera "perspective" "float fov" 1'
    scene = read('LightSource "infinite" "string mapname" "sky.exr" "rgb L" [ 1 2 3 ]', before=camera)
    seen = tracer.render(scene, spp=1, replicates=1, size=4).mean.mean(axis=(0, 1))
    np.testing.assert_allclose(seen, quarters[row, column] * np.array([1, 2, 3]), rtol=1e-3)


def test_an_old_scene_with_everything_opens_in_silence(caplog):
    scene = load_scene(FOLDER / "old-room.pbrt")
    assert (len(scene.shapes), len(scene.lights), scene.spp, scene.max_depth) == (7, 4, 64, 6)
    assert scene.film.filter.extent == (1, 1)
    (bumps,) = (part for part in scene.parts() if isinstance(part, model.BumpMap))
    assert (bumps.scale, bumps.texture.scale) == (-1, 0.002)
    assert not caplog.records


def test_brass_is_yellow(read):
    text = 'Material "conductor" "spectrum eta" "metal-CuZn-eta" "spectrum k" "metal-CuZn-k" Shape "sphere"'
    brass = read(text, 4).shapes[0].material
    index = np.array(brass.eta) + 1j * np.array(brass.k)
    np.testing.assert_allclose(abs((index - 1) / (index + 1)) ** 2, (0.91, 0.78, 0.42), atol=0.03)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.decode().encode("latin-1"),
        lambda text: text.replace(b"[ ", b"[").replace(b" ]", b"]").replace(b'" [', b'"['),
        lambda text: text.replace(b"[", b'[ # a "note" ]\n'),
        lambda text: text.replace(b"data/", b"data\\\\"),
    ],
)
def test_the_way_that_a_file_was_saved_does_not_matter(tmp_path, saved):
    shutil.copytree(FOLDER / "data", tmp_path / "data")
    (tmp_path / "scene-v3.pbrt").write_bytes(saved((FOLDER / "old-room.pbrt").read_text("utf-8").encode()))
    scene = load_scene(tmp_path / "scene-v3.pbrt")
    assert scene.fingerprint() == load_scene(FOLDER / "old-room.pbrt").fingerprint()
    assert scene.name == f"{tmp_path.name}-v3"


def test_a_compressed_ply_file_is_like_a_plain_one(tmp_path):
    header = "".join(
        f"property {name}\n"
        for name in ("float x", "float y", "float z", "uchar red", "uchar green", "uchar blue")
    )
    content = (
        f"ply\nformat ascii 1.0\nelement vertex 3\n{header}element face 1\n"
        "property list uchar int vertex_indices\n"
        "end_header\n0 0 0 255 0 0\n1 0 0 0 255 0\n0 1 0 0 0 255\n3 0 1 2\n"
    ).encode()
    (tmp_path / "a.ply").write_bytes(content)
    (tmp_path / "a.PLY.gz").write_bytes(gzip.compress(content))
    (tmp_path / "a.toml").write_text(
        'version = 1\n[camera]\n[[shapes]]\ntype = "mesh"\nfilename = "a.PLY.gz"'
    )
    bare, placed = load_scene(tmp_path / "a.PLY.gz"), load_scene(tmp_path / "a.toml")
    assert (bare.name, bare.fingerprint()) == ("a", load_scene(tmp_path / "a.ply").fingerprint())
    np.testing.assert_allclose(placed.shapes[0].data.colors, np.eye(3))
    (tmp_path / "a.PLY.gz").write_bytes(gzip.compress(content)[:-20])
    with pytest.raises(tracer.TracerError, match="cannot inflate"):
        load_scene(tmp_path / "a.PLY.gz")


def test_toml_has_the_parts_that_came_with_pbrt(read, tmp_path):
    shutil.copytree(FOLDER / "data", tmp_path / "data")
    (tmp_path / "a.toml").write_text("""
        version = 1
        [camera]
        [[lights]]
        type = "envmap"
        filename = "data/sky.exr"
        equal_area = true
        [[shapes]]
        type = "disk"
        emission = 2
        emits_both_sides = true
        material = { type = "coateddiffuse", reflectance = 0.3, coat_alpha = 0.5, thickness = 0.1 }
        [[shapes]]
        type = "disk"
        material = { type = "diffusetransmission", transmittance = 0.7 }
        [[shapes]]
        type = "disk"
        material = { type = "coatedconductor", eta = 1, k = 2, alpha = 0.2, coat_ior = 1.4 }
    """)
    world = """
        LightSource "infinite" "string filename" "data/sky.exr"
        AttributeBegin
            AreaLightSource "diffuse" "float scale" 2 "bool twosided" true
            Material "coateddiffuse" "rgb reflectance" [ .3 .3 .3 ] "float roughness" .25 "float thickness" .1
            Shape "disk"
        AttributeEnd
        Material "diffusetransmission" "rgb transmittance" [ .7 .7 .7 ] Shape "disk"
        Material "coatedconductor" "rgb reflectance" [ .5 .5 .5 ] "float conductor.roughness" .04
            "float interface.eta" 1.4 Shape "disk"
    """
    ours, theirs = load_scene(tmp_path / "a.toml"), read(world, 4)
    assert ours.fingerprints()["lights"] == theirs.fingerprints()["lights"]
    for shape, wanted in zip(ours.shapes, theirs.shapes, strict=True):
        assert_same(shape, wanted)
