"""`tracer.merge`: pooling the replicates of separate runs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tracer.engine.records import differences
from tracer.errors import TracerError
from tracer.result import Result, load_result


def merge(results: Iterable[Result | str | Path]) -> Result:
    """One result from runs that differ only in their seeds. Its image is the first run's."""
    first, seeds = None, dict[int, str]()
    totals = dict.fromkeys(("replicates", "render_seconds", "non_finite_samples"), 0)
    for number, source in enumerate(results, 1):
        result, name = (
            (source, f"result {number}") if isinstance(source, Result) else (load_result(source), str(source))
        )
        if first is None:
            first = result
            mean = np.zeros(result.image.shape)
            squares = np.zeros(result.image.shape)
        if not result.record["randomised"]:
            raise TracerError(f"{name}: its sampler is not randomised, so there are no replicates to pool.")
        if found := differences(result.record, first.record, ignored=["seed"]):
            raise TracerError(f"{name}: cannot merge, since {'; '.join(found)}. Render it like the first.")
        for seed in result.record.get("seeds", [result.record["seed"]]):
            if seed in seeds:
                raise TracerError(
                    f"{name}: it repeats the seed {seed} of {seeds[seed]}. Give each run its own --seed."
                )
            seeds[seed] = name
        before, added = totals["replicates"], result.record["replicates"]
        totals = {key: total + result.record[key] for key, total in totals.items()}
        # Chan, Golub and LeVeque 1979.
        step = result.mean - mean
        mean += step * (added / (before + added))
        squares += np.square(step) * (before * added / (before + added))
        squares += 0 if result.variance is None else result.variance.astype(float) * (added - 1)
    if first is None or number < 2:
        raise TracerError("Merging needs two or more results.")
    record: dict[str, Any] = first.record | totals | {"seeds": list(seeds)}
    record["paths_per_second"] = (
        mean.size // 3 * record["spp"] * record["replicates"] / record["render_seconds"]
    )
    variance = squares / (totals["replicates"] - 1)
    return Result(record, first.image, mean.astype(np.float32), variance.astype(np.float32), first.counts)
