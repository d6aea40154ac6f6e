"""Joins what several recognisers read of one line.

A model for one language is poor at Latin words, and often at numbers, which the bundled model reads well. A line may
also hold two other scripts.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import CJK_RANGES
from ocrmill.ocr.image import Pixels, as_pixels, corners, crop_quad, elongation, stretched
from ocrmill.ocr.languages import HAN, LATIN, VIETNAMESE, script_of
from ocrmill.ocr.recognise.line import RecognisedLine, Recogniser
from ocrmill.ocr.recognise.line_scripts import LOOK_ALIKES
from ocrmill.ocr.recognise.script_classifier import NO_SCRIPT, ScriptScores

SHORT_WORD = re.compile(r"\S{1,10}")  # Thai has no spaces to end one.
HALF_A_LETTER = 0.2  # This is in line heights.

_HEIGHT, _MAX_WIDTH = 48, 8000
_BUNDLED_WORD = re.compile(f"[!-~¡-ž‘-„–—€№]+|[{CJK_RANGES}]+")
_ANY_WORD = re.compile(r"\S+")
_NUMBER = re.compile(r"\W*[0-9][0-9\W]*")
_SURE_WORD, _MOST = 0.85, 0.5
_NOT_NOISE = 0.55  # Tesseract may have no faith in a word that is right, and plainly in its script.
_CERTAIN, _SURE, _UNSURE_WORD = 0.97, 0.9, 0.8
# These are in line heights.
_REACH = 0.3  # The edge of a letter is about this far from its place.
_SPACE = 0.16


@dataclass
class Piece:
    """Some characters of one reading, which belong in another."""

    line: RecognisedLine
    first: int
    end: int

    @property
    def text(self) -> str:
        return "".join(self.line.characters[self.first : self.end])

    @property
    def scores(self) -> list[float]:
        return self.line.scores[self.first : self.end]

    def extent(self, margin: float) -> tuple[float, float]:
        """The margin is in line heights."""
        margin /= elongation(self.line.quad)
        return self.line.places[self.first] - margin, self.line.places[self.end - 1] + margin

    def lies_under(self, other: "Piece") -> bool:
        start, end = other.extent(_REACH)
        return start < sum(self.extent(0)) / 2 < end


def read_mixed(
    recognisers: dict[str, Recogniser], pixels: Pixels, glance: RecognisedLine, line: RecognisedLine
) -> RecognisedLine:
    """Mends `line`, which the first recogniser read, with the words that are in the scripts of the others."""
    (script, recogniser), *others = recognisers.items()
    pieces = [] if script == VIETNAMESE else list(_bundled_pieces(glance, line, script))
    for name, other in others:
        words = words_of(other.read(pixels, glance.quad))
        words = [word for word in words if _share(glance.scripts, word, name) > 0.6]
        pieces = [piece for piece in pieces if not any(piece.lies_under(word) for word in words)] + words
    if pieces:
        line = _read_around(recogniser, pixels, sorted(pieces, key=lambda piece: piece.extent(0)), script)
    elif glance.confidence > _SURE and len(glance.text) == len(line.text):  # Then it is text, and not noise.
        line = replace(line, scores=[max(score, _UNSURE_WORD) for score in line.scores])
    elif len(line.text) > 2 and glance.scripts.lengths()[script] > _MOST * len(glance.scripts.steps):
        line = replace(line, scores=[max(score, _NOT_NOISE) for score in line.scores])
    return replace(line, scripts=glance.scripts, script=script)


def _bundled_pieces(glance: RecognisedLine, line: RecognisedLine, script: str) -> Iterator[Piece]:
    words = words_of(glance, _BUNDLED_WORD)
    verdicts = [_is_better(word, line, script) for word in words]
    is_mostly_latin = glance.scripts.lengths()[LATIN] > _MOST * len(glance.scripts.steps)
    for before, word, verdict, after in zip([False, *verdicts], words, verdicts, [*verdicts[1:], False], strict=False):
        if verdict or (verdict is None and (any if is_mostly_latin else all)((before, after))):
            yield word


def _is_better(word: Piece, line: RecognisedLine, script: str) -> bool | None:
    """Gives None if either reading may be right."""
    if fmean(word.scores) < _SURE or any(_is_misread(word, other, script) for other in words_of(line)):
        return False
    scripts, letters = word.line.scripts, list(filter(str.isalpha, word.text))
    start, end = word.extent(_REACH / 2)
    rivals = [
        index for index, place in enumerate(line.places) if start <= place <= end and line.characters[index] != " "
    ]
    text, sureness = "".join(line.characters[i] for i in rivals), math.prod(line.scores[i] for i in rivals)
    is_distinct = len(letters) > 1 and not LOOK_ALIKES.get(script, frozenset()).issuperset(letters)
    is_certain = fmean(word.scores) > _CERTAIN
    if (
        _share(scripts, word, LATIN, VIETNAMESE, HAN, NO_SCRIPT) < 0.7
    ):  # The classifier may take Latin capitals for Cyrillic.
        is_latin = is_certain and len(letters) > 2 and word.text.isascii() and sureness < _UNSURE_WORD
        return is_latin and (is_distinct or sum(map(str.isalpha, text)) < len(letters) - 1)
    start, end = word.extent(3 * _REACH)  # Tesseract's places are rough.
    is_near = any(start <= other.extent(0)[0] <= end for other in words_of(line) if other.text == word.text)
    if is_near or text == word.text or not any(map(str.isalnum, word.text)):
        return None
    # Tesseract drops the dot of a list's number, and its Arabic models give 96 for a per cent sign.
    has_a_sign = "%" in word.text or (text.isdigit() and text in word.text)
    is_a_number = (is_certain or has_a_sign) and bool(_NUMBER.fullmatch(word.text))
    if (is_distinct and _share(scripts, word, LATIN, VIETNAMESE, HAN) > 0.5) or (
        is_a_number and re.search("[0-9]", text)
    ):
        return True
    if any(char.isdigit() and not char.isascii() for char in text):  # Many scripts' own digits look like others.
        return False
    return not rivals or sureness < (_SURE if is_a_number else _UNSURE_WORD) or None


def _is_misread(word: Piece, other: Piece, script: str) -> bool:
    """Tells whether the bundled model only made the nearest sense of a word that the other recogniser is sure of."""
    own = [char for char in other.text if script_of(char) == script]
    if not (own and word.lies_under(other) and math.prod(other.scores) > _SURE_WORD):
        return False
    if script in LOOK_ALIKES:  # It passed over the letters that have no twin.
        return looks_alike(word.text, script) and len(own) > len(word.text)
    # Hebrew joins a letter to a number, and so does Korean.
    pattern = "".join(".{0,2}" if char in own else re.escape(char) for char in other.text)
    return len(own) <= 2 and any(map(str.isdigit, other.text)) and bool(re.fullmatch(pattern, word.text))


def looks_alike(text: str, script: str) -> bool:
    letters = {char for char in text if char.isascii() and char.isalpha()}
    return script in LOOK_ALIKES and bool(letters) and letters <= LOOK_ALIKES[script] | {"r"}


def words_of(line: RecognisedLine, pattern: re.Pattern[str] = _ANY_WORD) -> list[Piece]:
    """Cuts also where the reading has left something out."""
    jumps = np.diff(line.places, prepend=0) * elongation(line.quad) > 1.3
    words = []
    for match in pattern.finditer("".join(char[0] for char in line.characters)):
        for _, group in groupby(range(*match.span()), np.cumsum(jumps).__getitem__):
            indices = list(group)
            words.append(Piece(line, indices[0], indices[-1] + 1))
    return words


def _share(scripts: ScriptScores, word: Piece, *names: str) -> float:
    lengths = scripts.between(*word.extent(0)).lengths()
    return sum(lengths[name] for name in names) / (sum(lengths.values()) or 1)


def _read_around(recogniser: Recogniser, pixels: Pixels, pieces: list[Piece], script: str) -> RecognisedLine:
    """Reads the line again with the pieces painted out, since a misread word spoils its neighbours too."""
    quad = pieces[0].line.quad
    width = min(max(round(_HEIGHT * elongation(quad)), 2), _MAX_WIDTH)
    strip = stretched(crop_quad(pixels, quad, width, _HEIGHT))
    ink = (strip[_HEIGHT // 6 : -_HEIGHT // 6] < 128).sum(axis=0)
    gaps = cv2.distanceTransform(as_pixels(ink == 0)[None], cv2.DIST_L1, 3)[0]
    entries: list[tuple[float, str, float]] = []
    covered = np.zeros(width + 1, bool)
    for piece in pieces:
        first, last = piece.extent(0)
        left = _widest_gap(gaps, ink, first * width, -1, piece.text[0])
        right = _widest_gap(gaps, ink, last * width, 1, piece.text[-1])
        covered[left : right + 1] = True
        own = zip(piece.line.places, piece.line.characters, piece.line.scores, strict=True)
        entries += list(own)[piece.first : piece.end]
        spaces = (left, min(left, first * width - 1)), (right, max(right, last * width))
        beside = piece.line.characters[piece.first - 1 : piece.first], piece.line.characters[piece.end :][:1]
        for (edge, column), neighbour in zip(spaces, beside, strict=True):
            # The bundled model knows the spaces of an alphabet that is like its own.
            if 2 * gaps[edge] > _SPACE * _HEIGHT or (script in LOOK_ALIKES and neighbour == [" "]):
                entries.append((column / width, " ", 1.0))
    strip[:, covered[:width]] = 245
    if ink[~covered[:width]].sum() > _HEIGHT / 8:
        # Tesseract invents characters in a long blank, so each is cut down to a space.
        kept = np.flatnonzero(cv2.distanceTransform(as_pixels(covered[None, :width]), cv2.DIST_L1, 3) < _HEIGHT / 4)
        rest = recogniser.read(as_pixels(strip[:, kept]), corners((0, 0, len(kept), _HEIGHT)))
        entries += _beside(rest, [int(kept[round(place * (len(kept) - 1))]) for place in rest.places], covered)
    line = RecognisedLine(quad, [], [], [], 0.0)
    for place, char, score in sorted(entries, key=lambda entry: entry[0]):
        if char != " " or line.characters[-1:] not in ([], [" "]):
            line.add(char, score, place)
    return line


def _widest_gap(gaps: NDArray[np.float32], ink: NDArray[np.int64], place: float, side: int, letter: str) -> int:
    """Finds where to cut beside a letter. Where its neighbour touches it, that is where the ink is thinnest."""
    reach = (2.5 if letter in "WMwm@" else 1.6) * _REACH
    columns = (place + side * np.arange(0.05 * _HEIGHT, reach * _HEIGHT)).clip(0, len(gaps) - 1).astype(int)
    return int(columns[(gaps[columns] - ink[columns]).argmax()])


def _beside(rest: RecognisedLine, columns: list[int], covered: NDArray[np.bool_]) -> Iterator[tuple[float, str, float]]:
    """Keeps each character out of the painted places. The ink alone says whether a space stands next to those."""
    width, free = len(covered) - 1, np.flatnonzero(~covered)
    for index, (column, char, score) in enumerate(zip(columns, rest.characters, rest.scores, strict=True)):
        if char != " ":
            yield int(free[np.abs(free - column).argmin()]) / width, char, score
        elif not covered[columns[max(index - 1, 0)] : columns[min(index + 1, len(columns) - 1)]].any():
            yield column / width, char, score
