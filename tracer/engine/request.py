"""What a render is asked to do, and on what."""

from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, InstanceOf, model_validator

from tracer.basics.errors import TracerError
from tracer.basics.models import Model, validated
from tracer.basics.version import __version__
from tracer.engine.adaptive import pilot_plan, usual_counts
from tracer.engine.editions import estimator_edition
from tracer.engine.identity import Identity
from tracer.engine.record import RECORD_VERSION, RunRecord
from tracer.engine.revision import RENDERER
from tracer.engine.workers import available_cores
from tracer.samplers import Sampler
from tracer.samplers.base import Fingerprint, hash_of
from tracer.scene import Scene
from tracer.scene.model import MAX_SAMPLES

MAX_THREADS, MAX_REPLICATES = 4096, 100_000
MAIN, PILOT, REFERENCE, PROBES = range(4)
"""Random streams that never meet, whatever the seed."""


class RenderRequest(Model):
    """Make one with `checked`, and another of the same scene with `varied`."""

    scene: InstanceOf[Scene]
    scene_hashes: dict[str, str]
    sampler: InstanceOf[Sampler]
    spp: int = Field(ge=1, le=MAX_SAMPLES)
    replicates: int = Field(ge=1, le=MAX_REPLICATES)
    seed: int = Field(0, ge=0, lt=1 << 128)
    adaptive: bool = False
    stream: int = MAIN
    cap: float | None = None
    """Asks for the layers that a study measures by. The image is never capped."""

    @classmethod
    def checked(cls, scene: Scene, **settings: Any) -> "RenderRequest":
        """Bad settings raise TracerError here, before any work is done."""
        hashes = settings.pop("scene_hashes", None) or scene.fingerprints()
        request = validated(cls, {"scene": scene, "scene_hashes": hashes, **settings})
        with request.sampler.running():
            request.sampler.check_count(request.spp)
        if request.adaptive:
            pilot_plan(request.spp)
        # All the replicates of a sampler that is not randomised would be alike.
        return request if request.sampler.randomised else request.model_copy(update={"replicates": 1})

    def varied(self, **changes: Any) -> "RenderRequest":
        return self.checked(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    def _fingerprint(self) -> Fingerprint:
        """An adaptive render asks its sampler for other counts too."""
        code, points = self.sampler.fingerprint(self.spp)
        for count in usual_counts(self.spp) if points and self.adaptive else ():
            with suppress(TracerError):  # The render may never need a count that the sampler refuses.
                points = hash_of(f"{points}{self.sampler.fingerprint(count)}".encode())
        return Fingerprint(code, points)

    @cached_property
    def identity(self) -> Identity:
        film, fingerprint = self.scene.film, self._fingerprint()
        return Identity(
            scene_hash=self.scene_hashes["scene"],
            part_hashes={part: digest[:12] for part, digest in self.scene_hashes.items() if part != "scene"},
            sampler=self.sampler.spec,
            sampler_hash=fingerprint.code,
            points_hash=fingerprint.points,
            spp=self.spp,
            seed=self.seed,
            adaptive=self.adaptive,
            film_size=(film.width, film.height),
            crop=film.crop,
            max_depth=self.scene.max_depth,
            filter=film.filter.type,
            stream=self.stream,
            cap=self.cap,
            renderer=RENDERER,
            estimator_edition=estimator_edition(self.scene),
            crossings_count=self.scene.crossings_count and self.scene.has_gaps,
            light_selection=self.scene.light_selection or "tree",
            light_sampling=self.scene.light_sampling or "solid-angle",
            sampler_edition=max(
                map(self.sampler.edition, usual_counts(self.spp) if self.adaptive else [self.spp])
            ),
        )

    @cached_property
    def record(self) -> RunRecord:
        """As far as it is known before the render."""
        _, _, width, height = self.scene.film.window
        return RunRecord(
            **dict(self.identity),
            format_version=RECORD_VERSION,
            tracer_version=__version__,
            scene=self.scene.name,
            randomised=self.sampler.randomised,
            joint_dimensions=self.sampler.joint_dimensions,
            layout=self.sampler.layout_in_use,
            replicates=self.replicates,
            width=width,
            height=height,
        )

    @property
    def pixels(self) -> int:
        _, _, width, height = self.scene.film.window
        return width * height

    @property
    def paths_per_replicate(self) -> int:
        return self.pixels * self.spp


class Hardware(Model):
    threads: int | None = Field(None, ge=1, le=MAX_THREADS)
    scheduler: Any = None
    """The address of a Dask scheduler, or a client."""
    device: Literal["cpu", "cuda"] = "cpu"

    @property
    def workers(self) -> int | str:
        """The number of threads, or else what stands in for them."""
        if self.scheduler is not None:
            return "cluster"
        return (self.threads or available_cores()) if self.device == "cpu" else self.device

    @model_validator(mode="after")
    def _one_kind_of_worker(self) -> Self:
        if self.device == "cuda" and (self.threads or self.scheduler is not None):
            raise ValueError("device cuda renders on this machine's GPU. Leave out threads and scheduler")
        return self
