"""The pixels of a scene: each entry's image and maps, or the reason why it has none."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tracer.analysis.entries import Entry
from tracer.analysis.findings import SceneFindings
from tracer.analysis.metrics import grey
from tracer.report.colors import decades
from tracer.report.page.packing import packed_digits
from tracer.report.page.study import words
from tracer.report.sheet import gain_reach
from tracer.report.tables import measured


def _levels_within(scene: SceneFindings, budget: int) -> list[int]:
    pixels, levels = scene.reference.image[..., 0].size, [scene.shown_level]
    for level in reversed(scene.levels):
        if level not in levels and sum(len(scene.at(n)) for n in (*levels, level)) * pixels <= budget:
            levels.append(level)
    return levels


def _caption(entry: Entry, scene: SceneFindings) -> str:
    gain = entry.statistics["gain"]
    text = measured(gain, "×").text.replace(" ", "\N{NO-BREAK SPACE}")
    if entry.sampler == scene.baseline_name:
        standing = "baseline"
    elif entry.sampler in scene.barred:
        standing = "biased"
    else:
        standing = f"gain {text}" if np.isfinite(gain.value) else "no gain to measure"
    return f"{entry.spp} spp · {standing}"


def _pictures(entry: Entry, scene: SceneFindings) -> tuple[dict[str, Any], np.ndarray]:
    """And its map of error, which the scale must cover."""
    error = grey(np.square(entry.image - scene.reference.image) * scene.reference.weights)
    is_baseline = entry.sampler == scene.baseline_name
    layers = {
        "image": entry.image,
        "variance": entry.ranked_map,
        "gain": None if is_baseline else entry.gain_map,
        "error": error,
    }
    return {
        "caption": _caption(entry, scene),
        "layers": {mode: packed_digits(layer) for mode, layer in layers.items() if layer is not None},
        "missing": {
            mode: words.no_map(entry, mode, is_baseline) for mode, layer in layers.items() if layer is None
        },
        "fireflies": np.flatnonzero(entry.noise.fireflies).tolist(),
        "ownFireflies": np.flatnonzero(entry.noise.first_fireflies).tolist(),
    }, error


def scene_layers(scene: SceneFindings, budget: int) -> dict[str, Any]:
    """Every sampler has a place at every count. `budget` is in pixels."""
    levels = _levels_within(scene, budget)
    entries = [entry for entry in scene.entries if entry.level in levels]
    with ThreadPoolExecutor() as pool:
        reference = pool.submit(packed_digits, scene.reference.image)
        contents, errors = zip(*pool.map(lambda entry: _pictures(entry, scene), entries), strict=True)
    pictured = {(entry.sampler, entry.level): own for entry, own in zip(entries, contents, strict=True)}
    height, width, _ = scene.reference.image.shape
    reach = gain_reach(entries)
    return {
        "width": width,
        "height": height,
        "reference": {
            "sampler": "reference",
            "caption": scene.reference.label,
            "layers": {"image": reference.result()},
            "missing": dict.fromkeys(("variance", "gain", "error"), words.OF_THE_REFERENCE),
        },
        "entries": [
            {"sampler": sampler, "level": level}
            | pictured.get((sampler, level), {"absence": words.no_pictures(scene, sampler, level)})
            for sampler in scene.slopes
            for level in scene.levels
        ],
        "ranges": {
            "variance": decades(*(entry.ranked_map for entry in entries if entry.ranked_map is not None)),
            "error": decades(*errors),
            "gain": [-reach, reach],
        },
    }
