"""The renders behind a study of one scene: planning them, and making those that are not on disk already."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tracer.analysis.prefixes import PrefixSums, Yardstick
from tracer.basics.errors import TracerError
from tracer.engine.adaptive import MIN_SPP
from tracer.engine.checkpoint import Checkpoint
from tracer.engine.progress import Meter
from tracer.engine.renderer import Renderer, Turn
from tracer.engine.request import REFERENCE, Hardware, RenderRequest
from tracer.engine.tally import Tally
from tracer.report.resuming import cannot_resume, set_aside
from tracer.samplers import get_sampler
from tracer.samplers.custom import BadPoints
from tracer.scene.model import MAX_SAMPLES
from tracer.study.capping import find_cap
from tracer.study.contenders import REFERENCE_LABEL, Contender
from tracer.study.equal_time import counts_that_fit
from tracer.study.store import Stack, Store
from tracer.study.sweeping import sweep

REFERENCE_REPLICATES, REFERENCE_FACTOR, LEAST_REFERENCE_SPP = 8, 2, 64
"""The reference has 16 times the samples of the highest count."""
EQUAL_TIME = 0
log = logging.getLogger(__name__)


def least_count(contender: Contender) -> int:
    return contender.sampler.nearest_count(MIN_SPP if contender.adaptive else 1)


def requests_of(
    contender: Contender, common: RenderRequest, counts: Sequence[int]
) -> tuple[dict[int, RenderRequest], dict[int, TracerError]]:
    """For each count, the contender's request or the reason why it cannot have one."""
    requests, refusals = {}, {}
    for count in counts:
        try:
            requests[count] = common.varied(sampler=contender.sampler, spp=count, adaptive=contender.adaptive)
        except BadPoints:
            raise
        except TracerError as error:
            refusals[count] = error
    if not requests:
        raise refusals[counts[0]]
    return requests, refusals


@dataclass(frozen=True)
class Trial:
    """All replicates of one contender at one count."""

    label: str
    level: int
    request: RenderRequest
    stack: Stack

    @property
    def missing(self) -> int:
        return max(self.request.replicates - len(self.stack), 0)


class Trials:
    """Plan first, so that bad settings stop a study before anything is rendered; then `run`."""

    def __init__(self, common: RenderRequest, hardware: Hardware, store: Store, meter: Meter) -> None:
        """`common` has the scene, the seed and the number of replicates."""
        self.scene, self._store, self._meter = common.scene, store, meter
        self._renderer = Renderer(common.scene, hardware, meter)
        with self._renderer:
            view = common.varied(seed=0).identity.key
            (self.cap,) = store.recalled(f"cap {view}", lambda: [find_cap(self._renderer)])
        self._common = common.varied(cap=self.cap)
        self.planned: list[Trial] = []
        self.refusals: dict[tuple[str, int], str] = {}
        self.reference: Trial | None = None

    def _trial(self, label: str, level: int, request: RenderRequest) -> Trial:
        return Trial(label, level, request, self._store.stack(request.record))

    def add_counts(self, rivals: Sequence[Contender], counts: Sequence[int]) -> None:
        for contender in rivals:
            requests, refusals = requests_of(contender, self._common, counts)
            self.planned += [
                self._trial(contender.label, count, request) for count, request in requests.items()
            ]
            self.refusals |= {(contender.label, count): str(error) for count, error in refusals.items()}
            if refusal := next(iter(refusals.values()), None):
                if contender is rivals[0]:
                    raise refusal
                log.warning(
                    f"{contender.label} is left out at {', '.join(map(str, refusals))} spp. {refusal}"
                )

    def add_equal_times(self, rivals: Sequence[Contender], seconds: float) -> None:
        least = [
            requests_of(rival, self._common, [count := least_count(rival)])[0][count] for rival in rivals
        ]
        distinct = {request.identity.key: request for request in least}
        find = partial(counts_that_fit, list(distinct.values()), seconds, self._renderer, self._meter)
        with self._renderer:
            counts = dict(
                zip(distinct, self._store.recalled(f"{seconds} s {list(distinct)}", find), strict=True)
            )
        for rival, request in zip(rivals, least, strict=True):
            self.planned.append(
                self._trial(rival.label, EQUAL_TIME, request.varied(spp=counts[request.identity.key]))
            )
        self._keep_whole_rounds()

    def _keep_whole_rounds(self) -> None:
        """Where times are ranked, a stored round counts only if one run of the program made all of it."""
        for number in range(self._common.replicates):
            stacks = [trial.stack for trial in self.planned if number < trial.request.replicates]
            sittings = {stack.receipts[number].sitting if number < len(stack) else None for stack in stacks}
            if None in sittings or len(sittings) > 1:
                for stack in stacks:
                    del stack.receipts[number:]
                return

    def ask_for(self, replicates: int) -> None:
        """Raise the contenders' number of replicates."""
        self._common = self._common.varied(replicates=replicates)
        self.planned = [
            replace(trial, request=trial.request.varied(replicates=replicates)) for trial in self.planned
        ]
        if self.planned[0].level == EQUAL_TIME:
            self._keep_whole_rounds()
        self._meter.total += sum(trial.missing * trial.request.paths_per_replicate for trial in self.distinct)

    def add_reference(self) -> None:
        highest = max(trial.request.spp for trial in self.planned if trial.label == self.planned[0].label)
        spp = min(1 << (max(REFERENCE_FACTOR * highest, LEAST_REFERENCE_SPP) - 1).bit_length(), MAX_SAMPLES)
        request = self._common.varied(
            sampler=get_sampler(None), spp=spp, replicates=REFERENCE_REPLICATES, stream=REFERENCE
        )
        self.reference = self._trial(REFERENCE_LABEL, spp, request)

    @property
    def distinct(self) -> list[Trial]:
        """One for each render, the reference's included."""
        trials = [*self.planned, *filter(None, [self.reference])]
        return list({trial.stack: trial for trial in reversed(trials)}.values())[::-1]

    def _turns(self) -> Iterator[Turn]:
        """In rounds, so that a change of load falls on all alike.

        Rivals follow each other closely, and each round another goes first. The reference's time does not
        count, so it opens the round, and warms the machine up.
        """
        trials = self.distinct
        first = min(len(trial.stack) for trial in trials if trial.missing)
        for number in range(first, max(trial.request.replicates for trial in trials)):
            due = [trial for trial in trials if len(trial.stack) <= number < trial.request.replicates]
            for level in sorted({trial.level for trial in due}, reverse=True):
                rivals = deque(trial for trial in due if trial.level == level)
                rivals.rotate(number)
                yield from (
                    Turn(trial.request, Tally.blank(trial.request.pixels, number)) for trial in rivals
                )

    def sweep(self, request: RenderRequest, yardstick: Yardstick, threads: int) -> PrefixSums:
        return sweep(request, yardstick, self._renderer, self._store, self._meter, threads)

    def take_up(self, trial: Trial, tally: Tally, checkpoint: Checkpoint) -> None:
        """Finish the replicate that was interrupted, unless it has been stored since or is not wanted."""
        with self._renderer, checkpoint.protecting():
            # At equal time its round is rendered anew, since the times of two runs cannot be ranked.
            if tally.start != len(trial.stack) or not trial.missing or trial.level == EQUAL_TIME:
                return
            if tally.finished:
                self._meter.add(trial.request.paths_per_replicate)
            else:
                list(self._renderer.take_turns([Turn(trial.request, tally)], checkpoint.changing))
            trial.stack.append(tally, f"{self._store.sitting} in part")

    def run(self, checkpoint: Checkpoint) -> None:
        if any(trial.missing for trial in self.distinct):
            with self._renderer, checkpoint.protecting():
                for trial in self.distinct:
                    if trial.missing:
                        self._renderer.warm_up(trial.request)
                for request, tally in self._renderer.take_turns(self._turns(), checkpoint.changing):
                    self._store.stack(request.record).append(tally, self._store.sitting)


def take_up_earlier_work(plans: list[Trials], store: Store, checkpoint: Checkpoint, meter: Meter) -> None:
    """Count what is left to render, and deal with the checkpoint of an interrupted study."""
    owners = {trial.stack: (trial, plan) for plan in plans for trial in plan.distinct}.values()
    meter.total += sum(trial.missing * trial.request.paths_per_replicate for trial, _ in owners)
    if reused := sum(not trial.missing for trial, _ in owners):
        log.info(f"Reusing {reused} of {len(owners)} renders from {store.folder}.")
    if not checkpoint.found:
        return
    record, tally = checkpoint.found

    def differences(trial: Trial) -> list[str]:
        return record.differences(trial.request.identity, ignoring=["renderer"])

    trial, plan = min(owners, key=lambda owner: len(differences(owner[0])))
    aside = checkpoint.path.with_name("earlier")
    if record.is_from_first_release:
        set_aside(
            checkpoint.path, record, tally, aside, "an earlier release kept a study's replicates another way"
        )
    elif reasons := differences(trial):
        raise cannot_resume(checkpoint.path, reasons)
    elif reasons := record.differences(trial.request.identity):
        set_aside(checkpoint.path, record, store.stack(record).as_tally(), aside, reasons[0])
    else:
        plan.take_up(trial, tally, checkpoint)
