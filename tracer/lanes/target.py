"""The machine that kernels are compiled for."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from tracer.basics.errors import TracerError
from tracer.lanes.switches import Switch

MAX_LANES = 16
WIDTHS = ("1", "4", "8", str(MAX_LANES))
AVX2_FEATURES = ("avx2", "fma", "bmi", "bmi2", "lzcnt", "popcnt")


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    width: int
    """Paths per batch."""
    node_width: int
    """Children per BVH node, and triangles per leaf."""
    linked: bool = False
    """Whether plugins are built into their caller, instead of being called through pointers."""
    switches: tuple[str, ...] = ()
    """The names of those that are on."""

    def with_switches(self, switches: Iterable[Switch]) -> "Target":
        return replace(self, switches=tuple(sorted(switch.name for switch in switches)))

    @property
    def is_gpu(self) -> bool:
        return self.triple.startswith("nvptx")

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    def machine(self) -> Any:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu,
            features=self.features,
            opt=3,
            codemodel="default" if self.is_gpu else "jitdefault",
            jit=not self.is_gpu,
        )


CUDA = Target("nvptx64-nvidia-cuda", "sm_75", "+ptx70", width=1, node_width=4, linked=True)
"""The driver translates this PTX for any later GPU."""


def current_target() -> Target:
    """This CPU at its natural width. TRACER_LANES sets another width; TRACER_AVX2=1 leaves out AVX-512."""
    return _host_target(os.environ.get("TRACER_LANES", ""), os.environ.get("TRACER_AVX2") == "1")


@cache
def _host_target(width: str, avx2_only: bool) -> Target:
    if width and width not in WIDTHS:
        raise TracerError(f"TRACER_LANES is {width!r}. Set it to one of {', '.join(WIDTHS)}, or unset it.")
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features()
    if avx2_only and features.get("avx2"):
        cpu, features = "x86-64-v3", dict.fromkeys(AVX2_FEATURES, True)
    natural = 16 if features.get("avx512f") else 8 if features.get("avx2") else 4
    flags = ",".join(("+" if present else "-") + name for name, present in sorted(features.items()))
    return Target(llvm.get_process_triple(), cpu, flags, int(width or natural), max(natural, 8))
