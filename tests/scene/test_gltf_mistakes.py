"""Damaged and hostile glTF files each give one clear error."""

import json
import random
import struct
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from gltf_maker import Gltf, glb_bytes

from tracer import TracerError
from tracer.scene import load_scene

STILL_LIFE = (Path(__file__).parent / "gltf" / "still_life.glb").read_bytes()
ODD_VALUES = [None, -1, 0, 1, 2, 0.5, 1e-40, 3e38, 2**32, 10**400, float("nan"), "", "\0", "x", True]
ODD_VALUES += [[], [0], [[]], {}, {"index": 0}, [0, 0, 0], [0, 0, 0, 0], [3e38] * 3, 5121, 5126, "VEC4"]


def refusal(path, content, **parameters):
    path.write_bytes(content)
    with pytest.raises(TracerError) as caught:
        load_scene(path, parameters)
    assert str(path) in str(caught.value)
    return str(caught.value)


def unstored(count):
    return {"componentType": 5126, "type": "VEC3", "count": count}


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (("nodes", 0, "children"), [0], "nodes[0]: It is its own ancestor"),
        (("nodes",), [{"children": [n + 1] * 2} for n in range(60)] + [{"mesh": 0}], "must form a tree"),
        (("nodes",), [{"children": [n + 1]} for n in range(1100)] + [{}], "limit of 1024 levels"),
        (("nodes", 0, "mesh"), 7, "nodes[0].mesh: There is no meshes[7]"),
        (("nodes", 0, "scale"), [1, "2", 3], 'nodes[0].scale: Expected 3 numbers, got [1, "2", 3]'),
        (("nodes", 0, "scale"), [1e30] * 3, "nodes[0]: It lies beyond"),
        (("nodes",), [], "no triangles"),
        (("accessors", 0, "count"), 2**40, "accessors[0]: Its 1,099,511,627,776 elements end at byte"),
        (("accessors", 0), unstored(2**40), "accessors[0]: 1,099,511,627,776 elements with no data"),
        (("accessors", 0, "count"), 3, "meshes[0].primitives[0].indices: It holds the index 3"),
        (("accessors", 0, "type"), "VEC2", "attributes.POSITION: accessors[0] is VEC2, not VEC3"),
        (("bufferViews", 0, "byteLength"), 999, "bufferViews[0]: It ends at byte 999"),
        (("materials", 0, "alphaMode"), "blend", "materials[0].alphaMode: Expected one of OPAQUE"),
        (("asset", "version"), "1.0", "version 1.0. Convert it"),
        (("extras",), reduce(lambda inner, _: [inner], range(70), []), "limit of 64 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_names_the_place(tmp_path, place, value, words):
    gltf = Gltf()
    reduce(getitem, place[:-1], gltf)[place[-1]] = value
    assert words in refusal(tmp_path / "a.glb", gltf.glb())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{\n"asset": {},\n}', "a.gltf:3: not valid JSON"),
        (b"[" * 100_000, "limit of 64 levels"),
        (b'{"asset": "caf\xe9"}', "a.gltf:1: it is not UTF-8"),
        (STILL_LIFE[:5000], "cut short, at 5,000 of"),
        (Gltf().text("gone.bin").encode(), "buffers[0].uri: There is no file 'gone.bin'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files(tmp_path, content, words):
    assert words in refusal(tmp_path / "a.gltf", content)


def test_all_that_is_unsupported_is_listed_at_once(tmp_path):
    gltf = Gltf()
    gltf["extensionsRequired"] = ["KHR_draco_mesh_compression", "KHR_texture_transform", "ACME_fur"]
    gltf["images"] = [
        {"uri": uri} for uri in ("https://host.invalid/a.png", "//host.invalid/a", "file:a.png")
    ]
    text = refusal(tmp_path / "a.glb", gltf.glb())
    assert text.startswith("5 problems") and text.count("never fetched") == 3
    assert "KHR_draco_mesh_compression is not supported" in text and "ACME_fur is not supported" in text


def test_every_broken_picture_is_listed(tmp_path):
    gltf = Gltf()
    gltf["materials"] = [{"normalTexture": gltf.texture([[0]])} for _ in range(2)]
    gltf["meshes"][0]["primitives"] += [gltf.primitive | {"material": 1}]
    gltf["images"] = [{"uri": "gone.png"}, {"bufferView": 0}]
    text = refusal(tmp_path / "a.glb", gltf.glb())
    assert "images[0].uri: There is no file" in text and "images[1]: It is not a whole PNG" in text


def test_a_few_bytes_cannot_ask_for_endless_copies(tmp_path):
    gltf = Gltf()
    attributes = {"SCALE": gltf.add("accessors", unstored(4_000_000))}
    gltf["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    assert "past the limit" in refusal(tmp_path / "a.glb", gltf.glb())


@pytest.mark.parametrize(
    "setting", ["camera=Kamera", "scene=4", "sky=blue", "glass=wet", "lumens_per_watt=0"]
)
def test_wrong_parameters(tmp_path, setting):
    assert f"-D {setting}:" in refusal(tmp_path / "a.glb", STILL_LIFE, **dict([setting.split("=")]))


def slots(part):
    for key, value in list(part.items() if isinstance(part, dict) else enumerate(part)):
        yield part, key
        if isinstance(value, dict | list):
            yield from slots(value)


def mutant(content, chance):
    """Some of its JSON values replaced, or some of its bytes."""
    if chance.random() < 0.2:
        changed = bytearray(content)
        for _ in range(chance.choice([1, 30])):
            changed[chance.randrange(chance.choice([24, len(content)]))] = chance.randrange(256)
        return bytes(changed)
    (size,) = struct.unpack_from("<I", content, 12)
    document = json.loads(content[20 : 20 + size])
    for part, key in chance.sample(list(slots(document)), chance.randint(1, 3)):
        part[key] = chance.choice(ODD_VALUES)
    return glb_bytes(document, content[28 + size :])


@pytest.mark.filterwarnings("error")
def test_mutants_load_or_are_refused(tmp_path):
    chance, refused = random.Random(0), 0
    for _ in range(150):
        (tmp_path / "a.glb").write_bytes(mutant(STILL_LIFE, chance))
        try:
            load_scene(tmp_path / "a.glb")
        except TracerError as error:
            assert "a.glb" in str(error)
            refused += 1
    assert 30 < refused < 140
