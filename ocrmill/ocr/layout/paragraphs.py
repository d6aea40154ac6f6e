"""Groups the lines of a column into paragraphs, and tells what each one is."""

import re
from itertools import pairwise
from statistics import median

from ocrmill.ocr.layout.lines import TextLine, into_rows, usual_size
from ocrmill.ocr.results import Label
from ocrmill.ocr.typography import LIST_MARKER, PAGE_NUMBER

_CAPTION = re.compile(
    r"(fig(ure|\.)?|table|tab\.|chart|plate|exhibit|图|表|図)\s*[\dIVX]+[a-z]?\s*([.:|—–-]|\s[^a-z]|$)", re.I
)
_MARGIN = 0.12  # of the page's height


def split_margins(lines: list[TextLine], page_height: float) -> tuple[list[TextLine], list[TextLine], list[TextLine]]:
    """The running header, the body and the footer."""
    rows = into_rows(lines)
    size = usual_size(lines)
    header: list[TextLine] = []
    footer: list[TextLine] = []
    for found, ordered in ((header, rows), (footer, rows[::-1])):
        for count in range(1, min(4, len(rows) - 3)):
            outer, inner = ordered[count - 1], ordered[count]
            edge = min(outer[0].middle, page_height - outer[0].middle) / page_height
            numbered = any(PAGE_NUMBER.fullmatch(line.text) for line in outer)
            if edge > _MARGIN * (1.5 if numbered else 1) or any(line.size > 1.3 * size for line in outer):
                break
            gap = abs(outer[0].middle - inner[0].middle) - (outer[0].size + inner[0].size) / 2
            pitch = median(abs(a[0].middle - b[0].middle) for a, b in pairwise(ordered[count : count + 8]))
            if gap > max(0, pitch - size) + (0.25 if numbered else 0.7) * size:
                candidates = [line for row in ordered[:count] for line in row]
                if numbered or _looks_like_margin(candidates, size, edge):
                    found[:] = candidates
                    if numbered:
                        break
    margins = {*header, *footer}
    return header, [line for line in lines if line not in margins], [line for line in footer if line not in header]


def _looks_like_margin(lines: list[TextLine], body_size: float, edge: float) -> bool:
    """Text that could be the body's is kept as the body's."""
    is_small = all(line.size < 0.92 * body_size for line in lines)
    return (edge < 0.07 or (is_small and edge < 0.09)) and sum(len(line.text) for line in lines) < 250


def into_paragraphs(lines: list[TextLine]) -> list[list[TextLine]]:
    pitches = [below.middle - above.middle for above, below in pairwise(lines)]
    paragraphs = [[lines[0]]]
    for index, (above, line) in enumerate(pairwise(lines)):
        nearby = lines[max(0, index - 3) : index + 5]
        usual_pitch = min(median(pitches[max(0, index - 3) : index + 4]), 2 * line.size)
        left, right = min(other.left for other in nearby), max(other.right for other in nearby)
        size = min(above.size, line.size)
        first_word = line.words[0].rect[2] - line.left
        ended_early = right - above.right > first_word + 2 * size
        is_centred = abs(above.left + above.right - line.left - line.right) < size and above.left - left > size
        is_indented = line.left - above.left > 0.7 * size and not LIST_MARKER.match(paragraphs[-1][0].text)
        runs_on = line.text[0].islower() and above.text[-1] not in ".!?:"
        if (
            pitches[index] > 1.3 * usual_pitch + 0.1 * size
            or _has_wide_gap(above)
            or _has_wide_gap(line)
            or (max(above.size, line.size) > 1.35 * size and not runs_on)
            or (above.bold != line.bold and not runs_on)
            or ((ended_early or is_indented) and not is_centred and not runs_on)
            or (LIST_MARKER.match(line.text) and (LIST_MARKER.match(paragraphs[-1][0].text) or not runs_on))
        ):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _has_wide_gap(line: TextLine) -> bool:
    """A label and its value, which must keep a row to themselves."""
    return any(word.rect[0] - before.rect[2] > 2.5 * line.size for before, word in pairwise(line.words))


def label_of(paragraph: list[TextLine], body_size: float) -> Label:
    text = " ".join(line.text for line in paragraph)
    size = usual_size(paragraph) / body_size
    if _CAPTION.match(text):
        return "caption"
    is_short = len(paragraph) <= 3 and len(text) < 160 and sum(char.isalpha() for char in text) > 0.6 * len(text)
    if is_short and len(text) > 1 and text[-1] not in ".,;:":
        if size > 1.6:
            return "title"
        if size > 1.25 or (size > 0.95 and all(line.bold for line in paragraph)):
            return "heading"
    return "list_item" if LIST_MARKER.match(text) else "text"
