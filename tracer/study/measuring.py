"""From a scene's stored replicates to its findings."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tracer.analysis.bias import BIAS_ALARM, chance_of_no_bias
from tracer.analysis.entries import Entry, Evidence, measure
from tracer.analysis.errors import Metric
from tracer.analysis.findings import SceneFindings
from tracer.analysis.maps import Crop
from tracer.analysis.metrics import Reference, relative_weights
from tracer.analysis.noise import tail_of
from tracer.analysis.pooling import CappedRender, Pool
from tracer.analysis.prefixes import SWEPT_COLUMNS, Prefix, Yardstick, prefixes_of
from tracer.engine.request import Hardware, RenderRequest
from tracer.engine.symptoms import warn_of_non_finite
from tracer.engine.workers import available_cores
from tracer.report.colors import to_srgb
from tracer.samplers.independent import Independent
from tracer.samplers.layouts import listed_decisions
from tracer.study.store import Stack
from tracer.study.trials import Trial, Trials
from tracer.transport.dimensions import Effects, is_met, places
from tracer.transport.jobs import CAPPED, IMAGE, SPREAD, Layers

LISTED_DECISIONS = 6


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
        self.capped_reference = given or Reference.of(self._layers[CAPPED], self._spp)
        self._chances: dict[Stack, float] = {}

    @cached_property
    def _true_squares(self) -> Reference:
        return Reference.of(np.array(list(_mean_squares(self._layers))), self._spp)

    def bias_p(self, trial: Trial) -> float:
        """An unbiased sampler is unbiased for capped samples too, and those are far steadier."""
        if trial.stack not in self._chances:
            truths = {IMAGE: self.reference} | ({CAPPED: self.capped_reference} if self._layers else {})
            chances = [chance_of_no_bias(_layers(trial)[layer], truth) for layer, truth in truths.items()]
            self._chances[trial.stack] = float(np.minimum(len(chances) * min(chances), 1))
        return self._chances[trial.stack]

    def is_sound(self, trial: Trial) -> bool:
        """Whether its samples may join the pool. A user's must show the reference's mean and mean square."""
        if trial.request.sampler.is_built_in:
            return True
        chances = [self.bias_p(trial)]
        if self._layers:
            chances.append(chance_of_no_bias(_mean_squares(_layers(trial)), self._true_squares))
        return min(chances) >= BIAS_ALARM


def _layout_in_words(request: RenderRequest) -> str:
    effects, words = Effects.of(request.scene), []
    for decision, start in itertools.islice(places(request.sampler.layout_in_use, effects), LISTED_DECISIONS):
        is_used = is_met(decision, effects, request.scene.max_depth)
        if is_used or decision in listed_decisions(request.sampler.layout_in_use):
            words.append(
                f"{decision.name} {start}{f'-{start + 1}' * (decision.size > 1)}{' unused' * (not is_used)}"
            )
    return ", ".join(words)


@dataclass(frozen=True)
class Measurer:
    """The settings by which every scene of a study is measured."""

    given: Reference | None
    hardware: Hardware
    crops: Sequence[Crop]
    shown_spp: int | None
    exposure: float
    metric: Metric

    @property
    def _threads(self) -> int:
        return self.hardware.threads or available_cores()

    def _prefixes(
        self, plan: Trials, found: SceneFindings, judge: _Judge, pool: Pool, counts: list[int]
    ) -> Iterator[Prefix]:
        if self.metric.column not in SWEPT_COLUMNS:
            return
        yardstick = Yardstick(judge.reference, judge.capped_reference.image, plan.cap)
        one_sample = pool.one_sample(relative_weights(yardstick.capped_reference))
        for label, request in {trial.label: trial.request for trial in plan.planned}.items():
            own = found.of(label)
            wanted = sorted(set(filter(request.sampler.is_progressive, counts)) - set(found.levels))
            # A count that was refused on the ladder speaks against its neighbours too.
            top = min(wanted[-1], request.sampler.nearest_count(wanted[-1])) if wanted else 0
            rungs = {level for level in found.levels if level <= top}
            if wanted and top >= wanted[0] and not request.adaptive and rungs <= {entry.spp for entry in own}:
                sums = plan.sweep(request.varied(spp=top), yardstick, self._threads)
                yield from prefixes_of(
                    sums, [n for n in wanted if n <= top], own, judge.reference, one_sample
                )

    def findings(self, name: str, plan: Trials) -> tuple[SceneFindings, Callable[[list[int]], None]]:
        """And a function that adds to them the figures of progressive samplers at further counts."""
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
                trial.label,
                trial.level,
                evidence,
                _layers(trial)[IMAGE],
                judge.reference,
                display,
                self.metric,
            )

        for trial in plan.distinct:
            warn_of_non_finite(
                trial.stack.completed(trial.request.record, trial.request.replicates).non_finite_samples
            )
        with ThreadPoolExecutor(self._threads) as threads:
            entries = list(threads.map(entry_of, plan.planned))
        layouts = {trial.label: _layout_in_words(trial.request) for trial in plan.planned}
        found = SceneFindings(
            name, judge.reference, plan.cap, entries, list(self.crops), self.metric, layouts, self.shown_spp
        )
        found.refusals = plan.refusals
        return found, lambda counts: found.add_prefixes(
            list(self._prefixes(plan, found, judge, pool, counts))
        )
