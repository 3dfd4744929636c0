"""Reading the plots as a person does: by their caption, their readout and their pixels."""

import re

from playwright.sync_api import expect

from tests.system.harness import wait_for

GUTTER_PX = 54
STRIP_FROM_BOTTOM_PX = 28
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def shown_mhz(page):
    caption = page.locator("#caption")
    expect(caption).to_contain_text("MHz")
    return tuple(map(float, re.match(r"([\d.]+) to ([\d.]+)", caption.text_content()).groups()))


def span_mhz(page):
    start, stop = shown_mhz(page)
    return stop - start


def wait_for_span(page, mhz):
    wait_for(lambda: abs(span_mhz(page) - mhz) < 0.01, f"a view {mhz} MHz wide")


def x_of(page, mhz):
    """Within the canvases."""
    start, stop = shown_mhz(page)
    return GUTTER_PX + (mhz - start) / (stop - start) * (page.locator("#plots").bounding_box()["width"] - GUTTER_PX)


def hover(page, mhz, canvas="spectrum", y=60):
    page.locator(f"#{canvas}").hover(position={"x": x_of(page, mhz), "y": y})
    return page.locator("#readout")


def hue(page, canvas, mhz, y):
    """The verdict that a pixel's colour stands for. A negative `y` counts from the bottom."""
    red, green, blue, alpha = page.locator(f"#{canvas}").evaluate(
        "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y < 0 ? canvas.height + y : y, 1, 1).data]",
        [x_of(page, mhz), y],
    )
    if not alpha:
        return None
    if red - min(green, blue) > 40:
        return "occupied"
    return "free" if green - red > 10 and green >= blue - 10 else "unknown"


def strip(page, *frequencies_mhz):
    return [hue(page, "spectrum", mhz, -STRIP_FROM_BOTTOM_PX) for mhz in frequencies_mhz]


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
