"""Roughness, and the metals and glass that the materials of both versions are made of."""

from typing import Any

import numpy as np

from tracer.scene import materials as model
from tracer.scene.base import grey_rgb
from tracer.scene.readers.pbrt.colors import COLOR_KINDS, color, metal_constants
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.readers.pbrt.textures import color_texture, mapped, number_texture

Alphas = tuple[Any, Any]
"""Along u, and along v if that differs."""


def _old_alpha(roughness: np.ndarray) -> np.ndarray:
    """The fit of Pharr et al. 2016, section 8.4."""
    return np.polyval(
        [0.000640711, 0.0171201, 0.1734, 0.819955, 1.62142], np.log(np.maximum(roughness, 1e-3))
    )


def alphas_of(found: Parameters, prefix: str = "", default: float = 0, is_old: bool = False) -> Alphas:
    has_axes_only = found.type in ("glass", "substrate")
    both = default if has_axes_only else number_texture(found, f"{prefix}roughness", default)
    along_u, along_v = (number_texture(found, f"{prefix}{axis}roughness", both) for axis in "uv")
    # Glass of no roughness is smooth in version 3 too, though its fit does not reach zero.
    remaps = found.flag("remaproughness", True) and not (
        found.type == "glass" and along_u == along_v == grey_rgb(0)
    )
    remap = _old_alpha if is_old else np.sqrt
    given = [along_u] if along_u == along_v else [along_u, along_v]
    alphas = [mapped(roughness, remap) if remaps else roughness for roughness in given]
    return alphas[0], alphas[1] if len(alphas) > 1 else None


def _facets(alphas: Alphas) -> dict[str, Any] | None:
    """None if the surface is smooth."""
    if all(alpha is None or (isinstance(alpha, tuple) and 0 <= alpha[0] < model.SMOOTH) for alpha in alphas):
        return None
    given = {"alpha": alphas[0]} if alphas[1] is None else {"alpha_u": alphas[0], "alpha_v": alphas[1]}
    return given | {"distribution": "ggx", "height_correlated": True}


def index_of(found: Parameters, name: str) -> float:
    """Of refraction."""
    declared = found.find(name, "float", "integer", *COLOR_KINDS)
    if declared is None or declared.kind not in COLOR_KINDS:
        return float(found.number(name, 1.5))
    indices = color(found, name, None)
    if np.ptp(indices) > 1e-3:
        found.note("It has one index for all colours here, so it shows no dispersion.")
    return indices[1]


def constants_of(found: Parameters, prefix: str = "") -> dict[str, Any]:
    """Of a metal: copper, unless others are given."""
    return {key: color_texture(found, prefix + key, usual) for key, usual in metal_constants("Cu").items()}


def metal(alphas: Alphas, **given: Any) -> Any:
    facets = _facets(alphas)
    return model.RoughConductor(**facets, **given) if facets else model.Conductor(**given)


def glass(alphas: Alphas, index: float, **given: Any) -> Any:
    facets, given = _facets(alphas), given | {"int_ior": index, "ext_ior": 1}
    return model.RoughDielectric(**facets, **given) if facets and index != 1 else model.Dielectric(**given)
