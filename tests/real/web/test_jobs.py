import io
import signal
import zipfile

import pikepdf
import pytest

from tests.support.browser import choose, downloaded, opened, press, shown
from tests.support.documents import numbered_pdf, pdf_bytes, text_pdf
from tests.support.running import free_port, server_process

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_long_document_outlasts_a_reload_a_closed_tab_and_a_killed_server(browser, tmp_path):
    port, flags = free_port(), ("--workers", 1, "--text-layer", "never", "--retention-hours", 72)
    with server_process(tmp_path, *flags, port=port) as http:
        with opened(browser, http.url) as page:
            shown(page, "until 3 days after it ends")
            choose(page, ("long.pdf", numbered_pdf(40)))
            page.wait_for_url("**/#jobs/*/1/1")
            page.reload(), shown(page, "of 40 pages, about"), shown(page, "not read yet")
            address = page.url
        with opened(browser, http.url) as page:
            page.goto(address), shown(page, "This is page 1")
            http.process.send_signal(signal.SIGKILL)
            shown(page, "The server cannot be reached")
            with server_process(tmp_path, *flags, port=port):
                page.get_by_text("40 pages, done").wait_for(timeout=120_000)
                shown(page, "kept until"), shown(page, "of 40")
                assert not page.get_by_role("alert").count() and downloaded(page, "txt")[1].count(b"This is page") == 40


def test_the_list_has_the_apis_jobs_to_open_unlock_download_and_delete(page, http):
    locked = pdf_bytes(text_pdf(["A secret", "Another"]), encryption=pikepdf.Encryption(user="pw", owner="x"))
    job = http.post(
        "/jobs", files=[("file", (f"{MARKUP}.pdf", numbered_pdf(2))), ("file", ("locked.pdf", locked))]
    ).json()
    page.get_by_role("link", name="Jobs").click()
    shown(page, "3 pages, done"), shown(page, "1 failed")
    assert zipfile.ZipFile(io.BytesIO(downloaded(page, "txt")[1])).namelist()[1] == "locked.pdf.error"
    shown(page, "Some files gave no such result")
    press(page, "Retry failed pages"), shown(page, "This file is locked")

    page.get_by_role("link", name=f"{MARKUP}.pdf and 1 more file").click()
    shown(page, "1 doubt on 1 of 3 pages"), press(page, "Next doubt")
    page.wait_for_url(f"**/#jobs/{job['id']}/2/1")
    page.locator(".page").get_by_label("Password").fill("pw"), page.keyboard.press("Enter")
    shown(page, "4 pages, done"), shown(page, "A secret"), shown(page, "No doubts")
    page.locator(".frame image[href]").wait_for()
    page.reload()  # Now nobody has the password, which the picture needs.
    page.locator(".sheet").get_by_label("Password").fill("pw"), page.keyboard.press("Enter")
    page.locator(".frame image[href]").wait_for()

    page.get_by_text("Read with other options").click()
    page.locator("#job-view").get_by_label("Pages", exact=True).fill("2")
    press(page, "Read again"), shown(page, "1 page read"), shown(page, "Another")

    page.get_by_role("link", name="Jobs").click()
    shown(page, f"Job {job['id']}")
    page.get_by_label("Search the jobs").fill("absent"), shown(page, "No job has that")
    page.get_by_label("Search the jobs").fill("LOCKED"), shown(page, "and 1 more file")
    page.get_by_label("Search the jobs").fill("")
    press(page, "Delete"), shown(page, "There are no jobs")
    assert "all 2 files" in page.asked[0] and http.get("/jobs").json()["jobs"] == []
    page.goto(f"{http.url}/#jobs/{job['id']}"), shown(page, "There is no such job")
    assert not page.get_by_text("kept until").is_visible()


def test_thousands_of_pages_keep_the_page_small_and_the_actions_in_reach(page, http):
    job = http.post("/jobs", files={"file": ("long.pdf", numbered_pdf(2000, (200, 600)))}).json()
    http.get(f"/jobs/{job['id']}/pages?blocks=false")
    page.goto(f"{http.url}/#jobs/{job['id']}/1/1500")
    shown(page, "This is page 1500"), shown(page, "of 2000")
    assert page.evaluate("document.querySelectorAll('#job-view *').length") < 200
    page.mouse.wheel(0, 900)
    page.wait_for_function("() => scrollY > 800")
    assert 0 <= page.get_by_role("button", name="Download").bounding_box()["y"] < 100

    page.get_by_label("Page number").fill("7"), page.keyboard.press("Enter"), shown(page, "This is page 7")
    page.get_by_role("group", name="Text").press("ArrowRight"), shown(page, "This is page 8")
    for _ in range(20):
        page.keyboard.press("ArrowRight")
    shown(page, "This is page 28")
    page.goto(f"{http.url}/#jobs/{job['id']}/1/40"), shown(page, "This is page 40")
    page.get_by_label("Search the text").fill("page 199"), shown(page, "1 of 11")
    page.keyboard.press("Shift+Enter"), shown(page, "This is page 1999"), shown(page, "11 of 11")
    assert page.locator("rect.hit.current").count() == 2
