"""Running work units on a Dask cluster. Workers need the same tracer, and no shared disk."""

import itertools
import logging
import pickle
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tracer.basics.errors import TracerError
from tracer.basics.version import __version__
from tracer.engine.revision import SOURCES
from tracer.engine.units import Outcome, Pass, Unit
from tracer.engine.workers import Packer, UnitTracer, Window, Workers
from tracer.lanes import current_target, digest_of
from tracer.transport.dimensions import Sampling

try:
    import cloudpickle
    import distributed
except ImportError:
    raise TracerError(
        "A cluster needs Dask. Install tracer with its extra: pip install '.[cluster]'."
    ) from None

CONNECT_SECONDS, WORKER_SECONDS = 5, 30
TASK_SECONDS = 0.5
"""Units are grouped into tasks this long, beside which Dask's own cost is small."""
MAX_TASK_PIXELS = 1 << 19
log = logging.getLogger(__name__)


class _Resident(distributed.WorkerPlugin):
    """Brings the packed scene to each worker once, also to those that join or restart later."""

    def __init__(self, packed: bytes, window: Window) -> None:
        self.packed, self.window, self.stamp = packed, window, SOURCES

    def setup(self, worker: Any) -> None:
        self.tracer = UnitTracer(pickle.loads(self.packed), self.window) if self.stamp == SOURCES else None
        self.packed = b""


@lru_cache(maxsize=8)
def _unpacked(pickled: bytes) -> Sampling:
    sampling: Sampling = pickle.loads(pickled)
    if digest_of(sampling.sampler.generate.kernel) != sampling.sampler.generate.digest:
        raise TracerError(
            f"{sampling.sampler.generate.kernel.function.__name__} reads other values on a worker than here. "
            "Install the same modules on all, or pass the values in its data."
        )
    return sampling


def _trace(resident: str, parts: list[tuple[Any, ...]]) -> list[Outcome]:
    worker = distributed.get_worker()
    if (tracer := worker.plugins[resident].tracer) is None:
        raise TracerError(
            f"The worker {worker.address} runs another version of tracer. Install the same on all."
        )
    return [tracer.trace(_unpacked(sampling), *rest) for sampling, *rest in parts]


def _check_versions(client: Any) -> None:
    def identify() -> tuple[str, str]:  # Nested, so that it travels by value to workers that lack tracer.
        try:
            import tracer.engine.revision

            return tracer.__version__, tracer.engine.revision.SOURCES
        except ImportError:
            return "none, or an older one", ""

    for address, (version, stamp) in client.run(identify).items():
        if stamp != SOURCES:
            theirs = "other code under the same number" if version == __version__ else version
            raise TracerError(
                f"This is tracer {__version__}, but the worker {address} has {theirs}. "
                "Install the same on all."
            )


class Cluster(Workers):
    def __init__(self, pack: Packer, window: Window, scheduler: Any) -> None:
        """`scheduler` is an address, or a client that stays its owner's to close."""
        self._owned, self._name = isinstance(scheduler, str), f"tracer-{uuid.uuid4().hex}"
        try:
            self._client = (
                distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                if self._owned
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise TracerError(
                f"{scheduler}: no Dask scheduler answers there ({error}). Start one with `dask scheduler`."
            ) from None
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
            _check_versions(self._client)
            self._client.register_plugin(
                _Resident(pickle.dumps(pack(current_target().node_width)), window), self._name
            )
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise TracerError(
                    f"{scheduler}: no worker has joined. Start some with `dask worker`."
                ) from None
            raise
        self.count = sum(self._client.nthreads().values())
        self._paths_per_task = 1
        self._sent: tuple[Pass | None, Any] = None, None

    def _sampling_of(self, source: Pass) -> Any:
        """A pass's tables travel once. As a task, not as data, they outlive the worker that has them."""
        if self._sent[0] is not source:
            self._sent = source, self._client.submit(bytes, cloudpickle.dumps(source.sampling), pure=False)
        return self._sent[1]

    def _groups(self, units: Iterator[Unit]) -> Iterator[list[Unit]]:
        for first in units:
            more = min(self._paths_per_task // first.paths, MAX_TASK_PIXELS // len(first.pixels), 256)
            yield [first, *itertools.islice(units, max(more - 1, 0))]

    def _collect(self, group: list[Unit], future: Any) -> Iterator[tuple[Unit, Outcome]]:
        try:
            while not future.done():
                with suppress(TimeoutError):
                    future.result(WORKER_SECONDS)
                if not future.done() and not self._client.nthreads():
                    log.warning("All workers have gone. Waiting for new ones; Ctrl-C saves the work so far.")
            outcomes = future.result()
        except (CancelledError, OSError, distributed.KilledWorker) as error:
            raise TracerError(
                f"The cluster failed ({type(error).__name__}). Check its scheduler and workers."
            ) from None
        speed = sum(unit.paths for unit in group) / sum(outcome.seconds for outcome in outcomes)
        # Growing gradually keeps a cheap patch of sky from making the next tasks huge.
        self._paths_per_task = int(min(speed * TASK_SECONDS, 4 * sum(unit.paths for unit in group)))
        return zip(group, outcomes, strict=True)

    def outcomes(self, units: Iterable[Unit]) -> Iterator[tuple[Unit, Outcome]]:
        under_way: deque[tuple[list[Unit], Any]] = deque()
        for group in self._groups(iter(units)):
            parts = [
                (self._sampling_of(unit.source), unit.pixels, unit.samples, unit.source.wanted)
                for unit in group
            ]
            under_way.append((group, self._client.submit(_trace, self._name, parts, pure=False)))
            if len(under_way) > 4 * self.count:
                yield from self._collect(*under_way.popleft())
        while under_way:
            yield from self._collect(*under_way.popleft())

    def close(self) -> None:
        with suppress(Exception):  # The scheduler may be the very thing that failed.
            self._client.unregister_worker_plugin(self._name)
        if self._owned:
            self._client.close()
