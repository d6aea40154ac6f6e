"""Writes a searchable PDF, and changes no more of the original than that needs."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pikepdf

from ocrmill.ocr import Limits, Notice, OcrmillError, Page, Source
from ocrmill.ocr.decode.pdf_damage import opened_with_pikepdf
from ocrmill.ocr.decode.pdfs import opened_pdf
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.formats.names import FormatOptions
from ocrmill.ocr.formats.pdf import archival
from ocrmill.ocr.formats.pdf.invisible_font import InvisibleFont
from ocrmill.ocr.formats.pdf.merged import PdfPage, merge, pdf_page_of
from ocrmill.ocr.formats.pdf.picture_pages import PicturePages
from ocrmill.ocr.formats.pdf.signatures import SIGNATURE_REMOVED, is_signed, remove_signatures
from ocrmill.ocr.formats.pdf.text_layer import Sheet, add_text, is_searchable
from ocrmill.ocr.structure.parts import has_parts

_ORIGINAL_TEXT_KEPT = Notice(
    code="original_text_kept",
    message="A corrected page has text of its own. The PDF keeps that, and adds the correction as invisible text.",
)
_EARLIER_LAYER_KEPT = Notice(
    code="earlier_layer_kept",
    message="A page was searchable already, and its new reading may be worse. The PDF keeps the earlier text.",
)


def write_pdf(
    pages: Iterable[Page], source: Source, limits: Limits, options: FormatOptions, out: BinaryIO, scratch: Path | None
) -> list[Notice]:
    """Writes the searchable PDF, and returns warnings on what it lacks of the original."""
    if not (source.contents or has_parts(pages)):
        if not source.is_typeset and file_type(source.path) == "PDF":
            return _of_pdf(pages, source, options, out)
        return _of_pictures(pages, source, limits, options, out, scratch)
    places = [pdf_page_of(source, page.number) for page in pages]
    if not any(places):
        return _of_pictures(pages, source, limits, options, out, scratch)
    if whole := _whole_pdf(places):
        return _of_pdf(_InOrder(pages, places), whole, options, out)
    with tempfile.TemporaryDirectory(dir=scratch) as folder, _repairable():
        merged, warnings = merge(pages, places, source, limits, options.pdfa, Path(folder))
        return list({w.code: w for w in warnings + _of_pdf(_InOrder(pages, places), merged, options, out)}.values())


@dataclass(frozen=True)
class _InOrder:
    """Yields the pages as those of one PDF. One that was drawn for that has no text of its own yet."""

    pages: Iterable[Page]
    places: list[PdfPage | None]

    def __iter__(self) -> Iterator[Page]:
        for number, (page, place) in enumerate(zip(self.pages, self.places, strict=True), start=1):
            yield page.model_copy(update={"number": number, "engine": page.engine if place else "embedded"})


def _whole_pdf(places: list[PdfPage | None]) -> Source | None:
    """Gives the PDF whose pages these are, if they are all of them. Its tags, bookmarks and signature then stay."""
    if not places[0] or places != [(places[0][0], number) for number in range(1, len(places) + 1)]:
        return None
    with opened_pdf(places[0][0]) as document:
        return places[0][0] if len(document) == len(places) else None


@contextmanager
def _repairable() -> Iterator[None]:
    try:
        yield
    except (pikepdf.PdfError, IndexError) as error:
        raise OcrmillError(
            "unreadable", "The PDF is too damaged to add text to. Repair it with qpdf, or choose another format."
        ) from error


def _of_pdf(pages: Iterable[Page], source: Source, options: FormatOptions, out: BinaryIO) -> list[Notice]:
    with opened_pdf(source):  # Opening it raises our messages on passwords and damage.
        pass
    with _repairable(), opened_with_pikepdf(source, inherit=True) as pdf:
        return _write_copy(pdf, pages, source, options, out)


def _of_pictures(
    pages: Iterable[Page], source: Source, limits: Limits, options: FormatOptions, out: BinaryIO, scratch: Path | None
) -> list[Notice]:
    with tempfile.TemporaryFile(dir=scratch) as pictures:
        PicturePages(source, limits, options.pdfa).write(pages, pictures)
        pictures.seek(0)
        with pikepdf.open(pictures) as pdf:
            pairs = zip(pages, list(pdf.pages), strict=True)
            _change(pdf, pairs, lambda _, target: Sheet(tuple(map(float, target.mediabox))), options.upright)
            return _save(pdf, options, out)


def _write_copy(
    pdf: pikepdf.Pdf, pages: Iterable[Page], source: Source, options: FormatOptions, out: BinaryIO
) -> list[Notice]:
    signed, targets = is_signed(pdf), list(pdf.pages)  # Asking pikepdf for one page lists them all.
    # A signature is worth more than a few words that the pages' own text lacks.
    needs_text = not (signed and all(is_searchable(source, page) for page in pages if _was_read_by_ocr(page)))

    warnings: dict[str, Notice] = {}

    def sheet_of(page: Page, _: pikepdf.Page) -> Sheet | None:
        lacks_text = needs_text and _was_read_by_ocr(page)
        sheet = Sheet.of(source, page, lacks_text) if lacks_text or page.is_corrected else None
        if sheet and page.is_corrected and (sheet.own or sheet.keeps_earlier_layer or not lacks_text):
            warnings[_ORIGINAL_TEXT_KEPT.code] = _ORIGINAL_TEXT_KEPT
        elif sheet and sheet.keeps_earlier_layer:
            warnings[_EARLIER_LAYER_KEPT.code] = _EARLIER_LAYER_KEPT
        return sheet

    is_changed = _change(pdf, ((page, targets[page.number - 1]) for page in pages), sheet_of, options.upright)
    if not is_changed and (not options.pdfa or archival.conforms(source.path)):
        with source.path.open("rb") as original:
            shutil.copyfileobj(original, out)
        return list(warnings.values())
    if signed:
        remove_signatures(pdf)
    return [SIGNATURE_REMOVED] * signed + list(warnings.values()) + _save(pdf, options, out)


def _was_read_by_ocr(page: Page) -> bool:
    return bool(page.text) and page.engine != "text_layer"


def _change(
    pdf: pikepdf.Pdf,
    pairs: Iterable[tuple[Page, pikepdf.Page]],
    sheet_of: Callable[[Page, pikepdf.Page], Sheet | None],
    upright: bool,
) -> bool:
    """Adds the text and turns the pages, and tells whether there was anything to do."""
    font, is_changed = InvisibleFont(pdf), False
    for page, target in pairs:
        if upright and page.rotation:
            target.rotate(-page.rotation, relative=True)
            is_changed = True
        if page.text and (sheet := sheet_of(page, target)):
            is_changed |= add_text(pdf, target, sheet, page, font)
    font.finish()
    return is_changed


def _save(pdf: pikepdf.Pdf, options: FormatOptions, out: BinaryIO) -> list[Notice]:
    if options.pdfa:
        return archival.save(pdf, out)
    pdf.save(out, encryption=pdf.is_encrypted or None)
    return []
