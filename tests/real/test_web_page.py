"""The web page in a real Chromium."""

import shutil
from contextlib import contextmanager

import pypdfium2 as pdfium
import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.browser import chromium
from tests.support.documents import encoded, pdf_bytes, tagged_image, text_pdf
from tests.support.running import server_process, simulated_vllm_process

pytestmark = pytest.mark.real

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser(needs):
    needs(shutil.which("chromium"), "chromium"), needs.package("playwright")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def http(jaeger, tmp_path_factory):
    with server_process(
        tmp_path_factory.mktemp("data"), "--api-key", "k", "--jaeger-url", jaeger.url, env=jaeger.env
    ) as client:
        yield client


@contextmanager
def opened(browser, url):
    page, problems = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    page.on("request", lambda request: request.url.startswith((url, "data:", "blob:")) or problems.append(request.url))
    page.goto(url)
    page.get_by_label("API key").fill("k")
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def page(browser, http):
    with opened(browser, http.url) as page:
        yield page


def choose(page, name, content):
    page.set_input_files("#files", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def test_upload_boxes_text_copy_download_and_trace(page, jaeger):
    choose(page, "report.png", (EXAMPLES / "report.png").read_bytes())
    page.get_by_text("1 page read").wait_for()
    assert page.locator("polygon").count() == page.locator(".block").count() == 5
    assert page.locator(".block tr").nth(2).inner_text().split() == ["Barley", "9", "75", "215.50"]
    page.locator("polygon").first.hover()
    assert page.locator(".block.lit").inner_text() == "Harvest Report"
    page.get_by_label("Format").select_option("md")
    page.get_by_role("button", name="Copy").press("Enter")
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()").startswith("# Harvest Report")
    page.get_by_label("Format").select_option("pdf")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "report.png.pdf"
    assert "Barley" in pdfium.PdfDocument(download.value.path())[0].get_textpage().get_text_range()
    assert page.get_by_role("link", name="Trace").get_attribute("href").startswith(f"{jaeger.url}/trace/")

    page.get_by_role("link", name="Batcher").click()
    page.locator("#timeline rect").first.wait_for()
    assert "idle" in page.locator("#bottleneck").inner_text()


def test_markup_in_a_name_or_on_a_page_shows_as_text_and_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    choose(page, f"{MARKUP}.pdf", pdf_bytes(text_pdf([MARKUP])))
    page.get_by_text("1 page read").wait_for()
    assert (page.locator("h2").inner_text(), page.locator(".block").inner_text()) == (f"{MARKUP}.pdf", MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_errors_are_shown_in_words(page):
    choose(page, "notes.txt", b"words")
    page.get_by_text("not an image or a PDF").wait_for()
    page.get_by_label("API key").fill("wrong")
    choose(page, "notes.txt", b"words")
    page.get_by_text("needs a valid API key").wait_for()


def test_math_is_rendered(browser, tmp_path):
    answer = "<formula>\\frac { a } { b } \\text{<img src=x onerror=alert(1)>}</formula>"
    with (
        simulated_vllm_process("--answer", answer) as (url, _),
        server_process(tmp_path, "--vllm-url", url) as http,
        opened(browser, http.url) as page,
    ):
        choose(page, "formula.png", encoded(tagged_image(1)))
        page.locator(".block math mfrac").wait_for()
        assert page.locator(".block img").count() == 0
