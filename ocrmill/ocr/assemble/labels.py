"""Tells what each paragraph of a column is."""

import math
import re
from collections.abc import Sequence

from ocrmill.ocr import CAPTION, DIVISION, LIST_MARKER, SECTION_NUMBER, Label
from ocrmill.ocr.assemble.headings import heading_label, stated_level
from ocrmill.ocr.assemble.paragraphs import NOTE_MARK, into_paragraphs
from ocrmill.ocr.regions.region import BodyType, Region
from ocrmill.ocr.text.lines import Bookmark, TextLine, usual_type_size

_NUMBERED_NOTE = re.compile(r"\([a-z]\)|\(?\d{1,3}[.)]?\s?(?=[^\W\d]|[“\"])")
_NOTE_SIZE = 0.93  # Times the body's size.
_FOOT = 0.55  # Footnotes lie below this share of the page's height.
_SPACE_ABOVE, _NOTE_GAP = 0.45, 1  # In line heights.
_DIVISION_GAP, _CAPTION_GAP = 2, 1  # In line heights. A name stands this close under "Chapter 2", or "Table 2".
_MAX_NAME_LINES = 3
_TAGS: dict[str, Label] = {"Note": "footnote", "FENote": "footnote", "Caption": "caption"}


def labelled_paragraphs(lines: list[TextLine], body: BodyType, bookmarks: Sequence[Bookmark]) -> list[Region]:
    """Labels the paragraphs of these lines, and joins those that are parts of one heading or caption."""
    regions: list[Region] = []
    for paragraph in into_paragraphs(lines):
        region, last = Region("text", paragraph), regions[-1] if regions else None
        gap = (paragraph[0].top - last.lines[-1].bottom) / paragraph[0].size if last else math.inf
        if last and _names_a_division(last, region, gap):
            last.lines += paragraph
            last.level = stated_level(last.lines, bookmarks) or last.level
            continue
        if label := _TAGS.get(paragraph[0].face.tag) or ("caption" if CAPTION.match(region.text) else None):
            region.label = label
        elif level := stated_level(paragraph, bookmarks):
            region.label, region.level = "heading", level
        elif last and _completes_a_caption(last, region, gap):
            last.lines += paragraph
            continue
        else:
            heading = heading_label(paragraph, body, gap > _SPACE_ABOVE)
            region.label = heading or ("list_item" if LIST_MARKER.match(region.text) else "text")
        if last and _completes_a_heading(last, region, gap):
            last.lines += paragraph
        else:
            regions.append(region)
    return regions


def _completes_a_heading(last: Region, region: Region, gap: float) -> bool:
    """Tells whether two headings are the lines of one.

    `into_paragraphs` knows no labels, so it holds together only the headings that are bold or tagged.
    """
    if not last.is_heading or last.label != region.label:
        return False
    above, line = last.lines[-1], region.lines[0]
    starts_anew = last.level or region.level or SECTION_NUMBER.match(region.text) or DIVISION.match(region.text)
    is_alike = above.face == line.face and abs(above.type_size - line.type_size) < line.type_size / 10
    return is_alike and gap < _SPACE_ABOVE and above.is_long and not starts_anew


def _names_a_division(last: Region, region: Region, gap: float) -> bool:
    """Tells whether this is what a line such as "Chapter 2" above it is called."""
    if not (last.is_heading and DIVISION.fullmatch(last.text)):
        return False
    is_a_name = region.text[-1] not in ".,;:" and not DIVISION.match(region.text) and not region.text[0].isdecimal()
    return is_a_name and gap < _DIVISION_GAP and len(region.lines) <= _MAX_NAME_LINES


def _completes_a_caption(last: Region, region: Region, gap: float) -> bool:
    """Tells whether this is what a line such as "Table 2" above it is called."""
    is_only_a_number = last.label == "caption" and bool(CAPTION.fullmatch(last.text))
    return is_only_a_number and gap < _CAPTION_GAP and len(region.lines) <= _MAX_NAME_LINES


def mark_footnotes(regions: list[Region], body: BodyType, page_height: float) -> None:
    """Labels marked small print that follows a table, or that has nothing larger below it in its column."""
    is_note = False
    for index, region in enumerate(regions):
        if region.label not in ("text", "list_item") or not _is_small(region, body):
            is_note = False
            continue
        first = region.lines[0]
        is_note = is_note and first.top - regions[index - 1].bounds[3] < _NOTE_GAP * first.size
        if NOTE_MARK.match(region.text) or _NUMBERED_NOTE.match(region.text):
            below = (other for other in regions[index:] if other.lines and _lies_below(other.lines[0], first))
            is_at_foot = first.top > _FOOT * page_height and all(_is_small(other, body) for other in below)
            is_note = is_note or is_at_foot or (index > 0 and regions[index - 1].label in ("table", "figure"))
        region.label = "footnote" if is_note else region.label


def _lies_below(line: TextLine, above: TextLine) -> bool:
    return line.top > above.top and line.left < above.right and above.left < line.right


def _is_small(region: Region, body: BodyType) -> bool:
    return usual_type_size(region.lines) < _NOTE_SIZE * body.size
