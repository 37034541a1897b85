"""Mitsuba 3 as the renderer to beat. `llvm_ad_rgb` needs LLVM 16 or later: see docs/performance.md."""

import os
from pathlib import Path
from typing import Any

import numpy as np

for library in sorted(Path("/usr/lib").glob("*/libLLVM-19.so")):
    os.environ.setdefault("DRJIT_LIBLLVM_PATH", str(library))

import mitsuba as mi  # noqa: E402

mi.set_variant("llvm_ad_rgb")
mi.set_log_level(mi.LogLevel.Error)

SAMPLERS = ("independent", "stratified", "multijitter", "ldsampler")
"""Those that take exactly 64 samples when asked to. `orthogonal` would take 121."""


def load(path: Path, size: tuple[int, int], **parameters: Any) -> Any:
    """With a box filter, which also keeps Mitsuba's pixels independent."""
    mi.file_resolver().prepend(str(path.parent))
    config = mi.parser.ParserConfig(mi.variant())
    given = {name: str(value) for name, value in parameters.items()}
    state = mi.parser.parse_file(config, str(path), **given)
    for node in state.nodes:
        if node.type == mi.ObjectType.Film:
            for key in list(node.props.keys()):
                del node.props[key]
            node.props["width"], node.props["height"] = size
            node.props["filter"] = mi.load_dict({"type": "box"})
        if node.type == mi.ObjectType.Sensor and 'type="hdrfilm"' not in path.read_text():
            film = {"type": "hdrfilm", "width": size[0], "height": size[1], "filter": {"type": "box"}}
            node.props["film"] = mi.load_dict(film)
    mi.parser.transform_all(config, state)
    return mi.parser.instantiate(config, state)


def with_sampler(scene: Any, sampler: str, spp: int) -> Any:
    """The scene's camera with another sampler."""
    old = scene.sensors()[0]
    settings = mi.traverse(old)
    return mi.load_dict(
        {
            "type": "perspective",
            "fov": float(settings["x_fov"][0]),
            "to_world": mi.ScalarTransform4f(np.array(settings["to_world"].matrix).reshape(4, 4)),
            "film": old.film(),
            "sampler": {"type": sampler, "sample_count": spp},
        }
    )


def render(scene: Any, sensor: Any, seed: int) -> np.ndarray:
    """The conversion waits for the lazily evaluated image, so it belongs inside any timing."""
    return np.array(mi.render(scene, sensor=sensor, seed=seed))[..., :3]
