"""From the textures of the scene model to the tables that `textures.look_up` reads."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from tracer import scene as model
from tracer.lanes import Color, Plugin, Table, Vec2
from tracer.scene.assets.images import linear_pixels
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

WRAP_MODES = {"repeat": REPEAT, "mirror": MIRROR, "clamp": CLAMP}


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
        for part in parts:
            if isinstance(part, model.Bitmap | model.Checkerboard | model.VertexColors):
                self._add(part)
        data = TextureData(
            Table.of(Texture, self._rows), *(Table(np.concatenate(p)) for p in self._pools.values())
        )
        self._pools.clear()
        self.plugin: Textures = Plugin(look_up if self._rows else look_up_nothing, data)
        self.in_use = bool(self._rows)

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
            wrap=WRAP_MODES[texture.wrap_mode],
            smooth=texture.filter_type == "bilinear",
        )

    def _add(self, texture: Any) -> int:
        if id(texture) not in self._numbers:
            self._rows.append(self._row(texture))
            self._numbers[id(texture)] = len(self._rows) - 1
        return self._numbers[id(texture)]

    def parameter(self, value: Any) -> Parameter:
        if isinstance(value, tuple | list):
            return Parameter(Color(*value))
        return Parameter(Color(0, 0, 0), self._numbers[id(value)])

    def mean(self, value: Any) -> float:
        """The average over texture space and channels, for steering samples."""
        if isinstance(value, tuple):
            return sum(value) / 3
        if isinstance(value, model.VertexColors):  # Meshes may share the texture, so this is only a guess.
            return value.scale / 2
        if id(value) not in self._means:
            if isinstance(value, model.Checkerboard):
                self._means[id(value)] = (self.mean(value.color0) + self.mean(value.color1)) / 2
            else:
                self._means[id(value)] = value.scale * float(
                    np.abs(linear_pixels(value.pixels, value.raw)).mean(dtype=float)
                )
        return self._means[id(value)]
