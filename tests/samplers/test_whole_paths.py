"""Points with any number of dimensions, their layouts and prefixes, and points that depend on the pixel."""

import itertools

import numpy as np
import pytest
from conftest import ROOT, thorough
from scipy import stats
from scipy.stats import qmc

import tracer
from tracer import TracerError
from tracer import scene as model
from tracer.analysis.nets import t_value
from tracer.analysis.pointsets import point_sets
from tracer.lanes import apply
from tracer.samplers import SAMPLERS, get_sampler, masks
from tracer.samplers.base import randomise, raw_points
from tracer.samplers.hashing import permute

EXAMPLES = ROOT / "docs/examples"
FAURE = f"{EXAMPLES}/faure5.dat:base=5"


def scipy_sobol(n, dimensions, rng):
    return qmc.Sobol(dimensions, seed=rng).random_base2((n - 1).bit_length())[:n]


def tile(n, dimensions, rng):
    return rng.random((3, 5, n, dimensions))


def points(spec, count, dimensions, sets=4):
    return point_sets(get_sampler(spec), count, dimensions, sets, 0).astype(float)


def failures(sampler, counts=None):
    return {
        c.name for checks in tracer.check_sampler(sampler, counts).values() for c in checks if not c.passed
    }


@pytest.mark.parametrize("dimensions", [2, 3, 5, 6, 32])
def test_a_functions_points_stay_whole_and_later_sets_are_fresh(dimensions):
    made = []

    def recorded(n, dimensions, rng):
        made.append(rng.integers(1 << 20, size=(n, dimensions)) / (1 << 20))
        return made[-1]

    (drawn,) = points(get_sampler(recorded, dimensions=dimensions, sets=16), 7, 5 * dimensions, 1)
    sets = {frozenset(map(tuple, one)) for one in np.split(drawn, 5, axis=1)}
    assert len(sets) == 5 and sets <= {frozenset(map(tuple, one)) for one in made}


def test_a_file_uses_all_its_columns(tmp_path):
    intact = scipy_sobol(64, 32, 0)
    broken = np.where(np.arange(32) < 4, intact, 0.5)
    for name, array in ("intact", intact), ("broken", broken), ("four", intact[:, :4]):
        np.save(tmp_path / name, array)

    def image(name, options=""):
        return tracer.render("cornell", f"{tmp_path / name}.npy:randomize=owen{options}", 64, 1, size=8).image

    assert not np.allclose(image("intact"), image("broken"), rtol=0.05)
    np.testing.assert_array_equal(image("broken", ",dimensions=4"), image("four"))
    assert [failures(f"{tmp_path / name}.npy:randomize=owen") for name in ("intact", "broken")] == [
        set(),
        {"spread"},
    ]


def test_whole_path_sobol_is_joe_and_kuos():
    ours, theirs = points("sobol:dimensions=32", 256, 32)[0], qmc.Sobol(32, scramble=False).random(256)
    pairs = list(itertools.combinations(range(32), 2))
    assert [t_value(ours[:, pair], 2) for pair in pairs] == [t_value(theirs[:, pair], 2) for pair in pairs]
    function = get_sampler(scipy_sobol, dimensions=32, sets=32)
    rows = tracer.compare("cornell", function, 64, baseline="sobol:dimensions=32", size=48, max_depth=4).rows
    assert rows[1]["gain"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("spec", ["sobol:dimensions=2", "zsobol:dimensions=2", "pmj02"])
def test_padding_from_two_dimensions_makes_every_pair_a_net(spec):
    for one in points(spec, 64, 12):
        assert [t_value(pair, 2) for pair in np.split(one, 6, axis=1)] == [0] * 6


PROGRESSIVE = [name for name, kind in SAMPLERS.items() if kind().is_progressive(1)]


@pytest.mark.parametrize(
    "spec", [*PROGRESSIVE, "sobol:dimensions=5", "halton:dimensions=3", FAURE, "long"], ids=str
)
def test_the_first_points_do_not_depend_on_the_count(spec):
    spec = get_sampler(scipy_sobol(128, 6, 0)[:100], randomize="owen") if spec == "long" else spec
    whole = points(spec, 99, 24)
    for count in 1, 7, 23, 64:
        np.testing.assert_allclose(points(spec, count, 24), whole[:, :count], atol=1e-6)


def test_later_sets_of_a_sequence_keep_their_prefixes_even():
    assert {"sobol", "halton", "sz"} <= set(PROGRESSIVE)
    for one in points("sobol", 96, 12):
        assert [t_value(part[:, 8:10], 2) for part in (one[:16], one[:64], one[64:])] == [0] * 3
    for one in points(FAURE, 150, 15):
        assert [t_value(part[:, 10:], 5) for part in (one[:25], one[:125], one[125:])] == [0] * 3


def furnace():
    """Radiance is 1 + 1/2 + 1/4 + ... everywhere, whatever the lens and however paths go."""
    walls = model.Cube(flip_normals=True, emission=1, material=model.Diffuse(reflectance=0.5))
    camera = model.Camera(aperture_radius=0.1, focus_distance=1)
    return model.Scene(camera=camera, shapes=[walls], max_depth=7, film=model.Film(width=24, height=24))


NEW = [
    "pmj02",
    "kronecker",
    "dithered",
    "zsobol",
    "zsobol:dimensions=2",
    "halton",
    "halton:dimensions=3",
    FAURE,
]
NEW += [
    "sobol:dimensions=32",
    "sobol:dimensions=7",
    "stratified:layout=sequential",
    "lattice:layout=roulette+bounce2",
]
NEW += ["sobol:layout=film+lens+light1+bounce1", f"{EXAMPLES}/dithered_lhs.py", tile]


@pytest.mark.parametrize(
    "spec", NEW, ids=lambda spec: getattr(spec, "__name__", str(spec).rpartition("/")[2])
)
@pytest.mark.parametrize("count", [7, 64, thorough(1), thorough(23)])
def test_new_samplers_and_layouts_are_unbiased(spec, count):
    scene = furnace()
    means = [tracer.render(scene, spec, count, 1, seed).image.mean(dtype=float) for seed in range(12)]
    assert stats.ttest_1samp(means, 2 - 0.5**6).pvalue > 1e-5


def test_two_layouts_meet_in_a_study_and_are_printed():
    samplers = ["sobol:dimensions=32", "sobol:layout=bounce1+film+lens,dimensions=32"]
    study = tracer.compare("cornell", samplers, 16, size=24)
    assert [row["layout"] for row in study.rows] == ["paired", "sequential", "bounce1+film+lens"]
    assert study.rows[1]["variance"] != study.rows[2]["variance"]
    assert "film 0-1, light1 2-3, bounce1 4-5" in str(study)
    assert "bounce1 0-1, film 2-3, lens 4-5 unused, light1 6-7" in str(study)


def test_a_tile_and_a_mask_repeat_across_the_pixels():
    pixels = np.arange(12)[:, None] << 16 | np.arange(20)
    drawn = raw_points(randomise(get_sampler(tile), 6, 0), 6, 8, pixels)
    np.testing.assert_array_equal(drawn[3:, 5:], drawn[:-3, :-5])
    assert len(np.unique(drawn[..., 0, 0])) == 15

    mask = np.random.default_rng(0).integers(256, size=(4, 4, 4)) / 256
    drawn = raw_points(
        randomise(get_sampler(lambda n, d, rng: (rng.random((n, d)), mask)), 6, 0), 6, 4, pixels
    )
    moves = np.rint((drawn[:4, :4] - drawn[0, 0]) * 256) % 256
    slid = (np.roll(mask, slide, (0, 1)) for slide in itertools.product(range(4), repeat=2))
    assert any((moves == ((one - one[0, 0]) * 256 % 256)[:, :, None]).all() for one in slid)


@pytest.mark.parametrize(
    "sampler",
    [
        get_sampler(scipy_sobol, dimensions=32, sets=4),
        get_sampler(tile, dimensions=5),
        get_sampler(lambda n, d, rng: rng.random((1, 1, n, d)).repeat(2, axis=0)),
        thorough("sobol:dimensions=32"),
        "halton:dimensions=2",
        thorough(FAURE),
        EXAMPLES / "dithered_lhs.py",
        EXAMPLES / "checkered.py",
    ],
    ids=["function", "tile", "all pixels alike", "sobol", "halton", "faure", "mask", "kernel"],
)
def test_whole_path_and_pixel_dependent_samplers_pass_the_checks(sampler):
    assert failures(sampler) == set()


def test_the_checks_see_a_fault_in_a_late_dimension():
    def tied(n, dimensions, rng):
        u = rng.random((n, dimensions))
        u[:, 29] = u[:, 2]
        return u

    assert failures(get_sampler(tied, dimensions=32), [7]) == {"slots"}


@pytest.mark.thorough
def test_dithering_ties_in_variance_and_wins_when_blurred():
    plain, blurred = (tracer.compare("shadows", "dithered", 1, metric=m) for m in ("variance", "blurred"))
    assert [row["rank"] for row in plain.rows] == [1, 1]
    assert plain.rows[1]["gain_untrimmed"] == pytest.approx(1, abs=0.05)
    assert blurred.rows[1]["gain_low"] > 1.5 and "dithered wins" in blurred.verdict


def test_the_mask_is_even_and_its_maker_pushes_neighbours_apart():
    stored = masks.blue_noise().reshape(-1, 2) >> 26
    assert len(np.unique(stored, axis=0)) == 64 * 64

    def gap(mask):
        return (0.5 - abs(abs(mask - np.roll(mask, 1, 0)) - 0.5)).mean()

    assert gap(masks.optimised_mask(np.random.default_rng(0), 1000)) > 0.27  # 0.25 for white noise.


def test_zsobol_does_not_err_by_whole_tiles():
    pixels = np.arange(32)[:, None] << 16 | np.arange(32)

    def tile_error(name):
        sets = [raw_points(randomise(get_sampler(name), 3, seed), 3, 2, pixels) for seed in range(40)]
        return np.std([((one[..., 0] < 0.5) & (one[..., 1] < 0.5)).mean() for one in sets])

    assert tile_error("zsobol") < 2 * tile_error("sobol")


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_small_counts_reach_every_order_alike(count):
    orders = apply(permute, np.arange(count), count, np.random.default_rng(0).integers(2**32, size=(6000, 1)))
    _, times = np.unique(orders, axis=0, return_counts=True)
    assert len(times) == len(list(itertools.permutations(range(count))))
    assert count == 5 or stats.chisquare(times).pvalue > 1e-4


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sobol:layout=sequental", "Did you mean 'sequential'"),
        ("sobol:layout=film+film", "listed 2 times"),
        ("sobol:layout=light0", "got 'light0'"),
        ("sobol:dimensions=1", "greater than or equal to 2"),
        (lambda n, d, rng: rng.random((n, 32)), "Add :dimensions=32"),
        (lambda n, d, rng: (rng.random((n, d)), rng.random((8, 8))), "shifts must have the shape"),
        (get_sampler(np.sort(np.random.default_rng(0).random((64, 32, 2)), axis=1)), "would bias"),
    ],
)
def test_mistakes(spec, message):
    with pytest.raises(TracerError, match=message):
        tracer.render("cornell", spec, 16, size=2)


@pytest.mark.parametrize("dimensions", [2, 3, 5, 6, 7])
def test_raw_points_go_on_with_independent_numbers(dimensions):
    later = points(f"sobol:scramble=none,dimensions={dimensions}", 4096, 40, 1)[0, :, dimensions:]
    assert abs(np.corrcoef(later.T) - np.eye(40 - dimensions)).max() < 4.5 / np.sqrt(4096)


def test_the_checks_see_dependence_without_correlation():
    def folded(n, dimensions, rng):
        u = rng.random((n, dimensions))
        u[:, 5] = abs(2 * u[:, 2] - 1) * 0.999999
        return u

    assert failures(get_sampler(folded, dimensions=8), [7]) == {"slots"}
