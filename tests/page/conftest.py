import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.system.harness import PATIENCE_S

DESKTOP = {"viewport": {"width": 1200, "height": 900}}

expect.set_options(timeout=PATIENCE_S * 1000)


# For each module, because Playwright's event loop must be gone before other tests start theirs.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if the page logs an error, throws, or asks any other server for anything."""
    contexts, faults = [], []

    def visit(url, *, may_be_refused=False, **options):
        def note_message(message):
            if message.type == "error" and not (may_be_refused and message.text.startswith("Failed to load resource")):
                faults.append(message.text)

        origin = "/".join(url.split("/")[:3]) + "/"
        contexts.append(browser.new_context(**{"locale": "en-GB", "timezone_id": "UTC"} | DESKTOP | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("console", note_message)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
