"""The interactive report: one HTML file with its script, styles and pixels inside."""

import base64
import zlib
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

import matplotlib as mpl
import numpy as np
from jinja2 import Environment, PackageLoader

from tracer.analysis.entries import Entry
from tracer.analysis.findings import SceneFindings
from tracer.analysis.metrics import grey
from tracer.engine.adaptive import DARK
from tracer.report.colors import decades, ramp, sampler_colors
from tracer.report.sheet import GAIN_COLORS, gain_reach
from tracer.report.tables import TextTable, measured, notes_on, ranked_quantity
from tracer.report.verdict import verdict

PIXEL_BUDGET = 5_000_000
"""About 120 MB of page. Past it the lower counts are left out, since browsers balk at much more."""
MAP_BITS = 0xFFFF8000

templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)


def deflated(data: bytes) -> str:
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()


def packed(values: np.ndarray | None) -> str | None:
    """Exact float32 values, with like bytes brought together so that they deflate."""
    if values is None:
        return None
    planes = np.ascontiguousarray(values, "<f4").view(np.uint8).reshape(-1, 4).T
    return deflated(planes.tobytes())


def _coarse(values: np.ndarray | None) -> np.ndarray | None:
    return None if values is None else (values.view(np.uint32) & MAP_BITS).view(np.float32)


def _entry(entry: Entry) -> dict[str, Any]:
    return {
        "sampler": entry.sampler,
        "spp": entry.spp,
        "gainText": measured(entry.statistics["gain"], "×").text,
        "image": packed(entry.image),
        "variance": packed(entry.noise.variance_map),
        "ranked": packed(_coarse(entry.ranked_map)),
        "gain": packed(_coarse(entry.gain_map)),
        "fireflies": np.flatnonzero(entry.noise.fireflies).tolist(),
    }


def _scene(scene: SceneFindings, budget: int) -> dict[str, Any]:
    height, width, _ = scene.reference.image.shape
    levels = [scene.shown_level]
    for level in reversed(scene.levels):
        if level not in levels and sum(len(scene.at(n)) for n in (*levels, level)) * width * height <= budget:
            levels.append(level)
    entries = [entry for entry in scene.entries if entry.level in levels]
    weights = scene.reference.weights
    with ThreadPoolExecutor() as pool:
        contents = [
            {"level": level, "entries": list(pool.map(_entry, scene.at(level)))} for level in sorted(levels)
        ]
    return {
        "name": scene.name,
        "width": width,
        "height": height,
        "reference": packed(scene.reference.image),
        "levels": contents,
        "shownLevel": sorted(levels).index(scene.shown_level),
        "leftOut": sorted(set(scene.levels) - set(levels)),
        "ranges": {
            "variance": decades(*(e.ranked_map for e in entries if e.ranked_map is not None)),
            "error": decades(*(grey(np.square(e.image - scene.reference.image) * weights) for e in entries)),
            "gain": [-gain_reach(entries), gain_reach(entries)],
        },
    }


def data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def whole_page(name: str, **contents: Any) -> str:
    """From the template, script and styles of that name, and those that all pages share."""
    script, styles = (
        "\n".join(files(__name__).joinpath(stem + suffix).read_text("utf-8") for stem in ("common", name))
        for suffix in (".js", ".css")
    )
    return templates.get_template(f"{name}.html").render(script=script, styles=styles, **contents)


def report_page(
    scenes: list[SceneFindings], tables: list[TextTable], convergence: bytes, exposure: float
) -> str:
    data = {
        "scenes": [_scene(scene, PIXEL_BUDGET // len(scenes)) for scene in scenes],
        "colors": list(sampler_colors(entry.sampler for scene in scenes for entry in scene.entries).items()),
        "ramps": {
            "magnitude": ramp().tolist(),
            "gain": mpl.colormaps[GAIN_COLORS](np.arange(256), bytes=True)[:, :3].tolist(),
        },
        "exposure": exposure,
        "dark": DARK,
        "ranked": ranked_quantity(scenes[0]),
        "metric": scenes[0].metric.name,
    }
    return whole_page(
        "study",
        title=", ".join(scene.name for scene in scenes),
        data=data,
        tables=tables,
        note=notes_on(scenes),
        verdict=verdict(scenes),
        figure=data_url(convergence),
    )


def notebook_view(tables: list[TextTable], pictures: list[bytes], note: str = "", answer: str = "") -> str:
    return templates.get_template("notebook.html").render(
        tables=tables, pictures=list(map(data_url, pictures)), note=note, verdict=answer
    )
