"""The counts of a study: single ones, and ranges of which only a ladder is rendered one by one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tracer.basics.errors import TracerError
from tracer.basics.models import listed
from tracer.engine.units import SAMPLE_BLOCK

CountsLike = int | str | range | Sequence[int | str | range]


def _parts(given: Any) -> Iterator[Any]:
    if isinstance(given, range) and given.step == 1:
        yield given
    elif isinstance(given, str):
        for word in re.split(r"[\s,]+", re.sub(r"\s*(-|–|\.\.)\s*", "-", given).strip(", ")):
            if not (match := re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", word)):
                raise TracerError(f"--spp {given}: expected something like --spp 4,16,64 or --spp 1-256.")
            yield range(int(match[1]), int(match[2]) + 1) if match[2] else int(match[1])
    else:
        for part in listed(given):
            yield from _parts(part) if isinstance(part, str | range) else [part]


@dataclass(frozen=True)
class Counts:
    single: list[int]
    ranges: list[range]

    @staticmethod
    def of(given: CountsLike) -> "Counts":
        parts = list(_parts(given))
        ranges = [part for part in parts if isinstance(part, range)]
        for span in ranges:
            if not 1 <= span.start < span.stop <= SAMPLE_BLOCK + 1:
                raise TracerError(
                    f"--spp {span.start}-{span.stop - 1}: a range must rise, "
                    f"from 1 or more to at most {SAMPLE_BLOCK}."
                )
        return Counts([part for part in parts if not isinstance(part, range)], ranges)

    @property
    def in_ranges(self) -> list[int]:
        return sorted({count for span in self.ranges for count in span})

    def ladder(self, ratio: int = 2) -> list[int]:
        """The single counts, the ends of each range, and the powers of `ratio` in it."""
        powers = [ratio**exponent for exponent in range(SAMPLE_BLOCK.bit_length())]
        rungs = (count for span in self.ranges for count in (span[0], span[-1], *powers) if count in span)
        return sorted({*self.single, *rungs})
