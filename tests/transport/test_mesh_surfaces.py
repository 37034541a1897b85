"""What a mesh's own values look like once rendered."""

import numpy as np
import pytest
from makers import bumpy_sphere, obj_text, write_image
from oracle import against_mitsuba

import tracer
from tracer import scene as model

POSITIONS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
FACES = [(0, 1, 2), (0, 2, 3)]
FRONT = model.Camera(type="orthographic", transform=model.look_at((0, 0, 4), (0, 0, 0)))


def seen(*shapes):
    """Under a white sky, a flat matte surface shows its reflectance."""
    scene = model.Scene(camera=FRONT, shapes=shapes, lights=[model.ConstantSky()])
    return tracer.render(scene, size=(4, 4), spp=1024, replicates=1).image


@pytest.mark.parametrize("case", ["plain", "flipped", "creased", "mirrored instance", "lamp"])
def test_vertex_colours_blend_linearly(case):
    data = model.MeshData.checked(POSITIONS, FACES, colors=(POSITIONS + 1) / 2)
    settings = {"material": model.Diffuse(reflectance=model.VertexColors())}
    settings |= {"flipped": {"flip_normals": True}, "creased": {"max_smooth_angle": 30}}.get(case, {})
    shape = model.Mesh(data=data, **{"emission": model.VertexColors()} if case == "lamp" else settings)
    y, x = np.mgrid[0.875:0.125:4j, 0.125:0.875:4j]
    if case == "mirrored instance":
        shape, x = model.Instance(group=model.Group(shapes=[shape]), transform=model.scale((-1, 1, 1))), 1 - x
    speck = model.Mesh(data=model.MeshData.checked(POSITIONS * 1e-3 + (9, 0, 0), FACES))
    np.testing.assert_allclose(seen(speck, shape), np.dstack([x, y, np.full_like(x, 0.5)]), atol=0.02)


def test_a_lamp_casts_the_light_of_its_vertex_colours():
    """By symmetry, the middle of the wall gets the mean of colours that change linearly across the lamp."""
    data = model.MeshData.checked(POSITIONS, FACES, colors=(POSITIONS + 1) / 2)
    behind_camera = model.look_at((0, 0, 5), (0, 0, 0))
    painted, even = (
        tracer.render(
            model.Scene(
                camera=FRONT,
                shapes=[model.Rectangle(), model.Mesh(data=data, transform=behind_camera, emission=emission)],
            ),
            size=(1, 1),
            spp=4096,
        ).mean
        for emission in (model.VertexColors(), 0.5)
    )
    np.testing.assert_allclose(painted, even, rtol=0.01)


def test_texture_coordinates_on_faces_show_four_quadrants(tmp_path):
    colors = np.array([[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (1, 1, 0)]])
    write_image(tmp_path / "t.png", (255 * colors).astype(np.uint8))
    (tmp_path / "m.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
        "element face 2\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord\n"
        "end_header\n-1 -1 0\n1 -1 0\n1 1 0\n-1 1 0\n3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 1 0 2 1 1 1\n"
    )
    picture = model.Bitmap(filename=tmp_path / "t.png", filter_type="nearest")
    image = seen(model.Mesh(filename=tmp_path / "m.ply", material=model.Diffuse(reflectance=picture)))
    np.testing.assert_allclose(image[::3, ::3], colors[::-1], atol=0.03)


def test_a_studio_shows_the_model_lit_and_with_a_shadow(tmp_path):
    (tmp_path / "m.obj").write_text(obj_text(*bumpy_sphere(8)[:2]))
    image = tracer.render(tmp_path / "m.obj", size=16, spp=64, parameters={"stage": "studio"}).mean[..., 0]
    assert 0.1 < image.mean() < image.max() < 1
    assert image[12, 13] < image[12, 0] / 2


BRUSHED = (
    '<bsdf type="roughconductor"><string name="distribution" value="ggx"/>'
    '<float name="alpha_u" value="0.08"/><float name="alpha_v" value="0.5"/></bsdf>'
)
OBJ, PLY = (f'<shape type="{kind}"><string name="filename" value="m.{kind}"/>' for kind in ("obj", "ply"))
MIRROR = '<transform name="to_world"><scale x="-1"/></transform>'


def attribute(name, slot):
    return (
        f'<texture type="mesh_attribute" name="{slot}"><string name="name" value="{name}"/>'
        '<float name="scale" value="0.9"/></texture>'
    )


CASES = {
    "brushed without uvs": f"{OBJ}{BRUSHED}</shape>",
    "brushed and inside out": f'{OBJ}{BRUSHED}{MIRROR}<boolean name="flip_normals" value="true"/></shape>',
    "brushed instance": f'<shape type="shapegroup" id="g">{OBJ}{BRUSHED}</shape></shape>'
    f'<shape type="instance"><ref id="g"/>{MIRROR}</shape>',
    **{
        name: f'{PLY}<bsdf type="diffuse">{attribute(name, "reflectance")}</bsdf></shape>'
        for name in ("vertex_color", "face_color", "vertex_heat")
    },
}
SCENE = """<scene version="3.0.0"><integrator type="path"><integer name="max_depth" value="4"/></integrator>
<sensor type="perspective"><float name="fov" value="30"/>
<transform name="to_world"><lookat origin="0.3 1.5 4.5" target="0 0 0" up="0 1 0"/></transform>
<film type="hdrfilm"><integer name="width" value="24"/><integer name="height" value="24"/>
<rfilter type="box"/></film></sensor>
<shape type="rectangle"><transform name="to_world"><lookat origin="1.5 3 2" target="0 0 0" up="0 1 0"/>
</transform><emitter type="area"><rgb name="radiance" value="6"/></emitter></shape>{}</scene>"""


@pytest.mark.parametrize("case", CASES)
def test_same_picture_as_mitsuba(tmp_path, case):
    positions, faces, _ = bumpy_sphere(5)
    rng, rgb = np.random.default_rng(0), "property float red\nproperty float green\nproperty float blue\n"
    rows = [[*position, *rng.random(4)] for position in positions] + [[3, *f, *rng.random(3)] for f in faces]
    (tmp_path / "m.obj").write_text(obj_text(positions, faces))
    (tmp_path / "m.ply").write_text(
        f"ply\nformat ascii 1.0\nelement vertex {len(positions)}\n"
        f"property float x\nproperty float y\nproperty float z\n{rgb}property float heat_x\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\n{rgb}end_header\n"
        + "".join(" ".join(map(str, row)) + "\n" for row in rows)
    )
    (tmp_path / "s.xml").write_text(SCENE.format(CASES[case]))
    found = against_mitsuba(tmp_path / "s.xml", 0.0, spp=32)
    assert found.holds, found
