"""Joins a large initial to the word that it begins."""

import re
from collections import Counter
from dataclasses import replace

from ocrmill.ocr.text.lines import TextLine, usual_size

_INITIAL = re.compile(r"[“‘«\"]?\w")
_MIN_SIZE = 1.5  # Times the text's height. Small capitals differ from large ones by less.
_MAX_GAP = 1.5  # In line heights, between the initial and the lines that are set around it.


def with_drop_caps_joined(lines: list[TextLine]) -> list[TextLine]:
    """Gives each initial that stands beside several lines to the first of them."""
    size = usual_size(lines)
    for cap in [
        line for line in lines if line.size > 1.2 * size and _INITIAL.fullmatch(line.text) and line.text.isupper()
    ]:
        beside = [
            line
            for line in lines
            if cap.size > _MIN_SIZE * line.size
            and cap.top - line.size / 2 < line.middle < cap.bottom
            and -line.size < line.left - cap.right < _MAX_GAP * line.size
        ]
        first = min(beside, key=lambda line: line.top, default=None)
        if first and len(beside) > 1 and first.text[0].isalpha() and first.is_long:
            word, *rest = first.words
            start = [replace(word, text=cap.text + word.text, rect=(cap.left, *word.rect[1:]), quad=None)]
            if _is_a_word_itself(cap.text, word.text, lines):
                own = replace(word, text=cap.text, rect=(cap.left, first.top, cap.right, first.bottom), quad=None)
                start = [own, replace(word, space_before=True)]
            lines = [TextLine([*start, *rest]) if line is first else line for line in lines if line is not cap]
    return lines


def _is_a_word_itself(initial: str, rest: str, lines: list[TextLine]) -> bool:
    """Tells whether the initial is a whole word.

    Nothing in the type tells "A long" from "Along", so the page's own words must.
    """
    words = Counter(re.findall(r"\w+", " ".join(line.text for line in lines).lower()))
    initial, rest = initial[-1], rest.lower().strip(".,;:")
    is_known = len(rest) > 2 and words[rest] > 1
    return initial in "AIO" and is_known and not words[initial.lower() + rest]
