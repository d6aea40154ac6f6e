"""Makes words with boxes of what was recognised, and cuts each line at any wide gap."""

import math
import re
import unicodedata
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import median

import numpy as np

from ocrmill.ocr import is_cjk
from ocrmill.ocr.analyse.page import Analysis
from ocrmill.ocr.direction import is_right_to_left, resolved
from ocrmill.ocr.image import Frame, quad_angle, quad_size
from ocrmill.ocr.networks.line import RecognisedLine
from ocrmill.ocr.text.lines import TextLine, TextWord, with_word, word_at
from ocrmill.ocr.text.ocr.consensus import choose_readings
from ocrmill.ocr.text.ocr.exponents import with_exponents
from ocrmill.ocr.text.ocr.lone_marks import with_lone_marks
from ocrmill.ocr.text.ocr.noise import without_noise
from ocrmill.ocr.text.ocr.reader import LineReader
from ocrmill.ocr.text.ocr.tick_boxes import read_tick_boxes
from ocrmill.timing.stages import stage

_FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ]")
_WIDE_GAP = 1.3  # In line heights, this is more than justified text leaves, and less than a gutter or a table does.


@stage("words")
def into_words(
    reader: LineReader, analysis: Analysis, lines: list[RecognisedLine]
) -> tuple[list[TextLine], list[RecognisedLine]]:
    """Gives the page's lines of words, with its tick boxes and drop caps, and all the readings behind them."""
    lines, tick_boxes = read_tick_boxes(reader, analysis, lines)
    explained = [box.rect for box in tick_boxes] + [rect for _, rect in analysis.drop_caps]
    lines = choose_readings(reader.models, with_lone_marks(reader.models, analysis, lines, explained))
    lines = [_as_typed(_in_one_width(line), analysis) for line in lines]
    kept, frame = list(map(with_exponents, without_noise(lines))), analysis.frame
    runs_left = is_right_to_left(" ".join(line.text for line in kept))
    text = [part for line in kept for part in _text_lines(line, frame, runs_left)]
    text += [TextLine([word_at(rect, frame, letter, "drop cap")]) for letter, rect in analysis.drop_caps]
    for box in tick_boxes:
        text = with_word(text, word_at(box.rect, frame, box.text, "tick box"))
    return text, lines


def _in_one_width(line: RecognisedLine) -> RecognisedLine:
    """Narrows the full-width letters of a Latin line, which the recogniser gives for one that has room around it."""
    if not 0 < line.cjk_count == len(_FULL_WIDTH.findall(line.text)) or not re.search("[0-9A-Za-z]", line.text):
        return line
    narrowed = partial(_FULL_WIDTH.sub, lambda wide: unicodedata.normalize("NFKC", wide[0]))
    return replace(line, symbols=[symbol._replace(text=narrowed(symbol.text)) for symbol in line.symbols])


def _as_typed(line: RecognisedLine, analysis: Analysis) -> RecognisedLine:
    """Closes up the characters of a boxed field. A dot that stands alone is no bullet, whatever its size."""
    if any(line.quad is field for field in analysis.fields):
        return line.without_spaces()
    if line.is_confirmed and line.text == "•":
        return replace(line, symbols=[symbol._replace(text=symbol.text.replace("•", "●")) for symbol in line.symbols])
    return line


def _text_lines(line: RecognisedLine, frame: Frame, page_runs_left: bool) -> list[TextLine]:
    characters, levels = resolved(line.characters, page_runs_left)
    quad = frame.to_upright(line.quad)
    length, thickness = quad_size(quad)
    spans = _spans(line, levels, thickness / length)
    # All the words' corners are worked out at once, since each call into NumPy costs more than its sums.
    shares = np.array([(start, end, end, start) for _, _, start, end in spans], np.float32).reshape(-1, 4, 1)
    word_quads = quad[[0, 0, 3, 3]] + shares * (quad[1] - quad[0])
    rects = np.hstack([word_quads.min(axis=1), word_quads.max(axis=1)]).tolist()
    sideways = abs(quad_angle(quad)) > math.radians(30)
    groups: list[list[TextWord]] = []
    previous_end = -math.inf
    for (first, last, start, end), word_quad, rect in zip(spans, word_quads, rects, strict=True):
        if (start - previous_end) * length > _WIDE_GAP * thickness:
            groups.append([])
        previous_end = end
        symbols = line.symbols[first:last]
        word = TextWord(
            text="".join(characters[first:last][:: -1 if levels[first] % 2 else 1]),
            rect=tuple(rect),
            confidence=min(symbol.score if symbol.chance is None else symbol.chance for symbol in symbols),
            source=symbols[0].source,
            space_before=not groups[-1] or line.characters[first - 1].isspace(),
            quad=word_quad,
            bidi_level=levels[first],
        )
        groups[-1].append(word)
    return [TextLine(words, sideways) for words in groups]


def _spans(line: RecognisedLine, levels: list[int], line_height: float) -> list[tuple[int, int, float, float]]:
    """Gives each word's characters and its extent along the line. A Chinese or Japanese glyph is a word."""
    characters, places = line.characters, line.places if len(line.symbols) > 1 else [0.5]
    steps = [after - before for before, after in pairwise(places)]
    half = min(median(steps), line_height) / 2 if steps else 0.35 * line_height
    is_square = [not char.isascii() and is_cjk(char) for char in characters]
    ranges: list[list[int]] = []
    for index, char in enumerate(characters):
        if char.isspace():
            continue
        follows = bool(ranges) and ranges[-1][1] == index and steps[index - 1] < 2 * half + 1.2 * line_height
        if follows and levels[index] == levels[index - 1] and not is_square[index] and not is_square[index - 1]:
            ranges[-1][1] += 1
        else:
            ranges.append([index, index + 1])
    # The network marks a letter a little after its middle, and a capital is wider than most.
    lead = [half if is_square[a] else half * (1.8 if characters[a].isupper() else 1.3) for a, _ in ranges]
    return [
        (a, b, max(0.0, places[a] - before), min(1.0, places[b - 1] + half))
        for (a, b), before in zip(ranges, lead, strict=True)
    ]
