"""The one rule for "the same render". Reuse, resuming, merging and the naming of contenders all ask it."""

import hashlib
from collections.abc import Collection

from tracer.basics.models import Model

SETTINGS = ("sampler", "spp", "seed", "adaptive", "film_size", "crop", "max_depth", "filter", "stream")
LIGHT_SETTINGS = ("light_selection", "light_sampling")


class Identity(Model):
    """All that determines the replicates of a render, up to rounding.

    The scene's name, the number of replicates and the hardware are no part of it.
    """

    scene_hash: str
    part_hashes: dict[str, str]
    """They only serve to say where two scenes differ."""
    sampler: str
    sampler_hash: str
    points_hash: str | None = None
    """Of a user's sampler. The first release did not record it."""
    spp: int
    seed: int
    adaptive: bool
    film_size: tuple[int, int]
    crop: tuple[int, int, int, int] | None
    max_depth: int
    filter: str
    stream: int = 0
    cap: float | None = None
    """Of a study's extra layers. It changes no image, so it is among no `differences`."""
    renderer: str = "1"
    sampler_edition: int = 1
    estimator_edition: int = 1
    """Of what this scene uses. The first release recorded none of these three."""
    crossings_count: bool = False
    light_selection: str = "power"
    light_sampling: str = "area"
    """The first release had only these two, the textbook ones."""

    @property
    def key(self) -> str:
        """Equal for two requests exactly when they have one cap and no `differences`."""
        return hashlib.sha256(self.model_dump_json(include=set(Identity.model_fields)).encode()).hexdigest()

    def differences(self, wanted: "Identity", ignoring: Collection[str] = ()) -> list[str]:
        """Why its replicates are not those that are `wanted`, in words."""
        found = [
            f"its {name} is {getattr(self, name)}, not {getattr(wanted, name)}"
            for name in SETTINGS + LIGHT_SETTINGS
            if name not in ignoring and getattr(self, name) != getattr(wanted, name)
        ]
        known_points = {self.points_hash, wanted.points_hash} - {None}
        same_edition = self.sampler_edition == wanted.sampler_edition
        if not found and same_edition and (self.sampler_hash != wanted.sampler_hash or len(known_points) > 1):
            found.append("its sampler's code or points differ")
        parts = [part for part, digest in wanted.part_hashes.items() if self.part_hashes.get(part) != digest]
        if parts or (not found and self.scene_hash != wanted.scene_hash):
            found.append(f"its scene differs in the {', '.join(parts) or 'film or visibility of lights'}")
        if "renderer" not in ignoring and self.renderer != wanted.renderer:
            found.append(f"another renderer made it (revision {self.renderer}, not {wanted.renderer})")
        if self.estimator_edition == wanted.estimator_edition:
            found += ["it counts the depth of cut-outs another way"] * (
                self.crossings_count != wanted.crossings_count
            )
        elif "renderer" not in ignoring:
            found.append("this release traces its cut-outs, long paths or tangents another way")
        if "renderer" not in ignoring and not found and not same_edition:
            found.append(f"this release makes other points for {wanted.sampler} than the one that wrote it")
        return found
