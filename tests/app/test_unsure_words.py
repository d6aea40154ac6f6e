"""Doubted words are counted by every way out, with boxes and without, and until a person corrects them."""

import asyncio
import json
import re

import pytest
from mistralai.client.models import OCRResponse

from ocrmill.app.http.mistral.word_scores import word_scores
from ocrmill.ocr import Block, Cell, Line, Page, Word
from ocrmill.ocr.structure.corrections import Correction, apply_correction
from tests.support.documents import data_uri, numbered_pdf
from tests.support.engines import HeldEngine
from tests.support.forked import ocrmill
from tests.support.results import exported, page_of
from tests.support.running import STREAM, json_lines, serving

PLACE = {"bbox": (0, 0, 50, 9), "polygon": [(0, 0), (50, 0), (50, 9), (0, 9)]}


def line_of(scores):
    words = [Word(text=text, confidence=score, **PLACE) for text, score in scores.items()]
    return Line(text=" ".join(scores), words=words, **PLACE)


def doubted_page(number=1):
    """Has two doubted words in a line, and one in each cell of a table."""
    line, row = line_of({"Pay": 0.85, "610": 0.8499, "t0day": 0.3}), [line_of({"Ry3": 0.5}), line_of({"<13": 0.6})]
    cells = [Cell(text=line.text, row=0, column=column, bbox=line.bbox) for column, line in enumerate(row)]
    table = Block(label="table", text="Ry3\t<13", lines=row, cells=cells, **PLACE)
    return page_of(Block(text=line.text, lines=[line], **PLACE), table, number=number, engine="embedded")


class DoubtingEngine(HeldEngine):
    async def _read(self, task):
        return doubted_page((await super()._read(task)).number)


@pytest.mark.parametrize("has_boxes", [True, False])
def test_the_count_follows_corrections(has_boxes):
    page = doubted_page()
    if not has_boxes:
        page.drop_boxes()
        page = Page.model_validate_json(page.model_dump_json())
    counts = [page.unsure_words]
    for correction in (
        Correction(0, 0, None, "Pay 610 t0day", "Send 610 t0day"),
        Correction(0, 0, None, "Send 610 t0day", "Send 6.10 t0day"),
        Correction(1, None, 0, "Ry3", "Rye"),
        Correction(0, None, None, "Send 6.10 t0day", "Send 6.10 today"),
    ):
        page = apply_correction(page, correction)
        counts.append(page.unsure_words)
    assert counts == [4, 4, 3, 2, 1]
    assert [block.doubted_words() for block in page.blocks] == [[], ["<13"]]


def test_a_models_words_have_their_blocks_confidence_until_they_are_corrected():
    page = page_of(Block(text="w0rn t3xt", confidence=0.6), Block(text="clear", confidence=0.9), Block(text="unscored"))
    half = apply_correction(page, Correction(0, None, None, "w0rn t3xt", "worn t3xt"))
    whole = apply_correction(half, Correction(0, None, None, "worn t3xt", "worn text"))
    assert [each.unsure_words for each in (page, half, whole)] == [2, 1, 0]


def test_hocr_keeps_a_doubted_word_under_85():
    assert re.findall(r"x_wconf (\d+)", exported("hocr", doubted_page())) == ["85", "84", "30", "50", "60"]


@pytest.mark.parametrize("with_bboxes", ["true", "false"])
async def test_replies_streams_and_jobs_count_them(tmp_path, with_bboxes):
    async with serving(tmp_path, DoubtingEngine(is_open=True)) as served:
        http, form = served.http, {"files": {"file": numbered_pdf(2)}, "data": {"with_bboxes": with_bboxes}}
        reply = await http.post("/ocr", **form)
        assert (reply.json()["unsure_words"], reply.headers["X-OCR-Unsure-Words"]) == (8, "8")
        lines = json_lines((await http.post("/ocr", **form, headers=STREAM)).text)
        assert [line["unsure_words"] for line in lines] == [4, 4, 8]

        job = (await http.post("/jobs", **form)).headers["Location"]
        lines = json_lines((await http.get(f"{job}/pages?blocks=false")).text)
        assert [Page(**line).unsure_words for line in lines] == [4, 4]
        assert (await http.get(job)).json()["unsure_words"] == 8
        correction = {"block": "1", "cell": "0", "was": "Ry3", "text": "Rye"}
        await http.patch(f"{job}/files/0/pages/2", files={name: (None, text) for name, text in correction.items()})
        result = await http.get(f"{job}/result?format=json")
        assert (await http.get(job)).json()["unsure_words"] == result.json()["unsure_words"] == 7
        assert result.headers["X-OCR-Unsure-Words"] == "7"


async def test_the_command_line_counts_them_through_a_server_and_can_fail_on_them(saved, tmp_path):
    saved(numbered_pdf(2), "in/a.pdf")
    async with serving(tmp_path / "data", DoubtingEngine(is_open=True)) as served:

        async def run(*flags):
            result = await asyncio.to_thread(ocrmill, "ocr", "in", "--server", served.url, *flags, cwd=tmp_path)
            return result.returncode, re.search(r"unsure_words: (\d+), in 1 file", result.stderr)[1]

        strict = "--fail-on", "unsure_words"
        assert await run("--no-bboxes", *strict) == (1, "8")
        assert await run("--out", "out", "--fail-on", "low_confidence") == (0, "8")
        assert await run("--out", "out", *strict) == (1, "8")  # It reads nothing, and still knows.
        assert await run("--out", "out", "--pages", "2") == (0, "4")
    assert json.loads((tmp_path / "out/.ocrmill/report.jsonl").read_text())["unsure_words"] == 4


def test_a_run_without_doubts_passes(saved):
    result = ocrmill("ocr", saved(numbered_pdf(1)), "--fail-on", "unsure_words", "--workers", 1)
    assert result.returncode == 0 and "unsure" not in result.stderr


@pytest.mark.parametrize("table_format", [None, "html"])
async def test_the_mistral_route_scores_every_word(tmp_path, table_format):
    document = {"document_url": data_uri(numbered_pdf(1))}
    body = {"document": document, "table_format": table_format, "confidence_scores_granularity": "word"}
    async with serving(tmp_path, DoubtingEngine(is_open=True)) as served:
        reply = await served.http.post("/v1/ocr", json=body)
    (page,) = OCRResponse.model_validate(reply.json()).pages
    parts = [(page.markdown, page.confidence_scores), *((table.content, table) for table in page.tables)]
    scores = [(text, score) for text, part in parts for score in part.word_confidence_scores]
    assert [score.confidence for _, score in scores] == [0.85, 0.8499, 0.3, 0.5, 0.6]
    assert all(text.startswith(score.text, score.start_index) for text, score in scores)
    assert (page.confidence_scores.minimum_page_confidence_score, reply.headers["X-OCR-Unsure-Words"]) == (0.3, "4")


def test_a_word_is_found_in_markdown_even_if_it_was_escaped_or_rejoined():
    words = [Word(text=text, confidence=1) for text in ["•", "12", "1", "$5*", "con-", "tinued", "0", "d"]]
    markdown = "- 12 1 \\$5\\* continued ![img-0.jpeg](img-0.jpeg) 0 <td>d</td>"
    assert [(score["text"], score["start_index"]) for score in word_scores(words, markdown)] == [
        ("12", 2),
        ("1", 5),
        ("\\$5\\*", 7),
        ("con", 13),
        ("tinued", 16),
        ("0", 49),
        ("d", 55),
    ]
