"""Compiled code: when it is reused, and which machines it can be made for."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

from conftest import ROOT

import tracer
from tracer.lanes import Target, cache, current_target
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


def test_every_file_with_a_kernel_is_in_the_stamp():
    sources = {path: path.read_text("utf-8") for path in cache.PACKAGE.rglob("*.py")}
    with_kernels = {path for path, text in sources.items() if "\n@kernel" in text or "\n@routine" in text}
    assert len(with_kernels) > 30
    assert all("tracer.lanes" in sources[path] for path in with_kernels)


def test_widths_have_entries_of_their_own():
    targets = (replace(current_target(), width=width) for width in (1, 8, 16))
    assert len({cache._cache_path([trace_paths], target) for target in targets}) == 3


def test_swapping_the_sampler_does_not_recompile_the_renderer(monkeypatch):
    tracer.render("cornell", "independent", 1, 1, size=(1, 1))
    asked, fetch = [], cache.machine_code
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


def test_the_kernel_compiles_for_arm():
    arm = Target("aarch64-unknown-linux-gnu", "generic", "+neon", 4, 8)
    assert ".4s" in arm.machine().emit_assembly(optimised_module(trace_paths, arm))
