"""The figure of `tracer diff`."""

import numpy as np
from matplotlib.figure import Figure

from tracer.report.colors import sampled
from tracer.report.names import shortened_apart
from tracer.report.sheet import Scale, draw_scale, log10, show, variance_scale
from tracer.report.style import house_style


def difference_figure(
    names: list[str], pictures: list[np.ndarray], errors: list[np.ndarray], flips: np.ndarray
) -> Figure:
    """The last name and picture are the reference's, which has no error maps."""
    aspect = float(np.clip(pictures[0].shape[0] / pictures[0].shape[1], 0.3, 2))
    top = max(round(float(np.percentile(sampled(flips), 99.5)), 2), 0.01)
    scales = (
        variance_scale(errors, "relative squared error"),
        Scale("magma", 0, top, {0: "0", top: f"{top:g}"}, "FLIP"),
    )
    with house_style():
        figure = Figure((2.6 * len(pictures), 7.8 * aspect + 0.4))
        grid = figure.subplots(
            3,
            len(pictures),
            gridspec_kw={
                "left": 0.02,
                "right": 0.98,
                "bottom": 0.02,
                "top": 1 - 0.35 / figure.get_figheight(),
                "wspace": 0.04,
                "hspace": 0.04,
            },
        )
        for axes, name, picture in zip(grid[0], names, pictures, strict=True):
            show(axes, picture)
            axes.set_title(shortened_apart(names, 34)[name], size=8.5)
        for row, maps, scale in zip(grid[1:], (list(map(log10, errors)), list(flips)), scales, strict=True):
            for axes, values in zip(row, maps, strict=False):
                show(axes, values, scale)
            row[-1].set_axis_off()
            draw_scale(bar := row[-1].inset_axes((0.03, 0.06, 0.06, 0.88)), scale)
            bar.set_ylabel(scale.label)
    return figure
