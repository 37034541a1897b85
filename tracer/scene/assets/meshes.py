"""One entry point for all mesh formats."""

from pathlib import Path

from tracer.basics.errors import TracerError
from tracer.basics.files import read_bytes
from tracer.scene.assets.limits import MAX_MESH_BYTES
from tracer.scene.assets.meshdata import MeshData
from tracer.scene.assets.obj import ObjFile
from tracer.scene.assets.ply import parse_ply
from tracer.scene.assets.serialized import parse_serialized

__all__ = ["MeshData", "read_mesh"]


def read_mesh(path: Path, shape_index: int = 0) -> MeshData:
    try:
        match path.suffix.lower():
            case ".obj":
                return ObjFile(read_bytes(path, MAX_MESH_BYTES)).mesh()
            case ".ply":
                return parse_ply(read_bytes(path, MAX_MESH_BYTES))
            case ".serialized":
                return parse_serialized(path, shape_index)
            case _:
                raise ValueError("meshes must be .obj, .ply or .serialized files. Convert it")
    except (ValueError, OSError) as error:
        raise TracerError(f"{path}: {error}.") from None
