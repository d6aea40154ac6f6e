"""`ocrmill explain`, run as a user runs it."""

import asyncio
import re
from html import unescape

import pikepdf
import pytest
from PIL import ImageDraw

from ocrmill.app.examples import EXAMPLES
from ocrmill.ocr import PageTask, Source, trace
from tests.support.documents import add_page, encoded, page_image, pdf_bytes, show_text
from tests.support.forked import ocrmill
from tests.support.simulated_vllm import doctags

SENTENCE = "The mill ground twelve tons of wheat"


def explained(file, *flags, code=0):
    result = ocrmill("explain", file, "--out", out := file.parent / "new/report.html", *flags)
    assert result.returncode == code, result.stderr
    return out.read_text("utf-8")


def rows_of(report, title):
    """Gives the text, the kind and the confidence of each row, in the first listing of that title."""
    listing = re.search(rf"<summary>{title}.*?</details>", report, re.S)[0]
    rows = re.findall(r'<tr><td>\d+<td class="text" dir="auto">(.*?)<td>(.*?)<td>(.*?)<td>', listing, re.S)
    return [tuple(map(unescape, row)) for row in rows]


def test_a_scan_shows_its_stages_and_what_was_dropped(saved):
    draw = ImageDraw.Draw(image := page_image(SENTENCE))
    for x in range(60, 400, 12):
        draw.ellipse((x, image.height - 30, x + 3, image.height - 27), 0)
    report = explained(saved(encoded(image), "scan.png"))
    words = rows_of(report, "Words")
    assert [text for text, _, _ in words] == SENTENCE.split()
    assert all("PP-OCR" in source and 0.85 < float(confidence) <= 1 for _, source, confidence in words)
    assert [row[:2] for row in rows_of(report, "Regions")] == [(SENTENCE, "text")]
    assert [text for text, _, _ in rows_of(report, "Lines")] == [SENTENCE]
    assert {rule for _, rule, _ in rows_of(report, "Dropped")} == {"A dot of a leader"}
    assert {"render", "detect", "recognise", "layout", "check"} <= set(re.findall(r"<th>(\w+)<td>[\d.]+ ms", report))
    assert '<path class="read"' in report
    assert not re.search(r'(src|href)="(?!data:)', report)


def test_text_stays_text_and_what_is_blacked_out_stays_out(saved):
    shown = show_text("<script>alert{{7*7}}</script>", 30, 110) + show_text("Confidential", 30, 60)
    add_page(pdf := pikepdf.new(), shown + " 0 g 25 52 150 25 re f")
    report = explained(saved(pdf_bytes(pdf), "<b>.pdf"))
    assert [text for text, _, _ in rows_of(report, "Words")] == ["<script>alert{{7*7}}</script>"]
    assert len(rows_of(report, "Dropped")) > 0
    assert not re.search("<script|<b>.pdf|Confidential", report)
    assert not any(text for text, _, _ in rows_of(report, "Dropped"))


def test_it_takes_the_options_of_ocr(saved):
    report = explained(saved((EXAMPLES / "letter.pdf").read_bytes()), "--pages", "2", "--text-layer", "never")
    assert re.findall(r"<h2>(.*?)</h2>", report) == ["Page 2: ok"]
    assert "Engine embedded" in report


async def test_a_models_answer_shows_beside_the_second_reading(saved, vllm):
    vllm.always = doctags("The mill ground twelve")
    file = saved(encoded(page_image(SENTENCE)), "scan.png")
    report = await asyncio.to_thread(explained, file, "--vllm-url", vllm.url, "--verify", "full")
    assert re.findall(r"<h3>.*by the (\w+) engine", report) == ["vllm", "embedded"]
    sources = ["vllm"] * 4 + ["filled in"] * 3
    assert [row[:2] for row in rows_of(report, "Words")] == list(zip(SENTENCE.split(), sources, strict=True))
    assert vllm.always in unescape(report)
    assert report.count("<th>recognise<td>") == 1


@pytest.mark.parametrize("file, out", [("gone.png", "report.html"), ("scan.html", "scan.html"), ("scan.html", "a.png")])
def test_a_wrong_file_or_out_is_refused_and_nothing_is_written(saved, tmp_path, file, out):
    scan = saved(content := encoded(page_image()), "scan.html")
    result = ocrmill("explain", tmp_path / file, "--out", tmp_path / out)
    assert (result.returncode, list(tmp_path.iterdir()), scan.read_bytes()) == (2, [scan], content)


def test_a_normal_run_works_nothing_out_for_the_trace(tmp_path):
    things = iter([("text", (0, 0, 1, 1))])
    with trace.recording(PageTask(Source(tmp_path), 1), "embedded"):
        trace.drop("A rule", things)
    assert len(list(things)) == 1
