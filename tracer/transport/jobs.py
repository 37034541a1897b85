"""What a launch is asked to trace, and how its paths add up to pixels."""

import numpy as np

from tracer.lanes import Bundle, Color, Double, Int, Record, Table, UInt, is_finite, kernel

Layers = dict[str, np.ndarray]
"""What is gathered for each pixel, by name. Each has a column for red, green and blue."""
IMAGE = "image"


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

    def layers(self, rows: slice) -> Layers:
        return {IMAGE: self.sums.array[rows].view(float).reshape(-1, 3)}


@kernel
def pixel_and_index(job: Job, number: Int) -> tuple[UInt, Int]:
    place = number // job.samples
    return job.pixels[place], job.first_sample + number - place * job.samples


@kernel
def add_to_pixel(job: Job, place: int, radiance: Table[Deposit], start: int, end: int) -> None:
    """In the order of the samples, so that the sum does not depend on how they were traced."""
    total = job.sums[place]
    for path in range(start, end):
        light = radiance[path].light
        if is_finite(light.x + light.y + light.z):
            total = Sum(total.red + light.x, total.green + light.y, total.blue + light.z)
        else:
            job.non_finite[place] += 1
    job.sums[place] = total
