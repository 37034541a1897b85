"""The report's page, in headless Chromium."""

import io
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import tracer

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NAME = "<b>$x_1$</script><img src=x>"
pytestmark = pytest.mark.skipif(
    BROWSER is None, reason="Chromium is not installed, so the page is not tested"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    scenes = [tracer.load_scene("shadows").model_copy(update={"name": NAME}), "focus"]
    tracer.compare(scenes, ["sobol", "halton:scramble=none"], [4, 16], size=(40, 24), output=folder)
    return folder


@contextmanager
def opened(folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page, problems = browser.new_page(viewport={"width": 1300, "height": 800}), []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url),
        )
        page.goto((folder / "index.html").as_uri())
        yield settled(page)
        browser.close()
    assert problems == []


@pytest.fixture
def page(folder):
    with opened(folder) as page:
        yield page


def settled(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector('body[aria-busy="false"]')
    return page


def view(page):
    return np.array(Image.open(io.BytesIO(settled(page).locator("#view").screenshot())).convert("RGB"))


def point_at(page, x, y):
    settled(page).mouse.move(x, y)
    return tuple(map(int, re.findall(r"\d+", page.inner_text("#position"))))


def test_the_readout_equals_the_exr(page, folder):
    settled(page, "2", "[")
    x, y = point_at(page, 500, 400)
    (path,) = folder.glob("images/1-*/sobol-4.exr")
    result = tracer.load_result(path)
    shown = np.array(re.findall(r"\d\.\d{8}e[-+]\d+", page.inner_text("#readout"))[:6], np.float32)
    np.testing.assert_array_equal(shown, np.append(result.image[y, x], result.variance[y, x]))


def test_keys_and_clicks_change_the_picture(page):
    pictures = [view(page)]
    for key in "ArrowRight", "[", "+", "v", "g", "e":
        pictures.append(view(settled(page, key)))
    for button in "image", "halton:scramble=none", "variance":
        page.get_by_role("button", name=button, exact=True).click()
        pictures.append(view(page))
    page.select_option("#scene", "focus")
    pictures.append(view(settled(page, "0", "i")))
    assert len({picture.tobytes() for picture in pictures}) == len(pictures) - 1  # "image" brings one back.
    assert page.inner_text("#left-label") == "reference"


def test_wipe_zoom_and_pan(page):
    before = point_at(page, 300, 300)
    page.mouse.wheel(0, -200)
    assert point_at(page, 301, 300) == before
    page.mouse.down()
    page.mouse.move(401, 300)
    page.mouse.up()
    assert point_at(page, 400, 300) == before
    first, second = view(page), view(settled(page, "2"))
    assert len(np.unique(first[100:].reshape(-1, 3), axis=0)) <= 40 * 24 + 2  # Pixels are not blended.
    settled(page, "1", "w").hover("#divider")
    page.mouse.down()
    page.mouse.move(220, 400)
    page.mouse.up()
    wiped = view(page)
    np.testing.assert_array_equal(wiped[100:, :180], first[100:, :180])
    np.testing.assert_array_equal(wiped[100:, 220:], second[100:, 220:])


def test_tables_sort_and_names_stay_text(page):
    table = page.locator("table").first
    assert table.locator("caption").inner_text() == NAME
    assert NAME in page.title()
    for descending in False, True:
        table.get_by_role("columnheader", name="rel. MSE").click()
        keys = [float(cell.get_attribute("data-key")) for cell in table.locator("td:nth-child(11)").all()]
        assert keys == sorted(keys, reverse=descending)


def test_an_explanation_follows_the_pointer_and_moves_its_points(tmp_path):
    scene = tracer.load_scene("cornell").model_copy(update={"name": NAME})
    found = tracer.explain(scene, {NAME: "sobol"}, 4, (5, 6), size=48, max_depth=2, output=tmp_path)
    assert len(found.diagnosis.grid.pixels) >= 500
    with opened(tmp_path) as page:
        assert (
            page.inner_text("h1") == f"The noise of {NAME}" and page.inner_text("#position") == "Pixel 5, 6"
        )
        box = page.locator("#map").bounding_box()
        page.mouse.move(box["x"] + 0.76 * box["width"], box["y"] + 0.51 * box["height"])
        x, y = map(int, re.findall(r"\d+", page.inner_text("#position")))
        assert abs(x - 36) <= 1 and abs(y - 24) <= 1

        f = tracer.integrand(scene, (x, y), size=48, max_depth=2)
        for keys, sampler, count, color in ("", "sobol", 4, None), ("1]", "independent", 16, (85, 85, 85)):
            for key in keys:
                page.keyboard.press(key)
            light = Image.open(
                io.BytesIO(settled(page).locator("#pairs canvas").nth(1).screenshot())
            ).convert("RGB")
            spots = [(u * light.width, (1 - v) * light.height) for u, v in f.points(sampler, count)[:, 2:4]]
            seen = [light.getpixel((int(across), int(down))) for across, down in spots]
            assert seen.count(color or (170, 68, 153)) >= 0.75 * count


def test_a_single_number_has_its_samples_as_ticks(tmp_path):
    view = {"crop": (272, 150, 2, 2)}
    tracer.explain("sunbeams", [], 4, (1, 1), output=tmp_path, **view)
    f = tracer.integrand("sunbeams", (1, 1), **view)
    with opened(tmp_path) as page:
        panel = page.locator("#pairs figure", has_text="distance1").locator("canvas")
        rug = np.asarray(Image.open(io.BytesIO(panel.screenshot())).convert("L"))[-10]
    ticks = np.flatnonzero(rug[1:-1] < 160) / len(rug)
    apart = abs(ticks[:, None] - f.points("independent", 4)[:, f.dimensions.index("distance1")])
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 0.025
