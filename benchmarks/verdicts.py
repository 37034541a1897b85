"""Whether a study's intervals cover, and its alarms keep to their rates: the tables of docs/variance.md.

Usage: python benchmarks/verdicts.py PUBLIC_SCENES [SEEDS]
"""

import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import tracer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from makers import Reseeded, bulb_scene

SETTINGS: dict[str, Any] = {"spp": 16, "size": (64, 40), "threads": 1}
LONG_RUN, LONG_SEED, PRECISION = 1024, 10**6, 0.02
Row = dict[str, Any]


def coverage(pairs: list[tuple[Row, Row]], name: str) -> str:
    """Among the intervals that are not marked, and then how many are."""
    trusted = [
        row[f"{name}_low"] <= truth[name] <= row[f"{name}_high"]
        for row, truth in pairs
        if name not in row["unreliable"].split()
    ]
    marked = 1 - len(trusted) / len(pairs)
    parts = [f"{np.mean(trusted):.1%} of {len(trusted)}"] if trusted else []
    return ", ".join(parts + [f"{marked:.0%} marked"] * (marked > 0))


def one_seed(scene: tracer.Scene, seed: int) -> tuple[list[Row], bool, bool]:
    """A study's rows, and whether it told its two sobols apart by their gain or by their gain map."""
    study = tracer.compare(
        scene, ["sobol", "independent", Reseeded()], baseline="sobol", seed=seed, **SETTINGS
    )
    twin = study.scenes[0].entries[-1]
    is_sure = twin.statistics["gain"].reliable and not twin.statistics["gain"].covers(1)
    rows = tracer.compare(scene, "sobol", seed=seed, **SETTINGS).rows
    return [*rows, study.rows[-1]], is_sure, bool((twin.gain_map != 1).any())


def half_width(row: Row) -> float:
    return float((row["gain_high"] - row["gain_low"]) / 2 / row["gain"])


def tightened(scene: tracer.Scene, seed: int) -> Row:
    return tracer.compare(scene, "sobol", seed=seed, precision=PRECISION, **SETTINGS).rows[1]


def measure(name: str, scene: tracer.Scene, seeds: range, pool: ProcessPoolExecutor) -> dict[str, str]:
    truths = tracer.compare(
        scene, "sobol", replicates=LONG_RUN, seed=LONG_SEED, **SETTINGS | {"threads": None}
    ).rows
    studies, false_gains, false_maps = zip(*pool.map(partial(one_seed, scene), seeds), strict=True)
    sobol = [(rows[1], truths[1]) for rows in studies]
    both = [pair for rows in studies for pair in zip(rows, truths, strict=False)]
    widths = [half_width(row) for row, _ in sobol]
    level = np.mean([row["rel_variance"] / truth["rel_variance"] for row, truth in both])
    alarms = sum(row["biased"] for rows in studies for row in rows)
    found = {
        "Gain of sobol": f"{truths[1]['gain']:.2f}",
        "Its half-width: median, widest": f"{np.median(widths):.1%}, {max(widths):.1%}",
        "`rel_variance` over the long run's": f"{level:.3f}",
        "`gain` covers": coverage(sobol, "gain"),
        **{
            f"`{key}` covers": coverage(both, key)
            for key in ("rel_variance", "rel_variance_untrimmed", "variance")
        },
        "Alarms of bias, at 0.1%": f"{alarms} of {3 * len(seeds)}",
        "Alike, but a sure gain, at 5%": f"{np.mean(false_gains):.1%}",
        "Alike, but a gain map that is not blank": f"{np.mean(false_maps):.1%}",
    }
    if name in ("cornell", "glossy"):
        rows = list(pool.map(partial(tightened, scene), seeds[:100]))
        found["With `--precision 2%`: `gain` covers"] = coverage([(row, truths[1]) for row in rows], "gain")
        found["Its median replicates"] = f"{np.median([row['replicates'] for row in rows]):.0f}"
    return found


if __name__ == "__main__":
    logging.disable(logging.INFO)
    scenes = {name: tracer.load_scene(name) for name in ("cornell", "glossy", "cup")}
    scenes |= {
        "veach-bidir": tracer.load_scene(Path(sys.argv[1], "veach-bidir/scene.xml")),
        "bulb": bulb_scene(),
    }
    seeds = range(int(sys.argv[2]) if len(sys.argv) > 2 else 120)
    with ProcessPoolExecutor() as pool:
        columns = {name: measure(name, scene, seeds, pool) for name, scene in scenes.items()}
    print("| |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for heading in columns["cornell"]:
        print("|", heading, "|", " | ".join(column.get(heading, "") for column in columns.values()), "|")
