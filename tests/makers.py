"""Small scenes and assets for the tests."""

import struct
import zlib

import numpy as np
import OpenImageIO as oiio

from tracer import load_scene
from tracer import scene as model
from tracer.lanes import Plugin, kernel, replace
from tracer.samplers import Request, Sample
from tracer.samplers.hashing import derive
from tracer.samplers.nets import Net, net_sample
from tracer.samplers.sobol import Sobol


def bumpy_sphere(rings, bumps=0.0):
    """Positions, faces and uvs of a closed unit sphere."""
    v, u = np.mgrid[0 : 1 : (rings + 1) * 1j, 0 : 1 : (2 * rings + 1) * 1j]
    sine = np.sin(np.pi * v).round(12)
    turn = 2 * np.pi * (u % 1)
    points = np.stack([sine * np.cos(turn), np.cos(np.pi * v), sine * np.sin(turn)], axis=-1).reshape(-1, 3)
    points *= 1 + bumps * np.sin(9 * points).prod(axis=1, keepdims=True)
    grid = np.arange(u.size).reshape(u.shape)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    faces = np.concatenate([np.dstack([a, b, c])[1:], np.dstack([a, c, d])[:-1]]).reshape(-1, 3)
    return points + 0.0, faces, np.column_stack([u.ravel(), v.ravel()])


def obj_text(positions, faces, uvs=None, normals=None):
    lines = [
        f"{key} {' '.join(f'{x:.9g}' for x in row)}"
        for key, rows in (("v", positions), ("vt", uvs), ("vn", normals))
        if rows is not None
        for row in rows
    ]
    corner = "/".join(["{0}", "{0}" * (uvs is not None), "{0}" * (normals is not None)]).rstrip("/")
    return "\n".join(lines + ["f " + " ".join(corner.format(n + 1) for n in face) for face in faces]) + "\n"


def ply_bytes(positions, faces, order="<", element="face"):
    name = {"<": "binary_little_endian", ">": "binary_big_endian", "": "ascii"}[order]
    header = (
        f"ply\nformat {name} 1.0\ncomment made for a test\nelement vertex {len(positions)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element {element} {len(faces)}\nproperty list int int vertex_indices\nend_header\n"
    )
    if not order:
        rows = [*np.asarray(positions).tolist(), *([len(face), *face] for face in faces)]
        return (header + "".join(" ".join(map(str, row)) + "\n" for row in rows)).encode()
    rows = (
        [np.insert(faces, 0, faces.shape[1], axis=1)]
        if isinstance(faces, np.ndarray)
        else [[len(f), *f] for f in faces]
    )
    return (
        header.encode()
        + np.asarray(positions, order + "f4").tobytes()
        + b"".join(np.asarray(r, order + "i4").tobytes() for r in rows)
    )


def serialized_bytes(*meshes):
    content, offsets = b"", []
    for positions, faces, uvs in meshes:
        body = struct.pack("<I", 0x1002) + b"name\0" + struct.pack("<QQ", len(positions), len(faces))
        body += (
            positions.astype("<f4").tobytes() + uvs.astype("<f4").tobytes() + faces.astype("<u4").tobytes()
        )
        offsets.append(len(content))
        content += struct.pack("<HH", 0x041C, 4) + zlib.compress(body)
    return content + struct.pack(f"<{len(offsets)}QI", *offsets, len(offsets))


def write_image(path, pixels):
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    spec = oiio.ImageSpec(
        pixels.shape[1], pixels.shape[0], pixels.shape[2], pixels.dtype.name.replace("float32", "float")
    )
    spec.attribute("oiio:UnassociatedAlpha", 1)
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec) and output.write_image(pixels) and output.close()
    return path


def sky_pixels(height=16):
    """A blue sky over dark ground, with a small warm sun."""
    v, u = np.mgrid[0 : 1 : height * 1j, 0 : 1 : 2 * height * 1j][..., None]
    sun = np.exp(-((u - 0.62) ** 2 * 4 + (v - 0.3) ** 2) * 40 * height)
    return (
        np.where(v < 0.5, (0.3, 0.45, 0.8), 0.1) * (0.5 + u) + sun * (3 * height, 2.5 * height, 2 * height)
    ).astype(np.float32)


def busy_scene():
    """Every kind of geometry and light, layers, textures, and a lamp that is hidden from the camera."""
    ball = model.MeshData.checked(*bumpy_sphere(12, 0.1)[:2])
    group = model.Group(shapes=[model.Mesh(data=ball, material=model.Dielectric())])
    tiles = model.Diffuse(reflectance=model.Checkerboard())
    blend = model.Blend(material=tiles, other=model.RoughConductor(), weight=0.5)
    places = np.random.default_rng(0).uniform(-2, 2, (40, 3))
    return model.Scene(
        camera=model.Camera(fov=50, transform=model.look_at((0, 1, 6), (0, 0, 0))),
        shapes=[
            model.Mesh(data=ball, material=blend),
            model.Rectangle(transform=model.translate((0, 1, 3)) @ model.scale(0.5), emission=3),
            *(model.Sphere(center=place, radius=0.3, material=tiles) for place in places[:30]),
            *(
                model.Instance(group=group, transform=model.translate(p) @ model.scale(0.4))
                for p in places[30:]
            ),
        ],
        lights=[
            model.EnvironmentMap(pixels=sky_pixels(16)),
            model.PointLight(position=(0, 4, 0), intensity=9),
        ],
        hide_emitters=True,
    )


def bulb_scene():
    """A ball on a floor, and in view a lamp that fills a thirtieth of a pixel at 64 pixels across."""
    return model.Scene(
        name="bulb",
        film=model.Film(width=64, height=48),
        camera=model.Camera(fov=45, transform=model.look_at((0, 1.5, 6), (0, 1, 0))),
        shapes=[
            model.Rectangle(transform=model.rotate((1, 0, 0), -90) @ model.scale(20)),
            model.Sphere(center=(0.7, 0.5, 0), radius=0.5),
            model.Sphere(center=(-0.5, 2, 0), radius=0.008, emission=50000),
        ],
    )


@kernel
def _reseeded_sample(net: Net, request: Request) -> Sample:
    return net_sample(net, replace(request, seed=derive(request.seed, 1234), pixel_seed=~request.pixel_seed))


class Reseeded(Sobol):
    """Exactly as good as `sobol`, with unrelated random numbers."""

    def prepare(self, count, rng):
        return Plugin(_reseeded_sample, super().prepare(count, rng).data)


def veiled_scene():
    """`cornell`, with a half-open ball around its middle."""
    cornell = load_scene("cornell")
    return cornell.replace(
        shapes=[*cornell.shapes, model.Sphere(radius=0.7, material=model.Masked(material=model.Diffuse()))]
    )


def stormy_scene():
    """`cornell` in haze, with a moving cloud that holds a denser one, a tumbling mesh and a moving camera."""
    cornell, ball = load_scene("cornell"), model.MeshData.checked(*bumpy_sphere(6, 0.1)[:2])
    drift, small = model.translate((0.2, 0.1, 0)), model.translate((-0.6, 0.6, 0.5)) @ model.scale(0.25)
    shapes = [
        model.Sphere(radius=0.6, end_transform=drift, interior=model.Medium(sigma_s=(1, 2, 3), g=0.5)),
        model.Sphere(radius=0.3, interior=model.Medium(sigma_a=2, sigma_s=2)),
        model.Mesh(data=ball, transform=small, end_transform=drift @ small @ model.rotate((1, 2, 3), 70)),
    ]
    camera = cornell.camera.model_copy(update={"end_transform": drift @ cornell.camera.transform})
    return cornell.replace(shapes=[*cornell.shapes, *shapes], camera=camera, medium=model.Medium(sigma_s=0.1))


def with_a_gap(scene):
    """It looks the same, but all scenes with media then share one kernel, which saves compiling another."""
    speck = model.Disk(transform=model.translate((0.1, 0.2, 0.3)) @ model.scale(0.01), material=model.Null())
    return scene if scene.has_gaps else scene.replace(shapes=[*scene.shapes, speck])
