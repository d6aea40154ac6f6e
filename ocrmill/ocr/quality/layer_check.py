"""Checks a PDF's own text against its picture, since a font may give its glyphs any Unicode at all."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

import numpy as np

from ocrmill.ocr.image import Points, corners, elongation, enclosing, turned
from ocrmill.ocr.pdf_text.glyphs import UNKNOWN
from ocrmill.ocr.pdf_text.layer import TextLayer
from ocrmill.ocr.pdf_text.lines import continues, is_diagonal
from ocrmill.ocr.pdf_text.word import PdfWord
from ocrmill.ocr.recognise.line import RecognisedLine
from ocrmill.ocr.recognise.ppocr.recognition import glance, read_line
from ocrmill.ocr.recognise.reader import LineReader

_MAX_FONTS = 4
_MIN_LETTERS, _MAX_LETTERS = 5, 24
_MIN_DIGITS = 2
_DIGIT_PROBES, _MAIN_FONT_PROBES = 3, 2  # So many pieces are read at first. Any other font gets one.
_SAMPLES = 10  # Each costs several milliseconds, so these are read only if a first one differs.
_MIN_WRONG_SHARE = 0.4  # Of those samples.
_SURE = 0.95
_LOOK_ALIKES = str.maketrans("0i1|ſ", "ollls")


class _Piece(NamedTuple):
    text: str
    quad: Points


def has_wrong_unicode(reader: LineReader, layer: TextLayer) -> bool:
    """Reads a few pieces in each font from the picture. Digits are sampled apart, for only they may be wrong."""
    models = reader.models
    known, factor = frozenset(models.alphabet), layer.picture.shape[1] / layer.frame.size[0]
    fonts = sorted(_pieces_by_font(layer.words).items(), key=lambda font: -len(font[1]))[:_MAX_FONTS]
    for rank, ((_, is_digits), runs) in enumerate(fonts):
        differs = partial(_differs, known=known, is_main_font=rank == 0)
        texts = ["".join(word.text for word in run) for run in runs]
        letter_probes = _MAIN_FONT_PROBES if rank == 0 else 1
        for index in _covering(texts, _DIGIT_PROBES if is_digits else letter_probes):
            seen = glance(models, layer.picture, quad_of(runs[index]) * factor)
            if differs(texts[index], seen):
                # Only some characters may be wrong, so the pieces that have those are read.
                suspects = set(Counter(plain(texts[index])) - Counter(plain(seen.text)))
                alike = [run for run, text in zip(runs, texts, strict=True) if suspects & set(plain(text))]
                samples = _spread(alike if len(alike) > 1 else runs)
                wrong = sum(differs(piece.text, read_line(models, layer.fine_picture, piece.quad)) for piece in samples)
                if wrong >= max(_MIN_WRONG_SHARE * len(samples), min(2, len(runs))):
                    return True
                break
    return False


def _covering(texts: list[str], count: int) -> Iterator[int]:
    """Picks short pieces that together have as many different characters as can be."""
    unseen = set(filter(str.isalnum, "".join(texts)))
    for _ in range(count):
        gains = [len(unseen.intersection(text)) - len(text) / 4 for text in texts]
        index = gains.index(max(gains))
        if not unseen.intersection(texts[index]):
            return
        unseen.difference_update(texts[index])
        yield index


def _differs(text: str, line: RecognisedLine, known: frozenset[str], is_main_font: bool) -> bool:
    said, seen = plain(text), plain(line.text)
    likeness = SequenceMatcher(None, said, seen).ratio()
    is_sure = line.confidence > _SURE and line.skipped_share < 0.1 and len(seen) > 0.7 * len(said)
    if not known.issuperset(text):  # The recogniser cannot read that script, so it must not read the picture either.
        return is_sure and likeness < 0.3 and line.text.isascii() and not line.text.isupper()
    if is_sure:
        return likeness < 0.6 or (len(said) == len(seen) and said != seen and min(line.scores) > 0.9)
    return is_main_font and likeness < 0.4  # It may be another script. In a lesser font, it may be only ornate.


def plain(text: str) -> str:
    """Reduces a text to its letters and digits, without case and accents, and with look-alikes made one."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold())).translate(_LOOK_ALIKES)


def _pieces_by_font(words: list[PdfWord]) -> dict[tuple[str, bool], list[list[PdfWord]]]:
    pieces = defaultdict(list)
    run: list[PdfWord] = []
    for word in words:
        if run and not (continues(run[-1], word) and run[-1].style.font == word.style.font):
            run = []
        run = [] if is_diagonal(word) or UNKNOWN in word.text or len(word.text) > _MAX_LETTERS else [*run, word]
        text = "".join(member.text for member in run)
        digits = sum(map(str.isdigit, text))
        if digits >= _MIN_DIGITS or sum(map(str.isalpha, text)) >= _MIN_LETTERS:
            pieces[word.style.font, digits > len(text) / 2].append(run)
            run = []
    return pieces


def _spread(runs: list[list[PdfWord]]) -> list[_Piece]:
    chosen = runs[len(runs) // (2 * _SAMPLES) :: max(1, len(runs) // _SAMPLES)][:_SAMPLES]
    return [_Piece("".join(word.text for word in run), quad_of(run)) for run in chosen]


def quad_of(words: list[PdfWord]) -> Points:
    return with_margins(turned(corners(enclosing([word.rect for word in words])), words[0].turns))


def with_margins(quad: Points) -> Points:
    """Lengthens a piece of a line, for the recogniser likes a little paper at both ends."""
    along = (quad[1] - quad[0]) / max(elongation(quad), 1) / 8
    return np.asarray(quad + np.outer([-1, 1, 1, -1], along), np.float32)
