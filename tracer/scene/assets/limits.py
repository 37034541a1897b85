"""How much input is accepted. Each limit lies well above what real scenes need."""

MAX_SCENE_BYTES = 256 << 20
MAX_MESH_BYTES = 4 << 30
"""Of a mesh file, and of a compressed mesh once inflated."""
MAX_TRIANGLES = 100_000_000
MAX_IMAGE_PIXELS = 1 << 28
MAX_NESTING = 64
MAX_ELEMENTS = 5_000_000
"""XML elements, counted after includes are expanded."""
MAX_INCLUDES = 10_000
