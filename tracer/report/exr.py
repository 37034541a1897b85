"""Results as OpenEXR files: float32 layers, with the run record as JSON in the header."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tracer.basics.bands import bands_of
from tracer.basics.errors import TracerError
from tracer.basics.files import atomic
from tracer.engine.record import RECORD_VERSION, RunRecord
from tracer.scene.assets.images import image_library, opened_image, read_channels

RECORD_ATTRIBUTE = "tracer"
CHANNELS = {
    "image": ["R", "G", "B"],
    "mean": ["mean.R", "mean.G", "mean.B"],
    "variance": ["variance.R", "variance.G", "variance.B"],
    "counts": ["samples.Y"],
}


def _write_bands(output: Any, layers: dict[str, np.ndarray]) -> bool:
    for band in bands_of(layers["image"]):
        pixels = np.ascontiguousarray(np.dstack([layer[band] for layer in layers.values()]), np.float32)
        if not output.write_scanlines(band.start, band.stop, 0, pixels):
            return False
    return True


def write_exr(path: Path, layers: dict[str, np.ndarray], record: RunRecord) -> None:
    oiio = image_library()
    height, width, _ = layers["image"].shape
    names = [name for layer in layers for name in CHANNELS[layer]]
    spec = oiio.ImageSpec(width, height, len(names), "float")
    spec.channelnames = names
    spec.alpha_channel = -1
    spec.attribute(
        "compression", "zip:1" if height * width * len(names) < 1 << 24 else "none"
    )  # Noise hardly deflates, and slowly.
    spec.attribute(RECORD_ATTRIBUTE, json.dumps(record.as_dict()))
    with atomic(path) as scratch:
        output = oiio.ImageOutput.create("openexr")
        if not (output.open(str(scratch), spec) and _write_bands(output, layers) and output.close()):
            raise OSError(output.geterror().splitlines()[0].replace(str(scratch), path.name))
        # OpenEXR writes its last bytes in a destructor, where a full disk goes unreported.
        check = oiio.ImageInput.open(str(scratch))
        if check is None or check.read_scanline(height - 1, 0) is None:
            raise OSError("the disk is full")
        check.close()


def has_record(path: Path) -> bool:
    """Whether this is one of our own results."""
    with suppress(TracerError), opened_image(path) as reader:
        return bool(reader.spec().get_string_attribute(RECORD_ATTRIBUTE))
    return False


def read_record(path: Path) -> RunRecord:
    with opened_image(path) as reader:
        text = reader.spec().get_string_attribute(RECORD_ATTRIBUTE)
    try:
        stored = json.loads(text)
        if (version := int(stored["format_version"])) > RECORD_VERSION:
            raise TracerError(
                f"{path}: its format version {version} is newer than this release reads. Upgrade tracer."
            )
        return RunRecord.from_dict(stored)
    except (ValueError, KeyError, TypeError):
        raise TracerError(f"{path}: it has no whole run record, so tracer did not write it.") from None


def read_layers(path: Path, wanted: Iterable[str]) -> dict[str, np.ndarray]:
    """Those of them that the file has."""
    with opened_image(path) as reader:
        names = list(reader.spec().channelnames)
        present = [layer for layer in wanted if set(CHANNELS[layer]) <= set(names)]
        numbers = [names.index(name) for layer in present for name in CHANNELS[layer]]
        if not numbers:
            return {}
        pixels = read_channels(reader, path, "float", numbers)
    ends = np.cumsum([len(CHANNELS[layer]) for layer in present])
    return dict(zip(present, map(np.ascontiguousarray, np.split(pixels, ends[:-1], axis=2)), strict=True))


def read_exr(path: Path) -> tuple[dict[str, np.ndarray], RunRecord]:
    record, layers = read_record(path), read_layers(path, CHANNELS)
    if "image" not in layers:
        raise TracerError(f"{path}: its R, G and B channels are missing.")
    return layers, record
