"""The renders behind a study of one scene: planning them, and making those that are not on disk already."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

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
from tracer.study.contenders import REFERENCE_LABEL, Contender
from tracer.study.store import Stack, Store

REFERENCE_REPLICATES, REFERENCE_FACTOR = 8, 4
"""The reference has 32 times the samples of the highest count."""
EQUAL_TIME = 0
log = logging.getLogger(__name__)


def least_count(contender: Contender) -> int:
    step = contender.sampler.count_step
    return -(-MIN_SPP // step) * step if contender.adaptive else step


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
        self.scene, self._common, self._store, self._meter = common.scene, common, store, meter
        self._renderer = Renderer(common.scene, hardware, meter)
        self.planned: list[Trial] = []
        self.reference: Trial | None = None

    def _trial(self, label: str, level: int, request: RenderRequest) -> Trial:
        return Trial(label, level, request, self._store.stack(request.record))

    def add_counts(self, rivals: Sequence[Contender], counts: Sequence[int]) -> None:
        for contender in rivals:
            requests, refusals = requests_of(contender, self._common, counts)
            self.planned += [
                self._trial(contender.label, count, request) for count, request in requests.items()
            ]
            for count, refusal in refusals.items():
                if contender is rivals[0]:
                    raise refusal
                log.warning(f"{contender.label} is left out at {count} spp. {refusal}")

    def _count_that_fits(self, request: RenderRequest, seconds: float) -> int:
        """Found by ever longer renders."""
        step, least, spp = request.sampler.count_step, request.spp, request.spp
        while True:
            probe = request.varied(spp=spp, replicates=2)
            self._meter.total += probe.paths_per_replicate * probe.replicates
            taken = self._renderer.render(probe).seconds / probe.replicates
            fitting = min(max(round(spp * seconds / taken / step) * step, least), MAX_SAMPLES)
            if taken > min(seconds / 2, 0.5) or fitting <= spp:
                return fitting
            spp = min(8 * spp, fitting)

    def add_equal_times(self, rivals: Sequence[Contender], seconds: float) -> None:
        with self._renderer:
            for contender in rivals:
                (least,) = requests_of(contender, self._common, [least_count(contender)])[0].values()
                count = self._store.recalled(
                    f"{least.identity.key} {seconds}", partial(self._count_that_fits, least, seconds)
                )
                self.planned.append(self._trial(contender.label, EQUAL_TIME, least.varied(spp=count)))

    def add_reference(self) -> None:
        highest = max(trial.request.spp for trial in self.planned if trial.label == self.planned[0].label)
        spp = min(1 << (REFERENCE_FACTOR * max(highest, 16) - 1).bit_length(), MAX_SAMPLES)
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
        """Every render has its first replicate before any has its second."""
        wanted = [
            (number, trial)
            for trial in self.distinct
            for number in range(len(trial.stack), trial.request.replicates)
        ]
        for number, trial in sorted(wanted, key=lambda pair: (pair[0], pair[1].level)):
            yield Turn(trial.request, Tally.blank(trial.request.pixels, number))

    def _take(self, turns: Iterable[Turn], checkpoint: Checkpoint) -> None:
        for request, tally in self._renderer.take_turns(turns, checkpoint.changing):
            self._store.stack(request.record).append(tally)

    def take_up(self, trial: Trial, tally: Tally, checkpoint: Checkpoint) -> None:
        """Finish the replicate that was interrupted, unless it has been stored since or is not wanted."""
        with self._renderer, checkpoint.protecting():
            if tally.start != len(trial.stack) or not trial.missing:
                return
            if tally.finished:
                trial.stack.append(tally)
                self._meter.add(trial.request.paths_per_replicate)
            else:
                self._take([Turn(trial.request, tally)], checkpoint)

    def run(self, checkpoint: Checkpoint) -> None:
        if any(trial.missing for trial in self.distinct):
            with self._renderer, checkpoint.protecting():
                self._take(self._turns(), checkpoint)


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
