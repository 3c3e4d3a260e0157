"""Headless Chromium, for the tests and the benchmark."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import pytest
from playwright.sync_api import Browser, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=CHROMIUM, args=_QUIET) as browser,
    ):
        yield browser


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test if the page asks for anything else or logs an error."""
    file, trouble = tmp_path / "page.html", []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))

        def show(content):
            file.write_text(content, encoding="utf-8")
            page.goto(file.as_uri())
            return page

        yield show
    assert trouble == []
