"""Jittered sampling (Cook 1986) for any count: rows of cells, each row as tall as its share of the cells."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator

from tracer.lanes import Bundle, Plugin, UInt, Vec2, kernel, select, to_float, to_int
from tracer.samplers.base import Request, Sample, Sampler, pair_by_pair
from tracer.samplers.hashing import below_one, derive, jitter, permute

MAX_STRATA = 1 << 30


class Grid(Bundle):
    count: UInt
    cells: UInt
    columns: UInt
    long_cells: UInt
    """The cells in the first rows, which have one column more."""


@kernel
def _jittered(grid: Grid, index: UInt, seed: UInt) -> Vec2:
    cell = permute(index, grid.count, seed)
    if grid.cells != grid.count:
        # Dealing the cells out in a random order gives any leftover samples to random cells.
        cell = permute(to_int(cell) % to_int(grid.cells), grid.cells, derive(seed, 1))
    is_long = cell < grid.long_cells
    columns = grid.columns + is_long
    column = to_int(select(is_long, cell, cell - grid.long_cells)) % to_int(columns)
    within = jitter(~seed, index)
    return below_one(
        Vec2((column + within.x) / columns, (to_float(cell - column) + within.y * columns) / grid.cells)
    )


@kernel
def stratified_sample(grid: Grid, request: Request) -> Sample:
    return pair_by_pair(_jittered, grid, request)


def _strata(given: Any) -> Any:
    if given in ("all", "sqrt"):
        return given
    if not str(given).isdecimal() or not 1 <= int(given) <= MAX_STRATA:
        raise ValueError(f"expected a whole number of cells from 1 up, or sqrt, or all; got {given!r}")
    return int(given)


class Stratified(Sampler):
    name = "stratified"
    summary = "Jittered samples in equal cells"
    best_counts = "squares"

    strata: Annotated[int | Literal["all", "sqrt"], PlainValidator(_strata)] = Field(
        "all", description="number of cells: all (one sample in each), sqrt (about √N), or a number"
    )

    def _cells(self, count: int) -> int:
        named = {"all": count, "sqrt": round(math.sqrt(count))}
        return named[self.strata] if isinstance(self.strata, str) else self.strata

    def edition(self, count: int) -> int:
        return max(map(super().edition, (count, self._cells(count))))

    @property
    def joint_dimensions(self) -> int:
        return 2

    def prepare(self, count: int, rng: np.random.Generator) -> Plugin[Request, Sample]:
        cells = self._cells(count)
        columns, long_rows = divmod(cells, round(math.sqrt(cells)))
        return Plugin(stratified_sample, Grid(count, cells, columns, long_rows * (columns + 1)))
