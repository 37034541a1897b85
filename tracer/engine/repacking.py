"""Packing a scene only once for a script that renders it in a loop."""

import weakref
from typing import Any

from tracer.scene import Scene
from tracer.transport.packing import PackedScene, pack_scene, with_view

_latest: dict[Any, PackedScene] = {}


def pack_or_reuse(scene: Scene, node_width: int, hashes: dict[str, str], owner: Scene) -> PackedScene:
    """Only the latest scene is kept, and only while its `owner`, the caller's own model, lives.

    `hashes` are the scene's `fingerprints`, so arrays that were changed in place are noticed.
    """
    key: tuple[Any, ...] = hashes["shapes"], hashes["lights"], hashes.get("medium"), node_width
    key += scene.light_selection, scene.light_sampling
    if (packed := _latest.get(key)) is None:
        _latest.clear()
        packed = _latest[key] = pack_scene(scene, node_width)
        weakref.finalize(owner, _latest.pop, key, None)
    return with_view(packed, scene)
