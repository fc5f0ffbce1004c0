"""Fixtures for tests that need the shared data or drive a browser."""

import shutil

import pytest
from shared_data import require_shared

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.hookimpl(tryfirst=True)  # Before any fixture reads the data.
def pytest_runtest_setup(item):
    if item.get_closest_marker("needs_shared"):
        require_shared()


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright runs, it holds the thread's event loop, which other tests need."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """A fresh page. An uncaught script error, or a breach of its security policy, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []
