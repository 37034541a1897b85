"""Scenes with media or motion, from their files: against Mitsuba's `volpath` and pbrt's stored images."""

from pathlib import Path

import mitsuba as mi
import numpy as np
import OpenImageIO as oiio
import pytest
from gltf_maker import Gltf
from makers import stormy_scene, with_a_gap
from oracle import FALSE_ALARM, agreement, block_means, mitsuba_replicates, our_replicates
from scipy import stats

import tracer
from tracer import TracerError
from tracer import scene as model

XML = """<scene version="3.0.0">
<integrator type="volpath"><integer name="max_depth" value="6"/></integrator>
<medium type="homogeneous" id="fog">{medium}</medium>
<sensor type="perspective">
    <transform name="to_world"><lookat origin="0 1 4" target="0 0 0" up="0 1 0"/></transform>
    <film type="hdrfilm">
        <integer name="width" value="16"/><integer name="height" value="16"/><rfilter type="box"/>
    </film>
    {sensor}
</sensor>
<shape type="sphere">{ball}</shape>
<shape type="rectangle">
    <transform name="to_world"><scale value="4"/><rotate x="1" angle="-90"/><translate y="-1.1"/></transform>
</shape>
<shape type="rectangle">
    <transform name="to_world"><lookat origin="1.5 3 -1" target="0 0 0" up="0 1 0"/></transform>
    <emitter type="area"><rgb name="radiance" value="8"/></emitter>
</shape>
{sky}
</scene>"""
INSIDE = '<ref name="interior" id="fog"/>'
SKY = '<emitter type="constant"><rgb name="radiance" value="0.2"/></emitter>'
CLOUD = {"medium": "", "sensor": "", "sky": SKY, "ball": f'<bsdf type="null"/>{INSIDE}'}
COLOURED = '<rgb name="sigma_t" value="0.25 0.5 1"/><rgb name="albedo" value="0.9 0.5 0.7"/>'
CASES = {
    "defaults": {},
    "coloured": {"medium": f'{COLOURED}<float name="scale" value="3"/><phase type="isotropic"/>'},
    "forward": {"medium": '<float name="sigma_t" value="3"/><phase type="hg"/>'},
    "in glass": {
        "medium": f'{COLOURED}<phase type="hg"><float name="g" value="-0.5"/></phase>',
        "ball": f'<bsdf type="dielectric"/>{INSIDE}',
    },
    "around the sensor": {
        "medium": '<float name="sigma_t" value="0.2"/>',
        "sensor": '<ref id="fog"/>',
        "ball": "",
        "sky": "",
    },
}


@pytest.mark.parametrize("case", CASES)
def test_same_picture_as_volpath(tmp_path, case):
    (path := tmp_path / "a.xml").write_text(XML.format(**CLOUD | CASES[case]))
    mi.set_variant("scalar_rgb")
    theirs = mitsuba_replicates(mi.load_file(str(path)), 96, 16)
    found = agreement(our_replicates(with_a_gap(tracer.load_scene(path)), 256, 16), theirs)
    assert found.holds, found


def test_an_old_mitsuba_medium_has_two_coefficients_and_an_invisible_boundary(tmp_path):
    (tmp_path / "a.xml").write_text("""<scene version="0.6.0">
        <integrator type="volpath"/><sensor type="perspective"/>
        <shape type="sphere"><medium type="homogeneous" name="interior">
            <rgb name="sigmaA" value="1 2 3"/><spectrum name="sigmaS" value="300:4, 900:4"/>
            <float name="scale" value="2"/>
        </medium></shape>
    </scene>""")
    (ball,) = tracer.load_scene(tmp_path / "a.xml").shapes
    assert (ball.material, ball.interior.sigma_a) == (model.Null(), (2, 4, 6))
    assert ball.interior.sigma_s == pytest.approx((8, 8, 8), rel=0.01)


def test_media_are_left_out_where_the_files_integrator_ignores_them(tmp_path, caplog):
    (tmp_path / "a.xml").write_text(XML.format(**CLOUD).replace("volpath", "path"))
    (tmp_path / "a.pbrt").write_text((PBRT / "medium-nested.pbrt").read_text().replace("volpath", "path"))
    for name in "a.xml", "a.pbrt":
        caplog.clear()
        assert tracer.load_scene(tmp_path / name, integrator="path").has_media and not caplog.text
        assert not tracer.load_scene(tmp_path / name).has_media and "Media are left out" in caplog.text


PBRT = Path(__file__).parent / "pbrt"
"""Each EXR is pbrt-v4's mean, with its variance. In a coloured scene each channel was rendered alone."""
SPECTRAL_SLACK = 0.01
"""pbrt takes even greys through spectra."""


@pytest.mark.parametrize(
    "name",
    ["medium-nested", "medium-camera-spot", "medium-chromatic-glass", "motion-combined", "motion-camera"],
)
def test_same_picture_as_pbrt(name):
    stored, scene = oiio.ImageBuf(str(PBRT / f"{name}.exr")), tracer.load_scene(PBRT / f"{name}.pbrt")
    channels = dict(
        zip(stored.spec().channelnames, stored.get_pixels(oiio.FLOAT).transpose(2, 0, 1), strict=True)
    )
    theirs, variance = (np.dstack([channels[prefix + c] for c in "RGB"]) for prefix in ("", "variance."))
    ours = tracer.render(with_a_gap(scene) if scene.has_media else scene, spp=64, replicates=8)
    a, b, variance = block_means(np.array([ours.mean, theirs, variance + ours.variance / 8]), 4)
    allowed = stats.norm.isf(FALSE_ALARM / 2 / a.size) * np.sqrt(variance / 64)
    assert (abs(a - b) <= allowed + SPECTRAL_SLACK * b.max(axis=-1, keepdims=True)).all()


def test_threads_and_crops_change_no_bit():
    settings = {"spp": 8, "replicates": 2, "size": (70, 50), "max_depth": 6}
    whole = tracer.render(stormy_scene(), threads=1, **settings).mean
    np.testing.assert_array_equal(tracer.render(stormy_scene(), threads=3, **settings).mean, whole)
    part = tracer.render(stormy_scene(), crop=(13, 7, 31, 29), **settings).mean
    np.testing.assert_array_equal(part, whole[7:36, 13:44])


TOML = """version = 1
medium = "haze"
camera = { shutter = [0.2, 0.7], end_transform = { translate = [0, 1, 0] } }
media.haze = { sigma_s = 0.1, g = 0.3 }
[[shapes]]
type = "sphere"
interior = { sigma_a = [1, 2, 3] }
end_transform = { scale = 2 }
"""


def test_toml_and_python_say_the_same(tmp_path):
    (tmp_path / "a.toml").write_text(TOML)
    ball = model.Sphere(interior=model.Medium(sigma_a=(1, 2, 3)), end_transform=model.scale(2))
    scene = model.Scene(
        medium=model.Medium(sigma_s=0.1, g=0.3),
        camera=model.Camera(shutter=(0.2, 0.7), end_transform=model.translate((0, 1, 0))),
        shapes=[ball],
    )
    assert tracer.load_scene(tmp_path / "a.toml").fingerprint() == scene.fingerprint()
    others = [
        scene.replace(medium=model.Medium(sigma_s=0.1)),
        scene.replace(camera=scene.camera.model_copy(update={"shutter": None})),
        *(
            scene.replace(shapes=[ball.model_copy(update={key: None})])
            for key in ("interior", "end_transform")
        ),
    ]
    assert len({one.fingerprint() for one in (scene, *others)}) == 5


WORLD = 'WorldBegin\n{}\nShape "sphere"\n'
NAMED = WORLD.format('MakeNamedMedium "m" "string type" {}\nMediumInterface "m" ""')
MOVED = "ActiveTransform EndTime Translate 1 0 0 ActiveTransform All"
GRID = '<volume type="gridvolume" name="sigma_t"><string name="filename" value="a.vol"/></volume>'
REFUSALS = [
    ("toml", TOML.replace("g = 0.3", 'type = "grid"'), "'grid' is not supported"),
    ("toml", TOML.replace("g = 0.3", "emission = 1"), "medium that emits"),
    ("toml", TOML + "emission = 1", "moving lamp"),
    ("toml", TOML.replace('"sphere"\ninterior', '"mesh"\nfilename = "model.glb"\n#'), "moving lamp"),
    ("toml", TOML.replace('"haze"', '"hase"'), "Did you mean 'haze'"),
    ("toml", TOML.replace("0.2, 0.7", "0.7, 0.2"), "closes before it opens"),
    ("toml", TOML.replace("scale = 2", "scale = -2"), "mirror image"),
    ("pbrt", NAMED.format('"uniformgrid"'), "uniformgrid.* not supported"),
    ("pbrt", NAMED.format('"homogeneous" "rgb Le" [1 1 1]'), "cannot emit"),
    ("pbrt", WORLD.format(f'{MOVED} AreaLightSource "diffuse"'), "lamp that moves"),
    ("xml", XML.format(**CLOUD).replace("homogeneous", "heterogeneous"), "heterogeneous.* not supported"),
    ("xml", XML.format(**CLOUD | {"medium": GRID}), "gridvolume.* not supported"),
    ("xml", XML.format(**CLOUD | {"medium": '<phase type="rayleigh"/>'}), "rayleigh.* not supported"),
]


@pytest.mark.parametrize(("suffix", "text", "message"), REFUSALS, ids=[f"{s}: {m}" for s, _, m in REFUSALS])
def test_refusals_in_files(tmp_path, suffix, text, message):
    Gltf(emissiveFactor=[1, 1, 1]).save(tmp_path)
    (tmp_path / f"a.{suffix}").write_text(text)
    with pytest.raises(TracerError, match=message):
        tracer.load_scene(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        (model.Medium, {"type": "grid"}, "'grid' is not supported"),
        (model.Medium, {"emission": 1}, "medium that emits"),
        (model.Sphere, {"emission": 1, "end_transform": model.scale(2)}, "moving lamp"),
        (model.Group, {"shapes": [model.Sphere(end_transform=model.scale(2))]}, "cannot move"),
    ],
)
def test_refusals_in_python(kind, keys, message):
    with pytest.raises(ValueError, match=message):
        kind(**keys)
