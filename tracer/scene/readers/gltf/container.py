"""The bytes of a glTF file: its JSON, the binary chunk of a .glb, and what its URIs name."""

import base64
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from tracer.basics.errors import TracerError
from tracer.basics.files import read_bytes
from tracer.scene.assets.companions import find_companion
from tracer.scene.assets.limits import MAX_MESH_BYTES, MAX_NESTING, MAX_SCENE_BYTES
from tracer.scene.readers.gltf.entries import REMEDY, GltfEntry, Remarks

HEADER, CHUNK_HEADER = struct.Struct("<4sII"), struct.Struct("<I4s")
ADDRESS = re.compile(r"(?i)\s*(?!data:)([a-z][a-z0-9+.-]+:|[/\\]{2})")
"""A scheme or a network share. One letter before the colon is a Windows drive."""
CUT_SHORT = "Fetch or export it again."


def _chunks(path: Path, content: memoryview) -> dict[bytes, memoryview]:
    """The first chunk of each type (glTF 2.0, section 4.4)."""
    if len(content) < HEADER.size:
        raise TracerError(f"{path}: it is cut short in its header. {CUT_SHORT}")
    _, version, length = HEADER.unpack_from(content)
    if version != 2:
        raise TracerError(f"{path}: it is binary glTF of version {version}. Convert it to glTF 2.0.")
    if length > len(content):
        raise TracerError(f"{path}: it is cut short, at {len(content):,} of {length:,} bytes. {CUT_SHORT}")
    chunks, start = dict[bytes, memoryview](), HEADER.size
    while start + CHUNK_HEADER.size <= length and len(chunks) < 2:
        size, kind = CHUNK_HEADER.unpack_from(content, start)
        start += CHUNK_HEADER.size
        if start + size > length or kind in chunks:
            raise TracerError(
                f"{path}: the chunk at byte {start - CHUNK_HEADER.size} is damaged. {CUT_SHORT}"
            )
        chunks[kind] = content[start : start + size]
        start += size
    if b"JSON" not in chunks:
        raise TracerError(f"{path}: it has no JSON chunk. {CUT_SHORT}")
    return chunks


def _is_too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(MAX_NESTING):
        inside = (part.values() if isinstance(part, dict) else part for part in level)
        level = [value for values in inside for value in values if isinstance(value, dict | list)]
    return bool(level)


def _parse(path: Path, text: bytes) -> GltfEntry:
    if text.startswith(b"version https://git-lfs"):
        raise TracerError(f"{path}: it is a Git LFS pointer, not the model. Run `git lfs pull`.")
    too_deep = TracerError(f"{path}: its JSON nests past the limit of {MAX_NESTING} levels. {REMEDY}")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise TracerError(
            f"{path}:{error.lineno}: not valid JSON at column {error.colno} ({error.msg}). "
            "Correct it, or export the model again."
        ) from None
    except UnicodeDecodeError as error:
        line = text.count(b"\n", 0, error.start) + 1
        raise TracerError(f"{path}:{line}: it is not UTF-8 text. Is it glTF? Save it as UTF-8.") from None
    except ValueError:
        raise TracerError(f"{path}: a number in it has too many digits. {REMEDY}") from None
    except RecursionError:
        raise too_deep from None
    if not isinstance(document, dict) or "asset" not in document:
        raise TracerError(f'{path}: it is JSON, but has no "asset". Export the model as glTF 2.0.')
    if _is_too_deep(document):
        raise too_deep
    return GltfEntry(document, "", path, document, Remarks())


class GltfFile:
    """Either form is known by its first bytes, whatever the file is called."""

    def __init__(self, path: Path) -> None:
        content = read_bytes(path, MAX_MESH_BYTES)
        chunks = _chunks(path, memoryview(content)) if content.startswith(b"glTF") else {}
        text = bytes(chunks[b"JSON"]).rstrip(b"\0") if chunks else content
        # Embedded buffers count as meshes do, but lists and objects grow tenfold once they are parsed.
        if sum(map(text.count, (b",", b"[", b"{"))) > MAX_SCENE_BYTES // 8:
            raise TracerError(f"{path}: it is past the limit of {MAX_SCENE_BYTES // 8:,} values. Split it.")
        self.root = _parse(path, text)
        self._binary = chunks.get(b"BIN\0")
        self._loaded: dict[str, memoryview] = {}

    def named_by(self, entry: GltfEntry) -> memoryview:
        """What the `uri` of a buffer or an image stands for."""
        uri = entry.text("uri")
        if uri not in self._loaded:
            read = _embedded if uri[:5].lower() == "data:" else _beside
            self._loaded[uri] = memoryview(read(entry, uri))
        return self._loaded[uri]

    def view(self, view: GltfEntry) -> memoryview:
        buffer = view.follow("buffer", "buffers")
        is_chunk = "uri" not in buffer and buffer.path == "buffers[0]"
        content = self._binary if is_chunk and self._binary is not None else self.named_by(buffer)
        start = view.whole("byteOffset", 0)
        if (end := start + view.whole("byteLength")) > len(content):
            raise view.error(
                f"It ends at byte {end:,}, but {buffer.path} has {len(content):,}. "
                "Is the .bin file cut short, or from another export?"
            )
        return content[start:end]


def refuse_address(entry: GltfEntry) -> None:
    uri = entry.text("uri", "")
    if ADDRESS.match(unquote(uri[:200])):
        raise entry.error(
            f"{uri!r:.100} is an address, and those are never fetched. "
            "Put the file beside the model, and give its name.",
            "uri",
        )


def _embedded(entry: GltfEntry, uri: str) -> bytes:
    """RFC 2397."""
    header, _, payload = uri.partition(",")
    try:
        content = unquote_to_bytes(payload)
        return base64.b64decode(content + b"==") if header.lower().endswith(";base64") else content
    except ValueError:
        raise entry.error(f"Its embedded data is damaged. {REMEDY}", "uri") from None


def _beside(entry: GltfEntry, uri: str) -> bytes:
    refuse_address(entry)
    # An absolute path was written on another machine, so only its end can mean anything here.
    name = re.sub(r"^([A-Za-z]:)?[/\\]*", "", unquote(uri))
    if found := find_companion(entry.file.parent, name, entry.place("uri")):
        return read_bytes(found, MAX_MESH_BYTES)
    raise entry.error(f"There is no file {name!r:.200}. Put it beside the model, or export a .glb.", "uri")
