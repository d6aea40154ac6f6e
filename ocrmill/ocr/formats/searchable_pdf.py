"""A searchable PDF: the original pages, with invisible text where they had none."""

import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name

from ocrmill.ocr import Limits, OcrmillError, Page, Source, Word
from ocrmill.ocr.decode.pdf_damage import opened_with_pikepdf
from ocrmill.ocr.decode.pdfs import opened_page, opened_pdf
from ocrmill.ocr.decode.sniff import file_type
from ocrmill.ocr.formats.invisible_font import InvisibleFont
from ocrmill.ocr.formats.invisible_text import FONT_NAME, line_commands
from ocrmill.ocr.formats.picture_pages import write_picture_pages
from ocrmill.ocr.formats.placed_text import placed_lines, spaced_words
from ocrmill.ocr.image import Rect
from ocrmill.ocr.pdf_text.shaping import shown_glyphs
from ocrmill.ocr.pdf_text.words import into_words

_SHOW_TEXT = ("Tj", "TJ", "'", '"')


def write_pdf(pages: Iterable[Page], source: Source, limits: Limits, out: BinaryIO, scratch: Path | None) -> None:
    if file_type(source.path) == "PDF":
        _add_text_to_pdf(pages, source, out)
        return
    with tempfile.TemporaryFile(dir=scratch) as pictures:
        write_picture_pages(pages, source, limits, pictures)
        pictures.seek(0)
        with pikepdf.open(pictures) as pdf:
            font = InvisibleFont(pdf)
            for page, sheet in zip(pages, list(pdf.pages), strict=True):
                _add_text(pdf, sheet, page, font, tuple(map(float, sheet.mediabox)), 0, [])
            font.finish()
            pdf.save(out)


def _add_text_to_pdf(pages: Iterable[Page], source: Source, out: BinaryIO) -> None:
    with opened_pdf(source):  # Opening it raises our messages on passwords and damage.
        pass
    try:
        with opened_with_pikepdf(source, inherit=True) as pdf:
            font, sheets = InvisibleFont(pdf), list(pdf.pages)  # Asking pikepdf for one page lists them all.
            for page in pages:
                if page.text and page.engine != "text_layer":
                    _remove_invisible_text(pdf, sheets[page.number - 1].obj)
                    _add_text(pdf, sheets[page.number - 1], page, font, *_as_shown(source, page))
            font.finish()
            pdf.save(out, encryption=pdf.is_encrypted or None)
    except (pikepdf.PdfError, IndexError) as error:
        raise OcrmillError(
            "unreadable", "The PDF is too damaged to add text to. Repair it with qpdf, or choose another format."
        ) from error


def _as_shown(source: Source, page: Page) -> tuple[tuple[float, ...], int, list[Rect]]:
    """Gives the visible box, the quarter turns, and where the page has good text of its own already."""
    with opened_page(source, page.number) as sheet:
        words = into_words(shown_glyphs(sheet), sheet, (page.width, page.height))
        is_good = sum(word.text in page.text for word in words) > len(words) / 2  # Otherwise it is hidden, or wrong.
        own = [word.rect for word in words if is_good]
        return sheet.get_bbox(), sheet.get_rotation() // 90, own


def _add_text(
    pdf: pikepdf.Pdf,
    sheet: pikepdf.Page,
    page: Page,
    font: InvisibleFont,
    box: tuple[float, ...],
    turns: int,
    own: list[Rect],
) -> None:
    left, bottom, right, top = box
    own_rects = np.array(own).reshape(-1, 4)

    def on_sheet(part: Word) -> np.ndarray:
        x, y = (np.array(part.polygon) / (page.width, page.height)).T
        for _ in range(turns):
            x, y = y, 1 - x
        return np.column_stack([left + x * (right - left), top - y * (top - bottom)])

    def is_new(part: Word) -> bool:
        x0, y0, x1, y1 = part.bbox or (0, 0, 0, 0)
        x, y = own_rects[:, ::2].mean(axis=1), own_rects[:, 1::2].mean(axis=1)
        return bool(part.polygon) and not ((x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)).any()

    commands: list[str] = []
    for block in page.blocks:
        for line in placed_lines(block) if block.lines or is_new(block) else []:
            words = [(word.text, spaced, on_sheet(word)) for word, spaced in spaced_words(line) if is_new(word)]
            commands += line_commands(on_sheet(line), words, font) if words else []
    if commands:
        resources = _copy_of(sheet.obj, "/Resources")  # These are copies, as pages may share their resources.
        resources.Font = _copy_of(resources, "/Font")
        resources.Font[FONT_NAME] = font.object
        sheet.Resources = resources
        # Ahead of the page's own content, which may leave any transformation behind.
        text = zlib.compress("\n".join(["q BT 3 Tr", *commands, "ET Q\n"]).encode())  # It stays in memory to the end.
        sheet.contents_add(pdf.make_stream(text, Filter=Name.FlateDecode), prepend=True)


def _copy_of(owner: pikepdf.Object, key: str) -> Dictionary:
    return Dictionary(dict(owner[key].items()) if key in owner else {})


def _remove_invisible_text(pdf: pikepdf.Pdf, owner: pikepdf.Object, depth: int = 0) -> None:
    """Removes an earlier OCR layer, which would otherwise be found beside ours."""
    kept, modes = [], [0]
    instructions = pikepdf.parse_content_stream(owner)
    for instruction in instructions:
        operator = str(instruction.operator)
        if operator == "q":
            modes.append(modes[-1])
        elif operator == "Q" and len(modes) > 1:
            modes.pop()
        elif operator == "Tr" and instruction.operands:
            modes[-1] = 3 if instruction.operands[0] == 3 else 0
        if not (modes[-1] == 3 and operator in _SHOW_TEXT):
            kept.append(instruction)
    if len(kept) < len(instructions):
        content = pikepdf.unparse_content_stream(kept)
        if isinstance(owner, pikepdf.Stream):
            owner.write(content)
        else:
            owner.Contents = pdf.make_stream(content)
    if depth == 0:
        drawn = {str(i.operands[0]) for i in kept if str(i.operator) == "Do" and i.operands}
        for name, form in owner.get("/Resources", Dictionary()).get("/XObject", Dictionary()).items():
            if name in drawn and isinstance(form, pikepdf.Stream) and form.get("/Subtype") == "/Form":
                _remove_invisible_text(pdf, form, depth + 1)
