"""The page's main flows in Firefox. Playwright drives only its own build of it, so these use Selenium."""

import shutil

import pytest
from messages import BAD, GOOD
from serving import wait_until

webdriver = pytest.importorskip("selenium.webdriver", reason="needs the selenium package")


@pytest.fixture
def firefox(server, tmp_path):
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (binary and shutil.which("geckodriver")):
        pytest.skip("needs Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as driver:
        driver.get(server.address)
        yield driver


def find(firefox, selector):
    wait_until(lambda: firefox.find_elements("css selector", selector))
    return firefox.find_element("css selector", selector)


def texts(firefox, selector):
    wait_until(lambda: not firefox.find_elements("css selector", ".waiting"))
    return [element.text for element in firefox.find_elements("css selector", selector)]


def test_pasting_uploading_choosing_saving_and_growing(firefox, tmp_path):
    find(firefox, "#links").send_keys(f"Dear Sir,\nplease see {GOOD}<{BAD}> today.\nBest wishes")
    find(firefox, "#check-view .primary").click()
    assert texts(firefox, ".badge") == ["Low-risk", "Phishing"]

    (tmp_path / "log.csv").write_text(f"user,a,b\nZoë,{GOOD},{BAD}\n", "utf-8")
    find(firefox, "#check-view [type=file]").send_keys(str(tmp_path / "log.csv"))
    assert texts(firefox, ".place") == ["line 2, column a", "line 2, column b"]
    find(firefox, "#check-view summary").click()
    find(firefox, "[name=column] [value=b]").click()
    find(firefox, "#check-view [name=skip]").send_keys("-1")
    find(firefox, "#check-view summary").click()
    find(firefox, "#check-view .primary").click()
    assert "“Lines to skip”" in find(firefox, "[role=alert]").text
    find(firefox, "#check-view [name=skip]").clear()
    find(firefox, "#check-view .primary").click()
    assert texts(firefox, ".badge") == ["Phishing"]

    find(firefox, "[href='#api']").click()
    firefox.switch_to.frame(find(firefox, "iframe"))
    find(firefox, '[data-path="/api/check"]')
    firefox.switch_to.default_content()
    firefox.back()
    wait_until(find(firefox, ".badge").is_displayed)
    find(firefox, ".heading button").click()
    saved = tmp_path / "log-checked.csv"
    wait_until(lambda: saved.exists() and saved.stat().st_size)
    assert saved.read_text("utf-8").startswith("\ufeffuser,a,b,verdict,probability,reasons\nZoë,")

    find(firefox, "[href='#grow']").click()
    find(firefox, "#grow-view:not([hidden]) [name=shipped]").click()
    assert "HTTPS" in find(firefox, ".pt-details").text
