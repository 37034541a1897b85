"""What a launch is asked to trace, and how its paths add up to pixels."""

from typing import NamedTuple

import numpy as np

from tracer.lanes import (
    Bundle,
    Color,
    Double,
    Float,
    Int,
    Record,
    Table,
    UInt,
    clamp,
    is_finite,
    kernel,
    select,
    to_double,
)

Layers = dict[str, np.ndarray]
"""What is gathered for each pixel, by name. Each has a column for red, green and blue."""
IMAGE, CAPPED, SQUARES, SPREAD = "image", "capped", "squares", "spread"
"""The samples; the samples held within a cap; the squares of those; and their variance within the pixel."""
EACH = "each"
"""The samples one by one, with a row for each."""


class Wanted(NamedTuple):
    """What is gathered besides the image."""

    cap: float | None = None
    each_sample: bool = False


class Deposit(Record):
    light: Color
    number: Int
    """Of the path that found it."""


class Sum(Record):
    """In double precision, so that no sample count makes it drift."""

    red: Double
    green: Double
    blue: Double


class Job(Bundle):
    """The same range of samples for each of some pixels. Its paths are numbered pixel by pixel."""

    pixels: Table[UInt]
    first_sample: Int
    samples: Int
    sums: Table[Sum]
    non_finite: Table[Int]
    """For each pixel, how many samples were left out of its sum."""
    cap: Float
    capped: Table[Sum]
    squares: Table[Sum]
    """These two serve to measure variance, and never reach an image. They are empty unless there is a cap."""
    each: Table[Color]
    """Empty unless every sample is wanted."""

    def layers(self, rows: slice) -> Layers:
        """The sums of some pixels."""
        if len(self.each):
            return {EACH: self.each.array.view(np.float32).reshape(len(self.pixels), -1)[rows].reshape(-1, 3)}
        tables = {IMAGE: self.sums, CAPPED: self.capped, SQUARES: self.squares}
        return {
            name: table.array[rows].view(float).reshape(-1, 3) for name, table in tables.items() if len(table)
        }


def means_of(sums: Layers, count: int) -> Layers:
    """The spread is taken here, while the sums still have the digits that it needs."""
    means = {name: layer * (1 / count) for name, layer in sums.items()}
    if SQUARES in means:
        means[SPREAD] = means.pop(SQUARES) - np.square(means[CAPPED])
    return means


@kernel
def pixel_and_index(job: Job, number: Int) -> tuple[UInt, Int]:
    place = number // job.samples
    return job.pixels[place], job.first_sample + number - place * job.samples


@kernel
def _plus(total: Sum, red: Double, green: Double, blue: Double) -> Sum:
    return Sum(total.red + red, total.green + green, total.blue + blue)


@kernel
def add_to_pixel(job: Job, place: int, radiance: Table[Deposit], start: int, end: int) -> None:
    """In the order of the samples, so that the sums do not depend on how they were traced."""
    has_cap, cap = len(job.capped) > 0, job.cap
    row = place if has_cap else 0
    total, capped, squares = job.sums[place], job.capped[row], job.squares[row]
    for path in range(start, end):
        light = radiance[path].light
        if not is_finite(light.x + light.y + light.z):
            job.non_finite[place] += 1
            continue
        total = _plus(total, light.x, light.y, light.z)
        if has_cap:
            held = clamp(light, -cap, cap)
            red, green, blue = to_double(held.x), to_double(held.y), to_double(held.z)
            capped = _plus(capped, red, green, blue)
            squares = _plus(squares, red * red, green * green, blue * blue)
    job.sums[place] = total
    if has_cap:
        job.capped[place], job.squares[place] = capped, squares


@kernel
def keep_samples(job: Job, first: int, radiance: Table[Deposit], start: int, end: int) -> None:
    """`radiance` begins with the job's path number `first`."""
    for path in range(start, end if len(job.each) > 0 else start):
        light = radiance[path].light
        job.each[first + path] = select(is_finite(light.x + light.y + light.z), light, 0.0)
