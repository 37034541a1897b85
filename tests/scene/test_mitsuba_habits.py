"""Mitsuba files as people write them, and the ways of version 0.6."""

import numpy as np
import pytest

import tracer

SENSOR = '<sensor type="perspective"/>'


@pytest.fixture
def written(tmp_path):
    def write(body, version="3.0.0"):
        (tmp_path / "scene.xml").write_text(f'<scene version="{version}">{body}</scene>')
        return tmp_path / "scene.xml"

    return write


def test_samplers_and_films_by_reference(written):
    scene = tracer.load_scene(
        written(
            '<sampler type="stratified" id="s"><integer name="sample_count" value="16"/></sampler>'
            '<film type="hdrfilm" id="f"><integer name="width" value="7"/></film>'
            '<sensor type="perspective"><ref id="s"/><ref id="f"/></sensor>'
        )
    )
    assert (scene.spp, scene.film.width) == (16, 7)


def test_flags_stand_in_for_a_sensor(written):
    path = written('<emitter type="constant"/><shape type="sphere"/>')
    image = tracer.render(path, spp=16, size=(9, 9), origin=(0, 0, 4), target=(0, 0, 0), fov=60).mean
    assert (image[0, 0, 0], image[4, 4, 0]) == pytest.approx((1, 0.5), rel=0.01)
    with pytest.raises(tracer.TracerError, match=r"no <sensor>.*--origin"):
        tracer.render(path)


@pytest.mark.parametrize(
    ("integrator", "version", "depth", "counted"),
    [
        ("prb", "3.0.0", 6, True),
        ("prbvolpath", "3.0.0", 6, False),
        ("volpath", "3.0.0", -1, False),
        ("path", "3.0.0", -1, True),
        (None, "3.0.0", -1, True),
        (None, "0.6.0", 2, True),
    ],
)
def test_depths(written, integrator, version, depth, counted):
    scene = tracer.load_scene(
        written(SENSOR + f'<integrator type="{integrator}"/>' * bool(integrator), version)
    )
    assert (scene.max_depth, scene.crossings_count) == (depth, counted)


def test_settings_that_matter_only_at_zero_are_mentioned(written, caplog):
    body = '<integrator type="direct"><integer name="bsdf_samples" value="N"/></integrator>'
    body += '<emitter type="point"><float name="sampling_weight" value="N"/></emitter>'
    tracer.load_scene(written(SENSOR + body.replace("N", "2")))
    assert not caplog.text
    tracer.load_scene(written(SENSOR + body.replace("N", "0")))
    assert "bsdf_samples" in caplog.text and "sampling_weight" in caplog.text


def test_a_raw_constant(written):
    value = '<vector name="value" value="0.1, 0.2, 0.3"/>'
    texture = f'<texture type="rawconstant" name="reflectance">{value}</texture>'
    scene = tracer.load_scene(
        written(f'{SENSOR}<shape type="sphere"><bsdf type="diffuse">{texture}</bsdf></shape>')
    )
    assert scene.shapes[0].material.reflectance == pytest.approx((0.1, 0.2, 0.3))


@pytest.mark.parametrize(("version", "name", "x"), [("0.6.0", "toWorld", -1), ("3.0.0", "to_world", -2)])
def test_a_sphere_under_a_scaling_mirror(written, version, name, x):
    transform = f'<transform name="{name}"><scale x="-2" y="2" z="2"/></transform>'
    mask = '<bsdf type="mask"><rgb name="opacity" value="0.1, 0.5, 0.9"/><bsdf type="diffuse"/></bsdf>'
    body = f'{SENSOR}<shape type="sphere"><point name="center" x="1" y="0" z="0"/>{transform}{mask}</shape>'
    (sphere,), is_old = tracer.load_scene(written(body, version)).shapes, version < "1"
    np.testing.assert_allclose(abs(sphere.placement()[0]), [2, 0, 0, -x])
    assert (sphere.flip_normals, sphere.material.by_channel) == (not is_old, is_old)
