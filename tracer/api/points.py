"""`tracer.points`: a sampler's points, with no scene."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from tracer.analysis.pointsets import PointReport, examine
from tracer.api import defaults
from tracer.basics.errors import TracerError
from tracer.basics.files import distinct_slugs
from tracer.basics.models import Model, validated
from tracer.report.page import notebook_view
from tracer.report.pointfiles import write_points
from tracer.report.points import matrix_figure, points_figure, points_table
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import TextTable
from tracer.samplers import Sampler, SamplerLike
from tracer.samplers.base import DIMENSIONS_PER_SLOT
from tracer.samplers.constructions import Construction, GivenNet
from tracer.samplers.digits import digit_count
from tracer.study.naming import labelled, small_sampler

MAX_DIMENSIONS, MAX_COUNT = 256, 1 << 14
USUAL_MATRIX, LARGEST_MATRIX = 8, 32
Dimension = Annotated[int, Field(ge=0, lt=MAX_DIMENSIONS)]


class _PointSettings(Model):
    count: int = Field(ge=1, le=MAX_COUNT)
    projections: list[tuple[Dimension, Dimension]] = Field(min_length=1, max_length=12)
    dimensions: int | None = Field(ge=2, le=MAX_DIMENSIONS)
    seed: int = Field(ge=0)


@dataclass(frozen=True, repr=False)
class PointStudy:
    reports: list[PointReport]
    projections: list[tuple[int, int]]
    joint_dimensions: int
    """Those of the joint t-value, and of the matrix."""
    matrix: bool

    def table(self) -> TextTable:
        return points_table(self.reports, self.joint_dimensions)

    def _drawing(self) -> Callable[[bool], Any]:
        if self.matrix:
            return partial(matrix_figure, self.reports, self.joint_dimensions)
        return partial(points_figure, self.reports, self.projections, self.table())

    def save(self, path: str | Path, measures: bool = True) -> None:
        """Write the figure.

        Parameters
        ----------
        path
            A .png, .pdf or .svg file.
        measures
            Without them, the figure holds the points alone.
        """
        save_figure(self._drawing()(measures), Path(path))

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
        return notebook_view([self.table()], [png_bytes(self._drawing()(True))])


def _usual_count(samplers: Iterable[Sampler]) -> int:
    """A net is whole at the powers of its base."""
    nets = [sampler for sampler in samplers if isinstance(sampler, GivenNet)]
    if not nets:
        return defaults.POINT_COUNT
    base = nets[0].net_base
    return nets[0].nearest_count(base ** (digit_count(defaults.POINT_COUNT, base) - 1))


def points(
    samplers: SamplerLike | Sequence[SamplerLike],
    count: int | None = None,
    projections: Sequence[tuple[int, int]] = defaults.PROJECTIONS,
    *,
    dimensions: int | None = None,
    matrix: bool = False,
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
        How many coordinates are exported, join the matrix and have a joint t-value. By default, whole-path
        points are exported whole, and the other two take those of a set, up to 8.
    matrix
        Draw every pair of those dimensions, in place of the projections.
    seed
        The same seed gives the same points.
    """
    chosen = labelled(samplers, small_sampler)
    if count is None:
        sizes = [sampler.set_size for sampler in chosen.values() if sampler.set_size]
        count = min(min(sizes, default=_usual_count(chosen.values())), MAX_COUNT)
    given = {"count": count, "projections": list(projections), "dimensions": dimensions, "seed": seed}
    settings, own = (
        validated(_PointSettings, given),
        [sampler.joint_dimensions for sampler in chosen.values()],
    )
    side = settings.dimensions or min(max(own) if max(own) > 2 else DIMENSIONS_PER_SLOT, USUAL_MATRIX)
    if matrix and side > LARGEST_MATRIX:
        raise TracerError(
            f"A matrix shows at most {LARGEST_MATRIX} dimensions, not {side}. Lower --dimensions."
        )
    whole_paths = [size for size in own if DIMENSIONS_PER_SLOT % size and size <= MAX_DIMENSIONS]
    shown = max(side * matrix, 1 + max(map(max, settings.projections)))
    dimensions = max(settings.dimensions or max(whole_paths, default=2), shown)
    for sampler in chosen.values():
        if sampler.set_size and settings.count > sampler.set_size:
            raise TracerError(
                f"{sampler.own_name}: its sets have {sampler.set_size} points, not {count}. Leave out -n."
            )
        if isinstance(sampler, Construction):
            sampler.check_count(settings.count)
    reports = [
        examine(
            label,
            sampler,
            settings.count,
            dimensions,
            settings.projections[0],
            seed,
            min(side, LARGEST_MATRIX),
        )
        for label, sampler in chosen.items()
    ]
    return PointStudy(reports, settings.projections, min(side, LARGEST_MATRIX), matrix)
