"""`tracer.points`: a sampler's points, with no scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tracer.analysis.pointsets import PointReport, examine
from tracer.api import defaults
from tracer.basics.errors import TracerError
from tracer.basics.files import distinct_slugs
from tracer.basics.models import Model, validated
from tracer.report.page import notebook_view
from tracer.report.pointfiles import write_points
from tracer.report.points import points_figure, points_table
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import TextTable
from tracer.samplers import SamplerLike
from tracer.study.naming import labelled, small_sampler

MAX_DIMENSIONS = 256
Dimension = Annotated[int, Field(ge=0, lt=MAX_DIMENSIONS)]


class _PointSettings(Model):
    count: int = Field(ge=1, le=1 << 14)
    projections: list[tuple[Dimension, Dimension]] = Field(min_length=1, max_length=12)
    dimensions: int = Field(ge=2, le=MAX_DIMENSIONS)
    seed: int = Field(ge=0)


@dataclass(frozen=True, repr=False)
class PointStudy:
    reports: list[PointReport]
    projections: list[tuple[int, int]]

    def table(self) -> TextTable:
        return points_table(self.reports)

    def save(self, path: str | Path, measures: bool = True) -> None:
        """Write the figure.

        Parameters
        ----------
        path
            A .png, .pdf or .svg file.
        measures
            Without them, the figure holds the points alone.
        """
        save_figure(points_figure(self.reports, self.projections, measures), Path(path))

    def export(self, path: str | Path) -> list[Path]:
        """Write the points, and return the files. With several samplers, each one's name joins the file's.

        Parameters
        ----------
        path
            A .npy, .csv or text file.
        """
        path, slugs = Path(path), distinct_slugs(report.sampler for report in self.reports)
        files = {
            path.with_stem(f"{path.stem}-{slugs[report.sampler]}") if len(slugs) > 1 else path: report.points
            for report in self.reports
        }
        write_points(files)
        return list(files)

    def _repr_html_(self) -> str:
        return notebook_view([self.table()], [png_bytes(points_figure(self.reports, self.projections))])


def points(
    samplers: SamplerLike | Sequence[SamplerLike],
    count: int | None = None,
    projections: Sequence[tuple[int, int]] = defaults.PROJECTIONS,
    *,
    dimensions: int = defaults.POINT_DIMENSIONS,
    seed: int = defaults.SEED,
) -> PointStudy:
    """The points that the renderer would use for one pixel, with their spectrum and discrepancy.

    Parameters
    ----------
    samplers
        One or several, as for `render`.
    count
        Points in a set. None is 256, or for a file of points the size of its sets.
    projections
        Pairs of dimensions to plot, counted from 0. The measures are of the first pair.
    dimensions
        Asks for more coordinates than the projections need.
    seed
        The same seed gives the same points.
    """
    chosen = labelled(samplers, small_sampler)
    sizes = {sampler.count_step for sampler in chosen.values()} - {1}
    if count is None:
        count = min(sizes, default=defaults.POINT_COUNT)
    if sizes - {count}:
        raise TracerError(f"The given sets have {max(sizes - {count})} points, not {count}. Leave out -n.")
    given = {"count": count, "projections": list(projections), "dimensions": dimensions, "seed": seed}
    settings = validated(_PointSettings, given)
    dimensions = max(settings.dimensions, 1 + max(map(max, settings.projections)))
    reports = [
        examine(label, sampler, settings.count, dimensions, settings.projections[0], seed)
        for label, sampler in chosen.items()
    ]
    return PointStudy(reports, settings.projections)
