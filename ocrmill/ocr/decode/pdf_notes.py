"""Warns of a PDF's comments and attached files, which its pages do not show."""

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr import Notice, PageTask

# The text of these only describes them, or repeats another annotation's.
_NO_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_POPUP)
_NOT_ON_SCREEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_EMPTY_TEXT_BYTES = 2


def unshown_content(page: pdfium.PdfPage, task: PageTask) -> list[Notice]:
    """The first page tells of the files that are attached to the whole PDF."""
    has_comments, has_files = False, task.number == 1 and _has_unread_attachments(page.pdf, task)
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        is_typed_on_page = kind == raw.FPDF_ANNOT_FREETEXT and not raw.FPDFAnnot_GetFlags(annotation) & _NOT_ON_SCREEN
        if kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            has_files = True
        elif kind not in _NO_COMMENTS and not is_typed_on_page:
            has_comments |= raw.FPDFAnnot_GetStringValue(annotation, b"Contents", None, 0) > _EMPTY_TEXT_BYTES
        raw.FPDFPage_CloseAnnot(annotation)
    kinds = ["comments"] * has_comments + ["attached files"] * has_files
    return [Notice(code="hidden_content", message=f"The PDF's {kind} are left out.") for kind in kinds]


def _has_unread_attachments(document: pdfium.PdfDocument, task: PageTask) -> bool:
    if not document.count_attachments():
        return False
    from ocrmill.ocr.decode.pdf_damage import is_portfolio  # It brings in pikepdf.

    return not is_portfolio(task.source)
