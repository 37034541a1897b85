"""The geometry in mesh files as people save them: polygons, values on corners, and normals."""

import time

import numpy as np
import pytest
from makers import bumpy_sphere, obj_text, ply_bytes, write_image
from scipy.spatial.transform import Rotation

from tracer import TracerError, load_scene
from tracer import scene as model
from tracer.scene.assets.meshes import read_mesh
from tracer.scene.oversights import oversights
from tracer.transport.geometry.normals import creased_normals

OUTLINES = {
    "u": ([(0, 2), (0, 0), (3, 0), (3, 2), (2, 2), (2, 0.5), (1, 0.5), (1, 2)], 4.5),
    "dart": ([(0, 0), (2, 1), (4, 0), (2, 3)], 4),
    "straight edges": ([(0, 0), (1, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 1)], 3),
    "keyhole": ([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)], 8),
}
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"


def vector_areas(mesh):
    a, b, c = mesh.positions[mesh.faces].astype(float).swapaxes(0, 1)
    return np.cross(b - a, c - a) / 2


@pytest.mark.parametrize("suffix", ["obj", "ply"])
@pytest.mark.parametrize("name", OUTLINES)
def test_concave_polygons_keep_their_area_and_their_side(tmp_path, name, suffix):
    outline, area = OUTLINES[name]
    path, count = tmp_path / f"m.{suffix}", len(outline)
    for number, turn in enumerate([*Rotation.create_group("O"), *Rotation.random(10, rng=0)]):
        positions = turn.apply([(x, y, 0) for x, y in outline]) + 7
        faces = [
            np.roll(range(count), number).tolist(),
            [0, 0, 0],
            np.roll(range(count), number + 1).tolist(),
        ]
        path.write_bytes(
            obj_text(positions, faces).encode() if suffix == "obj" else ply_bytes(positions, faces)
        )
        areas = vector_areas(read_mesh(path))
        assert np.linalg.norm(areas, axis=1).sum() == pytest.approx(2 * area, rel=1e-4)
        np.testing.assert_allclose(areas.sum(axis=0), turn.apply((0, 0, 2 * area)), atol=1e-3)


def test_a_convex_polygon_stays_a_fan(tmp_path):
    (tmp_path / "m.obj").write_text("v 0 0 0\nv 1 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nf 1 2 3 4 5\n")
    assert read_mesh(tmp_path / "m.obj").faces.tolist() == [[0, 1, 2], [0, 2, 3], [0, 3, 4]]


def ply(vertex_properties, vertices, face_properties, faces):
    lines = ["ply", "format ascii 1.0", f"element vertex {len(vertices)}"]
    lines += [f"property {text}" for text in ("float x", "float y", "float z", *vertex_properties)]
    lines += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    return "\n".join(
        [*lines, *(f"property {text}" for text in face_properties), "end_header", *vertices, *faces]
    )


SQUARE = ["0 0 0", "1 0 0", "1 1 0", "0 1 0"]


def test_texture_coordinates_on_faces_may_disagree_at_a_vertex(tmp_path):
    faces = ["3 0 1 2 6 0 0 1 0 1 1", "4 0 2 3 3 8 5 5 6 6 5 6 5 6", "3 1 2 3 0"]
    (tmp_path / "m.ply").write_text(ply([], SQUARE, ["list uchar float texcoord"], faces))
    mesh = read_mesh(tmp_path / "m.ply")
    assert mesh.uvs[mesh.faces[:2]].ravel().tolist() == [0, 0, 1, 0, 1, 1, 5, 5, 6, 6, 5, 6]
    assert mesh.twins[mesh.faces].tolist() == [[0, 1, 2], [0, 2, 3], [0, 3, 3], [1, 2, 3]]
    (tmp_path / "m.ply").write_text(ply([], SQUARE, ["list uchar float texcoord"], ["3 0 1 2 2 1 1"]))
    with pytest.raises(TracerError, match=r"m.ply: face 0 needs two texcoord"):
        read_mesh(tmp_path / "m.ply")


def test_a_ply_shows_the_pictures_that_it_names(tmp_path, caplog):
    write_image(tmp_path / "b.png", np.full((1, 1, 3), 77, np.uint8))
    faces = ["3 0 1 2 6 0 0 1 0 1 1 0", "3 0 2 3 6 0 0 1 1 0 1 1"]
    text = ply([], SQUARE, ["list uchar float texcoord", "int texnumber"], faces)
    (tmp_path / "m.ply").write_text(
        text.replace("1.0", "1.0\ncomment TextureFile a.png\ncomment TextureFile b.png")
    )
    plain, pictured = load_scene(tmp_path / "m.ply").shapes
    assert plain.material is None and "there is no a.png" in caplog.text
    assert pictured.material.reflectance.pixels.max() == 77 and pictured.flip_tex_coords
    assert pictured.triangles.positions[pictured.triangles.faces].tolist() == [
        [[0, 0, 0], [1, 1, 0], [0, 1, 0]]
    ]


def colored_ply(kind, color, on_faces=False):
    properties = [f"{kind} {name}" for name in ("red", "green", "blue")]
    if on_faces:
        return ply([], SQUARE, properties, [f"3 0 1 2 {color}"])
    return ply(properties, [f"{vertex} {color}" for vertex in SQUARE], [], ["3 0 1 2"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.ply", colored_ply("uchar", "255 128 0")),
        ("m.ply", colored_ply("uchar", "255 128 0", on_faces=True)),
        ("m.ply", colored_ply("ushort", "65535 32896 0")),
        ("m.ply", colored_ply("float", "1 0.21586 0")),
        ("m.ply", colored_ply("float", "255 128 0")),
        ("m.obj", TRIANGLE.replace("\n", " 1 0.50196 0\n") + "f 1 2 3"),
        ("m.obj", TRIANGLE.replace("\n", " 255 128 0\n") + "v 5 5 5\nf 1 2 3"),
    ],
)
def test_colours_become_linear_and_are_read_only_on_demand(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (shape,) = load_scene(tmp_path / name).shapes
    assert shape.material.reflectance == model.VertexColors()
    np.testing.assert_allclose(
        shape.triangles.colors[shape.triangles.faces[0]], [(1, 0.21586, 0)] * 3, atol=1e-4
    )
    assert model.Mesh(filename=tmp_path / name).triangles.colors is None


def test_vertex_colours_need_a_mesh_that_has_them(tmp_path):
    (tmp_path / "m.obj").write_text(TRIANGLE + "f 1 2 3")
    painted = model.Diffuse(reflectance=model.VertexColors())
    with pytest.raises(ValueError, match=r"m.obj: the mesh has no vertex colours"):
        model.Mesh(filename=tmp_path / "m.obj", material=painted)
    with pytest.raises(ValueError, match="no vertex colours"):
        model.Mesh(data=read_mesh(tmp_path / "m.obj"), material=painted)
    with pytest.raises(ValueError, match="only a mesh"):
        model.Sphere(material=painted)


@pytest.mark.parametrize(
    ("rest", "is_used"),
    [
        ("vn 0 0 1\nvn nan nan nan\nf 1//1 2//1 3//1", False),
        ("vt 0 0\nvt nan\nf 1/1 2/1 3/1", False),
        ("f 1/1/1 2/2/2 3/3/3", False),
        ("vn 0 0 1\nvn -1.#IND00 -1.#IND00 -1.#IND00\nf 1//1 2//2 3//1", True),
        ("vn 0 0 1\nvn 0 0 -1.#IND00\nf 1//1 2//2 3//1", True),
        ("vn 0 0 1\nf 1//1 2//9 3//-9", True),
    ],
)
def test_bad_normals_load_and_are_reported_only_where_they_count(tmp_path, rest, is_used):
    (tmp_path / "m.obj").write_text(TRIANGLE + rest)
    for settings, needed in ({}, is_used), ({"face_normals": True}, False), ({"max_smooth_angle": 9}, False):
        scene = model.Scene(shapes=[model.Mesh(filename=tmp_path / "m.obj", **settings)])
        assert ["1 triangles" in text for text in oversights(scene)] == [True] * needed


def test_a_ply_with_a_bad_normal_loads(tmp_path):
    vertices = [f"{vertex} 0 0 {z}" for vertex, z in zip(SQUARE, (1, 1, 1, "nan"), strict=True)]
    (tmp_path / "m.ply").write_text(ply(["float nx", "float ny", "float nz"], vertices, [], ["3 0 1 2"]))
    assert read_mesh(tmp_path / "m.ply").normals[:, 2].tolist() == [1, 1, 1, 0]


def cone(count, height):
    turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
    rim = np.column_stack([np.cos(turns), np.sin(turns), np.zeros(count)])
    numbers = np.arange(count)
    return np.vstack([rim, (0, 0, height)]), np.column_stack(
        [np.full(count, count), numbers, np.roll(numbers, -1)]
    )


@pytest.mark.parametrize("height", [0, 1])
def test_the_hub_of_a_large_fan_is_smoothed_exactly_and_soon(height):
    """At the tip of a right-angled cone, faces within 60° span a quarter turn each way."""
    positions, faces = cone(20_000, height)
    start = time.process_time()
    tip = creased_normals(positions, faces, 60)[::3]
    assert time.process_time() - start < 3
    outward = (positions[faces[:, 1]] + positions[faces[:, 2]])[:, :2] / 2
    np.testing.assert_allclose(tip[:, :2] / tip[:, 2:], height * outward * 2 / np.pi, atol=1e-3)


def test_a_studio_frames_the_model_on_a_floor_whichever_way_is_up(tmp_path):
    positions, faces, _ = bumpy_sphere(4)
    (tmp_path / "y.obj").write_text(obj_text(positions * (1, 3, 1), faces))
    (tmp_path / "z.obj").write_text(obj_text(positions[:, [0, 2, 1]] * (1, -1, 3), faces))
    upright = load_scene(tmp_path / "y.obj", {"stage": "studio"})
    turned = load_scene(tmp_path / "z.obj", {"stage": "studio", "up": "z"})
    np.testing.assert_allclose(turned.camera.transform, upright.camera.transform, atol=1e-6)
    assert turned.shapes[1].transform[1, 3] == pytest.approx(-3, abs=0.01)
    with pytest.raises(TracerError, match="Did you mean 'studio'"):
        load_scene(tmp_path / "y.obj", {"stage": "studoi"})
