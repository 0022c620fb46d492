#!/usr/bin/env python3
"""How soon a report of `etymon identify` opens in Chromium, and how fast it then answers.

Usage: benchmark_report.py REPORT.html... It needs Playwright, and chromium on PATH. Each figure is
a median, in milliseconds: by the clock, of CPU time in the page's main thread, and in all of
Chromium's processes together. Without a GPU, the last includes painting.
"""

import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

RUNS = 3
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
SEARCH = """const search = document.querySelector("input"); search.value = "{}";
            search.dispatchEvent(new Event("input"))"""
# What to do, and how many times.
ACTIONS = {
    "scroll by a screen": ('document.querySelector(".table").scrollTop += 600', 30),
    "next row": ('dispatchEvent(new KeyboardEvent("keydown", { key: "j" }))', 30),
    "first search": (SEARCH.format("init"), 1),
    "later search": (SEARCH.format("e"), 1),
    "sort by name": ('document.querySelectorAll(".heading button")[2].click()', 1),
}


def measure(browser: Browser, report: Path) -> tuple[str, dict[str, list[float]]]:
    """The number of functions, and the three times of each step."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        session, system = context.new_cdp_session(page), browser.new_browser_cdp_session()
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def clocks() -> list[float]:
            metrics = session.send("Performance.getMetrics")["metrics"]
            busy = next(it["value"] for it in metrics if it["name"] == "TaskDuration")
            processes = system.send("SystemInfo.getProcessInfo")["processInfo"]
            return [time.perf_counter(), busy, sum(it["cpuTime"] for it in processes)]

        page.wait_for_timeout(3000)  # For the new window to settle.
        marks = [clocks()]
        page.goto(report.resolve().as_uri())
        page.wait_for_selector(".code .line")
        page.evaluate(f"async () => {{ {PAINTED} }}")
        marks.append(clocks())
        functions = page.inner_text(".count")
        for action, times in ACTIONS.values():
            page.evaluate(
                f"async () => {{ for (let n = 0; n < {times}; n++) {{ {action}; {PAINTED} }} }}"
            )
            marks.append(clocks())
    steps = {"open, with the first disassembly": 1} | {it: n for it, (_, n) in ACTIONS.items()}
    return functions, {
        step: [1000 * (b - a) / times for a, b in zip(start, end, strict=True)]
        for (step, times), start, end in zip(steps.items(), marks, marks[1:], strict=False)
    }


def main() -> None:
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        for report in map(Path, sys.argv[1:]):
            taken = defaultdict(list)
            for _ in range(RUNS):
                functions, steps = measure(browser, report)
                for step, times in steps.items():
                    taken[step].append(times)
            print(f"{report}: {report.stat().st_size / 1e6:.1f} MB, {functions} functions")
            for step, runs in taken.items():
                clock, page, total = (median(times) for times in zip(*runs, strict=True))
                print(f"  {step:34}clock {clock:5.0f}   page {page:5.0f}   all {total:5.0f}")


if __name__ == "__main__":
    main()
