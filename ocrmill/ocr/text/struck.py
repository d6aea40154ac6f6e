"""Finds the words that a line is drawn through."""

from dataclasses import replace

import numpy as np

from ocrmill.ocr.analyse.strokes import Strokes
from ocrmill.ocr.image import Pixels
from ocrmill.ocr.languages import script_of
from ocrmill.ocr.text.lines import TextLine, TextWord

# In a scan, their words have long level strokes of their own.
_STROKED_SCRIPTS = frozenset({"Arabic", "Syriac", "Devanagari", "Bengali", "Gurmukhi", "Tibetan", "Hangul"})
_MIN_PIXELS = 20  # In a lower word of a scan, letters run into each other.
_MIN_COVER = 0.7  # Of a word's width. A comma beside it may be spared, and a scan's boxes are rough.
_MIN_TEXT = 0.6  # Of a strike's length. An axis has more room between its labels.
_MAX_SLOPE = 0.05
_MAYBE_STRUCK = 0.5  # This is the confidence of a word that is struck in part, or unclearly.
# These are in the word's height.
_BAND = 0.3, 0.72  # A strike lies between these depths. An underline is lower.
_MIN_LIFT = 0.07  # Its middle lies so far above a PDF's baseline. A thick underline may reach up into the letters.
_OVERSHOOT, _CLEARANCE, _MAX_RISE, _MIN_PART = 0.8, 0.12, 0.1, 0.3
_THICK, _MAX_THICKNESS = 0.14, 0.3
# A stroke's evenness is the darkness of its palest place over its usual one. Letters that touch have pale joints.
_EVEN, _FAIRLY_EVEN = 0.62, 0.48
_EVEN_IF_SHORT = 0.72  # Two letters have only one joint.
_MIN_DARKNESS = 0.4  # Even between two letters, a strike has this share of their darkness.
_MIN_THICK_DARKNESS = 0.45  # Of the paper's brightness. A thick stroke that is paler is a highlighter's.
_MIN_BARE = 0.15  # In so many of a word's columns, no letter touches the strike.
_MIN_SIDE = 0.18  # This share of the letters' ink lies on either side of it.


def with_struck_words(lines: list[TextLine], strokes: Strokes) -> list[TextLine]:
    """Marks each word that is clearly struck, and doubts one that may be."""
    changed = {}
    for word, start, end in _crossings([word for line in lines if not line.sideways for word in line.words], strokes):
        evenness = _evenness(word, start, end, strokes)
        is_clear = evenness > (_EVEN if len(word.text) > 2 else _EVEN_IF_SHORT)
        if is_clear and end - start > _MIN_COVER * (word.rect[2] - word.rect[0]):
            changed[word] = replace(word, is_struck=True)
        elif evenness > _FAIRLY_EVEN:
            changed.setdefault(word, replace(word, confidence=min(word.confidence, _MAYBE_STRUCK)))
    return [
        line if changed.keys().isdisjoint(line.words) else TextLine([changed.get(word, word) for word in line.words])
        for line in lines
    ]


def _crossings(words: list[TextWord], strokes: Strokes) -> list[tuple[TextWord, float, float]]:
    """Lists the words that a stroke crosses, and from where to where. One that runs on beyond them is a rule."""
    left, top, right, bottom = np.array([word.rect for word in words]).reshape(-1, 4).T
    heights = bottom - top
    highest, lowest = top + _BAND[0] * heights, top + _BAND[1] * heights
    baselines = bottom - heights * np.array([(word.face.size and word.descent) or -1 for word in words])
    least = np.array([_least_crossing(word) for word in words])
    level = strokes.level[strokes.level[:, 2] - strokes.level[:, 0] > least.min(initial=np.inf)]
    found = []
    for start, upper, end, lower in level.tolist():
        is_lifted = (upper + lower) / 2 < baselines - _MIN_LIFT * heights
        row = np.flatnonzero((highest < lower) & (lowest > upper) & is_lifted & (left < end) & (right > start))
        shared = np.minimum(right[row], end) - np.maximum(left[row], start)
        if not (crossed := row[shared > least[row]]).size:
            continue
        overshoot = max(left[row].min() - start, end - right[row].max())
        slack = _OVERSHOOT * heights[crossed].max()
        if overshoot < slack and shared.sum() > _MIN_TEXT * (end - start - slack):
            found += [(words[index], max(start, left[index]), min(end, right[index])) for index in crossed]
    return found


def _least_crossing(word: TextWord) -> float:
    """Gives the length from which a stroke in this word can be told from its own letters."""
    left, top, right, bottom = word.rect
    if "√" in word.text or not any(map(str.isalnum, word.text)):  # A root's bar is drawn, and so may a dash be.
        return np.inf
    if word.face.size:  # A PDF's own text is not in the picture.
        return min(_MIN_PART * (bottom - top), _MIN_COVER * (right - left))
    if bottom - top < _MIN_PIXELS or sum(map(str.isalnum, word.text)) < 2 or script_of(word.text) in _STROKED_SCRIPTS:
        return np.inf
    return _MIN_COVER * (right - left)


def _evenness(word: TextWord, start: float, end: float, strokes: Strokes) -> float:
    """Measures the stroke through a word. It is 0 unless that is straight and dark, and thick or among letters."""
    left, top, right, bottom = word.rect
    if not word.face.size:  # The stroke may be only a part of a letter, so all the letters must be crossed.
        start, end = left if word.text[0].isalnum() else start, right if word.text[-1].isalnum() else end
    ink = strokes.crop(strokes.contrast, (start, top, end, bottom))
    if not (ink.size and strokes.is_on_paper(word.rect)):
        return 0
    inked = np.flatnonzero(ink.max(axis=0) >= ink.max() / 2)
    ink = ink[:, inked[0] + 1 : inked[-1]]  # A stroke's ends are pale.
    if min(ink.shape) < 3:
        return 0
    ink, row, palest = _levelled(ink)
    stroke, clearance = np.maximum(ink[row], ink[row + 1]), max(2, round(_CLEARANCE * len(ink)))
    first, last = _thick_rows(ink, row, palest) if palest > _MIN_THICK_DARKNESS * strokes.paper else (row, row)
    above, below = ink[: max(0, min(row - clearance + 1, first - 1))], ink[max(row + clearance + 1, last + 2) :]
    if palest <= _MIN_DARKNESS * np.percentile(ink, 98) or not (above.size and below.size):
        return 0
    is_thin = np.mean(np.maximum(above[-1], below[0]) < stroke / 2) > _MIN_BARE
    sides = int(above.sum()), int(below.sum())
    is_among_letters = word.face.size or min(sides) > _MIN_SIDE * sum(sides)
    evenness = palest / float(np.median(stroke))
    if is_thin and is_among_letters:
        return evenness
    return min(evenness, _EVEN) if last - first > _THICK * len(ink) else 0  # It may hide the letters' middles.


def _thick_rows(ink: Pixels, row: int, palest: float) -> tuple[int, int]:
    """Gives a stroke's first and last row, or only `row` if it is so thick that it may be blurred letters."""
    broken = np.flatnonzero(np.percentile(ink, 5, axis=1) < palest / 2)
    first, last = broken[broken <= row].max(initial=-1) + 1, broken[broken > row].min(initial=len(ink)) - 1
    return (first, last) if last - first < _MAX_THICKNESS * len(ink) else (row, row)


def _levelled(ink: Pixels) -> tuple[Pixels, int, float]:
    """Shears a word so that its least broken stroke is level.

    Gives it with the upper of that stroke's two rows, and the darkness of the stroke's palest place.
    """
    height, width = ink.shape
    first, last = (round(depth * height) for depth in _BAND)
    most, columns = round(min(_MAX_RISE * height, _MAX_SLOPE * width)), np.arange(width)
    rises = np.array(sorted(range(-most, most + 1), key=abs))
    rows = np.arange(height)[:, None] + np.round(np.outer(rises, columns / width - 0.5)).astype(int)[:, None]
    sheared = ink[rows.clip(0, height - 1), columns]
    strokes = np.maximum(sheared[:, :-1], sheared[:, 1:])[:, first:last]
    palest = np.partition(strokes, rank := width // 30, axis=2)[..., rank]  # A speck of white is forgiven.
    rise, row = np.unravel_index(palest.argmax(), palest.shape)
    return sheared[rise], first + int(row), float(palest.max())
