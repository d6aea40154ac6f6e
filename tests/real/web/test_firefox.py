"""Playwright drives only its own build of Firefox, so the system's is driven by Selenium."""

import shutil

import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.documents import page_image, smudged_page, tiff_of
from tests.support.running import wait_for

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]

ENTER = "\ue007"  # This is WebDriver's code for the key.
FIND = """const [selector, text] = arguments;
const shown = [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
return shown.find((each) => each.textContent.includes(text))"""


@pytest.fixture
def firefox(needs, tmp_path, monkeypatch):
    needs.package("selenium")
    from selenium import webdriver

    monkeypatch.setenv("SE_OFFLINE", "true"), monkeypatch.setenv("SE_AVOID_STATS", "true")
    options = webdriver.FirefoxOptions()
    options.binary_location = needs(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    options.add_argument("-headless")
    options.preferences.update({"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)})
    options.preferences.update(
        {"datareporting.policy.dataSubmissionEnabled": False, "toolkit.telemetry.enabled": False}
    )
    with webdriver.Firefox(options, webdriver.FirefoxService(needs.variable("TEST_GECKODRIVER"))) as driver:
        driver.set_window_size(1280, 1000)
        yield driver


def test_one_pass_through_every_view(firefox, http, saved, tmp_path):
    def find(selector, text=""):
        return wait_for(lambda: firefox.execute_script(FIND, selector, text))

    firefox.get(http.url)
    find("#options select"), find("#key").send_keys("k")
    find("#files").send_keys(str(EXAMPLES / "report.png"))
    find("header", "1 page read"), find("[type=search]").send_keys("barley"), find("small", "1 of 2")
    assert find("rect.hit.current").rect["width"] > 20 and find("th", "Grain")

    find("[name=keep]").send_keys("always")
    find("#files").send_keys(str(saved(tiff_of([page_image(), smudged_page()]), "two.tif")))
    find("header", "2 pages, done"), find("strong", "1 doubt on 1 of 2 pages"), find(".part", "twelve tons").click()
    find(".editor textarea").send_keys("in Firefox ", ENTER), find(".part.corrected", "in Firefox")
    find("button", "Next doubt").click(), find("small", "Page 2 · low confidence")
    assert find("rect.doubt.current").rect["width"] > 100
    find(".checker[aria-busy=false] textarea").send_keys("Thirty sacks", ENTER)
    find("strong", "No doubts, 1 page checked")
    find("button", "Download").click()
    wait_for(lambda: (tmp_path / "two.tif.txt").exists() and "in Firefox" in (tmp_path / "two.tif.txt").read_text())

    find("nav a", "Jobs").click(), find("small", "2 pages corrected")
    find("nav a", "Batcher").click(), find("button", "report.png").click(), find("th", "Recognising them")
