"""Compiled code: when it is reused, and which machines it can be made for."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from types import ModuleType

import pytest
from conftest import ROOT

import tracer
from tracer.basics import sources
from tracer.lanes import Float, Target, apply, cache, current_target, kernel
from tracer.lanes.backend.compiler import optimised_module
from tracer.transport.wavefront import trace_paths

PROBE = """
import sys
from tracer import lanes
print(lanes.apply(lanes.length, lanes.Vec3(3, 4, 0)), lanes.apply(lanes.erf, 9), "numba" in sys.modules)
"""


def test_editing_a_callee_in_another_file_invalidates_the_cache(tmp_path):
    shutil.copytree(ROOT / "tracer", tmp_path / "tracer", ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | {"TRACER_CACHE_DIR": str(tmp_path / "cache")}

    def probe(count=1):
        started = [
            subprocess.Popen(
                [sys.executable, "-B", "-c", PROBE],
                cwd=tmp_path,
                env=environment,
                stdout=subprocess.PIPE,
                text=True,
            )
            for _ in range(count)
        ]
        return {process.communicate()[0].strip() for process in started}

    assert probe(2) <= {"5.0 1.0 True", "5.0 1.0 False"}  # Two first runs at once.
    assert probe() == {"5.0 1.0 False"}
    for stored in (tmp_path / "cache").iterdir():
        stored.write_bytes(stored.read_bytes()[:100])
    assert probe() == {"5.0 1.0 True"}
    rules = tmp_path / "tracer/lanes/backend/arithmetic.py"
    rules.write_text(rules.read_text().replace('"sqrt", Kind', '"fabs", Kind'))
    assert probe() == {"25.0 1.0 True"}


def test_the_stamp_follows_every_file_that_a_kernel_can_read(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PACKAGE", shutil.copytree(sources.PACKAGE, tmp_path / "tracer"))
    texts = {path: path.read_text("utf-8") for path in sources.PACKAGE.rglob("*.py")}
    with_kernels = [path for path, text in texts.items() if "\n@kernel" in text or "\n@routine" in text]
    imported = {
        name for path in with_kernels for name in re.findall(r"from tracer\.([\w.]+) import", texts[path])
    }
    files = {
        sources.PACKAGE / f"{name.replace('.', '/')}.py" for name in imported if not name.startswith("basics")
    }
    stamps = [sources.source_stamp(*cache.KERNEL_FOLDERS)]
    assert stamps == [cache.IMPORTED_SOURCES] and len(with_kernels) > 30
    for path in {*with_kernels, *files & texts.keys()}:
        path.write_text(texts[path] + "\nEDITED = 1\n", "utf-8")
        stamps.append(sources.source_stamp(*cache.KERNEL_FOLDERS))
    assert len(set(stamps)) == len(stamps)


FACTOR = 2.0


@kernel
def _times_factor(x: Float) -> Float:
    return x * FACTOR


@kernel
def _offset_in(settings) -> Float:
    return settings.offset


@kernel
def _affine(x: Float) -> Float:
    return _times_factor(x) + _offset_in(SETTINGS)


SETTINGS = ModuleType("settings")
SETTINGS.offset = 0.0


def test_a_kernel_sees_the_globals_that_it_and_its_callees_have_now(monkeypatch):
    assert apply(_affine, 1) == 2
    monkeypatch.setitem(globals(), "FACTOR", 3.0)
    assert apply(_affine, 1) == 3
    monkeypatch.setattr(SETTINGS, "offset", 0.5)
    assert apply(_affine, 1) == 3.5


def test_closures_are_told_apart_by_their_values():
    def adding(amount):
        @kernel
        def add(x: Float) -> Float:
            return x + amount

        return add

    assert [apply(adding(amount), 1) for amount in (1.0, 2.0, 1.0)] == [2, 3, 2]


def test_widths_have_entries_of_their_own():
    targets = (replace(current_target(), width=width) for width in (1, 8, 16))
    assert len({cache._cache_path([trace_paths], target) for target in targets}) == 3


def test_swapping_the_sampler_does_not_recompile_the_renderer(monkeypatch):
    tracer.render("cornell", "independent", 1, 1, size=(1, 1))
    asked, fetch = [], cache.machine_code
    built_in = {key: address for key, address in cache._loaded.items() if key[0].startswith("tracer.")}
    monkeypatch.setattr(cache, "_loaded", built_in)
    monkeypatch.setattr(
        cache, "machine_code", lambda kernel, target: asked.append(kernel.__name__) or fetch(kernel, target)
    )
    tracer.render("cornell", ROOT / "docs/examples/kronecker.py", 1, 1, size=(1, 1))
    assert asked == ["kronecker_sample"]


def test_a_cpu_without_avx512_picks_its_own_width(monkeypatch):
    from tracer.lanes import target

    for features, width in (
        ({"avx512f": True, "avx2": True}, 16),
        ({"avx512f": False, "avx2": True}, 8),
        ({"neon": True}, 4),
    ):
        monkeypatch.setattr(target.llvm, "get_host_cpu_features", lambda features=features: features)
        assert target._host_target.__wrapped__("", False).width == width


@pytest.mark.thorough
def test_the_kernel_compiles_for_arm():
    arm = Target("aarch64-unknown-linux-gnu", "generic", "+neon", 4, 8)
    assert ".4s" in arm.machine().emit_assembly(optimised_module(trace_paths, arm))
