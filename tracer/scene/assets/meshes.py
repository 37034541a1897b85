"""One entry point for all mesh formats."""

from pathlib import Path

from tracer.basics.errors import TracerError
from tracer.basics.files import read_bytes, read_inflated
from tracer.scene.assets.limits import MAX_MESH_BYTES
from tracer.scene.assets.meshdata import MeshData
from tracer.scene.assets.obj import ObjFile
from tracer.scene.assets.ply import PlyFile
from tracer.scene.assets.serialized import parse_serialized

__all__ = ["MeshData", "read_mesh"]


def read_mesh(path: Path, shape_index: int | None = None, attribute: str | None = None) -> MeshData:
    """`attribute` names the values that become its colours: "" for the file's own, and None for none."""
    try:
        match Path(path.name.lower().replace(".ply.gz", ".ply")).suffix:
            case ".obj":
                file = ObjFile(read_bytes(path, MAX_MESH_BYTES))
                return file.mesh(None if shape_index is None else file.faces_of_group(shape_index), attribute)
            case ".ply":
                return PlyFile(read_inflated(path, MAX_MESH_BYTES)).mesh(None, attribute)
            case ".serialized":
                return parse_serialized(path, shape_index or 0, attribute)
            case ".gltf" | ".glb":
                raise ValueError("a glTF model is many shapes. Place it in a TOML scene, or use load_scene")
            case _:
                raise ValueError("meshes must be .obj, .ply, .ply.gz or .serialized files. Convert it")
    except (ValueError, OSError) as error:
        raise TracerError(f"{path}: {error}.") from None
