"""The renders behind a study of one scene: planning them, and making those that are not on disk already."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tracer.analysis.findings import SceneFindings, measure
from tracer.analysis.maps import Crop
from tracer.analysis.metrics import Reference
from tracer.contenders import Contender
from tracer.engine.adaptive import MIN_SPP
from tracer.engine.checkpoint import Checkpoint
from tracer.engine.film import Film
from tracer.engine.records import describe
from tracer.engine.renderer import MAIN, REFERENCE, Renderer
from tracer.engine.settings import Hardware, Sampling
from tracer.engine.store import Store
from tracer.engine.workers import available_cores
from tracer.errors import TracerError
from tracer.rendering import Meter, plan, warn_of_non_finite
from tracer.report.colors import to_srgb
from tracer.samplers import Sampler, get_sampler
from tracer.samplers.custom import BadPoints
from tracer.scene import Scene
from tracer.scene.model import MAX_SAMPLES

REFERENCE_REPLICATES, REFERENCE_FACTOR = 8, 4
"""The reference has 32 times the samples of the highest count."""
EQUAL_TIME = 0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    """All replicates of one contender at one count."""

    label: str
    level: int
    sampler: Sampler
    sampling: Sampling
    settings: dict[str, Any]
    family: int

    @property
    def paths(self) -> int:
        pixels: int = self.settings["width"] * self.settings["height"]
        return pixels * self.sampling.spp * self.sampling.replicates


class Trials:
    """Plan first, so that bad settings stop a study before anything is rendered; then ask for `findings`."""

    def __init__(
        self, scene: Scene, hardware: Hardware, store: Store, meter: Meter, replicates: int, seed: int
    ) -> None:
        self.scene = scene
        self._store, self._meter = store, meter
        self._replicates, self._seed = replicates, seed
        self._renderer = Renderer(scene, hardware, meter)
        self._hashes = scene.fingerprints()
        self._threads = hardware.threads or available_cores()
        self._machine: int | str = self._threads if hardware.device == "cpu" else hardware.device
        if hardware.scheduler is not None:
            self._machine = "cluster"
        self.planned: list[Trial] = []

    def _trial(
        self, contender: Contender, level: int, spp: int, replicates: int, family: int = MAIN
    ) -> Trial:
        sampling = plan(contender.sampler, spp, replicates, self._seed, contender.adaptive)
        settings = describe(self.scene, self._hashes, contender.sampler, sampling)
        # The threads change no pixel, but stored times would not compare.
        settings |= {"threads": self._machine, "stream": family}
        return Trial(contender.label, level, contender.sampler, sampling, settings, family)

    def add_counts(self, rivals: Sequence[Contender], counts: Sequence[int]) -> None:
        for contender in rivals:
            refusals = {}
            for count in counts:
                try:
                    self.planned.append(self._trial(contender, count, count, self._replicates))
                except BadPoints:
                    raise
                except TracerError as error:
                    refusals[count] = error
            for count, refusal in refusals.items():
                if len(refusals) == len(counts) or contender is rivals[0]:
                    raise refusal
                log.warning(f"{contender.label} is left out at {count} spp. {refusal}")

    def _count_that_fits(self, contender: Contender, least: int, seconds: float) -> int:
        """Found by ever longer renders."""
        step, spp = contender.sampler.count_step, least
        while True:
            probe = self._trial(contender, EQUAL_TIME, spp, 2)
            self._meter.total += probe.paths
            taken = self._renderer.render(probe.sampler, probe.sampling).seconds / probe.sampling.replicates
            fitting = min(max(round(spp * seconds / taken / step) * step, least), MAX_SAMPLES)
            if taken > min(seconds / 2, 0.5) or fitting <= spp:
                return fitting
            spp = min(8 * spp, fitting)

    def add_equal_times(self, rivals: Sequence[Contender], seconds: float) -> None:
        with self._renderer:
            for contender in rivals:
                least = max(contender.sampler.count_step, MIN_SPP if contender.adaptive else 1)
                key = self._trial(contender, EQUAL_TIME, least, 1).settings | {"time": seconds}
                found = self._store.findings(key) or self._store.remember(
                    key, {"fitting": self._count_that_fits(contender, least, seconds)}
                )
                self.planned.append(self._trial(contender, EQUAL_TIME, found["fitting"], self._replicates))

    def add_reference(self) -> None:
        highest = max(trial.sampling.spp for trial in self.planned if trial.label == self.planned[0].label)
        spp = min(1 << (REFERENCE_FACTOR * max(highest, 16) - 1).bit_length(), MAX_SAMPLES)
        contender = Contender("reference", get_sampler(None), False)
        self.planned.append(self._trial(contender, spp, spp, REFERENCE_REPLICATES, REFERENCE))

    def result(
        self, trial: Trial, checkpoint: Checkpoint, resumed: Film | None = None
    ) -> tuple[dict[str, Any], np.ndarray]:
        """Its record and its replicates."""
        if not self._store.load(trial.settings):
            film = self._store.film(trial.settings, resumed)
            with checkpoint.protecting(film, trial.settings):
                self._renderer.render(trial.sampler, trial.sampling, film, trial.family, checkpoint.changing)
                self._store.finish(trial.settings, film)
        elif resumed:
            checkpoint.path.unlink()  # The render was stored just before the crash.
        record, replicates = self._store.load(trial.settings) or ({}, np.empty(0))
        warn_of_non_finite(record["non_finite_samples"])
        return record, replicates

    def findings(
        self,
        name: str,
        reference: Reference | None,
        crops: Sequence[Crop],
        shown_spp: int | None,
        exposure: float,
        checkpoint: Checkpoint,
    ) -> SceneFindings:
        """Without a given reference, the last trial is the reference's."""
        with self._renderer:
            results = [self.result(trial, checkpoint) for trial in self.planned]
        if reference is None:
            record, images = results.pop()
            noise = images.var(axis=0, ddof=1, dtype=float) / len(images)
            mean = images.mean(axis=0, dtype=float).astype(np.float32)
            reference = Reference(mean, noise, f"{record['spp'] * len(images):,} spp")
        display = partial(to_srgb, exposure=exposure)
        with ThreadPoolExecutor(self._threads) as pool:
            entries = [
                pool.submit(measure, trial.label, trial.level, *result, reference, display)
                for trial, result in zip(self.planned, results, strict=False)
            ]
        return SceneFindings(name, reference, [entry.result() for entry in entries], list(crops), shown_spp)
