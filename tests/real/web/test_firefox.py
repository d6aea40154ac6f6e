import shutil

import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.browser import correct, firefox, opened, press, shown
from tests.support.documents import page_image, smudged_page, tiff_of

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]

NO_EMULATION = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")


def test_one_pass_through_every_view(needs, http, saved):
    needs(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox"), needs.package("playwright")
    with firefox() as browser, opened(browser, http.url, **NO_EMULATION) as page:
        page.set_input_files("#files", EXAMPLES / "report.png")
        shown(page, "1 page read")
        page.get_by_label("Search the text").fill("barley"), shown(page, "1 of 2")
        assert page.locator("rect.hit").count() == 2

        page.locator("#options").get_by_label("As a job").select_option("always")
        page.set_input_files("#files", saved(tiff_of([page_image(), smudged_page()]), "two.tif"))
        shown(page, "2 pages, done"), shown(page, "1 of 2 pages needs a look")
        correct(page, "twelve tons", "Corrected in Firefox")
        press(page, "Next doubt"), shown(page, "Page 2 · low confidence")
        assert page.locator("rect.doubt.current").bounding_box()["width"] > 100
        with page.expect_response("**/result?*") as result:
            press(page, "Download")
        assert "Corrected in Firefox" in http.get(result.value.url).text

        page.get_by_role("link", name="Jobs").click(), shown(page, "1 page corrected")
        page.get_by_role("link", name="Batcher").click()
        page.get_by_role("button", name="report.png").click(), shown(page, "Recognising them")
