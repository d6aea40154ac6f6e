"""Lines and words with places, for hOCR and PDF, even from an engine that gives only blocks."""

import math
import textwrap

from ocrmill.ocr import Block, Line, Word

_GLYPH_ASPECT = 2.3  # This is a line's height over the mean width of a letter.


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


def spaced_words(line: Line) -> list[tuple[Word, bool]]:
    """Pairs each word with whether a space follows it. Chinese and Japanese have none."""
    pairs, position = [], 0
    for word in line.words:
        position = line.text.find(word.text, position) + len(word.text)
        pairs.append((word, line.text[position : position + 1].isspace()))
    return pairs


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
