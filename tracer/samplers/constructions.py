"""Lattices and digital nets that are given by their generators, as published ones are."""

import logging
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tracer.basics.errors import TracerError
from tracer.lanes import Plugin, Table, UInt
from tracer.samplers.bank import FEWEST_SETS, bank_plugin, scrambled_sets, to_fixed
from tracer.samplers.base import Fingerprint, Request, Sample, hash_of
from tracer.samplers.custom import MAX_BANK_BYTES, Imported, PrimeBase
from tracer.samplers.digits import digit_count
from tracer.samplers.kronecker import Stepping, stepping_sample
from tracer.samplers.lattice import TENT_HELP, Steps, steps_of
from tracer.samplers.nets import Net, columns_of, fractions_of, net_sample
from tracer.samplers.padding import (
    DIMENSIONS_HELP,
    ENDLESS,
    MOVEMENTS,
    Dimensions,
    Movement,
    Padding,
    padding_for,
)

log = logging.getLogger(__name__)


class Construction(Imported):
    generators: np.ndarray = Field(exclude=True, repr=False)
    """One for each dimension."""
    dimensions: Dimensions | None = Field(None, description=f"{DIMENSIONS_HELP}: all")
    randomize: str

    @model_validator(mode="after")
    def _enough_generators(self) -> Self:
        if self.joint_dimensions > len(self.generators):
            raise ValueError(
                f"it has {len(self.generators)} dimensions, not {self.dimensions}. Lower dimensions="
            )
        return self

    @property
    def most_points(self) -> int:
        raise NotImplementedError

    @property
    def joint_dimensions(self) -> int:
        return self.dimensions or len(self.generators)

    @property
    def randomised(self) -> bool:
        return self.randomize != "none"

    def is_progressive(self, count: int) -> bool:
        return True

    def nearest_count(self, count: float) -> int:
        return min(super().nearest_count(count), self.most_points)

    def check_count(self, count: int) -> None:
        if count > self.most_points:
            raise TracerError(f"{self.label}: it makes at most {self.most_points:,} points. Lower --spp.")

    def fingerprint(self, count: int) -> Fingerprint:
        settings = f"{self.spec} {self.most_points} {self.generators.shape}"
        return Fingerprint(hash_of(settings.encode(), self.generators.tobytes()), None)

    def _padding(self, count: int, base: int = 2) -> Padding:
        sets = ENDLESS if self.randomised else 1
        return padding_for(self.joint_dimensions, count, self.is_progressive(count), sets, base=base)


class GivenLattice(Construction):
    """With a power of two as its modulus it is taken as embedded, and so as a sequence."""

    modulus: int = Field(exclude=True)
    randomize: Literal["shift", "none"] = Field(
        "shift", description="shift or none; scrambling ruins a lattice"
    )
    tent: bool = Field(False, description=TENT_HELP)

    @property
    def most_points(self) -> int:
        return self.modulus

    @property
    def set_size(self) -> int | None:
        return self.modulus if self.modulus.bit_count() > 1 else None

    def is_progressive(self, count: int) -> bool:
        return not self.set_size

    def nearest_count(self, count: float) -> int:
        return self.set_size or super().nearest_count(count)

    def check_count(self, count: int) -> None:
        if self.set_size not in (None, count):
            raise TracerError(
                f"{self.label}: it is a lattice of exactly {self.modulus} points. Pass --spp {self.modulus}."
            )
        super().check_count(count)

    @cached_property
    def _steps(self) -> Steps:
        return steps_of(self.generators[: self.joint_dimensions].tolist(), self.modulus, self.tent)

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        bits = 0 if self.set_size else digit_count(self.modulus - 1, 2)
        return Plugin(stepping_sample, Stepping(self._steps, self._padding(count), self.randomised, bits))


def _cells(matrices: np.ndarray, base: int, count: int) -> np.ndarray:
    """The first points, as integers with a digit for each row of the matrices."""
    _, rows, columns = matrices.shape
    index, places = (
        np.arange(count)[:, None] // base ** np.arange(columns) % base,
        base ** np.arange(rows)[::-1],
    )
    return np.stack([index @ matrix.T % base @ places for matrix in matrices], axis=-1)


class GivenNet(Construction):
    """Its generators are matrices of digits: row i times the index's digits gives digit i of a coordinate."""

    stated_base: int | None = Field(exclude=True)
    base: PrimeBase | None = Field(None, description="of its digits, where the file does not say")
    randomize: Movement = Field("owen", description="owen (in its own base), xor, shift or none")

    @model_validator(mode="after")
    def _base_fits(self) -> Self:
        largest = int(self.generators.max())
        if self.stated_base and self.base not in (None, self.stated_base):
            raise ValueError(
                f"the file says that its base is {self.stated_base}, not {self.base}. Leave out base="
            )
        if largest >= self.net_base:
            remedy = f"base={largest + 1}"
            if self.base:
                raise ValueError(
                    f"it has the digit {largest}, so its base cannot be {self.base}. Try :{remedy}"
                )
            raise ValueError(
                f"the file does not name its base, and has digits up to {largest}. Add it, as :{remedy}"
            )
        if self.randomize == "xor" and self.net_base != 2:
            raise ValueError(
                f"xor works in base 2, and would ruin a net in base {self.net_base}. Leave it out"
            )
        if not self.stated_base and not self.base:
            log.warning(
                f"{self.label} does not name its base. Its digits are 0 and 1, so 2 is taken. "
                "Add :base=2 to confirm that."
            )
        elif not self.stated_base and largest + 1 < self.net_base:
            log.warning(f"{self.label}: its digits go up to {largest} only. Is its base really {self.base}?")
        return self

    @property
    def net_base(self) -> int:
        return self.stated_base or self.base or 2

    @property
    def most_points(self) -> int:
        base, columns = self.net_base, self.generators.shape[2]
        # Outside base 2 the points are tabulated.
        limit = ENDLESS if base == 2 else MAX_BANK_BYTES // (16 * FEWEST_SETS * self.joint_dimensions)
        return int(base ** min(columns, digit_count(limit, base) - 1))

    @cached_property
    def _columns(self) -> Table[UInt]:
        return columns_of(fractions_of(self.generators[: self.joint_dimensions]))

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        base, padding = self.net_base, self._padding(count, self.net_base)
        if base == 2:
            return Plugin(net_sample, Net(self._columns, padding, MOVEMENTS[self.randomize]))
        matrices = self.generators[
            : self.joint_dimensions, : digit_count(ENDLESS, base) - 1, : padding.digits
        ]
        cells, digits = _cells(matrices, base, padding.length)[None], matrices.shape[1]
        if self.randomize == "owen":
            return bank_plugin(scrambled_sets(cells, base, digits, rng), count, "none", rng, True, base)
        return bank_plugin(to_fixed(cells / base**digits), count, self.randomize, rng, True, base)
