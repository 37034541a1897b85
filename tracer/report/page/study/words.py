"""What the page says about its pictures, columns and gaps. docs/variance.md has the full definitions."""

from tracer.analysis.entries import Entry
from tracer.analysis.findings import Overall, SceneFindings
from tracer.report.page.columns import PageColumn, Term
from tracer.report.tables import OWN_TIME, TIMED_APART, compared_quantity, estimator_of, ranked_quantity

OF_THE_REFERENCE = "The reference is what the samplers are measured against, so it has an image but no maps."
RANK = PageColumn("rank", "Samplers share a rank (=) unless all above surely beat all below.")
MARKS = [
    ("±", "Half the 95% interval. A wide one is given by its ends."),
    ("*", "Not to be trusted: a few pixels or bright samples decide it, or its times are of different runs."),
    ("–", "Cannot be measured, like the variance of a sampler that is not randomised."),
]
SLOPE_COLUMNS = {
    "capped": "The slope of relative variance against the count, on logarithmic axes. Independent samples "
    "have −1, and steeper is better.",
    "uncapped": "The same for the samples as they are.",
    "slope": "Of the ranked error against the count, on logarithmic axes. Steeper is better.",
}
LAYOUT_COLUMNS = {
    "dimensions in a set": "How many numbers the sampler spreads jointly. Further sets are shuffled.",
    "layout": "How its dimensions are dealt out to the decisions of a path.",
    "first decisions, and their dimensions": "Which of its dimensions drive which decision.",
}


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _gain(scene: SceneFindings) -> str:
    return f"the {compared_quantity(scene)} of {scene.baseline_name}, the baseline, over the sampler’s"


def ranking_note(scenes: list[SceneFindings], rows: list[Overall]) -> str:
    pooled = ", as a geometric mean over the scenes" * (len(scenes) > 1)
    return (
        f"is {_gain(scenes[0])}{pooled}. Higher is better. "
        "Whiskers are 95% intervals, on a log scale."
        + " = marks a shared rank." * any(row.tied for row in rows)
        + " * marks a gain that a few pixels decide." * any(not row.gain.reliable for row in rows)
    )


def columns(scene: SceneFindings) -> list[PageColumn]:
    return [
        RANK,
        PageColumn(
            "rel. variance",
            f"The mean of variance / (pixel² + 0.01), with each sample capped at {scene.cap:g} so that "
            "fireflies cannot move it. Lower is better.",
        ),
        PageColumn("gain", f"{capital(_gain(scene))}. Higher is better.", True),
        PageColumn(
            "matching spp", "The independent samples that would match it, if they are the baseline.", True
        ),
        PageColumn(
            "bias", "Whether its mean differs from the reference by more than chance (p<0.001).", True
        ),
        PageColumn("uncapped", "The relative variance of the samples as they are, fireflies included."),
        PageColumn(
            "uncapped gain", f"The gain over {scene.baseline_name} in uncapped relative variance.", True
        ),
        PageColumn("variance", "The mean variance of a pixel: neither capped nor relative."),
        PageColumn("fireflies", "Pixels where one of the replicates is a bright outlier."),
        PageColumn(
            "MSE", "The mean of (image − reference)², less the reference’s own noise. It includes bias."
        ),
        PageColumn("rel. MSE", "The same, with each pixel’s error divided by reference² + 0.01."),
        PageColumn("FLIP", "The mean perceived difference from the reference, from 0 to 1."),
        PageColumn(
            "blurred", f"Relative MSE after a blur of {scene.metric.blur:g} pixels. It rewards blue noise."
        ),
        PageColumn(
            "seconds", "The time to render one replicate." + f" {OWN_TIME}" * bool(scene.own_samplers)
        ),
        PageColumn("efficiency", "1 / (relative variance × seconds). Higher is better.", True),
    ]


def overall_columns(scene: SceneFindings) -> list[PageColumn]:
    return [
        PageColumn("gain", f"The geometric mean over the scenes of {_gain(scene)}.", True),
        PageColumn("in efficiency", f"The same, allowing for the time that each takes. {TIMED_APART}", True),
    ]


def captions(scene: SceneFindings) -> dict[str, Term]:
    """The title and the meaning of each kind of picture."""
    replicates = scene.entries[0].run.replicates
    measure = capital(scene.metric.definition.partition(": ")[2])
    if scene.metric.is_variance:
        measure = "Each pixel’s variance over pixel² + 0.01, pooled: so independent samples’ map is smoother."
    return {
        "image": (
            "One replicate",
            f"It is a true render at this count: the first of {replicates} with different random numbers. "
            "Drag the divider to wipe. Scroll or pinch to zoom, and drag to pan.",
        ),
        "variance": (
            capital(ranked_quantity(scene)),
            f"{measure} It comes from {replicates} replicates, and all counts share the scale.",
        ),
        "gain": (
            f"Gain over {scene.baseline_name}",
            f"How many times less {scene.metric.quantity} each pixel’s neighbourhood has. Only differences "
            "that chance cannot explain are coloured.",
        ),
        "error": (
            "Relative squared error",
            "(image − reference)² / (reference² + 0.01), for the first replicate.",
        ),
    }


def pixel_columns(scene: SceneFindings) -> dict[str, Term]:
    replicates = scene.entries[0].run.replicates
    return {
        "variance": (
            scene.metric.heading,
            f"Of this pixel alone, from {replicates} replicates, and so rough.",
        ),
        "gain": (
            "gain nearby",
            f"Over {scene.baseline_name}, in this pixel’s neighbourhood; 1 if the difference is unclear.",
        ),
        "error": ("error", "Relative and squared, of the first replicate."),
        "image": ("R G B", "The linear radiance of that replicate."),
        "none": ("–", "No gain for the baseline, and no variance without randomising."),
    }


def no_map(entry: Entry, mode: str, is_baseline: bool) -> str:
    if is_baseline:
        return f"{entry.sampler} is the baseline, so its gain is 1 everywhere. Choose another sampler."
    return (
        f"{entry.sampler} is not randomised: its replicates are all the same, so it has no variance"
        f"{' to give a gain' * (mode == 'gain')}. Choose Error to judge it."
    )


def not_rendered(scene: SceneFindings, sampler: str, level: int) -> str:
    # A flag must not wrap between its dashes.
    reason = scene.refusals.get((sampler, level), "").replace("--", "-\N{WORD JOINER}-\N{WORD JOINER}")
    return f"Not rendered at {level} spp. {reason}".strip()


def no_pictures(scene: SceneFindings, sampler: str, level: int) -> str:
    if sampler in scene.absent_at(level):
        return not_rendered(scene, sampler, level)
    return f"Pictures at {level} spp are left out to keep this page small. They are in the folder “images”."


def plot_note(scene: SceneFindings, has_plots: bool) -> str:
    if not has_plots and len(scene.levels) > 1:
        return "There is no noise to plot."
    if not has_plots:
        return (
            "A curve needs several counts, and this study has one budget. Try --spp 4,16,64 or --spp 1-256."
        )
    stands_in = scene.metric.is_variance and not all(entry.run.randomised for entry in scene.entries)
    return (
        "Both axes are logarithmic. Bands are 95% intervals, and a few pixels decide a hollow point. "
        "Point at a curve for its values; click or tap to choose its sampler and count."
        + " Samplers that are not progressive have only the counts that were rendered, as dots."
        * scene.has_range
        + " A sampler that is not randomised has no variance, so its relative MSE is dotted." * stands_in
        + " A biased sampler is dotted, since its variance flatters it." * bool(scene.barred)
    )


def method(scene: SceneFindings) -> str:
    run = scene.entries[0].run
    return (
        f"Each sampler rendered {scene.name} at {run.width}×{run.height} pixels, {run.replicates} times over "
        "with different random numbers. Each such image is a replicate. Variance is measured between "
        f"replicates, and intervals come from leaving out each in turn. {scene.metric.definition} The cap is "
        f"{scene.cap:g}; images are never capped. {estimator_of([scene])} "
        f"The baseline is {scene.baseline_name}, and errors are "
        f"taken against a reference ({scene.reference.label}). Pixels on this page are rounded to three "
        "digits: the folder “images” has them in full, and results.csv has every figure. "
        f"Made by tracer {run.tracer_version}."
    )
