"""Nothing that was read or typed is lost or misreported, whatever goes wrong."""

import io
import json

import pikepdf
import pytest
from PIL import Image

from ocrmill.app.examples import EXAMPLES
from tests.support.browser import choose, downloaded, hand_in, press, shown
from tests.support.containers import eml, pdf, unzipped
from tests.support.documents import numbered_pdf, pdf_bytes, text_pdf

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]

REPORT = "report.png", (EXAMPLES / "report.png").read_bytes()


def locked(password, *texts):
    return pdf_bytes(text_pdf(list(texts)), encryption=pikepdf.Encryption(user=password, owner="x"))


def submit(http, files, **fields):
    job = http.post("/jobs", files=[("file", file) for file in files.items()], data=fields).headers["Location"]
    http.get(f"{job}/pages")
    return f"{http.url}/#{job[1:]}"


def unlock(page, place, password):
    page.locator(place).get_by_label("Password").fill(password), page.keyboard.press("Enter")


def test_trying_again_stores_the_text_as_it_is_now_and_a_double_click_edits(page):
    hand_in(page, ("two.pdf", numbered_pdf(2)), "always")
    page.locator(".part").first.dblclick(), page.keyboard.type("np")
    assert "np" in page.get_by_label("Corrected text").input_value()
    page.route("**/pages/1", lambda route: route.abort(), times=1)
    page.get_by_label("Corrected text").fill("Earlier"), page.keyboard.press("Enter"), shown(page, "cannot be reached")
    page.get_by_label("Corrected text").fill("Later"), press(page, "Try again")
    page.locator(".part.corrected", has_text="Later").wait_for()


def test_a_save_that_hangs_says_so_and_one_that_was_stored_after_all_is_no_conflict(page):
    hand_in(page, REPORT, "always")
    page.route("**/pages/1", lambda route: route.fetch(), times=1)
    page.locator(".part").first.click(), page.get_by_label("Corrected text").fill("Slow"), page.keyboard.press("Enter")
    shown(page, "Saving…"), shown(page, "The server does not answer"), press(page, "Try again")
    page.locator(".part.corrected", has_text="Slow").wait_for()
    assert not page.locator(".editor").count()


def test_a_failed_reading_keeps_the_good_one_and_a_moved_file_is_named(page, saved):
    page.set_input_files("#files", path := saved(numbered_pdf(1), "mine.pdf")), shown(page, "1 page read")
    page.get_by_text("Read with other options").click()
    page.locator(".again").get_by_label("Pages", exact=True).fill("7"), press(page, "Read again")
    shown(page, "This is the earlier result"), shown(page, "This is page 1")
    path.rename(path.with_name("moved.pdf"))
    page.locator(".again").get_by_label("Pages", exact=True).fill("1"), press(page, "Read again")
    shown(page, "mine.pdf was moved, changed or deleted")
    assert downloaded(page, "txt")[1] == b"This is page 1\n"


def test_a_reload_asks_until_a_finished_upload_is_downloaded(page):
    hand_in(page, REPORT, "never"), page.locator("h2").click()
    page.agrees = False
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    downloaded(page, "txt"), page.reload()
    assert page.asked == ["beforeunload"] and not page.locator(".document").count()


def test_a_failed_page_is_counted_and_told_of_in_the_download(page):
    choose(page, ("mail.eml", eml("", {"good.pdf": pdf("Whole"), "half.pdf": b"%PDF-1.4 cut off"})))
    shown(page, "2 pages read, 1 failed")
    result = json.loads(downloaded(page, "json")[1])
    shown(page, "Some pages could not be read")
    assert (result["status"], result["page_count"]) == ("partial", 3)


def test_a_swapped_pair_gives_a_pdf_of_the_sharper_picture(page):
    press(page, "Give an image pair")
    page.get_by_label("Low resolution").set_input_files(EXAMPLES / "report.png")
    page.get_by_label("High resolution").set_input_files(EXAMPLES / "report-lowres.png")
    press(page, "Read the pair"), shown(page, "1 page read")
    with pikepdf.open(io.BytesIO(downloaded(page, "pdf")[1])) as copy:
        assert [int(image.Width) for image in copy.pages[0].Resources.XObject.values()] == [
            Image.open(EXAMPLES / "report.png").width
        ]


def test_a_retry_asks_for_each_password_and_a_zip_of_pdfs_has_every_file(page, http):
    files = {"open.pdf": numbered_pdf(1), "damaged.pdf": b"%PDF-1.4 cut off"}
    page.goto(submit(http, files | {"a.pdf": locked("one, two", "First"), "b.pdf": locked("three", "Second")}))
    shown(page, "3 failed"), press(page, "Retry failed pages")
    for name, password in (("a.pdf", "one, two"), ("b.pdf", "three")):
        shown(page, f"{name} is locked"), unlock(page, "header", password)
    shown(page, "will fail again"), shown(page, "4 pages, done"), shown(page, "1 doubt on 1 of 4 pages")
    names = ["open.pdf.pdf", "damaged.pdf.error", "a.pdf.pdf", "b.pdf.pdf"]
    assert list(unzipped(downloaded(page, "pdf")[1])) == names

    page.reload(), shown(page, "1 doubt on 1 of 4 pages")
    page.get_by_role("combobox", name="Format").select_option("pdf"), press(page, "Download")
    with page.expect_response("**/result?*"):
        unlock(page, ".downloads", "three")
    with page.expect_download() as download:
        unlock(page, ".downloads", "one, two")
    assert list(unzipped(download.value.path().read_bytes())) == names


def test_after_an_unlock_no_failed_page_and_no_doubt_lingers(page, http):
    page.goto(
        submit(http, {"open.pdf": numbered_pdf(3), "shut.pdf": locked("pw", "A", "Second", "Third")}, pages="2-3")
    )
    press(page, "Next doubt"), shown(page, "Doubt 1 of 1: This file is locked")
    unlock(page, ".page", "pw"), shown(page, "4 pages, done"), shown(page, "No doubts"), shown(page, "Second")
    assert "undefined" not in page.locator(".viewer").inner_text() and not page.locator(".checker").is_visible()
    assert page.get_by_label("File", exact=True).locator("option").all_inner_texts() == ["open.pdf", "shut.pdf"]


@pytest.mark.parametrize("field", ["Key for this server", "API key"])
def test_the_right_key_serves_every_waiting_card(page, field):
    page.get_by_label("API key", exact=True).fill("")
    choose(page, *((f"{name}.pdf", numbered_pdf(1)) for name in "abc"))
    page.locator("#documents").get_by_label("Key for this server").nth(2).wait_for()
    page.get_by_label(field, exact=True).first.fill("k"), page.keyboard.press("Enter")
    page.get_by_text("1 page read").nth(2).wait_for()


def test_without_the_key_no_job_stays_on_the_screen(page, http):
    job = submit(http, {"private.pdf": numbered_pdf(1)})
    for address in (job, f"{http.url}/#jobs"):
        page.get_by_label("API key", exact=True).fill("k"), page.goto(address), shown(page, "private.pdf")
        page.get_by_label("API key", exact=True).fill(""), shown(page, "needs an API key")
        assert "private.pdf" not in page.locator("main").inner_text()
