"""`tracer scenes` and `tracer info`."""

import json
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

from tracer.cli import options as o
from tracer.cli.terminal import print_rows

if TYPE_CHECKING:
    from tracer.samplers import Sampler
    from tracer.scene import Scene
    from tracer.scene.staging import View

LISTED_DEPTH = 16


def scenes() -> None:
    """List the built-in scenes."""
    from tracer.scene import builtin_scenes, load_scene

    found = builtin_scenes()
    print_rows(
        ["scene", "what it shows"], [[name, load_scene(path).description] for name, path in found.items()]
    )
    print(f"\nTo start a scene of your own, copy one from {next(iter(found.values())).parent}")


def _dimension_rows(scene: "Scene", sampler: "Sampler") -> list[dict[str, Any]]:
    from tracer.samplers.base import DIMENSIONS_PER_SLOT
    from tracer.transport.dimensions import Effects, places_in_use

    depth = scene.max_depth if 0 <= scene.max_depth <= LISTED_DEPTH else LISTED_DEPTH
    return [
        {
            "decision": decision.name,
            "vertex": decision.vertex or None,
            "dimensions": list(range(start, start + decision.size)),
            "slot": start // DIMENSIONS_PER_SLOT,
        }
        for decision, start in places_in_use(sampler.layout_in_use, Effects.of(scene), depth).items()
    ]


def _print_dimensions(scene: "Scene", sampler: "Sampler") -> None:
    from tracer.samplers.layouts import meaning_of

    rows = [
        [
            ", ".join(map(str, row["dimensions"])),
            str(row["slot"]),
            row["decision"],
            meaning_of(row["decision"]),
        ]
        for row in _dimension_rows(scene, sampler)
    ]
    print_rows(["dimensions", "slot", "decision", "what it chooses"], rows)
    print(
        f"\nThe layout is {sampler.layout_in_use}, and each set of points from {sampler.spec} drives "
        f"{sampler.joint_dimensions} dimensions. They count from 0, and those not listed are unused."
    )
    if not 0 <= scene.max_depth <= LISTED_DEPTH:
        end = "without end" if scene.max_depth < 0 else f"up to vertex {scene.max_depth - 1}"
        print(f"Deeper vertices go on in the same pattern, {end}.")


@o.taking(o.scene_changes)
def info(
    scene: o.SceneName,
    dimensions: Annotated[
        bool, Option("--dimensions", help="List which dimensions of a sampler drive which decision.")
    ] = False,
    sampler: Annotated[
        str | None, Option(metavar="SPEC", help="Whose layout --dimensions lists. By default the default's.")
    ] = None,
    as_json: o.Json = False,
    **view: Any,
) -> None:
    """Summarise a scene, or list every error in its file. Nothing is compiled."""
    from tracer.samplers import get_sampler
    from tracer.scene.oversights import warn_of_oversights
    from tracer.scene.staging import staged
    from tracer.scene.summary import describe_scene

    loaded = staged(scene, cast("View", view))
    warn_of_oversights(loaded)
    if dimensions and not as_json:
        _print_dimensions(loaded, get_sampler(sampler))
        return
    summary = describe_scene(loaded)
    if as_json:
        print(
            json.dumps(
                summary
                | ({"dimensions": _dimension_rows(loaded, get_sampler(sampler))} if dimensions else {})
            )
        )
        return
    for key, value in summary.items():
        if key in ("moving", "media") and not value:
            continue
        if isinstance(value, dict):
            value = ", ".join(f"{count:,} {kind}" for kind, count in value.items()) or "none"
        print(f"{key.replace('_', ' '):<18}{value:{',' if isinstance(value, int) else ''}}")
