"""`tracer.integrate`: samplers on integrals whose value is known."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tracer.analysis.integrands import Convergence, Neyman, converge, integrands
from tracer.api import defaults
from tracer.basics.errors import TracerError, suggest
from tracer.basics.models import Model, listed, validated
from tracer.report.curves import integration_figure
from tracer.report.page import notebook_view
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import Cell, TextTable, measured
from tracer.samplers import Sampler, SamplerLike
from tracer.study.naming import labelled, small_sampler


class _IntegralSettings(Model):
    counts: list[Annotated[int, Field(ge=1, le=1 << 18)]] = Field(min_length=1)
    dimensions: int = Field(ge=2, le=256)
    functions: list[str] = Field(min_length=1)
    trials: int = Field(ge=48)
    seed: int = Field(ge=0)


@dataclass(frozen=True, repr=False)
class IntegralStudy:
    results: list[Convergence]

    def table(self) -> TextTable:
        last = self.results[0].counts[-1]
        rows = [
            [
                Cell(r.integrand, r.integrand),
                Cell(r.sampler, r.sampler),
                measured(r.slope, absolute=True),
                measured(r.mse[-1]),
            ]
            for r in self.results
        ]
        return TextTable("Mean squared error", ["integrand", "sampler", "slope", f"at {last} samples"], rows)

    def save(self, path: str | Path) -> None:
        """Write the figure.

        Parameters
        ----------
        path
            A .png, .pdf or .svg file.
        """
        save_figure(integration_figure(self.results), Path(path))

    def _repr_html_(self) -> str:
        return notebook_view([self.table()], [png_bytes(integration_figure(self.results))])


def _method(spec: SamplerLike) -> Sampler | Neyman:
    if not isinstance(spec, str) or spec.partition(":")[0] != "neyman":
        return small_sampler(spec)
    match = re.fullmatch(r"neyman(?::strata=(\d{1,4}))?", spec)
    strata = int(match[1] or 16) if match else 0
    if not strata or math.isqrt(strata) ** 2 != strata:
        raise TracerError(
            f"{spec}: write neyman:strata=M, where M is a square below 10,000, such as 16 or 64."
        )
    return Neyman(math.isqrt(strata))


def integrate(
    samplers: SamplerLike | Sequence[SamplerLike],
    functions: Sequence[str] = defaults.INTEGRANDS,
    counts: Sequence[int] = defaults.INTEGRAL_COUNTS,
    *,
    dimensions: int = defaults.INTEGRAL_DIMENSIONS,
    trials: int = defaults.INTEGRAL_TRIALS,
    seed: int = defaults.SEED,
) -> IntegralStudy:
    """Error against the sample count on known integrals.

    Parameters
    ----------
    samplers
        One or several, as for `render`. "neyman:strata=M" allocates samples by each stratum's deviation.
    functions
        Among "disk", "step", "gaussian", "product" and "halves".
    counts
        The sample counts.
    dimensions
        Of the smooth product.
    trials
        Estimates at each count.
    seed
        The same seed gives the same figures.
    """
    given = {
        "counts": listed(counts),
        "functions": listed(functions),
        "dimensions": dimensions,
        "trials": trials,
        "seed": seed,
    }
    settings = validated(_IntegralSettings, given)
    known, names = integrands(settings.dimensions), settings.functions
    for name in set(names) - set(known):
        raise TracerError(f"Unknown integrand {name!r}. {suggest(name, known)}")
    chosen = [known[name] for name in dict.fromkeys(names)]
    results = [
        converge(label, method, chosen, sorted(set(settings.counts)), settings.trials, seed)
        for label, method in labelled(samplers, _method).items()
    ]
    return IntegralStudy(
        [result for same_integrand in zip(*results, strict=True) for result in same_integrand]
    )
