"""Writes still_life.glb with Blender's exporter, and still_life.exr with Cycles. Needs `pip install bpy`."""

import math
from pathlib import Path

import bpy
import numpy as np

FOLDER, WIDTH = Path(__file__).parent.absolute(), 96
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene


def material(color, **inputs):
    made = bpy.data.materials.new("material")
    shader = made.node_tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = (*color, 1)
    for name, value in inputs.items():
        shader.inputs[name.replace("_", " ")].default_value = value
    return made


def node(made, kind, **inputs):
    added = made.node_tree.nodes.new(f"ShaderNode{kind}")
    for name, value in inputs.items():
        feed(made, value, added.inputs[name])
    return added


def feed(made, value, socket):
    socket = made.node_tree.nodes["Principled BSDF"].inputs[socket] if isinstance(socket, str) else socket
    if isinstance(value, bpy.types.NodeSocket):
        made.node_tree.links.new(value, socket)
    else:
        socket.default_value = value


def picture(made, channels, raw=False, **inputs):
    pixels = np.dstack(np.broadcast_arrays(*channels))
    image = bpy.data.images.new("picture", *pixels.shape[:2], alpha=True, is_data=raw)
    image.pixels = pixels.ravel().tolist()
    image.pack()
    texture = node(made, "TexImage", **inputs)
    texture.image = image
    return texture


def add(kind, made, **settings):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**settings)
    bpy.context.object.data.materials.append(made)
    return bpy.context.object


def ball(made, x, y):
    added = add("uv_sphere", made, segments=20, ring_count=10, radius=0.5, location=(x, y, 0.5))
    bpy.ops.object.shade_smooth()
    return added


def copy(original, location, scale):
    twin = original.copy()
    twin.location, twin.scale = location, scale
    scene.collection.objects.link(twin)


def light(kind, energy, color, location, rotation):
    bpy.ops.object.light_add(type=kind, location=location, rotation=rotation)
    data = bpy.context.object.data
    data.energy, data.color, data.shadow_soft_size = energy, color, 0
    return data


v, u = (np.mgrid[:16, :16] + 0.5) / 16

floor = material((1, 1, 1), Roughness=0.7)
mapping = node(floor, "Mapping", Vector=node(floor, "TexCoord").outputs["UV"], Location=(0.2, 0.1, 0))
mapping.inputs["Rotation"].default_value, mapping.inputs["Scale"].default_value = (0, 0, 0.4), (3, 2, 1)
# With no sharp edge: Cycles blends texels before it decodes sRGB, and glTF after.
waves = (0.6 + 0.3 * np.sin(2 * np.pi * u), 0.6 + 0.3 * np.sin(2 * np.pi * v), 0.6, 1)
tiles = picture(floor, waves, Vector=mapping.outputs[0])
feed(floor, tiles.outputs["Color"], "Base Color")
add("plane", floor, size=12)

ball(material((0.9, 0.6, 0.2), Metallic=1, Roughness=0.8), -2.4, -1)
ball(material((0.9, 0.9, 0.9), Metallic=1, Roughness=0), -1.2, -1)
ball(material((0.6, 0.9, 0.7), Transmission_Weight=1, Roughness=0, IOR=1.4), 0, -1)
ball(material((0.7, 0.05, 0.05), Roughness=0.35), 1.2, -1)
mottled = material((0.2, 0.3, 0.8), Coat_Weight=1, Coat_Roughness=0.3)
parts = node(
    mottled, "SeparateColor", Color=picture(mottled, (1, 0.3 + 0.6 * v, u > 0.7, 1), True).outputs[0]
)
feed(mottled, parts.outputs["Green"], "Roughness")
feed(mottled, parts.outputs["Blue"], "Metallic")
ball(mottled, 2.4, -1)

# One panel has its own normal map, and its twin shows that in a mirror.
dented = material((0.7, 0.7, 0.7))
x, y = 0.4 * np.sin(2 * np.pi * u), 0.4 * np.sin(2 * np.pi * v)
normals = picture(dented, (0.5 + x / 2, 0.5 + y / 2, 0.5 + np.sqrt(1 - x * x - y * y) / 2, 1), True)
feed(dented, node(dented, "NormalMap", Color=normals.outputs[0]).outputs[0], "Normal")
panel = add("plane", dented, size=1.3, location=(-2.8, 1, 1.5), rotation=(1.2, 0, 0))
copy(panel, (-1.4, 1, 1.5), (-1, 1, 1))

lattice = material((1, 1, 1))
holes = picture(lattice, (0.9, 0.5, 0.2, np.hypot(u - 0.4, v - 0.6) > 0.3))
feed(lattice, holes.outputs["Color"], "Base Color")
rounding = node(lattice, "Math")
rounding.operation = "ROUND"
feed(lattice, holes.outputs["Alpha"], rounding.inputs[0])
feed(lattice, rounding.outputs[0], "Alpha")
add("plane", lattice, size=1.3, location=(0, 1, 1.5), rotation=(1.2, 0, 0))
add("plane", material((0.1, 0.7, 0.2), Alpha=0.5), size=1.3, location=(1.4, 1, 1.5), rotation=(1.2, 0, 0))

painted = material((1, 1, 1))
feed(painted, node(painted, "VertexColor").outputs["Color"], "Base Color")
mesh = add("plane", painted, size=1.3, location=(2.8, 1, 1.5), rotation=(1.2, 0, 0)).data
colors = mesh.color_attributes.new("Color", "FLOAT_COLOR", "POINT")
colors.data.foreach_set("color", [0.8, 0, 0, 1, 0, 0.8, 0, 1, 0, 0, 0.8, 1, 0.8, 0.8, 0.8, 1])
mesh.color_attributes.active_color = colors
mesh.color_attributes.render_color_index = 0

glowing = material((0.1, 0.1, 0.1), Emission_Color=(1, 0.5, 0.2, 1), Emission_Strength=3)
copy(add("plane", glowing, size=0.4, location=(-1.5, -2.5, 0.3)), (1.5, -2.5, 0.3), (1, 1, 1))

light("SUN", 1.2, (1, 1, 1), (0, 0, 5), (0.3, 0.5, 0)).angle = 0
light("POINT", 120, (0.8, 0.9, 1), (-3, -3, 3), (0, 0, 0))
spot = light("SPOT", 250, (1, 0.9, 0.7), (2.5, -2.5, 4), (0.1, 0.1, 0))
spot.spot_size, spot.spot_blend = math.radians(40), 0.5

bpy.ops.object.camera_add(location=(0.3, -8.5, 4.6), rotation=(1.13, 0, 0.03))
scene.camera = bpy.context.object
scene.camera.data.lens = 42
scene.render.resolution_x, scene.render.resolution_y = WIDTH, WIDTH * 2 // 3
bpy.ops.export_scene.gltf(filepath=str(FOLDER / "still_life.glb"), export_cameras=True, export_lights=True)

# Everything that trades truth for less noise is off.
scene.render.engine, cycles = "CYCLES", scene.cycles
cycles.samples, cycles.use_adaptive_sampling, cycles.use_denoising = 4096, False, False
cycles.max_bounces = cycles.diffuse_bounces = cycles.glossy_bounces = cycles.transmission_bounces = 32
cycles.sample_clamp_indirect = cycles.blur_glossy = cycles.light_sampling_threshold = 0
cycles.pixel_filter_type, cycles.filter_width = "BOX", 1
scene.render.image_settings.file_format, scene.render.image_settings.color_depth = "OPEN_EXR", "16"
scene.render.image_settings.color_mode, scene.render.use_stamp_filename = "RGB", False
scene.render.filepath = str(FOLDER / "still_life.exr")
bpy.ops.render.render(write_still=True)
