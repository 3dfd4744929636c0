"""The page in Chromium, against a center whose nodes send exactly what the test says."""

import re
import threading
import time
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect

from bandwatch.spectrum import Grid
from tests.page.looking import hover, hue, shown_mhz, strip
from tests.system.harness import RunningCenter, wait_for
from tests.system.scripted import ScriptedNode, decided

USED, SPUR, QUIET = 100.0, 95.0, 90.0  # in MHz
THREE = ["occupied", "unknown", "free"]


@pytest.fixture
def center(tmp_path):
    with RunningCenter(tmp_path) as center:
        yield center


def usual(**options):
    return decided((99.8e6, 100.2e6), unknown=[(94.8e6, 95.2e6)], **options)


@contextmanager
def reporting(file, decide=usual):
    stop = threading.Event()

    def report():
        with ScriptedNode(file) as node:
            while not stop.wait(0.25):
                node.send(decide())
                node.read()

    thread = threading.Thread(target=report)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def expect_verdicts(page):
    expect(page.locator("#pulse")).to_have_text("Live")
    expect(page.locator("#free li")).to_have_count(10)
    wait_for(lambda: strip(page, USED, SPUR, QUIET) == THREE, "the three verdicts")


def expect_nothing_free(page):
    expect(page.locator("#free li")).to_have_count(0)
    wait_for(lambda: strip(page, USED, SPUR, QUIET) == ["unknown"] * 3, "everything to be unknown")


def test_from_no_nodes_to_live_to_stale(center, visit):
    page = visit(center.url, may_be_refused=True)  # for the mistyped width
    expect(page.locator("#welcome")).to_contain_text("bandwatch enroll attic")
    expect(page.locator("#scope")).to_be_hidden()

    file = center.enroll("attic")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("No node is reporting yet.*bandwatch node FILE"))
    expect(page.locator("#welcome")).to_be_hidden()
    expect(page.locator(".node")).to_contain_text("never seen")
    expect_nothing_free(page)

    with reporting(file):
        for _ in ("light", "dark"):
            page.get_by_label("Switch between light and dark").click()
            expect_verdicts(page)
            wait_for(lambda: [hue(page, "waterfall", mhz, 0) for mhz in (USED, SPUR, QUIET)] == THREE, "the waterfall")
        expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.locator("#signals tr")).to_have_text(re.compile(r"100\.000 MHz.*400 kHz20\.0 dB100%attic 20"))
        expect(hover(page, USED)).to_contain_text(re.compile(r"Occupied.(19|20)\.\d dB, floor .40\.0 dB.*attic 20"))
        expect(hover(page, SPUR)).to_contain_text("Unknown: probably a spur")
        expect(hover(page, QUIET, "waterfall", 1)).to_contain_text("Free")

        page.get_by_text("What was left out as unknown").click()
        expect(page.locator("#free-doubts p")).to_contain_text("spur", use_inner_text=True)
        page.get_by_label("Width").fill("wide")
        page.get_by_label("Width").press("Tab")
        expect(page.locator("#free-note")).to_contain_text("such as")
        page.get_by_label("Width").fill("3 MHz")
        page.get_by_label("Set of").fill("2")
        page.keyboard.press("Tab")
        expect(page.locator("#free li")).to_have_count(2)

    expect(page.get_by_role("alert")).to_contain_text("The data is stale")
    expect_nothing_free(page)


def test_a_center_that_hangs_or_dies_leaves_nothing_free(center, visit):
    with reporting(center.enroll("attic")):
        page = visit(center.url, may_be_refused=True)
        process = psutil.Process(center.pid)
        for fail, mend in [(process.suspend, process.resume), (center.kill, center.start)]:
            expect_verdicts(page)
            fail()
            expect(page.get_by_role("alert")).to_contain_text("The center does not answer")
            expect_nothing_free(page)
            mend()
        expect_verdicts(page)


def test_history_shows_what_was_on_and_when_nobody_listened(center, visit):
    hour_s = (time.time() // 3600 - 3) * 3600
    with ScriptedNode(center.enroll("attic")) as node:
        for second in range(0, 1800, 60):  # the first half of that hour
            node.send(usual(time_s=hour_s + second, duration_s=60), live=False)
        node.settle()
    wait_for(lambda: any(point["observed_ratio"] > 0.49 for point in center.get("history/occupancy")["points"]))

    page = visit(center.url, timezone_id="Etc/GMT-2")
    expect(page.locator("#occupancy .gap")).to_have_count(2)
    page.locator("#occupancy button").click()
    expect(page.locator("#from")).to_have_value(time.strftime("%Y-%m-%dT%H:%M", time.gmtime(hour_s + 2 * 3600)))
    wait_for(lambda: strip(page, USED, SPUR, QUIET) == THREE, "the hour's verdicts")
    expect(hover(page, USED, "waterfall", 190)).to_contain_text("Occupied 100% of the time")
    expect(hover(page, QUIET, "waterfall", 190)).to_contain_text("Free while observed")
    expect(hover(page, QUIET, "waterfall", 20)).to_contain_text("Unknown: nobody observed it")

    page.get_by_label("Period").select_option("1h")
    expect(page.locator("#stamp")).to_contain_text("Nobody observed")


def test_zones_and_bands_are_chosen_by_their_names(tmp_path, visit):
    zone = "<b>it's & 50%</b>"
    config = f"""
        [zones."{zone}"]
        bands = [{{name = "<i>low</i>", range = "433M:434M"}}, {{name = "high", range = "868M:869M"}}]
        [zones.empty]
    """
    grid = Grid.regular(433e6, 10e3, 100)
    with (
        RunningCenter(tmp_path, config) as center,
        reporting(center.enroll("a", zone), lambda: decided((433.4e6, 433.6e6), grid=grid)),
    ):
        page = visit(center.url)
        expect(page.locator("#zone option:checked")).to_have_text(zone)
        expect(page.locator("#signals")).to_contain_text("<i>low</i>")
        page.get_by_label("Go to a band").select_option(label="<i>low</i>")
        wait_for(lambda: shown_mhz(page) == (433, 434) and strip(page, 433.5, 433.8) == ["occupied", "free"])
        page.get_by_label("Go to a band").select_option(label="high")
        wait_for(lambda: shown_mhz(page) == (868, 869) and strip(page, 868.5) == ["unknown"])
        expect(page.locator("#free li")).to_have_count(0)
        page.get_by_label("Zone").select_option("empty")
        expect(page.locator("#welcome")).to_contain_text("--zone=empty")
        expect(page.locator("#signals tr")).to_have_count(0)
        page.close()


def test_the_token_is_asked_for_or_taken_from_the_address(center, visit):
    # The center treats a proxied request as it does one from the network.
    remote = {"extra_http_headers": {"X-Forwarded-For": "192.0.2.1"}, "may_be_refused": True}
    token = center.folder.token()
    page = visit(center.url, **remote)
    expect(page.locator("#unlock")).to_be_visible()
    expect(page.locator("#token-refused")).to_be_hidden()
    for typed, outcome in [("wr\N{EM DASH}ng", "#token-refused"), (f" {token} ", "#welcome")]:
        page.get_by_label("Token").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(outcome)).to_be_visible()
    page.reload()
    expect(page.locator("#welcome")).to_be_visible()

    page = visit(f"{center.url}/#token={token}", **remote)
    expect(page.locator("#welcome")).to_be_visible()
    assert token not in page.url
    assert "require-trusted-types-for" in center.http.get(center.url).headers["content-security-policy"]
