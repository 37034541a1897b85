"""What a sampler is: a pure function from (seed, pixel, index, slot) to four numbers.

The design follows OpenQMC. Each decision on a path has a fixed slot, so a branch never shifts later
dimensions. A slot is two pairs; a sampler may stratify each pair alone or all four numbers together.
"""

import hashlib
import os
from contextlib import nullcontext
from typing import Any, ClassVar

import numpy as np

from tracer.lanes import Bundle, Kernel, Plugin, Record, UInt, Vec2, apply, kernel, precompile
from tracer.samplers.hashing import GOLDEN, derive, mix
from tracer.samplers.userfiles import source_of, users_code
from tracer.scene.base import Model

DIMENSIONS_PER_SLOT = 4


class Request(Record):
    index: UInt
    """Which of the pixel's samples, from 0."""
    seed: UInt
    """Random bits that differ for each pixel, slot and replicate."""
    slot: UInt
    """The same in all lanes."""
    pixel: UInt
    """x in the low 16 bits and y in the high 16."""


class Sample(Record):
    """Four numbers in [0, 1)."""

    first: Vec2
    second: Vec2


class Sampler(Model):
    """Subclass this with parameters as fields, and return a kernel and its data from `prepare`."""

    name: ClassVar[str]
    summary: ClassVar[str] = ""
    best_counts: ClassVar[str] = "any"
    users_file: ClassVar[str] = ""
    prepares_untimed: ClassVar[bool] = False

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        """Called once for each replicate, with the samples per pixel and that replicate's generator."""
        raise NotImplementedError

    def check_count(self, count: int) -> None:
        """Raise TracerError if a render with this many samples per pixel makes no sense."""

    def fingerprint(self, count: int) -> str:
        """Changes whenever the points would."""
        is_built_in = type(self).__module__.startswith("tracer.")
        source = b"" if is_built_in else source_of(type(self).prepare) or os.urandom(16)
        return hashlib.sha256(self.spec.encode() + source).hexdigest()

    @property
    def count_step(self) -> int:
        """Counts must be multiples of this."""
        return 1

    @property
    def randomised(self) -> bool:
        """Whether replicates differ, so that there is a variance to measure."""
        return True

    @property
    def spec(self) -> str:
        """The name, and the parameters that are not at their defaults."""
        changed = self.model_dump(exclude_defaults=True)
        return (
            self.name
            + ":" * bool(changed)
            + ",".join(f"{key}={value}".lower() for key, value in changed.items())
        )


class Count(Bundle):
    """The data of a sampler that needs no tables."""

    count: UInt


class Replicate(Bundle):
    """One randomisation of a sampler."""

    generate: Plugin[Request, Sample]
    pixel_key: UInt
    slot_key: UInt


def randomise(sampler: Sampler, count: int, seed: int, *stream: int) -> Replicate:
    """`stream` names the replicate. SeedSequence keeps neighbouring seeds and streams unrelated."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
    pixel_key, slot_key = rng.integers(1 << 32, size=2)
    with users_code(sampler.users_file) if sampler.users_file else nullcontext():
        plugin = sampler.prepare(count, rng)
        if not isinstance(plugin, Plugin) or not isinstance(plugin.kernel, Kernel):
            raise TypeError("prepare must return Plugin(a function marked @kernel, its data)")
        precompile(plugin.kernel)
    return Replicate(plugin, pixel_key, slot_key)


@kernel
def pair_by_pair(generate: Any, data: Any, request: Request) -> Sample:
    """Fill both pairs independently with `generate(data, index, seed) -> Vec2`."""
    return Sample(
        generate(data, request.index, request.seed), generate(data, request.index, derive(request.seed, 99))
    )


@kernel
def draw(replicate: Replicate, pixel: UInt, index: UInt, slot: UInt) -> Sample:
    seed = mix(mix(pixel ^ replicate.pixel_key) + mix(replicate.slot_key + GOLDEN * slot))
    return replicate.generate(Request(index, seed, slot, pixel))


def raw_points(
    replicate: Replicate, count: int, dimensions: int, pixels: Any = 0, first_slot: int = 0
) -> np.ndarray:
    """The very numbers that the renderer would get, with the shape (*pixels.shape, count, dimensions)."""
    slots = range(first_slot, first_slot - (-dimensions // DIMENSIONS_PER_SLOT))
    samples = (
        apply(draw, replicate, np.asarray(pixels)[..., None], np.arange(count), slot) for slot in slots
    )
    parts = [part for u in samples for part in (u.first.x, u.first.y, u.second.x, u.second.y)]
    return np.stack(parts[:dimensions], axis=-1)
