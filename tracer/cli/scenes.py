"""`tracer scenes` and `tracer info`."""

import json

from tracer.cli import options as o
from tracer.cli.terminal import print_rows


def scenes() -> None:
    """List the built-in scenes."""
    from tracer.scene import builtin_scenes, load_scene

    found = builtin_scenes()
    print_rows(
        ["scene", "what it shows"], [[name, load_scene(path).description] for name, path in found.items()]
    )
    print(f"\nTo start a scene of your own, copy one from {next(iter(found.values())).parent}")


def info(
    scene: o.SceneName, defines: o.Defines = None, integrator: o.Integrator = None, as_json: o.Json = False
) -> None:
    """Summarise a scene, or list every error in its file. Nothing is compiled."""
    from tracer.scene import load_scene
    from tracer.scene.oversights import warn_of_oversights
    from tracer.scene.summary import summarise

    loaded = load_scene(scene, o.parameters(defines), integrator)
    warn_of_oversights(loaded)
    summary = summarise(loaded)
    if as_json:
        print(json.dumps(summary))
        return
    for key, value in summary.items():
        if isinstance(value, dict):
            value = ", ".join(f"{count:,} {kind}" for kind, count in value.items()) or "none"
        print(f"{key.replace('_', ' '):<18}{value:{',' if isinstance(value, int) else ''}}")
