"""The run record: what was rendered, on what, and how long it took."""

from typing import Any, Self

from tracer.engine.identity import Identity

RECORD_VERSION = 1


class RunRecord(Identity):
    """docs/commands.md describes the keys. Those that a run does not set are left out of its files."""

    format_version: int
    tracer_version: str
    scene: str
    randomised: bool
    replicates: int
    width: int
    height: int
    joint_dimensions: int | None = None
    layout: str | None = None
    """How the sampler drives a path."""
    seeds: tuple[int, ...] = ()
    """Of the runs in a merged result."""
    threads: int | str | None = None
    device: str | None = None
    lanes: int | None = None
    load_seconds: float | None = None
    render_seconds: float = 0.0
    replicate_seconds: tuple[float, ...] = ()
    paths_per_second: float | None = None
    non_finite_samples: int = 0

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Raises ValueError if it is not a record. Keys that later releases add are passed over."""
        return cls.model_validate({key: stored[key] for key in cls.model_fields if key in stored})

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    @property
    def is_from_first_release(self) -> bool:
        return "renderer" not in self.model_fields_set

    @property
    def all_seeds(self) -> tuple[int, ...]:
        return self.seeds or (self.seed,)

    def with_replicates(self, replicates: int, seconds: float, non_finite: int) -> Self:
        paths = self.width * self.height * self.spp * replicates
        totals = {"replicates": replicates, "render_seconds": seconds, "non_finite_samples": non_finite}
        return self.model_copy(update=totals | {"paths_per_second": paths / seconds if seconds else None})
