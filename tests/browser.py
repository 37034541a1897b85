"""A headless browser with a mouse, keys and fingers: Chromium, or Firefox if TRACER_TEST_BROWSER says so."""

import base64
import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.remote.command import Command

IS_FIREFOX = os.environ.get("TRACER_TEST_BROWSER") == "firefox"
CHROMIUM_FLAGS = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync"
NAMED_KEYS = {"←": Keys.LEFT, "→": Keys.RIGHT, "↑": Keys.UP, "↓": Keys.DOWN, "⇥": Keys.TAB, "⏎": Keys.ENTER}
SETTLE = """
const [done] = arguments;
const check = () => (document.body.getAttribute("aria-busy") === "false" ? done() : setTimeout(check, 5));
requestAnimationFrame(check);
"""


def _found(*programs):
    if path := next(filter(None, map(shutil.which, programs)), None):
        return path
    return (pytest.fail if IS_FIREFOX else pytest.skip)(
        f"{programs[0]} is not installed, so no page is tested"
    )


def _driver():
    options = webdriver.FirefoxOptions() if IS_FIREFOX else webdriver.ChromeOptions()
    options.enable_bidi = True
    if IS_FIREFOX:
        options.binary_location = _found("firefox", "firefox-esr")
        options.add_argument("--headless")
        return webdriver.Firefox(options, webdriver.FirefoxService(_found("geckodriver")))
    options.binary_location = _found("chromium", "chromium-browser", "google-chrome")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*CHROMIUM_FLAGS.split(), "--disable-component-update", *["--no-sandbox"] * is_root]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(_found("chromedriver")))


def _move(point):
    return {"type": "pointerMove", "x": round(point[0]), "y": round(point[1]), "duration": 0}


DOWN, UP = {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}


class Browser:
    """Each action waits until the page has drawn its result."""

    def __init__(self):
        self.driver, self.problems, self._size = _driver(), [], None
        self.driver.script.add_javascript_error_handler(lambda error: self.problems.append(error.text))
        self.driver.set_script_timeout(20)

    def run(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def settle(self):
        self.driver.execute_async_script(SETTLE)

    def resize(self, width, height):
        if self._size != (width, height):
            self._size, viewport = (width, height), {"width": width, "height": height}
            self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)

    def open(self, address, size=(1280, 800)):
        self.driver.get("about:blank")
        self.resize(*size)
        self.driver.get(address)
        self.settle()
        return self

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Of those that can be seen."""
        visible = "[...document.querySelectorAll(arguments[0])].filter((node) => node.checkVisibility())"
        texts = self.run(f"{visible}.map((node) => node.innerText ?? node.textContent)", selector)
        return [" ".join(text.split()) for text in texts]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector):
        return self.run("document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)

    def point(self, selector, across=0.5, down=0.5):
        """A place in the window, after scrolling to the element if need be."""
        self.run("document.querySelector(arguments[0]).scrollIntoView({block: 'nearest'})", selector)
        box = self.box(selector)
        return np.array([box["x"] + across * box["width"], box["y"] + down * box["height"]])

    def canvas(self, selector):
        """Its RGBA pixels."""
        address = self.run("document.querySelector(arguments[0]).toDataURL()", selector)
        return np.array(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGBA"))

    def _act(self, *sources):
        self.driver.execute(Command.W3C_ACTIONS, {"actions": sources})
        self.settle()

    def press(self, keys, shift=False):
        values = [NAMED_KEYS.get(key, key) for key in keys]
        strokes = [{"type": kind, "value": value} for value in values for kind in ("keyDown", "keyUp")]
        held = [[{"type": kind, "value": Keys.SHIFT}] * shift for kind in ("keyDown", "keyUp")]
        self._act({"type": "key", "id": "keys", "actions": [*held[0], *strokes, *held[1]]})

    def _pointers(self, kind, *gestures):
        source = {"type": "pointer", "parameters": {"pointerType": kind}}
        self._act(*(source | {"id": f"{kind}{n}", "actions": steps} for n, steps in enumerate(gestures)))

    def hover(self, point):
        self._pointers("mouse", [_move(point)])

    def drag(self, start, *onwards):
        """With only a start, it is a click."""
        self._pointers("mouse", [_move(start), DOWN, *map(_move, onwards), UP])

    def touch(self, *fingers):
        """Each finger is the points that it passes."""
        self._pointers("touch", *([_move(start), DOWN, *map(_move, rest), UP] for start, *rest in fingers))

    def wheel(self, point, turn):
        scroll = _move(point) | {"type": "scroll", "deltaX": 0, "deltaY": turn}
        self._act({"type": "wheel", "id": "wheel", "actions": [scroll]})

    def click(self, selector, text=None):
        nodes = "[...document.querySelectorAll(arguments[0])]"
        node = self.run(
            f"{nodes}.find((node) => [null, node.textContent].includes(arguments[1]))", selector, text
        )
        self.run("arguments[0].scrollIntoView({block: 'nearest'})", node)
        node.click()
        self.settle()

    def leave_and_return(self):
        self.driver.get("about:blank")
        self.driver.back()
        self.settle()
