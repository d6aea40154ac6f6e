from pathlib import Path

import pikepdf
import pypdfium2 as pdfium
import pytest

from ocrmill.app.examples import EXAMPLES
from tests.support.browser import choose, correct, downloaded, hand_in, holding, opened, press, shown
from tests.support.containers import eml
from tests.support.documents import add_page, page_image, pdf_bytes, ruled_table, show_text, smudged_page, tiff_of
from tests.support.formats import rows_of, workbook

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]

REPORT = "report.png", (EXAMPLES / "report.png").read_bytes()
DOUBTFUL = "doubtful.tif", tiff_of([page_image(), smudged_page(), page_image(), smudged_page().rotate(90, expand=True)])


def test_unsure_words_are_marked(page):
    def with_an_unsure_word(route):
        result = route.fetch().json()
        result["blocks"][0]["lines"][0]["words"][1]["confidence"] = 0.5
        route.fulfill(json=result | {"unsure_words": 1})

    page.route("**/pages/1", with_an_unsure_word)
    hand_in(page, REPORT, "always")
    page.locator(".part").first.wait_for()
    assert page.locator("mark.unsure").all_inner_texts() == ["Report"]
    shown(page, "1 unsure word")


@pytest.mark.parametrize("keep", ["never", "always"])
def test_corrections_are_in_every_format(page, keep):
    hand_in(page, REPORT, keep)
    correct(page, "Harvest Report", "Autumn <b>Report"), correct(page, "Rye", "Spelt")
    if keep == "always":
        page.reload(), shown(page, "1 page corrected")
    for format in ("txt", "md", "json", "hocr", "alto", "chunks", "pdf"):
        content = downloaded(page, format)[1]
        text = pdfium.PdfDocument(content)[0].get_textpage().get_text_range() if format == "pdf" else content.decode()
        assert "Autumn" in text and "Spelt" in text, format
    name, content = downloaded(page, "xlsx")
    assert name.endswith(".xlsx") and "Spelt" in [row[0] for row in rows_of(workbook(content).active)]
    assert page.get_by_role("button", name="Copy", exact=True).first.is_disabled()
    page.locator(".part.corrected").first.click()
    press(page, "Put back what was read")
    page.get_by_role("heading", name="Harvest Report", exact=True).wait_for()


def test_no_correction_is_lost_without_a_warning(page):
    hand_in(page, DOUBTFUL, "never")
    page.agrees = False
    page.get_by_role("group", name="Text").press("ArrowDown"), page.keyboard.press("Enter")
    page.keyboard.type("Typed ")
    press(page, "Next page")
    page.route("**/correct", lambda route: route.abort(), times=1)
    press(page, "Save"), shown(page, "cannot be reached"), press(page, "Try again")
    shown(page, "only in this tab until you download")
    press(page, "Remove")
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert ["not saved" in page.asked[0], "will be lost" in page.asked[1], page.asked[2]] == [
        True,
        True,
        "beforeunload",
    ]
    assert b"Typed" in downloaded(page, "txt")[1]
    press(page, "Remove")
    assert len(page.asked) == 3 and not page.locator(".document").count()


def test_a_correction_that_is_typed_or_made_during_a_download_is_not_taken_for_saved(page):
    hand_in(page, REPORT, "never")
    page.locator(".part").first.click(), page.get_by_label("Corrected text").fill("Still being typed")
    assert b"Still being typed" in downloaded(page, "txt")[1]
    with page.expect_download(), holding(page, "**/export"):
        press(page, "Download"), correct(page, "Rye", "Spelt")
    shown(page, "only in this tab until you download")


def test_the_next_line_opens_once_the_one_before_is_saved(page):
    hand_in(page, REPORT, "always")
    page.locator(".part").first.click(), page.get_by_label("Corrected text").fill("First")
    with holding(page, "**/pages/1"):
        page.keyboard.press("Enter"), shown(page, "Saving…"), page.locator(".part", has_text="Rye").click()
    page.locator(".part.corrected").wait_for()
    assert page.get_by_label("Corrected text").input_value() == "Rye" and page.asked == []


def test_two_people_do_not_overwrite_each_other_unawares(page, browser, http):
    hand_in(page, REPORT, "always")
    page.locator(".part").first.click()
    with opened(browser, http.url) as other:
        other.goto(page.url), correct(other, "Harvest Report", "Theirs")
    page.get_by_label("Corrected text").fill("Mine")
    press(page, "Save"), shown(page, "changed this to “Theirs”"), press(page, "Save")
    page.locator(".part.corrected", has_text="Mine").wait_for()


def test_the_text_is_one_stop_for_the_keyboard(page):
    hand_in(page, REPORT, "never")
    choose(page, ("notes.txt", b"words")), shown(page, "not an image")
    page.get_by_role("button", name="Why was it read so?").focus()
    stops = []
    for _ in range(3):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.className"))
    assert stops[:2] == ["zoom", "text"] and "part" not in stops[2]
    page.get_by_role("button", name="Download").focus()
    with page.expect_download():
        page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.innerText") == "Download"


@pytest.mark.parametrize("keep", ["never", "always"])
def test_the_search_joins_no_cells_and_takes_any_apostrophe(page, keep):
    document = pikepdf.new()
    rows = [["Item", "Count", "Price"], ["Rye", "1", "50"], ["Oats", "150", "15"], ["0", "-", "1"], ["50", "al", "pha"]]
    add_page(document, ruled_table(rows) + show_text("Alphabet\\222s mill grinds", y=500))
    hand_in(page, ("table.pdf", pdf_bytes(document)), keep)
    for query, marked in (("150", ["150"]), ("Alphabet's", ["Alphabet’s"]), ("1 50", ["1", "50"])):
        page.get_by_label("Search the text").fill(query), page.keyboard.press("Enter"), shown(page, "1 of 1")
        assert page.locator("mark.hit").all_inner_texts() == marked and page.locator("rect.hit").count() == len(marked)

    page.evaluate("getSelection().selectAllChildren(document.querySelector('.text table'))")
    page.get_by_role("group", name="Text").press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()").strip() == "\n".join(map("\t".join, rows))


def test_the_search_finds_raised_letters_and_joins_no_exponent(page):
    hand_in(page, ("mail.eml", eml("Mᵐᵉ Dupont owes 10² or 102 francs")), "never")
    for query, marked in (("Mme", ["Mᵐᵉ"]), ("102", ["102"])):
        page.get_by_label("Search the text").fill(query), page.keyboard.press("Enter")
        page.locator("mark.hit", has_text=marked[0]).wait_for()
        assert page.locator("mark.hit").all_inner_texts() == marked


@pytest.mark.parametrize("width", [1280, 375])
def test_the_current_hit_is_on_the_screen_and_a_phone_keeps_its_room(page, width):
    page.set_viewport_size({"width": width, "height": 667})
    document = pikepdf.new()
    lines = (f"Line {number} of the long {'needle' if number in (2, 47) else 'page'}" for number in range(50))
    add_page(document, "".join(show_text(line, y=760 - 15 * at, size=11) for at, line in enumerate(lines)))
    hand_in(page, ("long" * 40 + ".pdf", pdf_bytes(document)), "always")
    page.get_by_label("Search the text").fill("needle")
    is_seen = """() => {
        const mark = document.querySelector('mark.current'), box = mark.getBoundingClientRect();
        return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === mark }"""
    for position in ("1 of 2", "2 of 2"):
        page.keyboard.press("Enter"), shown(page, position)
        page.wait_for_function(is_seen)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    tools = page.locator(".tools").bounding_box()
    assert width > 375 or tools["y"] + tools["height"] <= 0


@pytest.mark.parametrize("scheme, width", [("light", 1280), ("dark", 1280), ("light", 375), ("dark", 375)])
def test_axe_finds_nothing_serious_and_nothing_is_too_wide(page, needs, scheme, width):
    axe = Path(needs.variable("TEST_NODE_PACKAGES"), "node_modules/axe-core/axe.min.js").read_text()
    page.emulate_media(color_scheme=scheme), page.set_viewport_size({"width": width, "height": 800})
    page.evaluate(axe)

    def check():
        violations = page.evaluate("axe.run()")["violations"]
        serious = [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]
        assert serious == [] and page.evaluate("document.documentElement.scrollWidth") == width

    press(page, "Give an image pair"), hand_in(page, REPORT, "never")
    choose(page, ("notes.txt", b"words")), shown(page, "not an image")
    page.get_by_label("Search the text").fill("wheat"), shown(page, "1 of 2")
    page.locator(".part", has_text="Rye").click(), check()
    hand_in(page, DOUBTFUL, "always"), shown(page, "4 pages, done"), shown(page, "2 doubts on 2 of 4 pages")
    press(page, "Next doubt"), shown(page, "Page 2 ·"), press(page, "Zoom"), check()
    page.get_by_role("link", name="Jobs").click(), shown(page, "2 doubts"), check()
    page.get_by_role("link", name="Batcher").click()
    page.locator(".request").first.click(), check()
