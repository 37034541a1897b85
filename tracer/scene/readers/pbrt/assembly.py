"""Building all that the statements describe, and gathering every problem before refusing."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tracer.scene.assets.limits import MAX_TRIANGLES
from tracer.scene.camera import Film, Filter
from tracer.scene.materials import Diffuse
from tracer.scene.model import Scene
from tracer.scene.readers.pbrt import lights, view
from tracer.scene.readers.pbrt.directives import Description, GraphicsState, Placed
from tracer.scene.readers.pbrt.materials import material_of
from tracer.scene.readers.pbrt.parameters import Abandoned, Parameters, Source
from tracer.scene.readers.pbrt.shapes import shape
from tracer.scene.shapes import Group, Instance, Mesh

GREY = Diffuse()
USUAL = {
    "Camera": "perspective",
    "Film": "rgb",
    "PixelFilter": "gaussian",
    "Sampler": "zsobol",
    "Integrator": "volpath",
}
USUAL_IN_VERSION_3 = USUAL | {"PixelFilter": "box", "Integrator": "path"}


class TooLarge(Exception):
    """The reason is already on the list of problems."""


def _attempt(found: Parameters, builder: Callable[[Parameters], Any], stand_in: Any = None) -> Any:
    """With a stand-in for what fails, the rest of the scene is still checked."""
    with suppress(Abandoned):
        return found.build(builder)
    return stand_in


class _Assembler:
    def __init__(self, description: Description, source: Source) -> None:
        self.description, self.source, self.exposure = description, source, 1.0
        self.groups: dict[Parameters, Group] = {}
        self.matte = Parameters(source, "Material", "matte", str(source.path))
        self.triangles = 0

    def setting(self, directive: str) -> Placed:
        usual = (USUAL_IN_VERSION_3 if self.source.version == 3 else USUAL)[directive]
        blank = Parameters(self.source, directive, usual, str(self.source.path)), GraphicsState()
        return self.description.settings.setdefault(directive, blank)

    def view(self, any_integrator: bool) -> dict[str, Any]:
        reconstruction = _attempt(self.setting("PixelFilter")[0], view.pixel_filter, Filter())
        film, gain = _attempt(
            self.setting("Film")[0], lambda found: view.film(found, reconstruction), (Film(), 1.0)
        )
        lens, state = self.setting("Camera")
        camera = _attempt(lens, lambda found: view.camera(found, state.transform, film))
        self._check_still(lens, state)
        opens, closes = view.shutter_of(lens) if camera else (0, 1)
        self.exposure = gain * (closes - opens if self.source.version == 4 else 1)
        return {
            "film": film,
            "camera": camera,
            "spp": _attempt(self.setting("Sampler")[0], view.sample_count),
            "max_depth": _attempt(
                self.setting("Integrator")[0], lambda found: view.max_depth(found, any_integrator)
            ),
        }

    def _check_still(self, found: Parameters, state: GraphicsState) -> None:
        if state.moves or any(state.media):
            found.fail("Motion and media are not supported. Remove them.")

    def _surface(self, found: Parameters, state: GraphicsState) -> Any:
        look, glow = GREY, None
        with suppress(Abandoned):
            look = material_of(found, state.material or self.matte)
        if state.lamp:
            glow = _attempt(state.lamp, lambda lamp: lights.glow(lamp, self.exposure))
        self._check_still(found, state)
        return shape(found, state, look, glow)

    def _instance(self, found: Parameters, state: GraphicsState) -> Instance:
        definition = found.definition("object", found.type)
        if definition not in self.groups:
            members = self.description.objects[definition]
            for member, inner in members:
                if inner.lamp:
                    member.fail("A lamp inside an object is not supported, nor is it by pbrt. Move it out.")
            self.groups[definition] = Group(shapes=tuple(self.shapes([m for m in members if not m[1].lamp])))
        self._check_still(found, state)
        return Instance(group=self.groups[definition], transform=state.transform)

    def _count(self, found: Parameters, built: Any) -> None:
        """A few words can ask for many triangles, so this limit stops the reading at once."""
        self.triangles += len(built.triangles.faces) if isinstance(built, Mesh) else 0
        if self.triangles > MAX_TRIANGLES:
            found.fail(
                f"The scene is past the limit of {MAX_TRIANGLES:,} triangles. Use instances for what repeats."
            )
            raise TooLarge

    def shapes(self, placed: list[Placed]) -> list[Any]:
        shapes = []
        for found, state in placed:
            with suppress(Abandoned), found.blamed():
                shapes.append((self._surface if found.directive == "Shape" else self._instance)(found, state))
                found.finish()
                self._count(found, shapes[-1])
        return shapes

    def lights(self) -> list[Any]:
        built, skies = list[Any](), list[Any]()
        for found, state in self.description.lights:
            with suppress(Abandoned), found.blamed():
                if state.moves:
                    found.fail("A light that moves is not supported. Give it one transform.")
                light = lights.light(found, state.transform, self.exposure)
                if found.type == "infinite":
                    skies = [lights.one_sky(skies[0], light) if skies else light]
                else:
                    built.append(light)
                found.finish()
        return built + skies


def assemble(description: Description, source: Source, any_integrator: bool) -> Scene:
    assembler = _Assembler(description, source)
    for option in description.options:
        with suppress(Abandoned):
            view.check_option(option)
    given = assembler.view(any_integrator)
    with suppress(TooLarge):
        given |= {"lights": assembler.lights(), "shapes": assembler.shapes(description.shapes)}
    source.check()
    with suppress(Abandoned), assembler.setting("Sampler")[0].blamed():
        scene = Scene.model_validate(given)
    source.check()
    return scene
