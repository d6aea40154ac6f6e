"""/export takes only a result of ours, and only that result's original."""

import json

import pytest

from tests.support.documents import encoded, page_image, pdf_bytes, scan_pdf, tiff_of
from tests.support.running import code_of

OURS, OTHER = page_image("Twelve tons of wheat were ground"), page_image("Invoice number seventeen, unpaid")


@pytest.fixture(scope="module")
def result(http):
    return http.post("/ocr", files={"file": tiff_of([OURS, OURS])}, data={"pages": "1"}).content


def export(http, result, original=None, format="pdf"):
    return http.post("/export", files={"result": result, "file": original or b"-"}, data={"format": format})


@pytest.mark.parametrize(
    ("original", "cause"),
    [
        (encoded(OURS), "it has 1 page(s)"),
        (tiff_of([OURS] * 3), "it has 3 page(s)"),
        (tiff_of([OURS.resize((800, 600))] * 2), "another shape"),
        (tiff_of([OTHER] * 2), "other text"),
        (tiff_of([page_image("")] * 2), "other text"),
    ],
    ids=["fewer", "more", "shape", "text", "blank"],
)
def test_another_file_is_refused_as_the_original(http, result, original, cause):
    reply = export(http, result, original)
    assert code_of(reply) == (422, "bad_field") and cause in reply.json()["error"]["message"]


def test_the_same_pages_saved_another_way_are_taken(http, result):
    pdf = scan_pdf(OURS)
    pdf.pages.append(pdf.pages[0])
    for original in (tiff_of([OURS.resize((1200, 600))] * 2), pdf_bytes(pdf)):
        assert export(http, result, original).headers["X-OCR-Status"] == "ok"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_that_another_program_saved_gives_the_same_text(http, result, encoding):
    saved = json.dumps(json.loads(result), indent=2, sort_keys=True).replace("\n", "\r\n").encode(encoding)
    assert export(http, saved, format="txt").text == "Twelve tons of wheat were ground\n"


def test_what_is_not_a_whole_result_is_refused(http, result):
    without_pages = json.dumps(json.loads(result) | {"pages": []}).encode()
    for broken in (result[:-2], result + result, b"[]", b"words", without_pages):
        assert code_of(export(http, broken, format="txt")) == (422, "bad_field")
