"""Tells which paragraphs are headings. Their levels need the whole document, unless the file itself gives them."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import dropwhile, pairwise

from ocrmill.ocr import DIVISION, SECTION_NUMBER, Label
from ocrmill.ocr.regions.region import BodyType
from ocrmill.ocr.text.lines import Bookmark, TextLine, TextWord, face_of, usual_type_size

# These are times the body's size. A scan's sizes are less exact, and small bold type is a label.
_TITLE_SIZE, _LARGER, _LARGER_IN_A_SCAN, _SMALLEST = 1.6, 1.14, 1.25, 0.88
_MAX_LINES, _MAX_CHARACTERS = 4, 300  # More is a lead-in.
_MAX_PLAIN_WORDS, _MAX_SENTENCE_WORDS = 12, 5
_SMALL_CAPITALS = 0.85
_MIN_LETTER_SHARE = 0.55  # Fewer letters make a total, or a formula.
_WIDE_GAP = 1.5  # In line heights.
_ALIKE = 0.9
_NO_HEADING = re.compile(r"[=@<>{}|∑∫∂√≤≥′]|https?:|\.{4}")


def stated_level(paragraph: list[TextLine], bookmarks: Sequence[Bookmark]) -> int | None:
    """Gives the level of the paragraph's tag, or of the bookmark that names it."""
    if re.fullmatch(r"H\d", tag := paragraph[0].face.tag):
        return int(tag[1])
    if len(paragraph) > _MAX_LINES:
        return None
    text = _key(" ".join(line.text for line in paragraph))
    for bookmark in bookmarks if text else ():
        matcher = SequenceMatcher(None, text, _key(bookmark.title))
        if matcher.real_quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE:
            return bookmark.level
    return None


def heading_label(paragraph: list[TextLine], body: BodyType, stands_apart: bool) -> Label | None:
    text, face = " ".join(line.text for line in paragraph), face_of([word for line in paragraph for word in line.words])
    if face.tag in ("Title", "H"):
        return "title" if face.tag == "Title" else "heading"
    number = SECTION_NUMBER.match(text) or DIVISION.match(text)
    name = text[number.end() :].strip() if number else text
    is_in_a_picture = body.face.size and not any(line.face.size for line in paragraph)
    if is_in_a_picture or len(paragraph) > _MAX_LINES or _is_a_row(paragraph[-1]) or not _could_be_a_name(name or text):
        return None
    size = usual_type_size(paragraph) / body.size
    is_a_sentence = name[-1:] in (".", ":")
    if size > (_LARGER if face.size else _LARGER_IN_A_SCAN):
        if is_a_sentence and len(name.split()) > _MAX_SENTENCE_WORDS:
            return None
        return "title" if size > _TITLE_SIZE else "heading"
    if size < _SMALLEST * (_SMALL_CAPITALS if number and name.isupper() else 1) or name[:1].islower():
        return None
    if face.bold and not body.face.bold:
        return "heading" if not is_a_sentence or (stands_apart and (face.italic or bool(number))) else None
    is_a_division = DIVISION.fullmatch(paragraph[0].text)
    if not number or not (stands_apart or is_a_division) or is_a_sentence:
        return None
    is_set_off = name.isupper() or face.italic != body.face.italic or face.font != body.face.font
    is_subsection = "." in number[0].strip(". ")
    is_short = len(name.split()) <= _MAX_PLAIN_WORDS
    return "heading" if is_a_division or (is_short and (is_set_off or is_subsection)) else None


def _could_be_a_name(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    is_wordy = letters >= max(2, _MIN_LETTER_SHARE * len(text) if len(text) > 8 else 0)
    is_an_ornament = len(text) < 4 and text.islower()  # A font of icons has them under small letters.
    return (
        is_wordy
        and not is_an_ornament
        and len(text) <= _MAX_CHARACTERS
        and text[-1] not in ",;"
        and not _NO_HEADING.search(text)
    )


def _is_a_row(line: TextLine) -> bool:
    """Tells a table's row, or an entry of a table of contents, by a wide gap after its first few letters."""
    words = list(dropwhile(_is_numbering, line.words))
    gaps = [(word.rect[0] - before.rect[2]) / line.size for before, word in pairwise(words)]
    return max(gaps, default=0) > _WIDE_GAP


def _is_numbering(word: TextWord) -> bool:
    """Tells whether a word may be part of a heading's number, such as "2.1", "IV." or "Chapter"."""
    has_few_letters = sum(map(str.isalpha, word.text)) < 3
    return has_few_letters or not word.text.strip("IVX.") or bool(DIVISION.match(f"{word.text} 1"))


def _key(text: str) -> str:
    """Reduces a heading or a bookmark to the letters and digits after its number."""
    text = unicodedata.normalize("NFKC", text).strip()
    number = SECTION_NUMBER.match(text) or DIVISION.match(text)
    return "".join(filter(str.isalnum, (text[number.end() :] or text if number else text).casefold()))
