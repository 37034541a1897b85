"""Scene files: untidy ones read like clean ones, and bad ones get a message that names the culprit."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from makers import bumpy_sphere, obj_text, ply_bytes, serialized_bytes, write_image

import tracer
from tracer import TracerError, load_scene
from tracer import scene as model
from tracer.scene.assets.meshes import read_mesh

SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
OBJ = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3\nf 1 3 4\n"
XML = """<scene version="3.0.0">
<default name="depth" value="4"/>
<integrator type="path"><integer name="max_depth" value="$depth"/></integrator>
<sensor type="perspective"><float name="fov" value="30"/>
<transform name="to_world"><lookat origin="0, 0, 4" target="0, 0, 0" up="0, 1, 0"/></transform></sensor>
<bsdf type="roughdielectric" id="glass"><float name="int_ior" value="1.4"/></bsdf>
<shape type="obj"><string name="filename" value="mésh es/a.obj"/><ref id="glass"/></shape>
<emitter type="constant"><rgb name="radiance" value="1, 2, 3"/></emitter>
</scene>"""
TOML = """version = 1
max_depth = "$depth"
[parameters]
depth = 4
[film]
width = 768
height = 576
filter = "gaussian"
[camera]
fov = 30
near_clip = 0.01
far_clip = 1e4
transform = { origin = [0, 0, 4], target = [0, 0, 0] }
[materials.glass]
type = "roughdielectric"
int_ior = 1.4
[[shapes]]
type = "mesh"
filename = "mésh es/a.obj"
material = "glass"
[[lights]]
type = "constant"
radiance = [1, 2, 3]
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "mésh es").mkdir()
    (tmp_path / "mésh es" / "a.obj").write_text(OBJ)

    def write_and_load(content, name="s.xml", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_scene(tmp_path / name, **options)

    return write_and_load


def legacy(xml):
    for new, old in (
        ("3.0.0", "0.5.0"),
        ("max_depth", "maxDepth"),
        ("to_world", "toWorld"),
        ("int_ior", "intIOR"),
        ("lookat", "lookAt"),
    ):
        xml = xml.replace(new, old)
    return xml


def test_all_spellings_give_one_model(load, tmp_path):
    glass = re.search("<bsdf.*</bsdf>", XML)[0]
    (tmp_path / "part.xml").write_text(f'<scene version="2.0.0">{glass}</scene>')
    spellings = [
        legacy(XML),
        XML.replace("\n", "\r\n").encode("utf-8-sig"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + XML).encode("latin-1"),
        XML.encode("utf-16"),
        XML.replace(", ", " ").replace("es/a", "es\\a"),
        XML.replace(glass, "").replace("</scene>", glass + "</scene>"),
        XML.replace(glass, '<include filename="part.xml"/>'),
        XML.replace(
            glass,
            glass.replace("glass", "clear") + '<alias id="clear" as="glass"/><bsdf type="hair" id="unused"/>',
        ),
        XML.replace("mésh es/", "").replace("<default", '<path value="mésh es"/><default'),
        re.sub("<integrator.*</integrator>", r'<integrator type="moment">\g<0></integrator>', XML),
        XML.replace('<integer name="max', '<integer name="rr_depth" value="9"/><integer name="max'),
    ]
    scenes = [
        *map(load, spellings),
        load(TOML, "s.toml"),
        load(TOML.replace("\n", "\r\n").encode("utf-8-sig"), "S.TOML"),
    ]
    assert {scene.fingerprint() for scene in scenes} == {load(XML).fingerprint()}
    assert load(XML) == load(XML) != load(XML, parameters={"depth": 2})
    assert (
        load(XML, parameters={"depth": 2}).max_depth
        == load(TOML, "s.toml", parameters={"depth": 2}).max_depth
        == 2
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("roughdielectric", "roughdielectic", r"s.xml:6: .*Did you mean 'roughdielectric'"),
        ("int_ior", "int_oir", r"s.xml:6: .*'int_oir'.*Did you mean 'int_ior'"),
        ("a.obj", "A.obj", r"s.xml:7: .*no file .*A.obj. Did you mean 'a.obj'"),
        ('<ref id="glass"', '<ref id="glas"', r"s.xml:7: .*Did you mean 'glass'"),
        ("$depth", "$deep", r"s.xml:3: \$deep is not set"),
        ("1, 2, 3", "1, nan, 3", r"s.xml:8: .*finite"),
        ("1, 2, 3", "1, -2, 3", r"s.xml:8: .*radiance"),
        ("<lookat", '<scale x="0"/><lookat', r"s.xml:5: .*singular"),
        ("<default", '<include filename="s.xml"/><default', "includes itself"),
        ("</scene>", "", "cut short"),
        ('type="path"', 'type="ptracer"', "--integrator path"),
        ("<scene", '<!DOCTYPE s [<!ENTITY a "b">]><scene', "entities"),
        ("<default", "<a>" * 99 + "</a>" * 99 + "<default", "limit of 64"),
        ('"roughdielectric" id="glass">', '"twosided" id="glass"><ref id="glass"/>', "contains itself"),
        ("</sensor>", '<film type="hdrfilm"><integer name="width" value="99999"/></film></sensor>', "32768"),
    ],
)
def test_bad_xml(load, old, new, message):
    if new.lower() == old and new != old and Path(__file__.upper()).exists():
        pytest.skip("this file system ignores case")
    with pytest.raises(TracerError, match=message):
        load(XML.replace(old, new))


def test_everything_unsupported_is_listed_at_once(load):
    xml = XML.replace('type="path"', 'type="sppm"')
    with pytest.raises(
        TracerError, match=r"(?s)3 problems.*:3: .*sppm.*:9: .*heterogeneous.*:10: .*bsplinecurve"
    ):
        load(xml.replace("</scene>", '<medium type="heterogeneous"/>\n<shape type="bsplinecurve"/></scene>'))
    assert load(xml, integrator="path").fingerprint() == load(XML).fingerprint()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "", "version = 1"),
        ("version = 1", "version = 2", "reads version 1"),
        ("fov", "fovv", r"s.toml:10: camera.fovv: .*Did you mean 'fov'"),
        ("[[shapes]]", "[shapes]", "double brackets"),
        ("[[shapes]]", "[[shape]]", "Did you mean 'shapes'"),
        ('"glass"', '"glas"', r"s.toml:20: .*Did you mean 'glass'"),
        ('"constant"', '"area"', "give a shape an emission"),
        ("[1, 2, 3]", "[1, 2]", r"s.toml:23: lights\[0\].radiance: Expected three"),
        ("[1, 2, 3]", "nan", "radiance"),
        ("[1, 2, 3]", "1\nspp = 4", "above the first table"),
        ("[0, 0, 4]", "[0, 0, 0]", "same point"),
        ('"mesh"', "mesh", "s.toml:18: .*quotes"),
        (
            '"roughdielectric"\nint_ior = 1.4',
            '"blendbsdf"\nmaterial = "glass"\nother = "glass"',
            "contains itself",
        ),
    ],
)
def test_bad_toml(load, old, new, message):
    with pytest.raises(TracerError, match=message):
        load(TOML.replace(old, new), "s.toml")


def corners(path):
    mesh = read_mesh(path)
    return sorted(
        min(tuple(map(tuple, np.roll(face, n, axis=0).tolist())) for n in range(3))
        for face in mesh.positions[mesh.faces]
    )


MESHES = {
    "quad.OBJ": b"\xef\xbb\xbf# a square\r\n  v 0 0 0 1\r\nv\t1 0 0\r\n"
    b"v 1 1 0 # corner\r\nv 0 1 0\r\nf 1 2 \\\r\n3 4",
    "negative.obj": b"v 0 0 0\nv 1 0 0\nv 1 1 0\nf -3 -2 -1\n"
    b"v 0 1 0\nvn 0 0 1\nvt 0 0\nf -4//1 -2/1/-1 -1/1\n",
    "ascii.ply": ply_bytes(SQUARE, [(0, 1, 2, 3)], "").replace(b"\n", b"\r\n"),
    "big.PLY": ply_bytes(SQUARE, [(0, 1, 2), (0, 2, 3)], ">"),
    "ragged.ply": ply_bytes(SQUARE, [(0, 1), (0, 1, 2, 3)]),
    "strip.ply": ply_bytes(SQUARE, [(1, 2, 0, 3)], "<", "tristrips"),
    "restart.ply": ply_bytes(SQUARE, [(0, 1, 2, -1, 0, 2, 3, -1)], ">", "tristrips"),
    "packed.serialized": serialized_bytes(
        (np.array(SQUARE), np.array([(0, 1, 2), (0, 2, 3)]), np.zeros((4, 2)))
    ),
}


@pytest.mark.parametrize("name", MESHES)
def test_untidy_meshes_equal_the_clean_one(tmp_path, name):
    (tmp_path / "clean.obj").write_text(OBJ)
    (tmp_path / name).write_bytes(MESHES[name])
    assert corners(tmp_path / name) == corners(tmp_path / "clean.obj")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", OBJ + "f 1 2 5", "line 7: .*does not exist"),
        ("a.obj", OBJ + "f 1 2 0", "line 7: .*does not exist"),
        ("a.obj", OBJ + "f 1 2", "line 7: .*not a face"),
        ("a.obj", OBJ.replace("1 1 0", "1 nan 0"), "line 3: .*finite"),
        ("a.obj", OBJ.replace("1 1 0", "1,0 1,0 0,0"), "line 3: .*points for decimals"),
        ("a.obj", "v 0 0 0", "no faces"),
        ("a.ply", ply_bytes(SQUARE, [(0, 1, 9)]), "vertex 9"),
        ("a.ply", ply_bytes(SQUARE, [(0, 1, 2)])[:-3], "cut short"),
        ("a.ply", ply_bytes(SQUARE, []), "no faces"),
        ("a.ply", ply_bytes(SQUARE, [(0, 1, 2)]).replace(b"vertex 4", b"vertex 99999999999"), "cut short"),
        ("a.serialized", MESHES["packed.serialized"][:30], "cut short"),
    ],
)
def test_bad_meshes(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(TracerError, match=f"{name}: .*{message}"):
        read_mesh(tmp_path / name)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.exr", "a.hdr", "a.tga"])
def test_a_truncated_picture_is_refused(tmp_path, name):
    pixels = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    path = write_image(tmp_path / name, pixels)
    assert model.Bitmap(filename=path).pixels.shape == pixels.shape
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=f"{name}: .*damaged"):
        model.Bitmap(filename=path)


MTL = "newmtl lamp\nKe 1 2 3\nnewmtl mirror\nillum 5\nKd 0 0 0\nKs 0.9\nnewmtl glass\nillum 7\nNi 1.3\n"
MTL += "newmtl leaf\nmap_Kd -s 2 2 1 a leaf.png\nmap_d a leaf.png\nnewmtl metal\nPm 1\n"


def test_a_bare_obj_with_its_materials(load, tmp_path):
    write_image(tmp_path / "a leaf.png", np.full((2, 2, 4), (9, 9, 9, 200), np.uint8))
    (tmp_path / "m.mtl").write_text(MTL)
    faces = "".join(f"usemtl {name}\nf 1 2 3\n" for name in re.findall(r"newmtl (\w+)", MTL))
    scene = load("mtllib m.mtl\n" + OBJ.partition("f")[0] + faces, "m.obj")
    glass, lamp, leaf, metal, mirror = scene.shapes
    assert (glass.material.int_ior, lamp.emission, mirror.material.type, scene.lights) == (
        1.3,
        (1, 2, 3),
        "conductor",
        (),
    )
    assert (leaf.material.opacity.pixels.max(), leaf.material.material.reflectance.to_uv[0, 0]) == (200, 2)
    assert metal.material.material.metallic == (1, 1, 1)
    old = load(legacy(XML).replace('<ref id="glass"/>', "").replace("mésh es/a.obj", "m.obj"))
    assert [shape.material.type for shape in old.shapes] == [shape.material.type for shape in scene.shapes]


def test_a_height_map_under_both_its_names_counts_once(load, tmp_path):
    write_image(tmp_path / "a.png", np.zeros((2, 2, 3), np.uint8))
    (tmp_path / "m.mtl").write_text("newmtl a\nnorm a.png\nmap_bump a.png\nbump a.png\n")
    material = load("mtllib m.mtl\nusemtl a\n" + OBJ, "m.obj").shapes[0].material
    assert (material.type, material.material.type, material.material.material.type) == (
        "normalmap",
        "bumpmap",
        "diffuse",
    )


def test_a_bare_model_is_framed_under_a_sky(load):
    positions, faces, _ = bumpy_sphere(8)
    scene = load(ply_bytes(positions * 300 + 1000, faces), "ball.ply")
    for camera in {}, {"origin": (2200, 1000, 1000)}:
        image = tracer.render(scene, spp=16, size=(24, 24), **camera).mean[..., 0]
        assert (image[0].min(), image[:, -1].min()) == (1, 1)
        assert image[12, 12] == pytest.approx(0.5, abs=0.05)


def test_creases_are_kept():
    from tracer.transport.geometry.normals import creased_normals

    positions, faces = (
        np.array([(0, 0, 0), (0, 1, 0), (-1, 0, 0), (1, 0, 1.0)]),
        np.array([(0, 1, 2), (1, 0, 3)]),
    )
    sharp, smooth = (creased_normals(positions, faces, degrees) for degrees in (44, 46))
    assert (sharp[:3, 0] == 0).all()
    np.testing.assert_allclose(smooth[:2], smooth[[4, 3]])


def mutated(content, rng):
    pieces = re.findall(rb"[\w.]+|\W", content, re.S)
    for _ in range(rng.randint(1, 3)):
        odd = [
            b"",
            b"0",
            b"-1",
            b"1e38",
            b"1e-38",
            b"nan",
            b"99999999999999999999",
            b"\xff",
            rng.choice(pieces),
            rng.choice(pieces),
        ]
        words = [n for n, piece in enumerate(pieces) if piece[:1].isalnum()]
        pieces[rng.choice(words) if rng.random() < 0.8 else rng.randrange(len(pieces))] = rng.choice(odd)
    return b"".join(pieces)


SEEDS = {
    "s.xml": XML.encode(),
    "old.xml": legacy(XML).encode(),
    "s.toml": TOML.encode(),
    "m.obj": obj_text(*bumpy_sphere(2)).encode(),
}
SEEDS |= {
    "p.toml": (ROOT / "scenes/showpiece.toml").read_bytes(),
    "a.ply": MESHES["ascii.ply"],
    "b.ply": MESHES["restart.ply"],
}


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files_render_or_are_refused(load, name):
    rng, outcomes = random.Random(0), set()
    for _ in range(80):
        try:
            outcomes.add(
                tracer.render(
                    load(mutated(SEEDS[name], rng), name), spp=2, replicates=1, size=(4, 4)
                ).image.shape
            )
        except TracerError as error:
            outcomes.add(type(error))
    assert outcomes == {(4, 4, 3), TracerError}
