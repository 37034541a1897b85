"""Loop subdivision, against limit surfaces that are known exactly."""

import numpy as np
import pytest

from tracer.scene import Mesh, MeshData, load_scene

CORNERS = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
TETRAHEDRON = np.array([(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)])


def grid(side):
    """Every inner vertex has six neighbours."""
    numbers = np.arange(side * side).reshape(side, side)
    a, b, c, d = numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]
    return *np.mgrid[:side, :side].reshape(2, -1), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


@pytest.mark.parametrize("levels", [0, 1, 3])
def test_the_corners_of_a_tetrahedron_shrink_to_a_fifth(levels):
    """With three neighbours a vertex ends 3/5 of the way to their mean, which lies at -1/3 of it."""
    mesh = Mesh(data=MeshData.checked(CORNERS, TETRAHEDRON), subdivisions=levels).triangles
    assert (len(mesh.faces), len(mesh.positions)) == (4 * 4**levels, 2 + 2 * 4**levels)
    np.testing.assert_allclose(mesh.positions[:4], CORNERS / 5, atol=1e-6)
    assert (np.linalg.det(mesh.positions[mesh.faces]) > 0).all()


def test_a_regular_grid_gives_the_box_spline():
    """It reproduces a quadratic, raised by the spline's variance of 1/3 along each axis."""
    x, y, faces = grid(9)
    data = MeshData.checked(np.column_stack([x, y, x**2 + 2 * y**2]), faces)
    points = Mesh(data=data, subdivisions=2).triangles.positions
    x, y, z = points[(abs(points[:, :2] - 4) < 2.1).all(axis=1)].T
    assert len(z) == 17**2
    np.testing.assert_allclose(z, x**2 + 2 * y**2 + 1, rtol=1e-5)


def test_a_rim_tends_to_the_cubic_spline_of_its_own_vertices():
    """Each corner of a triangle then lies at (a + 4b + c) / 6."""
    mesh = Mesh(data=MeshData.checked(np.eye(3), [(0, 1, 2)]), subdivisions=5).triangles
    np.testing.assert_allclose(mesh.positions[:3], (1 + 3 * np.eye(3)) / 6, atol=1e-4)


def test_seams_in_a_file_stay_closed(tmp_path):
    lines = [f"v {x} {y} {z}" for x, y, z in CORNERS] + ["vt 0 0", "vt 1 0", "vt 0 1"]
    (tmp_path / "a.obj").write_text(
        "\n".join(lines + [f"f {a}/1 {b}/2 {c}/3" for a, b, c in TETRAHEDRON + 1])
    )
    (tmp_path / "a.toml").write_text(
        'version = 1\n[camera]\n[[shapes]]\ntype = "mesh"\nfilename = "a.obj"\nsubdivisions = 2'
    )
    split = load_scene(tmp_path / "a.toml").shapes[0].triangles
    whole = Mesh(data=MeshData.checked(CORNERS, TETRAHEDRON), subdivisions=2).triangles
    assert len(split.uvs) > len(whole.positions)
    np.testing.assert_allclose(split.positions[split.faces], whole.positions[whole.faces], atol=1e-6)
