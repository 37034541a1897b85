"""Adding replicates until the gains are tight enough."""

import logging
import math
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from scipy.special import chdtri

from tracer.analysis.findings import SceneFindings, widest
from tracer.study.trials import Trials

MOST_REPLICATES = 4096
LEAST_GROWTH, MOST_GROWTH = 1.25, 4
LUCK = 0.1
"""How often an interval may seem tight enough only because its own width came out low."""
BYTES_PER_PIXEL = 36
log = logging.getLogger(__name__)


def _allowance(replicates: int) -> float:
    """How much wider the true interval may be than the measured one.

    Stopping at the first interval that seems tight would pick those that are too narrow to cover.
    """
    return math.sqrt((replicates - 1) / float(chdtri(replicates - 1, 1 - LUCK)))


def _wanted(replicates: int, shortfall: float) -> int:
    growth = min(max(shortfall**2, LEAST_GROWTH), MOST_GROWTH)
    return math.ceil(replicates * growth)


def _rounds_on_disk(plans: list[Trials], folder: Path) -> int:
    """Half of the free space is left to others."""
    pixels = sum(trial.request.pixels for plan in plans for trial in plan.planned)
    return shutil.disk_usage(folder).free // 2 // (BYTES_PER_PIXEL * pixels)


def tighten(
    plans: list[Trials],
    measure: Callable[[], list[SceneFindings]],
    precision: float,
    deadline: float,
    folder: Path,
) -> list[SceneFindings]:
    """`measure` renders what the plans lack, and `deadline` is on the clock of `time.monotonic`."""
    replicates = added = plans[0].planned[0].request.replicates
    while True:
        started, found = time.monotonic(), measure()
        width, taken = widest(found), time.monotonic() - started
        if (shortfall := width * _allowance(replicates) / precision) <= 1:
            return found
        # Stored replicates come quickly, so their recorded times count too.
        one_round = max(taken / added, sum(entry.seconds[0] for scene in found for entry in scene.entries))
        limits = {
            "the time limit": int((deadline - time.monotonic()) / one_round),
            "the free space on the disk": _rounds_on_disk(plans, folder),
            "the limit on replicates": MOST_REPLICATES - replicates,
        }
        cause = min(limits, key=lambda name: limits[name])
        added = min(_wanted(replicates, shortfall) - replicates, limits[cause])
        if added < max(replicates // 20, 1):
            if width > precision:
                log.warning(
                    f"The gains are within ±{width:.1%}, not ±{100 * precision:g}%: {cause} allows no more "
                    f"than {replicates} replicates. Run it again with the same -o, and it goes on from these."
                )
            return found
        replicates += added
        doubt = ", but too few replicates vouch for that" * (width <= precision)
        log.info(f"The gains are within ±{width:.1%}{doubt}. Going on to {replicates} replicates.")
        for plan in plans:
            plan.ask_for(replicates)
