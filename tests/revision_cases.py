"""Small renders that touch every sampler and most of the estimator. `make vouch` holds the code to them."""

from pathlib import Path

import numpy as np
from makers import busy_scene

import tracer
from tracer import scene as model
from tracer.samplers import SAMPLERS

STORED = Path(__file__).with_name("revision.npz")


def _one_of_each_material():
    materials = [
        model.RoughDielectric(),
        model.ThinDielectric(),
        model.Plastic(),
        model.RoughPlastic(),
        model.Principled(clearcoat=1, spec_trans=0.5),
        model.Masked(material=model.Conductor()),
    ]
    return model.Scene(
        camera=model.Camera(fov=45, transform=model.look_at((0, 0, 4), (0, 0, 0))),
        shapes=[
            model.Sphere(center=(n % 3 - 1, n // 3 - 0.5, 0), radius=0.5, material=material)
            for n, material in enumerate(materials)
        ],
        lights=[model.ConstantSky(radiance=0.3), model.DirectionalLight(direction=(1, -1, -1))],
    )


def images():
    cases = {name: {"scene": name} for name in ("cornell", "cup", "focus", "glossy", "showpiece")}
    cases |= {
        "busy": {"scene": busy_scene()},
        "materials": {"scene": _one_of_each_material(), "filter": "lanczos"},
    }
    cases |= {name: {"scene": "cornell", "sampler": name, "spp": 7} for name in SAMPLERS}
    cases |= {"whole path": {"scene": "focus", "sampler": "sobol:dimensions=9", "spp": 7}}
    cases |= {"adaptive": {"scene": "shadows", "adaptive": True, "spp": 16}}
    first_release = {"sampler": "lattice", "light_selection": "power", "light_sampling": "area"}
    cases = {name: first_release | case for name, case in cases.items()}
    cases |= {f"{name} today": {"scene": name} for name in ("cornell", "glossy", "billiards", "sunbeams")}
    cases |= {"busy today": {"scene": busy_scene()}, "joint lattice": {"scene": "cornell", "spp": 64}}
    usual = {"spp": 8, "replicates": 1, "size": (18, 12)}
    return {name: tracer.render(**usual | case).image for name, case in cases.items()}


if __name__ == "__main__":
    np.savez_compressed(STORED, **images())
