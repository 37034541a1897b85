"""The page of `explain`: point at the image, and see that pixel's integrand."""

import io
import math
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from tracer.analysis.diagnosis import Diagnosis
from tracer.analysis.metrics import grey
from tracer.analysis.shares import FARTHEST_REACH
from tracer.report.colors import sampler_colors, to_srgb
from tracer.report.explaining.pictures import (
    DECISION_COLORS,
    NO_NOISE,
    REACH_COLORS,
    WHITE,
    despeckled,
    dominant_picture,
    integrand_curves,
    integrand_pictures,
    on_scale,
    reach_picture,
)
from tracer.report.explaining.words import CURVE_NOTE, NOTE, tables_of, verdict_on
from tracer.report.page import data_url, deflated, packed, whole_page
from tracer.samplers.layouts import meaning_of

LONGEST_SIDE = 512


def _preview(picture: np.ndarray) -> str:
    step, output = math.ceil(max(picture.shape[:2]) / LONGEST_SIDE), io.BytesIO()
    Image.fromarray(np.ascontiguousarray(picture[::step, ::step])).save(output, "png")
    return data_url(output.getvalue())


def _maps(found: Diagnosis, exposure: float) -> list[dict[str, Any]]:
    maps = found.maps
    decisions = [[maps.names[n], DECISION_COLORS[maps.names[n]]] for n in np.unique(maps.dominant) if n >= 0]
    steps = np.linspace(0, 1, 7)
    gains = [
        [f"{FARTHEST_REACH**step:.0f}×", "#" + bytes(color).hex()]
        for step, color in zip(steps, on_scale(steps, REACH_COLORS), strict=True)
    ]
    still = [["no noise", NO_NOISE]] * (not maps.has_noise.all())
    return [
        {"name": "image", "url": _preview(to_srgb(found.study.reference.image, exposure)), "key": []},
        {"name": "dominant decision", "url": _preview(dominant_picture(maps)), "key": decisions + still},
        {"name": "gain within reach", "url": _preview(reach_picture(maps)), "key": gains + still},
    ]


def explanation_page(found: Diagnosis, maps_png: bytes, exposure: float) -> str:
    grid, (height, width) = found.grid, found.maps.has_noise.shape
    singles = [n for n, decision in enumerate(grid.decisions) if decision.size == 1]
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
        "shares": packed(
            np.array([[own.alone(one.name).value for one in grid.decisions] for own in grid.shares])
        ),
        "side": grid.pictures.shape[2],
        "pictures": deflated(integrand_pictures(replace(grid, pictures=despeckled(grid.pictures))).tobytes()),
        "curves": packed(integrand_curves(grid)[:, singles]),
        "white": WHITE,
        "means": packed(grey(grid.means)),
        "sampler": next(iter(found.study.contests[found.spp].order), found.study.baseline_name),
        "spp": found.spp,
        "colors": list(sampler_colors(name for name, _ in grid.points).items()),
        "draws": [
            {
                "sampler": name,
                "count": count,
                "points": deflated((points * 256).astype(np.uint8).tobytes()),
                "estimates": packed(grid.estimates[name, count]),
            }
            for (name, count), points in grid.points.items()
        ],
    }
    return whole_page(
        "explain",
        title=found.study.name,
        data=data,
        verdict=verdict_on(found),
        tables=tables_of(found),
        note=NOTE.format(cap=found.study.cap),
        white=WHITE,
        curve_note=CURVE_NOTE * bool(singles),
        figure=data_url(maps_png),
    )
