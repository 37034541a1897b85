"""The outcome of a render, and its files."""

import io
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tracer.basics.errors import TracerError
from tracer.basics.files import locked, together
from tracer.engine.record import RunRecord
from tracer.engine.tally import Tally
from tracer.report.authorship import bare_png_size, check_replaceable, is_signed
from tracer.report.colors import to_srgb
from tracer.report.exr import read_exr, read_record, write_exr
from tracer.report.pictures import (
    counts_picture,
    radiance_picture,
    variance_picture,
    width_with_bar,
    write_png,
)
from tracer.transport.jobs import IMAGE

SUFFIXES = {"image": ".png", "mean": ".mean.png", "variance": ".variance.png", "counts": ".samples.png"}
MAX_EXPOSURE = 100


def output_path(stem: str | Path, suffix: str) -> Path:
    """A stem may be typed with .png or .exr on its end."""
    path = Path(stem)
    if str(stem).endswith(("/", "\\")) or path.name in ("", ".."):
        raise TracerError(f"{stem} is a folder. Give the start of a file name, such as {path / 'image'}.")
    return path.with_name((path.stem if path.suffix.lower() in (".png", ".exr") else path.name) + suffix)


def check_exposure(exposure: float) -> None:
    if not abs(exposure) <= MAX_EXPOSURE:
        raise TracerError(
            f"exposure: Should lie between -{MAX_EXPOSURE} and {MAX_EXPOSURE} stops, got {exposure}."
        )


def lock_on(stem: str | Path) -> AbstractContextManager[None]:
    path = output_path(stem, "")
    return locked(path.parent, path.name, path)


def layer_names(record: RunRecord) -> list[str]:
    return ["image", *("mean", "variance") * (record.replicates > 1), *("counts",) * record.adaptive]


def _ownership(stem: str | Path) -> Callable[[Path], bool]:
    """The first release signed no PNG file. Its own are those that fit the result beside them."""
    widths = {}
    with suppress(TracerError):
        record = read_record(output_path(stem, ".exr"))
        for name in layer_names(record) if record.is_from_first_release else ():
            has_bar = name in ("variance", "counts")
            width = width_with_bar(record.width, record.height) if has_bar else record.width
            widths[output_path(stem, SUFFIXES[name])] = width
    return lambda path: (
        is_signed(path) or (path in widths and (bare_png_size(path) or [0])[0] == widths[path])
    )


def files_of(stem: str | Path, layers: Iterable[str]) -> dict[str, Path]:
    return {name: output_path(stem, SUFFIXES[name]) for name in layers} | {"exr": output_path(stem, ".exr")}


def check_stem(stem: str | Path, layers: Iterable[str]) -> None:
    check_replaceable(files_of(stem, layers).values(), _ownership(stem))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Arrays are float32 linear RGB, of shape (height, width, 3) with the top row first."""

    run: RunRecord
    """Settings, scene hash and timings."""
    image: np.ndarray
    """The first replicate: a true render with `spp` samples per pixel."""
    mean: np.ndarray
    """Of all replicates."""
    variance: np.ndarray | None = None
    """Of an image like `image`, estimated across replicates. None if there is only one."""
    counts: np.ndarray | None = None
    """For an adaptive render, the samples that each pixel of `image` cost, of shape (height, width)."""

    @staticmethod
    def of(run: RunRecord, tally: Tally, replicates: int) -> "Result":
        """From a tally that has finished that many replicates."""
        shape = run.height, run.width
        first, mean, variance = (
            a.reshape(*shape, 3) for a in (tally.first[IMAGE], tally.mean, tally.variance)
        )
        counts = None if tally.counts is None else tally.counts.reshape(shape)
        run = run.with_replicates(replicates, tally.seconds, tally.non_finite)
        if replicates == 1:
            return Result(run, first, first.copy(), None, counts)
        return Result(run, first, mean, variance, counts)

    @cached_property
    def record(self) -> dict[str, Any]:
        """`run` as a dictionary, as the EXR header holds it."""
        return self.run.as_dict()

    def _layers(self) -> dict[str, np.ndarray]:
        return {name: array for name in layer_names(self.run) if (array := getattr(self, name)) is not None}

    def paths(self, stem: str | Path) -> dict[str, Path]:
        """The files that `save` writes.

        Parameters
        ----------
        stem
            The start of their names.
        """
        return files_of(stem, self._layers())

    def _write(self, paths: dict[str, Path], exposure: float) -> None:
        layers = self._layers()

        def draw(name: str) -> None:
            if name == "variance":
                write_png(paths[name], variance_picture(layers[name], self.run.spp))
            elif name == "counts":
                write_png(paths[name], counts_picture(layers[name]))
            else:
                write_png(paths[name], radiance_picture(layers[name], exposure))

        with ThreadPoolExecutor() as pool:
            for written in [
                pool.submit(write_exr, paths["exr"], layers, self.run),
                *(pool.submit(draw, name) for name in layers),
            ]:
                written.result()

    def save(self, stem: str | Path, exposure: float = 0.0) -> None:
        """Write STEM.exr and the PNG files: all of them, or none. Only an earlier result is replaced.

        Parameters
        ----------
        stem
            The start of their names.
        exposure
            Stops by which the PNG files are brightened.
        """
        check_exposure(exposure)
        paths, place = self.paths(stem), output_path(stem, "")
        with lock_on(stem):
            check_stem(stem, self._layers())
            # An earlier result's other pictures would pass for part of this one.
            others = files_of(stem, SUFFIXES.keys() - paths.keys()).values()
            obsolete = filter(_ownership(stem), set(others) - {paths["exr"]})
            with together(place.parent, place.name, list(obsolete)) as scratch:
                self._write({name: scratch / path.name for name, path in paths.items()}, exposure)

    def __repr__(self) -> str:
        run, size = self.run, f"{self.run.width}x{self.run.height}"
        return f"<Result: {run.scene}, {run.sampler}, {size}, {run.replicates} x {run.spp} spp>"

    def _repr_png_(self) -> bytes:
        Image.fromarray(to_srgb(self.image)).save(png := io.BytesIO(), "PNG")
        return png.getvalue()


def load_result(path: str | Path) -> Result:
    """Read a result back.

    Parameters
    ----------
    path
        Its EXR file, or its stem.
    """
    layers, record = read_exr(output_path(path, ".exr"))
    counts = layers["counts"][..., 0].astype(np.int64) if "counts" in layers else None
    return Result(
        record, layers["image"], layers.get("mean", layers["image"]), layers.get("variance"), counts
    )
