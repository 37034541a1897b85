"""`tracer.compare`: decide what to render, render what is not on disk already, and measure it."""

import logging
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from pydantic import Field

from tracer.analysis.findings import BASELINE, SceneFindings, measure
from tracer.analysis.maps import Crop
from tracer.analysis.metrics import Reference
from tracer.diffing import ImageLike, our_result, read_reference
from tracer.engine.adaptive import MIN_SPP
from tracer.engine.checkpoint import Checkpoint, check_resumable
from tracer.engine.film import Film
from tracer.engine.records import describe, differences
from tracer.engine.renderer import MAIN, REFERENCE, Renderer
from tracer.engine.settings import Hardware, Sampling, View, listed, staged
from tracer.engine.store import Store
from tracer.engine.workers import available_cores
from tracer.errors import TracerError
from tracer.files import check_writable
from tracer.rendering import Meter, Progress, plan, warn_of_non_finite
from tracer.report.colors import to_srgb
from tracer.result import check_exposure
from tracer.samplers import HEADLINE_SAMPLERS, SAMPLERS, Sampler, SamplerLike, get_sampler
from tracer.scene import Film as FilmModel
from tracer.scene import Scene
from tracer.scene.base import Model
from tracer.scene.model import MAX_SAMPLES
from tracer.scene.problems import validated
from tracer.study import Study

DEFAULT_COUNTS = (4, 16, 64)
ADAPTIVE = "+adaptive"
REFERENCE_REPLICATES, REFERENCE_FACTOR = 8, 4
"""The reference has 32 times the samples of the highest count."""
EQUAL_TIME = 0
TIME_SLACK = 1.3
log = logging.getLogger(__name__)


class _Budget(Model):
    replicates: int = Field(ge=3)
    time: float | None = Field(gt=0, le=1e6)


@dataclass(frozen=True)
class _Contender:
    label: str
    sampler: Sampler
    adaptive: bool


@dataclass(frozen=True)
class _Job:
    label: str
    level: int
    sampler: Sampler
    sampling: Sampling
    settings: dict[str, Any]
    family: int = MAIN

    @property
    def paths(self) -> int:
        return int(
            self.settings["width"] * self.settings["height"] * self.sampling.spp * self.sampling.replicates
        )


def _unique(name: str, taken: Sequence[str]) -> str:
    return next(n for n in (name, *(f"{name} ({k})" for k in range(2, len(taken) + 3))) if n not in taken)


def _contenders(specs: Sequence[SamplerLike], adaptive: bool) -> list[_Contender]:
    """The baseline comes first, asked for or not."""
    found: dict[tuple[Any, bool], _Contender] = {}
    for spec in (BASELINE, *specs):
        marked = isinstance(spec, str) and spec.endswith(ADAPTIVE)
        sampler = get_sampler(str(spec).removesuffix(ADAPTIVE) if marked else spec)
        for adapts in (True,) if marked else (False, True) if adaptive and found else (False,):
            label = _unique(
                sampler.spec + ADAPTIVE * adapts, ["reference", *(other.label for other in found.values())]
            )
            found.setdefault(
                (
                    sampler.spec
                    if sampler.name in SAMPLERS
                    else spec
                    if isinstance(spec, str | Path)
                    else id(spec),
                    adapts,
                ),
                _Contender(label, sampler, adapts),
            )
    return list(found.values())


class _Bench:
    """The renders of one scene."""

    def __init__(
        self, scene: Scene, hardware: Hardware, store: Store, meter: Meter, replicates: int, seed: int
    ) -> None:
        self.scene, self.store, self.replicates, self.seed, self.meter = scene, store, replicates, seed, meter
        self.renderer, self._hash = Renderer(scene, hardware, meter), scene.fingerprints()
        self._threads = hardware.threads or available_cores()
        self._machine = {
            "threads": "cluster"
            if hardware.scheduler is not None
            else self._threads
            if hardware.device == "cpu"
            else hardware.device
        }
        self.jobs: list[_Job] = []

    def job(self, contender: _Contender, level: int, spp: int, replicates: int, family: int = MAIN) -> _Job:
        sampling = plan(contender.sampler, spp, replicates, self.seed, contender.adaptive)
        # The threads change no pixel, but stored times would not compare.
        settings = (
            describe(self.scene, self._hash, contender.sampler, sampling) | self._machine | {"stream": family}
        )
        return _Job(contender.label, level, contender.sampler, sampling, settings, family)

    def plan_counts(self, contender: _Contender, counts: Sequence[int]) -> None:
        refusals = []
        for count in counts:
            try:
                self.jobs.append(self.job(contender, count, count, self.replicates))
            except TracerError as error:
                refusals.append((count, error))
        if len(refusals) == len(counts) or (refusals and contender.label == BASELINE):
            raise refusals[0][1]
        for count, refusal in refusals:
            log.warning(f"{contender.label} is left out at {count} spp. {refusal}")

    def plan_time(self, contender: _Contender, seconds: float) -> None:
        """Find by trial renders how many samples fit in the time."""
        step = contender.sampler.count_step
        least = max(step, MIN_SPP if contender.adaptive else 1)
        key = self.job(contender, EQUAL_TIME, least, 1).settings | {"time": seconds}
        if not (found := self.store.findings(key)):
            spp = least
            while True:
                trial = self.job(contender, EQUAL_TIME, spp, 2)
                self.meter.total += trial.paths
                taken = (
                    self.renderer.render(trial.sampler, trial.sampling).seconds / trial.sampling.replicates
                )
                fitting = min(max(round(spp * seconds / taken / step) * step, least), MAX_SAMPLES)
                if taken > min(seconds / 2, 0.5) or fitting <= spp:
                    break
                spp = min(8 * spp, fitting)
            found = self.store.remember(key, {"fitting": fitting})
        self.jobs.append(self.job(contender, EQUAL_TIME, found["fitting"], self.replicates))

    def plan_reference(self) -> _Job:
        highest = max(job.sampling.spp for job in self.jobs if job.label == BASELINE)
        spp = min(1 << (REFERENCE_FACTOR * max(highest, 16) - 1).bit_length(), MAX_SAMPLES)
        return self.job(
            _Contender("reference", get_sampler(None), False), spp, spp, REFERENCE_REPLICATES, REFERENCE
        )

    def result(
        self, job: _Job, checkpoint: Checkpoint, resumed: Film | None = None
    ) -> tuple[dict[str, Any], np.ndarray]:
        if not self.store.load(job.settings):
            film = self.store.film(job.settings, resumed)
            with checkpoint.protecting(film, job.settings):
                self.renderer.render(job.sampler, job.sampling, film, job.family, checkpoint.changing)
                self.store.finish(job.settings, film)
        elif resumed:
            checkpoint.path.unlink()  # The render was stored just before the crash.
        record, replicates = self.store.load(job.settings) or ({}, np.empty(0))
        warn_of_non_finite(record["non_finite_samples"])
        return record, replicates

    def findings(
        self,
        name: str,
        reference: Reference | _Job,
        crops: Sequence[Crop],
        exposure: float,
        checkpoint: Checkpoint,
    ) -> SceneFindings:
        with self.renderer:
            results = [self.result(job, checkpoint) for job in self.jobs]
            if isinstance(reference, _Job):
                record, images = self.result(reference, checkpoint)
                mean, noise = (
                    images.mean(axis=0, dtype=float),
                    images.var(axis=0, ddof=1, dtype=float) / len(images),
                )
                reference = Reference(mean.astype(np.float32), noise, f"{record['spp'] * len(images):,} spp")
        display = partial(to_srgb, exposure=exposure)
        with ThreadPoolExecutor(self._threads) as pool:
            pairs = zip(self.jobs, results, strict=True)
            futures = [
                pool.submit(measure, job.label, job.level, *result, reference, display)
                for job, result in pairs
            ]
            entries = [future.result() for future in futures]
        return SceneFindings(name, reference, entries, list(crops))


def _users_reference(source: ImageLike, scene: Scene, seed: int) -> Reference:
    _, _, width, height = scene.film.window
    reference = read_reference(source, (height, width, 3))
    if result := our_result(source):
        if result.record["seed"] == seed:
            raise TracerError(
                f"{reference.label}: it was rendered with this study's seed, "
                "so their noise would be related. Pass another --seed."
            )
        if result.record["scene_hash"] != scene.fingerprint():
            log.warning(f"{reference.label} was rendered from another scene, or with other settings.")
    return reference


def compare(
    scenes: Scene | str | Path | Sequence[Scene | str | Path],
    samplers: SamplerLike | Sequence[SamplerLike] = HEADLINE_SAMPLERS,
    spp: int | Sequence[int] | None = None,
    replicates: int = 8,
    seed: int = 0,
    *,
    time: float | None = None,
    adaptive: bool = False,
    crops: Sequence[Crop] = (),
    reference: ImageLike | None = None,
    threads: int | None = None,
    output: str | Path | None = None,
    exposure: float = 0.0,
    resume: bool = False,
    checkpoint_every: float = 60.0,
    scheduler: Any = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **view: Unpack[View],
) -> Study:
    """Measure samplers against each other and against `independent`, on one scene or several.

    They get equal counts (`spp`, by default 4, 16 and 64), or `time` seconds for each image. A spec that ends
    in "+adaptive" samples adaptively, and `adaptive` adds such a twin of each sampler. The sheet enlarges
    the `crops`. With `output`, the report is saved in that folder and renders there are reused.
    `resume`, `scheduler` and `device` are as for `render`.
    """
    check_exposure(exposure)
    budget, hardware = (
        validated(_Budget, {"replicates": replicates, "time": time}),
        validated(Hardware, {"threads": threads, "scheduler": scheduler, "device": device}),
    )
    counts = sorted(set(listed(DEFAULT_COUNTS if spp is None else spp)))
    contenders, loaded = (
        _contenders(listed(samplers), adaptive),
        [staged(scene, view) for scene in listed(scenes)],
    )
    if time is not None and spp is not None:
        raise TracerError("Samplers get either equal counts or equal time. Give --spp or --time, not both.")
    if not loaded or not counts or (reference is not None and len(loaded) > 1):
        raise TracerError("A study needs a scene and a count, and --reference goes with exactly one scene.")
    for scene in loaded:
        _, _, width, height = scene.film.window
        for crop in crops:
            validated(FilmModel, {"width": width, "height": height, "crop": crop}, scene.name)
    given = None if reference is None else _users_reference(reference, loaded[0], seed)
    if output is not None:
        check_writable(Path(output) / "index.html")

    with ExitStack() as stack:
        folder = (
            Path(output)
            if output is not None
            else Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        )
        store, meter = Store(folder / "replicates"), Meter(progress)
        checkpoint = Checkpoint(folder / "checkpoint.npz", checkpoint_every, resume)
        benches = [_Bench(scene, hardware, store, meter, budget.replicates, seed) for scene in loaded]
        for bench in benches:
            with bench.renderer:
                for contender in contenders:
                    bench.plan_time(contender, budget.time) if budget.time else bench.plan_counts(
                        contender, counts
                    )
        references = [given or bench.plan_reference() for bench in benches]
        jobs = [job for bench in benches for job in bench.jobs] + [
            job for job in references if isinstance(job, _Job)
        ]
        if unfinished := checkpoint.load():
            film, record = unfinished
            pairs = [
                (b, job)
                for b, last in zip(benches, references, strict=True)
                for job in (*b.jobs, last)
                if isinstance(job, _Job)
            ]
            bench, job = min(
                pairs,
                key=lambda pair: (
                    len(differences(record, pair[1].settings)),
                    record["stream"] != pair[1].family,
                ),
            )
            check_resumable(checkpoint.path, record, film.replicate + 1, job.settings)
            jobs.remove(job)
            meter.total += job.paths
        missing = [job for job in jobs if not store.load(job.settings)]
        meter.total += sum(job.paths for job in missing)
        if len(missing) < len(jobs):
            log.info(f"Reusing {len(jobs) - len(missing)} of {len(jobs)} renders from {store.folder}.")
        if unfinished:
            bench.result(job, checkpoint, film)
        found: list[SceneFindings] = []
        for bench, truth in zip(benches, references, strict=True):
            found.append(
                bench.findings(
                    _unique(bench.scene.name, [other.name for other in found]),
                    truth,
                    crops,
                    exposure,
                    checkpoint,
                )
            )
    for entry in (entry for findings in found for entry in findings.entries) if budget.time else ():
        if not 1 / TIME_SLACK < entry.seconds[0] / (budget.time or 1) < TIME_SLACK:
            log.warning(
                f"{entry.sampler} took {entry.seconds[0]:.3g} s for {entry.spp} spp, "
                f"not {budget.time:g} s. Its gain allows for that."
            )
    study = Study(found, exposure)
    if output is not None:
        study.save(output)
    return study
