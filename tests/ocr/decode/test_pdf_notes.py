import pikepdf
import pytest

from ocrmill.ocr import PageTask, Source
from ocrmill.ocr.pipeline import read_page
from tests.support.containers import portfolio
from tests.support.documents import pdf_bytes, text_pdf

COMMENTS, FILES = "The PDF's comments are left out.", "The PDF's attached files are left out."


def told(path, number=1, use_text_layer=True):
    page = read_page(None, PageTask(Source(path), number, use_text_layer=use_text_layer))
    assert page.status == "ok" and "sixty" not in page.text
    return [warning.message for warning in page.warnings if warning.code == "hidden_content"]


def annotated(kind, contents, flags=4):
    pdf = text_pdf(["The fee is due"], (300, 100))
    note = pikepdf.Dictionary(Subtype=pikepdf.Name(f"/{kind}"), Rect=[1, 1, 3, 3], Contents=contents, F=flags)
    pdf.pages[0].Annots = pdf.make_indirect([note])
    return pdf_bytes(pdf)


@pytest.mark.parametrize(
    "annotation, messages",
    [
        (("Text", "We agreed sixty"), [COMMENTS]),
        (("Highlight", "We agreed sixty"), [COMMENTS]),
        (("FreeText", "We agreed sixty", 2), [COMMENTS]),
        (("FileAttachment", "a.txt"), [FILES]),
        (("Highlight", ""), []),
        (("Link", "To the top"), []),
    ],
)
def test_a_comment_is_told_of_and_a_bare_mark_is_not(saved, annotation, messages):
    assert told(saved(annotated(*annotation))) == messages


def test_a_page_that_is_read_from_its_picture_tells_of_it_too(saved):
    assert told(saved(annotated("Text", "We agreed sixty")), use_text_layer=False) == [COMMENTS]


def test_attachments_are_told_of_once_unless_they_are_read(saved):
    pdf = text_pdf(["First page", "Second page"])
    pdf.attachments["a.txt"] = pikepdf.AttachedFileSpec(pdf, b"sixty")
    path = saved(pdf_bytes(pdf))
    assert (told(path, 1), told(path, 2)) == ([FILES], [])
    assert told(saved(portfolio({"a.txt": b"sixty"}), "portfolio.pdf")) == []
