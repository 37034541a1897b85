"""Do the public scenes converge to Mitsuba's images? Usage: python benchmarks/parity.py PUBLIC_SCENES"""

import sys
from pathlib import Path

import numpy as np
import peer
import suite
from oracle import agreement

import tracer
from tracer.engine.film import Film
from tracer.engine.renderer import Renderer
from tracer.engine.settings import Hardware, Sampling, staged
from tracer.samplers import get_sampler

SIZE, SPP, REPLICATES, BLOCKS = (64, 64), 256, 16, 8

print(
    "| Scene | Mean over Mitsuba's | Standard error | Worst of 8x8 blocks, "
    "in t | Limit |\n|---|---|---|---|---|"
)
for name in suite.PUBLIC:
    path = Path(sys.argv[1]).resolve() / name / "scene.xml"
    scene = peer.load(path, SIZE)
    sensor = peer.with_sampler(scene, "independent", SPP)
    theirs = np.array([peer.render(scene, sensor, 7919 * number) for number in range(REPLICATES)])
    ours = np.empty_like(theirs, order="C")
    with Renderer(staged(tracer.load_scene(path), {"size": SIZE, "filter": "box"}), Hardware()) as renderer:
        renderer.render(
            get_sampler(None),
            Sampling(spp=SPP, replicates=REPLICATES),
            Film.blank(SIZE[0] * SIZE[1], ours.reshape(REPLICATES, -1, 3)),
        )
    found = agreement(ours, theirs, BLOCKS, slack=0)
    print(
        f"| {name} | {found.ratio:.4f} | {found.error:.4f} | {found.worst_block:.1f} | "
        f"{found.threshold:.1f} |",
        flush=True,
    )
