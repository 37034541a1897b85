"""What a file asks of its reader, and what the program that wrote it meant."""

import logging
import re

from tracer.scene.readers.gltf.container import refuse_address
from tracer.scene.readers.gltf.entries import GltfEntry

SUPPORTED = (
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "KHR_xmp_json_ld",
)
REMEDIES = {
    "KHR_draco_mesh_compression": "Export the model without compression.",
    "EXT_meshopt_compression": "Export the model without compression.",
    "KHR_texture_basisu": "Export its pictures as PNG or JPEG.",
    "KHR_materials_pbrSpecularGlossiness": "Convert its materials to metallic-roughness.",
}
log = logging.getLogger(__name__)


def check_support(root: GltfEntry) -> None:
    """Refuse, all at once, everything that rules the file out. Note the rest that is not drawn."""
    asset, remarks = root.child("asset"), root.remarks
    version = str(asset.values.get("minVersion") or asset.values.get("version"))
    if not re.fullmatch(r"2(\.0)*" if "minVersion" in asset else r"2(\.\d+)*", version):
        raise asset.error(f"This is glTF version {version:.20}. Convert it to 2.0.")
    for name in map(str, root.items("extensionsRequired")):
        if name not in SUPPORTED:
            remedy = REMEDIES.get(name, "Export the model without it.")
            remarks.problems.append(
                f"{root.place('extensionsRequired')}: {name:.80} is not supported. {remedy}"
            )
    for entry in root.children("buffers") + root.children("images"):
        with remarks.gathering(entry.place()):
            refuse_address(entry)
    remarks.settle()

    used = [*map(str, root.items("extensionsUsed"))]
    used += [name for material in root.children("materials") for name in material.child("extensions").values]
    if lacking := sorted({f"{name:.80}" for name in used} - set(SUPPORTED)):
        root.note(f"It is drawn without these extensions, which are not supported: {', '.join(lacking)}.")
    if any("occlusionTexture" in material for material in root.children("materials")):
        log.info(f"{root.file}: its occlusion textures are not used, since shadows are traced.")
    if kinds := [kind for kind, key in (("animated", "animations"), ("skinned", "skins")) if root.items(key)]:
        root.note(f"The model is {' and '.join(kinds)}. It is drawn in its rest pose.")


def blender_version(root: GltfEntry) -> tuple[int, ...]:
    """Of the exporter that wrote the file. Empty if it was not Blender's."""
    found = re.search(r"Blender I/O v(\d{1,4})\.(\d{1,4})", root.child("asset").text("generator", ""))
    return tuple(map(int, found.groups())) if found else ()
