"""Makes a page's form fields, typed notes and stamps part of its own text."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ocrmill.ocr.image import Rect

_WITH_TEXT = {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_INK}
_NOT_ON_SCREEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICK_FIELDS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


class Fields(NamedTuple):
    """Describes a page's annotations.

    `ticks` has the box of each tick box and radio button, in points, and whether it is on.
    """

    has_text: bool
    ticks: list[tuple[Rect, bool]]


def shown_fields(page: pdfium.PdfPage) -> Fields:
    """Finds the fields and notes that a viewer would show, and removes the others from the open page."""
    kinds, ticks = set(), []
    for index in reversed(range(raw.FPDFPage_GetAnnotCount(page))):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        is_shown = not raw.FPDFAnnot_GetFlags(annotation) & _NOT_ON_SCREEN
        if is_shown:
            kinds.add(raw.FPDFAnnot_GetSubtype(annotation))
            if page.formenv and raw.FPDFAnnot_GetFormFieldType(page.formenv, annotation) in _TICK_FIELDS:
                raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
                is_on = bool(raw.FPDFAnnot_IsChecked(page.formenv, annotation))
                ticks.append(((box.left, box.bottom, box.right, box.top), is_on))
        raw.FPDFPage_CloseAnnot(annotation)
        if not is_shown:  # Flattening would draw it. The file itself is not changed.
            raw.FPDFPage_RemoveAnnot(page, index)
    return Fields(bool(kinds & _WITH_TEXT), ticks)


@contextmanager
def flattened(page: pdfium.PdfPage, number: int) -> Iterator[pdfium.PdfPage | None]:
    """Yields the page with its annotations drawn into its content, in memory, or None if that fails."""
    box = page.get_bbox()
    if raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_FAIL:
        yield None
        return
    with closing(page.pdf[number - 1]) as flat:
        yield flat if flat.get_bbox() == box else None
