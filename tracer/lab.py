"""`tracer.points`, `tracer.integrate` and `tracer.check_sampler`: samplers on their own, with no scene."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from tracer.analysis import conformance
from tracer.analysis.integrands import Convergence, Neyman, converge, integrands
from tracer.analysis.pointsets import PointReport, examine
from tracer.engine.settings import listed
from tracer.errors import TracerError, suggest
from tracer.files import atomic, slug, write_text
from tracer.report.curves import integration_figure
from tracer.report.page import notebook_view
from tracer.report.scatter import points_figure, points_table
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import Cell, Table, measured
from tracer.samplers import Sampler, SamplerLike, get_sampler
from tracer.samplers.custom import FEWEST_SETS, FunctionSampler
from tracer.scene.base import Model
from tracer.scene.problems import validated

DEFAULT_POINTS = 256
DEFAULT_COUNTS = (16, 64, 256, 1024, 4096)
DEFAULT_INTEGRANDS = ("disk", "step", "gaussian", "product")
CHECK_COUNTS = (1, 7, 64)
MAX_DIMENSIONS = 256
Dimension = Annotated[int, Field(ge=0, lt=MAX_DIMENSIONS)]


class _PointSettings(Model):
    count: int = Field(ge=1, le=1 << 14)
    projections: list[tuple[Dimension, Dimension]] = Field(min_length=1, max_length=12)
    dimensions: int = Field(ge=2, le=MAX_DIMENSIONS)
    seed: int = Field(ge=0)


class _IntegralSettings(Model):
    counts: list[Annotated[int, Field(ge=1, le=1 << 18)]] = Field(min_length=1)
    dimensions: int = Field(ge=2, le=64)
    functions: list[str] = Field(min_length=1)
    trials: int = Field(ge=48)
    seed: int = Field(ge=0)


def _sampler(spec: SamplerLike) -> Sampler:
    """Only a few pixels are looked at here, so a small bank serves."""
    sampler = get_sampler(spec)
    return (
        sampler.model_copy(update={"most_sets": FEWEST_SETS})
        if isinstance(sampler, FunctionSampler)
        else sampler
    )


def _specs(given: SamplerLike | Sequence[SamplerLike]) -> list[SamplerLike]:
    specs = listed(given)
    if not specs:
        raise TracerError("Name at least one sampler. `tracer samplers` lists them.")
    return specs


@dataclass(frozen=True, repr=False)
class PointStudy:
    reports: list[PointReport]
    projections: list[tuple[int, int]]

    def table(self) -> Table:
        return points_table(self.reports)

    def save(self, path: str | Path, measures: bool = True) -> None:
        """Without `measures`, the figure holds the points alone."""
        save_figure(points_figure(self.reports, self.projections, measures), Path(path))

    def export(self, path: str | Path) -> list[Path]:
        """The points, as .npy or as text. With several samplers, each one's name joins the file's."""
        path, written = Path(path), []
        for report in self.reports:
            written.append(
                path.with_stem(f"{path.stem}-{slug(report.sampler)}") if len(self.reports) > 1 else path
            )
            if path.suffix.lower() == ".npy":
                with atomic(written[-1]) as scratch, scratch.open("wb") as file:
                    np.save(file, report.points)
            else:
                np.savetxt(
                    text := io.StringIO(),
                    report.points,
                    "%.17g",
                    "," if path.suffix.lower() == ".csv" else " ",
                )
                write_text(written[-1], text.getvalue())
        return written

    def _repr_html_(self) -> str:
        return notebook_view([self.table()], [png_bytes(points_figure(self.reports, self.projections))])


def points(
    samplers: SamplerLike | Sequence[SamplerLike],
    count: int | None = None,
    projections: Sequence[tuple[int, int]] = ((0, 1),),
    *,
    dimensions: int = 2,
    seed: int = 0,
) -> PointStudy:
    """The points that the renderer would use for one pixel, with their spectrum and discrepancy.

    Dimensions count from 0, and the measures are of the first projection. `dimensions` asks for more
    coordinates than the projections need.
    """
    chosen = list(map(_sampler, _specs(samplers)))
    sizes = {sampler.count_step for sampler in chosen} - {1}
    if count is None:
        count = min(sizes, default=DEFAULT_POINTS)
    if sizes - {count}:
        raise TracerError(f"The given sets have {max(sizes - {count})} points, not {count}. Leave out -n.")
    given = {"count": count, "projections": list(projections), "dimensions": dimensions, "seed": seed}
    settings = validated(_PointSettings, given)
    dimensions = max(settings.dimensions, 1 + max(map(max, settings.projections)))
    reports = [examine(s, settings.count, dimensions, settings.projections[0], seed) for s in chosen]
    return PointStudy(reports, settings.projections)


@dataclass(frozen=True, repr=False)
class IntegralStudy:
    results: list[Convergence]

    def table(self) -> Table:
        last = self.results[0].counts[-1]
        rows = [
            [
                Cell(r.integrand, r.integrand),
                Cell(r.sampler, r.sampler),
                measured(r.slope, absolute=True),
                measured(r.mse[-1]),
            ]
            for r in self.results
        ]
        return Table("Mean squared error", ["integrand", "sampler", "slope", f"at {last} samples"], rows)

    def save(self, path: str | Path) -> None:
        save_figure(integration_figure(self.results), Path(path))

    def _repr_html_(self) -> str:
        return notebook_view([self.table()], [png_bytes(integration_figure(self.results))])


def _method(spec: SamplerLike) -> Sampler | Neyman:
    if not isinstance(spec, str) or spec.partition(":")[0] != "neyman":
        return _sampler(spec)
    match = re.fullmatch(r"neyman(?::strata=(\d{1,4}))?", spec)
    strata = int(match[1] or 16) if match else 0
    if not strata or math.isqrt(strata) ** 2 != strata:
        raise TracerError(
            f"{spec}: write neyman:strata=M, where M is a square below 10,000, such as 16 or 64."
        )
    return Neyman(math.isqrt(strata))


def integrate(
    samplers: SamplerLike | Sequence[SamplerLike],
    functions: Sequence[str] = DEFAULT_INTEGRANDS,
    counts: Sequence[int] = DEFAULT_COUNTS,
    *,
    dimensions: int = 4,
    trials: int = 256,
    seed: int = 0,
) -> IntegralStudy:
    """Error against the sample count on known integrals. "neyman:strata=M" is a sampler here too."""
    given = {
        "counts": listed(counts),
        "functions": listed(functions),
        "dimensions": dimensions,
        "trials": trials,
        "seed": seed,
    }
    settings = validated(_IntegralSettings, given)
    known, names = integrands(settings.dimensions), settings.functions
    for name in set(names) - set(known):
        raise TracerError(f"Unknown integrand {name!r}. {suggest(name, known)}")
    chosen = [known[name] for name in dict.fromkeys(names)]
    methods = list(map(_method, _specs(samplers)))
    results = [
        converge(method, chosen, sorted(set(settings.counts)), settings.trials, seed) for method in methods
    ]
    return IntegralStudy(
        [result for same_integrand in zip(*results, strict=True) for result in same_integrand]
    )


def check_sampler(
    sampler: SamplerLike, counts: Sequence[int] | None = None
) -> dict[int, list[conformance.Check]]:
    """The conformance checks on a sampler's raw points, for each count."""
    sampler = _sampler(sampler)
    counts = listed(counts) if counts else (CHECK_COUNTS if sampler.count_step == 1 else [sampler.count_step])
    for count in counts:
        if not 1 <= count <= 4096:
            raise TracerError(f"The checks take counts from 1 to 4096, not {count}.")
    return {count: conformance.check_sampler(sampler, count) for count in counts}
