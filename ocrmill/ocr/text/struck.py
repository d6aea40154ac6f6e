"""Finds the words that a line is drawn through."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ocrmill.ocr import is_cjk
from ocrmill.ocr.analyse.strokes import Strokes
from ocrmill.ocr.languages import script_of
from ocrmill.ocr.networks.line import Crop
from ocrmill.ocr.networks.strike_classifier import strike_logits
from ocrmill.ocr.text.drawn_strikes import BAND, EVEN, FAIRLY_EVEN, evenness_of
from ocrmill.ocr.text.lines import TextLine, TextWord

# Their words have long level strokes of their own, and the classifier has not seen them.
_STROKED_SCRIPTS = frozenset({"Arabic", "Syriac", "Devanagari", "Bengali", "Gurmukhi", "Tibetan", "Hangul"})
_SURE_LOGIT, _DOUBTED_LOGIT = 5, 2  # Far fewer words are struck on real pages than in the classifier's training.
_LIKELIER = 2  # A clear strike on the page adds this to the log-odds of another, and so does one beside it.
_MIN_COVER = 0.7  # Of a word's width. A comma beside it may be spared, and a scan's boxes are rough.
_MIN_TEXT = 0.6  # Of a strike's length. An axis has more room between its labels.
_MAYBE_STRUCK = 0.5  # This is the confidence of a word that is struck in part, or unclearly.
# These are in the word's height.
_MIN_LIFT = 0.07  # Its middle lies so far above a PDF's baseline. A thick underline may reach up into the letters.
_OVERSHOOT, _MIN_PART = 0.8, 0.3


class _Crossing(NamedTuple):
    word: TextWord
    start: float
    end: float
    is_a_rule: bool  # It runs on beyond the words, as a chart's grid or a form's line does.


def with_struck_words(lines: list[TextLine], strokes: Strokes) -> list[TextLine]:
    """Marks each word that is clearly struck, and doubts one that may be."""
    words = [word for line in lines if not line.sideways for word in line.words]
    crossings, changed = list(_crossings(words, strokes)), {}
    for word, is_clear in (*_struck_in_layer(crossings, strokes), *_struck_in_scan(words, crossings, strokes)):
        if is_clear:
            changed[word] = replace(word, is_struck=True)
        else:
            changed.setdefault(word, replace(word, confidence=min(word.confidence, _MAYBE_STRUCK)))
    return [
        line if changed.keys().isdisjoint(line.words) else TextLine([changed.get(word, word) for word in line.words])
        for line in lines
    ]


def _struck_in_layer(crossings: list[_Crossing], strokes: Strokes) -> Iterator[tuple[TextWord, bool]]:
    """Yields the words of a PDF's own text that may be struck, and whether that is clear."""
    for word, start, end, is_a_rule in crossings:
        if word.face.size and not is_a_rule and (evenness := evenness_of(word.rect, start, end, strokes)) > FAIRLY_EVEN:
            yield word, evenness > EVEN and end - start > _MIN_COVER * (word.rect[2] - word.rect[0])


def _struck_in_scan(
    words: list[TextWord], crossings: list[_Crossing], strokes: Strokes
) -> Iterator[tuple[TextWord, bool]]:
    """Yields the words read from a picture that may be struck, and whether that is clear."""
    ruled = {crossing.word for crossing in crossings if crossing.is_a_rule}
    words = [word for word in words if not word.face.size and word not in ruled and _can_be_classified(word.text)]
    if not words:
        return
    quads = strokes.frame.from_upright(np.array([word.outline for word in words]))
    crops = [Crop(strokes.pixels, quad) for quad in quads * (strokes.pixels.shape[1] / strokes.frame.size[0])]
    logits = np.array(strike_logits(crops))
    is_lone = np.array([sum(map(str.isalnum, word.text)) < 2 for word in words], bool)
    if (logits[~is_lone] > _SURE_LOGIT).any():
        logits += _LIKELIER
    # One character may have a bar of its own, as a handwritten 7 does, so it counts only beside a struck word.
    struck_neighbours = np.convolve(np.pad((logits > _SURE_LOGIT) & ~is_lone, 1), [1, 0, 1], "valid")
    logits[is_lone] += np.where(struck_neighbours, _LIKELIER * struck_neighbours, -np.inf)[is_lone]
    for index in np.flatnonzero(logits > _DOUBTED_LOGIT):
        yield words[index], logits[index] > _SURE_LOGIT


def _can_be_classified(text: str) -> bool:
    return any(map(str.isalnum, text)) and not any(map(is_cjk, text)) and script_of(text) not in _STROKED_SCRIPTS


def _crossings(words: list[TextWord], strokes: Strokes) -> Iterator[_Crossing]:
    """Yields the words that a level stroke crosses, and from where to where."""
    left, top, right, bottom = np.array([word.rect for word in words]).reshape(-1, 4).T
    heights = bottom - top
    highest, lowest = top + BAND[0] * heights, top + BAND[1] * heights
    baselines = bottom - heights * np.array([(word.face.size and word.descent) or -1 for word in words])
    least = np.array([_least_crossing(word) for word in words])
    level = strokes.level[strokes.level[:, 2] - strokes.level[:, 0] > least.min(initial=np.inf)]
    for start, upper, end, lower in level.tolist():
        is_lifted = (upper + lower) / 2 < baselines - _MIN_LIFT * heights
        row = np.flatnonzero((highest < lower) & (lowest > upper) & is_lifted & (left < end) & (right > start))
        shared = np.minimum(right[row], end) - np.maximum(left[row], start)
        if not (crossed := row[shared > least[row]]).size:
            continue
        overshoot = max(left[row].min() - start, end - right[row].max())
        slack = _OVERSHOOT * heights[crossed].max()
        is_a_rule = overshoot >= slack or shared.sum() <= _MIN_TEXT * (end - start - slack)
        for index in crossed:
            yield _Crossing(words[index], max(start, left[index]), min(end, right[index]), is_a_rule)


def _least_crossing(word: TextWord) -> float:
    """Gives the length from which a stroke in this word can be told from its own letters."""
    left, top, right, bottom = word.rect
    if "√" in word.text or not any(map(str.isalnum, word.text)):  # A root's bar is drawn, and so may a dash be.
        return np.inf
    if word.face.size:  # A PDF's own text is not in the picture.
        return min(_MIN_PART * (bottom - top), _MIN_COVER * (right - left))
    return _MIN_COVER * max(right - left, bottom - top) if _can_be_classified(word.text) else np.inf
