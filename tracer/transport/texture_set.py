"""From the textures of the scene model to the tables that `textures.look_up` reads."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tracer import scene as model
from tracer.lanes import Color, Plugin, Table, Vec2
from tracer.scene.assets.images import linear_pixels
from tracer.scene.textures import AnyTexture
from tracer.transport.texture_sums import (
    Operand,
    SumData,
    is_combined,
    look_up_sum,
    multiplied_out,
    operands_of,
)
from tracer.transport.textures import (
    CHECKERBOARD,
    CLAMP,
    FLOATS,
    MIRROR,
    PLAIN,
    RAW_BYTES,
    REPEAT,
    SRGB_BYTES,
    VERTEX_COLORS,
    Parameter,
    Texture,
    TextureData,
    Textures,
    look_up,
    look_up_nothing,
)

WRAP_MODES = {"repeat": REPEAT, "mirror": MIRROR, "clamp": CLAMP, "black": CLAMP}


def _wrap_modes(bitmap: model.Bitmap) -> tuple[str, str]:
    return bitmap.wrap_mode, bitmap.wrap_mode_v or bitmap.wrap_mode


def _bordered(bitmap: model.Bitmap) -> model.Bitmap:
    """A picture that is black outside gets a black border to clamp to."""
    border = np.array([mode == "black" for mode in _wrap_modes(bitmap)], int)
    size = np.array(bitmap.pixels.shape[1::-1])
    inward = model.translate((*border / (size + 2 * border), 0)) @ model.scale(
        (*size / (size + 2 * border), 1)
    )
    pixels = np.pad(bitmap.pixels, [(border[1],) * 2, (border[0],) * 2, (0, 0)])
    return bitmap.model_copy(update={"pixels": pixels, "to_uv": inward @ bitmap.to_uv})


class TextureSet:
    """Packs every texture among the parts of a scene."""

    def __init__(self, parts: Iterable[Any] = ()) -> None:
        self._rows: list[Texture] = []
        self._numbers: dict[int, int] = {}
        self._pools: dict[bool, list[np.ndarray]] = {
            True: [np.zeros(1, np.uint32)],
            False: [np.zeros((1, 3), np.float32)],
        }
        self._starts: dict[tuple[int, bool], int] = {}
        self._means: dict[int, float] = {}
        self._added: list[Any] = []
        """Keeps them alive, so that no other texture gets the same `id`."""
        textures = [part for part in parts if isinstance(part, AnyTexture)]
        operands = self._number(textures)
        data = TextureData(
            Table.of(Texture, self._rows), *(Table(np.concatenate(p)) for p in self._pools.values())
        )
        self._pools.clear()
        self.plugin: Textures = Plugin(look_up if textures else look_up_nothing, data)
        if operands:
            self.plugin = Plugin(look_up_sum, SumData(Table.of(Operand, operands), data))
        self.in_use = bool(textures)

    def _number(self, textures: list[Any]) -> list[Operand]:
        """Give each texture its handle. Only a scene that combines some has any operands."""
        if not any(map(is_combined, textures)):
            self._handles = {id(texture): self._add(texture) for texture in textures}
            return []
        operands, self._handles = list[Operand](), {}
        for texture in textures:
            self._handles[id(texture)] = len(operands)
            operands += operands_of(multiplied_out(texture), self._add)
        return operands

    def _store(self, bitmap: model.Bitmap) -> int:
        key, is_bytes = (id(bitmap.pixels), bitmap.raw), bitmap.pixels.dtype == np.uint8
        if key not in self._starts:
            self._starts[key] = sum(map(len, self._pools[is_bytes]))
            if is_bytes:
                texels = np.zeros((bitmap.pixels.size // 3, 4), np.uint8)
                for channel in range(3):
                    texels[:, channel] = bitmap.pixels[..., channel].ravel()
                self._pools[True].append(texels.view("<u4").ravel())
            else:
                self._pools[False].append(linear_pixels(bitmap.pixels, bitmap.raw).reshape(-1, 3))
        return self._starts[key]

    def _row(self, texture: Any) -> Texture:
        if isinstance(texture, tuple):
            return Texture(PLAIN, Color(*texture))
        if isinstance(texture, model.VertexColors):
            return Texture(VERTEX_COLORS, Color(*[texture.scale] * 3))
        if isinstance(texture, model.Bitmap) and "black" in _wrap_modes(texture):
            self._added.append(texture := _bordered(texture))
        u_axis, v_axis, _, offset = (Vec2(*column) for column in texture.to_uv[:2].T)
        placed = Texture(CHECKERBOARD, Color(1, 1, 1), u_axis, v_axis, offset)
        if isinstance(texture, model.Checkerboard):
            return replace(placed, first=self._add(texture.color0), second=self._add(texture.color1))
        height, width, _ = texture.pixels.shape
        bytes_kind = RAW_BYTES if texture.raw else SRGB_BYTES
        return replace(
            placed,
            kind=bytes_kind if texture.pixels.dtype == np.uint8 else FLOATS,
            scale=Color(*[texture.scale] * 3),
            size=Vec2(width, height),
            first=self._store(texture),
            wrap_u=WRAP_MODES[_wrap_modes(texture)[0]],
            wrap_v=WRAP_MODES[_wrap_modes(texture)[1]],
            smooth=texture.filter_type == "bilinear",
        )

    def _add(self, texture: Any) -> int:
        if id(texture) not in self._numbers:
            self._added.append(texture)
            self._rows.append(self._row(texture))
            self._numbers[id(texture)] = len(self._rows) - 1
        return self._numbers[id(texture)]

    def parameter(self, value: Any) -> Parameter:
        if isinstance(value, tuple | list):
            return Parameter(Color(*value))
        return Parameter(Color(0, 0, 0), self._handles[id(value)])

    def mean(self, value: Any) -> float:
        """The average over texture space and channels, for steering samples."""
        if isinstance(value, tuple):
            return sum(value) / 3
        if isinstance(value, model.VertexColors):  # Meshes may share the texture, so this is only a guess.
            return value.scale / 2
        if isinstance(value, model.ScaledTexture):
            return self.mean(value.texture) * self.mean(value.factor)
        if isinstance(value, model.MixedTexture):
            weight = min(max(self.mean(value.weight), 0.01), 0.99)  # A lamp must not seem to be off.
            return (1 - weight) * self.mean(value.color0) + weight * self.mean(value.color1)
        if id(value) not in self._means:
            if isinstance(value, model.Checkerboard):
                self._means[id(value)] = (self.mean(value.color0) + self.mean(value.color1)) / 2
            else:
                self._means[id(value)] = value.scale * float(
                    np.abs(linear_pixels(value.pixels, value.raw)).mean(dtype=float)
                )
        return self._means[id(value)]
