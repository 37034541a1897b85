"""Small glTF files, put together by hand."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

CODES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
SQUARE = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
SQUARE_UVS = [(0, 1), (1, 1), (1, 0), (0, 0)]


def glb_bytes(document, binary):
    text = json.dumps(document).encode()
    text, binary = text + b" " * (-len(text) % 4), binary + bytes(-len(binary) % 4)
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    )
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def picture_bytes(pixels, kind="PNG", dtype="uint8"):
    stream = io.BytesIO()
    Image.fromarray(np.array(pixels, dtype)).save(stream, kind, lossless=True)
    return stream.getvalue()


class Gltf(dict):
    """The JSON, and one buffer. It starts as a square that faces +z, with a picture's top at +y."""

    def __init__(self, **material):
        super().__init__(asset={"version": "2.0"}, nodes=[{"mesh": 0}], materials=[material])
        self.binary, self.material = b"", material
        self.attributes = {"POSITION": self.accessor(SQUARE), "TEXCOORD_0": self.accessor(SQUARE_UVS)}
        indices = self.accessor([0, 1, 2, 0, 2, 3], "uint16")
        self.primitive = {"attributes": self.attributes, "indices": indices, "material": 0}
        self["meshes"] = [{"primitives": [self.primitive]}]

    def add(self, table, entry):
        self.setdefault(table, []).append(entry)
        return len(self[table]) - 1

    def view(self, content, **keys):
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(content), **keys}
        self.binary += content + bytes(-len(content) % 4)
        return self.add("bufferViews", view)

    def accessor(self, rows, dtype="float32", **keys):
        rows = np.array(rows, dtype).reshape(len(rows), -1)
        stored = {"componentType": CODES[dtype], "count": len(rows), "type": TYPES[rows.shape[1]]}
        return self.add("accessors", {"bufferView": self.view(rows.tobytes()), **stored, **keys})

    def texture(self, pixels, kind="PNG", dtype="uint8", **sampler):
        source = self.add("images", {"bufferView": self.view(picture_bytes(pixels, kind, dtype))})
        sampler = self.add("samplers", {"magFilter": 9728, **sampler})
        return {"index": self.add("textures", {"source": source, "sampler": sampler})}

    def glb(self):
        return glb_bytes(self | {"buffers": [{"byteLength": len(self.binary)}]}, self.binary)

    def text(self, uri=None):
        uri = uri or f"data:application/octet-stream;base64,{base64.b64encode(self.binary).decode()}"
        return json.dumps(self | {"buffers": [{"byteLength": len(self.binary), "uri": uri}]}, indent=1)

    def save(self, folder):
        (folder / "model.glb").write_bytes(self.glb())
        return folder / "model.glb"
