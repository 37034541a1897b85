"""Each construction has the structure that it is named for."""

import itertools

import numpy as np
import pytest
from conftest import ROOT
from scipy import stats
from scipy.stats import qmc

import tracer
from tracer import TracerError
from tracer.analysis import pointsets
from tracer.analysis.maps import error_spectrum
from tracer.analysis.metrics import relative_variance
from tracer.lanes import apply
from tracer.samplers import SAMPLERS, get_sampler
from tracer.samplers.base import randomise, raw_points
from tracer.samplers.hashing import owen_scramble, permute
from tracer.samplers.joe_kuo import direction_numbers
from tracer.samplers.poisson import densest_spacing

KERNEL = (ROOT / "docs/examples/kronecker.py").read_text("utf-8")


def points(spec, count, dimensions=4, sets=8, seed=0):
    return pointsets.point_sets(get_sampler(spec), count, dimensions, sets, seed).astype(float)


def fills(sets, *cells):
    """Whether every cell of the grid holds equally many points, in every set."""
    index = np.ravel_multi_index(
        tuple(np.moveaxis(sets[..., : len(cells)] * cells, -1, 0).astype(int)), cells
    )
    return all(np.ptp(np.bincount(row, minlength=np.prod(cells))) == 0 for row in index)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 64, 65, 1000, 4096, 100_003])
def test_permutations(count):
    images = apply(permute, np.arange(count), count, np.random.default_rng(0).integers(2**32, size=(5, 1)))
    np.testing.assert_array_equal(np.sort(images), np.tile(np.arange(count), (5, 1)))


def test_stratification():
    assert fills(points("stratified", 64), 8, 8)
    assert fills(points("stratified", 12)[..., 2:], 4, 3)
    assert fills(points("stratified:strata=4", 20), 2, 2)
    assert fills(points("stratified:strata=sqrt", 256), 4, 4)
    assert all(fills(points(name, 23)[..., axis:], 23) for name in ("lhs", "lattice") for axis in range(4))
    assert all(fills(points("cmj", 36), *cells) for cells in ((6, 6), (36, 1), (1, 36)))
    for pair in itertools.permutations(range(4), 2):
        assert all(fills(points("orthogonal", 49)[..., pair], *cells) for cells in ((7, 7), (49, 1)))
    assert fills(points("halton", 2 * 9 * 5), 2, 9, 5)


@pytest.mark.parametrize("spec", ["sobol", "sobol:scramble=xor", "sobol:scramble=none", "zsobol", "sz"])
def test_elementary_intervals(spec):
    assert all(fills(points(spec, 256), 1 << bits, 256 >> bits) for bits in range(9))


def test_sz_fills_every_base_4_grid():
    sets = points("sz", 256)
    assert (
        sum(
            fills(sets, *4 ** np.array(digits))
            for digits in itertools.product(range(5), repeat=4)
            if sum(digits) == 4
        )
        == 35
    )
    assert all(fills(sets[..., 2:], 1 << bits, 256 >> bits) for bits in range(9))


def test_plain_sequences_equal_scipy():
    for name, engine in ("sobol", qmc.Sobol), ("halton", qmc.Halton):
        ours, theirs = points(f"{name}:scramble=none", 256, 40, 1)[0], engine(40, scramble=False).random(256)
        np.testing.assert_allclose(ours, theirs, atol=2e-7)
        assert not ours[0].any()
        found = tracer.points(f"{name}:scramble=none", 256).reports[0].l2_discrepancy
        assert found == pytest.approx(qmc.discrepancy(theirs[:, :2], method="L2-star"), rel=1e-4)


def test_the_hash_scrambles_as_well_as_owen_does():
    """The oracle flips each bit by a coin of its own, one for every prefix."""
    rng, inputs = np.random.default_rng(0), np.arange(64)
    exact = np.zeros((2000, 64), int)
    for depth in range(6):
        coins = rng.integers(2, size=(2000, 1 << depth))[:, inputs >> (6 - depth)]
        exact |= ((inputs >> (5 - depth) & 1) ^ coins) << (5 - depth)
    hashed = apply(owen_scramble, inputs << 26, rng.integers(2**32, size=(2000, 1))) >> 26
    spreads = [
        np.square(((x - 31.5) * np.sin(inputs * 0.3)).sum(axis=1)) for x in (exact, hashed.astype(int))
    ]
    assert stats.ttest_ind(*spreads, equal_var=False).pvalue > 1e-4


@pytest.mark.parametrize(
    ("count", "radius"), [(2, 0.72), (3, 0.72), (5, 0.72), (16, 0.72), (23, 0.3), (256, 0.85), (4096, 0.72)]
)
def test_poisson_points_keep_their_distance(count, radius):
    for pair in (
        points(f"poisson:radius={radius}", count).reshape(8, count, 2, 2).swapaxes(1, 2).reshape(-1, count, 2)
    ):
        assert pointsets.minimum_distance(pair) >= radius * densest_spacing(count)


def test_scrambling_repairs_halton_in_bases_29_and_31():
    plain, scrambled = tracer.points(["halton:scramble=none", "halton"], 64, [(9, 10)]).reports
    assert plain.l2_discrepancy > 2 * scrambled.l2_discrepancy


def test_star_discrepancy():
    assert pointsets.star_discrepancy(np.array([[0.5, 0.5]])) == pytest.approx(0.75)
    some = np.random.default_rng(0).random((12, 2)).round(1) * 0.99
    corners = np.stack(
        np.meshgrid(*(np.concatenate([axis, axis + 1e-9, [1]]) for axis in some.T)), -1
    ).reshape(-1, 1, 2)
    brute_force = abs((some < corners).all(axis=2).mean(axis=1) - corners.prod(axis=2)[:, 0]).max()
    assert pointsets.star_discrepancy(some) == pytest.approx(brute_force)


@pytest.mark.parametrize("count", [8, 32, 128])
@pytest.mark.parametrize("name", SAMPLERS)
def test_error_spectra_have_no_spikes(name, count):
    pixels = np.arange(32)[:, None] << 16 | np.arange(32)
    sets = np.array(
        [
            raw_points(randomise(SAMPLERS[name](), count, seed), count, 2, pixels)
            for seed in (0, 1, 2**32 - 1, *range(2, 15))
        ]
    )
    estimates = (np.square(sets - 0.45).sum(axis=-1) < 0.16).mean(axis=-1)[..., None].repeat(3, axis=-1)
    spectrum = error_spectrum(estimates, np.pi * 0.16)
    centre, is_blue = spectrum[13:20, 13:20].mean(), name in ("zsobol", "dithered")
    assert spectrum.max() < (8 if is_blue else 4)
    # A mask has little to offer where a lattice's points lie closer together than its shifts.
    least, most = {"zsobol": (0, 0.6), "dithered": (0, 1.2)}.get(name, (0.8, 1.2))
    assert least < centre < most


SLOPES = {
    "independent": (-1, -1),
    "stratified": (-2, -1.5),
    "stratified:strata=16": (-1, -1),
    "stratified:strata=sqrt": (-1.5, -1.25),
    "sobol": (-2.85, -1.5),  # -3, less the logarithm in its rate.
}


@pytest.mark.parametrize("spec", SLOPES)
def test_convergence_slopes(spec):
    results = tracer.integrate(spec, ["gaussian", "disk"], (16, 256, 4096), trials=1024).results
    assert [result.slope.value for result in results] == pytest.approx(SLOPES[spec], abs=0.09)


def test_two_strata_remove_exactly_the_variance_between_them():
    for spec, variance in ("independent", 1 / 3), ("stratified:strata=2", 1 / 3 - 0.5**2 / 4):
        assert tracer.integrate(spec, ["halves"], [16], trials=16384).results[0].mse[
            0
        ].value == pytest.approx(variance / 16, rel=0.05)


def test_allocating_by_deviation_beats_equal_shares():
    equal, neyman = tracer.integrate(["stratified:strata=64", "neyman:strata=64"], ["step"], [1024]).results
    assert neyman.mse[0].high < equal.mse[0].low / 3


@pytest.mark.thorough
def test_scipy_sobol_measures_like_ours():
    ours, theirs = (
        tracer.render("shadows", s, 16, 16, size=(48, 30))
        for s in ("sobol", ROOT / "docs/examples/scipy_sobol.py")
    )
    assert relative_variance(theirs.variance, ours.mean) == pytest.approx(
        relative_variance(ours.variance, ours.mean), rel=0.15
    )


def test_users_points_are_used_unmoved(tmp_path):
    sets = np.random.default_rng(0).integers(256, size=(40, 8, 2)) / 256
    np.save(tmp_path / "sets.npy", sets)
    text = "#\r\n".join("".join(f"{x}\t{y}\r\n" for x, y in one) for one in sets)
    (tmp_path / "sets.dat").write_bytes(text.encode("utf-8-sig"))
    drawn = points(tmp_path / "sets.npy", 8, 2)
    np.testing.assert_array_equal(drawn, points(tmp_path / "sets.dat", 8, 2))
    assert {frozenset(map(tuple, one)) for one in drawn} <= {frozenset(map(tuple, one)) for one in sets}


@pytest.mark.parametrize(
    ("spec", "content", "message"),
    [
        ("sobel", None, "Did you mean 'sobol'"),
        ("poisson:radus=1", None, "Did you mean 'radius'"),
        ("poisson:radius=1.2", None, "less than 1"),
        ("poisson:radius=0.99", None, "cannot be packed"),
        ("stratified:strata=0", None, "whole number"),
        ("one.txt", "0.1 0.2\n" * 16, "Add :randomize="),
        ("one.txt:randomize=xor", "0.1 0.2\n" * 5, "Pass --spp 5"),
        ("one.txt", "x y\n", "one.txt:1"),
        ("mine.py", "def points(n, d, rng):\n    return 1 / 0", "mine.py:2: ZeroDivisionError"),
        ("mine.py", "def points(n, d, rng):\n    return rng.random((d, n))", "shape"),
        ("mine.py", "def points(n, d, rng):\n    return [[0.5] * d] * n", "same points every time"),
        ("mine.py", "def points(:", "mine.py:1: SyntaxError"),
        ("mine.py", "", "define a function"),
        ("mine.py", "import numpy\ndef points(n, d, rng):\n    return numpy.random.rand(n, d)", "same seed"),
        ("k.py", KERNEL.replace("permute(index", "permut(index"), "k.py: .*permut"),
        (
            "k.py",
            KERNEL.replace("permute(index, data.count, seed)", "index * 0.5"),
            "k.py:15: .*for integers",
        ),
        ("k.py", KERNEL.replace("Count(count)", "Cont(count)"), "k.py:27: NameError"),
        ("k.py", KERNEL.replace("@kernel", ""), "k.py:27: .*@kernel"),
    ],
)
def test_bad_specs(tmp_path, monkeypatch, spec, content, message):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / spec.partition(":")[0]).write_text(content)
    with pytest.raises(TracerError, match=message):
        tracer.render("cornell", spec, 16, size=(2, 2))


@pytest.mark.parametrize("count", [23, 63, 121, 128])
def test_shuffled_axes_are_unrelated(count):
    """Counts just below a power of two are the hard ones for `permute`."""
    sets = points("lhs", count, 2, 2048)
    waves = np.exp(2j * np.pi * (sets[..., 0] - sets[..., 1])).sum(axis=1)
    assert np.square(abs(waves)).mean() / count == pytest.approx(1, abs=0.25)


def test_direction_numbers_give_scipys_points_in_every_dimension():
    count, numbers = 1 << 9, direction_numbers(21200)
    theirs = qmc.Sobol(21200, scramble=False, bits=32).random(count)
    powers = 1 << np.arange(9)
    np.testing.assert_array_equal(numbers[:, :9].T / 2**32, theirs[2 * powers - 1])
    for bit in 12, 19:  # Past the initial numbers, where the recurrence takes over.
        (far,) = qmc.Sobol(300, scramble=False, bits=32).fast_forward((2 << bit) - 1).random(1)
        np.testing.assert_array_equal(numbers[:300, bit] / 2**32, far)
