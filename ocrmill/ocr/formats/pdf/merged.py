"""Gathers pages from several files, or some pages of one, into a PDF that text can then be added to."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pikepdf

from ocrmill.ocr import Limits, Notice, OcrmillError, Page, Source
from ocrmill.ocr.decode.pdf_damage import opened_with_pikepdf
from ocrmill.ocr.decode.pdfs import opened_pdf
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.formats.pdf.picture_pages import PicturePages
from ocrmill.ocr.formats.pdf.signatures import SIGNATURE_REMOVED, is_signed, remove_signatures

_LAYERS_SHOWN = Notice(code="layers_shown", message="The PDF shows the layers that its original has switched off.")
_STRUCTURE_REMOVED = Notice(
    code="structure_removed",
    message="The PDF lacks the tags, bookmarks or attached files of its original. Keep the original if they matter.",
)

PdfPage = tuple[Source, int]


def pdf_page_of(source: Source, number: int) -> PdfPage | None:
    """Gives the PDF that holds a page, and its number there, or None if the page is of another kind."""
    with suppress(OcrmillError):
        own, own_number = source.locate(number)
        if not own.is_typeset and file_type(own.path) == "PDF":
            return own, own_number
    return None


def merge(
    pages: Iterable[Page], places: list[PdfPage | None], source: Source, limits: Limits, for_pdfa: bool, folder: Path
) -> tuple[Source, list[Notice]]:
    """Writes the PDF into the folder. It is locked as the first locked one among its originals is."""
    pictures, target = Source(folder / "pictures"), folder / "merged"
    with pictures.path.open("wb") as out:
        others = (page for page, place in zip(pages, places, strict=True) if not place)
        PicturePages(source, limits, for_pdfa).write(others, out)
    picture_numbers = iter(range(1, len(places) + 1))
    numbered = [place or (pictures, next(picture_numbers)) for place in places]
    passwords: dict[Source, str] = {}
    warnings: dict[str, Notice] = {}
    options = ["--no-warn", "--warning-exit-0", "--remove-unreferenced-resources=yes"]
    chosen: list[str] = []
    password = None
    for own, run in groupby(numbered, lambda place: place[0]):
        if own not in passwords:
            with opened_pdf(own), opened_with_pikepdf(own) as pdf:  # The first raises our messages.
                passwords[own] = _needed_password(own, pdf)
                if passwords[own] and not password:
                    password = passwords[own]
                    options += [f"--copy-encryption={own.path}", f"--encryption-file-password={password}"]
                warnings |= {notice.code: notice for notice in _losses(pdf)}
        numbers = ",".join(str(number) for _, number in run)
        chosen += [f"--file={own.path}", f"--password={passwords[own]}", f"--range={numbers}"]
    pikepdf.Job(["qpdf", "--empty", *options, "--pages", *chosen, "--", str(target.absolute())]).run()
    if SIGNATURE_REMOVED.code in warnings:
        with pikepdf.open(target, password=password or "") as pdf:
            remove_signatures(pdf)
            pdf.save(target := folder / "unsigned", encryption=pdf.is_encrypted or None)
    return Source(target, password=password), list(warnings.values())


def _needed_password(source: Source, pdf: pikepdf.Pdf) -> str:
    """Gives nothing for a PDF that opens without one, though it may restrict editing."""
    with suppress(pikepdf.PasswordError):
        if pdf.is_encrypted:
            pikepdf.open(source.path).close()
        return ""
    return source.password or ""


def _losses(pdf: pikepdf.Pdf) -> list[Notice]:
    nothing = pikepdf.Dictionary()
    has_hidden_layers = bool(pdf.Root.get("/OCProperties", nothing).get("/D", nothing).get("/OFF"))
    has_attachments = len(pdf.attachments) > 0 and "/Collection" not in pdf.Root  # A portfolio's become pages.
    has_structure = "/StructTreeRoot" in pdf.Root or "/First" in pdf.Root.get("/Outlines", nothing) or has_attachments
    losses = [SIGNATURE_REMOVED] * is_signed(pdf) + [_LAYERS_SHOWN] * has_hidden_layers
    return losses + [_STRUCTURE_REMOVED] * has_structure
