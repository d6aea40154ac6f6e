"""Groups the lines of a column into paragraphs."""

import re
from itertools import pairwise
from statistics import median

from ocrmill.ocr import CAPTION, DIVISION, LIST_MARKER, SECTION_NUMBER
from ocrmill.ocr.text.lines import TextLine

NOTE_MARK = re.compile(r"\(?[⁰¹²³⁴-⁹ᵃᵇᶜᵈᵉ*∗†‡§¶⋆]+|⁽")

# Within a paragraph, spacing, measured size and stated size vary by less than these factors.
_PITCH_JUMP, _SIZE_JUMP, _TYPE_JUMP = 1.3, 1.35, 1.08
_SAME_HEIGHT = 1.15  # The boxes of lines in one type differ in height by less than this factor.

# These are in line heights.
_PITCH_NOISE, _INDENT = 0.1, 0.7  # Boxes wander by the first, and no typesetter indents by less than the second.
_RAGGED_EDGE = 2  # A line ended on purpose if the next word would have fitted with this much to spare.
_LABEL_GAP = 2.5  # Justified text never leaves so much between two words.
_HEADING_PITCH = 1.5  # The lines of one heading lie no further apart.


def into_paragraphs(lines: list[TextLine]) -> list[list[TextLine]]:
    pitches = [below.middle - above.middle for above, below in pairwise(lines)]
    paragraphs = [[lines[0]]]
    for index, (above, line) in enumerate(pairwise(lines)):
        nearby, first = lines[max(0, index - 3) : index + 5], paragraphs[-1][0]
        usual_pitch = min(median(pitches[max(0, index - 3) : index + 4]), 2 * line.size)
        left, right = min(other.left for other in nearby), max(other.right for other in nearby)
        size = min(above.size, line.size)
        left_free, indent, word = right - above.right, line.left - above.left, line.words[0]
        if above.runs_back:
            left_free, indent, word = above.left - left, above.right - line.right, line.words[-1]
        ended_early = left_free > word.rect[2] - word.rect[0] + _RAGGED_EDGE * size
        is_centred = abs(above.left + above.right - line.left - line.right) < size and above.left - left > size
        is_indented = indent > _INDENT * size and not _hangs(first, line)
        runs_on = line.text[0].islower() and above.text[-1] not in ".!?:"
        # A scan shows a line as bold if only its first words are.
        is_lead_in = (
            above.face.size is None
            and above.is_long
            and not ended_early
            and above.size < _SAME_HEIGHT * line.size
            and not SECTION_NUMBER.match(first.text)
        )
        is_mid_sentence = (
            not ended_early and not is_indented and above.is_long and above.text[-1].isalpha() and line.text[0] == "("
        )
        is_item = LIST_MARKER.match(line.text) and (
            LIST_MARKER.match(first.text) or not (is_mid_sentence or (runs_on and line.text[1] not in ".)"))
        )
        is_spaced_off = pitches[index] > _PITCH_JUMP * usual_pitch + _PITCH_NOISE * size
        may_change_type = not is_lead_in and (not runs_on or (ended_early and above.face.bold))
        is_broken_on_purpose = (ended_early or is_indented) and not is_centred and not runs_on
        is_next_note = NOTE_MARK.match(line.text) and NOTE_MARK.match(first.text)
        if not _is_one_heading(above, line) and (
            is_spaced_off
            or _has_wide_gap(above)
            or _has_wide_gap(line)
            or (may_change_type and _is_set_otherwise(above, line, first))
            or above.face.tag != line.face.tag
            or is_broken_on_purpose
            or is_item
            or is_next_note
        ):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _hangs(first: TextLine, line: TextLine) -> bool:
    """Tells whether an indent is only that of the text after a marker or a number."""
    if LIST_MARKER.match(first.text) or CAPTION.match(first.text):
        return True
    return any(abs(word.rect[0] - line.left) < line.size / 4 for word in first.words[1:4]) and bool(
        SECTION_NUMBER.match(first.text) or NOTE_MARK.match(first.text)
    )


def _is_set_otherwise(above: TextLine, line: TextLine, first: TextLine) -> bool:
    one, other = above.face, line.face
    small, large = sorted((above.type_size, line.type_size))
    if large > (_TYPE_JUMP if one.size and other.size else _SIZE_JUMP) * small:
        return True
    is_numbered = above is first and SECTION_NUMBER.match(first.text) and above.width < 0.9 * line.width
    return one.bold != other.bold or (one.font != other.font and bool(is_numbered))


def _is_one_heading(above: TextLine, line: TextLine) -> bool:
    """Tells whether two bold or tagged lines are one heading.

    A heading's lines are as short as its author likes, so only their type and their spacing hold them together.
    """
    if above.face != line.face or not (line.face.bold or line.face.tag.startswith("H")) or _has_wide_gap(line):
        return False
    if line.face.tag.startswith("H") and line.top - above.bottom < line.size / 2:
        return True
    starts_anew = any(pattern.match(line.text) for pattern in (SECTION_NUMBER, DIVISION, LIST_MARKER, CAPTION))
    is_close = line.middle - above.middle < _HEADING_PITCH * min(line.size, above.size)
    is_alike = max(line.size, above.size) < _SAME_HEIGHT * min(line.size, above.size)
    return (
        is_close
        and is_alike
        and not starts_anew
        and above.text[-1] not in ".:"
        and above.is_long
        and above.width > 0.6 * line.width
    )


def _has_wide_gap(line: TextLine) -> bool:
    """Tells whether a line is a label and its value, which must keep a row to themselves."""
    number = LIST_MARKER.match(line.text) or SECTION_NUMBER.match(line.text) or CAPTION.match(line.text)
    words = line.words[len(number[0].split()) :] if number else line.words
    return any(word.rect[0] - before.rect[2] > _LABEL_GAP * line.size for before, word in pairwise(words))
