"""`tracer.compare`."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Unpack

from pydantic import Field

from tracer.analysis.findings import SceneFindings
from tracer.analysis.maps import Crop
from tracer.analysis.metrics import Reference
from tracer.contenders import Entrants, contenders, unique_name
from tracer.diffing import ImageLike, our_result, read_reference
from tracer.engine.checkpoint import Checkpoint, check_resumable
from tracer.engine.darkness import warn_if_black
from tracer.engine.records import differences
from tracer.engine.settings import Hardware, View, listed, staged
from tracer.engine.store import Store
from tracer.errors import TracerError, suggest
from tracer.files import check_writable
from tracer.rendering import Meter, Progress
from tracer.report.sheet import ROW_KINDS
from tracer.result import check_exposure
from tracer.samplers import HEADLINE_SAMPLERS, SamplerLike
from tracer.scene import Film, Scene
from tracer.scene.base import Model
from tracer.scene.oversights import warn_of_oversights
from tracer.scene.problems import validated
from tracer.study import Study
from tracer.trials import Trial, Trials

DEFAULT_COUNTS = (4, 16, 64)
TIME_SLACK = 1.3
log = logging.getLogger(__name__)


class _Budget(Model):
    replicates: int = Field(ge=3)
    time: float | None = Field(gt=0, le=1e6)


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


def _check_sheet(rows: list[str], spp: int | None, counts: list[int]) -> None:
    for row in rows or [""]:
        if row not in ROW_KINDS:
            raise TracerError(f"The sheet has no row {row!r}. {suggest(row, ROW_KINDS)}")
    if spp is not None and spp not in counts:
        raise TracerError(f"The sheet cannot show {spp} spp, which is not rendered. Add it to --spp.")


def _take_up_earlier_work(plans: list[Trials], store: Store, checkpoint: Checkpoint, meter: Meter) -> None:
    """Count what is left to render, and finish the trial that was interrupted."""
    trials = [(trial, plan) for plan in plans for trial in plan.planned]
    missing = [trial for trial, _ in trials if not store.load(trial.settings)]
    meter.total += sum(trial.paths for trial in missing)
    if len(missing) < len(trials):
        log.info(f"Reusing {len(trials) - len(missing)} of {len(trials)} renders from {store.folder}.")
    if unfinished := checkpoint.load():
        film, record = unfinished

        def unlikeness(trial: Trial) -> tuple[int, bool]:
            return len(differences(record, trial.settings)), record["stream"] != trial.family

        trial, plan = min(trials, key=lambda pair: unlikeness(pair[0]))
        check_resumable(checkpoint.path, record, film.replicate + 1, trial.settings)
        plan.result(trial, checkpoint, film)


def _warn_of_unequal_times(findings: SceneFindings, seconds: float) -> None:
    for entry in findings.entries:
        if not 1 / TIME_SLACK < entry.seconds[0] / seconds < TIME_SLACK:
            log.warning(
                f"{entry.sampler} took {entry.seconds[0]:.3g} s for {entry.spp} spp, "
                f"not {seconds:g} s. Its gain allows for that."
            )


def compare(
    scenes: Scene | str | Path | Sequence[Scene | str | Path],
    samplers: Entrants = HEADLINE_SAMPLERS,
    spp: int | Sequence[int] | None = None,
    replicates: int = 8,
    seed: int = 0,
    *,
    baseline: SamplerLike = "independent",
    time: float | None = None,
    adaptive: bool = False,
    crops: Sequence[Crop] = (),
    sheet_rows: Sequence[str] = ROW_KINDS,
    sheet_spp: int | None = None,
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
    """Measure samplers against each other and against `baseline`, on one scene or several.

    If `samplers` is a dictionary, its keys name them in tables and figures.

    They get equal counts (`spp`, by default 4, 16 and 64), or `time` seconds for each image. A spec that ends
    in "+adaptive" samples adaptively, and `adaptive` adds such a twin of each sampler. The sheet enlarges
    the `crops`, and shows the `sheet_rows` at the count `sheet_spp`, by default the highest.

    With `output`, the report is saved in that folder and renders there are reused.
    `resume`, `scheduler` and `device` are as for `render`.
    """
    check_exposure(exposure)
    budget = validated(_Budget, {"replicates": replicates, "time": time})
    hardware = validated(Hardware, {"threads": threads, "scheduler": scheduler, "device": device})
    counts = sorted(set(listed(DEFAULT_COUNTS if spp is None else spp)))
    rivals = contenders(samplers, baseline, adaptive)
    loaded = [staged(scene, view) for scene in listed(scenes)]
    if time is not None and spp is not None:
        raise TracerError("Samplers get either equal counts or equal time. Give --spp or --time, not both.")
    if not loaded or not counts or (reference is not None and len(loaded) > 1):
        raise TracerError("A study needs a scene and a count, and --reference goes with exactly one scene.")
    _check_sheet(listed(sheet_rows), sheet_spp, [] if time else counts)
    for scene in loaded:
        warn_of_oversights(scene)
        _, _, width, height = scene.film.window
        for crop in crops:
            validated(Film, {"width": width, "height": height, "crop": crop}, scene.name)
    given = None if reference is None else _users_reference(reference, loaded[0], seed)
    if output is not None:
        check_writable(Path(output) / "index.html")

    found: list[SceneFindings] = []
    home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True) if output is None else nullcontext(output)
    with home as folder:
        store, meter = Store(Path(folder, "replicates")), Meter(progress)
        checkpoint = Checkpoint(Path(folder, "checkpoint.npz"), checkpoint_every, resume)
        plans = [Trials(scene, hardware, store, meter, budget.replicates, seed) for scene in loaded]
        for plan in plans:
            if budget.time:
                plan.add_equal_times(rivals, budget.time)
            else:
                plan.add_counts(rivals, counts)
            if given is None:
                plan.add_reference()
        _take_up_earlier_work(plans, store, checkpoint, meter)
        for plan in plans:
            name = unique_name(plan.scene.name, [other.name for other in found])
            found.append(plan.findings(name, given, crops, sheet_spp, exposure, checkpoint))
            warn_if_black(plan.scene, found[-1].entries[0].noise.mean)
            if budget.time:
                _warn_of_unequal_times(found[-1], budget.time)
    for name in dict.fromkeys(name for findings in found for name in findings.biased_samplers):
        log.warning(f"{name} is biased, so its variance flatters it. `tracer samplers --check` can find why.")
    study = Study(found, exposure, tuple(listed(sheet_rows)))
    if output is not None:
        study.save(output)
    return study
