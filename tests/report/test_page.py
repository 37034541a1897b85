"""The pages of a study and of an explanation, in a real browser."""

import re
from dataclasses import replace

import numpy as np
import pytest
from browser import Browser
from conftest import ROOT

import tracer
from tracer.report.colors import to_srgb
from tracer.report.page import study as study_page
from tracer.report.page.packing import packed_digits

NAME = "<b>$x_1$</script><img src=x>"
OWN, FIXED, ADAPTIVE = "Z " + NAME, "sobol:scramble=none", "sobol+adaptive"
WIDTH, HEIGHT = 40, 24
PHONE, LOW_WINDOW = (390, 800), (1280, 600)


@pytest.fixture(scope="module")
def one_browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(one_browser):
    one_browser.problems.clear()
    yield one_browser
    assert one_browser.problems == []
    assert one_browser.run("performance.getEntriesByType('resource').map(({name}) => name)") == []
    assert one_browser.run("document.querySelectorAll('b, img[src=x]').length") == 0


@pytest.fixture(scope="module")
def study():
    scenes = [tracer.load_scene("shadows").model_copy(update={"name": NAME}), "focus"]
    samplers = {"s10": "sobol", "s9": "lhs", OWN: str(ROOT / "docs/examples/antithetic.py")}
    return tracer.compare(
        scenes, samplers | {FIXED: FIXED, ADAPTIVE: ADAPTIVE}, [4, 16], size=(WIDTH, HEIGHT)
    )


def written(study, folder):
    (folder / "index.html").write_text(study_page.report_page(study.scenes, study.summary, 0.0), "utf-8")
    return (folder / "index.html").as_uri()


@pytest.fixture(scope="module")
def address(study, tmp_path_factory):
    return written(study, tmp_path_factory.mktemp("study"))


def entry(study, sampler, spp=16, scene=0):
    return next(one for one in study.scenes[scene].at(spp) if one.sampler == sampler)


def order(study, spp):
    found = [one for one in study.summary if one.level == spp and one.rank]
    return [one.sampler for one in sorted(found, key=lambda one: -one.gain.value)]


def sides(page):
    return page.texts(".tag strong")


def pixel_under(page, point):
    page.hover(point + 3)
    page.hover(point)
    return read_pixel(page)


def read_pixel(page):
    return tuple(map(int, re.findall(r"\d+", page.text("#position"))))


def shown_pixels(page):
    """The colour in the middle of each of the image's pixels, when it is fitted."""
    view = page.canvas("#view")
    scale = min(view.shape[0] / HEIGHT, view.shape[1] / WIDTH)
    rows, columns = (
        (room / 2 + scale * (np.arange(count) + 0.5 - count / 2)).astype(int)
        for room, count in zip(view.shape, (HEIGHT, WIDTH), strict=False)
    )
    return view[rows][:, columns, :3].astype(int)


def assert_shows(pixels, radiance, exposure=0):
    np.testing.assert_allclose(pixels, to_srgb(radiance, exposure), atol=1)


def test_it_opens_on_the_answer_and_follows_the_count(browser, study, address):
    page, winner = browser.open(address, LOW_WINDOW), order(study, 16)[0]
    assert NAME in page.driver.title and page.text("#verdict") == study.verdict
    assert page.text("#ranking-title") == "Ranking at 16 spp, over all 2 scenes"
    assert page.box("#ranking")["bottom"] < 600 and page.box("#stage")["top"] < 300
    assert sides(page) == [winner, "independent"]
    pixels = shown_pixels(page)
    assert_shows(pixels[:, :20], entry(study, winner).image[:, :20])
    assert_shows(pixels[:, 20:], entry(study, "independent").image[:, 20:])
    top = page.box("#stage")["top"]
    page.press("[")
    assert page.box("#stage")["top"] == top
    assert page.text("#answer").startswith("Over 2 scenes at 4 spp")
    gains = {one.sampler: one.gain.value for one in study.summary if one.level == 4}
    assert page.texts("#ranking .gain") == [f"{gains[name]:.2f}×" for name in order(study, 4)]
    assert page.texts("caption") == ["Over all scenes, at 4 spp", f"On {NAME}, at 4 spp"]


def test_what_is_missing_says_why(browser, address):
    page = browser.open(address + "#spp=4")
    assert "at least 8 samples" in page.text(".absence") and "at least 8" in page.text("#measurements")
    assert page.texts("#ranking .remark") == ["not randomised", "cannot run at 4 spp"]
    for view, reason in (
        (f"sampler={FIXED}&show=variance", "not randomised"),
        ("sampler=independent&against=s9&show=gain", "is the baseline"),
        ("sampler=reference&show=error", "no maps"),
    ):
        page.driver.get(f"{address}#{view}")
        page.settle()
        assert reason in page.text("#left .absence")
        assert "logarithmic" in page.text("#legend") and len(page.texts("#legend .ticks span")) >= 3


def test_counts_past_the_budget_keep_their_figures(browser, study, tmp_path, monkeypatch):
    monkeypatch.setattr(study_page, "PIXEL_BUDGET", 1)
    page = browser.open(written(study, tmp_path) + "#spp=4&sampler=s9&pin=1,1")
    assert "keep this page small" in page.text("#left .absence") and len(page.texts("#ranking .gain")) == 4


def test_a_pinned_pixel_lists_every_sampler_to_three_digits(browser, study, address):
    page = browser.open(address)
    page.drag(page.point("#stage", 0.4, 0.6))
    x, y = read_pixel(page)
    assert pixel_under(page, page.point("#stage", 0.8, 0.3)) == (x, y)
    assert "gain nearby" in page.text("#readout thead")
    rows = page.texts("#readout tbody")
    assert len(rows) == 7
    for name, row in zip(order(study, 16), rows, strict=False):
        own, truth = entry(study, name), study.scenes[0].reference.image[y, x]
        error = np.mean(np.square(own.image[y, x] - truth) / (np.square(truth) + 0.01))
        gain = [own.gain_map[y, x]] * (name != "independent")
        shown = re.findall(r"(?<= )\d[\d.]*(?:e-?\d+)?", row.replace("−", "-"))
        wanted = [own.ranked_map[y, x], *gain, error, *own.image[y, x]]
        assert list(map(float, shown)) == [float(f"{value:.3g}") for value in wanted]
    page.press("→↓↓", shift=True)
    assert read_pixel(page) == (x + 1, y + 2)


def test_packed_numbers_of_any_size_and_sign_survive(browser, address):
    values = np.float32([0, 1, 0.1, 999.6, -0.01234, 1.235e-20, 8.76e10, -5e9, 1e-30, 1e20, np.nan, 0.99949])
    script = (ROOT / "tracer/report/page/shared/numbers.js").read_text("utf-8")
    decoding = f"(async (text) => {{ {script}; return [...await unpackCodes(text, 3)].map(decoded); }})"
    found = browser.open(address).run(f"{decoding}(arguments[0])", packed_digits(values.reshape(2, 2, 3)))
    wanted = [0, 1, 0.1, 1000, -0.0123, float(f"{values[5]:.3g}"), 8.76e10, -5e9, 0, 9.99e11, 0, 0.999]
    np.testing.assert_allclose(np.reshape(found, (3, 4)).T.ravel(), wanted, rtol=1e-12)


def test_the_view_outlasts_resizing_and_leaving(browser, study, address):
    page = browser.open(address)
    page.click("#scene option", "focus")
    page.press("[w")
    assert_shows(shown_pixels(page), np.zeros((HEIGHT, WIDTH, 3)))  # The adaptive sampler has none at 4 spp.
    page.press("0bb")
    page.leave_and_return()
    assert page.find("#scene").get_property("value") == "focus" and "focus" in page.text("#curves-title")
    assert_shows(shown_pixels(page), study.scenes[1].reference.image, exposure=1)

    page.wheel(page.point("#stage", 0.2, 0.3), -240)
    page.press("++")
    middle, scale = pixel_under(page, page.point("#stage")), page.text("#magnification")
    page.resize(1200, 760)
    page.settle()
    assert pixel_under(page, page.point("#stage")) == middle and middle[0] < 18
    page.leave_and_return()
    page.open(page.driver.current_url)
    assert (pixel_under(page, page.point("#stage")), page.text("#magnification")) == (middle, scale)


def test_a_stale_or_mistyped_address_opens_the_usual_view(browser, study, address):
    page = browser.open(address + "#scene=gone&spp=7&sampler=%&zoom=NaN&x=&pin=900,2&show=constructor")
    assert sides(page) == [order(study, 16)[0], "independent"] and read_pixel(page) == ()


def test_the_readout_is_never_stale(browser, address):
    page = browser.open(address)
    for key in "rs":
        page.press("++")
        assert pixel_under(page, page.point("#stage", 0.3, 0.4))
        page.press(key)
        assert page.texts("#readout table") == []
    page.press("p")
    assert read_pixel(page) == (20, 12)
    page.press("s")
    assert page.texts("#readout table") == []


def test_arrows_flip_the_sampler_from_any_control_and_never_to_its_rival(browser, address):
    page = browser.open(address)
    values = "['scene', 'rival', 'exposure'].map((id) => document.getElementById(id).value)"
    before, seen = page.run(values), []
    for control in "#scene", "#sampler", "#rival", "#exposure", "#fireflies", "#every-count":
        page.run("arguments[0].focus()", page.find(control))
        page.press("→")
        seen.append(sides(page)[0])
        assert page.run(values) == before
    assert len(set(seen)) == 6 and "independent" not in seen
    page.press("ww→")
    assert len(set(sides(page))) == 2
    left = sides(page)[0]
    page.click("#ranking button", "independent baseline")
    assert sides(page) == ["independent", left]


def test_the_keyboard_alone_reaches_the_controls(browser, study, address):
    page = browser.open(address)
    page.press("⇥↓⇥⏎⇥⇥⇥⏎")
    assert page.texts("caption")[1] == "On focus, at 4 spp" and sides(page)[0] == order(study, 4)[1]
    page.press("⇥⏎")  # The ranking was rebuilt, and kept the focus.
    assert page.text("#ranking [aria-current] .gain") == page.texts("#ranking .gain")[2]
    pictures = set()
    for keys in "1", "v", "g", "e", "i", ".", "d", "+":
        page.press(keys)
        pictures.add(page.canvas("#view").tobytes())
    assert len(pictures) == 7  # I brings the first one back.


def test_the_divider_comes_back_from_the_edge_and_lets_the_wheel_through(browser, study, address):
    page, winner = browser.open(address), order(study, 16)[0]
    for edge, left_on_show in (1, "independent"), (1275, winner):
        page.drag(grip := page.point("#grip"), (edge, grip[1]))
        assert sides(page) == [left_on_show]
        assert_shows(shown_pixels(page), entry(study, left_on_show).image)
        page.drag(page.point("#grip"), page.point("#stage"))
        assert sides(page) == [winner, "independent"]
    before = int(page.text("#magnification")[:-1])
    page.wheel(page.point("#divider"), 120)
    assert int(page.text("#magnification")[:-1]) < 0.8 * before and page.run("scrollY") == 0


def test_zooming_and_dragging_keep_the_pixel_under_the_pointer(browser, address):
    page = browser.open(address)
    before = pixel_under(page, spot := page.point("#stage", 0.31, 0.41))
    page.wheel(spot, -240)
    page.click("#zoom-in")
    page.click("#zoom-out")
    assert pixel_under(page, spot) == before
    page.drag(spot, further := spot + np.array([70, 40]))
    assert pixel_under(page, further) == before and "pinned" not in page.text("#position")


def test_fingers_tap_pinch_and_wipe_on_a_phone(browser, address):
    page = browser.open(address, PHONE)
    assert page.box("#ranking")["bottom"] < PHONE[1]
    spot, apart = page.point("#stage", 0.26, 0.45), np.array([15, 0])
    page.touch([spot])
    pinned, before = page.text("#position"), int(page.text("#magnification")[:-1])
    assert "pinned" in pinned
    page.touch(*([spot + side * step * apart for step in (1, 2, 3)] for side in (-1, 1)))
    assert int(page.text("#magnification")[:-1]) == pytest.approx(3 * before, rel=0.05)
    assert page.text("#position") == pinned and page.run("visualViewport.scale") == 1
    np.testing.assert_allclose(page.point("#marker"), spot, atol=20)
    grip = page.point("#grip")
    page.touch([grip, grip + 2 * apart, grip + 4 * apart])
    np.testing.assert_allclose(page.point("#grip"), grip + 4 * apart, atol=2)
    for topic in page.texts("#topics button"):
        page.click("#topics button", topic)
        assert page.run("document.documentElement.scrollWidth") <= PHONE[0]
        assert page.box("#measurements table")["right"] < PHONE[0]


def test_rings_are_those_of_the_replicate_on_show(browser, study, tmp_path, monkeypatch):
    first, every = np.zeros((2, HEIGHT, WIDTH), bool)
    first[5, 6] = every[5, 6] = every[18, 30] = True
    own = entry(study, "s9")
    monkeypatch.setattr(own, "noise", replace(own.noise, fireflies=every, first_fireflies=first))
    page = browser.open(written(study, tmp_path) + "#sampler=s9&against=")
    for key, words, quarters in ("f", "1 firefly in this", [True, False]), ("v", "2 fireflies", [True, True]):
        page.press(key)
        rings = (abs(page.canvas("#view")[..., :3] - np.array([0, 255, 255])) < 60).all(axis=-1)
        assert [half.any() for half in np.array_split(rings, 2)] == quarters and words in page.text(".tag")


def test_tables_sort_naturally_and_best_first_within_each_count(browser, study, address):
    page = browser.open(address + "#counts=true")
    page.click("#measurements th button", "sampler")
    names = [re.sub(" (baseline|yours)$", "", name) for name in page.texts("#measurements tbody th")]
    assert names[:3] == ["independent", "s9", "s10"] and names[5] == names[11] == OWN
    for sign in 1, -1:
        page.click("#measurements th button", "gain")
        shown = [
            float(text.split("×")[0])
            for text in page.texts("#measurements [data-heading=gain]")
            if "×" in text
        ]
        gains = [[e.statistics["gain"].value for e in study.scenes[0].at(n) if e.rank.place] for n in (4, 16)]
        assert shown == pytest.approx([g for own in gains for g in sorted(own)[::-sign]], rel=0.006)
    assert set(page.texts("#measurements thead th")) - set(page.texts("#measurements dt")) == {"sampler"}


def test_curves_show_values_and_choose_their_sampler(browser, study, address):
    page = browser.open(address + "#sampler=independent&against=")
    page.point("#curves")
    page.hover(spot := page.point("#curves .chosen circle"))
    value = entry(study, "independent", 4).statistics["rel_variance"].value
    assert f"{value:#.3g} at 4 spp" in page.text(".tip")
    page.press("2")
    assert page.texts("#curves .chosen text") == sides(page) * 2 != ["independent"] * 2
    page.drag(spot)
    assert page.texts("#curves .chosen text")[0] == "independent" and "4 spp" in page.text("#ranking-title")


def test_a_lone_sampler_at_one_count_is_wiped_against_the_reference(browser, tmp_path):
    page = browser.open(written(tracer.compare("shadows", ["independent"], [4], size=(16, 8)), tmp_path))
    page.press("→←g")
    assert sides(page) == ["independent", "reference"] and "several counts" in page.text("#curves-note")


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explanation")
    scene = tracer.load_scene("cornell").model_copy(update={"name": NAME})
    tracer.explain(scene, {NAME: "sobol"}, 4, (5, 6), size=12, max_depth=2, output=folder)
    return (folder / "index.html").as_uri()


def test_an_explanation_follows_the_pointer_and_moves_its_points(browser, explained):
    page = browser.open(explained)
    assert page.text("h1") == f"The noise of {NAME}"
    assert pixel_under(page, page.point("#map", 0.8, 0.55)) == (9, 6)
    f = tracer.integrand("cornell", (9, 6), size=12, max_depth=2)
    for keys, sampler, count, color in (
        ("2", "sobol", 4, (170, 68, 153)),
        ("←]", "independent", 16, (85, 85, 85)),
    ):
        page.press(keys)
        light = page.canvas("#pairs figure:nth-child(2) canvas")[..., :3]
        points = f.points(sampler, count)[:, 2:4]
        seen = [tuple(light[int((1 - v) * len(light)), int(u * len(light))]) for u, v in points]
        assert seen.count(color) >= 0.75 * count


def test_an_explanation_keeps_its_view_and_fits_a_phone(browser, explained):
    page = browser.open(explained, PHONE)
    for across, column in (0.2, 2), (0.7, 8):
        page.touch([page.point("#map", across, 0.3)])
        assert page.text("#position") == f"Pixel {column}, 3, pinned"
    page.press("↓", shift=True)
    page.press("mm")
    page.leave_and_return()
    assert page.text("#position") == "Pixel 8, 4, pinned" and "≥ 64×" in page.texts("#legend .ticks span")
    page.click("#tables th button", "alone")
    shares = [float(text.split("%")[0].replace("−", "-")) for text in page.texts("[data-heading=alone]")]
    assert (
        shares[:-1] == sorted(shares[:-1], reverse=True)
        and page.texts("[data-heading=decision]")[-1] == "all"
    )
    assert page.run("document.documentElement.scrollWidth") <= PHONE[0]


def test_a_single_number_has_its_samples_as_ticks(browser, tmp_path):
    view = {"crop": (272, 150, 2, 2)}
    tracer.explain("sunbeams", [], 4, (1, 1), output=tmp_path, **view)
    f = tracer.integrand("sunbeams", (1, 1), **view)
    rug = browser.open((tmp_path / "index.html").as_uri()).canvas("canvas[aria-label$=distance1]")[-10, :, 0]
    ticks = np.flatnonzero(rug[1:-1] < 160) / len(rug)
    apart = abs(ticks[:, None] - f.points("independent", 4)[:, f.dimensions.index("distance1")])
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 0.025
