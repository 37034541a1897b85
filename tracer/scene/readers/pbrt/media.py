"""pbrt's named media."""

import numpy as np

from tracer.scene.media import VACUUM, Medium
from tracer.scene.readers.pbrt.colors import color
from tracer.scene.readers.pbrt.parameters import Parameters

GRIDS = "cloud heterogeneous nanovdb rgbgrid uniformgrid"
USUAL_IN_VERSION_3 = (0.0011, 0.0024, 0.014), (2.55, 3.21, 3.77)


def _homogeneous(found: Parameters) -> Medium:
    found.choice(("homogeneous",), GRIDS, 'Use "homogeneous".')
    found.refuse_if(found.has("preset"), "preset", "Give its sigma_a and sigma_s.")
    emits = any(color(found, "Le", 0)) & bool(found.number("Lescale", 1))
    found.refuse_if(emits, "Le", "A medium cannot emit. Put a lamp inside it.")
    usual, scale = USUAL_IN_VERSION_3 if found.source.version == 3 else (1, 1), found.number("scale", 1.0)
    return Medium(
        sigma_a=tuple(np.multiply(color(found, "sigma_a", usual[0]), scale)),
        sigma_s=tuple(np.multiply(color(found, "sigma_s", usual[1]), scale)),
        g=found.number("g", 0.0),
    )


def medium(user: Parameters, name: str) -> Medium:
    """The empty name is a vacuum."""
    return user.definition("medium", name).build(_homogeneous) if name else VACUUM
