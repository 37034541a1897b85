"""A study's finished replicates on disk, found by their identity and checked before they are trusted."""

import hashlib
import io
import json
import logging
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracer.basics.files import cannot_write, write_text
from tracer.engine.record import RunRecord
from tracer.engine.tally import Tally
from tracer.transport.jobs import IMAGE, Layers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Receipt:
    """For one stored replicate."""

    seconds: float
    non_finite: int
    sitting: str
    """Which run of the program made it. Only times from one run can be compared."""
    checksum: int = 0

    def sealed(self, layers: Layers) -> "Receipt":
        """With the checksum of itself and of the replicate's pixels."""
        checksum = zlib.crc32(repr(replace(self, checksum=0)).encode())
        for name in sorted(layers):
            checksum = zlib.crc32(layers[name].data, checksum)
        return replace(self, checksum=checksum)


class Stack:
    """The first replicates of one render: a .npy file for each layer, and a .json file of receipts.

    A replicate counts once its receipt is written, so a crash while it is added loses only that one.
    """

    def __init__(self, stem: Path, record: RunRecord) -> None:
        self._stem, self._record = stem, record
        self._names: list[str] = []
        self.receipts: list[Receipt] = []
        if (ledger := stem.with_suffix(".json")).exists() and not self._read(ledger):
            log.warning(
                f"{stem.with_suffix('.npy')}: its replicates of {record.sampler} at {record.spp} spp "
                f"are damaged from number {len(self) + 1} on. Those are rendered again."
            )

    def __len__(self) -> int:
        return len(self.receipts)

    def _path(self, layer: str) -> Path:
        return (self._stem if layer == IMAGE else self._stem.parent / layer / self._stem.name).with_suffix(
            ".npy"
        )

    def _read(self, ledger: Path) -> bool:
        """Take the receipts as far as the files bear them out. Returns whether that is all of them."""
        # A damaged header can make NumPy raise almost anything, down to the tokenizer's own errors.
        with suppress(Exception):
            stored = json.loads(ledger.read_bytes())
            self._names = stored["layers"]
            layers = self.layers(len(stored["replicates"]))
            for number, fields in enumerate(stored["replicates"]):
                receipt = Receipt(**fields)
                if receipt != receipt.sealed({name: layer[number] for name, layer in layers.items()}):
                    return False
                self.receipts.append(receipt)
            return True
        return False

    def layers(self, count: int) -> Layers:
        """Of the first `count` replicates, in the shape (count, height, width, 3). They stay on disk."""
        layers = {name: np.asarray(np.load(self._path(name), mmap_mode="r"))[:count] for name in self._names}
        if any((layer.dtype, layer.shape[1:]) != (np.float32, self._shape) for layer in layers.values()):
            raise ValueError("the stored layers do not fit their record")
        return layers

    @property
    def _shape(self) -> tuple[int, int, int]:
        return self._record.height, self._record.width, 3

    def _extend(self, path: Path, layer: np.ndarray) -> None:
        """NumPy pads a header so that its first axis can grow in place."""
        header = np.lib.format.header_data_from_array_1_0(layer) | {"shape": (len(self) + 1, *self._shape)}
        np.lib.format.write_array_header_1_0(start := io.BytesIO(), header)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("r+b" if self.receipts else "wb") as file:
                file.seek(start.tell() + len(self) * layer.nbytes)
                file.write(layer.data)
                file.seek(0)
                file.write(start.getvalue())
        except OSError as error:
            raise cannot_write(path, error) from None

    def append(self, tally: Tally, sitting: str) -> None:
        """Add the one replicate of a tally."""
        for name, layer in tally.first.items():
            self._extend(self._path(name), layer)
        self._names = list(tally.first)
        self.receipts.append(Receipt(tally.seconds, tally.non_finite, sitting).sealed(tally.first))
        ledger = {
            "settings": self._record.as_dict() | {"replicates": len(self)},
            "layers": self._names,
            "replicates": list(map(vars, self.receipts)),
        }
        write_text(self._stem.with_suffix(".json"), json.dumps(ledger))

    def completed(self, record: RunRecord, count: int) -> RunRecord:
        """The record with the totals of the first `count` replicates."""
        seconds = tuple(receipt.seconds for receipt in self.receipts[:count])
        non_finite = sum(receipt.non_finite for receipt in self.receipts[:count])
        return record.with_replicates(count, sum(seconds), non_finite).model_copy(
            update={"replicate_seconds": seconds}
        )

    def as_tally(self) -> Tally:
        if not self.receipts:
            return Tally.blank(1)
        images = self.layers(len(self))[IMAGE].reshape(len(self), -1, 3)
        totals = self.completed(self._record, len(self))
        return Tally(
            images.mean(axis=0, dtype=float).astype(np.float32),
            images.var(axis=0, ddof=min(len(self) - 1, 1), dtype=float).astype(np.float32),
            {IMAGE: np.array(images[0])},
            replicate=len(self),
            non_finite=totals.non_finite_samples,
            seconds=totals.render_seconds,
        )


class Store:
    def __init__(self, folder: Path, machine: str) -> None:
        """`machine` changes no replicate beyond rounding, but stored times would not compare."""
        self.folder, self._machine = folder, machine
        self.sitting = uuid.uuid4().hex[:12]
        self._stacks: dict[str, Stack] = {}

    def _stem(self, key: str) -> Path:
        return self.folder / hashlib.sha256(f"{key} {self._machine}".encode()).hexdigest()[:24]

    def stack(self, record: RunRecord) -> Stack:
        """Renders with one identity share one stack."""
        if record.key not in self._stacks:
            self._stacks[record.key] = Stack(self._stem(record.key), record)
        return self._stacks[record.key]

    def recalled(self, key: str, find: Callable[[], list[float]]) -> list[float]:
        """Numbers that are found once, so that a resumed or repeated study plans the same renders."""
        path = self._stem(key).with_suffix(".txt")
        with suppress(OSError, ValueError):
            text, _, checksum = path.read_text("ascii").partition("\n")
            if int(checksum) == zlib.crc32(text.encode()):
                return list(json.loads(text))
        text = json.dumps(numbers := find())
        write_text(path, f"{text}\n{zlib.crc32(text.encode())}\n")
        return numbers
