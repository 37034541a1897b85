"""The outcome of `tracer.compare`, and its files."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tracer.analysis.findings import Overall, SceneFindings, summarise
from tracer.analysis.metrics import DEFINITION
from tracer.files import slug, write_text
from tracer.report.curves import convergence_figure
from tracer.report.exports import as_csv, as_json, result_rows
from tracer.report.exr import write_exr
from tracer.report.latex import as_latex
from tracer.report.page import notebook_view, report_page
from tracer.report.sheet import ROW_KINDS, sheet_figure
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import KEY, Table, all_tables

MAIN_COLUMNS = ("spp", "rank", "sampler", "rel. variance", "untrimmed", "gain", "seconds", "bias")


def _earlier_files(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return set(json.loads((folder / "results.json").read_bytes())["files"])
    return set()


@dataclass(frozen=True, repr=False)
class Study:
    """In a notebook it shows as its tables and figures."""

    scenes: list[SceneFindings]
    exposure: float = 0.0
    sheet_rows: tuple[str, ...] = ROW_KINDS

    @cached_property
    def summary(self) -> list[Overall]:
        return summarise(self.scenes)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of results.csv, ready for `pandas.DataFrame`."""
        return result_rows(self.scenes)

    def tables(self, columns: tuple[str, ...] | None = MAIN_COLUMNS) -> list[Table]:
        """With the chosen columns, or all for None. Samplers without variance bring in the relative MSE."""
        if columns and not all(
            entry.record["randomised"] for scene in self.scenes for entry in scene.entries
        ):
            columns = (*columns, "rel. MSE")
        return all_tables(self.scenes, self.summary, columns)

    def save(self, folder: str | Path) -> None:
        """Write the tables, figures, page and EXR files."""
        folder, written = Path(folder), list[str]()
        earlier = _earlier_files(folder)
        for number, scene in enumerate(self.scenes, 1):
            stem = "sheet" if number == 1 else f"sheet-{number}-{slug(scene.name)}"
            written += [f"{stem}.png", f"{stem}.pdf"]
            sheet = sheet_figure(scene, self.exposure, self.sheet_rows)
            save_figure(sheet, *(folder / name for name in written[-2:]))
            images = f"images/{number}-{slug(scene.name)}" if len(self.scenes) > 1 else "images"
            for entry in scene.entries:
                layers = {"image": entry.image}
                if entry.noise.variance_map is not None:
                    layers |= {"mean": entry.noise.mean, "variance": entry.noise.variance_map}
                written.append(f"{images}/{slug(entry.sampler)}-{entry.spp}.exr")
                write_exr(folder / written[-1], layers, entry.record)
        write_text(folder / "results.csv", as_csv(self.rows))
        write_text(
            folder / "results.tex", as_latex(self.tables((*MAIN_COLUMNS[:4], "gain", "seconds", "bias")))
        )
        write_text(folder / "results.json", as_json(self.scenes, self.summary, written))
        for path in (*folder.glob("sheet-*"), *folder.glob("images/**/*.exr")):
            if path.relative_to(folder).as_posix() in earlier - set(written):
                path.unlink()  # It would pass for part of this study.
        convergence = convergence_figure(self.scenes)
        save_figure(convergence, folder / "convergence.png", folder / "convergence.pdf")
        page = report_page(
            self.scenes, self.tables(None), (folder / "convergence.png").read_bytes(), self.exposure
        )
        write_text(folder / "index.html", page)

    def __repr__(self) -> str:
        return f"<Study of {', '.join(scene.name for scene in self.scenes)}: {len(self.rows)} rows>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.tables()))

    def _repr_html_(self) -> str:
        figures = [
            *(sheet_figure(scene, self.exposure, self.sheet_rows) for scene in self.scenes),
            convergence_figure(self.scenes),
        ]
        return notebook_view(self.tables(), list(map(png_bytes, figures)), f"{DEFINITION} {KEY}")
