"""Take the README's picture of the web page. Needs Chromium and the test extra."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from conftest import QUIET  # noqa: E402
from serving import serving  # noqa: E402

with serving() as server, sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET, "--disable-lcd-text"])
    page = browser.new_page(viewport={"width": 1000, "height": 800}, color_scheme="light")
    page.goto(server.address)
    page.get_by_role("button", name="Try some examples").click()
    page.wait_for_selector(".verdict")
    page.mouse.move(0, 0)
    page.screenshot(path=ROOT / "docs/images/page.png", full_page=True)
