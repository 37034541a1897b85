"""Writing and showing a study's report. Imported only then, since matplotlib is slow to start."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tracer.analysis.findings import Overall, SceneFindings
from tracer.basics.files import write_text
from tracer.report.curves import convergence_figure
from tracer.report.exr import write_exr
from tracer.report.page import notebook_view
from tracer.report.page.study import report_page
from tracer.report.sheet import sheet_figure
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import TextTable, notes_on
from tracer.report.verdict import verdict
from tracer.study.folder import CONVERGENCE, FIGURE_SUFFIXES, StudyFiles


def _write_images(folder: Path, files: StudyFiles, scenes: list[SceneFindings]) -> None:
    for scene in scenes:
        for entry in scene.entries:
            layers = {"image": entry.image}
            if entry.noise.variance_map is not None:
                layers |= {"mean": entry.noise.mean, "variance": entry.noise.variance_map}
            write_exr(folder / files.images[scene.name, entry.sampler, entry.spp], layers, entry.run)


def write_pictures(
    folder: Path,
    files: StudyFiles,
    scenes: list[SceneFindings],
    summary: list[Overall],
    exposure: float,
    sheet_rows: Collection[str],
) -> None:
    """Matplotlib keeps to this thread. The images and the page are mostly deflating, which runs beside it."""
    png, pdf = (folder / (CONVERGENCE + suffix) for suffix in FIGURE_SUFFIXES)
    with ThreadPoolExecutor(1) as beside:
        images = beside.submit(_write_images, folder, files, scenes)
        page = beside.submit(report_page, scenes, summary, exposure)
        save_figure(convergence_figure(scenes), png, pdf)
        for scene in scenes:
            sheet = sheet_figure(scene, exposure, sheet_rows)
            save_figure(sheet, *(folder / name for name in files.sheets[scene.name]))
        images.result()
        write_text(folder / "index.html", page.result())


def in_notebook(
    scenes: list[SceneFindings], tables: list[TextTable], exposure: float, sheet_rows: Collection[str]
) -> str:
    figures = [*(sheet_figure(scene, exposure, sheet_rows) for scene in scenes), convergence_figure(scenes)]
    return notebook_view(tables, list(map(png_bytes, figures)), notes_on(scenes), verdict(scenes))
