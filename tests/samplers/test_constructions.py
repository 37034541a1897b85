"""Generators from files give the points of their definitions."""

import math

import numpy as np
import pytest
from conftest import ROOT
from scipy.stats import qmc

import tracer
from tracer import TracerError
from tracer.analysis.nets import t_value

LATTICE = "# lattice\n3 # dimensions\n64\n# the vector\n1\n19\n27\n"
# The first lines of new-joe-kuo-6.21201.
JOE_KUO = "d s a m_i\n2 1 0 1\n3 2 1 1 3\n4 3 1 1 3 1\n5 3 2 1 1 1\n6 4 1 1 1 3 3\n"


def faure(base, size):
    pascal = np.array([[math.comb(j, i) for j in range(size)] for i in range(size)])
    return np.array([np.linalg.matrix_power(pascal, power) % base for power in range(base)])


def as_matbuilder(matrices):
    return "\n\n".join("\n".join(" ".join(map(str, row)) + " " for row in one) for one in matrices) + "\n"


def as_dnet(matrices, base, size):
    rows = matrices.shape[1]
    words = [
        [sum(int(d) * base ** (rows - 1 - i) for i, d in enumerate(c)) for c in one.T] for one in matrices
    ]
    return f"# dnet\n{base}\n{len(matrices)}\n{size}\n{rows}\n" + "".join(
        " ".join(map(str, w)) + "\n" for w in words
    )


def by_definition(matrices, base, count):
    _, rows, columns = matrices.shape
    digits = np.array([[n // base**place % base for place in range(columns)] for n in range(count)])
    return np.transpose(
        [(digits @ one.T % base) @ float(base) ** -np.arange(1, rows + 1) for one in matrices]
    )


@pytest.fixture
def points(tmp_path):
    def of(text, options, count):
        (tmp_path / "given.txt").write_text(text)
        return tracer.points(f"{tmp_path / 'given.txt'}:{options}", count, dimensions=6).reports[0].points

    return of


def test_lattices(points):
    order = [int(f"{n:06b}"[::-1], 2) for n in range(64)]
    raw = np.outer(order, [1, 19, 27]) % 64 / 64
    np.testing.assert_array_equal(points(LATTICE, "randomize=none", 23)[:, :3], raw[:23])
    shifted = points(LATTICE, "", 64)[:, :3]
    np.testing.assert_allclose((shifted - shifted[0] + 1e-4) % 1, raw + 1e-4, atol=1e-6)
    prime = points(LATTICE.replace("64", "61"), "randomize=none", None)[:, :3]
    assert set(map(tuple, np.rint(prime * 61))) == {(n, 19 * n % 61, 27 * n % 61) for n in range(61)}


@pytest.mark.parametrize(("base", "rows", "size"), [(2, 64, 7), (2, 10, 128), (3, 9, 7), (5, 4, 5**7)])
def test_digital_nets(points, base, rows, size):
    matrices = np.random.default_rng(0).integers(base, size=(4, rows, 7))
    raw = points(as_dnet(matrices, base, size), "randomize=none", 100)[:, :4]
    np.testing.assert_allclose(raw, by_definition(matrices, base, 100), atol=2e-7)


def test_direction_numbers(points):
    ours, theirs = points(JOE_KUO, "randomize=none", 1024), qmc.Sobol(6, scramble=False).random(1024)
    np.testing.assert_array_equal(ours[np.arange(1024) ^ np.arange(1024) >> 1], theirs)
    np.testing.assert_array_equal(points(JOE_KUO.partition("\n")[2], "randomize=none", 1024), ours)


def test_matrices_are_scrambled_in_their_own_base(points):
    text = as_matbuilder(faure(3, 6))
    raw, scrambled = (points(text, f"base=3,randomize={way}", 243) for way in ("none", "owen"))
    np.testing.assert_allclose(raw[:, :3], by_definition(faure(3, 6), 3, 243), atol=2e-7)
    assert [t_value(part, 3) for part in (raw[:, :3], scrambled[:, :3], scrambled[:, 3:])] == [0, 0, 0]
    assert abs(scrambled[:, :3] - raw[:, :3]).mean() > 0.2


def test_a_list_of_points_in_another_base_is_not_spoilt_in_silence(tmp_path, caplog):
    np.savetxt(path := tmp_path / "faure.txt", by_definition(faure(3, 4), 3, 81), "%.6f")
    tracer.render("cornell", f"{path}:randomize=owen,base=3", 81, size=2)
    assert "base" not in caplog.text
    assert t_value(tracer.points(f"{path}:randomize=owen,base=3", dimensions=3).reports[0].points, 3) == 0
    tracer.render("cornell", f"{path}:randomize=owen", 81, size=2)
    assert "stratified in base 3" in caplog.text


def test_t_values_and_the_matrix(tmp_path):
    study = tracer.points(["sobol:dimensions=4", "sz", "independent"], 256, matrix=True)
    assert tracer.points("sobol", 256).reports[0].joint_t_value == 3
    # Sobol's t is the sum of its polynomials' degrees less one: 0, 0, 1 and 2.
    assert [report.t_value for report in study.reports] == [0, 0, 8]
    assert study.reports[0].joint_t_value == 3
    study.save(tmp_path / "matrix.png")
    faure5 = tracer.points(f"{ROOT}/docs/examples/faure5.dat:base=5").reports[0]
    assert (faure5.points.shape, faure5.base, faure5.joint_t_value) == ((125, 5), 5, 0)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LATTICE.removesuffix("27\n"), "", "given.txt:2: it promises 3 dimensions, but 2"),
        (LATTICE.replace("19", "1.9"), "", "given.txt:6: expected whole numbers"),
        (LATTICE.replace("# lattice", "# plattice"), "", "'plattice' is not supported"),
        (LATTICE.partition("\n")[2], "", "first line must be"),
        ("# lattice\n3\n", "", "ends within its heading"),
        (LATTICE, "randomize=owen", "'shift' or 'none'"),
        (LATTICE, "dimensions=4", "has 3 dimensions"),
        (LATTICE.replace("64", "8"), "", "at most 8 points"),
        (LATTICE.replace("64", "61"), "", "Pass --spp 61"),
        (as_dnet(faure(3, 4), 3, 4), "base=2", "its base is 3"),
        (as_dnet(faure(3, 4), 3, 4), "randomize=xor", "would ruin"),
        (as_dnet(faure(3, 4), 3, 4).rpartition(" ")[0], "", "given.txt:8: expected the 4 columns"),
        (as_dnet(faure(3, 4), 3, 4).replace("27", "81", 1), "", "more than the 4 digits"),
        (as_dnet(faure(3, 4), 4, 4), "", "prime base"),
        (JOE_KUO.replace("1 1 3\n", "1 1 2\n"), "", "given.txt:3: the number m_i must be odd"),
        (JOE_KUO.replace("5 3 2 1 1 1\n", ""), "", "dimension 5"),
        (JOE_KUO + "7 4 4 1 3", "", "given.txt:7: expected d, a degree"),
        (as_matbuilder(faure(3, 4)), "", "Add it, as :base=3"),
        (as_matbuilder(faure(3, 4)), "base=2", "cannot be 2"),
        (as_matbuilder(faure(3, 4)[:, :3]), "base=3", "must be square"),
        (as_matbuilder(faure(3, 4))[:-4], "base=3", "given.txt:14: expected a row"),
    ],
)
def test_a_malformed_file_gets_one_message(tmp_path, text, options, message):
    (tmp_path / "given.txt").write_text(text)
    with pytest.raises(TracerError, match=message):
        tracer.render("cornell", f"{tmp_path / 'given.txt'}:{options}", 16, size=2)
