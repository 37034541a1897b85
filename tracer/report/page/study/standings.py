"""The answer at each count: the verdict and the ranking, over all scenes."""

import math
from typing import Any

from tracer.analysis.findings import Overall, SceneFindings
from tracer.report.page.columns import plotted
from tracer.report.page.study import words
from tracer.report.tables import figure, rank_cell, ranked
from tracer.report.verdict import verdicts


def _row(overall: Overall, scenes: list[SceneFindings]) -> dict[str, Any]:
    gain, remark = overall.gain, None
    if any(overall.sampler in scene.barred for scene in scenes):
        remark = "biased, so not ranked"
    elif overall.rank is None and not scenes[0].of(overall.sampler)[0].run.randomised:
        remark = "not randomised"
    elif not math.isfinite(gain.value):
        remark = "no noise"
    return {
        "sampler": overall.sampler,
        "rank": rank_cell(overall.rank, overall.tied).text,
        "gain": plotted(gain),
        "text": f"{figure(gain.value)}×" + "*" * (not gain.reliable),
        "remark": remark,
        "explanation": f"95% interval {figure(gain.low)} to {figure(gain.high)}"
        if gain.low < gain.high
        else None,
    }


def _absent_rows(scene: SceneFindings, level: int) -> list[dict[str, Any]]:
    return [
        {
            "sampler": sampler,
            "rank": "–",
            "remark": f"cannot run at {level} spp",
            "explanation": words.not_rendered(scene, sampler, level),
        }
        for sampler in scene.absent_at(level)
    ]


def standings(scenes: list[SceneFindings], summary: list[Overall]) -> dict[int, dict[str, Any]]:
    found = {}
    for level, verdict in verdicts(scenes).items():
        own = ranked([overall for overall in summary if overall.level == level])
        found[level] = {
            "level": level,
            "verdict": verdict,
            "rows": [_row(overall, scenes) for overall in own] + _absent_rows(scenes[0], level),
            "note": words.ranking_note(scenes, own),
        }
    return found
