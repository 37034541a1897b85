"""Run records: what determines a render's pixels, and how two of them differ."""

from collections.abc import Iterable
from typing import Any

from tracer.engine.settings import Sampling
from tracer.samplers import Sampler
from tracer.scene import Scene
from tracer.version import __version__

FORMAT_VERSION = 1
SETTINGS = ("sampler", "spp", "seed", "adaptive", "film_size", "crop", "max_depth", "filter")


def describe(scene: Scene, hashes: dict[str, str], sampler: Sampler, sampling: Sampling) -> dict[str, Any]:
    """`hashes` are the scene's `fingerprints`."""
    _, _, width, height = scene.film.window
    return {
        "format_version": FORMAT_VERSION,
        "tracer_version": __version__,
        "scene": scene.name,
        "scene_hash": hashes["scene"],
        "part_hashes": {part: digest[:12] for part, digest in hashes.items() if part != "scene"},
        "sampler": sampler.spec,
        "sampler_hash": sampler.fingerprint(sampling.spp),
        "randomised": sampler.randomised,
        **sampling.model_dump(),
        "width": width,
        "height": height,
        "film_size": [scene.film.width, scene.film.height],
        "crop": scene.film.crop and list(scene.film.crop),
        "max_depth": scene.max_depth,
        "filter": scene.film.filter.type,
    }


def differences(stored: dict[str, Any], wanted: dict[str, Any], ignored: Iterable[str] = ()) -> list[str]:
    """Why replicates of the two could not be pooled, in words."""
    keys = (key for key in SETTINGS if key not in ignored and stored.get(key) != wanted[key])
    found = [f"its {key} is {stored.get(key)}, not {wanted[key]}" for key in keys]
    if not found and stored.get("sampler_hash") != wanted["sampler_hash"]:
        found.append("its sampler's code or points differ")
    parts = [
        part
        for part, digest in wanted["part_hashes"].items()
        if stored.get("part_hashes", {}).get(part) != digest
    ]
    if parts or (not found and stored.get("scene_hash") != wanted["scene_hash"]):
        found.append(f"its scene differs in the {', '.join(parts) or 'film or visibility of lights'}")
    return found
