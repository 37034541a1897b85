"""One pixel as a function of a path's random numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tracer.basics.errors import TracerError
from tracer.engine.renderer import Renderer
from tracer.engine.request import MAIN, RenderRequest
from tracer.engine.units import SAMPLE_BLOCK
from tracer.samplers import Sampler, SamplerLike, get_sampler
from tracer.samplers.base import randomise, raw_points
from tracer.samplers.layouts import SEQUENTIAL, Decision
from tracer.samplers.probes import given_points
from tracer.scene import Scene
from tracer.transport.dimensions import Effects, Sampling, places_in_use, sampling_for

LISTED_VERTICES = 16
Pixel = tuple[int, int]


def checked_pixel(pixel: Any, scene: Scene) -> Pixel:
    _, _, width, height = scene.film.window
    values = np.asarray(pixel, object)
    if values.shape != (2,) or not all(isinstance(value, int | np.integer) for value in values):
        raise TracerError(f"A pixel is two whole numbers, its column and its row; got {pixel!r}.")
    x, y = map(int, values)
    if not (0 <= x < width and 0 <= y < height):
        raise TracerError(
            f"The pixel {x},{y} lies outside the {'crop' if scene.film.crop else 'image'}, "
            f"which is {width}x{height}. Give its column and its row, counted from 0 at its top left."
        )
    return x, y


def places_of(scene: Scene, layout: str = SEQUENTIAL, vertices: int = LISTED_VERTICES) -> dict[Decision, int]:
    """The first dimension of each decision up to that vertex. There is always the film."""
    depth = min(scene.max_depth, vertices + 1) if scene.max_depth >= 0 else vertices + 1
    return places_in_use(layout, Effects.of(scene), max(depth, 1))


def columns_of(scene: Scene, sampler: Sampler, decisions: list[Decision]) -> list[int]:
    """Which of the sampler's dimensions drive these."""
    starts = places_of(scene, sampler.layout_in_use)
    return [starts[decision] + axis for decision in decisions for axis in range(decision.size)]


def points_in_pixels(
    scene: Scene,
    sampler: Sampler,
    spp: int,
    stream: tuple[int, int],
    pixels: list[Pixel],
    decisions: list[Decision],
) -> np.ndarray:
    """Those of a render's (seed, replicate), in the shape (pixels, spp, the decisions' dimensions)."""
    (left, top, _, _), (seed, replicate) = scene.film.window, stream
    columns, codes = columns_of(scene, sampler, decisions), [(y + top) << 16 | x + left for x, y in pixels]
    return raw_points(randomise(sampler, spp, seed, MAIN, replicate), spp, max(columns) + 1, codes)[
        ..., columns
    ]


class PixelIntegrand:
    """Call it on points of the unit cube. Its mean over the cube is the pixel."""

    def __init__(self, renderer: Renderer, pixel: Pixel) -> None:
        self._renderer, self.scene, self.pixel = renderer, renderer.scene, pixel
        self.decisions = list(places_of(self.scene))
        self.dimensions = [
            decision.name + suffix
            for decision in self.decisions
            for suffix in ((".x", ".y") if decision.size > 1 else ("",))
        ]
        """The name of each, in order."""

    def __repr__(self) -> str:
        return f"<Pixel {self.pixel} of {self.scene.name}, in {len(self.dimensions)} dimensions>"

    def _sources(self, points: np.ndarray) -> Iterator[tuple[Sampling, int]]:
        goes_on = not 0 <= self.scene.max_depth <= LISTED_VERTICES + 1
        for start in range(0, len(points), SAMPLE_BLOCK):
            block = points[start : start + SAMPLE_BLOCK]
            if not (block.min() >= 0 and block.max() <= 1):
                wrong = block[~((block >= 0) & (block <= 1))][0]
                raise TracerError(f"Every coordinate must lie between 0 and 1, but one is {wrong}.")
            yield sampling_for(self.scene, SEQUENTIAL, given_points(block, goes_on)), len(block)

    def __call__(self, u: Any) -> np.ndarray:
        """The light that each point's path brings, as red, green and blue.

        Parameters
        ----------
        u
            Points in [0, 1], with a coordinate for each of `dimensions` along the last axis.
        """
        points, size = np.asarray(u), len(self.dimensions)
        if points.dtype.kind not in "fiu" or points.shape[-1:] != (size,):
            raise TracerError(
                f"Expected numbers in the shape (n, {size}), a column for each of `dimensions`, "
                f"got {points.dtype} in {points.shape}."
            )
        if not points.size:
            return np.zeros((*points.shape[:-1], 3))
        position = np.array([self.pixel[1] * self._renderer.width + self.pixel[0]])
        values = self._renderer.each_sample(self._sources(points.reshape(-1, size)), position)
        return values.astype(float).reshape(*points.shape[:-1], 3)

    def points(self, sampler: SamplerLike | None, spp: int, seed: int = 0, replicate: int = 0) -> np.ndarray:
        """Those that a render gives this pixel, with their columns in the order of `dimensions`.

        Parameters
        ----------
        sampler, spp, seed
            As for `render`.
        replicate
            Counted from 0. The first is the render's `image`.
        """
        request = RenderRequest.checked(
            self.scene, sampler=get_sampler(sampler), spp=spp, replicates=replicate + 1, seed=seed
        )
        stream = request.seed, replicate
        return points_in_pixels(
            self.scene, request.sampler, request.spp, stream, [self.pixel], self.decisions
        )[0]
