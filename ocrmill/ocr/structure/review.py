"""What a person may do to a page: correct it, add to it, settle a doubt, or vouch for all of it."""

from dataclasses import dataclass

from ocrmill.ocr import Block, Cell, Line, OcrmillError, Outcome, Page
from ocrmill.ocr.structure.additions import Addition, apply_addition, with_correction
from ocrmill.ocr.structure.corrections import Correction, text_changed
from ocrmill.ocr.structure.doubts import Doubt, Found, all_doubts, open_doubts

_USUAL_SIZE = 1700, 2200


@dataclass(frozen=True)
class Settlement:
    """Settles a doubt. `was` is its text as the person saw it, or that of its whole line or cell.

    The same `text` accepts it, another takes its place, and None opens the doubt again.
    """

    doubt: str
    was: str
    text: str | None


@dataclass(frozen=True)
class Check:
    """Accepts all of a page's doubts, or opens them all again."""

    is_checked: bool


Edit = Correction | Addition | Settlement | Check


def apply_edit(page: Page, edit: Edit, size: tuple[int, int] | None = None) -> Page:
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
        page = apply_addition(page, edit) if isinstance(edit, Addition) else with_correction(page, edit)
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
    part = found and _part_of(page, found.doubt)
    seen = settlement.was.split()
    is_whole = bool(found and part and seen != found.doubt.text.split() and seen == part.text.split())
    if not found or not (is_whole or seen == found.doubt.text.split()):
        raise text_changed()
    _accept(found, settlement.text is not None)
    if settlement.text is None or settlement.text.split() == seen:
        return page
    doubt, text = found.doubt, settlement.text
    if doubt.block is None:
        return apply_addition(page, Addition(text, bbox=doubt.bbox))
    if not part:
        raise OcrmillError("bad_field", "text: this doubt is about a table. Correct its cells, and then accept it.")
    if not is_whole:
        text = part.text[: doubt.start] + text + part.text[doubt.start + len(doubt.text) :]
    return with_correction(page, Correction(doubt.block, doubt.line, doubt.cell, part.text, text))


def _part_of(page: Page, doubt: Doubt) -> Block | Line | Cell | None:
    if doubt.block is None:
        return None
    block = page.blocks[doubt.block]
    if block.cells:
        return None if doubt.cell is None else block.cells[doubt.cell]
    return block if doubt.line is None else block.lines[doubt.line]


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
