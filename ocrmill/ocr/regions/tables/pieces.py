"""Cuts and joins a row's lines into pieces, each of which belongs to one cell."""

import re
from collections.abc import Callable
from itertools import pairwise

from ocrmill.ocr import is_number
from ocrmill.ocr.regions.graphics import Rule
from ocrmill.ocr.text.lines import Row, TextLine, TextWord, joined

_CURRENCY = re.compile(r"\(?[A-Z]{0,2}[$€£¥₹]\(?")
_CLOSING = re.compile(r"[)%*†]+")
_LEADER = re.compile(r"\.{3,}$")
_GROUP = re.compile(r"\d{3}\b.*|[(\[].*")  # These follow a number within its cell: 1 000, and 12 (3%).
_SEPARATED = re.compile(r"\d[.,]\d|%")
# These are in line heights.
_TOUCHING, _WIDE_SPACE = 0.25, 0.45
_WIDE_LETTERS, _WIDER = 1.2, 1.6  # A wide space is so many times a letter, and the line's narrowest space.


def cut(line: TextLine, is_border: Callable[[TextWord, TextWord], bool]) -> list[TextLine]:
    groups = [[line.words[0]]]
    for before, word in pairwise(line.words):
        if not line.sideways and is_border(before, word):
            groups.append([])
        groups[-1].append(word)
    return [line] if len(groups) == 1 else [TextLine(group) for group in groups]


def cut_at_rules(line: TextLine, upright: list[Rule]) -> list[TextLine]:
    places = [rule.at for rule in upright if line.left < rule.at < line.right and rule.covers(line.middle)]
    return cut(line, lambda a, b: any(_middle(a) < place < _middle(b) for place in places)) if places else [line]


def into_pieces(row: Row, upright: list[Rule]) -> Row:
    """Parts values that stand close, and joins bullets, currency signs and brackets to what they belong to."""
    parts = [part for line in row for ruled in cut_at_rules(line, upright) for part in _cut_at_spaces(ruled)]
    groups, origin = [[parts[0]]], {word: line for line in row for word in line.words}
    for before, part in pairwise(parts):
        is_bullet = before is parts[0] and len(before.text) == 1 and not before.text.isalnum()
        was_cut = origin[before.words[0]] is origin[part.words[0]]
        touches = part.left - before.right < _TOUCHING * part.size and not (was_cut or part.sideways)
        closes = _CLOSING.fullmatch(part.text) and is_number(before.text) and part.left - before.right < part.size
        if touches or is_bullet or closes or (_CURRENCY.fullmatch(before.text) and not part.text[0].isalpha()):
            groups[-1].append(part)
        else:
            groups.append([part])
    return [joined(group) for group in groups]


def _cut_at_spaces(line: TextLine) -> list[TextLine]:
    """Cuts after a leader, at a wide space, and between figures. A border must still show in the other rows."""
    spaces = [word.rect[0] - before.rect[2] for before, word in pairwise(line.words)]
    wide = max(_WIDE_SPACE * line.size, _WIDE_LETTERS * min(line.width / len(line.text), line.size / 2))
    has_words = any(map(str.isalpha, line.text))
    if has_words:
        wide = max(wide, _WIDER * min(spaces)) if spaces[1:] else 1.3 * wide

    def is_border(before: TextWord, word: TextWord) -> bool:
        if _LEADER.search(before.text):
            return word.text[0] != "."
        if word.rect[0] - before.rect[2] > wide:
            return not (before.text.isdecimal() and _GROUP.fullmatch(word.text) and line.face.size is None)
        is_whole = _SEPARATED.search(before.text) and before.text[-1] not in ",-–"
        return bool(is_whole and not has_words and is_number(word.text) and word.text[0] not in "([")

    return cut(line, is_border)


def _middle(word: TextWord) -> float:
    return (word.rect[0] + word.rect[2]) / 2
