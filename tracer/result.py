"""The outcome of a render, and its files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracer.errors import TracerError
from tracer.report.colors import to_srgb
from tracer.report.exr import has_record, read_exr, write_exr
from tracer.report.pictures import counts_picture, variance_picture, write_png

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


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Arrays are float32 linear RGB, of shape (height, width, 3) with the top row first."""

    record: dict[str, Any]
    """Settings, scene hash and timings."""
    image: np.ndarray
    """The first replicate: a true render with `spp` samples per pixel."""
    mean: np.ndarray
    """Of all replicates."""
    variance: np.ndarray | None = None
    """Of an image like `image`, estimated across replicates. None if there is only one."""
    counts: np.ndarray | None = None
    """For an adaptive render, the samples that each pixel of `image` cost, of shape (height, width)."""

    def _layers(self) -> dict[str, np.ndarray]:
        alone = ("mean",) if self.variance is None else ()
        return {
            name: array
            for name in SUFFIXES
            if name not in alone and (array := getattr(self, name)) is not None
        }

    def paths(self, stem: str | Path) -> dict[str, Path]:
        """The files that `save` writes."""
        pictures = {name: output_path(stem, SUFFIXES[name]) for name in self._layers()}
        return pictures | {"exr": output_path(stem, ".exr")}

    def save(self, stem: str | Path, exposure: float = 0.0) -> None:
        """Write STEM.exr and the PNG files, replacing an earlier result there."""
        check_exposure(exposure)
        layers, paths = self._layers(), self.paths(stem)
        replaces_result = has_record(paths["exr"])

        def draw(name: str) -> None:
            if name == "variance":
                write_png(paths[name], variance_picture(layers[name], self.record["spp"]))
            elif name == "counts":
                write_png(paths[name], counts_picture(layers[name]))
            else:
                write_png(paths[name], to_srgb(layers[name], exposure))

        with ThreadPoolExecutor() as pool:
            for written in [
                pool.submit(write_exr, paths["exr"], layers, self.record),
                *(pool.submit(draw, name) for name in layers),
            ]:
                written.result()
        for name in SUFFIXES.keys() - layers.keys() if replaces_result else ():
            # It would pass for part of the new result.
            output_path(stem, SUFFIXES[name]).unlink(missing_ok=True)

    def __repr__(self) -> str:
        return "<Result: {scene}, {sampler}, {width}x{height}, {replicates} x {spp} spp>".format(
            **self.record
        )

    def _repr_png_(self) -> bytes:
        from PIL import Image

        return Image.fromarray(to_srgb(self.image))._repr_png_() or b""


def load_result(path: str | Path) -> Result:
    """Read a result back from its EXR file, or from its stem."""
    layers, record = read_exr(output_path(path, ".exr"))
    counts = layers["counts"][..., 0].astype(np.int64) if "counts" in layers else None
    return Result(
        record, layers["image"], layers.get("mean", layers["image"]), layers.get("variance"), counts
    )
