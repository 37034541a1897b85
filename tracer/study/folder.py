"""The files of a study's report: their names, and which of those already there may be replaced."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracer.analysis.findings import SceneFindings
from tracer.basics.errors import TracerError
from tracer.basics.files import distinct_slugs, locked, slug
from tracer.report.authorship import OF_AN_EXPLANATION, check_replaceable, is_signed, unsigned_figure_inches

FIGURE_SUFFIXES = (".png", ".pdf")
RESULTS = "results.json"
CONVERGENCE = "convergence"
ALWAYS = (
    RESULTS,
    "results.csv",
    "results.tex",
    "index.html",
    *(CONVERGENCE + end for end in FIGURE_SUFFIXES),
)
NAME = "study"
"""Of the lock and of the scratch folder."""


def lock_on_study(folder: Path) -> AbstractContextManager[None]:
    return locked(folder, NAME, folder)


def _earlier_results(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / RESULTS).read_bytes())) if is_signed(folder / RESULTS) else {}
    return {}


def _ownership(folder: Path) -> Callable[[Path], bool]:
    """Unsigned figures are ours only beside results of the first release, which did not name itself there."""
    earlier = _earlier_results(folder)
    is_released = bool(earlier) and "tracer_version" not in earlier
    return lambda path: is_signed(path) or (is_released and bool(unsigned_figure_inches(path)))


@dataclass(frozen=True)
class StudyFiles:
    """Names relative to the folder."""

    sheets: dict[str, list[str]]
    """For each scene."""
    images: dict[tuple[str, str, int], str]
    """For each scene, sampler and count."""

    @staticmethod
    def of(renders: Mapping[str, Sequence[tuple[str, int]]]) -> "StudyFiles":
        """From the sampler and count of each scene's renders."""
        sheets, images = {}, dict[tuple[str, str, int], str]()
        slugs = distinct_slugs(sampler for own in renders.values() for sampler, _ in own)
        for number, (scene, own) in enumerate(renders.items(), 1):
            stem = "sheet" if number == 1 else f"sheet-{number}-{slug(scene)}"
            sheets[scene] = [stem + suffix for suffix in FIGURE_SUFFIXES]
            folder = f"images/{number}-{slug(scene)}" if len(renders) > 1 else "images"
            images |= {(scene, sampler, spp): f"{folder}/{slugs[sampler]}-{spp}.exr" for sampler, spp in own}
        return StudyFiles(sheets, images)

    @staticmethod
    def holding(scenes: list[SceneFindings]) -> "StudyFiles":
        return StudyFiles.of({scene.name: [(e.sampler, e.spp) for e in scene.entries] for scene in scenes})

    @property
    def varying(self) -> list[str]:
        """Those whose names depend on the study."""
        return [*(name for names in self.sheets.values() for name in names), *self.images.values()]

    def check(self, folder: Path) -> None:
        if is_signed(folder / "index.html", OF_AN_EXPLANATION):
            raise TracerError(
                f"{folder} holds an explanation, whose page a study would replace. Choose another -o."
            )
        check_replaceable((folder / name for name in (*ALWAYS, *self.varying)), _ownership(folder))

    def obsolete(self, folder: Path) -> list[Path]:
        """An earlier study's files, which would pass for part of this one."""
        names = set(_earlier_results(folder).get("files", ())) - set(self.varying)
        present, is_ours = (*folder.glob("sheet-*"), *folder.glob("images/**/*.exr")), _ownership(folder)
        return [path for path in present if path.relative_to(folder).as_posix() in names and is_ours(path)]
