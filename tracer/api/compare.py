"""`tracer.compare`."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from time import monotonic
from typing import Any, Self, Unpack

from pydantic import Field, field_validator, model_validator

from tracer.analysis.errors import Metric, chosen_metric
from tracer.analysis.findings import SceneFindings
from tracer.analysis.maps import Crop
from tracer.analysis.metrics import Reference
from tracer.analysis.prefixes import SWEPT_COLUMNS
from tracer.api import defaults
from tracer.basics.errors import TracerError, suggest
from tracer.basics.memory import check_fits
from tracer.basics.models import Model, listed, validated
from tracer.engine.checkpoint import Checkpoint
from tracer.engine.progress import Meter, Progress
from tracer.engine.request import Hardware, RenderRequest
from tracer.engine.symptoms import warn_if_black
from tracer.lanes import current_target
from tracer.report.images import ImageLike, layers_for, our_record, read_reference
from tracer.report.result import check_exposure
from tracer.samplers import SamplerLike, get_sampler
from tracer.scene import Film, Scene
from tracer.scene.oversights import warn_of_oversights
from tracer.scene.staging import View, staged
from tracer.study.contenders import Contender, Entrants, entered, line_up
from tracer.study.counts import Counts, CountsLike
from tracer.study.folder import StudyFiles, lock_on_study
from tracer.study.measuring import Measurer
from tracer.study.naming import unique_name
from tracer.study.outcome import Study
from tracer.study.precision import tighten
from tracer.study.sealing import save_if_changed
from tracer.study.store import Store
from tracer.study.trials import Trials, least_count, requests_of, take_up_earlier_work

TIME_SLACK = 1.3
BYTES_PER_PIXEL = 120
"""The least that the figures of one render take."""
log = logging.getLogger(__name__)


class _Budget(Model):
    replicates: int = Field(ge=3)
    time: float | None = Field(gt=0, le=1e6)
    precision: float | None
    time_limit: float | None = Field(gt=0)
    blur: float = Field(ge=0, le=64)

    @field_validator("precision", mode="before")
    @classmethod
    def _as_a_fraction(cls, given: Any) -> float | None:
        if given is None:
            return None
        with suppress(ValueError, TypeError):
            text = str(given).strip()
            fraction = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
            if 0 < fraction < 1:
                return fraction
        raise ValueError(f"expected a share below 100%, such as 2% or 0.02, got {given}")

    @model_validator(mode="after")
    def _limit_goes_with_precision(self) -> Self:
        if self.time_limit and not self.precision:
            raise ValueError(
                "--time-limit bounds --precision. Add that, or use --time to give samplers equal time"
            )
        return self


def _users_reference(source: ImageLike, layer: str | None, common: RenderRequest) -> Reference:
    (layer,) = layers_for([source], layer)
    reference = read_reference(source, (common.record.height, common.record.width, 3), layer)
    if run := our_record(source):
        if common.seed in run.all_seeds:
            raise TracerError(
                f"{reference.label}: it was rendered with this study's seed, {common.seed}, "
                "so their noise would be related. Pass another --seed."
            )
        if run.scene_hash != common.identity.scene_hash:
            log.warning(f"{reference.label} was rendered from another scene, or with other settings.")
    return reference


def _check_scene(scene: Scene, crops: Sequence[Crop]) -> None:
    warn_of_oversights(scene)
    _, _, width, height = scene.film.window
    for crop in crops:
        validated(Film, {"width": width, "height": height, "crop": crop}, scene.name)


def _identities(common: RenderRequest, counts: list[int], contender: Contender) -> tuple[str, ...]:
    requests, _ = requests_of(contender, common, counts or [least_count(contender)])
    return tuple(request.identity.key for request in requests.values())


@contextmanager
def _home(output: str | Path | None) -> Iterator[Path]:
    if output is None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    else:
        with lock_on_study(Path(output)):
            yield Path(output)


def _check_sheet(rows: list[str], spp: int | None, counts: list[int]) -> None:
    for row in rows or [""]:
        if row not in defaults.SHEET_ROWS:
            raise TracerError(f"The sheet has no row {row!r}. {suggest(row, defaults.SHEET_ROWS)}")
    if spp is not None and spp not in counts:
        raise TracerError(f"The sheet cannot show {spp} spp, which is not rendered. Add it to --spp.")


def _ladder_for(asked: Counts, rivals: list[Contender], metric: Metric) -> list[int]:
    """Curves through every count need fewer images than dots do."""
    if metric.column not in SWEPT_COLUMNS:
        log.info(f"{metric.name} needs whole images, so a range gives only its ends and powers of two.")
        return asked.ladder()
    has_dots = any(r.adaptive or not r.sampler.is_progressive(asked.in_ranges[0]) for r in rivals)
    return asked.ladder(2 if has_dots else 4)


def _warn_of_unequal_times(findings: SceneFindings, seconds: float) -> None:
    for entry in findings.entries:
        if not 1 / TIME_SLACK < entry.seconds[0] / seconds < TIME_SLACK:
            log.warning(
                f"{entry.sampler} took {entry.seconds[0]:.3g} s for {entry.spp} spp, "
                f"not {seconds:g} s.{' Its gain allows for that.' * findings.counts_time}"
            )


def _warn_about(found: list[SceneFindings], scenes: list[Scene], seconds: float | None) -> None:
    for findings, scene in zip(found, scenes, strict=True):
        warn_if_black(scene, findings.entries[0].noise.mean)
        if seconds:
            _warn_of_unequal_times(findings, seconds)
    for name in dict.fromkeys(name for findings in found for name in findings.barred):
        log.warning(f"{name} is biased, so its variance flatters it. `tracer samplers --check` can find why.")


def compare(
    scenes: Scene | str | Path | Sequence[Scene | str | Path],
    samplers: Entrants = defaults.STUDY_SAMPLERS,
    spp: CountsLike | None = None,
    replicates: int = defaults.REPLICATES,
    seed: int = defaults.SEED,
    *,
    baseline: SamplerLike = defaults.BASELINE,
    metric: str = defaults.METRIC,
    blur: float = defaults.BLUR,
    time: float | None = None,
    precision: float | str | None = None,
    time_limit: float | None = None,
    adaptive: bool = False,
    crops: Sequence[Crop] = (),
    sheet_rows: Sequence[str] = defaults.SHEET_ROWS,
    sheet_spp: int | None = None,
    reference: ImageLike | None = None,
    layer: str | None = None,
    threads: int | None = None,
    output: str | Path | None = None,
    exposure: float = defaults.EXPOSURE,
    resume: bool = False,
    checkpoint_every: float = defaults.CHECKPOINT_SECONDS,
    scheduler: Any = None,
    device: str = defaults.DEVICE,
    progress: Progress | None = None,
    **view: Unpack[View],
) -> Study:
    """Measure samplers against each other and against a baseline, on one scene or several.

    Parameters
    ----------
    scenes
        One or several: models, scene files, or names of built-in scenes.
    samplers
        One or several, as for `render`. A dictionary's keys name them in tables and figures. A spec that
        ends in "+adaptive" samples adaptively, and "all" stands for every built-in sampler.
    spp
        The counts at which they are compared. None is 4, 16 and 64. A range, as "1-256" or `range(1, 257)`,
        gives progressive samplers every count, and the others its ends and its powers of two.
    replicates
        Of each sampler at each count; at least 3.
    seed
        The same seed gives the same bits.
    baseline
        The sampler that gains are measured against, or its name among `samplers`. It always takes part.
    metric
        What is ranked, plotted and called the gain: "variance", "mse", "rel_mse", "flip" or "blurred".
    blur
        The standard deviation, in pixels, of the Gaussian of "blurred".
    time
        Seconds for one image, in place of equal counts.
    precision
        Such as 0.02 or "2%". Replicates are added until every gain's 95% interval is that tight, either way.
    time_limit
        Seconds after which `precision` adds no more. None is 300.
    adaptive
        Add an adaptive twin of each sampler.
    crops
        Regions (left, top, width, height) for the sheet to enlarge. By default, where samplers differ most.
    sheet_rows
        Which of "image", "crop", "variance", "gain" and "spectrum" the sheet has.
    sheet_spp
        The count that the sheet shows. None is the highest.
    reference
        An EXR or PFM file, a result or an array, in place of a rendered reference.
    layer
        The layer or part of `reference`, such as "ViewLayer.Combined". None is its finished picture.
    threads
        None is all cores.
    output
        A folder for the report. The replicates are kept there, and reused next time.
    exposure
        Stops by which the pictures are brightened.
    resume
        Go on from the checkpoint in `output`.
    checkpoint_every
        Seconds between checkpoints.
    scheduler
        A Dask client or address, to render on its cluster.
    device
        "cpu" or "cuda".
    progress
        Called with the paths traced so far and the paths in all.
    **view
        Changes to every scene, as for `render`: `size`, `max_depth`, `filter`, `crop`, `parameters`,
        `integrator`, `light_selection`, `light_sampling`, `origin`, `target`, `up` and `fov`.

    Examples
    --------
    >>> [row["sampler"] for row in compare("shadows", "sobol", spp=4, size=32).rows]
    ['independent', 'sobol']
    """
    started = monotonic()
    check_exposure(exposure)
    budget = validated(
        _Budget,
        {
            "replicates": replicates,
            "time": time,
            "precision": precision,
            "time_limit": time_limit,
            "blur": blur,
        },
    )
    hardware = validated(Hardware, {"threads": threads, "scheduler": scheduler, "device": device})
    if time is not None and spp is not None:
        raise TracerError("Samplers get either equal counts or equal time. Give --spp or --time, not both.")
    ranked, asked = (
        chosen_metric(metric, budget.blur),
        Counts.of([] if time else defaults.STUDY_COUNTS if spp is None else spp),
    )
    if sheet_spp in asked.in_ranges:
        asked = Counts([*asked.single, sheet_spp], asked.ranges)
    counts = asked.ladder()
    if not listed(scenes) or not (counts or time) or (reference is not None and len(listed(scenes)) > 1):
        raise TracerError("A study needs a scene and a count, and --reference goes with exactly one scene.")
    if layer is not None and reference is None:
        raise TracerError("--layer names a layer of the --reference file. Give that too, or leave it out.")
    _check_sheet(listed(sheet_rows), sheet_spp, counts)
    field, commons, names = list(entered(samplers)), list[RenderRequest](), list[str]()
    for scene in (staged(source, view) for source in listed(scenes)):
        _check_scene(scene, crops)
        commons.append(
            RenderRequest.checked(
                scene, sampler=get_sampler(None), spp=1, replicates=budget.replicates, seed=seed
            )
        )
        names.append(unique_name(scene.name, names))
    rivals = line_up(field, baseline, adaptive, cache(partial(_identities, commons[0], counts)))
    if asked.ranges:
        counts = _ladder_for(asked, rivals, ranked)
    renders = len(rivals) * max(len(counts), 1) + 1
    needed = BYTES_PER_PIXEL * renders * sum(common.pixels for common in commons)
    check_fits(
        needed, f"A study with {renders} renders of each scene", "Lower --size, or compare fewer at once."
    )
    given = None if reference is None else _users_reference(reference, layer, commons[0])

    with _home(output) as folder:
        StudyFiles.of({name: [] for name in names}).check(folder)
        store, meter = Store(folder / "replicates", f"{hardware.workers} {current_target()}"), Meter(progress)
        checkpoint = Checkpoint(folder / "checkpoint.npz", checkpoint_every, resume)
        plans = {
            name: Trials(common, hardware, store, meter) for name, common in zip(names, commons, strict=True)
        }
        for plan in plans.values():
            if budget.time:
                plan.add_equal_times(rivals, budget.time)
            else:
                plan.add_counts(rivals, counts)
            if given is None:
                plan.add_reference()
        StudyFiles.of(
            {name: [(t.label, t.request.spp) for t in plan.planned] for name, plan in plans.items()}
        ).check(folder)
        take_up_earlier_work(list(plans.values()), store, checkpoint, meter)
        measurer = Measurer(given, hardware, crops, sheet_spp, exposure, ranked)
        add_counts: dict[str, Callable[[list[int]], None]] = {}

        def measure() -> list[SceneFindings]:
            for plan in plans.values():
                plan.run(checkpoint)
            found = {}
            for name, plan in plans.items():
                found[name], add_counts[name] = measurer.findings(name, plan)
            return list(found.values())

        if budget.precision:
            deadline = started + (budget.time_limit or defaults.PRECISION_SECONDS)
            found = tighten(list(plans.values()), measure, budget.precision, deadline, folder)
        else:
            found = measure()
        for findings in found:
            findings.precision = budget.precision
            if asked.ranges:
                add_counts[findings.name](asked.in_ranges)
        _warn_about(found, [plan.scene for plan in plans.values()], budget.time)
        study = Study(found, exposure, tuple(listed(sheet_rows)))
        if output is not None:
            save_if_changed(study, folder, store.folder / "report.sha256")
    return study
