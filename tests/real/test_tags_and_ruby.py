"""Pages that Chromium prints: with tags, with furigana, and in vertical writing."""

import subprocess

import pytest

from ocrmill.ocr import Options, PageTask, Source, cell_grid
from ocrmill.ocr.pipeline import read_page
from tests.support.browser import chromium

pytestmark = pytest.mark.real

SENTENCE = "東京の図書館で承った注文を確認しました。"
RUBY = (
    "<ruby>東京<rt>とうきょう</ruby>の<ruby>図書館<rt>としょかん</ruby>で<ruby>承<rt>うけたまわ</ruby>った"
    "<ruby>注文<rt>ちゅうもん</ruby>を<ruby>確認<rt>かくにん</ruby>しました。"
)


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page(device_scale_factor=2, viewport={"width": 600, "height": 200})


@pytest.fixture
def printed(tab, saved):
    def read(html, as_picture=False):
        tab.set_content(f"<meta charset=utf-8>{html}")
        content = tab.screenshot() if as_picture else tab.pdf(tagged=True)
        return read_page(None, PageTask(Source(saved(content)), 1, Options(), True))

    return read


def test_a_browser_s_table_keeps_its_untagged_empty_cells(printed):
    page = printed("<table cellpadding=8><tr><th><th>Farm<th>State<tr><td>rye<td>Hill<td>dry<tr><td>oats<td><td>wet")
    assert cell_grid(page.blocks[0].cells) == [["", "Farm", "State"], ["rye", "Hill", "dry"], ["oats", "", "wet"]]


@pytest.mark.parametrize(
    ("mode", "as_picture"), [("horizontal-tb", False), ("horizontal-tb", True), ("vertical-rl", False)]
)
def test_furigana_follow_the_sentence(printed, mode, as_picture):
    if not subprocess.run(["fc-list", ":lang=ja"], capture_output=True, check=True).stdout:
        pytest.skip("No Japanese font is installed.")
    style = f"font: 20px/2.2 serif; margin: 40px; writing-mode: {mode}; inline-size: 520px"
    page = printed(f'<p lang=ja style="{style}">{RUBY}</p>', as_picture)
    assert page.blocks[0].text == SENTENCE and "かくにん" in page.blocks[1].text.replace(" ", "")
    assert (page.engine, page.rotation) == ("embedded" if as_picture else "text_layer", 0)
