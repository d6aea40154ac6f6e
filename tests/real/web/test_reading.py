import io
import json
import zipfile

import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image

from ocrmill.app.examples import EXAMPLES
from tests.support.barcodes import separator_sheet
from tests.support.browser import choose, downloaded, holding, opened, press, shown
from tests.support.containers import eml, pdf, unzipped
from tests.support.documents import (
    add_page,
    encoded,
    numbered_pdf,
    page_image,
    pdf_bytes,
    scan_pdf,
    show_text,
    signed,
    tagged_image,
    text_pdf,
)
from tests.support.running import server_process, simulated_vllm_process

pytestmark = pytest.mark.real

MARKUP = "<img src=x onerror=alert(1)>"
REPORT = "report.png", (EXAMPLES / "report.png").read_bytes()


def locked(texts):
    return pdf_bytes(text_pdf(texts), encryption=pikepdf.Encryption(user="sésame", owner="x"))


def test_a_pair_is_read_shown_searched_copied_and_downloaded(page):
    press(page, "Give an image pair")
    page.get_by_label("Low resolution").set_input_files(EXAMPLES / "report-lowres.png")
    page.get_by_label("High resolution").set_input_files(EXAMPLES / "report.png")
    press(page, "Read the pair")
    shown(page, "1 page read"), shown(page, "No doubts")
    assert json.loads(downloaded(page, "json")[1])["pages"][0]["width"] == Image.open(EXAMPLES / "report.png").width
    assert page.get_by_role("heading", level=3).inner_text() == "Harvest Report"
    assert page.get_by_role("columnheader").all_inner_texts() == ["Grain", "Farms", "Tons", "Price"]
    page.locator(".outlines polygon").first.hover()
    assert page.locator(".part.lit").inner_text() == "Harvest Report"

    page.get_by_label("Search the text").fill("THOUGH barléy")
    shown(page, "1 of 1")
    assert page.locator("mark.hit").all_inner_texts() == ["though", "barley"] and page.locator("rect.hit").count() == 2

    page.get_by_label("Format").select_option("md")
    press(page, "Copy"), shown(page, "Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith("# Harvest Report")
    page.get_by_label("Format").select_option("pdf")
    page.get_by_label("PDF/A").check()
    with page.expect_download() as download:
        press(page, "Download")
    content = download.value.path().read_bytes()
    assert b"pdfaid" in content and "Barley" in pdfium.PdfDocument(content)[0].get_textpage().get_text_range()


def test_a_dropped_folder_becomes_one_job_with_its_paths(page, saved, tmp_path):
    for number in range(1, 121):  # A browser lists a hundred at a time.
        saved(numbered_pdf(1), f"box/sub/{number}.pdf")
    saved(b"words", "box/notes.txt"), saved(b"litter", "box/._1.pdf")
    protocol, data = (
        page.context.new_cdp_session(page),
        {"items": [], "files": [str(tmp_path / "box")], "dragOperationsMask": 1},
    )
    for step in ("dragEnter", "dragOver", "drop"):
        protocol.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 150, "data": data})
    shown(page, "120 pages, done")
    names = zipfile.ZipFile(io.BytesIO(downloaded(page, "txt")[1])).namelist()
    assert names == [f"box/sub/{number}.pdf.txt" for number in range(1, 121)]
    page.get_by_role("link", name="Read").click()
    shown(page, "Left out 1 file")


def test_options_are_sent_and_a_range_applies_once_and_a_file_is_read_again(page):
    options = page.locator("#options")
    options.get_by_label("Pages").fill("2"), options.get_by_label("Languages").fill("en")
    options.get_by_label("Check a model").select_option("full")
    choose(page, ("a.pdf", numbered_pdf(3)))
    shown(page, "This is page 2"), shown(page, "Pages: 2 · Languages: en · Check a model: in full")
    assert options.get_by_label("Pages").input_value() == ""
    page.get_by_text("Read with other options").click()
    again = page.locator(".again")
    again.get_by_label("Pages").fill("3"), again.get_by_label("A PDF's own text").select_option("never")
    press(page, "Read again")
    shown(page, "Page 3 · ok · embedded")
    page.get_by_text("Read with other options").click()
    again.get_by_label("Languages").fill("nonsense")
    press(page, "Read again")
    assert "lang" in page.get_by_role("alert").inner_text()


def test_a_key_and_a_password_are_mended_in_place_and_the_password_serves_one_file(page):
    page.get_by_label("API key", exact=True).fill("")
    choose(page, ("a.pdf", locked(["The first secret"])))
    for label, secret, answer in [
        ("Key for this server", "wrong", "This API key is wrong"),
        ("Key for this server", "k", "This file is locked."),
        ("Password", "wrong", "that password is wrong"),
        ("Password", "sésame", "The first secret"),
    ]:
        page.get_by_label(label).fill(secret), page.keyboard.press("Enter"), shown(page, answer)
    assert downloaded(page, "pdf")[0] == "a.pdf.pdf"
    choose(page, ("b.pdf", locked(["The second secret"])), ("notes.txt", b"words"))
    shown(page, "This file is locked."), shown(page, "not an image")


def test_a_locked_attachment_is_unlocked_in_place_and_each_part_is_a_download(page):
    choose(page, ("mail.eml", eml("", {"open.pdf": pdf("In the open"), "shut.pdf": pdf("A secret", password="pw")})))
    shown(page, "2 pages read, 1 failed")
    press(page, "Next page"), shown(page, "part open.pdf")
    press(page, "Next page"), shown(page, "This file is locked.")
    page.get_by_label("Password").fill("pw"), page.keyboard.press("Enter")
    shown(page, "3 pages read"), shown(page, "The papers")
    page.get_by_label("A file for each part").check()
    parts = unzipped(downloaded(page, "txt")[1])
    assert list(parts.values())[1:] == [b"In the open\n", b"A secret\n"]


def test_a_stack_is_parted_at_its_separator_sheets(page):
    page.locator("#options").get_by_label("Separator").fill("PATCHT")
    rest = [separator_sheet(1), page_image("Second")]
    choose(page, ("stack.tif", encoded(page_image("First"), "TIFF", save_all=True, append_images=rest)))
    shown(page, "2 pages read")
    page.get_by_label("A file for each part").check()
    assert list(unzipped(downloaded(page, "txt")[1]).values()) == [b"First\n", b"Second\n"]


def test_a_busy_server_is_tried_again_or_sent_a_job(page):
    def refuse(seconds):
        error = {"error": {"code": "queue_full", "message": "128 pages are waiting."}}
        page.route(
            "**/ocr", lambda route: route.fulfill(status=429, headers={"Retry-After": seconds}, json=error), times=1
        )

    refuse("1"), choose(page, ("a.pdf", numbered_pdf(1))), shown(page, "1 page read")
    refuse("600"), choose(page, ("b.pdf", numbered_pdf(2))), shown(page, "Trying again in 600 s")
    press(page, "Send as a job"), shown(page, "2 pages, done")


def test_of_a_broken_stream_the_pages_that_came_are_saved_and_the_rest_is_read(page, http):
    content, stream = numbered_pdf(6), {"Accept": "application/x-ndjson"}
    lines = http.post("/ocr", files={"file": content}, data={"pages": "1,3-5", "preview": "true"}, headers=stream).text
    page.route("**/ocr", lambda route: route.fulfill(body="\n".join(lines.split("\n")[:2]) + '\n{"number": 4'), times=1)
    page.locator("#options").get_by_label("Pages").fill("1,3-5")
    choose(page, ("a.pdf", content))
    shown(page, "Stopped after 2 of 4 pages")
    assert downloaded(page, "txt") == ("a.pdf.to-page-3.txt", b"This is page 1\n\fThis is page 3\n")
    press(page, "Try again"), shown(page, "4 pages read")
    assert downloaded(page, "txt") == ("a.pdf.txt", b"\f".join(b"This is page %d\n" % n for n in (1, 3, 4, 5)))


def test_a_slow_download_shows_its_progress_and_a_lost_signature_is_told(page):
    choose(page, ("signed.pdf", pdf_bytes(signed(scan_pdf(page_image())))))
    shown(page, "1 page read")
    page.get_by_label("Format").select_option("pdf")
    with holding(page, "**/export"):
        press(page, "Download"), shown(page, "Preparing…")
        assert page.get_by_role("progressbar", name="Download").is_visible()
        press(page, "Cancel")
    downloaded(page, "pdf"), shown(page, "its copy has no signature")
    assert page.locator(".downloads progress + small").text_content().endswith(" MB")


def test_markup_stays_text_and_a_list_is_a_list_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    pdf = pikepdf.new()
    add_page(
        pdf,
        show_text(MARKUP)
        + "".join(show_text(f"• {grain}", y=650 - 18 * at) for at, grain in enumerate(["Rye", "Oats"])),
    )
    choose(page, (f"{MARKUP}.pdf", pdf_bytes(pdf)))
    shown(page, "1 page read")
    assert (page.locator("h2").inner_text(), page.locator(".block").first.inner_text()) == (f"{MARKUP}.pdf", MARKUP)
    assert page.get_by_role("listitem").all_inner_texts() == ["• Rye", "• Oats"]
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_math_is_rendered_in_an_upload_and_in_a_job(browser, tmp_path):
    answer = "<formula>\\frac { a } { b } \\text{<img src=x onerror=alert(1)>}</formula>"
    with (
        simulated_vllm_process("--answer", answer) as (url, _),
        server_process(tmp_path, "--vllm-url", url) as http,
        opened(browser, http.url) as page,
    ):
        for keep, view in (("never", "#read-view"), ("always", "#job-view")):
            page.locator("#options").get_by_label("As a job").select_option(keep)
            choose(page, ("formula.png", encoded(tagged_image(1))))
            page.locator(f"{view} .block math mfrac").wait_for()
        assert page.locator(".block img").count() == 0
