"""A study's tables, cut into topics that are narrow enough for any window."""

from typing import Any

from tracer.analysis.findings import Overall, SceneFindings
from tracer.report.page.columns import PageColumn, PageRow, page_table
from tracer.report.page.study import words
from tracer.report.tables import Cell, entry_cells, layout_table, measured, rank_cell, ranked, slope_table

COUNT, SAMPLER = PageColumn("spp", "Samples per pixel."), PageColumn("sampler")


def _topics(scene: SceneFindings) -> dict[str, tuple[str, ...]]:
    is_variance = scene.metric.is_variance
    return {
        "Ranking": (scene.metric.heading, "gain", *["matching spp"] * is_variance, "bias"),
        "Uncapped" if is_variance else "Variance": (
            *["rel. variance"] * (not is_variance),
            *("uncapped", "uncapped gain", "variance", "fireflies"),
        ),
        "Error": ("MSE", "rel. MSE", "FLIP", "blurred"),
        "Time": ("seconds", "efficiency"),
    }


def _absent_rows(scene: SceneFindings, has_rank: bool) -> list[PageRow]:
    return [
        PageRow(
            [Cell(str(level), level), *[Cell("–")] * has_rank, Cell(sampler, sampler)],
            sampler,
            level,
            words.not_rendered(scene, sampler, level),
        )
        for level in scene.levels
        for sampler in scene.absent_at(level)
    ]


def scene_tables(scene: SceneFindings) -> list[dict[str, Any]]:
    known = {column.heading: column for column in (COUNT, SAMPLER, *words.columns(scene))}
    cells = [(entry, entry_cells(entry, scene)) for entry in ranked(scene.entries)]
    tables = []
    for topic, measures in _topics(scene).items():
        has_rank = topic == "Ranking"
        headings = ["spp", *["rank"] * has_rank, "sampler", *measures]
        rows = [PageRow([own[name] for name in headings], entry.sampler, entry.level) for entry, own in cells]
        rows += _absent_rows(scene, has_rank)
        table = page_table(f"On {scene.name}", [known[name] for name in headings], rows, words.MARKS)
        # At equal time each sampler has a count of its own, so that column stays.
        tables.append(table | {"topic": topic, "isByCount": bool(scene.levels[0])})
    others = {"Slope": slope_table(scene)} if len(scene.levels) > 1 else {}
    for topic, text in (others | {"Dimensions": layout_table(scene)}).items():
        defined = words.SLOPE_COLUMNS if topic == "Slope" else words.LAYOUT_COLUMNS
        columns = [PageColumn(heading, defined.get(heading, "")) for heading in text.headings]
        rows = [PageRow(row, row[0].text) for row in text.rows]
        tables.append(
            page_table(text.title, columns, rows, words.MARKS * (topic == "Slope")) | {"topic": topic}
        )
    return tables


def overall_table(scenes: list[SceneFindings], summary: list[Overall]) -> dict[str, Any]:
    gains = [{(e.sampler, e.level): e.statistics["gain"] for e in scene.entries} for scene in scenes]
    rows = [
        PageRow(
            [
                Cell(str(overall.level or "equal time"), overall.level),
                rank_cell(overall.rank, overall.tied),
                Cell(overall.sampler, overall.sampler),
                measured(overall.gain, "×"),
                measured(overall.efficiency_gain, "×"),
                *(measured(own[overall.sampler, overall.level], "×") for own in gains),
            ],
            overall.sampler,
            overall.level,
        )
        for overall in ranked(summary)
    ]
    columns = [COUNT, words.RANK, SAMPLER, *words.overall_columns(scenes[0])]
    columns += [PageColumn(f"on {scene.name}", more_is_better=True) for scene in scenes]
    rows += _absent_rows(scenes[0], has_rank=True)
    marks = [("on …", "The gain on that scene alone."), *words.MARKS]
    return page_table("Over all scenes", columns, rows, marks) | {"isByCount": True}
