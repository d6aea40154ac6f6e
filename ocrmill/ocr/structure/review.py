"""What a person may do to a page: correct it, add to it, settle a doubt, or vouch for all of it."""

from dataclasses import dataclass

from ocrmill.ocr import OcrmillError, Outcome, Page
from ocrmill.ocr.structure.additions import Addition, added, with_correction
from ocrmill.ocr.structure.corrections import Correction, text_changed
from ocrmill.ocr.structure.doubts import Doubt, Found, all_doubts, open_doubts

_USUAL_SIZE = 1700, 2200


@dataclass(frozen=True)
class Settlement:
    """Settles a doubt whose text the person saw as `was`. The same `text` accepts it, and None opens it again."""

    doubt: str
    was: str
    text: str | None


@dataclass(frozen=True)
class Check:
    """Accepts all of a page's doubts, or opens them all again."""

    is_checked: bool


Edit = Correction | Addition | Settlement | Check


def edited(page: Page, edit: Edit, size: tuple[int, int] | None = None) -> Page:
    """Applies the edit. A page whose last doubt it settles is `checked`. `size` is for a failed page, with none."""
    page, had_doubts = page.model_copy(deep=True), bool(open_doubts(page))
    is_sizeless = not page.width
    if is_sizeless:
        page.width, page.height = size or _USUAL_SIZE
    if isinstance(edit, Check):
        for found in all_doubts(page):
            _accept(found, edit.is_checked)
    elif isinstance(edit, Settlement):
        page = _settled(page, edit)
    else:
        page = added(page, edit) if isinstance(edit, Addition) else with_correction(page, edit)
    _set_status(page)
    if page.status == "failed" and (is_sizeless or not page.blocks):
        page.width = page.height = 0
    page.count_unsure_words()
    if isinstance(edit, Check):
        page.checked = edit.is_checked
    else:
        page.checked = (page.checked or had_doubts) and not open_doubts(page)
    return page


def _settled(page: Page, settlement: Settlement) -> Page:
    found = next((each for each in all_doubts(page) if each.doubt.id == settlement.doubt), None)
    if not found or found.doubt.text.split() != settlement.was.split():
        raise text_changed()
    _accept(found, settlement.text is not None)
    if settlement.text is None or settlement.text.split() == settlement.was.split():
        return page
    return _with_text(page, found.doubt, settlement.text)


def _with_text(page: Page, doubt: Doubt, text: str) -> Page:
    if doubt.block is None:
        return added(page, Addition(text, bbox=doubt.bbox))
    block = page.blocks[doubt.block]
    if block.cells and doubt.cell is None:
        raise OcrmillError("bad_field", "text: this doubt is about a table. Correct its cells, and then accept it.")
    part = (
        block.cells[doubt.cell] if doubt.cell is not None else block if doubt.line is None else block.lines[doubt.line]
    )
    whole = part.text[: doubt.start] + text + part.text[doubt.start + len(doubt.text) :]
    return with_correction(page, Correction(doubt.block, doubt.line, doubt.cell, part.text, whole))


def _accept(found: Found, is_accepted: bool) -> None:
    for subject in found.subjects:
        subject.accepted = is_accepted


def _set_status(page: Page) -> None:
    """A failed or blank page that a person has typed is `ok`, for as long as it has that text."""
    if page.text and page.status in ("failed", "blank"):
        page.as_read = Outcome(status=page.status, error=page.error)
        page.status, page.error = "ok", None
    elif page.as_read and not page.text:
        page.status, page.error, page.as_read = page.as_read.status, page.as_read.error, None
        if page.error:
            page.error.accepted = False
