"""Reading order: cuts a page at the gutters between columns of prose, and nowhere else.

White space alone does not tell a gutter from the gap in a table or between a label and its value.
So a cut is made only where running text lies beside it.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator

from ocrmill.ocr import CAPTION, LIST_MARKER
from ocrmill.ocr.text.lines import Placed, TextLine, into_rows, is_wordy, joined_rows, only_text, usual_size

_MAX_DEPTH, _MAX_GUTTERS = 24, 12  # These bound the work on a page of scattered words.
_MIN_LINES = 4  # Two columns need two lines each.
_CLEARLY_BETTER = 1.05  # Of two cuts that are about as good, the left one stands.
_MAX_INSET_SHARE = 0.15  # If more of the lines cross a gutter, they are the text and not an inset.
_MIN_LEVEL_SHARE, _LABEL_LEVEL_SHARE = 0.7, 0.8  # With so many lines level with the other side's, they form rows.
_ONE_SIDED_SCORE = 0.8  # A cut with prose on one side only is worth less than one between two columns of it.
_HEADING = 1.2  # A heading that is not bold is so much larger than the text.
_FULL_WIDTH = 0.8  # A line that runs on is at least this share of the widest near it.
_MIN_PROSE_SHARE, _SURE_PROSE_LINES = 0.25, 8  # Fewer running lines than either are chance, as in a table of phrases.

# These are in line heights.
_CLEARANCE = 0.1  # A gutter lies just outside the lines that mark it.
_TOLERANCE = 0.3  # Boxes are this inexact: a line may reach so far over a gutter, or lie so far off its row.
_ROW_REACH = 0.4  # A line this near in height to one that crosses the gutter is part of its row.
_BAND_GAP = 1.2  # A wider gap across the page parts a table or a title block from the columns.
_MAX_PITCH, _MAX_INDENT = 2.1, 3  # The lines of a paragraph are at most double-spaced, and start near each other.

Sides = tuple[list[Placed], list[Placed]]


def into_columns(lines: list[Placed], depth: int = 0) -> list[list[Placed]]:
    """Groups the lines in reading order. Each group is to be read from top to bottom, row by row."""
    best: Sides | None = None
    best_score = 0.0
    has_prose = sum(line.is_long or _is_an_item(line) for line in lines) >= _MIN_LINES
    if has_prose and depth < _MAX_DEPTH:
        size = usual_size(only_text(lines))
        for gutter in _gutters(lines, size):
            for stretch in _stretches(lines, gutter):
                sides = _without_rows_at_ends(stretch, gutter, size)
                score = _height(sides[0] + sides[1]) * _columns_score(sides) if all(sides) else 0
                if score > _CLEARLY_BETTER * best_score:
                    best, best_score = sides, score
    if best is None:
        return [lines] if lines else []
    inside = {*best[0], *best[1]}
    top = min(line.bottom for line in inside)
    above = [line for line in lines if line not in inside and line.middle < top]
    below = [line for line in lines if line not in inside and line.middle >= top]
    return [group for part in (above, *best, below) for group in into_columns(part, depth + 1)]


def _gutters(lines: list[Placed], size: float) -> list[float]:
    """Proposes gutters just left of where several lines start, and just right of where several long ones end."""
    starts, ends = defaultdict(list), defaultdict(list)
    for line in lines:
        starts[round(line.left / size)].append(line.left)
        if line.is_long:
            ends[round(line.right / size)].append(line.right)
    votes = Counter({min(xs) - _CLEARANCE * size: len(xs) for xs in starts.values() if len(xs) > 1})
    votes.update({max(xs) + _CLEARANCE * size: len(xs) for xs in ends.values() if len(xs) > 2})
    left, right = min(line.right for line in lines), max(line.left for line in lines)
    return sorted([x for x, _ in votes.most_common() if left <= x + size and x - size <= right][:_MAX_GUTTERS])


def _stretches(lines: list[Placed], gutter: float) -> Iterator[list[Placed]]:
    """Yields the lines between each pair of those that cross the gutter."""
    crossing = {
        line for line in lines if line.left + _TOLERANCE * line.size < gutter < line.right - _TOLERANCE * line.size
    }
    barriers = sorted(line.middle for line in crossing - _insets(crossing, lines))
    between = defaultdict(list)
    for line in lines:
        if line not in crossing and not _is_near(barriers, line.middle, _ROW_REACH * line.size):
            between[bisect(barriers, line.middle)].append(line)
    return (stretch for stretch in between.values() if len(stretch) >= _MIN_LINES)


def _insets(crossing: set[Placed], lines: list[Placed]) -> set[Placed]:
    """Finds a caption or a quotation set into the gutter, with the columns flowing past on both sides."""
    if len(crossing) > _MAX_INSET_SHARE * len(lines):
        return set()
    prose = [line for line in lines if line not in crossing and line.is_long]
    insets = set()
    for line in crossing:
        beside = [other for other in prose if abs(other.middle - line.middle) < 2 * other.size]
        if any(other.right < line.left for other in beside) and any(other.left > line.right for other in beside):
            insets.add(line)
    return insets


def _sides(lines: list[Placed], gutter: float) -> Sides:
    left = [line for line in lines if line.left + line.right < 2 * gutter]
    return left, [line for line in lines if line.left + line.right >= 2 * gutter]


def _without_rows_at_ends(lines: list[Placed], gutter: float, size: float) -> Sides:
    """Splits at the gutter, leaving out a table or title block at either end that happens to have a gap there."""
    bands: list[list[Placed]] = []
    bottom = float("-inf")
    for line in sorted(lines, key=lambda line: line.top):
        if line.top - bottom > _BAND_GAP * size:
            bands.append([])
        bands[-1].append(line)
        bottom = max(bottom, line.bottom)
    for end in (0, -1):
        while len(bands) > 1:
            left, right = _sides(bands[end], gutter)
            if not (left and right) or _prose_lines(left, is_left=True) or _prose_lines(right, is_left=False):
                break
            if min(_level_share(left, right), _level_share(right, left)) < _MIN_LEVEL_SHARE:
                break
            if end == 0 and len(left) == len(right) == 1 and abs(right[0].left - gutter) < size:
                break  # These are a heading for each column.
            bands.pop(end)
    left, right = _sides([line for band in bands for line in band], gutter)
    left_ends_lower = len(left) > 2 and right and left[-1].top > max(line.bottom for line in right)
    if left_ends_lower and _is_a_heading(left[-1], left[-2]):
        left.pop()  # It heads what follows the columns.
    return left, right


def _is_a_heading(line: Placed, above: Placed) -> bool:
    if not (isinstance(line, TextLine) and isinstance(above, TextLine)):
        return False
    stands_out = (
        bool(CAPTION.match(line.text))
        or line.face.bold > above.face.bold
        or line.type_size > _HEADING * above.type_size
    )
    return stands_out and line.top - above.bottom > _TOLERANCE * above.size


def _columns_score(sides: Sides) -> float:
    """Rates a cut from 0 to 1, where 0 means that the two sides are to be read across."""
    left, right = sides
    if all(
        sum(_is_an_item(line) and is_wordy(line.text[2:]) for line in joined_rows(only_text(side))) > 1
        for side in sides
    ):
        return _ONE_SIDED_SCORE  # These are two lists.
    prose = _prose_lines(left, is_left=True), _prose_lines(right, is_left=False)
    if min(prose) >= 2 and max(prose) >= 3:  # There is a short paragraph on each side.
        return 1.0
    if max(prose) < _MIN_LINES:
        return 0.0
    text, other = (left, right) if prose[0] > prose[1] else (right, left)
    # Short items that each sit level with a line of the text are its numbers, labels or values.
    top, bottom = min(line.top for line in text), max(line.bottom for line in text)
    beside = [line for line in other if top < line.middle < bottom] or other
    are_labels = min(prose) == 0 and _level_share(beside, text) > _LABEL_LEVEL_SHARE
    return 0.0 if are_labels else _ONE_SIDED_SCORE


def _is_an_item(line: Placed) -> bool:
    return isinstance(line, TextLine) and line.text[0] not in "-–*" and bool(LIST_MARKER.match(f"{line.text} "))


def _prose_lines(side: list[Placed], is_left: bool) -> int:
    """Counts the lines next to the gutter that run on into a line right below, as in a paragraph."""
    facing = [row[-1] if is_left else row[0] for row in into_rows(side)]
    count = 0
    for index, line in enumerate(facing[:-1]):
        below = facing[index + 1]
        widest = max(other.width for other in facing[max(0, index - 2) : index + 3])
        count += (
            isinstance(line, TextLine)
            and line.is_long
            and line.width > _FULL_WIDTH * widest
            and is_wordy(line.text)
            and below.middle - line.middle < _MAX_PITCH * line.size
            and abs(below.left - line.left) < _MAX_INDENT * line.size
        )
    return count if count >= min(_MIN_PROSE_SHARE * len(facing), _SURE_PROSE_LINES) else 0


def _level_share(lines: list[Placed], others: list[Placed]) -> float:
    middles = sorted(other.middle for other in others)
    return sum(_is_near(middles, line.middle, _TOLERANCE * line.size) for line in lines) / len(lines)


def _is_near(ordered: list[float], value: float, tolerance: float) -> bool:
    index = bisect(ordered, value)
    return any(abs(other - value) < tolerance for other in ordered[max(0, index - 1) : index + 1])


def _height(lines: list[Placed]) -> float:
    return max(line.bottom for line in lines) - min(line.top for line in lines)
