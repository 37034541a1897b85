"""What users' own points have in common, whether a function or a file supplies them."""

import logging
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from tracer.basics.errors import TracerError
from tracer.samplers.bank import cells_of, to_fixed
from tracer.samplers.base import Sampler
from tracer.samplers.digits import digit_count, is_prime
from tracer.samplers.padding import Movement

MAX_BANK_BYTES = 1 << 30
LARGEST_BASE = 251
USUAL_BASES = (2, 3, 5, 7, 11, 13)
log = logging.getLogger(__name__)


class BadPoints(TracerError):
    """What a function returns is wrong, whatever the count."""


class OutOfRange(BadPoints):
    """Points lie outside the unit cube."""


def checked_points(points: np.ndarray, label: str) -> np.ndarray:
    """As 32-bit fractions."""
    inside = (points >= 0) & (points < 1)
    if not inside.all():
        raise OutOfRange(
            f"{label}: every coordinate must be at least 0 and below 1, but one is {points[~inside][0]}."
        )
    return to_fixed(points)


def checked_base(base: int) -> int:
    if base > LARGEST_BASE or not is_prime(base):
        raise ValueError(f"expected a prime base up to {LARGEST_BASE}, such as 2, 3 or 5, got {base}")
    return base


PrimeBase = Annotated[int, AfterValidator(checked_base)]


class Imported(Sampler):
    """Points from outside, which tracer pads and randomises."""

    label: str = Field(exclude=True)

    @property
    def own_name(self) -> str:
        return self.label


def _depth_in_base(points: np.ndarray, base: int) -> int:
    """The most leading points that are a power of the base, if they fill as many strata along every axis."""
    count = base ** (digit_count(len(points), base) - 1)
    cells = np.sort(cells_of(points[:count], count), axis=0)
    return count if (cells == np.arange(count)[:, None]).all() else 0


class OwnPoints(Imported):
    randomize: Movement = Field("none", description="move each pixel's points: shift, xor or owen")
    base: PrimeBase | None = Field(None, description="of a net, for owen: 2")

    @model_validator(mode="after")
    def _xor_is_binary(self) -> Self:
        if self.randomize == "xor" and self.base not in (None, 2):
            raise ValueError(
                f"xor works in base 2, and would ruin a net in base {self.base}. Use randomize=owen"
            )
        return self

    def warn_of_another_base(self, points: np.ndarray) -> None:
        """`points` is one set."""
        used = self.base or 2
        if self.randomize in ("xor", "owen"):
            depths = {base: _depth_in_base(points, base) for base in (used, *USUAL_BASES)}
            if (best := max(depths, key=lambda base: depths[base])) != used and depths[best] > 2:
                log.warning(
                    f"{self.label}: its points are stratified in base {best}, which scrambling in "
                    f"base {used} spoils. Use :randomize=owen,base={best}."
                )
