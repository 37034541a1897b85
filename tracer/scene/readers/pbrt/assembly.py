"""Building all that the statements describe, and gathering every problem before refusing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tracer.basics.models import edited
from tracer.scene.assets.limits import MAX_TRIANGLES
from tracer.scene.camera import Camera, Film, Filter
from tracer.scene.materials import Diffuse
from tracer.scene.media import Medium
from tracer.scene.model import Scene
from tracer.scene.readers.pbrt import lights, view
from tracer.scene.readers.pbrt.directives import Description, GraphicsState, Placed
from tracer.scene.readers.pbrt.materials import material_of
from tracer.scene.readers.pbrt.media import medium
from tracer.scene.readers.pbrt.parameters import Abandoned, Parameters, Source
from tracer.scene.readers.pbrt.shapes import shape
from tracer.scene.shapes import Group, Instance, Mesh
from tracer.scene.transforms import IDENTITY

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


def _placed(group: Group, state: GraphicsState) -> Instance:
    return Instance(
        group=group, transform=state.transform, end_transform=state.keys[1] if state.moves else None
    )


class _Assembler:
    def __init__(self, description: Description, source: Source) -> None:
        self.description, self.source, self.exposure = description, source, 1.0
        self.groups: dict[Parameters, Group] = {}
        self.shows_media = True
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
        camera = _attempt(lens, lambda found: self._filmed(found, state, film))
        self.shows_media = any_integrator or self.setting("Integrator")[0].type not in view.WITHOUT_MEDIA
        opens, closes = view.shutter_of(lens) if camera else (0, 1)
        self.exposure = gain * (closes - opens if self.source.version == 4 else 1)
        return {
            "film": film,
            "camera": camera,
            "medium": self._medium(lens, state.media[1]) if state.media[1] else None,
            "spp": _attempt(self.setting("Sampler")[0], view.sample_count),
            "max_depth": _attempt(
                self.setting("Integrator")[0], lambda found: view.max_depth(found, any_integrator)
            ),
        }

    def _filmed(self, found: Parameters, state: GraphicsState, film: Film) -> Camera:
        camera, (start, end) = view.camera(found, state.transform, film), self.description.key_times
        shutter = tuple((time - start) / max(end - start, 1e-6) for time in view.shutter_of(found))
        moved = state.keys[1] @ np.linalg.solve(state.transform, camera.transform) if state.moves else None
        return edited(camera, end_transform=moved, shutter=None if shutter == (0, 1) else shutter)

    def _medium(self, user: Parameters, name: str) -> Medium | None:
        if name and not self.shows_media:
            self.setting("Integrator")[0].note('Media are left out, as in pbrt. "volpath" shows them.')
        with suppress(Abandoned):
            return medium(user, name) if self.shows_media else None
        return None

    def _surface(self, found: Parameters, state: GraphicsState) -> Any:
        look, glow = GREY, None
        with suppress(Abandoned):
            look = material_of(found, state.material or self.matte)
        if state.lamp:
            glow = _attempt(state.lamp, lambda lamp: lights.glow(lamp, self.exposure))
        if glow and state.moves:
            raise found.fail("A lamp that moves is not supported. Give it one transform.")
        built = shape(found, replace(state, keys=(IDENTITY, IDENTITY)) if state.moves else state, look, glow)
        if state.media[0] != state.media[1]:
            interior, exterior = (self._medium(found, name) for name in state.media)
            built = built.model_copy(update={"interior": interior, "exterior": exterior})
        return _placed(Group(shapes=(built,)), state) if state.moves else built

    def _instance(self, found: Parameters, state: GraphicsState) -> Instance:
        definition = found.definition("object", found.type)
        if definition not in self.groups:
            members = self.description.objects[definition]
            for member, inner in members:
                if inner.lamp:
                    member.fail("A lamp inside an object is not supported, nor is it by pbrt. Move it out.")
                if inner.moves:
                    member.fail("A shape cannot move inside an object. Let the instance move.")
            usable = [(member, inner) for member, inner in members if not inner.lamp and not inner.moves]
            self.groups[definition] = Group(shapes=tuple(self.shapes(usable)))
        return _placed(self.groups[definition], state)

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
