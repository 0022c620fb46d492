"""How soon a report of `identify` opens in Chromium, and how fast it then answers."""

import functools
from pathlib import Path

from playwright.sync_api import sync_playwright

from ..measure import find
from . import timed

SEARCH = """const search = document.querySelector("input"); search.value = "{}";
            search.dispatchEvent(new Event("input"))"""
# What to do, and how many times.
ACTIONS = {
    "scroll by a screen": ('document.querySelector(".table").scrollTop += 600', 30),
    "next row": ('dispatchEvent(new KeyboardEvent("keydown", { key: "j" }))', 30),
    "search": (SEARCH.format("e"), 1),
    "sort by name": ('document.querySelectorAll(".heading button")[2].click()', 1),
}


def run(report: str) -> None:
    with sync_playwright() as playwright:
        path = find("chromium", "apt-get install chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1440, "height": 900})

        def paint(action: str) -> None:
            painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
            page.evaluate(f"async () => {{ {action}; await {painted} }}")

        def open_report() -> None:
            page.goto(Path(report).as_uri())
            page.wait_for_selector(".code .line")
            paint("")

        page.wait_for_timeout(2000)  # For the new window to settle.
        timed(open_report, "open")
        for step, (action, times) in ACTIONS.items():
            timed(functools.partial(paint, action), step, times)
