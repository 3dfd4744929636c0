"""The page in Chromium, against `bandwatch demo`."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.page.looking import PHONE, fits_the_window, hover, shown_mhz, span_mhz, wait_for_span, x_of
from tests.system.harness import RunningDemo, wait_for

WHOLE_MHZ = 20.5


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with RunningDemo(tmp_path_factory.mktemp("demo"), "--nodes", "2") as demo:
        yield demo


def test_every_panel_is_alive(demo, visit):
    page = visit(demo.url)
    expect(page.locator("#pulse")).to_have_text("Live")
    expect(page.locator("#figures")).to_contain_text("2 of 2 nodes up")
    expect(page.locator("#source option:checked")).to_have_text("All nodes, fused")
    expect(page.locator("#signals")).to_contain_text("rooftop")
    expect(page.locator("#free li")).to_have_count(10)
    expect(page.locator("#events li").first).to_contain_text(re.compile(r"\d\d:\d\d:\d\d"))
    expect(page.locator("#occupancy button").last).to_have_attribute("title", re.compile(r"\d+% occupied"))
    expect(page.locator(".node").first).to_contain_text(re.compile(r"Trust \d+%.*Floor.*Model"))

    def looks():
        canvases = page.locator("canvas").evaluate_all("all => all.map(canvas => canvas.toDataURL())")
        return [*canvases, page.locator("#caption").text_content(), page.locator(".node").first.text_content()]

    before = looks()
    wait_for(lambda: all(old != new for old, new in zip(before, looks(), strict=True)), "everything to change")


def test_zoom_by_wheel_drag_keys_and_links(demo, visit):
    page = visit(demo.url)
    wait_for_span(page, WHOLE_MHZ)
    hover(page, 100.0)
    x = x_of(page, 100.0)
    with page.expect_response(lambda answer: "/waterfall" in answer.url and answer.json()["start_hz"] > 90e6) as closer:
        page.mouse.wheel(0, -600)
    wait_for_span(page, WHOLE_MHZ / 4)
    assert x_of(page, 100.0) == pytest.approx(x, abs=5)  # what is under the pointer stays there
    assert closer.value.json()["columns"] == pytest.approx(WHOLE_MHZ / 4 / 0.01, abs=2)  # one for each bin

    start_mhz = shown_mhz(page)[0]
    hover(page, 100.0)
    page.mouse.down()
    hover(page, 99.0)
    page.mouse.up()
    wait_for(lambda: shown_mhz(page)[0] == pytest.approx(start_mhz + 1, abs=0.02), "the view to move")

    page.keyboard.press("+")
    wait_for_span(page, WHOLE_MHZ / 8)
    page.get_by_role("button", name="Whole range").click()
    wait_for_span(page, WHOLE_MHZ)

    link = page.locator("#signals button").nth(3).element_handle()
    centre_mhz = float(link.text_content().split()[0])
    link.click()
    wait_for(lambda: span_mhz(page) < 4 and shown_mhz(page)[0] < centre_mhz < shown_mhz(page)[1], "the signal in view")

    page.get_by_label("Go to a frequency").fill("101,5")
    page.keyboard.press("Enter")
    wait_for(lambda: sum(shown_mhz(page)) / 2 == pytest.approx(101.5), "the typed frequency in the middle")
    view = shown_mhz(page)
    page.wait_for_url(re.compile(rf"view={view[0] * 1e6:.0f}"))
    page.reload()
    assert shown_mhz(page) == view


def test_on_a_phone(demo, visit):
    page = visit(demo.url, **PHONE, color_scheme="dark")
    expect(page.locator("#free li").first).to_be_visible()
    assert fits_the_window(page)
    page.locator("#spectrum").tap(position={"x": x_of(page, 100.0), "y": 60})
    expect(page.locator("#readout")).to_contain_text(re.compile(r"(99\.9|100\.0)\d\d MHz"))

    y = page.locator("#spectrum").bounding_box()["y"] + 60
    touch = page.context.new_cdp_session(page)
    for kind, places in [("Start", (180, 220)), ("Move", (160, 240)), ("Move", (120, 280)), ("End", ())]:
        points = [{"x": x, "y": y, "id": finger} for finger, x in enumerate(places)]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    wait_for_span(page, WHOLE_MHZ / 4)

    expect(page.locator("body")).to_have_css("background-color", "rgb(10, 15, 22)")
    page.get_by_label("Switch between light and dark").tap()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(242, 244, 247)")


def test_a_name_full_of_markup_stays_text(demo, visit):
    name = "<img src=x onerror=alert(1)>\"'&amp;</option><script>a()</script>"
    page = visit(demo.url, **PHONE)
    node = demo.start_node(name, "--source", "sim:5")
    card = page.locator(".node", has_text=name)
    expect(card.locator(".state")).to_have_text("up")
    expect(page.locator("#signals .chip bdi", has_text=name).first).to_have_text(name)
    with page.expect_response(lambda answer: "/spectrum" in answer.url and answer.json()["node"] == name):
        card.get_by_role("button").tap()
    expect(page.locator("#source option:checked")).to_have_text(f"Node: {name}")
    assert page.locator("main img, body script").count() == 0
    assert fits_the_window(page)

    page.get_by_label("Whose view").select_option("")
    node.stop()
    demo.revoke(name)
    expect(card).to_have_count(0)


def test_a_node_goes_down_and_comes_back(demo, visit):
    page = visit(demo.url)
    card = page.locator(".node", has_text="rooftop")
    expect(card.locator(".state")).to_have_text("up")
    card.get_by_role("button").click()
    [rooftop] = [node for node in map(psutil.Process, demo.node_pids()) if "rooftop.toml" in str(node.cmdline())]
    rooftop.suspend()
    try:
        expect(page.locator("#stamp")).to_contain_text("Stale: the last sweep is from")
        expect(hover(page, 94.2)).to_contain_text("Unknown: the data is stale")
        expect(card.locator(".state")).to_have_text("down")
        expect(page.locator(".node").first).to_contain_text("rooftop")  # ahead of attic, which is well
        expect(page.locator("#figures")).to_contain_text("1 of 2 nodes up")
        expect(page.locator("#pulse")).to_have_text("Live")
        page.get_by_label("Kinds of event").select_option("others")
        expect(page.locator("#events")).to_contain_text("Node lost rooftop")
    finally:
        rooftop.resume()
    expect(card.locator(".state")).to_have_text("up")
    expect(page.locator("#stamp")).to_be_hidden()
