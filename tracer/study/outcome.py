"""The outcome of `tracer.compare`, and its files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tracer.analysis.findings import Overall, SceneFindings, summarise
from tracer.basics.files import together, write_text
from tracer.report.exports import as_csv, as_json, result_rows
from tracer.report.latex import as_latex
from tracer.report.tables import TextTable, all_tables
from tracer.report.verdict import verdict
from tracer.study.folder import NAME, RESULTS, StudyFiles, lock_on_study

MAIN_COLUMNS = ("spp", "rank", "sampler", "rel. variance", "uncapped", "gain", "seconds", "bias")


@dataclass(frozen=True, repr=False)
class Study:
    """In a notebook it shows as its tables and figures."""

    scenes: list[SceneFindings]
    exposure: float
    sheet_rows: tuple[str, ...]

    @cached_property
    def summary(self) -> list[Overall]:
        return summarise(self.scenes)

    @cached_property
    def verdict(self) -> str:
        """Who wins, over whom and by how much; who ties; and what could not be told."""
        return verdict(self.scenes)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of results.csv, ready for `pandas.DataFrame`."""
        return result_rows(self.scenes)

    def tables(self, columns: tuple[str, ...] | None = MAIN_COLUMNS) -> list[TextTable]:
        """The tables that the study prints as.

        Parameters
        ----------
        columns
            The headings wanted, or None for all. Samplers without variance bring in the relative MSE.
        """
        metric = self.scenes[0].metric
        if columns == MAIN_COLUMNS and not metric.is_variance:
            columns = ("spp", "rank", "sampler", metric.heading, "gain", "rel. variance", "seconds", "bias")
        elif columns and not all(entry.run.randomised for scene in self.scenes for entry in scene.entries):
            columns = (*columns, "rel. MSE")
        return all_tables(self.scenes, self.summary, columns)

    def _write(self, folder: Path, files: StudyFiles) -> None:
        from tracer.study.drawing import write_pictures

        write_pictures(folder, files, self.scenes, self.summary, self.exposure, self.sheet_rows)
        write_text(folder / "results.csv", as_csv(self.rows))
        write_text(folder / "results.tex", as_latex(self.tables(MAIN_COLUMNS)))
        write_text(folder / RESULTS, as_json(self.scenes, self.summary, files.varying))

    def save(self, folder: str | Path) -> None:
        """Write the tables, figures, page and EXR files: all of them, or none.

        Parameters
        ----------
        folder
            An earlier study there is replaced, but no file that tracer did not write.
        """
        folder, files = Path(folder), StudyFiles.holding(self.scenes)
        with lock_on_study(folder):
            files.check(folder)
            with together(folder, NAME, files.obsolete(folder)) as scratch:
                self._write(scratch, files)

    def __repr__(self) -> str:
        return f"<Study of {', '.join(scene.name for scene in self.scenes)}: {len(self.rows)} rows>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, [self.verdict, *self.tables()]))

    def _repr_html_(self) -> str:
        from tracer.study.drawing import in_notebook

        return in_notebook(self.scenes, self.tables(), self.exposure, self.sheet_rows)
