"""From a scene's stored replicates to its findings."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tracer.analysis.bias import BIAS_ALARM, chance_of_no_bias
from tracer.analysis.entries import Entry, Evidence, measure
from tracer.analysis.findings import SceneFindings
from tracer.analysis.maps import Crop
from tracer.analysis.metrics import Reference
from tracer.analysis.noise import tail_of
from tracer.analysis.pooling import CappedRender, Pool
from tracer.engine.request import Hardware
from tracer.engine.symptoms import warn_of_non_finite
from tracer.engine.workers import available_cores
from tracer.report.colors import to_srgb
from tracer.samplers.independent import Independent
from tracer.study.trials import Trial, Trials
from tracer.transport.jobs import CAPPED, IMAGE, SPREAD, Layers


def _layers(trial: Trial) -> Layers:
    return trial.stack.layers(trial.request.replicates)


def _mean_squares(layers: Layers) -> Iterator[np.ndarray]:
    return (spread + np.square(mean) for mean, spread in zip(layers[CAPPED], layers[SPREAD], strict=True))


def _capped(trial: Trial, is_sound: bool) -> CappedRender:
    request, layers = trial.request, _layers(trial)
    is_independent = type(request.sampler) is Independent and not request.adaptive
    return CappedRender(
        layers[CAPPED], layers[SPREAD], request.spp, is_sound and not request.adaptive, is_independent
    )


class _Judge:
    """Tests renders against the reference."""

    def __init__(self, rendered: Trial | None, given: Reference | None) -> None:
        self._spp, self._layers = (rendered.request.spp, _layers(rendered)) if rendered else (0, {})
        self.reference = given or Reference.of(self._layers[IMAGE], self._spp)
        # An unbiased sampler is unbiased for capped samples too, and those show it far more clearly.
        self._layer = IMAGE if given else CAPPED
        self._truth = given or Reference.of(self._layers[CAPPED], self._spp)

    @cached_property
    def _true_squares(self) -> Reference:
        return Reference.of(np.array(list(_mean_squares(self._layers))), self._spp)

    def bias_p(self, trial: Trial) -> float:
        return chance_of_no_bias(_layers(trial)[self._layer], self._truth)

    def is_sound(self, trial: Trial) -> bool:
        """Whether its samples may join the pool. A user's must show the reference's mean and mean square."""
        if trial.request.sampler.is_built_in:
            return True
        chances = [self.bias_p(trial)]
        if self._layers:
            chances.append(chance_of_no_bias(_mean_squares(_layers(trial)), self._true_squares))
        return min(chances) >= BIAS_ALARM


@dataclass(frozen=True)
class Measurer:
    """The settings by which every scene of a study is measured."""

    given: Reference | None
    hardware: Hardware
    crops: Sequence[Crop]
    shown_spp: int | None
    exposure: float

    def findings(self, name: str, plan: Trials) -> SceneFindings:
        judge, display = _Judge(plan.reference, self.given), partial(to_srgb, exposure=self.exposure)
        trials = {trial.stack: trial for trial in plan.planned}
        capped = {s: _capped(t, judge.is_sound(t)) for s, t in trials.items() if t.request.sampler.randomised}
        reference = _capped(plan.reference, True) if plan.reference else None
        pool = Pool(list(capped.values()), reference, self.given.image if self.given else None)
        fullest = _layers(plan.reference or max(plan.planned, key=lambda trial: trial.request.spp))
        tail = tail_of(fullest[IMAGE], fullest[CAPPED], judge.reference.weights)

        def entry_of(trial: Trial) -> Entry:
            request, count = trial.request, trial.request.replicates
            evidence = Evidence(
                run=trial.stack.completed(request.record, count).model_copy(
                    update={"threads": self.hardware.workers}
                ),
                sittings=tuple(receipt.sitting for receipt in trial.stack.receipts[:count]),
                is_built_in=request.sampler.is_built_in,
                bias_p=judge.bias_p(trial),
                tail=tail,
                pooled=pool.of(capped[trial.stack]) if trial.stack in capped else None,
                shared=pool.shared,
            )
            return measure(
                trial.label, trial.level, evidence, _layers(trial)[IMAGE], judge.reference, display
            )

        for trial in plan.distinct:
            warn_of_non_finite(
                trial.stack.completed(trial.request.record, trial.request.replicates).non_finite_samples
            )
        with ThreadPoolExecutor(self.hardware.threads or available_cores()) as threads:
            entries = list(threads.map(entry_of, plan.planned))
        return SceneFindings(name, judge.reference, plan.cap, entries, list(self.crops), self.shown_spp)
