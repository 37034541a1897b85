"""The benchmark scenes, as Mitsuba XML that both renderers read."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from makers import bumpy_sphere, ply_bytes, sky_pixels, write_image

PUBLIC = ("cornell-box", "veach-mis", "veach-bidir", "veach-ajar", "staircase")
TIMED = (*PUBLIC, "million", "plastic", "spheres", "sunset", "softbox", "town")
"""The last two lie beside the public scenes."""
FOGGY = ("cloud", "jade")

FRAME = """<scene version="3.0.0">
<default name="resx" value="512"/><default name="resy" value="512"/><default name="max_depth" value="8"/>
<integrator type="path"><integer name="max_depth" value="$max_depth"/></integrator>
<sensor type="perspective"><float name="fov" value="39"/>
  <transform name="to_world"><lookat origin="{eye}" target="0 0 0" up="0 1 0"/></transform>
  <sampler type="independent"/>
  <film type="hdrfilm"><integer name="width" value="$resx"/><integer name="height" value="$resy"/></film>
</sensor>
{contents}
</scene>"""


def _shape(kind: str, steps: str, inner: str) -> str:
    return f'<shape type="{kind}"><transform name="to_world">{steps}</transform>{inner}</shape>\n'


def _diffuse(rgb: str = "0.73") -> str:
    return f'<bsdf type="diffuse"><rgb name="reflectance" value="{rgb}"/></bsdf>'


def _at(size: float, position: str) -> str:
    return f'<scale value="{size}"/><translate value="{position}"/>'


def _box(contents: str) -> str:
    turns = {'x="1" angle="-90"': "0.73", 'x="1" angle="90"': "0.73", 'x="1" angle="0"': "0.73"}
    turns |= {'y="1" angle="90"': "0.63 0.07 0.05", 'y="1" angle="-90"': "0.14 0.45 0.09"}
    walls = (
        _shape("rectangle", f'<translate z="-1"/><rotate {turn}/>', _diffuse(rgb))
        for turn, rgb in turns.items()
    )
    glow = '<emitter type="area"><rgb name="radiance" value="17 14 10"/></emitter>'
    lamp = _shape("rectangle", '<rotate x="1" angle="90"/>' + _at(0.24, "0 0.99 0"), glow)
    return FRAME.format(eye="0 0 3.8", contents="".join(walls) + lamp + contents)


def _ball(folder: Path, rings: int, bumps: float = 0.08) -> str:
    path = folder / f"ball{rings}-{bumps}.ply"
    path.write_bytes(ply_bytes(*bumpy_sphere(rings, bumps)[:2]))
    return f'<string name="filename" value="{path.name}"/>'


def bumpy_box(folder: Path, millions: int) -> str:
    """A Cornell box holding eight bumpy spheres."""
    ball = _ball(folder, round((millions * 1e6 / 32) ** 0.5) + 1)
    places = (f"{x} {y} {z}" for x in (-0.45, 0.45) for y in (-0.68, 0.1) for z in (-0.45, 0.4))
    return _box("".join(_shape("ply", _at(0.29, place), ball + _diffuse()) for place in places))


def _swarm() -> str:
    """Ten thousand balls that move and turn, of which every tenth holds a medium of its own."""
    rng = np.random.default_rng(0)
    text = 'version = 1\nlights = [{ type = "constant" }]\n'
    text += "camera = { transform = { origin = [0, 0, 4], target = [0, 0, 0] } }\n"
    for number, place in enumerate(rng.uniform(-1, 1, (10_000, 3))):
        end = (place + rng.normal(0, 0.02, 3)).tolist()
        text += (
            f'[[shapes]]\ntype = "sphere"\nradius = 0.015\ntransform = {{ translate = {place.tolist()} }}\n'
        )
        text += f"end_transform = {{ rotate = [0, 40, 0], translate = {end} }}\n"
        text += f"interior = {{ sigma_s = {number / 100} }}\n" * (number % 10 == 0)
    return text


def _inline() -> str:
    """A million triangles, written out in a pbrt file."""
    points, faces = (" ".join(map(str, part.ravel().round(5))) for part in bumpy_sphere(501, 0.08)[:2])
    return f'WorldBegin\nShape "trianglemesh" "point3 P" [{points}] "integer indices" [{faces}]\n'


def scene_file(name: str, public: Path, folder: Path) -> Path:
    """Our own scenes are written to `folder`."""
    places = [" ".join(map(str, place)) for place in np.random.default_rng(0).uniform(-0.9, 0.9, (10_000, 3))]
    if name in ("swarm", "inline"):
        path = folder / ("swarm.toml" if name == "swarm" else "inline.pbrt")
        path.write_text(_swarm() if name == "swarm" else _inline())
        return path
    if name in ("million", "ten-million"):
        xml = bumpy_box(folder, 1 if name == "million" else 10)
    elif name == "lights":
        glow = '<emitter type="area"><rgb name="radiance" value="5"/></emitter>'
        xml = _box("".join(_shape("sphere", _at(0.003, place), glow) for place in places))
    elif name == "instances":
        group = f'<shape type="shapegroup" id="ball"><shape type="ply">{_ball(folder, 30)}</shape></shape>'
        xml = _box(
            group + "".join(_shape("instance", _at(0.015, place), '<ref id="ball"/>') for place in places)
        )
    elif name == "spheres":
        glass = _shape("sphere", _at(0.35, "0.45 -0.65 0.35"), '<bsdf type="dielectric"/>')
        xml = _box(glass + _shape("sphere", _at(0.35, "-0.45 -0.65 -0.3"), '<bsdf type="conductor"/>'))
    elif name == "plastic":
        write_image(folder / "sky.exr", sky_pixels(512))
        coat = '<bsdf type="roughplastic"><rgb name="diffuse_reflectance" value="0.7 0.15 0.08"/></bsdf>'
        ground = _shape("rectangle", '<rotate x="1" angle="-90"/>' + _at(4, "0 -1.05 0"), _diffuse("0.5"))
        sky = '<emitter type="envmap"><string name="filename" value="sky.exr"/></emitter>'
        xml = FRAME.format(
            eye="1 1.3 3.8", contents=_shape("ply", "", _ball(folder, 128) + coat) + ground + sky
        )
    elif name in FOGGY:
        fog = (
            '<medium name="interior" type="homogeneous"><rgb name="albedo" value="0.7 0.95 0.8"/>'
            '<float name="sigma_t" value="4"/><phase type="hg"><float name="g" value="0.5"/></phase></medium>'
        )
        skin = f'<bsdf type="{"null" if name == "cloud" else "dielectric"}"/>'
        xml = _box(_shape("ply", _at(0.7, "0 -0.2 0"), _ball(folder, 30) + skin + fog))
        xml = xml.replace('type="path"', 'type="volpath"')
    elif name == "glowing":
        glow = '<emitter type="area"><rgb name="radiance" value="2"/></emitter>'
        xml = _box(_shape("ply", _at(0.4, "0 0 0"), _ball(folder, 500) + glow))
    elif name == "sunset":
        ball = _ball(folder, 128, bumps=0.2) + '<bsdf type="roughplastic"/>'
        places = ("0 -0.3 0", "-1.3 -0.3 -0.8", "1.2 -0.3 -1")
        ground = _shape("rectangle", '<rotate x="1" angle="-90"/>' + _at(4, "0 -1.05 0"), _diffuse("0.5"))
        picture = next((public / "venice_sunset_1k").glob("*.hdr"))
        sky = f'<emitter type="envmap"><string name="filename" value="{picture}"/></emitter>'
        statues = "".join(_shape("ply", _at(0.7, place), ball) for place in places)
        xml = FRAME.format(eye="1 1.3 3.8", contents=statues + ground + sky)
    else:
        return public / name / "scene.xml"
    (folder / f"{name}.xml").write_text(xml)
    return folder / f"{name}.xml"
