"""One more render of a progressive sampler, whose single samples give its figures at every count."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np

from tracer.analysis.prefixes import PrefixSums, Yardstick
from tracer.engine.progress import Meter
from tracer.engine.renderer import Renderer
from tracer.engine.request import RenderRequest
from tracer.engine.units import pieces
from tracer.lanes import digest_of
from tracer.study.store import Store
from tracer.transport.dimensions import Sampling

PART_PATHS, MOST_PARTS = 1 << 27, 32
"""Each part is stored when it is done, so an interruption loses only the last."""
BLOCK_PATHS, CACHED_PATHS = 1 << 22, 1 << 18
"""The samples in memory at once, and those that one thread reduces at a time."""


def sweep(
    request: RenderRequest, yardstick: Yardstick, renderer: Renderer, store: Store, meter: Meter, threads: int
) -> PrefixSums:
    """It traces the very paths of `request`, but block by block, since it needs all replicates at once."""
    paths = request.replicates * request.spp

    @cache
    def samplings() -> list[Sampling]:
        stream = request.sampler, request.spp, request.seed, request.stream
        return [renderer.sampling(*stream, number) for number in range(request.replicates)]

    def reduced(samples: np.ndarray, block: range, piece: range) -> np.ndarray:
        own = samples[:, piece.start - block.start : piece.stop - block.start]
        return yardstick.sums(own, slice(piece.start, piece.stop))

    def sums_of(part: range) -> list[float]:
        total = np.zeros(())
        meter.total += len(part) * paths
        for block in pieces(part, BLOCK_PATHS // paths):
            samples = renderer.samples_of(samplings(), request.spp, block)
            for sums in pool.map(partial(reduced, samples, block), pieces(block, CACHED_PATHS // paths)):
                total = total + sums
            meter.add(len(block) * paths)
        return list(total.ravel().tolist())

    against = digest_of([yardstick.reference.image, yardstick.capped_reference])
    parts = pieces(renderer.pixels, max(PART_PATHS // paths, -(-request.pixels // MOST_PARTS)))
    with renderer, ThreadPoolExecutor(threads) as pool:
        key = f"prefixes {request.identity.key} {request.replicates} {against}"
        total = np.sum([store.recalled(f"{key} {part}", partial(sums_of, part)) for part in parts], axis=0)
    return PrefixSums(*total.reshape(-1, request.spp, request.replicates))
