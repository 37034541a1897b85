"""Every material, light, texture, shape and camera, in a small scene that both renderers read."""

import re

import numpy as np
import pytest
from conftest import thorough
from makers import bumpy_sphere, obj_text, ply_bytes, serialized_bytes, sky_pixels, write_image
from oracle import BECKMANN_SLACK, against_mitsuba

import tracer


def tags(tag, **values):
    return "".join(f'<{tag} name="{name}" value="{value}"/>' for name, value in values.items())


def bsdf(kind, inner="", **floats):
    return f'<bsdf type="{kind}">{inner}{tags("float", **floats)}</bsdf>'


def placed(*steps, name="to_world"):
    return f'<transform name="{name}">{"".join(f"<{step}/>" for step in steps)}</transform>'


def shape(kind, *inner, file=None):
    return f'<shape type="{kind}">{tags("string", filename=file) if file else ""}{"".join(inner)}</shape>'


def emitter(kind, *inner):
    return f'<emitter type="{kind}">{"".join(inner)}</emitter>'


def bitmap(name, file="colors.png", *inner):
    return f'<texture type="bitmap" name="{name}">{tags("string", filename=file)}{"".join(inner)}</texture>'


def checks(name):
    to_uv = placed('scale x="2" y="3"', name="to_uv")
    return f'<texture type="checkerboard" name="{name}">{to_uv}</texture>'


GGX, RAW = tags("string", distribution="ggx"), tags("boolean", raw="true")
RED, BLUE = (bsdf("diffuse", tags("rgb", reflectance=rgb)) for rgb in ("0.8 0.2 0.1", "0.1 0.3 0.9"))
PAINTED = bsdf("diffuse", bitmap("reflectance"))
GLOW = emitter("area", tags("rgb", radiance="3 2 1"))
TILT = placed('scale value="0.9"', 'rotate x="1" angle="-50"', 'rotate y="1" angle="30"')
MIRRORED = placed('scale x="-1" y="0.6" z="0.9"', 'rotate x="1" angle="-40"')
ABOVE = placed('lookat origin="1.5 3 2" target="0 0 0" up="0 1 0"')
LAMP = shape("rectangle", ABOVE, emitter("area", tags("rgb", radiance="6")))
SKY = emitter("constant", tags("rgb", radiance="0.2 0.25 0.3"))
GROUP = '<shape type="shapegroup" id="pair">{}{}</shape>'.format(
    shape("obj", PAINTED, file="ball.obj"),
    shape("cube", RED, placed('scale value="0.4"', 'translate y="1.2"')),
)

MATERIALS = {
    "diffuse": RED,
    "conductor": bsdf("conductor", tags("string", material="Au")),
    "beckmann": bsdf("roughconductor", tags("string", material="Cu"), alpha=0.3),
    "ggx": bsdf("roughconductor", GGX + tags("rgb", eta="0.2 0.9 1.1", k="3.9 2.4 2.1"), alpha=0.2),
    "anisotropic ggx": bsdf("roughconductor", GGX, alpha_u=0.08, alpha_v=0.5),
    "anisotropic beckmann": bsdf("roughconductor", alpha_u=0.5, alpha_v=0.1),
    "dielectric": bsdf(
        "dielectric", tags("string", int_ior="diamond") + tags("rgb", specular_transmittance="0.9 0.8 1")
    ),
    "thin": bsdf("thindielectric"),
    "rough glass": bsdf("roughdielectric", alpha=0.3),
    "rough ggx glass": bsdf("roughdielectric", GGX, alpha=0.2, int_ior=1.33),
    "plastic": bsdf("plastic", tags("rgb", diffuse_reflectance="0.8 0.3 0.1")),
    "nonlinear plastic": bsdf("plastic", bitmap("diffuse_reflectance") + tags("boolean", nonlinear="true")),
    "rough plastic": bsdf("roughplastic", tags("rgb", diffuse_reflectance="0.8 0.3 0.1"), alpha=0.3),
    "nonlinear rough plastic": bsdf(
        "roughplastic", GGX + bitmap("diffuse_reflectance") + tags("boolean", nonlinear="true")
    ),
    "principled": bsdf(
        "principled", bitmap("base_color"), sheen=0.8, sheen_tint=0.5, flatness=0.4, spec_tint=0.7
    ),
    "principled metal": bsdf(
        "principled", bitmap("base_color"), metallic=0.8, anisotropic=0.7, clearcoat=1, clearcoat_gloss=0.3
    ),
    "principled glass": bsdf(
        "principled", tags("rgb", base_color="0.9 0.6 0.4"), spec_trans=0.8, eta=1.4, roughness=0.4
    ),
    "mask": bsdf("mask", RED + checks("opacity")),
    "blend": bsdf("blendbsdf", RED + bsdf("roughconductor", alpha=0.3) + bitmap("weight")),
    "nested blend": bsdf(
        "blendbsdf", BLUE + bsdf("blendbsdf", RED + bsdf("roughconductor", alpha=0.4), weight=0.3), weight=0.6
    ),
    "bump": bsdf("bumpmap", RED + bitmap("map", "colors.png", RAW), scale=0.5),
    "normal map": bsdf("normalmap", bsdf("roughplastic") + bitmap("normalmap", "normals.png", RAW)),
    "textured roughness": bsdf("roughconductor", GGX + checks("alpha")),
    "spectrum": bsdf("diffuse", tags("spectrum", reflectance="400:0.1, 500:0.8, 700:0.3")),
}
TEXTURES = {
    "mirror": tags("string", wrap_mode="mirror"),
    "clamp": tags("string", wrap_mode="clamp"),
    "nearest": tags("string", filter_type="nearest"),
    "raw": RAW,
}
STRETCH = placed(
    'scale x="2.5" y="1.5"', 'rotate z="1" angle="20"', 'translate x="-0.6" y="0.2"', name="to_uv"
)
SUBJECTS = {name: shape("sphere", material) for name, material in MATERIALS.items()}
SUBJECTS |= {
    f"{name} texture": shape(
        "rectangle", TILT, bsdf("diffuse", bitmap("reflectance", "colors.png", option, STRETCH))
    )
    for name, option in TEXTURES.items()
}
SUBJECTS |= {
    file: shape("rectangle", TILT, bsdf("diffuse", bitmap("reflectance", file)))
    for file in ("colors.exr", "deep.png", "grey.png", "alpha.png", "colors.tga", "colors.pfm", "colors.hdr")
}
SUBJECTS |= {kind: shape(kind, TILT, PAINTED) for kind in ("rectangle", "disk", "cube", "cylinder")}
SUBJECTS |= {
    f"glowing {kind}": shape(kind, TILT, GLOW) for kind in ("rectangle", "disk", "cube", "cylinder", "sphere")
}
SUBJECTS |= {f"mirrored {kind}": shape(kind, MIRRORED, GLOW) for kind in ("rectangle", "disk", "cube")}
SUBJECTS |= {
    "mirrored sphere": shape("sphere", placed('scale x="-1"'), GLOW),
    "lookat without up": shape(
        "rectangle", placed('scale x="0.5"', 'lookat origin="0 0 0" target="1 1 3"'), PAINTED
    ),
    "coloured opacity": shape("sphere", bsdf("mask", RED + tags("rgb", opacity="0 0 1"))),
    "plain cube": shape("cube", TILT, MATERIALS["dielectric"]),
    "tube": shape(
        "cylinder",
        bsdf("twosided", PAINTED),
        '<point name="p0" value="-1 0 0.5"/><point name="p1" value="1 0.3 -1"/>',
        tags("float", radius=0.6),
    ),
    "obj": shape("obj", TILT, PAINTED, file="ball.obj"),
    "unflipped obj": shape("obj", PAINTED, tags("boolean", flip_tex_coords="false"), file="ball.obj"),
    "flat obj": shape("obj", MATERIALS["ggx"], tags("boolean", face_normals="true"), file="ball.obj"),
    "mirrored obj": shape("obj", MIRRORED, RED, file="normals.obj"),
    "inside-out obj": shape("obj", MIRRORED, RED, tags("boolean", flip_normals="true"), file="ball.obj"),
    "anisotropic obj": shape("obj", MATERIALS["anisotropic ggx"], file="ball.obj"),
    "bumpy obj": shape("obj", MATERIALS["bump"], file="ball.obj"),
    "ply": shape("ply", MATERIALS["dielectric"], file="ball.ply"),
    "serialized": shape("serialized", PAINTED, tags("integer", shape_index=1), file="balls.serialized"),
    "glowing mesh": shape("obj", TILT, GLOW, tags("boolean", face_normals="true"), file="ball.obj"),
    "textured lamp": shape("rectangle", TILT, emitter("area", bitmap("radiance"))),
    "flipped lamp": shape("rectangle", TILT, GLOW, tags("boolean", flip_normals="true")),
    "two materials": shape("cylinder", TILT, bsdf("twosided", RED + BLUE)),
    "one side": shape("cylinder", TILT, RED),
    "instances": GROUP
    + "".join(
        shape(
            "instance",
            '<ref id="pair"/>',
            placed(f'scale x="{s}" y="0.4" z="0.5"', f'rotate z="1" angle="{40 * x}"', f'translate x="{x}"'),
        )
        for x, s in ((-1, 0.4), (0, -0.3), (1, 0.5))
    ),
    "many shapes": "".join(
        shape(
            ("sphere", "cube", "disk")[n % 3],
            GLOW if n % 7 == 0 else RED,
            placed('scale value="0.15"', f'translate x="{n % 7 * 0.4 - 1.2}" y="{n // 7 * 0.4 - 0.8}"'),
        )
        for n in range(42)
    ),
}
LIGHTS = {
    "point": emitter(
        "point", '<point name="position" x="1" y="3" z="2"/>', tags("rgb", intensity="20 15 10")
    ),
    "spot": emitter("spot", ABOVE, tags("rgb", intensity="30"), tags("float", cutoff_angle=25, beam_width=8)),
    "textured spot": emitter("spot", ABOVE, tags("rgb", intensity="30"), bitmap("texture")),
    "directional": emitter(
        "directional", '<vector name="direction" value="-1 -2 -1"/>', tags("rgb", irradiance="2")
    ),
    "envmap": emitter(
        "envmap",
        tags("string", filename="sky.exr"),
        tags("float", scale=0.7),
        placed('rotate y="1" angle="70"', 'rotate x="1" angle="25"'),
    ),
    "enclosing sphere": shape("sphere", tags("float", radius=9), tags("boolean", flip_normals="true"), GLOW),
    "spectral": emitter("constant", tags("spectrum", radiance="0.5"))
    + emitter("directional", ABOVE, tags("spectrum", irradiance="400:0, 600:3, 700:1")),
}
LIGHTS["all kinds"] = LAMP + LIGHTS["point"] + LIGHTS["spot"] + LIGHTS["directional"] + LIGHTS["envmap"]
VIEWS = {
    "thin lens": {"sensor": "thinlens", "lens": tags("float", fov=40, aperture_radius=0.5, focus_distance=3)},
    "orthographic": {"sensor": "orthographic", "lens": ""},
    "focal length": {"lens": tags("string", focal_length="35mm")},
    "default lens": {"lens": ""},
    "clipping": {"lens": tags("float", fov=40, near_clip=3.9, far_clip=6)},
    "shifted": {"lens": tags("float", fov=40, principal_point_offset_x=0.2, principal_point_offset_y=-0.1)},
    "crop": {"film": tags("integer", crop_offset_x=12, crop_offset_y=3, crop_width=16, crop_height=12)},
    "direct": {"integrator": '<integrator type="direct"/>'},
    "emitters only": {"integrator": f'<integrator type="path">{tags("integer", max_depth=1)}</integrator>'},
    "unlimited": {"integrator": '<integrator type="volpath"/>'},
    "hidden emitters": {
        "integrator": f'<integrator type="path">{tags("boolean", hide_emitters="true")}</integrator>',
        "subject": SUBJECTS["glowing sphere"],
    },
}
VIEWS |= {
    f"fov {axis}": {"lens": tags("float", fov=40) + tags("string", fov_axis=axis)}
    for axis in ("y", "diagonal", "smaller", "larger")
}
VIEWS |= {
    f"{name} filter": {"filter": name} for name in ("tent", "gaussian", "mitchell", "catmullrom", "lanczos")
}
CASES = (
    {name: {"subject": xml} for name, xml in SUBJECTS.items()}
    | {name: {"lights": xml} for name, xml in LIGHTS.items()}
    | VIEWS
)

DEFAULTS = {
    "integrator": f'<integrator type="path">{tags("integer", max_depth=7)}</integrator>',
    "sensor": "perspective",
    "lens": tags("float", fov=40),
    "film": "",
    "filter": "box",
    "subject": SUBJECTS["rough plastic"],
    "lights": LAMP + SKY,
}
TEMPLATE = """<scene version="3.0.0">{integrator}
<sensor type="{sensor}">{lens}
  <transform name="to_world"><lookat origin="0.3 1.5 4.5" target="0 0 0" up="0 1 0"/></transform>
  <film type="hdrfilm"><integer name="width" value="32"/><integer name="height" value="24"/>
    <boolean name="sample_border" value="true"/><rfilter type="{filter}"/>{film}</film>
</sensor>
<shape type="rectangle">
  <transform name="to_world"><scale value="3"/><rotate x="1" angle="-90"/><translate y="-1.3"/></transform>
</shape>
{subject}{lights}</scene>"""


@pytest.fixture(scope="session")
def assets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assets")
    colors = np.random.default_rng(0).uniform(0.1, 0.95, (4, 5, 3))
    as_bytes = (255 * colors).astype(np.uint8)
    pictures = {
        "colors.png": as_bytes,
        "colors.tga": as_bytes,
        "grey.png": as_bytes[..., 0],
        "deep.png": (65535 * colors).astype(np.uint16),
    }
    pictures |= {
        "alpha.png": np.dstack([as_bytes, as_bytes[..., 0]]),
        "normals.png": (255 * (colors * (0.6, 0.6, 0.1) + (0.2, 0.2, 0.85))).astype(np.uint8),
    }
    pictures |= {
        "colors.exr": colors.astype(np.float32),
        "colors.hdr": colors.astype(np.float32),
        "sky.exr": sky_pixels(),
    }
    for name, pixels in pictures.items():
        write_image(folder / name, pixels)
    (folder / "colors.pfm").write_bytes(b"PF\n5 4\n-1.0\n" + colors[::-1].astype("<f4").tobytes())
    positions, faces, uvs = bumpy_sphere(7, 0.1)
    (folder / "ball.obj").write_text(obj_text(positions, faces, uvs))
    (folder / "normals.obj").write_text(obj_text(positions, faces, normals=positions))
    (folder / "ball.ply").write_bytes(ply_bytes(positions, faces))
    (folder / "balls.serialized").write_bytes(serialized_bytes(bumpy_sphere(3), (positions, faces, uvs)))
    return folder


def written(folder, case):
    (folder / "scene.xml").write_text(TEMPLATE.format(**DEFAULTS | CASES[case]))
    return folder / "scene.xml"


@pytest.mark.parametrize("spp", [16, thorough(64)])
@pytest.mark.parametrize("case", CASES)
def test_same_picture(assets, case, spp):
    text = (path := written(assets, case)).read_text()
    has_beckmann = len(re.findall('type="rough', text)) > text.count(GGX)
    found = against_mitsuba(path, BECKMANN_SLACK if has_beckmann else 0.0, spp)
    assert found.holds, found


@pytest.mark.parametrize(
    "environment",
    [
        "TRACER_LANES=4",
        *map(thorough, ["TRACER_LANES=1", "TRACER_LANES=8", "TRACER_LANES=16", "TRACER_AVX2=1"]),
    ],
)
@pytest.mark.parametrize("case", ["instances", "all kinds", "ply", "beckmann"])
def test_every_width_follows_the_same_paths(assets, monkeypatch, environment, case):
    """Rounding differs, and now and then sends a path another way."""
    usual = tracer.render(written(assets, case), spp=8, replicates=1).image
    monkeypatch.setenv(*environment.split("="))
    other = tracer.render(written(assets, case), spp=8, replicates=1).image
    assert np.isclose(other, usual, rtol=1e-3, atol=1e-6).mean() > 0.98
