"""The look that all figures share."""

import io
import itertools
import math
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, NullLocator

from tracer.basics.files import atomic, check_writable
from tracer.report.authorship import SIGNATURE, check_replaceable, is_released_figure, is_signed
from tracer.report.colors import sampler_colors

SIGNATURE_KEYS = {".png": "Software", ".pdf": "Creator", ".svg": "Creator"}
MARKERS, OWN_MARKERS = "os^v<>ph*", "DPX"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
RC_PARAMS: Any = {
    "text.parse_math": False,  # A name with dollar signs is a name.
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Independent of the user's matplotlib settings, and leaving them alone."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(RC_PARAMS)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in SIGNATURE_KEYS:
        check_writable(path)  # A file of this type cannot be signed, so ours could not be told from another.
    else:
        check_replaceable([path], lambda path: is_signed(path) or is_released_figure(path))


def save_figure(figure: Figure, *paths: Path) -> None:
    for path in paths:
        check_figure_path(path)
        key = SIGNATURE_KEYS.get(path.suffix.lower())
        with house_style(), atomic(path) as scratch:
            figure.savefig(scratch, metadata={key: SIGNATURE} if key else None)


def png_bytes(figure: Figure, dpi: int = 110) -> bytes:
    output = io.BytesIO()
    with house_style():
        figure.savefig(output, format="png", dpi=dpi)
    return output.getvalue()


def line_styles(samplers: Iterable[str], own: Collection[str] = ()) -> dict[str, dict[str, Any]]:
    """Markers differ as well as colours, for print in grey. The user's `own` are heavy, and lie on top."""
    colors = sampler_colors(samplers, own)
    usual, strong = itertools.cycle(MARKERS), itertools.cycle(OWN_MARKERS)
    heavy = {
        "markersize": 6,
        "linewidth": 2.4,
        "zorder": 3,
        "markeredgecolor": "white",
        "markeredgewidth": 0.6,
    }
    others = (
        {"markersize": 3, "linewidth": 0.8, "alpha": 0.65} if own else {"markersize": 4, "linewidth": 1.2}
    )
    return {
        name: {
            "color": color,
            "marker": next(strong if name in own else usual),
            **(heavy if name in own else others),
        }
        for name, color in colors.items()
    }


def power_of_ten(exponent: float) -> str:
    return "10" + str(round(exponent)).translate(SUPERSCRIPTS)


def log_log(axes: Axes, counts: list[int]) -> None:
    """Sample counts across and a positive quantity up. Call it after plotting."""
    axes.set_xscale("log", base=2)
    step = math.ceil(len(counts) / 8)
    axes.set_xticks(counts[::step], [str(count) for count in counts[::step]])
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", bottom=False)
    log_axis(axes)


def log_axis(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high < 3 * low:
        low, high = axes.set_ylim(low / 1.2, high * 1.2)
    axes.grid(color="0.92", linewidth=0.6)
    if 0.1 < low < high < min(5 * low, 100):  # Gains, which often lie between 1 and 2.
        axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())
        return

    def label(value: float, _: Any) -> str:
        exponent = math.floor(math.log10(value) + 1e-9)
        digit = round(value / 10**exponent)
        wanted = digit == 1 or high < 5 * low or (high < 200 * low and digit in (2, 5))
        if not wanted:
            return ""
        return (
            f"{value:g}" if low > 0.1 and high < 100 else f"{digit}×" * (digit > 1) + power_of_ten(exponent)
        )

    axes.yaxis.set_major_formatter(FuncFormatter(label))
    axes.yaxis.set_minor_formatter(FuncFormatter(label))
