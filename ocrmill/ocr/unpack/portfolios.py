"""The documents of a PDF portfolio."""

import re

import pikepdf

from ocrmill.ocr import OcrmillError, Part, Source
from ocrmill.ocr.decode.pdf_damage import opened_with_pikepdf
from ocrmill.ocr.decode.pdfs import opened_pdf
from ocrmill.ocr.unpack.extraction import Extraction

_PLACEHOLDER = re.compile(r"pdf.(portfolio|package)|portfolio.pdf|acrobat|adobe reader|portfolio.*viewer", re.I)
_MAX_PLACEHOLDER_LENGTH = 500


def unpack_portfolio(source: Source, found: Extraction) -> None:
    found.items.append(_cover(source, found.unique("cover")))
    with opened_with_pikepdf(source) as pdf:
        found.check_room(len(pdf.attachments), 0)
        for key, attachment in pdf.attachments.items():
            name = attachment.filename or key
            try:
                content = attachment.get_file().read_bytes()
            except (pikepdf.PdfError, RuntimeError, TypeError):
                found.add_failure(name, OcrmillError("unreadable", "It is damaged. Save the portfolio again."))
            else:
                found.add_bytes(name, content)


def _cover(source: Source, name: str) -> Part:
    """Skips a cover that is empty, or only asks for another viewer. Any other is a document too."""
    with opened_pdf(source) as document:
        if len(document) == 1:
            text = document[0].get_textpage().get_text_range()
            is_placeholder = len(text) < _MAX_PLACEHOLDER_LENGTH and _PLACEHOLDER.search(text)
            if is_placeholder or not any(document[0].get_objects()):
                return Part(name, 0, why_skipped="It is the placeholder that other viewers show for a portfolio.")
        return Part(name, len(document))
