"""The page of `explain`: point at the image, and see that pixel's integrand."""

import io
import math
from typing import Any

import numpy as np
from PIL import Image

from tracer.analysis.diagnosis import Diagnosis
from tracer.analysis.metrics import grey
from tracer.analysis.shares import FARTHEST_REACH
from tracer.report.colors import to_srgb
from tracer.report.explaining.pictures import (
    DECISION_COLORS,
    NO_NOISE,
    REACH_COLORS,
    WHITE,
    dominant_picture,
    integrand_curves,
    integrand_pictures,
    on_scale,
    reach_picture,
)
from tracer.report.explaining.words import (
    CURVE_NOTE,
    DEFINITIONS,
    MARKS,
    alone_in_a_pixel,
    deviation_of,
    sentences_on,
    tables_of,
)
from tracer.report.page import described_samplers, whole_page
from tracer.report.page.columns import PageColumn, PageRow, page_table
from tracer.report.page.packing import data_url, deflated, packed
from tracer.report.tables import TextTable
from tracer.samplers.layouts import meaning_of

LONGEST_SIDE = 512
PARTS = ("page.css", "state.js", "map.js", "pairs.js", "spread.js", "main.js")


def _preview(picture: np.ndarray) -> str:
    step, output = math.ceil(max(picture.shape[:2]) / LONGEST_SIDE), io.BytesIO()
    Image.fromarray(np.ascontiguousarray(picture[::step, ::step])).save(output, "png")
    return data_url(output.getvalue())


def _maps(found: Diagnosis, exposure: float) -> list[dict[str, Any]]:
    maps = found.maps
    decisions = [[maps.names[n], DECISION_COLORS[maps.names[n]]] for n in np.unique(maps.dominant) if n >= 0]
    powers = 2 ** np.arange(int(math.log2(FARTHEST_REACH)) + 1)
    scale = {
        "colors": ["#" + bytes(color).hex() for color in on_scale(np.linspace(0, 1, 17), REACH_COLORS)],
        "ticks": [
            [math.log(gain, FARTHEST_REACH), "≥ " * (gain == FARTHEST_REACH) + f"{gain}×"]
            for gain in powers.tolist()
        ],
        "ends": ["little to win", "much to win"],
    }
    still = [["Grey: no noise", NO_NOISE]] * (not maps.has_noise.all())
    return [
        {
            "name": "Image",
            "url": _preview(to_srgb(found.study.reference.image, exposure)),
            "key": [],
            "meaning": "The ring is the pixel on show: the nearest of those that were probed.",
        },
        {
            "name": "Dominant decision",
            "url": _preview(dominant_picture(maps)),
            "key": decisions + still,
            "meaning": "The decision that makes the most noise around each pixel.",
        },
        {
            "name": "Gain within reach",
            "url": _preview(reach_picture(maps)),
            "key": still,
            "scale": scale,
            "meaning": "How many times less variance there would be with each decision perfectly stratified.",
        },
    ]


def _table(table: TextTable, cap: float) -> dict[str, Any]:
    columns = [
        PageColumn(heading, DEFINITIONS.get(heading, "").format(cap=cap), heading in DEFINITIONS)
        for heading in table.headings
    ]
    has_samplers = table.headings[0] == "sampler"
    # The row of all decisions is a total, so it stays last.
    rows = [
        PageRow(row, str(row[0].key)) if has_samplers else PageRow(row, level=int(row[0].key == "all"))
        for row in table.rows
    ]
    return page_table(table.title, columns, rows, MARKS)


def _deviation(estimates: np.ndarray, value: float) -> str:
    if len(estimates) == 1:
        return "not randomised"
    return deviation_of(estimates, value) if value else "no light"


def explanation_page(found: Diagnosis, maps_png: bytes, exposure: float) -> str:
    grid, (height, width) = found.grid, found.maps.has_noise.shape
    singles = [n for n, decision in enumerate(grid.decisions) if decision.size == 1]
    study, names = found.study, [name for name, _ in grid.points]
    # The chosen pixels come first, and have been measured more closely.
    shares = found.chosen.shares + grid.shares[len(found.chosen.shares) :]
    answer, *details = sentences_on(found)
    data = {
        "width": width,
        "height": height,
        "maps": _maps(found, exposure),
        "pixels": grid.pixels,
        "spacing": [math.ceil(math.sqrt(width * height / len(grid.pixels)))] * 2,
        "start": found.chosen.pixels[0],
        "decisions": [
            {"name": one.name, "meaning": meaning_of(one.name), "size": one.size} for one in grid.decisions
        ],
        "shares": [[alone_in_a_pixel(own.alone(one.name)) for one in grid.decisions] for own in shares],
        "side": grid.pictures.shape[2],
        "pictures": deflated(integrand_pictures(grid).tobytes()),
        "curves": packed(integrand_curves(grid)[:, singles]),
        "white": WHITE,
        "means": packed(grey(grid.means)),
        "sampler": next(iter(found.study.contests[found.spp].order), found.study.baseline_name),
        "spp": found.spp,
        "samplers": described_samplers(names, study.baseline_name, study.own_samplers),
        "tables": [_table(table, study.cap) for table in tables_of(found)],
        "draws": [
            {
                "sampler": name,
                "count": count,
                "points": deflated((points * 256).astype(np.uint8).tobytes()),
                "estimates": packed(grid.estimates[name, count]),
                "deviations": list(map(_deviation, grid.estimates[name, count], grey(grid.means))),
            }
            for (name, count), points in grid.points.items()
        ],
    }
    return whole_page(
        "explain",
        PARTS,
        title=found.study.name,
        data=data,
        verdict=(answer, " ".join(details)),
        white=WHITE,
        curve_note=CURVE_NOTE * bool(singles),
        figure=data_url(maps_png),
    )
