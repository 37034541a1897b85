"""The outcome of `tracer.explain`, and its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tracer.analysis.diagnosis import Diagnosis
from tracer.analysis.intervals import Estimate
from tracer.basics.errors import TracerError
from tracer.basics.files import together, write_text
from tracer.engine.integrand import Pixel
from tracer.report.authorship import OF_AN_EXPLANATION, check_replaceable, is_signed
from tracer.report.explaining.figures import maps_figure, pixel_figure
from tracer.report.explaining.page import explanation_page
from tracer.report.explaining.words import NOTE, share_rows, tables_of, verdict_on
from tracer.report.exports import as_csv, result_rows
from tracer.report.page import notebook_view
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import TextTable
from tracer.study.folder import FIGURE_SUFFIXES, NAME, lock_on_study

SHARES, PAGE, MAPS = "shares.csv", "index.html", "maps"
_is_ours = partial(is_signed, beginnings=OF_AN_EXPLANATION)


def _figure_paths(folder: Path, stem: str) -> list[Path]:
    return [folder / (stem + suffix) for suffix in FIGURE_SUFFIXES]


def _stem_of(pixel: Pixel) -> str:
    return "pixel-{}-{}".format(*pixel)


def check_folder(folder: Path, pixels: Iterable[Pixel]) -> list[Path]:
    """Returns the files that would be written."""
    if is_signed(folder / PAGE):
        raise TracerError(
            f"{folder} holds a study, whose page an explanation would replace. Choose another -o."
        )
    figures = (path for stem in (MAPS, *map(_stem_of, pixels)) for path in _figure_paths(folder, stem))
    check_replaceable(paths := [folder / SHARES, folder / PAGE, *figures], _is_ours)
    return paths


@dataclass(frozen=True, repr=False)
class Explanation:
    """In a notebook it shows as its verdict, tables and figures."""

    diagnosis: Diagnosis
    exposure: float

    @cached_property
    def verdict(self) -> str:
        """Where the noise comes from, what stratifying could win, and how much of that each sampler gets."""
        return verdict_on(self.diagnosis)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of shares.csv."""
        return share_rows(self.diagnosis.shares)

    @property
    def reach(self) -> Estimate:
        """The gain to which stratifying every decision by itself tends."""
        return self.diagnosis.shares.reach(*self.diagnosis.shares.names)

    @property
    def sampler_rows(self) -> list[dict[str, Any]]:
        """As in a study's results.csv."""
        return result_rows([self.diagnosis.study])

    @property
    def pixels(self) -> list[Pixel]:
        return self.diagnosis.chosen.pixels

    @property
    def note(self) -> str:
        """What the columns of the tables mean."""
        return NOTE.format(cap=self.diagnosis.study.cap)

    def tables(self) -> list[TextTable]:
        return tables_of(self.diagnosis)

    def save(self, folder: str | Path) -> None:
        """Write the table, figures and page: all of them, or none.

        Parameters
        ----------
        folder
            An earlier explanation there is replaced, but no file that tracer did not write.
        """
        folder, found = Path(folder), self.diagnosis
        with lock_on_study(folder):
            paths = check_folder(folder, self.pixels)
            earlier = (
                path for suffix in FIGURE_SUFFIXES for path in folder.glob(f"pixel-[0-9]*-*[0-9]{suffix}")
            )
            with together(
                folder, NAME, [path for path in earlier if path not in paths and _is_ours(path)]
            ) as scratch:
                write_text(scratch / SHARES, as_csv(self.rows))
                save_figure(maps := maps_figure(found, self.exposure), *_figure_paths(scratch, MAPS))
                for number, pixel in enumerate(self.pixels):
                    save_figure(
                        pixel_figure(found, number, self.exposure), *_figure_paths(scratch, _stem_of(pixel))
                    )
                write_text(scratch / PAGE, explanation_page(found, png_bytes(maps), self.exposure))

    def __repr__(self) -> str:
        return f"<Explanation of {self.diagnosis.study.name}>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, [self.verdict, *self.tables()]))

    def _repr_html_(self) -> str:
        found, exposure = self.diagnosis, self.exposure
        figures = [
            maps_figure(found, exposure),
            *(pixel_figure(found, n, exposure) for n in range(len(self.pixels))),
        ]
        return notebook_view(self.tables(), list(map(png_bytes, figures)), self.note, self.verdict)
