"""The interactive pages: each is one HTML file with its scripts, styles and pixels inside."""

from collections.abc import Collection, Iterable, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader

from tracer.report.colors import sampler_colors
from tracer.report.names import shortened_apart
from tracer.report.page.packing import data_url
from tracer.report.tables import TextTable

SHARED = (
    *("base.css", "controls.css", "tables.css"),
    *("elements.js", "numbers.js", "address.js", "keys.js", "legend.js", "tables.js"),
)
SHORT_NAME, SHORTEST_NAME = 26, 15

templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)
templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def whole_page(name: str, parts: Sequence[str], **contents: Any) -> str:
    """From the folder of that name. Its scripts follow the shared ones, in order, as one module."""
    paths = [*(f"shared/{part}" for part in SHARED), *(f"{name}/{part}" for part in parts)]
    script, styles = (
        "\n".join(
            files(__name__).joinpath(path).read_text("utf-8") for path in paths if path.endswith(suffix)
        )
        for suffix in (".js", ".css")
    )
    return templates.get_template(f"{name}/page.html").render(script=script, styles=styles, **contents)


def described_samplers(names: Iterable[str], baseline: str, own: Collection[str]) -> list[dict[str, Any]]:
    colors = sampler_colors(names, own)
    short, shortest = (shortened_apart(colors, length) for length in (SHORT_NAME, SHORTEST_NAME))
    return [
        {
            "name": name,
            "short": short[name],
            "shortest": shortest[name],
            "color": color,
            "role": "baseline" if name == baseline else "yours" if name in own else None,
        }
        for name, color in colors.items()
    ]


def notebook_view(tables: list[TextTable], pictures: list[bytes], note: str = "", answer: str = "") -> str:
    return templates.get_template("notebook.html").render(
        tables=tables, pictures=list(map(data_url, pictures)), note=note, verdict=answer
    )
