"""Groups the lines of a column into paragraphs, and tells what each one is."""

import re
from itertools import pairwise
from statistics import median

from ocrmill.ocr import LIST_MARKER, Label
from ocrmill.ocr.layout.lines import TextLine, usual_size

_CAPTION = re.compile(
    r"(fig(ure|\.)?|table|tab\.|chart|plate|exhibit|图|表|図)\s*[\dIVX]+[a-z]?\s*([.:|—–-]|\s[^a-z]|$)", re.I
)


_TITLE_SIZE, _HEADING_SIZE, _BOLD_HEADING_SIZE = 1.6, 1.25, 0.95  # Times the body's size. Small bold type is a label.
# More is a lead-in, and fewer letters a total.
_HEADING_LINES, _HEADING_CHARACTERS, _HEADING_LETTER_SHARE = 3, 160, 0.6
_PITCH_JUMP, _SIZE_JUMP = 1.3, 1.35  # Within a paragraph, spacing and measured size vary by less than these factors.

# These are in line heights.
_PITCH_NOISE, _INDENT = 0.1, 0.7  # Boxes wander by the first, and no typesetter indents by less than the second.
_RAGGED_EDGE = 2  # A line ended on purpose if the next word would have fitted with this much to spare.
_LABEL_GAP = 2.5  # Justified text never leaves so much between two words.


def into_paragraphs(lines: list[TextLine]) -> list[list[TextLine]]:
    pitches = [below.middle - above.middle for above, below in pairwise(lines)]
    paragraphs = [[lines[0]]]
    for index, (above, line) in enumerate(pairwise(lines)):
        nearby = lines[max(0, index - 3) : index + 5]
        usual_pitch = min(median(pitches[max(0, index - 3) : index + 4]), 2 * line.size)
        left, right = min(other.left for other in nearby), max(other.right for other in nearby)
        size = min(above.size, line.size)
        first_word = line.words[0].rect[2] - line.left
        ended_early = right - above.right > first_word + _RAGGED_EDGE * size
        is_centred = abs(above.left + above.right - line.left - line.right) < size and above.left - left > size
        is_indented = line.left - above.left > _INDENT * size and not LIST_MARKER.match(paragraphs[-1][0].text)
        runs_on = line.text[0].islower() and above.text[-1] not in ".!?:"
        if (
            pitches[index] > _PITCH_JUMP * usual_pitch + _PITCH_NOISE * size
            or _has_wide_gap(above)
            or _has_wide_gap(line)
            or (max(above.size, line.size) > _SIZE_JUMP * size and not runs_on)
            or (above.bold != line.bold and not runs_on)
            or ((ended_early or is_indented) and not is_centred and not runs_on)
            or (LIST_MARKER.match(line.text) and (LIST_MARKER.match(paragraphs[-1][0].text) or not runs_on))
        ):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _has_wide_gap(line: TextLine) -> bool:
    """Tells whether a line is a label and its value, which must keep a row to themselves."""
    return any(word.rect[0] - before.rect[2] > _LABEL_GAP * line.size for before, word in pairwise(line.words))


def label_of(paragraph: list[TextLine], body_size: float) -> Label:
    text = " ".join(line.text for line in paragraph)
    size = usual_size(paragraph) / body_size
    if _CAPTION.match(text):
        return "caption"
    is_short = (
        len(paragraph) <= _HEADING_LINES
        and len(text) < _HEADING_CHARACTERS
        and sum(char.isalpha() for char in text) > _HEADING_LETTER_SHARE * len(text)
    )
    if is_short and len(text) > 1 and text[-1] not in ".,;:":
        if size > _TITLE_SIZE:
            return "title"
        if size > _HEADING_SIZE or (size > _BOLD_HEADING_SIZE and all(line.bold for line in paragraph)):
            return "heading"
    return "list_item" if LIST_MARKER.match(text) else "text"
