"""Taking up earlier work: a checkpoint, or a finished result."""

import itertools
import logging
from pathlib import Path

import numpy as np

from tracer.basics.errors import TracerError
from tracer.engine.checkpoint import Checkpoint
from tracer.engine.identity import LIGHT_SETTINGS
from tracer.engine.record import RunRecord
from tracer.engine.request import RenderRequest
from tracer.engine.tally import Tally
from tracer.report.exr import read_record
from tracer.report.result import Result, load_result, output_path
from tracer.samplers import SAMPLERS, get_sampler
from tracer.transport.jobs import IMAGE

FIRST_DEFAULT_SAMPLER = "lattice"
log = logging.getLogger(__name__)


def cannot_resume(path: Path, reasons: list[str]) -> TracerError:
    return TracerError(
        f"{path}: cannot resume, since {'; '.join(reasons)}. "
        "Restore that, or move the file away to start over."
    )


def _too_many(started: int, request: RenderRequest) -> list[str]:
    return [f"it already has {started} replicates, not {request.replicates}"] * (started > request.replicates)


def _objections(record: RunRecord, request: RenderRequest) -> list[str]:
    """Differences that the user can undo. A file's sampler yields its name to a new built-in one."""
    renamed = request.sampler.defined_in and record.is_from_first_release and record.sampler in SAMPLERS
    return record.differences(request.identity, ignoring=["renderer", *["sampler"] * bool(renamed)])


def _unused(stem: Path) -> Path:
    stems = (stem.with_name(f"{stem.name}{f'-{n}' * (n > 1)}") for n in itertools.count(1))
    return next(stem for stem in stems if not output_path(stem, ".exr").exists())


def set_aside(path: Path, record: RunRecord, tally: Tally, stem: Path, reason: str) -> None:
    """Turn a checkpoint that cannot be continued into a result of its own, beside `stem`."""
    kept = "No replicate in it was finished"
    if tally.finished:
        Result.of(record, tally, tally.finished).save(free := _unused(stem))
        kept = f"Its {tally.finished} finished replicates are now {output_path(free, '.exr')}"
    path.unlink()
    log.warning(f"{path} cannot be continued, since {reason}. {kept}, and the render starts over.")


def _from_checkpoint(
    path: Path, record: RunRecord, tally: Tally, request: RenderRequest, stem: str | Path
) -> Tally | None:
    if reasons := _objections(record, request) + _too_many(tally.replicate + 1, request):
        raise cannot_resume(path, reasons)
    if reasons := record.differences(request.identity):
        set_aside(path, record, tally, output_path(stem, ".earlier"), reasons[0])
        return None
    return tally


def _from_result(path: Path, request: RenderRequest, stem: str | Path) -> Tally | None:
    done = load_result(path)
    if done.run.seeds:
        raise TracerError(
            f"{path}: a merged result cannot be resumed. Render with a new seed, and merge that too."
        )
    if reasons := _objections(done.run, request) + _too_many(done.run.replicates, request):
        raise cannot_resume(path, reasons)
    if reasons := done.run.differences(request.identity):
        done.save(free := _unused(output_path(stem, ".earlier")))
        log.warning(
            f"{path} cannot be continued, since {reasons[0]}. Its {done.run.replicates} finished replicates "
            f"are now {output_path(free, '.exr')}, and the render starts over."
        )
        return None
    variance = np.zeros_like(done.image) if done.variance is None else done.variance
    first, mean, variance = (array.reshape(-1, 3).copy() for array in (done.image, done.mean, variance))
    return Tally(
        mean,
        variance,
        {IMAGE: first},
        counts=done.counts,
        replicate=done.run.replicates,
        non_finite=done.run.non_finite_samples,
        seconds=done.run.render_seconds,
    )


def earlier_work(checkpoint: Checkpoint, stem: str | Path, request: RenderRequest) -> Tally | None:
    """An unfinished render, or else a finished one."""
    if checkpoint.found:
        return _from_checkpoint(checkpoint.path, *checkpoint.found, request, stem)
    return _from_result(path, request, stem) if (path := output_path(stem, ".exr")).exists() else None


def as_it_began(
    checkpoint: Checkpoint, stem: str | Path, request: RenderRequest, names_sampler: bool
) -> RenderRequest:
    """Defaults change between releases. What the user leaves to them goes on as the stored work has it."""
    if checkpoint.found:
        record, _ = checkpoint.found
    elif (path := output_path(stem, ".exr")).exists():
        record = read_record(path)
    else:
        return request
    kept = {name: getattr(record, name) for name in LIGHT_SETTINGS if getattr(request.scene, name) is None}
    is_old_default = not names_sampler and record.sampler == FIRST_DEFAULT_SAMPLER
    sampler = get_sampler(record.sampler) if is_old_default else request.sampler
    return request.varied(scene=request.scene.model_copy(update=kept), sampler=sampler)
