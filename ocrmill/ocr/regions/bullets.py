"""Finds the bullets that a page draws as shapes, as browsers do."""

from collections import Counter

from ocrmill.ocr import LIST_MARKER
from ocrmill.ocr.regions.graphics import Graphics
from ocrmill.ocr.text.lines import TextLine, TextWord

# These are in line heights.
_SIDES, _REACH, _OFF_CENTRE = (0.2, 0.7), 2.0, 0.25


def with_drawn_bullets(lines: list[TextLine], graphics: Graphics) -> list[TextLine]:
    """Puts each drawn bullet at the start of its line.

    Dust lies anywhere, so a bullet counts only if another stands as far from its line.
    """
    bullets = {line: word for line in lines if line.face.size and (word := _bullet_of(line, graphics))}
    distances = {line: round(4 * (line.left - word.rect[0]) / line.size) for line, word in bullets.items()}
    counts = Counter(distances.values())
    is_shared = {line for line, steps in distances.items() if sum(counts[steps + more] for more in (-1, 0, 1)) > 1}
    return [TextLine([bullets[line], *line.words]) if line in is_shared else line for line in lines]


def _bullet_of(line: TextLine, graphics: Graphics) -> TextWord | None:
    if line.sideways or not any(map(str.isalpha, line.text)) or LIST_MARKER.match(line.text):
        return None
    spots = graphics.spots((line.left - _REACH * line.size, line.top, line.left, line.bottom))
    if len(spots) != 1:
        return None
    left, top, right, bottom = spots[0]
    small, large = sorted((right - left, bottom - top))
    is_a_dot = _SIDES[0] * line.size < small and large < min(_SIDES[1] * line.size, 1.5 * small)
    if not is_a_dot or abs((top + bottom) / 2 - line.middle) > _OFF_CENTRE * line.size:
        return None
    return TextWord("•", (left, line.top, right, line.bottom), face=line.face, source="drawn bullet")
