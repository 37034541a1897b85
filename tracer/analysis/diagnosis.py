"""All that `explain` finds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracer.analysis.findings import SceneFindings
from tracer.analysis.shares import ShareMaps, Shares
from tracer.samplers.layouts import Decision


@dataclass(frozen=True)
class Portraits:
    """What is shown of some pixels. The first axis of each array is the pixel."""

    pixels: list[tuple[int, int]]
    shares: list[Shares]
    decisions: list[Decision]
    pictures: np.ndarray
    """The mean of capped f over all other dimensions, as (pixels, decisions, rows upwards, columns, 3).

    For a decision of one number, all rows are the same.
    """
    means: np.ndarray
    """The pixels' values, with no cap."""
    points: dict[tuple[str, int], np.ndarray]
    """For each sampler and count, those of the first replicate, as (pixels, count, decisions, 2).

    A single number is there twice.
    """
    estimates: dict[tuple[str, int], np.ndarray]
    """The grey of many replicates, as (pixels, replicates)."""

    @cached_property
    def capped_means(self) -> np.ndarray:
        return np.asarray(self.pictures.mean(axis=(1, 2, 3)))


@dataclass(frozen=True)
class Diagnosis:
    study: SceneFindings
    shares: Shares
    maps: ShareMaps
    chosen: Portraits
    grid: Portraits

    @property
    def spp(self) -> int:
        return self.study.shown_level
