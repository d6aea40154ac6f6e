"""Tells what each paragraph of a column is."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ocrmill.ocr import CAPTION, DIVISION, LIST_MARKER, SECTION_NUMBER, Label
from ocrmill.ocr.image import Rect, enclosing
from ocrmill.ocr.layout.headings import Body, Bookmark, heading_label, stated_level
from ocrmill.ocr.layout.lines import TextLine, usual_type_size
from ocrmill.ocr.layout.paragraphs import NOTE_MARK, into_paragraphs
from ocrmill.ocr.layout.tables.table import Table

_NUMBERED_NOTE = re.compile(r"\([a-z]\)|\(?\d{1,3}[.)]?\s?(?=[^\W\d]|[“\"])")
_NOTE_SIZE = 0.93  # Times the body's size.
_FOOT = 0.55  # Footnotes lie below this share of the page's height.
_SPACE_ABOVE, _NOTE_GAP = 0.45, 1  # In line heights.
_DIVISION_GAP, _CAPTION_GAP = 2, 1  # In line heights. A name stands this close under "Chapter 2", or "Table 2".
_MAX_NAME_LINES = 3
_TAGS: dict[str, Label] = {"Note": "footnote", "FENote": "footnote", "Caption": "caption"}


@dataclass
class Draft:
    """A block that has no place on the page as shown yet."""

    label: Label
    lines: list[TextLine]
    level: int | None = None
    table: Table | None = None
    rect: Rect | None = None

    @property
    def bounds(self) -> Rect:
        return self.rect or enclosing([line.rect for line in self.lines])

    @property
    def is_heading(self) -> bool:
        return self.label in ("title", "heading")

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


def paragraph_drafts(lines: list[TextLine], body: Body, bookmarks: Sequence[Bookmark]) -> list[Draft]:
    """Labels the paragraphs of these lines, and joins those that are parts of one heading or caption."""
    drafts: list[Draft] = []
    for paragraph in into_paragraphs(lines):
        draft, last = Draft("text", paragraph), drafts[-1] if drafts else None
        gap = (paragraph[0].top - last.lines[-1].bottom) / paragraph[0].size if last else math.inf
        if last and _names_a_division(last, draft, gap):
            last.lines += paragraph
            last.level = stated_level(last.lines, bookmarks) or last.level
            continue
        if label := _TAGS.get(paragraph[0].face.tag) or ("caption" if CAPTION.match(draft.text) else None):
            draft.label = label
        elif level := stated_level(paragraph, bookmarks):
            draft.label, draft.level = "heading", level
        elif last and _completes_a_caption(last, draft, gap):
            last.lines += paragraph
            continue
        else:
            heading = heading_label(paragraph, body, gap > _SPACE_ABOVE)
            draft.label = heading or ("list_item" if LIST_MARKER.match(draft.text) else "text")
        if last and _completes_a_heading(last, draft, gap):
            last.lines += paragraph
        else:
            drafts.append(draft)
    return drafts


def _completes_a_heading(last: Draft, draft: Draft, gap: float) -> bool:
    """Tells whether two headings are the lines of one.

    `into_paragraphs` knows no labels, so it holds together only the headings that are bold or tagged.
    """
    if not last.is_heading or last.label != draft.label:
        return False
    above, line = last.lines[-1], draft.lines[0]
    starts_anew = last.level or draft.level or SECTION_NUMBER.match(draft.text) or DIVISION.match(draft.text)
    is_alike = above.face == line.face and abs(above.type_size - line.type_size) < line.type_size / 10
    return is_alike and gap < _SPACE_ABOVE and above.is_long and not starts_anew


def _names_a_division(last: Draft, draft: Draft, gap: float) -> bool:
    """Tells whether this is what a line such as "Chapter 2" above it is called."""
    if not (last.is_heading and DIVISION.fullmatch(last.text)):
        return False
    is_a_name = draft.text[-1] not in ".,;:" and not DIVISION.match(draft.text) and not draft.text[0].isdecimal()
    return is_a_name and gap < _DIVISION_GAP and len(draft.lines) <= _MAX_NAME_LINES


def _completes_a_caption(last: Draft, draft: Draft, gap: float) -> bool:
    """Tells whether this is what a line such as "Table 2" above it is called."""
    is_only_a_number = last.label == "caption" and bool(CAPTION.fullmatch(last.text))
    return is_only_a_number and gap < _CAPTION_GAP and len(draft.lines) <= _MAX_NAME_LINES


def mark_footnotes(drafts: list[Draft], body: Body, page_height: float) -> None:
    """Labels marked small print that follows a table, or that has nothing larger below it in its column."""
    is_note = False
    for index, draft in enumerate(drafts):
        if draft.label not in ("text", "list_item") or not _is_small(draft, body):
            is_note = False
            continue
        first = draft.lines[0]
        is_note = is_note and first.top - drafts[index - 1].bounds[3] < _NOTE_GAP * first.size
        if NOTE_MARK.match(draft.text) or _NUMBERED_NOTE.match(draft.text):
            below = (other for other in drafts[index:] if other.lines and _lies_below(other.lines[0], first))
            is_at_foot = first.top > _FOOT * page_height and all(_is_small(other, body) for other in below)
            is_note = is_note or is_at_foot or (index > 0 and drafts[index - 1].label in ("table", "figure"))
        draft.label = "footnote" if is_note else draft.label


def _lies_below(line: TextLine, above: TextLine) -> bool:
    return line.top > above.top and line.left < above.right and above.left < line.right


def _is_small(draft: Draft, body: Body) -> bool:
    return usual_type_size(draft.lines) < _NOTE_SIZE * body.size
