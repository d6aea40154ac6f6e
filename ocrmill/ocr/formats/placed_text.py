"""Lines and words with places, for hOCR, ALTO and PDF, even from an engine that gives only blocks."""

import math
import textwrap

from ocrmill.ocr import Block, Line, Page, Polygon, Word

_GLYPH_ASPECT = 2.3  # This is a line's height over the mean width of a letter.
_USUAL_DESCENT = 0.22  # This share of a word's outline lies under its baseline.


def placed_lines(block: Block) -> list[Line]:
    """Gives a block's lines. Without real lines, the text is spread evenly over its block."""
    if block.lines or not block.polygon or not block.text.strip():
        return block.lines
    outline = block.polygon
    width, height = max(1.0, math.dist(outline[0], outline[1])), max(1.0, math.dist(outline[0], outline[3]))
    line_count = max(1, round(math.sqrt(len(block.text) * height / width / _GLYPH_ASPECT)))
    columns = math.ceil(len(block.text) / line_count) + 8
    texts = [
        text
        for paragraph in block.text.split("\n")
        for text in textwrap.wrap(" ".join(paragraph.split()), columns, break_long_words=False, break_on_hyphens=False)
    ]
    longest = max(map(len, texts))
    lines = []
    for row, text in enumerate(texts):
        top, bottom, start = row / len(texts), (row + 1) / len(texts), 0
        line = Line(text=text, confidence=block.confidence)
        _place(line, block, (0, top, len(text) / longest, bottom))
        for word in text.split():
            line.words.append(Word(text=word, confidence=block.confidence))
            _place(line.words[-1], block, (start / longest, top, (start + len(word)) / longest, bottom))
            start += len(word) + 1
        lines.append(line)
    return lines


def lines_with_baselines(page: Page) -> list[list[Line]]:
    """Gives each block's placed lines. If the page has no baselines of its own, they are estimated from the words.

    Lines that are only spread over their block get none.
    """
    if any(line.baseline for block in page.blocks for line in block.lines):
        return [placed_lines(block) for block in page.blocks]
    return [
        [line.model_copy(update={"baseline": _estimated_baseline(line, page.rotation)}) for line in block.lines]
        or placed_lines(block)
        for block in page.blocks
    ]


def upright(point: tuple[int, int], rotation: int) -> tuple[int, int]:
    """Turns a point about the origin, as the page would be turned to read it."""
    x, y = point
    return {90: (y, -x), 180: (-x, -y), 270: (-y, x)}.get(rotation, point)


def runs_with_page(baseline: Polygon, rotation: int) -> bool:
    (x, y), (end_x, end_y) = upright(baseline[0], rotation), upright(baseline[-1], rotation)
    return end_x - x > abs(end_y - y)


def _estimated_baseline(line: Line, rotation: int) -> Polygon | None:
    outlines = [word.polygon for word in line.words if word.polygon and len(word.polygon) == 4]
    if not outlines:
        return None
    outlines.sort(key=lambda outline: upright(outline[0], rotation))
    edges = (outlines[0][0], outlines[0][3]), (outlines[-1][1], outlines[-1][2])
    ends = [
        (round(x + _USUAL_DESCENT * (top_x - x)), round(y + _USUAL_DESCENT * (top_y - y)))
        for (top_x, top_y), (x, y) in edges
    ]
    return ends if runs_with_page(outlines[0][:2], rotation) and runs_with_page(ends, rotation) else None


def spaced_words(line: Line) -> list[tuple[Word, bool]]:
    """Pairs each word with whether a space follows it. Chinese and Japanese have none."""
    is_spaced = (line.text[end : end + 1].isspace() for _, end in line.word_spans())
    return list(zip(line.words, is_spaced, strict=True))


def _place(part: Word, block: Block, shares: tuple[float, float, float, float]) -> None:
    """Gives a line or a word the part of its block's outline that lies between these shares of it."""
    (x, y), (right_x, right_y), _, (down_x, down_y) = block.polygon or []
    left, top, right, bottom = shares
    if block.direction:
        left, right = 1 - right, 1 - left
    part.polygon = [
        (round(x + a * (right_x - x) + b * (down_x - x)), round(y + a * (right_y - y) + b * (down_y - y)))
        for a, b in ((left, top), (right, top), (right, bottom), (left, bottom))
    ]
    # `image.set_outline` does this too, but importing it would load OpenCV for every format.
    xs, ys = zip(*part.polygon, strict=True)
    part.bbox = min(xs), min(ys), max(xs), max(ys)
