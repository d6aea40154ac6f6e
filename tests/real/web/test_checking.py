"""A review from its first doubt to its last, and typing what was missed."""

import io
import json

import pikepdf
import pytest
from PIL import Image

from ocrmill.app.examples import EXAMPLES
from tests.support.browser import at_a_doubt, choose, downloaded, hand_in, holding, opened, press, shown
from tests.support.containers import eml, pdf
from tests.support.documents import add_page, encoded, page_image, pdf_bytes, ruled_table, smudged_page, tiff_of
from tests.support.formats import rows_of, workbook

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]

REPORT = "report.png", (EXAMPLES / "report.png").read_bytes()
BLURRED = page_image("Invoice 48213 of Rhys Wojcik").resize((130, 65), Image.BILINEAR).resize((800, 400))
DOUBTFUL = "doubtful.tif", tiff_of([page_image(), smudged_page(), page_image(), smudged_page().rotate(90, expand=True)])


@pytest.mark.parametrize("keep", ["never", "always"])
def test_a_review_ends_by_the_keyboard_alone_and_can_be_undone(page, keep):
    hand_in(page, DOUBTFUL, keep), shown(page, "2 doubts on 2 of 4 pages")
    page.get_by_role("group", name="Text").press("n")
    assert at_a_doubt(page, "Doubt 1 of 2") == "Doubt 1 of 2: Some writing could not be read."
    page.keyboard.type("Thirty sacks"), page.keyboard.press("Enter")
    at_a_doubt(page, "Doubt 1 of 1"), shown(page, "Page 4 · low confidence")
    box, frame = (page.locator(name).bounding_box() for name in ("rect.doubt.current", ".frame"))
    middle = (box["y"] + box["height"] / 2 - frame["y"]) / frame["height"]
    assert middle == pytest.approx(252 / 560, abs=0.05)  # The turned page is shown upright.
    crop = page.locator(".crop rect.around").bounding_box()
    assert crop["width"] > crop["height"] > 30
    page.keyboard.press("Enter"), shown(page, "No doubts, 2 pages checked")
    page.keyboard.press("Control+z"), at_a_doubt(page, "Doubt 1 of 1")
    page.keyboard.press("Enter"), shown(page, "No doubts, 2 pages checked")
    if keep == "always":
        page.reload(), shown(page, "No doubts, 2 pages checked")
    markdown = downloaded(page, "md")[1].decode()
    assert "Thirty sacks" in markdown and "low_confidence" not in markdown
    assert [each.get("checked") for each in json.loads(downloaded(page, "json")[1])["pages"]] == [None, True] * 2
    press(page, "Checked ✓ Undo"), shown(page, "1 doubt on 1 of 4 pages, 1 page checked")


def test_words_of_ok_pages_and_failed_files_are_doubts_and_the_list_of_files_tells(page, http):
    files = [("file", ("clean.png", encoded(page_image()))), ("file", ("blurred.png", encoded(BLURRED)))]
    job = http.post("/jobs", files=[*files, ("file", ("notes.txt", b"words"))]).headers["Location"]
    http.get(f"{job}/pages")
    words = [doubt for doubt in http.get(f"{job}/files/1/pages/1").json()["review"] if doubt["kind"] == "word"]
    count = http.get(job).json()["doubts_left"]
    page.goto(f"{http.url}/#{job[1:]}"), shown(page, f"{count} doubts on 2 of 3 pages")
    options = page.get_by_label("File", exact=True).locator("option")
    assert options.all_inner_texts()[::2] == ["clean.png", "(failed, 1 doubt) notes.txt"] and words
    press(page, "Next doubt")
    reasons, place = [], page.get_by_role("button", name="Next doubt").bounding_box()
    for left in range(count, 0, -1):
        reasons.append(at_a_doubt(page, f"Doubt 1 of {left}"))
        assert page.get_by_role("button", name="Next doubt").bounding_box() == place
        if page.get_by_label("Text at this doubt").input_value() == words[0]["text"]:
            page.keyboard.type("Zebra"), page.keyboard.press("F2")
            assert page.get_by_label("Text at this doubt").input_value().startswith("Invoice")
        page.keyboard.press("Enter")
    shown(page, "No doubts, 2 pages checked")
    assert (
        reasons[-1].endswith("This kind of file cannot be read.") and "--" not in page.locator(".viewer").inner_text()
    )
    assert options.all_inner_texts()[1:] == ["(checked) blurred.png", "(failed, checked) notes.txt"]
    assert "Zebra" in http.get(f"{job}/files/1/pages/1").json()["text"]


def test_another_persons_check_shows_without_a_reload(page, browser, http):
    hand_in(page, DOUBTFUL, "always"), shown(page, "2 doubts on 2 of 4 pages")
    with opened(browser, http.url) as other:
        other.goto(page.url), press(other, "Next doubt"), at_a_doubt(other, "Doubt 1 of 2")
        other.keyboard.press("Enter"), shown(page, "1 doubt on 1 of 4 pages, 1 page checked")


@pytest.mark.parametrize("keep", ["never", "always"])
def test_missed_text_is_typed_in_a_cell_under_a_line_and_where_the_pointer_drags(page, keep):
    document = pikepdf.new()
    add_page(document, ruled_table([["Grain", "Tons", "Price"], ["Rye", "", "210"], ["Oats", "7", "190"]]))
    hand_in(page, ("table.pdf", pdf_bytes(document)), keep)
    page.locator("tr", has_text="Rye").locator(".part").nth(1).click()
    page.keyboard.type("44"), page.keyboard.press("Enter"), page.locator(".part.corrected", has_text="44").wait_for()
    page.locator(".frame").scroll_into_view_if_needed()
    frame = page.locator(".frame").bounding_box()
    page.mouse.move(frame["x"] + 60, top := max(frame["y"], 0) + 330), page.mouse.down()
    page.mouse.move(frame["x"] + 260, top + 20, steps=3), page.mouse.up()
    page.get_by_label("Added text").fill("Paid in full"), page.keyboard.press("Enter")
    page.locator(".part", has_text="Paid in full").click(), press(page, "Add a line below")
    page.get_by_label("Added text").fill("with thanks"), page.keyboard.press("Enter")
    page.locator(".part.corrected", has_text="with thanks").wait_for()
    assert downloaded(page, "txt")[1].endswith(b"Rye\t44\t210\nOats\t7\t190\n\nPaid in full\nwith thanks\n")
    assert rows_of(workbook(downloaded(page, "xlsx")[1]).active)[1] == ["Rye", 44, 210]
    (result,) = json.loads(downloaded(page, "json")[1])["pages"]
    assert result["blocks"][-1]["bbox"][0] / result["width"] == pytest.approx(60 / frame["width"], abs=0.01)


@pytest.mark.parametrize("keep", ["never", "always"])
def test_a_page_where_nothing_was_read_is_typed(page, keep):
    hand_in(page, ("blank.png", encoded(Image.new("L", (800, 1000), 255))), keep), shown(page, "This page is blank")
    press(page, "Add text"), page.keyboard.type("In pencil"), page.keyboard.press("Enter")
    page.locator(".part.corrected", has_text="In pencil").wait_for()
    assert (
        b"pencil" in downloaded(page, "hocr")[1]
        and len(pikepdf.open(io.BytesIO(downloaded(page, "pdf")[1])).pages) == 1
    )


@pytest.mark.parametrize("keep", ["never", "always"])
def test_a_page_links_to_its_explanation(page, keep):
    hand_in(page, REPORT, keep)
    with page.expect_popup() as popup:
        press(page, "Why was it read so?")
    popup.value.get_by_role("heading", name="report.png").wait_for()
    assert "Harvest Report" in popup.value.content() and popup.value.evaluate("document.styleSheets.length") == 1


def test_parts_are_listed_and_each_option_has_its_help(page):
    choose(page, ("mail.eml", eml("", {"first.pdf": pdf("The first"), "second.pdf": pdf("The second")})))
    shown(page, "3 pages read")
    page.get_by_label("Part of the file").select_option(label="second.pdf"), shown(page, "The second")
    unexplained = """[...document.querySelectorAll('#options :is(input, select), .downloads :is(input, select)')]
        .filter((each) => !document.getElementById(each.getAttribute('aria-describedby'))?.innerText).length"""
    for format in ("txt", "md", "json", "xlsx", "hocr", "alto", "pdf", "chunks"):
        page.get_by_role("combobox", name="Format").select_option(format)
        assert page.evaluate(unexplained) == 0


def test_haste_accepts_nothing_unseen_and_loses_nothing_typed(page):
    hand_in(page, ("blurred.tif", tiff_of([BLURRED] * 3)), "always")
    field, count = page.get_by_label("Text at this doubt"), page.locator(".tools strong")
    shown(page, "on 3 of 3 pages"), press(page, "Next doubt")
    total = int(count.inner_text().split()[0])
    at_a_doubt(page, f"Doubt 1 of {total}")
    word = field.input_value()
    page.keyboard.type("Wojcik"), page.keyboard.press("Enter")
    at_a_doubt(page, f"Doubt 1 of {total - 1}")
    page.keyboard.press("Control+z"), at_a_doubt(page, f"Doubt 1 of {total}")
    assert field.input_value() == word and not page.locator(".part.corrected").count()

    with holding(page, "**/pages/1"):
        page.keyboard.press("Enter"), shown(page, "Saving…"), page.keyboard.press("Enter"), page.keyboard.type("Ahead")
    at_a_doubt(page, f"Doubt 1 of {total - 1}")
    assert field.input_value() == "Ahead" and count.inner_text().startswith(f"{total - 1} doubts")
    page.agrees = False
    press(page, "Mark as checked"), page.get_by_label("Search the text").fill("Invoice"), page.keyboard.press("Enter")
    assert field.input_value() == "Ahead" and len(page.asked) >= 2
