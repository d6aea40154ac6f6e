"""Reading order: cuts a page at the gutters between columns of prose, and nowhere else.

White space alone does not tell a gutter from the gap in a table or between a label and its value.
So a cut is made only where running text lies beside it.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator

from ocrmill.ocr.layout.lines import TextLine, into_rows, usual_size

_MAX_DEPTH = 24
_MAX_GUTTERS = 12
_PROSE_WIDTH = 7  # in line heights: about four words

Sides = tuple[list[TextLine], list[TextLine]]


def into_columns(lines: list[TextLine], depth: int = 0) -> list[list[TextLine]]:
    """Groups of lines in reading order. Each is to be read from top to bottom, row by row."""
    best: Sides | None = None
    best_score = 0.0
    if len(lines) >= 4 and depth < _MAX_DEPTH:
        size = usual_size(lines)
        for gutter in _gutters(lines, size):
            for stretch in _stretches(lines, gutter):
                sides = _without_rows_at_ends(stretch, gutter, size)
                score = _height(sides[0] + sides[1]) * _columns_score(sides) if all(sides) else 0
                if score > 1.05 * best_score:
                    best, best_score = sides, score
    if best is None:
        return [lines] if lines else []
    inside = {*best[0], *best[1]}
    top = min(line.bottom for line in inside)
    above = [line for line in lines if line not in inside and line.middle < top]
    below = [line for line in lines if line not in inside and line.middle >= top]
    return [group for part in (above, *best, below) for group in into_columns(part, depth + 1)]


def _gutters(lines: list[TextLine], size: float) -> list[float]:
    """Just left of where several lines start, and just right of where several long ones end."""
    starts, ends = defaultdict(list), defaultdict(list)
    for line in lines:
        starts[round(line.left / size)].append(line.left)
        if line.width > _PROSE_WIDTH * line.size:
            ends[round(line.right / size)].append(line.right)
    votes = Counter({min(xs) - 0.1 * size: len(xs) for xs in starts.values() if len(xs) > 1})
    votes.update({max(xs) + 0.1 * size: len(xs) for xs in ends.values() if len(xs) > 2})
    left, right = min(line.right for line in lines), max(line.left for line in lines)
    return sorted([x for x, _ in votes.most_common() if left <= x + size and x - size <= right][:_MAX_GUTTERS])


def _stretches(lines: list[TextLine], gutter: float) -> Iterator[list[TextLine]]:
    """The lines between each pair of those that cross the gutter."""
    crossing = {line for line in lines if line.left + 0.3 * line.size < gutter < line.right - 0.3 * line.size}
    walls = sorted(line.middle for line in crossing - _insets(crossing, lines))
    between = defaultdict(list)
    for line in lines:
        if line not in crossing and not _is_near(walls, line.middle, 0.4 * line.size):
            between[bisect(walls, line.middle)].append(line)
    return (stretch for stretch in between.values() if len(stretch) >= 4)


def _insets(crossing: set[TextLine], lines: list[TextLine]) -> set[TextLine]:
    """A caption or a quotation set into the gutter, with the columns flowing past on both sides."""
    if len(crossing) > 0.15 * len(lines):
        return set()
    prose = [line for line in lines if line not in crossing and line.width > _PROSE_WIDTH * line.size]
    insets = set()
    for line in crossing:
        beside = [other for other in prose if abs(other.middle - line.middle) < 2 * other.size]
        if any(other.right < line.left for other in beside) and any(other.left > line.right for other in beside):
            insets.add(line)
    return insets


def _sides(lines: list[TextLine], gutter: float) -> Sides:
    left = [line for line in lines if line.left + line.right < 2 * gutter]
    return left, [line for line in lines if line.left + line.right >= 2 * gutter]


def _without_rows_at_ends(lines: list[TextLine], gutter: float, size: float) -> Sides:
    """A table or a title block above or below the columns may happen to have a gap at the gutter."""
    bands: list[list[TextLine]] = []
    bottom = float("-inf")
    for line in sorted(lines, key=lambda line: line.top):
        if line.top - bottom > 1.2 * size:
            bands.append([])
        bands[-1].append(line)
        bottom = max(bottom, line.bottom)
    for end in (0, -1):
        while len(bands) > 1:
            left, right = _sides(bands[end], gutter)
            if not (left and right) or _prose_lines(left, True) or _prose_lines(right, False):
                break
            if min(_level_share(left, right), _level_share(right, left)) < 0.7:
                break
            if end == 0 and len(left) == len(right) == 1 and abs(right[0].left - gutter) < size:
                break  # a heading for each column
            bands.pop(end)
    return _sides([line for band in bands for line in band], gutter)


def _columns_score(sides: Sides) -> float:
    """0 where the two sides are to be read across."""
    left, right = sides
    prose = _prose_lines(left, True), _prose_lines(right, False)
    if min(prose) >= 2 and max(prose) >= 3:
        return 1.0
    if max(prose) < 4:
        return 0.0
    text, other = (left, right) if prose[0] > prose[1] else (right, left)
    # Short items that each sit level with a line of the text are its numbers, labels or values.
    top, bottom = min(line.top for line in text), max(line.bottom for line in text)
    beside = [line for line in other if top < line.middle < bottom] or other
    return 0.0 if _level_share(beside, text) > 0.8 and prose[text is left] < 1 else 0.8


def _prose_lines(side: list[TextLine], is_left: bool) -> int:
    """Counts the lines next to the gutter that run on into a line right below, as in a paragraph."""
    facing = [row[-1] if is_left else row[0] for row in into_rows(side)]
    count = 0
    for index, line in enumerate(facing[:-1]):
        below = facing[index + 1]
        widest = max(other.width for other in facing[max(0, index - 2) : index + 3])
        letters = sum(char.isalpha() for char in line.text)
        count += (
            line.width > max(_PROSE_WIDTH * line.size, 0.8 * widest)
            and letters > 0.55 * len(line.text)
            and below.middle - line.middle < 2.1 * line.size
            and abs(below.left - line.left) < 3 * line.size
        )
    return count if count >= 0.25 * len(facing) or count >= 8 else 0


def _level_share(lines: list[TextLine], others: list[TextLine]) -> float:
    middles = sorted(other.middle for other in others)
    return sum(_is_near(middles, line.middle, 0.3 * line.size) for line in lines) / len(lines)


def _is_near(ordered: list[float], value: float, tolerance: float) -> bool:
    index = bisect(ordered, value)
    return any(abs(other - value) < tolerance for other in ordered[max(0, index - 1) : index + 1])


def _height(lines: list[TextLine]) -> float:
    return max(line.bottom for line in lines) - min(line.top for line in lines)
