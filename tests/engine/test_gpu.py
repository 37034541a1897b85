"""The CUDA back end. Without a GPU, a stand-in for the driver runs the same program on the CPU."""

import ctypes
import dataclasses
import importlib
import inspect
import re
import shutil
import subprocess
import threading
from enum import IntEnum

import numpy as np
import pytest
from conftest import ROOT, thorough
from makers import busy_scene, stormy_scene, veiled_scene

import tracer
from tracer.lanes import Float, Memory, Struct, cache, current_target, kernel, rounded_product
from tracer.lanes.convention import ENTRY, ENTRY_SYMBOL
from tracer.lanes.target import CUDA
from tracer.samplers import SAMPLERS, get_sampler
from tracer.samplers.base import randomise
from tracer.transport.materials import KINDS
from tracer.transport.megakernel import add_up_paths, follow_paths
from tracer.transport.packing import pack_scene
from tracer.transport.switches import GAPS, MEDIA, MOTION

pytest.importorskip("cuda.bindings")
cuda, gpu = map(importlib.import_module, ("tracer.lanes.cuda", "tracer.engine.gpu"))

Status = IntEnum("Status", {"CUDA_SUCCESS": 0, "CUDA_ERROR_OUT_OF_MEMORY": 2, "CUDA_ERROR_NO_DEVICE": 100})
OK = Status.CUDA_SUCCESS


def has_gpu():
    try:
        cuda.connect()
    except tracer.TracerError:
        return False
    return True


class StandIn:
    """Its memory is apart from the arrays that fill it, so a missing copy shows. It checks every call."""

    DEVICE, CONTEXT = 7, 11

    def __init__(self, target):
        self.target, self.blocks = target, {}
        self.initialised, self.connected = False, set()

    def _needs_a_context(self):
        assert threading.get_ident() in self.connected

    def _holds(self, address, size):
        return any(start == address and size <= length for start, (_, length) in self.blocks.items())

    def cuInit(self, Flags):
        self.initialised = Flags == 0
        return (OK,)

    def cuDeviceGet(self, ordinal):
        assert self.initialised and ordinal == 0
        return OK, self.DEVICE

    def cuDevicePrimaryCtxRetain(self, dev):
        assert dev == self.DEVICE
        return OK, self.CONTEXT

    def cuCtxSetCurrent(self, ctx):
        assert ctx == self.CONTEXT
        self.connected.add(threading.get_ident())
        return (OK,)

    def cuCtxSynchronize(self):
        self._needs_a_context()
        return (OK,)

    def cuMemAlloc(self, bytesize):
        self._needs_a_context()
        assert bytesize > 0
        block = np.full(bytesize + 256, 0xFF, np.uint8)
        self.blocks[address := block.ctypes.data + -block.ctypes.data % 256] = block, bytesize
        return OK, address

    def cuMemFree(self, dptr):
        self.blocks.pop(dptr)[0][:] = 0xFF
        return (OK,)

    def cuMemcpyHtoD(self, dstDevice, srcHost, ByteCount):
        assert self._holds(dstDevice, ByteCount) and not self._holds(srcHost, 0)
        ctypes.memmove(dstDevice, srcHost, ByteCount)
        return (OK,)

    def cuMemcpyDtoH(self, dstHost, srcDevice, ByteCount):
        assert self._holds(srcDevice, ByteCount) and not self._holds(dstHost, 0)
        ctypes.memmove(dstHost, srcDevice, ByteCount)
        return (OK,)

    def cuModuleLoadData(self, image):
        self._needs_a_context()
        assert image.endswith(b"\0")
        return OK, cache.load_object(image, self.target)

    def cuModuleGetFunction(self, hmod, name):
        assert name == ENTRY_SYMBOL.encode()
        return OK, ENTRY(hmod)

    def cuLaunchKernel(
        self,
        f,
        gridDimX,
        gridDimY,
        gridDimZ,
        blockDimX,
        blockDimY,
        blockDimZ,
        sharedMemBytes,
        hStream,
        kernelParams,
        extra,
    ):
        self._needs_a_context()
        (arguments, threads), types = kernelParams
        assert (gridDimY, gridDimZ, blockDimY, blockDimZ, sharedMemBytes, hStream, extra) == (
            1,
            1,
            1,
            1,
            0,
            0,
            0,
        )
        assert 0 < blockDimX <= 1024 and 0 < threads <= gridDimX * blockDimX
        assert self._holds(arguments, 8) and types == (ctypes.c_uint64, ctypes.c_int64)
        f(arguments, threads)
        return (OK,)


def test_the_stand_in_has_the_real_drivers_functions_and_arguments():
    names = [name for name in vars(StandIn) if name.startswith("cu")]
    assert set(names) == set(re.findall(r"driver\.(cu\w+)", inspect.getsource(cuda)))
    for name in names:
        real = inspect.signature(getattr(cuda.driver, name))
        assert ["self", *real.parameters] == list(inspect.signature(getattr(StandIn, name)).parameters)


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


@pytest.mark.parametrize(
    ("scene", "settings"),
    [
        ("cornell", {"spp": 64, "size": (64, 48), "crop": (3, 5, 50, 43)}),
        ("cornell", {"spp": 20_000, "size": (2, 2), "max_depth": 2}),
        ("cornell", {"spp": 16, "size": (24, 24), "adaptive": True, "max_depth": 1}),
        ("cornell", {"spp": 1, "size": (4, 4), "max_depth": 0}),
        thorough(veiled_scene(), {"spp": 16, "size": (24, 24), "max_depth": 3}),
        thorough(stormy_scene(), {"spp": 8, "size": (24, 24), "max_depth": 5}),
        thorough(
            busy_scene(),
            {"spp": 4, "size": (48, 48), "max_depth": 8, "sampler": ROOT / "docs/examples/kronecker.py"},
        ),
    ],
)
def test_a_gpu_follows_the_same_paths_as_the_cpu(device, scene, settings):
    """Rounding differs, and now and then sends a path another way."""
    ours, theirs = (tracer.render(scene, replicates=3, device=name, **settings) for name in ("cpu", "cuda"))
    assert theirs.record["device"] == "cuda" and theirs.record["non_finite_samples"] == 0
    assert np.isclose(theirs.mean, ours.mean, rtol=1e-3, atol=1e-6).mean() > 0.98
    assert np.isclose(theirs.variance, ours.variance, rtol=0.05, atol=1e-9).mean() > 0.98


def test_a_gpu_gathers_the_capped_sums_too(device):
    ours, theirs = (
        tracer.compare("cornell", [], 4, baseline="pathlattice", size=16, device=name).rows[0]
        for name in ("cpu", "cuda")
    )
    assert theirs["rel_variance"] == pytest.approx(ours["rel_variance"], rel=0.02)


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
    memory.code_of = lambda plugin: found.add(plugin.kernel) or 0
    for bundle in bundles:
        Struct(bundle, memory)
    return found


@pytest.mark.parametrize("has_everything", [False, thorough(True)])
def test_the_real_kernels_compile_to_ptx_with_no_float64_in_the_hot_path(tmp_path, has_everything):
    plugins, target = plugins_in(pack_scene(busy_scene()), randomise(get_sampler(None), 64, 0)), CUDA
    if has_everything:
        plugins |= plugins_in(*(randomise(get_sampler(name), 16, 0) for name in SAMPLERS))
        plugins |= {kind.scatter for kind in KINDS}
        target = CUDA.with_switches([GAPS, MEDIA, MOTION])
    hot = cache.machine_code(follow_paths, target, plugins).decode()
    film = cache.machine_code(add_up_paths, CUDA, plugins).decode()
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
