"""The page in Chromium, over a live center, at three sizes: `python -m benchmarks.page`.

The window is 1440 by 900, and is drawn without a GPU. Each node reports once a second, and the waterfall is full.
"""

import shutil
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

from bandwatch.spectrum import Grid
from tests.system.harness import RunningCenter
from tests.system.scripted import ScriptedNode, decided

CASES = [(3, 2_000, 25), (30, 20_000, 250), (2, 200_000, 2_500)]  # nodes, bins, signals
START_HZ, BIN_HZ = 50e6, 5e3
WATERFALL_ROWS = 160
WATCH_S = 10.0
GOAL_MS = 1000


def report(node, decision):
    node.send(decision, time_s=time.time() - decision.sweep.duration_s)
    node.read()


def keep_reporting(nodes, decision, stop):
    while not stop.wait(1):
        for node in nodes:
            report(node, decision)


def measure(browser, node_count, bins, signal_count):
    grid = Grid.regular(START_HZ, BIN_HZ, bins)
    spacing_hz = bins * BIN_HZ / signal_count
    starts_hz = [START_HZ + (index + 0.5) * spacing_hz for index in range(signal_count)]
    decision = decided(*((hz, hz + 10 * BIN_HZ) for hz in starts_hz), grid=grid)
    config = f"zones.default = {{ranges = [[{grid.start_hz}, {grid.stop_hz}]], bin_width = {BIN_HZ}, plan = []}}"
    with ExitStack() as cleanup:
        center = RunningCenter(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), config)
        cleanup.callback(center.kill)
        center.start()
        nodes = [cleanup.enter_context(ScriptedNode(center.enroll(f"node-{index}"))) for index in range(node_count)]
        for _ in range(WATERFALL_ROWS):
            report(nodes[0], decision)
            time.sleep(0.05)
        reporter = threading.Thread(target=keep_reporting, args=(nodes, decision, stop := threading.Event()))
        reporter.start()
        cleanup.callback(reporter.join)
        cleanup.callback(stop.set)
        time.sleep(3)
        began_cpu_s = center.cpu_s()
        time.sleep(WATCH_S)
        alone_s = center.cpu_s() - began_cpu_s

        page = cleanup.enter_context(browser.new_page(viewport={"width": 1440, "height": 900}))
        inspector = page.context.new_cdp_session(page)
        inspector.send("Performance.enable", {"timeDomain": "threadTicks"})
        metrics = lambda: {one["name"]: one["value"] for one in inspector.send("Performance.getMetrics")["metrics"]}  # noqa: E731
        page.goto(center.url, wait_until="commit")
        has_picture = "() => document.getElementById('caption')?.textContent.includes('swept') && performance.now()"
        first_ms = page.wait_for_function(has_picture).json_value()

        page.wait_for_timeout(2000)
        before, began_cpu_s = metrics(), center.cpu_s()
        page.wait_for_timeout(1000 * WATCH_S)
        after, watched_s = metrics(), center.cpu_s() - began_cpu_s

        began_s = time.perf_counter()
        with page.expect_response(lambda got: "/waterfall" in got.url and "after" not in got.url) as sharper:
            page.dispatch_event("#zoom-in", "click")
        sharper.value.finished()
        zoom_ms = 1000 * (time.perf_counter() - began_s)
    browser_share = (after["TaskDuration"] - before["TaskDuration"]) / WATCH_S
    print(
        f"{node_count:5} {bins:8,} {signal_count:8,} {first_ms:11.0f} ms {zoom_ms:9.0f} ms {browser_share:12.1%}"
        f" {after['JSHeapUsedSize'] / 1e6:5.0f} MB {(watched_s - alone_s) / WATCH_S:11.1%}",
        flush=True,
    )


def main():
    print(f"Goal: the first picture, and the sharp one after a zoom, within {GOAL_MS} ms. CPU is the share of a core.")
    print("nodes     bins  signals  first picture  after a zoom  page's CPU     heap  center's extra CPU")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for case in CASES:
            measure(browser, *case)


if __name__ == "__main__":
    main()
