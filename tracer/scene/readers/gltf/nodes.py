"""The node tree: where each node stands, and which of them a scene shows."""

import numpy as np

from tracer.scene.readers.gltf.accessors import Accessors
from tracer.scene.readers.gltf.entries import REMEDY, GltfEntry
from tracer.scene.transforms import IDENTITY

MAX_NODE_DEPTH = 1024
"""More than for other nesting, since a rope or a tail is one long chain of joints."""
UNMOVED = tuple(IDENTITY.ravel().tolist())
PARTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def _matrices(translation: np.ndarray, rotation: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """One for each row. A rotation is a quaternion (x, y, z, w), of any length."""
    length = np.linalg.norm(rotation, axis=1, keepdims=True)
    rotation = rotation / np.where(length > 0, length, 1)
    x, y, z, w = rotation.T
    turn = np.moveaxis(np.array([[0 * w, -z, y], [z, 0 * w, -x], [-y, x, 0 * w]]), 2, 0)
    matrices = np.tile(np.eye(4), (len(rotation), 1, 1))
    matrices[:, :3, :3] = (np.eye(3) + 2 * w[:, None, None] * turn + 2 * turn @ turn) * scale[:, None]
    matrices[:, :3, 3] = translation
    return matrices


def _local_matrices(nodes: list[GltfEntry]) -> np.ndarray:
    matrices = _matrices(
        *(
            np.reshape([node.numbers(key, rest) if key in node else rest for node in nodes], (-1, len(rest)))
            for key, rest in PARTS.items()
        )
    )
    for node, matrix in zip(nodes, matrices, strict=True):
        if "rotation" in node and abs(node.numbers("rotation", PARTS["rotation"])).max() > 1.01:
            node.note("It is read as a quaternion, though it looks like an axis and an angle.", "rotation")
        if "matrix" in node:
            matrix[:] = node.numbers("matrix", UNMOVED).reshape(4, 4).T
            if np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-4:
                raise node.error("Its last row must be 0 0 0 1. Write it column by column.", "matrix")
            matrix[3] = 0, 0, 0, 1
    return matrices


def copies(node: GltfEntry, accessors: Accessors) -> np.ndarray:
    """The matrices, within the node, of EXT_mesh_gpu_instancing. Without it, the identity alone."""
    if "extensions" not in node:
        return IDENTITY[None]
    attributes = node.extension("EXT_mesh_gpu_instancing").child("attributes")
    given, count = {}, None
    for key, rest in PARTS.items():
        if key.upper() in attributes:
            given[key] = accessors.rows(attributes, key.upper(), len(rest), count=count)
            count = len(given[key])
    if count is None:
        return IDENTITY[None]
    accessors.spend(attributes, count * 2048)  # Each becomes an object of the scene model.
    return _matrices(
        *(given.get(key, np.tile(rest, (count, 1))).astype(float) for key, rest in PARTS.items())
    )


def _is_visible(node: GltfEntry) -> bool:
    return "extensions" not in node or node.extension("KHR_node_visibility").flag("visible", True)


class NodeTree:
    def __init__(self, root: GltfEntry) -> None:
        self.nodes = root.children("nodes")
        self._children = [
            node.indices("children", "nodes") if "children" in node else [] for node in self.nodes
        ]
        self._parents: dict[int, int] = {}
        for parent, children in enumerate(self._children):
            for child in children:
                self._adopt(parent, child)
        self._roots = [number for number in range(len(self.nodes)) if number not in self._parents]
        self.matrices = _local_matrices(self.nodes)
        """From each node to the model."""
        self._descend()

    def _adopt(self, parent: int, child: int) -> None:
        """With one parent each, nodes cannot multiply: a scene has no more of them than the file."""
        if child in self._parents:
            raise self.nodes[child].error(
                f"It is a child of nodes[{self._parents[child]}] and again of nodes[{parent}], but nodes "
                "must form a tree, with no cycle. To repeat a mesh, name it in several nodes."
            )
        self._parents[child] = parent

    def _descend(self) -> None:
        level, unreached = self._roots, set(self._parents)
        for _ in range(MAX_NODE_DEPTH):
            level = [child for parent in level for child in self._children[parent]]
            if not level:
                break
            unreached.difference_update(level)
            self.matrices[level] = self.matrices[[self._parents[n] for n in level]] @ self.matrices[level]
        else:
            raise self.nodes[level[0]].error(
                f"Nodes nest past the limit of {MAX_NODE_DEPTH} levels. Flatten them."
            )
        if unreached:
            number = min(unreached)
            while number in unreached:
                unreached.remove(number)
                number = self._parents[number]
            raise self.nodes[number].error(f"It is its own ancestor: the nodes form a cycle. {REMEDY}")

    def shown(self, scene: GltfEntry | None) -> list[int]:
        """The nodes of a scene in the order of the file, or with no scene all of them."""
        waiting = list(self._roots) if scene is None else scene.indices("nodes", "nodes")
        found = set()
        while waiting:
            number = waiting.pop()
            if number not in found and _is_visible(self.nodes[number]):
                found.add(number)
                waiting += self._children[number]
        return sorted(found)
