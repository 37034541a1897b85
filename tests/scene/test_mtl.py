"""MTL files as exporters write them, and as bare models, TOML scenes and Mitsuba 0.x scenes use them."""

import numpy as np
import pytest
from makers import serialized_bytes, write_image

import tracer
from tracer import TracerError, load_scene

CORNERS = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
QUAD = f"mtllib m.mtl\n{CORNERS}usemtl m\nf 1/1 2/2 3/3 4/4\n"
PAIR = f"mtllib m.mtl\n{CORNERS}g one\nusemtl A\nf 1 2 3\ng two\nusemtl partB\nf 1 3 4\nf 1 2 4\n"
PICTURES = {"t.png": (51, 102, 51), "n.png": (218, 128, 218), "2 b-s.png": (9, 9, 9)}


@pytest.fixture
def folder(tmp_path):
    for name, color in PICTURES.items():
        write_image(tmp_path / name, np.full((2, 2, 3), color, np.uint8))
    (tmp_path / "m.obj").write_text(QUAD)
    (tmp_path / "pair.obj").write_text(PAIR)
    (tmp_path / "m.mtl").write_text("newmtl A\nKd 0.5 0.5 0.5\nnewmtl partB\nKd 0 1 0\nKe 2 2 2\n")
    return tmp_path


@pytest.fixture
def material(folder):
    def read(lines, exporter=""):
        (folder / "m.mtl").write_bytes(f"# {exporter}\nnewmtl m\n{lines}\n".encode("cp1252"))
        return load_scene(folder / "m.obj").shapes[0].material

    return read


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("t.png -bm 0.5", "t.png"),
        ("-bm 5e-1 t.png", "t.png"),
        ("-BM\t+.5 -type sphere -blendu off t.png # heights", "t.png"),
        ('-bm 0,5 -o -0 0. "t.png" -s 1 1 1', "t.png"),
        ("-s 1 1 1 2 b-s.png -bm 0.5", "2 b-s.png"),
    ],
)
def test_options_stand_anywhere(material, text, name):
    bumpy = material(f"bump {text}")
    assert (bumpy.type, bumpy.scale, bumpy.texture.filename.name) == ("bumpmap", 0.5, name)


def test_channels_and_ranges(material):
    assert (material("map_d -imfchan g t.png").opacity.pixels == 102).all()
    opacity = material("map_d -mm 0.1 0.5 -imfchan g t.png").opacity
    np.testing.assert_allclose(opacity.pixels * opacity.scale, 0.1 + 0.5 * 0.4, rtol=1e-6)
    assert material("map_Kd -mm 0 0.25 t.png").reflectance.scale == 0.25
    with pytest.raises(TracerError, match=r"m.mtl:2: .*-imfchan z is not supported"):
        material("bump -imfchan z t.png")


@pytest.mark.parametrize(
    ("lines", "opacity"),
    [
        ("Tr 1.000000", 1),
        ("Tr 0", 1),
        ("Tr 0.25", 0.75),
        ("d 0.25\nTr 1", 0.25),
        ("d -halo 0,5", 0.5),
        ("map_Kd t.png\nmap_d t.png", 1),
    ],
)
def test_opacity(material, lines, opacity):
    assert getattr(material(lines), "opacity", (1, 1, 1)) == (opacity,) * 3


@pytest.mark.parametrize(
    ("color", "kind"),
    [
        ((128, 128, 255), "normalmap"),
        ((60, 170, 225), "normalmap"),
        ((201, 201, 201), "bumpmap"),
        ((220, 200, 180), "bumpmap"),
        ((128, 128, 128), "bumpmap"),
        ((0, 0, 0), "bumpmap"),
    ],
)
def test_the_picture_tells_normals_from_heights(material, folder, color, kind):
    write_image(folder / "x.png", np.full((2, 2, 3), color, np.uint8))
    assert material("map_Bump x.png\nbump x.png").type == kind
    assert material("map_Kd x.png\nbump x.png").type == "bumpmap"


@pytest.mark.parametrize(("strength", "centre"), [("1.000000", 0.591), ("0", 0.8)])
def test_a_normal_map_from_blender_tilts_the_surface(material, folder, strength, centre):
    material(f"Kd 0.8 0.8 0.8\nillum 1\nmap_Bump -bm {strength} n.png")
    image = tracer.render(folder / "m.obj", size=8, spp=256, replicates=1).image
    assert image[2:6, 2:6].mean() == pytest.approx(centre, abs=0.01)


@pytest.mark.parametrize(
    "path", [r"C:\\art\\export\\t.png", "/home/someone/t.png", r"..\maps\T.PNG", r"\\server\art\t.png"]
)
def test_another_machines_path(material, folder, caplog, path):
    assert material(f"map_Kd {path}").reflectance.filename == folder / "t.png"
    assert "t.png is used" in caplog.text.lower()


def test_pictures_in_folders_and_code_pages(material, folder):
    (folder / "Textures").mkdir()
    wanted = (folder / "t.png").rename(folder / "Textures" / "é.png")
    assert material(r"map_Kd D:\é.png").reflectance.filename.samefile(wanted)
    with pytest.raises(TracerError, match=r"m.mtl:2: .*there is no file t.png"):
        material("map_Kd t.png")


def test_the_habits_of_exporters(material, caplog):
    assert material("map_refl t.png", "Blender 4.2 MTL File").material.metallic.filename.name == "t.png"
    rough = material("map_Ns t.png", "3ds Max Wavefront OBJ Exporter").material.roughness
    np.testing.assert_allclose(rough.pixels[0, 0], (0.8, 0.6, 0.8), rtol=1e-6)
    assert material("\tKs 2 2 1\n\tmap_Kd\n\tmap_refl t.png").specular_reflectance == (1, 1, 0.5)
    assert "scaled down" in caplog.text and "refl is not used" in caplog.text


def test_a_missing_library_gives_grey_and_says_so(folder, caplog):
    (folder / "m.mtl").unlink()
    assert load_scene(folder / "m.obj").shapes[0].material.reflectance == (0.5, 0.5, 0.5)
    assert "no m.mtl, so its materials are grey" in caplog.text


def toml(folder, text):
    (folder / "s.toml").write_text(f"version = 1\n[camera]\n{text}")
    return load_scene(folder / "s.toml").shapes


MESH = '[[shapes]]\ntype = "mesh"\nfilename = "pair.obj"\n'


def test_a_toml_mesh_without_a_material_takes_its_own(folder):
    grey, green = toml(folder, MESH + "transform = { scale = 2 }")
    assert (green.material.reflectance, green.emission, green.transform[0, 0]) == ((0, 1, 0), (2, 2, 2), 2)
    assert (len(grey.triangles.faces), len(green.triangles.faces)) == (1, 2)
    assert [shape.material.type for shape in toml(folder, MESH + 'material = { type = "null" }')] == ["null"]
    assert [shape.material for shape in toml(folder, MESH + "emission = 1")] == [None]


def test_so_does_one_in_a_group(folder, caplog):
    instance = '[[shapes]]\ntype = "instance"\ngroup = "g"\n'
    first, second = toml(folder, MESH.replace("shapes", "groups.g.shapes") + instance * 2)
    assert first.group is second.group and first.group.shapes[1].material.reflectance == (0, 1, 0)
    assert first.group.shapes[1].emission is None and "cannot emit" in caplog.text


def test_a_toml_scene_outlives_a_library_that_cannot_be_read(folder, caplog):
    (folder / "m.mtl").write_text("newmtl A\nmap_Kd gone.png\n")
    assert [shape.material for shape in toml(folder, MESH)] == [None]
    assert "is grey" in caplog.text and "gone.png" in caplog.text


def legacy(folder, inner, kind="obj", version="0.6.0"):
    (folder / "s.xml").write_text(
        f'<scene version="{version}"><sensor type="perspective"/><bsdf type="plastic" id="p"/>'
        f'<shape type="{kind}"><string name="filename" value="pair.{kind}"/>{inner}</shape></scene>'
    )
    return load_scene(folder / "s.xml").shapes


@pytest.mark.parametrize(
    ("inner", "parts"),
    [
        ('<bsdf type="conductor" name="partB"/>', [("diffuse", 1), ("conductor", 2)]),
        ('<bsdf type="conductor" name="partB"/><ref name="A" id="p"/>', [("plastic", 1), ("conductor", 2)]),
        ('<ref id="p"/><bsdf type="conductor" name="A"/>', [("conductor", 1), ("plastic", 2)]),
        ('<bsdf type="conductor" name="A"/><ref id="p"/>', [("plastic", 3)]),
        ('<integer name="shapeIndex" value="0"/>', [("diffuse", 1)]),
        ('<integer name="shapeIndex" value="1"/><ref id="p"/>', [("plastic", 2)]),
        ('<integer name="shapeIndex" value="-1"/><ref id="p"/>', [("plastic", 3)]),
    ],
)
def test_mitsuba_0_6_takes_an_obj_by_parts(folder, inner, parts):
    assert [(shape.material.type, len(shape.triangles.faces)) for shape in legacy(folder, inner)] == parts


def test_mitsuba_0_6_names_what_it_cannot_find(folder, caplog):
    legacy(folder, '<ref name="C" id="p"/>')
    assert "'C' is not used" in caplog.text
    with pytest.raises(TracerError, match="groups run from 0 to 1"):
        legacy(folder, '<integer name="shapeIndex" value="2"/>')


def test_mitsuba_0_6_reads_kd_as_srgb(folder):
    assert legacy(folder, "")[0].material.reflectance == pytest.approx((0.214,) * 3, abs=1e-3)


@pytest.mark.parametrize(("version", "side"), [("0.6.0", 1), ("3.0.0", -1)])
def test_a_mirrored_serialized_mesh_keeps_its_side_in_mitsuba_0_6(folder, version, side):
    triangle = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)]), np.array([(0, 1, 2)]), np.zeros((3, 2))
    (folder / "pair.serialized").write_bytes(serialized_bytes(triangle))
    inner = (
        '<boolean name="face_normals" value="true"/><transform name="to_world"><scale x="-1"/></transform>'
    )
    (shape,) = legacy(folder, inner, "serialized", version)
    a, b, c = shape.triangles.positions[shape.triangles.faces[0]] @ shape.transform[:3, :3].T
    assert np.cross(b - a, c - a)[2] == side
