"""glTF's geometry, containers and cameras, against values worked out from its specification."""

import numpy as np
import pytest
from gltf_maker import SQUARE, Gltf, picture_bytes
from scipy.spatial.transform import Rotation

from tracer.scene import ConstantSky, Instance, load_scene
from tracer.scene.summary import describe_scene

CORNERS = np.array(SQUARE, float)[[[0, 1, 2], [0, 2, 3]]]


def triangles(scene):
    """The corners of each, in the world."""
    found = []
    for shape in scene.shapes:
        for mesh in shape.group.shapes if isinstance(shape, Instance) else [shape]:
            matrix = shape.transform @ mesh.transform if isinstance(shape, Instance) else shape.transform
            found += [(mesh.data.positions @ matrix[:3, :3].T + matrix[:3, 3])[mesh.data.faces]]
    return np.concatenate(found)


def fronts(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


@pytest.fixture
def load(tmp_path):
    return lambda gltf, **parameters: load_scene(gltf.save(tmp_path), parameters)


def test_every_way_of_saving_gives_one_scene(tmp_path, load):
    gltf = Gltf()
    (tmp_path / "my café.bin").write_bytes(gltf.binary)
    escaped = "data:application/gltf-buffer," + "".join(f"%{byte:02x}" for byte in gltf.binary)
    texts = [gltf.text(uri) for uri in (None, escaped, "my%20caf%C3%A9.bin", "C:\\Users\\me\\My Café.bin")]
    for content in (*map(str.encode, texts), texts[0].replace("\n", "\r\n").encode("utf-8-sig"), gltf.glb()):
        (tmp_path / "saved.GLTF").write_bytes(content)
        assert load_scene(tmp_path / "saved.GLTF").fingerprint() == load(gltf).fingerprint()
    np.testing.assert_array_equal(triangles(load(gltf)), CORNERS)


def test_strides_offsets_normalised_integers_and_sparse_values(load):
    gltf = Gltf()
    interleaved = np.column_stack([np.full(4, 77), np.array(SQUARE) * 127, np.zeros((4, 4))]).astype("int8")
    interleaved[0, 1] = -128  # It means -1 too.
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(bytes([2])), "componentType": 5121},
        "values": {"bufferView": gltf.view(bytes([0, 127, 127]))},
    }
    view = gltf.view(interleaved.tobytes(), byteStride=8)
    gltf["accessors"][0] |= {"bufferView": view, "byteOffset": 1, "componentType": 5120}
    gltf["accessors"][0] |= {"normalized": True, "sparse": sparse}
    expected = [(-1, -1, 0), (1, -1, 0), (0, 1, 1), (-1, 1, 0)]
    np.testing.assert_array_equal(load(gltf).shapes[0].data.positions, expected)
    del gltf["accessors"][0]["bufferView"]
    np.testing.assert_array_equal(load(gltf).shapes[0].data.positions.sum(axis=0), (0, 1, 1))


@pytest.mark.parametrize(("mode", "order"), [(4, [0, 1, 2, 0, 2, 3]), (5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_lists_strips_and_fans_without_indices_cover_the_square_and_face_forwards(load, mode, order):
    gltf = Gltf()
    positions = gltf.accessor(np.array(SQUARE)[order])
    gltf["meshes"][0]["primitives"] = [{"mode": mode, "attributes": {"POSITION": positions}}]
    scene = load(gltf)
    np.testing.assert_array_equal(fronts(triangles(scene)), [(0, 0, 4)] * 2)
    assert triangles(scene).sum() == 0 and scene.shapes[0].face_normals


def test_nodes_compose_and_share_their_mesh(load):
    gltf, turn = Gltf(), Rotation.from_rotvec([0.3, -1, 0.6])
    parent = {"children": [1, 2], "translation": [1, 2, 3], "rotation": [*turn.as_quat()], "scale": [1, 2, 3]}
    moved = {"mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 6, 7, 1]}
    gltf["nodes"] = [parent, {"mesh": 0}, moved]
    scene, local = load(gltf), np.concatenate([CORNERS, np.add(CORNERS, (5, 6, 7))]).reshape(-1, 3)
    np.testing.assert_allclose(
        triangles(scene).reshape(-1, 3), turn.apply(local * (1, 2, 3)) + np.arange(1, 4)
    )
    assert (describe_scene(scene)["triangles"], describe_scene(scene)["triangles_stored"]) == (4, 2)
    gltf.material["emissiveFactor"] = [1, 1, 1]
    assert [shape.emission for shape in load(gltf).shapes] == [(1, 1, 1)] * 2


@pytest.mark.parametrize(("scale", "front"), [((-1, 1, 1), 4), ((1, 1, -1), -4), ((1, 2, 0), 8)])
def test_mirrored_and_flattened_nodes_keep_their_front(load, scale, front):
    gltf = Gltf()
    gltf["nodes"] = [{"mesh": 0, "scale": scale}, {"mesh": 0, "scale": [0, 0, 0]}]
    np.testing.assert_array_equal(fronts(triangles(load(gltf))), [(0, 0, front)] * 2)


def test_instancing_extension_and_hidden_nodes(load):
    gltf = Gltf()
    attributes = {"TRANSLATION": gltf.accessor([(0, 0, 1), (0, 0, 2)])}
    gltf["nodes"][0] |= {
        "scale": [1, 1, 3],
        "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}},
    }
    gltf["nodes"] += [
        {"children": [2], "extensions": {"KHR_node_visibility": {"visible": False}}},
        {"mesh": 0},
    ]
    assert triangles(load(gltf))[:, 0, 2].tolist() == [3, 3, 6, 6]


def test_the_rest_pose_has_default_weights_and_follows_the_joints(load, caplog):
    gltf = Gltf()
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor([(0, 0, 4)] * 4)}]
    gltf["meshes"][0]["weights"] = [0.25]
    gltf["nodes"] += [{"mesh": 0, "weights": [0.5]}]
    assert triangles(load(gltf))[:, 0, 2].tolist() == [1, 1, 2, 2]

    gltf.attributes["JOINTS_0"] = gltf.accessor([(0, 1, 0, 0)] * 4, "uint8")
    gltf.attributes["WEIGHTS_0"] = gltf.accessor([(51, 204, 0, 0)] * 4, "uint8", normalized=True)
    binding = np.tile(np.eye(4).ravel(), (2, 1))
    binding[1, 12] = -5
    gltf["skins"] = [{"joints": [1, 2], "inverseBindMatrices": gltf.accessor(binding)}]
    gltf["nodes"] = [{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {}, {"translation": [5, 10, 0]}]
    gltf["animations"] = [{}]
    np.testing.assert_allclose(triangles(load(gltf)), np.add(CORNERS, (0, 8, 1)), atol=1e-5)
    assert "animated and skinned. It is drawn in its rest pose" in caplog.text


def test_cameras_and_scenes_are_chosen_by_name_or_number(load):
    gltf = Gltf()
    gltf["cameras"] = [
        {"type": "perspective", "perspective": {"yfov": np.pi / 2, "aspectRatio": 2, "znear": 0.1}},
        {
            "type": "orthographic",
            "name": "plan",
            "orthographic": {"xmag": 3, "ymag": 6, "znear": 0, "zfar": 9},
        },
    ]
    gltf["nodes"] += [{"camera": 0, "translation": [0, 0, 5], "scale": [2, 2, 2]}, {"camera": 1}]
    gltf |= {"scenes": [{"nodes": [0], "name": "bare"}, {"nodes": [0, 1, 2]}], "scene": 1}
    scene = load(gltf)
    assert scene.camera.half_width(scene.film.width / scene.film.height) == pytest.approx(2)
    np.testing.assert_allclose(scene.camera.transform[:3], [(-1, 0, 0, 0), (0, 1, 0, 0), (0, 0, -1, 5)])
    plan = load(gltf, camera="plan")
    assert plan == load(gltf, camera=1) and plan.film.height == 2 * plan.film.width
    assert (plan.camera.type, plan.camera.transform[0, 0], plan.camera.far_clip) == ("orthographic", -3, 9)
    assert load(gltf, scene="bare").camera == load(gltf, camera="auto").camera != scene.camera


@pytest.mark.parametrize("parameters", [{}, {"stage": "studio", "up": "z"}])
def test_with_no_camera_or_light_it_is_staged_as_an_obj_is(tmp_path, load, parameters):
    (tmp_path / "a.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in SQUARE) + "f 1 2 3 4\n")
    ours, theirs = load(Gltf(), **parameters), load_scene(tmp_path / "a.obj", parameters)
    assert (ours.camera, ours.lights, ours.shapes[1:]) == (theirs.camera, theirs.lights, theirs.shapes[1:])


def test_a_glowing_detail_does_not_put_out_the_sky(load):
    gltf = Gltf(emissiveFactor=[1, 1, 1])
    assert load(gltf).lights == () and load(gltf, sky=2).lights == (ConstantSky(radiance=2),)
    gltf.material["emissiveTexture"] = gltf.texture([[0, 255]])
    assert load(gltf).lights == (ConstantSky(),)


def test_pictures_in_every_form(tmp_path, load):
    gltf = Gltf(emissiveFactor=[1, 1, 1])
    (tmp_path / "a b.png").write_bytes(picture_bytes([[128]]))
    gltf.material["emissiveTexture"] = gltf.texture([[0x8080]], dtype="uint16")
    views = ({"bufferView": gltf.view(picture_bytes([[128]], kind))} for kind in ("JPEG", "WEBP"))
    for image in (gltf["images"][0], {"uri": "a%20b.png"}, *views):
        gltf["images"] = [image]
        assert load(gltf).shapes[0].emission.pixels.tolist() == [[[128] * 3]]
    gltf["textures"] = [{"extensions": {"EXT_texture_webp": {"source": 0}}}]
    assert load(gltf).shapes[0].emission.pixels.tolist() == [[[128] * 3]]


def test_whatever_is_left_out_is_named(load, caplog):
    gltf = Gltf(alphaMode="BLEND", extensions={"KHR_materials_sheen": {}})
    gltf.attributes |= {"TEXCOORD_1": 1, "TEXCOORD_2": None, "COLOR_0": gltf.accessor([(1, 1, 1, 0.5)] * 4)}
    gltf.material["pbrMetallicRoughness"] = {"baseColorTexture": gltf.texture([[0, 9]])}
    gltf.material["normalTexture"] = {"index": 0, "texCoord": 1}
    gltf.material |= {"emissiveFactor": [1, 1, 1], "emissiveTexture": {"index": 0, "texCoord": 2}}
    gltf["meshes"][0]["primitives"] += [gltf.primitive | {"mode": mode} for mode in (0, 3)]
    assert [shape.emission for shape in load(gltf).shapes] == [None]
    assert "has no TEXCOORD_2" in caplog.text
    for words in (
        "KHR_materials_sheen",
        "normalTexture",
        "TEXCOORD_1",
        "points",
        "lines",
        "alpha of its vertex",
    ):
        assert words in caplog.text


def test_a_toml_scene_places_a_model(tmp_path, caplog):
    gltf = Gltf(emissiveFactor=[0, 1, 0], pbrMetallicRoughness={"roughnessFactor": 0.25})
    gltf["nodes"] += [{"mesh": 0, "translation": [0, 0, 1]}]
    gltf.save(tmp_path)
    mesh = 'type = "mesh", filename = "model.glb", transform = { scale = 2 }'
    (tmp_path / "a.toml").write_text(
        f"version = 1\ncamera = {{}}\ngroups.pair.shapes = [{{ {mesh} }}]\n"
        f'shapes = [{{ {mesh} }}, {{ {mesh}, material = {{ type = "plastic" }} }}, '
        '{ type = "instance", group = "pair", transform = { translate = [0, 0, 7] } }]\n'
    )
    scene = load_scene(tmp_path / "a.toml")
    assert triangles(scene)[::2, 0].tolist() == [[-2, -2, z] for z in (0, 2, 0, 2, 7, 9)]
    own, _, repainted, _, grouped = scene.shapes
    assert (own.material.roughness, own.emission) == ((0.25,) * 3, (0, 1, 0))
    assert [(part.material.type, part.emission) for part in repainted.group.shapes] == [("plastic", None)]
    assert [(part.material, part.emission) for part in grouped.group.shapes] == [(own.material, None)] * 2
    assert "does not glow" in caplog.text
