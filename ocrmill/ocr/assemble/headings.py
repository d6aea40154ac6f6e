"""Finishes a page's headings, with the levels of its bookmarks. Other levels need the whole document."""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

from ocrmill.ocr import DIVISION, SECTION_NUMBER
from ocrmill.ocr.regions.region import BodyType, Region
from ocrmill.ocr.text.lines import Bookmark, usual_type_size

_LARGER, _TITLE_SIZE = 1.14, 1.6  # Times the body's size.
_MAX_LINES = 4
_LEADING = 0.45  # In line heights.
_ALIKE = 0.9


def with_headings(regions: list[Region], body: BodyType, bookmarks: Sequence[Bookmark]) -> list[Region]:
    whole: list[Region] = []
    for region in regions:
        if whole and _completes(whole[-1], region):
            whole[-1].lines += region.lines
        else:
            whole.append(region)
    for region in whole:
        if len(whole) == 1 and region.label == "heading" and not (region.level or region.lines[0].face.bold):
            region.label = "text"  # A plain line with nothing else on its page heads nothing.
        _mark_heading(region, body, bookmarks)
    return whole


def _completes(last: Region, region: Region) -> bool:
    """Tells whether two headings are the lines of one."""
    if not last.label == region.label == "heading" or region.level or SECTION_NUMBER.match(region.text):
        return False
    above, line = last.lines[-1], region.lines[0]
    is_alike = above.face == line.face and abs(above.type_size - line.type_size) < line.type_size / 10
    return is_alike and above.is_long and abs(line.top - above.bottom) < _LEADING * line.size


def _mark_heading(region: Region, body: BodyType, bookmarks: Sequence[Bookmark]) -> None:
    if region.label not in ("text", "heading", "list_item"):
        return
    if level := region.level or _bookmarked_level(region, bookmarks):
        region.label, region.level = "heading", level
    elif region.label == "heading" or (DIVISION.fullmatch(region.lines[0].text) and len(region.lines) <= _MAX_LINES):
        is_in_a_picture = body.face.size and not any(line.face.size for line in region.lines)
        size = usual_type_size(region.lines) / body.size
        is_a_sentence = region.text.endswith(".") and region.lines[0].is_sentence and size < _LARGER
        is_a_name = sum(map(str.isalpha, region.text)) > 1 and not (is_in_a_picture or is_a_sentence)
        region.label = ("title" if size > _TITLE_SIZE else "heading") if is_a_name else "text"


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
