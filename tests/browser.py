"""Pages in the machine's own Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "this test needs chromium on the PATH"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@contextmanager
def open_page(path, width=1200):
    """Yields the page, and a list of what it should never cause: requests, dialogs, errors and console messages."""
    with chromium() as browser:
        page, trouble = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.goto(path.as_uri())
        yield page, trouble
