"""Pictures as other programs write them: layers, parts, windows and colour spaces."""

import json
import logging

import numpy as np
import OpenImageIO as oiio
import pytest
from PIL import Image

import tracer
from tracer.scene.assets.images import has_alpha, read_image
from tracer.scene.lights import EnvironmentMap
from tracer.scene.textures import Bitmap

PICTURE = np.random.default_rng(0).uniform(0.1, 1, (6, 8, 3)).astype(np.float32)
OTHER = np.full_like(PICTURE, 0.5)
GREY = PICTURE[..., [1, 1, 1]]
# IEC 61966-2-1.
SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
XYZ = (1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3)
ACES_CG = (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, 0.32168, 0.33767)
# OpenColorIO's ACES configuration.
ACES_CG_TO_SRGB = np.array(
    [[1.70505, -0.62179, -0.08326], [-0.13026, 1.14080, -0.01055], [-0.02400, -0.12897, 1.15297]]
)


def layer(prefix, pixels=OTHER, letters="RGB"):
    return {f"{prefix}.{letter}".lstrip("."): pixels[..., n % 3] for n, letter in enumerate(letters)}


def write(path, channels=None, *, parts=None, origin=(0, 0), display=None, **attributes):
    """An EXR file of one part, or of several by name."""
    parts, specs = parts or {"": channels}, []
    for name, planes in parts.items():
        height, width = next(iter(planes.values())).shape
        specs.append(spec := oiio.ImageSpec(width, height, len(planes), "float"))
        spec.channelnames, (spec.x, spec.y) = list(planes), origin
        spec.full_x, spec.full_y, spec.full_width, spec.full_height = display or (0, 0, width, height)
        for key, value in (attributes | ({"name": name} if name else {})).items():
            spec.attribute(key, "float[8]" if key == "chromaticities" else "string", value)
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), tuple(specs))
    for number, planes in enumerate(parts.values()):
        assert not number or output.open(str(path), specs[number], "AppendSubimage")
        assert output.write_image(np.dstack(list(planes.values())).astype(np.float32))
    output.close()
    return path


def blender(path, combined):
    return write(path, layer("ViewLayer.AO") | layer("ViewLayer.Combined", combined, "RGBA"))


FILES = {
    "blender": {"": layer("View.001.AO") | layer("View.001.Combined", PICTURE, "RGBA")},
    "blender parts": {
        "ViewLayer.AO": layer("ViewLayer.AO"),
        "ViewLayer.Depth": layer("ViewLayer.Depth", letters="Z"),
        "ViewLayer.Combined": layer("ViewLayer.Combined", PICTURE, "RGBA"),
    },
    "pbrt": {"": layer("Albedo") | layer("", PICTURE) | layer("N", letters="XYZ") | layer("", letters="uv")},
    "arnold": {"": layer("", PICTURE, "RGBAZ") | layer("beauty") | layer("P", letters="XYZ")},
    "arnold parts": {"diffuse": layer(""), "N": layer("", letters="XYZ"), "RGBA": layer("", PICTURE, "RGBA")},
    "v-ray parts": {"main": layer("", PICTURE), "GI": layer("GI")},
    "renderman": {"": layer("albedo", letters="rgb") | layer("Ci", PICTURE, "rgb") | layer("", letters="az")},
    "nuke": {"": layer("depth", letters="Z") | layer("rgba", PICTURE, ["red", "green", "blue", "alpha"])},
    "one layer and depth": {"": layer("render", PICTURE) | layer("", letters="Z")},
    "both cases": {"": layer("", PICTURE) | layer("", letters="rgb")},
    "positions beside": {"": layer("", PICTURE) | layer("", letters="XYZ")},
}


@pytest.mark.parametrize("writer", FILES)
def test_the_finished_picture_is_found_by_name(writer, tmp_path):
    assert (read_image(write(tmp_path / "a.exr", parts=FILES[writer])) == PICTURE).all()


@pytest.mark.parametrize(
    ("parts", "listed"),
    [
        ({"": layer("Back.Combined") | layer("Front.Combined")}, "Back.Combined, Front.Combined"),
        ({"": layer("diffuse") | layer("specular")}, "diffuse, specular"),
        ({"": layer("albedo") | layer("normal", letters="XYZ")}, "albedo, normal"),
        ({"depth": layer("", letters="Y"), "render": layer("render")}, "depth, render"),
        ({"left": layer(""), "right": layer("")}, "left, right"),
        ({"rgba.left": layer(""), "rgba.right": layer("")}, "rgba.left, rgba.right"),
    ],
)
def test_doubt_is_refused_with_the_list(parts, listed, tmp_path):
    with pytest.raises(tracer.TracerError, match=rf"a\.exr: .*{listed}\. .*--layer"):
        read_image(write(tmp_path / "a.exr", parts=parts))


def test_a_layer_goes_by_its_name_or_a_piece_of_it(tmp_path):
    channels = layer("Back.Combined") | layer("Front.AO", 2 * PICTURE) | layer("Front.Combined", PICTURE)
    path = write(tmp_path / "a.exr", channels | layer("Front.Normal", -PICTURE, "XYZ") | {"Z": GREY[..., 0]})
    wanted = {"Front.Combined": PICTURE, "front": PICTURE, "AO": 2 * PICTURE, "Normal": -PICTURE, "Z": GREY}
    for name, pixels in wanted.items():
        assert (read_image(path, layer=name) == pixels).all()
    for name, cause in ("Combined", "several layers"), ("Mist", "no layer 'Mist'.*Front.AO"):
        with pytest.raises(tracer.TracerError, match=cause):
            read_image(path, layer=name)


def test_two_blender_renders_differ_by_their_combined_layers(run, tmp_path):
    a, b = blender(tmp_path / "a.exr", 1.1 * PICTURE), blender(tmp_path / "b.exr", PICTURE)
    done = run("diff", a, b, "--json")
    (row,) = json.loads(done.stdout)
    assert (row["mse"], row["bias"]) == pytest.approx((0.01 * np.square(PICTURE).mean(), 0.1), rel=1e-4)
    assert "ViewLayer.Combined" in done.stderr
    assert json.loads(run("diff", a, b, "--json", "--layer", "AO").stdout)[0]["mse"] == 0


def test_one_name_serves_all_images_or_each_has_its_own(tmp_path):
    layered, plain = blender(tmp_path / "a.exr", PICTURE), write(tmp_path / "b.exr", layer(""))
    mitsuba = write(tmp_path / "c.exr", layer("", PICTURE) | layer("occlusion"))
    assert tracer.diff(layered, plain, layer="AO").rows[0]["mse"] == 0
    rows = tracer.diff(layered, OTHER, mitsuba, layer=["AO", None, "occlusion"]).rows
    assert [row["mse"] for row in rows] == [0, 0]
    for pair, cause in ((layered, mitsuba), r"c\.exr: it has no layer"), ((plain, OTHER), "no layer"):
        with pytest.raises(tracer.TracerError, match=cause):
            tracer.diff(*pair, layer="AO")
    with pytest.raises(tracer.TracerError, match="one for each image"):
        tracer.diff(layered, plain, layer=["AO"] * 3)


def test_our_own_layers_and_a_layered_reference(run, tmp_path):
    view = {"size": (8, 6), "max_depth": 2}
    result = tracer.render("cornell", spp=2, replicates=3, seed=5, output=tmp_path / "ours", **view)
    for source in result, tmp_path / "ours.exr":
        assert tracer.diff(source, result.image).rows[0]["mse"] == 0
        assert tracer.diff(source, result.mean, layer="mean").rows[0]["mse"] == 0
        assert tracer.diff(result.variance, result.variance, source, layer="variance").rows[0]["mse"] == 0
    path = blender(tmp_path / "a.exr", PICTURE)
    for name, pixels in (None, PICTURE), ("AO", OTHER):
        study = tracer.compare("cornell", [], 1, 3, reference=path, layer=name, **view)
        assert (study.scenes[0].reference.image == pixels).all()
    assert "ViewLayer.AO" in run("compare", "cornell", "--reference", path, "--layer", "x", fails=True).stderr
    with pytest.raises(tracer.TracerError, match="--reference"):
        tracer.compare("cornell", layer="AO")


def test_textures_and_skies_take_a_layer_and_count_by_their_pixels(tmp_path):
    layered, plain = blender(tmp_path / "a.exr", PICTURE), write(tmp_path / "b.exr", layer(""))
    assert (Bitmap(filename=layered, channel="g").pixels == GREY).all()
    assert (Bitmap(filename=layered, channel="a").pixels == PICTURE[..., :1]).all()
    skies = EnvironmentMap(filename=layered, layer="AO"), EnvironmentMap(filename=plain)
    assert len({tracer.Scene(lights=[sky]).fingerprint() for sky in skies}) == 1


@pytest.mark.parametrize("extra", ["", "A", "Z", "AZ", "uv", ["A", "albedo.R", "albedo.G", "albedo.B"]])
def test_grey_stays_grey_beside_other_channels(extra, tmp_path):
    path = write(tmp_path / "a.exr", layer("", GREY, "Y") | layer("", letters=extra))
    assert (read_image(path) == GREY).all() and (read_image(path, "b") == GREY).all()
    assert has_alpha(path) == ("A" in extra)


@pytest.mark.parametrize("suffix", [".png", ".tga", ".tif"])
def test_grey_with_alpha_in_formats_that_name_no_channels(suffix, tmp_path):
    Image.new("LA", (4, 4), (200, 50)).save(path := tmp_path / f"a{suffix}")
    assert (read_image(path) == 200).all() and (read_image(path, "a") == 50).all()


def test_depth_is_not_alpha(tmp_path):
    with pytest.raises(tracer.TracerError, match="no alpha"):
        read_image(write(tmp_path / "a.exr", layer("", letters="RGBZ")), "a")


@pytest.mark.parametrize(
    ("letters", "attributes"),
    [("XYZ", {}), ("XYZA", {"chromaticities": XYZ}), ("RGB", {"chromaticities": XYZ})],
)
def test_xyz_becomes_rgb(letters, attributes, tmp_path):
    path = write(tmp_path / "a.exr", layer("", PICTURE @ SRGB_TO_XYZ.T, letters), **attributes)
    assert read_image(path) == pytest.approx(PICTURE, abs=1e-3)


@pytest.mark.parametrize("pixel_format", ["xyz", "xyza", "luminance_alpha"])
def test_mitsubas_films_agree_with_its_rgb(pixel_format, tmp_path):
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    description = mitsuba.cornell_box()
    description["integrator"] = {"type": "aov", "aovs": "nn:sh_normal", "inner": {"type": "path"}}
    description["sensor"]["film"].update(width=8, height=8, pixel_format=pixel_format)
    mitsuba.render(scene := mitsuba.load_dict(description), spp=4)
    scene.sensors()[0].film().write(str(path := tmp_path / "a.exr"))
    rgb = read_image(path, layer="inner")
    wanted = rgb if "xyz" in pixel_format else rgb @ SRGB_TO_XYZ[[1, 1, 1]].T
    assert rgb.mean() > 0.05 and read_image(path) == pytest.approx(wanted, rel=2e-3, abs=1e-4)


@pytest.mark.parametrize("attributes", [{"chromaticities": ACES_CG}, {"colorInteropID": "lin_ap1_scene"}])
def test_other_primaries_become_srgb_unless_raw(attributes, tmp_path):
    path = write(tmp_path / "a.exr", layer("", PICTURE, "RGBA"), **attributes)
    assert read_image(path) == pytest.approx(PICTURE @ ACES_CG_TO_SRGB.T, abs=1e-4)
    assert (Bitmap(filename=path, raw=True).pixels == PICTURE).all()
    assert (read_image(path, "a") == PICTURE[..., :1]).all()


@pytest.mark.parametrize(
    "numbers", [(0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.31271, 0.32902), (0,) * 8, (0.3,) * 8]
)
def test_srgb_and_senseless_chromaticities_change_no_bit(numbers, tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "tracer"):
        assert (
            read_image(write(tmp_path / "a.exr", layer("", PICTURE), chromaticities=numbers)) == PICTURE
        ).all()
    assert ("chromaticities" in caplog.text) == (numbers[0] < 0.6)


@pytest.mark.parametrize("origin", [(2, 3), (-3, -1), (9, -4), (-20, 0), (0, 30)])
@pytest.mark.parametrize("display", [(0, 0, 12, 10), (3, 4, 4, 3), (-2, -2, 8, 6)])
def test_pixels_lie_where_their_data_window_says(origin, display, tmp_path):
    path = write(tmp_path / "a.exr", layer("", PICTURE), origin=origin, display=display)
    buffer = oiio.ImageBuf(str(path))
    assert np.array_equal(read_image(path), buffer.get_pixels("float", buffer.roi_full))


def test_one_picture_in_different_data_windows_has_no_error(tmp_path):
    whole = np.pad(PICTURE, ((2, 2), (3, 3), (0, 0)))
    a, b = (
        write(tmp_path / f"{x}.exr", layer("", whole[2:8, x : x + 10]), origin=(x, 2), display=(0, 0, 14, 10))
        for x in (1, 3)
    )
    assert [row["mse"] for row in tracer.diff(a, b, whole).rows] == [0, 0]


def test_a_crop_within_its_frame_meets_the_crop_alone(tmp_path):
    path = write(tmp_path / "a.exr", layer("", PICTURE), origin=(3, 2), display=(0, 0, 14, 10))
    assert tracer.diff(path, PICTURE).rows[0]["mse"] == tracer.diff(PICTURE, path).rows[0]["mse"] == 0
    other = write(tmp_path / "b.exr", layer("", PICTURE), display=(0, 0, 20, 10))
    with pytest.raises(tracer.TracerError, match="14x10, but 20x10"):
        tracer.diff(path, other)


def test_what_cannot_be_a_picture_is_refused(tmp_path):
    with pytest.raises(tracer.TracerError, match="past the limit"):
        read_image(write(tmp_path / "a.exr", layer(""), display=(0, 0, 30_000, 30_000)))
    with pytest.raises(tracer.TracerError, match="chroma"):
        read_image(write(tmp_path / "b.exr", layer("film", letters=["Y", "RY", "BY"])))
    spec = oiio.ImageSpec(2, 2, 3, "float")
    spec.deep = True
    assert oiio.ImageBuf(spec).write(str(tmp_path / "deep.exr"))
    with pytest.raises(tracer.TracerError, match="deep"):
        read_image(tmp_path / "deep.exr")
