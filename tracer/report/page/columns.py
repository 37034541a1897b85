"""Tables as `shared/tables.js` takes them: every column says what it is, and which end of it is best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tracer.analysis.intervals import Estimate
from tracer.report.tables import Cell

Term = tuple[str, str]


@dataclass(frozen=True)
class PageColumn:
    heading: str
    definition: str = ""
    more_is_better: bool = False


@dataclass(frozen=True)
class PageRow:
    cells: Sequence[Cell]
    sampler: str | None = None
    level: int = 0
    """Sorting keeps the rows of a level together."""
    absence: str | None = None
    """Why the remaining cells are missing."""


def plotted(estimate: Estimate) -> list[float | None] | None:
    """Its value and ends as far as a logarithmic axis can show them, and whether it is reliable."""
    parts = (estimate.value, estimate.low, estimate.high)
    value, low, high = (float(f"{part:.5g}") if 0 < part < math.inf else None for part in parts)
    return [value, low, high, int(estimate.reliable)] if value else None


def _key(cell: Cell) -> float | str | None:
    return cell.key if cell.key is None or isinstance(cell.key, str) else float(cell.key)


def _described(column: PageColumn, cells: list[Cell]) -> dict[str, Any]:
    is_words = any(isinstance(cell.key, str) for cell in cells)
    return {
        "heading": column.heading,
        "definition": column.definition,
        "bestSign": -1 if column.more_is_better else 1,
        "isWords": is_words,
        "hasMargins": not is_words and any(" ±" in cell.text or " [" in cell.text for cell in cells),
    }


def page_table(
    title: str, columns: Sequence[PageColumn], rows: Sequence[PageRow], marks: Sequence[Term] = ()
) -> dict[str, Any]:
    return {
        "title": title,
        "marks": marks,
        "columns": [
            _described(column, [row.cells[n] for row in rows if n < len(row.cells)])
            for n, column in enumerate(columns)
        ],
        "rows": [
            {
                "sampler": row.sampler,
                "level": row.level,
                "absence": row.absence,
                "cells": [[cell.text, _key(cell)] for cell in row.cells],
            }
            for row in rows
        ],
    }
