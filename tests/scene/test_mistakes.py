"""What newcomers get wrong in a first scene, and what they are told."""

import numpy as np
import pytest
from makers import write_image

import tracer

RED = "reflectance = [0.8, 0.2, 0.2]"
BALL = 'type = "sphere"\ncenter = [0, 1, 0]'
SCENE = f"""version = 1
[film]
width = 12
height = 8
[camera]
fov = 40
transform = {{ origin = [0, 2, 8], target = [0, 1, 0] }}
[[shapes]]
{BALL}
material = {{ type = "diffuse", {RED} }}
[[shapes]]
type = "rectangle"
transform = {{ scale = 5, rotate = [-90, 0, 0] }}
[[shapes]]
type = "rectangle"
emission = 15
transform = {{ origin = [2, 5, 2], target = [0, 0, 0] }}
"""
PICTURE = 'reflectance = { type = "bitmap", filename = "a.png" }'


@pytest.fixture
def edited(tmp_path):
    write_image(tmp_path / "a.png", np.full((2, 2, 3), 99, np.uint8))
    (tmp_path / "m.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nf 1 2 3\n")
    (tmp_path / "m.mtl").write_text("newmtl green\nKd 0 1 0\n")

    def write(changes):
        text = SCENE
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, new, 1)
        (tmp_path / "s.toml").write_text(text, "utf-8")
        return tmp_path / "s.toml"

    return write


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"sphere"', "“sphere”", "s.toml:9: .*curly.*\n    type = “sphere”"),
        ("fov = 40", "fov: 40", "s.toml:6: .*equals sign"),
        ("fov = 40", "fov = 40 // wide", "start with #"),
        ("-90", "-pi/2", "no arithmetic"),
        ("fov", "fvo", "Did you mean 'fov'"),
        ("[camera]", "[[camera]]", "single brackets"),
        ('"diffuse"', '"glass"', "Did you mean 'dielectric'"),
        ("reflectance", "color", "Did you mean 'reflectance'"),
        ("center", "color", "belongs to a material"),
        ("[0.8, 0.2, 0.2]", "[255, 128, 0]", r"write \[1, 0.216, 0\]"),
        ("[0.8, 0.2, 0.2]", '"#ff8000"', r"write \[1, 0.216, 0\]"),
        (f'{{ type = "diffuse", {RED} }}', '"diffuse"', 'write { type = "diffuse" }'),
        (BALL, 'type = "mesh"\nfilename = "models\\ball.obj"', "backslash"),
    ],
)
def test_errors_give_the_remedy(edited, old, new, message):
    with pytest.raises(tracer.TracerError, match=message):
        tracer.load_scene(edited({old: new}))


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"target = [0, 1, 0]": "target = [0, 2, 20]"}, "Nothing is in view of the camera, at 0,2,8"),
        ({"origin = [0, 2, 8]": "origin = [0, 1, 0.5]"}, "inside a shape"),
        ({"target = [0, 0, 0]": "target = [2, 9, 2]"}, "front only"),
        ({"emission = 15": ""}, "no lights"),
        ({"version = 1": "version = 1\nmax_depth = 1"}, "needs 2"),
        ({"-90": "-1.57"}, "Did you mean -90?"),
        ({"fov = 40": "fov = 0.7"}, "in degrees"),
        ({BALL: 'type = "mesh"\nfilename = "m.obj"', RED: PICTURE}, "no texture coordinates"),
        ({'type = "rectangle"': 'type = "mesh"\nfilename = "m.obj"'}, "does not read its MTL"),
    ],
)
def test_likely_oversights_get_one_warning(edited, caplog, changes, warning):
    tracer.render(edited(changes), spp=2, replicates=1)
    assert [warning in record.message for record in caplog.records if record.levelname == "WARNING"] == [True]


def test_a_sound_scene_gets_none(edited, caplog):
    tracer.render(edited({"-90": "-87.5", RED: PICTURE}), spp=2, replicates=1)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_texture_space_takes_two_numbers(edited):
    moved = PICTURE.replace(" }", ", to_uv = { scale = [8, 4], translate = [0.5, 0] } }")
    to_uv = tracer.load_scene(edited({RED: moved})).shapes[0].material.reflectance.to_uv
    np.testing.assert_array_equal(to_uv[:2], [(8, 0, 0, 0.5), (0, 4, 0, 0)])
