"""The outcome of `tracer.compare`, and its files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tracer.analysis.findings import Overall, SceneFindings, summarise
from tracer.basics.files import together, write_text
from tracer.report.curves import convergence_figure
from tracer.report.exports import as_csv, as_json, result_rows
from tracer.report.exr import write_exr
from tracer.report.latex import as_latex
from tracer.report.page import notebook_view, report_page
from tracer.report.sheet import sheet_figure
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import TextTable, all_tables, notes_on
from tracer.report.verdict import verdict
from tracer.study.folder import CONVERGENCE, FIGURE_SUFFIXES, NAME, RESULTS, StudyFiles, lock_on_study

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
        for scene in self.scenes:
            sheet = sheet_figure(scene, self.exposure, self.sheet_rows)
            save_figure(sheet, *(folder / name for name in files.sheets[scene.name]))
            for entry in scene.entries:
                layers = {"image": entry.image}
                if entry.noise.variance_map is not None:
                    layers |= {"mean": entry.noise.mean, "variance": entry.noise.variance_map}
                write_exr(folder / files.images[scene.name, entry.sampler, entry.spp], layers, entry.run)
        write_text(folder / "results.csv", as_csv(self.rows))
        write_text(folder / "results.tex", as_latex(self.tables(MAIN_COLUMNS)))
        write_text(folder / RESULTS, as_json(self.scenes, self.summary, files.varying))
        png, pdf = (folder / (CONVERGENCE + suffix) for suffix in FIGURE_SUFFIXES)
        save_figure(convergence_figure(self.scenes), png, pdf)
        write_text(
            folder / "index.html",
            report_page(self.scenes, self.tables(None), png.read_bytes(), self.exposure),
        )

    def save(self, folder: str | Path) -> None:
        """Write the tables, figures, page and EXR files: all of them, or none.

        Parameters
        ----------
        folder
            An earlier study there is replaced, but no file that tracer did not write.
        """
        folder = Path(folder)
        files = StudyFiles.of(
            {scene.name: [(e.sampler, e.spp) for e in scene.entries] for scene in self.scenes}
        )
        with lock_on_study(folder):
            files.check(folder)
            with together(folder, NAME, files.obsolete(folder)) as scratch:
                self._write(scratch, files)

    def __repr__(self) -> str:
        return f"<Study of {', '.join(scene.name for scene in self.scenes)}: {len(self.rows)} rows>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, [self.verdict, *self.tables()]))

    def _repr_html_(self) -> str:
        figures = [
            *(sheet_figure(scene, self.exposure, self.sheet_rows) for scene in self.scenes),
            convergence_figure(self.scenes),
        ]
        return notebook_view(
            self.tables(), list(map(png_bytes, figures)), notes_on(self.scenes), self.verdict
        )
