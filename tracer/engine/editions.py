"""Which edition of the estimator a scene gets. Work that is stored with another is never continued."""

from tracer import scene as model
from tracer.scene.materials import has_a_grain
from tracer.transport.estimator import LONG_PATH


def estimator_edition(scene: model.Scene) -> int:
    """The second differs in cut-outs, in long paths, and in the tangents of meshes without coordinates."""
    is_unmapped = any(isinstance(s, model.Mesh) and s.triangles.uvs is None for s in scene.surfaces())
    has_tangents = is_unmapped and any(map(has_a_grain, scene.parts()))
    return 2 if scene.has_gaps or has_tangents or not 0 <= scene.max_depth <= LONG_PATH + 1 else 1
