"""Do the public scenes converge to Mitsuba's images? Usage: python benchmarks/parity.py PUBLIC_SCENES"""

import sys
from pathlib import Path

import numpy as np
import peer
import suite
from oracle import agreement, our_replicates

import tracer

SIZE, SPP, REPLICATES, BLOCKS = (64, 64), 256, 16, 8

print(
    "| Scene | Mean over Mitsuba's | Standard error | Worst of 8x8 blocks, "
    "in t | Limit |\n|---|---|---|---|---|"
)
for name in (*suite.PUBLIC, "softbox", "town"):
    path = suite.scene_file(name, public=Path(sys.argv[1]).resolve(), folder=Path())
    scene = peer.load(path, SIZE)
    sensor = peer.with_sampler(scene, "independent", SPP)
    theirs = np.array([peer.render(scene, sensor, 7919 * number) for number in range(REPLICATES)])
    ours = our_replicates(tracer.load_scene(path), SPP, REPLICATES, size=SIZE, filter="box")
    found = agreement(ours, theirs, BLOCKS)
    print(
        f"| {name} | {found.ratio:.4f} | {found.error:.4f} | {found.worst_block:.1f} | "
        f"{found.threshold:.1f} |",
        flush=True,
    )
