"""Makes a graph of a page: its pieces of text, tables and figures, each linked to those that it faces."""

from collections import defaultdict
from statistics import median

import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr.regions.tables.pieces import cut
from ocrmill.ocr.text.lines import Placed, TextLine, TextWord

LINKS = 6  # A node has two above it, two below it, one to its left and one to its right.
NEAREST, ACROSS = (0, 2, 4, 5), slice(4, 6)

# These are in line heights.
_GAP, _WIDE_GAP = 0.4, 0.9
_IN_LINE, _NEARBY = 0.25, 4

_BINS = 1000  # Across the text, to find what faces what.


def into_pieces(lines: list[TextLine]) -> dict[TextLine, TextLine]:
    """Cuts lines wherever a column may begin, and gives the line of each piece. The model joins what belongs together.

    The detector runs across a narrow gutter, which shows only in that the lines nearby begin again at the same place.
    """
    starts: dict[int, list[tuple[float, float]]] = defaultdict(list)
    step = median(line.size for line in lines) if lines else 1
    for line in lines:
        for piece in cut(line, lambda before, word: _gap(before, word) > _GAP):
            starts[int(piece.left / step)].append((piece.left, piece.middle))

    def begins_a_column(before: TextWord, word: TextWord) -> bool:
        if not _GAP < _gap(before, word) < _WIDE_GAP:
            return _gap(before, word) > _GAP
        left, top, _, bottom = word.rect
        near = (start for index in (-1, 0, 1) for start in starts.get(int(left / step) + index, ()))
        size = bottom - top
        return sum(abs(x - left) < _IN_LINE * size and abs(y - top - size / 2) < _NEARBY * size for x, y in near) > 2

    return {piece: line for line in lines for piece in cut(line, begins_a_column)}


def _gap(before: TextWord, word: TextWord) -> float:
    return (word.rect[0] - before.rect[2]) / max(1.0, word.rect[3] - word.rect[1], before.rect[3] - before.rect[1])


def core_of(node: Placed) -> tuple[float, float, float, float]:
    """Gives a line the height of its type, whatever its font's box and its superscripts add."""
    if not isinstance(node, TextLine) or node.sideways:
        return node.left, node.top, node.right, node.bottom
    middle, size = median(word.rect[1] + word.rect[3] for word in node.words) / 2, node.face.size or node.size
    return node.left, middle - size / 2, node.right, middle + size / 2


def links_of(boxes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Gives the indexes of each node's neighbours, or -1."""
    left, top, right, bottom = boxes.T
    trim = (bottom - top).clip(0, np.median(bottom - top)) / 4
    above, below = (_facing(sign * (top + bottom), left - trim / 2, right + trim / 2) for sign in (1, -1))
    before, after = (_facing(sign * (left + right), top + trim, bottom - trim)[:, :1] for sign in (1, -1))
    return np.hstack([above, below, before, after])


def _facing(places: NDArray[np.float64], starts: NDArray[np.float64], ends: NDArray[np.float64]) -> NDArray[np.intp]:
    """Sweeps over the nodes by their places. Each faces the nearest that overlaps it, and the outermost other one."""
    first, last = ((edge - starts.min()) * _BINS / (ends.max() - starts.min() + 1) for edge in (starts, ends))
    order = np.argsort(places, kind="stable")
    skyline, faced = np.full(_BINS + 1, -1), np.full((len(places), 2), -1)
    for rank, (start, end) in enumerate(zip(first[order].astype(int).tolist(), last[order].tolist(), strict=True)):
        seen = skyline[start : max(start, int(end)) + 1]
        nearest = seen.max()
        faced[rank] = nearest, seen[0] if seen[-1] in (nearest, -1) else seen[-1]
        seen[:] = rank
    return np.asarray(np.append(order, -1)[faced][np.argsort(order)])
