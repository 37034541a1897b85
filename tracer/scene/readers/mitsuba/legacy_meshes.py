"""What Mitsuba 0.x does with a mesh file, and Mitsuba 3 does not."""

import dataclasses
import logging
from typing import Any

import numpy as np

from tracer.basics.errors import TracerError, suggest
from tracer.scene.readers.mitsuba.properties import Properties
from tracer.scene.readers.own_materials import ObjModel
from tracer.scene.shapes import Mesh

log = logging.getLogger(__name__)


def obj_parts(found: Properties, given: dict[str, Any]) -> list[Mesh]:
    """A named <bsdf> goes to the faces under that `usemtl`, and one without a name to all of them.

    Later ones replace earlier ones. The remaining faces take the materials of the MTL file.
    """
    everywhere, named = None, dict[str, Any]()
    for name, material in zip(found.material_names, found.take_children("bsdf", most=None), strict=True):
        if name in ("", "bsdf"):  # Exporters also name a material after its role.
            everywhere, named = material, {}
        else:
            named[name] = material
    with_mtl = found.take("load_materials", True, bool) and everywhere is None
    if found.take("collapse", False, bool) or found.values.get("shape_index") == -1:
        found.take("shape_index")
    mesh = found.build(Mesh, **given | ({"material": everywhere} if everywhere else {}))
    if not named and not with_mtl:
        return [mesh]
    assert mesh.filename is not None
    try:
        model = ObjModel(mesh.filename, found.assets, mesh.chosen_index, with_mtl)
        for name in sorted(named.keys() - model.parts.keys()):
            hint = suggest(name, filter(None, model.parts))
            log.warning(
                f"{found.node.place}: the bsdf {name!r} is not used: no faces have that usemtl. {hint}"
            )
        if not named and not model.entries:
            return [mesh]
        parts = model.shapes(legacy=True, replacements=named)
    except (TracerError, ValueError) as error:
        raise found.fail(str(error)) from None
    return [
        mesh.model_copy(update={"data": part.data, "material": part.material if is_set else mesh.material})
        for part, is_set in zip(
            parts, (name in named or bool(model.entries) for name in model.parts), strict=True
        )
    ]


def facing_outward(mesh: Mesh) -> Mesh:
    """A mirrored `serialized` mesh is wound the other way. That shows only in normals that are computed."""
    data = mesh.triangles
    computes_normals = mesh.face_normals or mesh.max_smooth_angle is not None or data.normals is None
    if np.linalg.det(mesh.transform) > 0 or not computes_normals:
        return mesh
    rewound = dataclasses.replace(data, faces=np.ascontiguousarray(data.faces[:, [1, 0, 2]]))
    return mesh.model_copy(update={"data": rewound})
