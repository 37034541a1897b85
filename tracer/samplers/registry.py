"""The list of samplers, and turning `name:key=value,key=value` into one."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from tracer.basics.errors import TracerError, suggest
from tracer.basics.files import read_bytes
from tracer.basics.models import edited, validated
from tracer.samplers import (
    cmj,
    dithered,
    halton,
    independent,
    kronecker,
    lattice,
    lhs,
    orthogonal,
    pathlattice,
    pmj02,
    poisson,
    sobol,
    stratified,
    sz,
    zsobol,
)
from tracer.samplers.base import Sampler
from tracer.samplers.custom import MAX_BANK_BYTES
from tracer.samplers.functions import FunctionSampler, PointsFunction
from tracer.samplers.generator_files import holds_generators, read_generators
from tracer.samplers.stored import FileSampler, as_point_sets, sets_in_array_file, sets_in_text
from tracer.samplers.userfiles import UserFile

SAMPLERS: dict[str, type[Sampler]] = {
    sampler.name: sampler
    for sampler in (
        independent.Independent,
        stratified.Stratified,
        poisson.PoissonDisk,
        sobol.Sobol,
        lhs.LatinHypercube,
        cmj.CorrelatedMultiJitter,
        orthogonal.OrthogonalArray,
        halton.Halton,
        sz.SZ,
        zsobol.ZSobol,
        lattice.Lattice,
        pmj02.PMJ02,
        kronecker.Kronecker,
        dithered.Dithered,
        pathlattice.PathLattice,
    )
}
ALIASES = {"qmc": "sobol"}
DEFAULT_SAMPLER = "pathlattice"

SamplerLike = str | Path | Sampler | PointsFunction | np.ndarray


def parameters_of(sampler: type[Sampler]) -> dict[str, Any]:
    return {name: field for name, field in sampler.model_fields.items() if not field.exclude}


def _from_file(path: Path) -> tuple[type[Sampler], dict[str, Any]]:
    if not path.is_file():
        raise TracerError(f"{path}: there is no such file. `tracer samplers` lists the built-in samplers.")
    if path.suffix.lower() == ".npy":
        return FileSampler, {"label": path.name, "points": sets_in_array_file(path)}
    if path.suffix.lower() != ".py":
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path, MAX_BANK_BYTES)), "utf-8-sig", "replace").read()
        if "\0" in text:
            raise TracerError(
                f"{path}: it is not UTF-8 text. Save it as that, or as a NumPy array in a .npy file."
            )
        if holds_generators(text):
            construction, fields = read_generators(text, path)
            return construction, {"label": path.name, **fields}
        return FileSampler, {"label": path.name, "points": sets_in_text(text, path)}
    file = UserFile(path)
    names = vars(file.module)
    own = {
        value
        for value in names.values()
        if isinstance(value, type) and issubclass(value, Sampler) and value.__module__ == names["__name__"]
    }
    if len(own) == 1:
        (kind,) = own
        kind.defined_in = file
        if "name" not in vars(kind) or kind.name in SAMPLERS:
            kind.name = path.name
        with file.running():
            kind.model_rebuild()  # Its annotations may name things in the file.
        return kind, {}
    if callable(names.get("points")):
        return FunctionSampler, {"label": path.name, "function": names["points"], "file": file}
    raise TracerError(
        f"{path}: define a function points(n, dimensions, rng), or exactly one Sampler subclass."
    )


def _check_parameter(name: str, kind: type[Sampler], key: str) -> None:
    if key not in (choices := parameters_of(kind)):
        raise TracerError(f"{name} has no parameter {key!r}. {suggest(key, choices)}")


def split_spec(text: str) -> tuple[str, str]:
    """The name or file, and the parameters. The colon of a Windows drive is followed by a slash."""
    name, *options = re.split(r":(?![\\/])", text, maxsplit=1)
    return name, "".join(options)


def get_sampler(spec: SamplerLike | None, **parameters: Any) -> Sampler:
    """The sampler that `spec` describes.

    Parameters
    ----------
    spec
        A name or a file, with any parameters after a colon; a `Sampler`; a function
        `points(n, dimensions, rng)`; an array of point sets; or None for the default.
    **parameters
        As after a colon, which a function or an array cannot have: `get_sampler(points, dimensions=32)`.
    """
    if parameters:
        sampler = get_sampler(spec)
        for key in parameters:
            _check_parameter(sampler.own_name, type(sampler), key)
        return edited(sampler, **parameters)
    if isinstance(spec, Sampler):
        return spec
    if isinstance(spec, type) and issubclass(spec, Sampler):
        return validated(spec, {}, spec.__name__)
    if isinstance(spec, np.ndarray):
        return FileSampler(label="points", points=as_point_sets(spec, "points"))
    if callable(spec):
        return FunctionSampler(label=getattr(spec, "__name__", "points"), function=spec)
    text = DEFAULT_SAMPLER if spec is None else str(spec).strip()
    name, options = split_spec(text)
    if "," in name and not Path(name).is_file():
        raise TracerError(f"{text}: name one sampler at a time. Repeat --sampler for each.")
    given: dict[str, Any]
    if (known := ALIASES.get(name.lower(), name.lower())) in SAMPLERS:
        kind, given = SAMPLERS[known], {}
    elif Path(name).suffix or Path(name[:255]).is_file():
        kind, given = _from_file(Path(name))
    else:
        raise TracerError(f"Unknown sampler {name!r}. {suggest(name, [*SAMPLERS, *ALIASES])}")
    for option in filter(str.strip, options.split(",")):
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals or (key in given and key in parameters_of(kind)):
            raise TracerError(f"{text}: write each parameter once, as key=value; got {option!r}.")
        _check_parameter(name, kind, key)
        given[key] = value
    return validated(kind, given, name)
