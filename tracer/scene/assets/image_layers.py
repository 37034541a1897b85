"""Which channels of an image file make a picture, and which picture is meant. It goes by names alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tracer.basics.models import MAX_LISTED

BEAUTY_NAMES = {"combined", "ci", "c", "rgb", "rgba", "beauty", "color", "rgb color", "finalimage"}
"""What renderers call the finished picture, such as Blender's Combined and RenderMan's Ci."""
SPELLINGS = {"RED": "R", "GREEN": "G", "BLUE": "B", "ALPHA": "A"}
GROUPS = ("RGB", "XYZ", "RG", "XY", "Y", "UVW", "UV")
"""Channels that belong together. Of several groups under one name, the earliest is the picture."""


@dataclass(frozen=True)
class ImageLayer:
    name: str
    """With its part's name, as in "ViewLayer.Combined". Channels with neither go by their letters."""
    part: int
    channels: tuple[int, ...]
    alpha: int | None = None
    group: str = ""
    """One of `GROUPS`, "YC" for luminance and chroma, or nothing for a lone channel such as depth."""
    is_named: bool = False
    has_prefix: bool = False
    """Whether the channels' own names hold the layer's, as "albedo.R" does."""

    @property
    def is_beauty(self) -> bool:
        return self.name.rpartition(".")[2].casefold() in BEAUTY_NAMES

    @property
    def is_xyz_color(self) -> bool:
        """Under any other name, X, Y and Z are a position or a normal."""
        return self.group == "XYZ" and (self.is_beauty or not self.is_named)


def layer_by_position(channels: Sequence[str]) -> ImageLayer:
    """For formats that store no names: grey or RGB, and then alpha."""
    group = "RGB" if len(channels) >= 3 else "Y"
    has_alpha = len(channels) > len(group) and channels[len(group)] != "Z"
    return ImageLayer(group, 0, tuple(range(len(group))), len(group) if has_alpha else None, group)


def layers_by_name(part: int, part_name: str, channels: Sequence[str]) -> Iterator[ImageLayer]:
    """The layers of one part of an EXR file, whose channels are called LAYER.CHANNEL."""
    by_prefix: dict[str, dict[str, int]] = {}
    for index, channel in enumerate(channels):
        prefix, _, letter = channel.rpartition(".")
        usual = SPELLINGS.get(letter.upper(), letter.upper())
        is_taken = channel.removesuffix(letter) + usual in channels  # As when there is both an A and an a.
        by_prefix.setdefault(prefix, {})[letter if is_taken else usual] = index
    shared_alpha = by_prefix.get("", {}).get("A")
    for prefix, members in by_prefix.items():
        name, alpha = _full_name(part_name, prefix), members.get("A", shared_alpha)
        group = next((group for group in GROUPS if set(group) <= members.keys()), "")
        if group == "Y" and "RY" in members:
            group = "YC"
            indices = tuple(members.pop(letter) for letter in ("Y", "RY", "BY") if letter in members)
        else:
            indices = tuple(members.pop(letter) for letter in group)
        if group:
            yield ImageLayer(name or group, part, indices, alpha, group, bool(name), bool(prefix))
        if group or len(members) > 1 or (not name and len(channels) > 1):
            members.pop("A", None)  # Alpha is a layer only where it accompanies nothing.
        for index in members.values():
            letter = channels[index].rpartition(".")[2]
            is_alone = bool(name) and not group and len(members) == 1
            own_name = name if is_alone else f"{name}.{letter}".removeprefix(".")
            yield ImageLayer(own_name, part, (index,), alpha, "", bool(name), bool(prefix))


def _full_name(part_name: str, prefix: str) -> str:
    """Many writers repeat the part's name in its channels."""
    if not part_name or f".{part_name}." in f".{prefix}.":
        return prefix
    return part_name if not prefix or f".{prefix}." in f".{part_name}." else f"{part_name}.{prefix}"


def _likeliest(layers: list[ImageLayer]) -> list[ImageLayer]:
    """Those with the best claim to be the finished picture."""
    pictures = [layer for layer in layers if layer.group]
    colors = [layer for layer in pictures if layer.group in ("RGB", "Y", "YC") or layer.is_xyz_color]
    # Where only the extra parts repeat their names in their channels, the first part may be called anything.
    leads_without_prefix = any(
        (layer.part, layer.group, layer.has_prefix) == (0, "RGB", False) for layer in colors
    )
    claims = (
        [layer for layer in colors if not layer.is_named],
        [layer for layer in colors if layer.is_beauty],
        [layer for layer in pictures if not layer.has_prefix] if leads_without_prefix else [],
        pictures,
        [layer for layer in layers if layer.name != "Z"],
    )
    return next(filter(None, claims), layers)


def _called(layers: list[ImageLayer], name: str) -> list[ImageLayer]:
    """A piece of a name will do: "Combined" or "ViewLayer" for "ViewLayer.Combined"."""
    return (
        [layer for layer in layers if layer.name == name]
        or [layer for layer in layers if layer.name.casefold() == name.casefold()]
        or [layer for layer in layers if f".{name}.".casefold() in f".{layer.name}.".casefold()]
    )


def is_plain(layers: list[ImageLayer]) -> bool:
    """Whether there is just one picture, with no name to ask for."""
    return not any(layer.is_named for layer in layers) and len(_likeliest(layers)) == 1


def choose_layer(layers: list[ImageLayer], name: str | None) -> ImageLayer:
    """The layer of that name, or else the finished picture. It never guesses between two."""
    found = _likeliest(layers if name is None else _called(layers, name))
    if len(found) == 1:
        return found[0]
    if name is None:
        cause = "it is not clear which layer is the picture"
    else:
        cause = f"several layers go by {name!r}" if found else f"it has no layer {name!r}"
    names = [layer.name for layer in (*found, *(layer for layer in layers if layer not in found))]
    listing = ", ".join(names[:MAX_LISTED]) + f" and {len(names) - MAX_LISTED} more" * (
        len(names) > MAX_LISTED
    )
    raise ValueError(f"{cause}. It has {listing}. Name one with --layer, or in a scene with the key layer")
