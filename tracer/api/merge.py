"""`tracer.merge`: pooling the replicates of separate runs."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tracer.basics.errors import TracerError
from tracer.engine.record import RunRecord
from tracer.report.result import Result, load_result


def _check_poolable(name: str, run: RunRecord, earlier: dict[str, RunRecord]) -> None:
    if not run.randomised:
        raise TracerError(f"{name}: its sampler is not randomised, so there are no replicates to pool.")
    for other_name, other in earlier.items():
        if found := run.differences(other, ignoring=["seed"]):
            raise TracerError(f"{name}: cannot merge, since {'; '.join(found)}. Render it like {other_name}.")
        if shared := set(run.all_seeds) & set(other.all_seeds):
            raise TracerError(
                f"{name}: it repeats the seed {min(shared)} of {other_name}. Give each run its own --seed."
            )


def _pooled_record(runs: list[RunRecord]) -> RunRecord:
    seeds = [seed for run in runs for seed in run.all_seeds]
    stored = runs[0].as_dict() | {"seeds": seeds}
    stored.pop("replicate_seconds", None)
    return RunRecord.from_dict(stored).with_replicates(
        sum(run.replicates for run in runs),
        sum(run.render_seconds for run in runs),
        sum(run.non_finite_samples for run in runs),
    )


def merge(results: Iterable[Result | str | Path]) -> Result:
    """One result from runs that differ only in their seeds. Its image is the first run's.

    Parameters
    ----------
    results
        Two or more results, or their EXR files. They are read one at a time.
    """
    first, runs = None, dict[str, RunRecord]()
    for number, source in enumerate(results, 1):
        result = source if isinstance(source, Result) else load_result(source)
        name = f"result {number}" if isinstance(source, Result) else str(source)
        _check_poolable(name, result.run, runs)
        if first is None:
            first, mean, squares = result, np.zeros(result.image.shape), np.zeros(result.image.shape)
        before, added = sum(run.replicates for run in runs.values()), result.run.replicates
        runs[name] = result.run
        # Chan, Golub and LeVeque 1979.
        step = result.mean - mean
        mean += step * (added / (before + added))
        squares += np.square(step) * (before * added / (before + added))
        squares += 0 if result.variance is None else result.variance.astype(float) * (added - 1)
    if first is None or len(runs) < 2:
        raise TracerError("Merging needs two or more results.")
    record = _pooled_record(list(runs.values()))
    variance = squares / (record.replicates - 1)
    return Result(record, first.image, mean.astype(np.float32), variance.astype(np.float32), first.counts)
