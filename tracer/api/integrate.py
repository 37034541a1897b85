"""`tracer.integrate`: samplers on integrals whose value is known."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Unpack

from pydantic import Field, InstanceOf

from tracer.analysis.integrands import Convergence, Integrand, Neyman, converge, integrands, of_a_pixel
from tracer.api import defaults
from tracer.api.integrand import integrand
from tracer.basics.errors import TracerError, suggest
from tracer.basics.models import Model, listed, validated
from tracer.engine.integrand import Pixel, PixelIntegrand
from tracer.report.curves import integration_figure
from tracer.report.page import notebook_view
from tracer.report.style import png_bytes, save_figure
from tracer.report.tables import Cell, TextTable, measured
from tracer.samplers import Sampler, SamplerLike
from tracer.scene import Scene, builtin_scenes
from tracer.scene.staging import View
from tracer.study.naming import labelled, small_sampler

Function = str | Path | Scene | PixelIntegrand


class _IntegralSettings(Model):
    counts: list[Annotated[int, Field(ge=1, le=1 << 18)]] = Field(min_length=1)
    dimensions: int = Field(ge=2, le=256)
    functions: list[str | Path | InstanceOf[Scene] | InstanceOf[PixelIntegrand]] = Field(min_length=1)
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


def _integrands(
    functions: list[Function], dimensions: int, pixel: Pixel | None, view: View
) -> list[Integrand]:
    known, found = integrands(dimensions), list[Integrand | PixelIntegrand]()
    for function in functions:
        if isinstance(function, PixelIntegrand):
            found.append(function)
        elif isinstance(function, str) and function in known:
            found += [] if known[function] in found else [known[function]]
        elif pixel is not None:
            found.append(integrand(function, pixel, **view))
        elif not isinstance(function, str) or function in builtin_scenes() or Path(function).suffix:
            raise TracerError("A scene has an integrand in each pixel. Choose one, as in --pixel 40,90.")
        else:
            raise TracerError(f"Unknown integrand {function!r}. {suggest(function, known)}")
    if all(isinstance(one, Integrand) for one in found) and (pixel is not None or any(view.values())):
        raise TracerError("--pixel and the scene flags need a scene, as in --integrand cornell.")
    return [one if isinstance(one, Integrand) else of_a_pixel(one) for one in found]


def integrate(
    samplers: SamplerLike | Sequence[SamplerLike],
    functions: Sequence[Function] | Function = defaults.INTEGRANDS,
    counts: Sequence[int] = defaults.INTEGRAL_COUNTS,
    *,
    dimensions: int = defaults.INTEGRAL_DIMENSIONS,
    trials: int = defaults.INTEGRAL_TRIALS,
    seed: int = defaults.SEED,
    pixel: Pixel | None = None,
    **view: Unpack[View],
) -> IntegralStudy:
    """Error against the sample count on known integrals.

    Parameters
    ----------
    samplers
        One or several, as for `render`. "neyman:strata=M" allocates samples by each stratum's deviation.
    functions
        Among "disk", "step", "gaussian", "product" and "halves"; what `integrand` returns; or with
        `pixel`, scenes.
    counts
        The sample counts.
    dimensions
        Of the smooth product.
    trials
        Estimates at each count.
    seed
        The same seed gives the same figures.
    pixel
        The column and the row that is integrated in each scene.
    **view
        Changes to the scene, as for `render`: `size`, `max_depth`, `filter`, `crop`, `parameters`,
        `integrator`, `light_selection`, `light_sampling`, `origin`, `target`, `up` and `fov`.
    """
    given = {
        "counts": listed(counts),
        "functions": listed(functions),
        "dimensions": dimensions,
        "trials": trials,
        "seed": seed,
    }
    settings = validated(_IntegralSettings, given)
    methods = labelled(samplers, _method)
    chosen = _integrands(settings.functions, settings.dimensions, pixel, view)
    results = [
        converge(label, method, chosen, sorted(set(settings.counts)), settings.trials, seed)
        for label, method in methods.items()
    ]
    return IntegralStudy(
        [result for same_integrand in zip(*results, strict=True) for result in same_integrand]
    )
