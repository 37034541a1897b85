"""What a sampler is: a pure function from (seed, pixel, index, slot) to four numbers.

The design follows OpenQMC. Each decision on a path has a fixed slot, so a branch never shifts later
dimensions. A slot is two pairs; a sampler may stratify each pair alone or all four numbers together.
"""

import hashlib
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field

from tracer.basics.models import Model
from tracer.lanes import Bundle, Plugin, Record, UInt, Vec2, apply, digest_of, kernel, precompile
from tracer.samplers.hashing import GOLDEN, derive, mix
from tracer.samplers.layouts import PAIRED, SEQUENTIAL, checked_layout
from tracer.samplers.userfiles import UserFile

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
    pixel_seed: UInt = 0
    """Random bits that differ for each pixel and replicate, and are the same in every slot."""
    replicate_seed: UInt = 0
    """Random bits that all pixels and slots of a replicate share."""


class Sample(Record):
    """Four numbers in [0, 1)."""

    first: Vec2
    second: Vec2


class Fingerprint(NamedTuple):
    code: str
    """Of the spec, and of the file or function that a user's sampler is written in."""
    points: str | None
    """Of what a user's code makes, which may depend on other files, on globals or on the environment."""


def hash_of(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()


class Sampler(Model):
    """Subclass this with parameters as fields, and return a kernel and its data from `prepare`."""

    name: ClassVar[str]
    """A subclass does not inherit it: one that sets none goes by the name of its class."""
    summary: ClassVar[str] = ""
    best_counts: ClassVar[str] = "any"
    defined_in: ClassVar[UserFile | None] = None
    prepares_untimed: ClassVar[bool] = False

    layout: Annotated[str, AfterValidator(checked_layout)] | None = Field(
        None, description="paired, sequential, or a list such as film+lens+light1+bounce1"
    )

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        """Called once for each replicate.

        Parameters
        ----------
        count
            The samples per pixel.
        rng
            That replicate's generator, and the only source of randomness that may be used.
        """
        raise NotImplementedError

    def check_count(self, count: int) -> None:
        """Raise TracerError if a render with `count` samples per pixel makes no sense."""

    def running(self) -> AbstractContextManager[None]:
        """Surrounds each call to its own code."""
        return self.defined_in.running() if self.defined_in else nullcontext()

    def fingerprint(self, count: int) -> Fingerprint:
        """Changes whenever the points for `count` samples would."""
        file = self.defined_in
        if self.is_built_in:
            return Fingerprint(hash_of(self.spec.encode()), None)
        plugin = _prepared(self, count, np.random.default_rng(0))
        return Fingerprint(
            hash_of(self.spec.encode(), file.source if file else type(self).__name__.encode()),
            digest_of([plugin, sorted(file.helpers.items()) if file else []]),
        )

    def is_progressive(self, count: int) -> bool:
        """Whether these points are the first of those for any larger count of which that is true too."""
        return False

    def edition(self, count: int) -> int:
        """Raise it when the points for a count change, so that stored work is not continued with them.

        `permute` is in its second edition for four things. A user's kernel may call it at any count.
        """
        return 2 if count == 4 or not self.is_built_in else 1

    def nearest_count(self, count: float) -> int:
        """Among those that it can make."""
        return max(round(count), 1)

    @property
    def set_size(self) -> int | None:
        """The count that it was made for, if there is one."""
        return None

    @property
    def joint_dimensions(self) -> int:
        """How many dimensions one set of its points drives together. Later ones take fresh sets."""
        return DIMENSIONS_PER_SLOT

    @property
    def layout_in_use(self) -> str:
        """Points that outlast a slot get the order that papers assume."""
        return self.layout or (SEQUENTIAL if DIMENSIONS_PER_SLOT % self.joint_dimensions else PAIRED)

    @property
    def randomised(self) -> bool:
        """Whether replicates differ, so that there is a variance to measure."""
        return True

    @property
    def is_built_in(self) -> bool:
        return type(self).__module__.startswith("tracer.") and "name" in vars(type(self))

    @property
    def own_name(self) -> str:
        return str(vars(type(self)).get("name", type(self).__name__))

    @property
    def spec(self) -> str:
        """The name, and the parameters that are not at their defaults."""
        changed = sorted(self.model_dump(exclude_defaults=True).items(), key=lambda item: item[0] == "layout")
        options = ",".join(f"{key}={value}".lower() for key, value in changed)
        return f"{self.own_name}:{options}" if options else self.own_name


class ProgressiveSampler(Sampler):
    """One whose first points never depend on the count."""

    def is_progressive(self, count: int) -> bool:
        return True

    def edition(self, count: int) -> int:
        """In the first, the order of later sets or the last digits did depend on it."""
        return 2


class Count(Bundle):
    """The data of a sampler that needs no tables."""

    count: UInt


class Randomisation(Bundle):
    """A sampler with its random choices made, for one replicate."""

    generate: Plugin[Request, Sample]
    pixel_key: UInt
    slot_key: UInt


def _prepared(sampler: Sampler, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
    with sampler.running():
        plugin = sampler.prepare(count, rng)
        if not isinstance(plugin, Plugin):
            raise TypeError("prepare must return Plugin(a function marked @kernel, its data)")
        precompile(plugin.kernel)
    return plugin


def randomise(sampler: Sampler, count: int, seed: int, *stream: int) -> Randomisation:
    """`stream` names the replicate. SeedSequence keeps neighbouring seeds and streams unrelated."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))
    pixel_key, slot_key = rng.integers(1 << 32, size=2)
    return Randomisation(_prepared(sampler, count, rng), pixel_key, slot_key)


@kernel
def pair_by_pair(generate: Any, data: Any, request: Request) -> Sample:
    """Fill both pairs independently with `generate(data, index, seed) -> Vec2`."""
    return Sample(
        generate(data, request.index, request.seed), generate(data, request.index, derive(request.seed, 99))
    )


@kernel
def seed_of_slot(pixel_seed: UInt, replicate_seed: UInt, slot: UInt) -> UInt:
    return mix(pixel_seed + mix(replicate_seed + GOLDEN * slot))


@kernel
def draw(sampler: Randomisation, pixel: UInt, index: UInt, slot: UInt) -> Sample:
    pixel_seed = mix(pixel ^ sampler.pixel_key)
    seed = seed_of_slot(pixel_seed, sampler.slot_key, slot)
    return sampler.generate(Request(index, seed, slot, pixel, pixel_seed, sampler.slot_key))


def raw_points(
    sampler: Randomisation, count: int, dimensions: int, pixels: Any = 0, first_slot: int = 0
) -> np.ndarray:
    """The very numbers that the renderer would get, with the shape (*pixels.shape, count, dimensions)."""
    slots = range(first_slot, first_slot - (-dimensions // DIMENSIONS_PER_SLOT))
    samples = (apply(draw, sampler, np.asarray(pixels)[..., None], np.arange(count), slot) for slot in slots)
    parts = [part for u in samples for part in (u.first.x, u.first.y, u.second.x, u.second.y)]
    return np.stack(parts[:dimensions], axis=-1)
