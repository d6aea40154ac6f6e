"""Joins what several recognisers read of one line.

A model for one language is poor at Latin words, and often at numbers, which the bundled model reads well. A line may
also hold two other scripts.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import fmean

import cv2
import numpy as np
from numpy.typing import NDArray

from ocrmill.ocr import CJK_RANGES
from ocrmill.ocr.image import as_pixels, elongation, normalise_contrast
from ocrmill.ocr.languages import HAN, LATIN, LOOK_ALIKES, VIETNAMESE, script_of
from ocrmill.ocr.networks.line import LINE_HEIGHT, Crop, RecognisedLine, Recogniser, Symbol
from ocrmill.ocr.networks.script_classifier import NO_SCRIPT, ScriptScores

SHORT_WORD = re.compile(r"\S{1,10}")  # Thai has no spaces to end one.

_BUNDLED_WORD = re.compile(f"[!-~¡-ž‘-„–—€№]+|[{CJK_RANGES}]+")
_ANY_WORD = re.compile(r"\S+")
_NUMBER = re.compile(r"\W*[0-9][0-9\W]*")
_SURE_WORD, _MOST = 0.85, 0.5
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
    def symbols(self) -> list[Symbol]:
        return self.line.symbols[self.first : self.end]

    @property
    def text(self) -> str:
        return "".join(symbol.text for symbol in self.symbols)

    @property
    def probability(self) -> float:
        """Gives the chance, by their scores, that all its symbols are right."""
        return math.prod(symbol.score for symbol in self.symbols)

    def extent(self, margin: float) -> tuple[float, float]:
        """Gives its start and its end along the line, with a margin in line heights."""
        margin /= elongation(self.line.quad)
        return self.line.places[self.first] - margin, self.line.places[self.end - 1] + margin

    def lies_under(self, other: "Piece") -> bool:
        start, end = other.extent(_REACH)
        return start < sum(self.extent(0)) / 2 < end

    def script_shares(self) -> dict[str, float]:
        return _shares(self.line.scripts, self)


def read_mixed(recognisers: dict[str, Recogniser], bundled: RecognisedLine, line: RecognisedLine) -> RecognisedLine:
    """Mends `line`, which the first recogniser read, with the words that the bundled model or the others read."""
    (script, recogniser), *others = recognisers.items()
    pieces = [] if script == VIETNAMESE else list(_bundled_pieces(bundled, line, script))
    for name, other in others:
        words = [word for word in words_of(other.read([line.crop])[0]) if _share(bundled.scripts, word, name) > 0.6]
        pieces = [piece for piece in pieces if not any(piece.lies_under(word) for word in words)] + words
    if pieces:
        line = _read_around(recogniser, sorted(pieces, key=lambda piece: piece.extent(0)), script)
    # Tesseract may have no faith in a word that is right.
    is_as_long = bundled.confidence > _SURE and len(bundled.text) == len(line.text)
    is_in_script = len(line.text) > 2 and bundled.scripts.lengths()[script] > _MOST * len(bundled.scripts.steps)
    return replace(line, scripts=bundled.scripts, script=script, is_confirmed=is_as_long or is_in_script)


def _bundled_pieces(bundled: RecognisedLine, line: RecognisedLine, script: str) -> Iterator[Piece]:
    words = words_of(bundled, _BUNDLED_WORD)
    verdicts = [_is_better(word, line, script) for word in words]
    is_mostly_latin = bundled.scripts.lengths()[LATIN] > _MOST * len(bundled.scripts.steps)
    for before, word, verdict, after in zip([False, *verdicts], words, verdicts, [*verdicts[1:], False], strict=False):
        if verdict or (verdict is None and (any if is_mostly_latin else all)((before, after))):
            yield word


def _is_better(word: Piece, line: RecognisedLine, script: str) -> bool | None:
    """Tells whether the bundled model's word beats the line's reading there, or gives None if either may be right."""
    score = fmean(symbol.score for symbol in word.symbols)
    if score < _SURE or any(_is_misread(word, other, script) for other in words_of(line)):
        return False
    scripts, letters = word.line.scripts, list(filter(str.isalpha, word.text))
    start, end = word.extent(_REACH / 2)
    rivals = [symbol for symbol in line.symbols if start <= symbol.place <= end and symbol.text != " "]
    text, probability = "".join(rival.text for rival in rivals), math.prod(rival.score for rival in rivals)
    is_distinct = len(letters) > 1 and not LOOK_ALIKES.get(script, frozenset()).issuperset(letters)
    is_certain = score > _CERTAIN
    if _share(scripts, word, LATIN, VIETNAMESE, HAN, NO_SCRIPT) < 0.7:  # Latin capitals may pass for Cyrillic.
        is_latin = is_certain and len(letters) > 2 and word.text.isascii() and probability < _UNSURE_WORD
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
    return not rivals or probability < (_SURE if is_a_number else _UNSURE_WORD) or None


def _is_misread(word: Piece, other: Piece, script: str) -> bool:
    """Tells whether the bundled model only made the nearest sense of a word that the other recogniser is sure of."""
    own = [char for char in other.text if script_of(char) == script]
    if not (own and word.lies_under(other) and other.probability > _SURE_WORD):
        return False
    if script in LOOK_ALIKES:  # It passed over the letters that have no twin.
        return _looks_alike(word.text, script) and len(own) > len(word.text)
    # Hebrew joins a letter to a number, and so does Korean.
    pattern = "".join(".{0,2}" if char in own else re.escape(char) for char in other.text)
    return len(own) <= 2 and any(map(str.isdigit, other.text)) and bool(re.fullmatch(pattern, word.text))


def _looks_alike(text: str, script: str) -> bool:
    letters = {char for char in text if char.isascii() and char.isalpha()}
    return bool(letters) and letters <= LOOK_ALIKES[script] | {"r"}


def words_of(line: RecognisedLine, pattern: re.Pattern[str] = _ANY_WORD) -> list[Piece]:
    """Cuts a line into the words that match, and also where the reading has left something out."""
    jumps = np.diff(line.places, prepend=0) * elongation(line.quad) > 1.3
    words = []
    for match in pattern.finditer("".join(char[0] for char in line.characters)):
        for _, group in groupby(range(*match.span()), np.cumsum(jumps).__getitem__):
            indices = list(group)
            words.append(Piece(line, indices[0], indices[-1] + 1))
    return words


def _share(scripts: ScriptScores, word: Piece, *names: str) -> float:
    shares = _shares(scripts, word)
    return sum(shares[name] for name in names)


def _shares(scripts: ScriptScores, word: Piece) -> dict[str, float]:
    """Gives the share of a word's length that the classifier gives to each script."""
    lengths = scripts.between(*word.extent(0)).lengths()
    total = sum(lengths.values()) or 1
    return {name: length / total for name, length in lengths.items()}


def _read_around(recogniser: Recogniser, pieces: list[Piece], script: str) -> RecognisedLine:
    """Reads the line again with the pieces painted out, since a misread word spoils its neighbours too."""
    crop = pieces[0].line.crop
    strip = normalise_contrast(crop.grey)
    ink, width = (strip[LINE_HEIGHT // 6 : -LINE_HEIGHT // 6] < 128).sum(axis=0), strip.shape[1]
    gaps = cv2.distanceTransform(as_pixels(ink == 0)[None], cv2.DIST_L1, 3)[0]
    symbols: list[Symbol] = []
    covered = np.zeros(width + 1, bool)
    for piece in pieces:
        first, last = piece.extent(0)
        left = _widest_gap(gaps, ink, first * width, -1, piece.text[0])
        right = _widest_gap(gaps, ink, last * width, 1, piece.text[-1])
        covered[left : right + 1] = True
        symbols += piece.symbols
        spaces = (left, min(left, first * width - 1)), (right, max(right, last * width))
        beside = piece.line.characters[piece.first - 1 : piece.first], piece.line.characters[piece.end :][:1]
        for (edge, column), neighbour in zip(spaces, beside, strict=True):
            # The bundled model knows the spaces of an alphabet that is like its own.
            if 2 * gaps[edge] > _SPACE * LINE_HEIGHT or (script in LOOK_ALIKES and neighbour == [" "]):
                symbols.append(Symbol(" ", 1.0, column / width))
    strip[:, covered[:width]] = 245
    if ink[~covered[:width]].sum() > LINE_HEIGHT / 8:
        # Tesseract invents characters in a long blank, so each is cut down to a space.
        depth = cv2.distanceTransform(as_pixels(covered[None, :width]), cv2.DIST_L1, 3)
        kept = np.flatnonzero(depth < LINE_HEIGHT / 4)
        (rest,) = recogniser.read([Crop.whole(as_pixels(strip[:, kept]))])
        symbols += _beside(rest, [int(kept[round(place * (len(kept) - 1))]) for place in rest.places], covered)
    symbols.sort(key=lambda symbol: symbol.place)
    pairs = pairwise([Symbol(" ", 1.0, 0), *symbols])
    return RecognisedLine(crop, [symbol for before, symbol in pairs if before.text + symbol.text != "  "])


def _widest_gap(gaps: NDArray[np.float32], ink: NDArray[np.int64], place: float, side: int, letter: str) -> int:
    """Finds where to cut beside a letter. Where its neighbour touches it, that is where the ink is thinnest."""
    reach = (2.5 if letter in "WMwm@" else 1.6) * _REACH
    columns = (place + side * np.arange(0.05 * LINE_HEIGHT, reach * LINE_HEIGHT)).clip(0, len(gaps) - 1).astype(int)
    return int(columns[(gaps[columns] - ink[columns]).argmax()])


def _beside(rest: RecognisedLine, columns: list[int], covered: NDArray[np.bool_]) -> Iterator[Symbol]:
    """Keeps each character out of the painted places. The ink alone says whether a space stands next to those."""
    width, free = len(covered) - 1, np.flatnonzero(~covered)
    for index, (column, symbol) in enumerate(zip(columns, rest.symbols, strict=True)):
        if symbol.text != " ":
            yield symbol._replace(place=int(free[np.abs(free - column).argmin()]) / width)
        elif not covered[columns[max(index - 1, 0)] : columns[min(index + 1, len(columns) - 1)]].any():
            yield symbol._replace(place=column / width)
