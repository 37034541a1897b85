"""The CUDA back end. Without a GPU, a stand-in for the driver runs the same program on the CPU."""

import ctypes
import dataclasses
import re
import shutil
import subprocess
from enum import IntEnum

import numpy as np
import pytest
from conftest import ROOT
from makers import bumpy_sphere, sky_pixels

import tracer
from tracer import scene as model
from tracer.engine import gpu
from tracer.lanes import Float, Memory, Struct, cache, cuda, current_target, kernel, rounded_product
from tracer.lanes.native import ENTRY
from tracer.lanes.target import CUDA
from tracer.samplers import SAMPLERS, get_sampler
from tracer.samplers.base import randomise
from tracer.transport.materials import KINDS
from tracer.transport.megakernel import add_up_paths, follow_paths
from tracer.transport.packing import pack_scene

Status = IntEnum("Status", {"CUDA_SUCCESS": 0, "CUDA_ERROR_OUT_OF_MEMORY": 2, "CUDA_ERROR_NO_DEVICE": 100})
OK = Status.CUDA_SUCCESS


def has_gpu():
    try:
        cuda.connect()
    except tracer.TracerError:
        return False
    return True


class StandIn:
    """Its memory is apart from the arrays that fill it, so a missing copy shows."""

    def __init__(self, target):
        self.target, self.blocks = target, {}

    def __getattr__(self, name):
        return lambda *arguments: (OK, 0)

    def cuMemAlloc(self, size):
        block = np.full(size + 256, 0xFF, np.uint8)
        self.blocks[address := block.ctypes.data + -block.ctypes.data % 256] = block
        return OK, address

    def cuMemFree(self, address):
        self.blocks.pop(address)[:] = 0xFF

    def cuMemcpyHtoD(self, destination, source, size):
        return OK, ctypes.memmove(destination, source, size)

    cuMemcpyDtoH = cuMemcpyHtoD

    def cuModuleLoadData(self, code):
        return OK, cache.load_object(code, self.target)

    def cuModuleGetFunction(self, module, name):
        return OK, ENTRY(module)

    def cuLaunchKernel(
        self, function, blocks, _y, _z, block, _height, _depth, _shared, _stream, parameters, _
    ):
        arguments, threads = parameters[0]
        function(arguments, min(threads, blocks * block))
        return (OK,)


@pytest.fixture
def stand_in(monkeypatch):
    driver = StandIn(dataclasses.replace(current_target(), width=1, node_width=CUDA.node_width, linked=True))
    monkeypatch.setattr(cuda, "driver", driver)
    monkeypatch.setattr(cuda, "CUDA", driver.target)
    monkeypatch.setattr(gpu, "THREADS", 200)
    monkeypatch.setattr(gpu, "LAUNCH_PATHS", 1 << 17)
    cuda._context.cache_clear(), cuda._function.cache_clear()
    yield driver
    cuda._context.cache_clear(), cuda._function.cache_clear()


@pytest.fixture(params=["stand-in", "hardware"])
def device(request):
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")
    elif not has_gpu():
        pytest.skip("there is no NVIDIA GPU")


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


@pytest.mark.parametrize(
    ("scene", "settings"),
    [
        ("cornell", {"spp": 64, "size": (64, 48), "crop": (3, 5, 50, 43)}),
        ("cornell", {"spp": 20_000, "size": (2, 2), "max_depth": 2}),
        ("cornell", {"spp": 16, "size": (24, 24), "adaptive": True, "max_depth": 1}),
        ("cornell", {"spp": 1, "size": (4, 4), "max_depth": 0}),
        (busy_scene(), {"spp": 4, "size": (48, 48), "sampler": ROOT / "docs/examples/kronecker.py"}),
    ],
)
def test_a_gpu_follows_the_same_paths_as_the_cpu(device, scene, settings):
    """Rounding differs, and now and then sends a path another way."""
    ours, theirs = (tracer.render(scene, replicates=3, device=name, **settings) for name in ("cpu", "cuda"))
    assert theirs.record["device"] == "cuda" and theirs.record["non_finite_samples"] == 0
    assert np.isclose(theirs.mean, ours.mean, rtol=1e-3, atol=1e-6).mean() > 0.98
    assert np.isclose(theirs.variance, ours.variance, rtol=0.05, atol=1e-9).mean() > 0.98


def test_a_gpu_render_resumes_to_the_same_bits_and_frees_its_memory(stand_in, tmp_path):
    def interrupt(done, total):
        if done > total * 0.4:
            raise KeyboardInterrupt

    settings = {"spp": 32, "replicates": 2, "size": (64, 64), "device": "cuda"}
    whole = tracer.render("cornell", **settings)
    assert not stand_in.blocks
    with pytest.raises(KeyboardInterrupt):
        tracer.render("cornell", output=tmp_path / "a", progress=interrupt, **settings)
    assert (
        tracer.render("cornell", output=tmp_path / "a", resume=True, **settings).variance == whole.variance
    ).all()


def test_failures_are_named_and_nothing_falls_back(stand_in):
    stand_in.cuMemAlloc = lambda size: (Status.CUDA_ERROR_OUT_OF_MEMORY, None)
    with pytest.raises(tracer.TracerError, match="does not fit"):
        tracer.compare("cornell", device="cuda")
    cuda._context.cache_clear()
    stand_in.cuInit = lambda flags: (Status.CUDA_ERROR_NO_DEVICE,)
    with pytest.raises(tracer.TracerError, match="no NVIDIA GPU"):
        tracer.render("cornell", device="cuda")
    with pytest.raises(tracer.TracerError, match="Leave out threads"):
        tracer.render("cornell", device="cuda", threads=2)


def test_the_command_says_that_there_is_no_gpu(run, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "--device cpu" in run("render", "cornell", "--device", "cuda", "-o", "a", fails=True).stderr
    assert not list(tmp_path.glob("a*"))


def plugins_in(*bundles):
    found, memory = set(), Memory(CUDA)
    memory.code_of = lambda plugin: found.add(plugin) or 0
    for bundle in bundles:
        Struct(bundle, memory)
    return found


def test_the_real_kernels_compile_to_ptx_with_no_float64_in_the_hot_path(tmp_path):
    everything = plugins_in(
        pack_scene(busy_scene()), *(randomise(get_sampler(name), 16, 0) for name in SAMPLERS)
    ) | {kind.scatter for kind in KINDS}
    hot, film = (
        cache.machine_code(entry, CUDA, everything).decode() for entry in (follow_paths, add_up_paths)
    )
    assert ".entry tracer_entry" in hot and "fma.rn.f32" in hot and ".extern" not in hot
    assert not re.findall(r".*\.f64.*", hot)
    assert "add.f64" in film
    for ptx in (hot, film) if shutil.which("ptxas") else ():
        (tmp_path / "kernel.ptx").write_text(ptx)
        subprocess.run(["ptxas", "-arch=sm_90", "-O0", "kernel.ptx"], cwd=tmp_path, check=True)


@kernel
def edge_function(a: Float, b: Float, c: Float, d: Float) -> Float:
    return rounded_product(a, b) - rounded_product(c, d)


def test_ptx_keeps_triangles_watertight():
    """The driver may fuse any product that does not name its rounding."""
    ptx = cache.machine_code(edge_function, CUDA).decode()
    assert ptx.count("mul.rn.f32") == 2 and "fma" not in ptx
