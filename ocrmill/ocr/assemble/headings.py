"""Finishes a page's headings, with the levels of its bookmarks. Other levels need the whole document."""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

from ocrmill.ocr import DIVISION, LIST_MARKER, SECTION_NUMBER, Label
from ocrmill.ocr.regions.region import BodyType, Region
from ocrmill.ocr.text.lines import Bookmark, usual_type_size

_LARGER, _TITLE_SIZE = 1.14, 1.6  # Times the body's size.
_MAX_LINES, _MAX_TITLE_LINES = 4, 6
_LEADING = 0.45  # In line heights.
_ALIKE = 0.9


def with_headings(regions: list[Region], body: BodyType, bookmarks: Sequence[Bookmark]) -> list[Region]:
    whole: list[Region] = []
    for region in regions:
        if whole and _completes(whole[-1], region):
            whole[-1].lines += region.lines
        else:
            whole.append(region)
    for region in (region for region in whole if region.label in ("text", "heading", "list_item")):
        is_a_division = DIVISION.fullmatch(region.lines[0].text) and len(region.lines) <= _MAX_LINES
        if level := region.level or _bookmarked_level(region, bookmarks):
            region.label, region.level = "heading", level
        elif region.label == "heading" or is_a_division:
            region.label = _label_of(region, whole, body)
    return whole


def _completes(last: Region, region: Region) -> bool:
    """Tells whether two headings are the lines of one."""
    if not last.label == region.label == "heading" or region.level or SECTION_NUMBER.match(region.text):
        return False
    above, line = last.lines[-1], region.lines[0]
    is_alike = above.face == line.face and abs(above.type_size - line.type_size) < line.type_size / 10
    return is_alike and above.is_long and abs(line.top - above.bottom) < _LEADING * line.size


def _label_of(heading: Region, regions: list[Region], body: BodyType) -> Label:
    """Makes a large heading a title, and text of one that heads nothing."""
    first, size = heading.lines[0], usual_type_size(heading.lines) / body.size
    own_prose = (line for region in regions for line in region.lines if line.face.size and line.is_sentence)
    is_in_a_picture = not any(line.face.size for line in heading.lines) and any(own_prose)
    is_plain = first.face.size and first.face == body.face and heading.text.split()[-1].islower()
    is_a_sentence = heading.text.endswith(".") and (first.is_sentence or is_plain) and size < _LARGER
    is_a_paragraph = len(heading.lines) > _MAX_TITLE_LINES
    is_alone = len(regions) == 1 and not first.face.bold
    if is_in_a_picture or is_a_sentence or is_a_paragraph or is_alone or sum(map(str.isalpha, heading.text)) < 2:
        return "list_item" if LIST_MARKER.match(heading.text) else "text"
    return "title" if size > _TITLE_SIZE else "heading"


def _bookmarked_level(region: Region, bookmarks: Sequence[Bookmark]) -> int | None:
    text = _key(region.text) if bookmarks and len(region.lines) <= _MAX_LINES else ""
    for bookmark in bookmarks if text else ():
        matcher = SequenceMatcher(None, text, _key(bookmark.title))
        if matcher.real_quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE:
            return bookmark.level
    return None


def _key(text: str) -> str:
    """Reduces a heading or a bookmark to the letters and digits after its number."""
    text = unicodedata.normalize("NFKC", text).strip()
    number = SECTION_NUMBER.match(text) or DIVISION.match(text)
    return "".join(filter(str.isalnum, (text[number.end() :] or text if number else text).casefold()))
