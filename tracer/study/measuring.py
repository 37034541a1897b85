"""From a scene's stored replicates to its findings."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from tracer.analysis.findings import Entry, SceneFindings, measure
from tracer.analysis.maps import Crop
from tracer.analysis.metrics import Reference
from tracer.engine.request import Hardware
from tracer.engine.symptoms import warn_of_non_finite
from tracer.engine.workers import available_cores
from tracer.report.colors import to_srgb
from tracer.study.trials import Trial, Trials
from tracer.transport.jobs import IMAGE


def _rendered_reference(trial: Trial) -> Reference:
    images = trial.stack.layers(trial.request.replicates)[IMAGE]
    noise = images.var(axis=0, ddof=1, dtype=float) / len(images)
    mean = images.mean(axis=0, dtype=float).astype(np.float32)
    return Reference(mean, noise, f"{trial.request.spp * len(images):,} spp")


def findings_of(
    name: str,
    plan: Trials,
    given: Reference | None,
    hardware: Hardware,
    crops: Sequence[Crop],
    shown_spp: int | None,
    exposure: float,
) -> SceneFindings:
    reference = _rendered_reference(plan.reference) if plan.reference else given
    assert reference is not None
    display = partial(to_srgb, exposure=exposure)

    def entry(trial: Trial) -> Entry:
        count = trial.request.replicates
        run = trial.stack.completed(trial.request.record, count).model_copy(
            update={"threads": hardware.workers}
        )
        return measure(trial.label, trial.level, run, trial.stack.layers(count)[IMAGE], reference, display)

    for trial in plan.distinct:
        warn_of_non_finite(
            sum(receipt.non_finite for receipt in trial.stack.receipts[: trial.request.replicates])
        )
    with ThreadPoolExecutor(hardware.threads or available_cores()) as pool:
        entries = list(pool.map(entry, plan.planned))
    return SceneFindings(name, reference, entries, list(crops), shown_spp)
